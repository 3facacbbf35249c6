"""Writes a sweep as netCDF or CSV, and reads it back."""

from collections.abc import Hashable, Iterable
from pathlib import Path

import xarray as xr

from vlsi_sim.analysis.sweeping.journal import journal_path
from vlsi_sim.analysis.sweeping.origin import contradicts_identity
from vlsi_sim.analysis.sweeping.result import SweepResult
from vlsi_sim.analysis.sweeping.spreadsheet import as_csv, read_csv
from vlsi_sim.errors import InputError, suggest
from vlsi_sim.runs.stored import WHOLE_CHECKSUM_FROM, changed, is_csv, read_checked
from vlsi_sim.support.netcdf import write_netcdf
from vlsi_sim.support.outputs import check_output, is_file, write_output

ENDINGS = (".nc", ".nc4", ".netcdf", ".csv")

COMPRESSED_FROM = 2**14
"""In bytes. Smaller arrays have little to save."""


def check_path(path: Path, inputs: Iterable[Path]) -> None:
    if path.suffix.lower() not in ENDINGS:
        raise InputError(f"{path}: the ending must name a format. {suggest(path.suffix, ENDINGS)}")
    check_output(path, inputs=inputs)


def check_holds_curves(path: Path) -> None:
    if is_csv(path):
        problem = "has one row a point, and no room for the curves that run.record asks for"
        raise InputError(f"{path}: {problem}. Name a netCDF file, ending in .nc")


def write(result: SweepResult, path: Path) -> None:
    if is_csv(path):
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
    if not is_file(path) and is_file(journal_path(path)):
        raise InputError(f"{path}: its sweep is unfinished. Run it again to finish it")
    return as_sweep(read_checked(path, read_csv), path)


def as_sweep(data: xr.Dataset, path: Path) -> SweepResult:
    if (kind := data.attrs["kind"]) != "sweep":
        raise InputError(f"{path}: holds a {kind}, and no sweep. `load_result` reads it")
    result = SweepResult(data.data_vars, data.coords, data.attrs)
    if data.attrs["format_version"] < WHOLE_CHECKSUM_FROM and contradicts_identity(result):
        raise changed(path)
    result.encoding["source"] = str(path)
    return result
