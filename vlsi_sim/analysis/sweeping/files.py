"""Writes a sweep as netCDF or CSV, and reads it back."""

import io
from collections.abc import Hashable
from pathlib import Path

import xarray as xr

from vlsi_sim.analysis.sweeping.journal import journal_path
from vlsi_sim.analysis.sweeping.recorded import CURVES_FORMAT
from vlsi_sim.analysis.sweeping.result import SweepResult
from vlsi_sim.analysis.sweeping.spreadsheet import as_csv, read_csv
from vlsi_sim.errors import InputError, suggest
from vlsi_sim.support.outputs import check_output, is_file, write_netcdf, write_output

ENDINGS = (".nc", ".nc4", ".netcdf", ".csv")

COMPRESSED_FROM = 2**14
"""In bytes. Smaller arrays have little to save."""


def check_path(path: Path) -> None:
    if path.suffix.lower() not in ENDINGS:
        raise InputError(f"{path}: the ending must name a format. {suggest(path.suffix, ENDINGS)}")
    check_output(path)


def check_holds_curves(path: Path) -> None:
    if _is_csv(path):
        problem = "has one row a point, and no room for the curves that run.record asks for"
        raise InputError(f"{path}: {problem}. Name a netCDF file, ending in .nc")


def write(result: SweepResult, path: Path) -> None:
    if _is_csv(path):
        write_output(path, as_csv(result))
    else:
        write_netcdf(path, result, encoding=_compression(result))


def _compression(result: SweepResult) -> dict[Hashable, dict[str, int]]:
    """The netCDF encoding that compresses the large variables.

    The file is built in memory, and many of a large sweep's figures repeat or are NaN.
    """
    return {
        name: {"zlib": True, "complevel": 1}
        for name, each in result.data_vars.items()
        if each.dtype.kind == "f" and each.nbytes >= COMPRESSED_FROM
    }


def read(path: Path) -> SweepResult:
    if not is_file(path):
        if is_file(journal_path(path)):
            raise InputError(f"{path}: its sweep is unfinished. Run it again to finish it")
        raise InputError(f"{path}: cannot be read: there is no such file")
    try:
        data = read_csv(path) if _is_csv(path) else _read_netcdf(path)
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(f"{path}: is damaged, or is not a file that `sweep` wrote") from None
    if data.attrs.get("kind") != "sweep":
        raise InputError(f"{path}: is not a file that `sweep` wrote")
    if (found := data.attrs.get("format_version", 1)) > CURVES_FORMAT:
        raise InputError(
            f"{path}: has format version {found}, and this vlsi-sim reads up to {CURVES_FORMAT}. "
            "Upgrade vlsi-sim to open it"
        )
    # NumPy's integers would not go into JSON.
    notes = {
        k: v.item() if hasattr(v, "item") and v.size == 1 else v for k, v in data.attrs.items()
    }
    result = SweepResult(data.data_vars, data.coords, notes)
    result.encoding["source"] = str(path)
    return result


def _read_netcdf(path: Path) -> xr.Dataset:
    """Read the file through memory, since HDF5 would lock it, which some file systems cannot."""
    return xr.load_dataset(io.BytesIO(path.read_bytes()), engine="h5netcdf")


def _is_csv(path: Path) -> bool:
    return path.suffix.lower() == ".csv"
