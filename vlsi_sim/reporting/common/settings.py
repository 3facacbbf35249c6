"""A study as it was run: what was chosen or assumed for it, and every value that is not ideal."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from vlsi_sim.analysis.provenance import provenance_of
from vlsi_sim.devices import Backward, Curve, Surface, Transistors, Variation
from vlsi_sim.devices.components.variation import size_of
from vlsi_sim.devices.effects import value_at
from vlsi_sim.errors import InputError
from vlsi_sim.reporting.common.layout import Row, detail, number, section
from vlsi_sim.runs.plan import GIVEN
from vlsi_sim.runs.unread import unread_settings
from vlsi_sim.study import Study
from vlsi_sim.study.circuit import backward_pass
from vlsi_sim.study.physical import as_written, own_unit, physical_form, with_unit
from vlsi_sim.study.programming import assumed_settings

_IN_THE_HEADLINE = (
    *(f"chip.{name}" for name in ("inputs", "outputs", "hidden", "layers")),
    *(f"learner.{name}" for name in ("rule", "schedule", "eta", "sigma")),
    *(f"run.{name}" for name in ("steps", "dies", "seed")),
)
_BEARING = {"task.forcing", "run.program"}
"""What flatters an error, and so is shown even where the user wrote it."""


def headline(study: Study) -> str:
    chip, learner = study.chip, study.learner
    is_one_matrix = chip.depth == 1 and isinstance(chip.inputs, int)
    is_one_matrix &= not (chip.shapes.recurs or chip.shapes.convolves)
    size = f"{chip.outputs}×{chip.inputs}" if is_one_matrix else chip.shapes.outline
    schedule = f"{learner.schedule} " if learner.is_serial else ""
    return f"{size} chip, {schedule + learner.title if study.run.trains else 'untrained'}"


def both_forms(study: Study, path: str, value: float, digits: int = 4) -> str:
    """A normalised value, followed by its voltage or current where the block has a full scale."""
    physical = physical_form(study, path, value, digits) if value else None
    return f"{number(value, digits)} ({physical})" if physical else number(value, digits)


def settings(
    study: Study, eta_source: str = GIVEN, steps_source: str = GIVEN, more: Iterable[Row] = ()
) -> str:
    """The study. Only `--verbose` repeats what the user wrote."""
    corners, title = study.sweep.places, "Study"
    if any(corner.changes for corner in corners):
        title += ", before any corner's changes"
    elif len(corners) == 1:  # As `at_corner` leaves it.
        title += f", at corner {corners[0].name}"
    rows = [*setting_rows(study, eta_source, steps_source), *assumed_rows(study), *more]
    return listing(f"{title}: {headline(study)}", study, rows)


def listing(title: str, study: Study, rows: list[Row]) -> str:
    """These rows of a study, of which the brief form leaves out those that the user wrote."""
    written = {path for path, value in _departures(study) if not _is_open(value)} - _BEARING
    written |= {"learner.sigma"} if "sigma" in study.learner.model_fields_set else set()
    written |= {"run.dies"} if "dies" in study.run.model_fields_set else set()
    chosen = [row for row in rows if row[0] not in written and f", {GIVEN}" not in row[1]]
    return detail(section(title, rows), briefly=section(title, chosen) or title)


def _is_open(value: Any) -> bool:
    """Whether it leaves something open: a pair's bias, or what lies beyond a surface's samples."""
    pair = value.given("mismatch") if isinstance(value, Variation) else None
    return isinstance(value, Surface) or (isinstance(pair, Transistors) and pair.gm_id is None)


def assumed_rows(study: Study) -> Iterator[Row]:
    with suppress(InputError):  # A chip file may have gone since the study was read.
        if assumed := (found := provenance_of(study)).assumed:
            yield "assumed", f"{assumed} of the design's {len(found.values)} values"


def setting_rows(study: Study, eta_source: str = "", steps_source: str = "") -> Iterator[Row]:
    learner, run = study.learner, study.run
    for path, value in _departures(study):
        yield path, _shown(study, path, value)
    if assumed := assumed_settings(study):
        yield "run.program", assumed_text(assumed)
    if backward_pass(study.chip, learner, run) == "exact":
        yield "backward pass", "exact arithmetic, and free, where there is no chip.backward"
    source = study.source
    if (training := source.training) and (test := source.test):
        judged = "none held out" if test is training else f"{len(test.x):,} held out"
        judged += " (each die its own)" if source.differs_by_die else ""
        levels = None if source.loss.takes_logits else source.coding
        coding = ", classes coded {:g} and {:g}".format(*levels) if levels else ""
        yield "patterns", f"{len(training.x):,} for training, {judged}{coding}"
    if learner.perturbs and run.trains:
        yield "learner.sigma", both_forms(study, "learner.sigma", learner.sigma)
    if learner.eta is not None and run.trains:
        yield "learner.eta", ", ".join(filter(None, [number(learner.eta), eta_source]))
    if run.steps is not None:
        yield "run.steps", ", ".join(filter(None, [f"{run.steps:,}", steps_source]))
    yield "run.dies", f"{run.dies:,}, from seed {run.seed}"


def assumed_text(assumed: dict[str, Any]) -> str:
    taken = (f"{path.rpartition('.')[2]} {str(value).lower()}" for path, value in assumed.items())
    return f"assumed: {', '.join(taken)}"


def _departures(study: Study) -> Iterator[tuple[str, Any]]:
    left_out = {*_IN_THE_HEADLINE, *unread_settings(study)}
    left_out |= {path for path in study.learner.unused_settings() if path.startswith("learner.")}
    for path, value in study.departures():
        if path not in left_out and not path.startswith(("sweep", "size")):
            yield path, value
    shared = dict(study.chip.departures())
    for index, layer in enumerate(study.chip.layers):
        own = dict(layer.departures())
        for name in dict.fromkeys([*own, *shared]):
            if name.split(".")[0] in type(layer).model_fields and own.get(name) != shared.get(name):
                yield f"chip.layers.{index}.{name}", own.get(name, value_at(layer, name))


def _shown(study: Study, path: str, value: Any) -> str:
    if isinstance(value, Variation):
        sizes = {part: _shown(study, f"{path}.{part}", size) for part, size in value.parts.items()}
        terms = [
            f"term {name} {sizes.pop(size_of(name))}{_sharing(term.shared)}"
            for name, term in value.terms.items()
        ]
        parts = [f"{part} {size}" for part, size in sizes.items()]
        parts[1] += " log-normal" * value.lognormal + _sharing(value.shared_mismatch)
        if isinstance(geometry := value.given("mismatch"), Transistors):
            parts[1] += f" from W × L = {number(geometry.width)} × {number(geometry.length)} µm"
            parts[1] += f" at {geometry.bias}" * (geometry.gm_id is None)
        if value.flicker != 0:
            parts[3] += f" over {value.flicker_decades} decades"
        if value.telegraph:
            parts[-1] += f" with a dwell of {_array(value.telegraph.dwell)} uses"
        parts[-1] += _sharing(value.shared_noise)
        return ", ".join(parts + terms)
    if path == "task.forcing":
        steps = study.run.steps
        last = value * study.learner.anneal.factor("forcing", steps or 0, steps)
        return f"{number(value)}, and {number(last)} at the end. Errors are measured with it"
    if path == "run.conditions":
        shown = [
            f"{name} at {when if isinstance(when, str) else f'step {when:,}'}"
            for when, name in value
        ]
        return ", ".join(shown if len(shown) <= 4 else [*shown[:2], "…", shown[-1]])
    if isinstance(value, Mapping):
        return ", ".join(f"{name} at {each}" for name, each in value.items())
    if isinstance(value, float):
        written = as_written(study, path).value if own_unit(path) else None
        return written if isinstance(written, str) else both_forms(study, path, value)
    if value is None:
        return "none"
    if isinstance(value, Backward):
        return "through the array, with ideal converters"
    if isinstance(value, Curve):
        return f"a curve of {len(value.x):,} points"
    if path == "learner.distribution" and (period := study.code_period):
        return f"{value}, with a period of {period:,}"
    if isinstance(value, tuple) and (unit := own_unit(path)):
        return f"[{', '.join(with_unit(each, unit) for each in value)}]"
    if isinstance(value, tuple):
        return _schedule(value) if path.startswith("learner.anneal.") else _array(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _schedule(points: tuple[tuple[float, float], ...]) -> str:
    shown = [f"×{number(factor)} at step {step:,.0f}" for step, factor in points]
    return ", ".join(shown if len(shown) <= 3 else [shown[0], "…", shown[-1]])


def _sharing(sharing: str | None) -> str:
    if sharing == "gradient":
        return " (a gradient)"
    return f" (one draw a {sharing})" if sharing else ""


def _array(values: tuple[Any, ...]) -> str:
    if len(values) <= 6 and not any(isinstance(each, tuple) for each in values):
        return f"[{', '.join(number(v) if isinstance(v, float) else str(v) for v in values)}]"
    if not isinstance(values[0], float | tuple):
        return f"[{len(values):,} entries]"
    flat = np.concatenate([np.ravel(each) for each in values])
    return f"[{flat.size:,} values from {number(flat.min())} to {number(flat.max())}]"
