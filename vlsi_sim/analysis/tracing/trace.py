"""What exactly does one die see and do in each step?"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vlsi_sim.checks.concerns import findings_of
from vlsi_sim.errors import InputError, check_whole, plural, suggest
from vlsi_sim.findings import Finding, announce
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.runs.training import training_of
from vlsi_sim.search.planning import resolve
from vlsi_sim.study import Study
from vlsi_sim.support.memory import require_memory
from vlsi_sim.support.netcdf import write_netcdf
from vlsi_sim.support.outputs import check_output, write_output
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import Array

if TYPE_CHECKING:
    import xarray as xr

ENDINGS = (".csv", ".nc", ".nc4", ".netcdf")
ROUNDING = 1e-6
_BYTES_A_VALUE, _BYTES_A_PATTERN = 64, 4000
"""With room for the text of a CSV file."""
_ACTIVITY = "Tracing"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Trace(StudyResult):
    """One die's signals in `data`, by step, with its initial weights and what it drew."""

    die: int
    """The die's number."""
    data: "xr.Dataset"
    final_weights: list[Array]
    """One array a layer, before any `run.hold`."""
    initial_error: float
    final_error: float
    """Its error after the last step."""

    reporter = "trace"
    keys = ("die", "steps", "eta", "signals", "initial_error", "final_error", "final_weights")

    @property
    def steps(self) -> int:
        return self.data.sizes["step"]

    @property
    def eta(self) -> float | None:
        return self.study.learner.eta

    @property
    def signals(self) -> dict[str, tuple[int, ...]]:
        """The shape of each variable in `data`."""
        return {str(name): each.shape for name, each in self.data.data_vars.items()}

    def save(self, path: str | Path, *, force: bool = False) -> None:
        """Write it as CSV or netCDF, as the name's ending says."""
        from vlsi_sim.analysis.tracing.vectors import as_csv

        check_trace_path(Path(path), force, self._input_files())
        if Path(path).suffix.lower() == ".csv":
            write_output(path, as_csv(self.data))
        else:
            write_netcdf(path, self.data)


def check_trace_path(path: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    if path.suffix.lower() not in ENDINGS:
        raise InputError(f"{path}: the ending must name a format. {suggest(path.suffix, ENDINGS)}")
    check_output(path, force, inputs)


def trace(
    study: Study,
    die: int = 0,
    steps: int | None = None,
    *,
    threads: int | None = None,
    progress: Progress = silent,
) -> Trace:
    """Train one of the dies of `simulate(study)`, and record every signal of every step.

    Parameters
    ----------
    study
        The chip, its learner, its task and its run.
    die
        Its number, from 0.
    steps
        How many of the first steps to record. By default the whole run.
    threads
        For choosing η, if the study leaves it out.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.

    Returns
    -------
    Trace
        Its `data` is an xarray Dataset, which `save` writes as CSV or netCDF.

    Examples
    --------
    >>> study = vs.Study(chip=vs.Chip(inputs=4, outputs=3), learner=vs.NodePerturbation(eta=0.01))
    >>> vs.trace(study, die=7, steps=50).data["w"].shape
    (50, 3, 4)
    """
    from vlsi_sim.analysis.tracing.recording import Recorder
    from vlsi_sim.analysis.tracing.vectors import dataset_of
    from vlsi_sim.engine.entry import compiled_engine
    from vlsi_sim.runs.stepping import with_counted_calls

    check_whole("die", die, 0)
    if study.run.steps == 0:
        raise InputError("run.steps = 0: trains nothing, so there is no step to trace. Raise it")
    if steps is not None:
        check_whole("steps", steps, 1)
        _require_room(study, steps)
    plan = Plan(study, findings=announce(findings_of(study, is_judged=False)))
    if study.learner.eta is None or steps is None:
        plan = resolve(plan, Resources(threads, progress))
    study = training_of(plan.study) if plan.study.learns_elsewhere else plan.study.narrowed()
    steps = steps or study.run.steps or 0
    _require_room(study, steps)
    compiled_engine(progress)
    recorder = Recorder(counted := with_counted_calls(study), int(die))
    initial, initial_error = recorder.weights, float(recorder.error()[0])
    for step in range(steps):
        progress(_ACTIVITY, step / steps)
        recorder.take_step()
    progress(_ACTIVITY, 1.0)
    final = [each[0] for each in recorder.weights]
    return Trace(
        study=study,
        noted=announce(_doubts(counted, int(die), steps, final), known=plan.findings),
        die=int(die),
        data=dataset_of(recorder, initial),
        final_weights=final,
        initial_error=initial_error,
        final_error=float(recorder.error()[0]),
    )


def _require_room(study: Study, steps: int) -> None:
    chip, batch = study.chip, study.learner.batch
    signals = sum(each.uses * (each.columns + each.neurons) for each in chip.shapes)
    signals *= study.time_steps
    values = 4 * chip.shapes.cells + 6 * batch * signals
    size = float(steps) * (_BYTES_A_VALUE * values + _BYTES_A_PATTERN * batch)
    require_memory(size, f"Tracing {plural(steps, 'step')} of {chip.shapes.cells:,} weights")


def _doubts(study: Study, die: int, steps: int, final: list[Array]) -> Iterator[Finding]:
    from vlsi_sim.runs.stepping import SteppedLot

    if die >= study.run.dies:
        yield Finding(
            "further-die",
            "run.dies",
            f"the study has dies 0 to {study.run.dies - 1:,}, so die {die:,} is a further one",
        )
    if steps > (study.run.steps or steps):
        yield Finding(
            "beyond-the-run",
            "run.steps",
            f"the trace goes on beyond the study's run of {plural(study.run.steps or 0, 'step')}",
        )
    if not all(np.isfinite(each).all() for each in final):
        yield Finding(
            "diverged",
            "learner.eta",
            f"die {die:,} diverged, so the trace ends in values that are not finite",
        )
    elif study.is_compiled:
        compiled = SteppedLot(study, [die])
        compiled.take_steps(steps)
        pairs = zip(compiled.weights, final, strict=True)
        if not all(np.allclose(one[0], other, ROUNDING, ROUNDING) for one, other in pairs):
            yield Finding(
                "rounding",
                "",
                "this die magnifies rounding errors, so its trace ends at other weights than it "
                "does in `simulate`. The trace is still one that the chip can take",
            )
