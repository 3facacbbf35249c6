"""Reads any result file back: a simulation's, a sweep's or a trace's."""

from pathlib import Path
from typing import TYPE_CHECKING

from vlsi_sim.runs.stored import read_checked

if TYPE_CHECKING:
    import xarray as xr


def load_result(path: str | Path) -> "xr.Dataset":
    """Read a simulation, a sweep or a trace back from its file, and refuse one that is damaged.

    Parameters
    ----------
    path
        A netCDF or CSV file, from `--out` or from a result's `save`.

    Returns
    -------
    xarray.Dataset
        The result's `data`, or for a sweep what `load_sweep` gives. A trace's CSV file gives one
        variable for each column.

    Examples
    --------
    >>> vs.simulate(vs.load("examples/small.toml")).save("run.nc", force=True)
    >>> vs.load_result("run.nc").attrs["kind"]
    'simulation'
    """
    from vlsi_sim.analysis.sweeping.files import as_sweep

    data = read_checked(Path(path), _read_csv)
    return as_sweep(data, Path(path)) if data.attrs["kind"] == "sweep" else data


def _read_csv(path: Path) -> "xr.Dataset":
    from vlsi_sim.analysis.sweeping import spreadsheet
    from vlsi_sim.analysis.tracing import vectors

    cells = spreadsheet.read_cells(path)
    is_sweep = "format_version" in cells
    return spreadsheet.from_cells(cells, path) if is_sweep else vectors.from_cells(cells)
