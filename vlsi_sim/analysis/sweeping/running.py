"""Checks a sweep, computes the points that are missing, and keeps the result."""

from concurrent.futures import Executor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from vlsi_sim.analysis.sweeping.figures import Records
from vlsi_sim.analysis.sweeping.grid import SweepGrid
from vlsi_sim.analysis.sweeping.scheduling import Points, compute
from vlsi_sim.findings import announce
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources

if TYPE_CHECKING:
    from vlsi_sim.analysis.sweeping.result import SweepResult


def sweep(
    study: Study,
    *,
    out: str | Path | None = None,
    theory_only: bool = False,
    force: bool = False,
    threads: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> "SweepResult":
    """Predict and simulate the study at every point of its `[sweep]`.

    Parameters
    ----------
    study
        The chip, its learner, its task and its run.
    out
        A netCDF or CSV file. Points are kept in it as they arrive, and the same call computes only
        those that are missing.
    theory_only
        Predict, and do not simulate.
    force
        Replace whatever else lies at `out`.
    threads
        How many to use; one for each core by default.
    executor
        Runs the points, in place of threads.
    scheduler
        The address of a Dask cluster, which then runs the points.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.

    Returns
    -------
    SweepResult
        An xarray Dataset, with one dimension for each swept field.

    Examples
    --------
    >>> study = vs.load("examples/small.toml", {"sweep": {"learner.sigma": [0.01, 0.02, 0.04]}})
    >>> vs.sweep(study)["residual"].dims
    ('learner.sigma',)
    """
    from vlsi_sim.analysis.sweeping.dataset import labelled
    from vlsi_sim.analysis.sweeping.output import Output

    resources = Resources(threads, progress, executor, scheduler)
    output = None if out is None else Output(Path(out), force, study._input_files())
    grid = SweepGrid(study, theory_only)
    grid.check(resources)
    announce(grid.findings)
    table = Records(grid.size, theory_only)
    with ExitStack() as stack:
        if output is not None:
            stack.enter_context(output.claimed(grid))
            if (finished := output.finished()) is not None:
                return finished
            for index, record in output.journal.records():
                table.add(index, record)
        missing = table.missing()
        if len(missing):
            points = Points(grid, resources)
            batches = compute(points, missing, stack.enter_context(resources.with_workers()))
            for batch in stack.enter_context(closing(batches)):
                if output is not None:
                    output.keep(batch)
                for index, record in batch:
                    table.add(index, record)
        table.join_corners(grid.designs)
        findings = announce(table.findings(), known=grid.findings)
        result = labelled(grid, table, findings)
        result.encoding["computed"] = len(missing)
        if output is not None:
            output.finish(result)
    return result


def load_sweep(path: str | Path) -> "SweepResult":
    """Read a sweep back from its netCDF or CSV file, and refuse one that is damaged or changed.

    Parameters
    ----------
    path
        What `sweep` wrote to `out`.

    Returns
    -------
    SweepResult
        The xarray Dataset that `sweep` gave.

    Examples
    --------
    >>> study = vs.load("examples/small.toml", {"sweep": {"learner.sigma": [0.01, 0.02, 0.04]}})
    >>> swept = vs.sweep(study, out="sigma.csv", theory_only=True)
    >>> vs.load_sweep("sigma.csv").sizes["learner.sigma"]
    3
    """
    from vlsi_sim.analysis.sweeping.files import read

    return read(Path(path))
