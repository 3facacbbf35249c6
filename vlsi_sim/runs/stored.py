"""The checksum that every result file carries, and the checks of a file that is read back."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from vlsi_sim.errors import InputError
from vlsi_sim.runs.result import FORMAT_VERSION, plain
from vlsi_sim.support.netcdf import read_netcdf
from vlsi_sim.support.outputs import is_file

if TYPE_CHECKING:
    import xarray as xr

Data = TypeVar("Data", bound="xr.Dataset")

KINDS = ("simulation", "sweep", "trace")
WHOLE_CHECKSUM_FROM = 3
"""The format version. Before it, only a sweep had a checksum, and only of its numbers."""
RESTORE = "Restore it from a copy, or compute it again"
_JSON_ATTRIBUTES = ("study", "study_as_written", "warnings", "findings")


def with_checksum(data: Data) -> Data:
    return data.assign_attrs(checksum=checksum(data))


def checksum(data: "xr.Dataset") -> str:
    """A digest of all that a result holds: its numbers, its texts, its layout and its study."""
    digest = hashlib.sha256(_spelled({k: v for k, v in data.attrs.items() if k != "checksum"}))
    for name in sorted(map(str, data.variables)):
        variable = data.variables[name]
        digest.update(_spelled([name, variable.dims, variable.shape, variable.attrs]))
        if variable.dtype.kind == "f":
            digest.update(_as_floats(variable))
        else:
            digest.update(_spelled(variable.to_numpy().tolist()))
    return digest.hexdigest()


def _checksum_of_numbers(data: "xr.Dataset") -> str:
    """What the sweeps of formats 1 and 2 carry."""
    digest = hashlib.sha256()
    for name in sorted(map(str, data.variables)):
        if data[name].dtype.kind in "bif":
            digest.update(name.encode() + _as_floats(data.variables[name]))
    return digest.hexdigest()


def _spelled(value: object) -> bytes:
    text = json.dumps(value, sort_keys=True, ensure_ascii=False, default=plain)
    return text.encode(errors="replace")


def _as_floats(variable: "xr.Variable") -> bytes:
    values = variable.to_numpy().astype("<f8")
    values[np.isnan(values)] = np.nan  # There is more than one NaN.
    return values.tobytes()


def is_csv(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def read_checked(path: Path, read_csv: Callable[[Path], "xr.Dataset"]) -> "xr.Dataset":
    """A result file's content, which is refused unless it is whole."""
    if not is_file(path):
        raise InputError(f"{path}: cannot be read: there is no such file")
    try:
        data = read_csv(path) if is_csv(path) else read_netcdf(path)
        # NumPy's integers would not go into JSON.
        data.attrs = plain(data.attrs)
        _check(data, path)
    except (InputError, MemoryError):
        raise
    except PermissionError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except Exception as error:  # HDF5 meets damage with errors of every kind.
        problem = "is damaged, or is not a result file of vlsi-sim"
        raise InputError(f"{path}: {problem}. {RESTORE}") from error
    return data


def _check(data: "xr.Dataset", path: Path) -> None:
    kind, version = data.attrs["kind"], data.attrs["format_version"]
    if kind not in KINDS:
        raise ValueError("an unknown kind")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: has format version {version}, and this vlsi-sim reads up to "
            f"{FORMAT_VERSION}. Upgrade vlsi-sim to open it"
        )
    if data.attrs.get("checksum") != _expected_checksum(data):
        raise changed(path)
    for name in _JSON_ATTRIBUTES:
        if isinstance(text := data.attrs.get(name), str):
            json.loads(text)


def _expected_checksum(data: "xr.Dataset") -> str | None:
    if data.attrs["format_version"] >= WHOLE_CHECKSUM_FROM:
        return checksum(data)
    return _checksum_of_numbers(data) if data.attrs["kind"] == "sweep" else None


def changed(path: Path) -> InputError:
    return InputError(
        f"{path}: is damaged, or was changed after it was written, as a spreadsheet does when it "
        f"saves rounded numbers. Its checksum fails. {RESTORE}"
    )
