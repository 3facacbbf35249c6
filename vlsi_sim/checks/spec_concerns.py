"""What keeps a verdict on `[spec]` from answering the designer's question."""

from collections.abc import Iterator

from vlsi_sim.checks.idle import no_effect
from vlsi_sim.devices.converter import Converter
from vlsi_sim.devices.placement import path_of
from vlsi_sim.devices.units.full_scale import scale_of
from vlsi_sim.devices.units.quantities import spelled
from vlsi_sim.errors import plural
from vlsi_sim.findings import Finding
from vlsi_sim.study import Study
from vlsi_sim.study.costs import chip_area, step_energy, step_time

_RATES = {
    "area": (chip_area, "chip.cost.cell_area, or a capacitor"),
    "energy": (step_energy, "chip.cost.read_energy and write_energy"),
    "time": (step_time, "chip.cost.step_time, or read_time and write_time"),
}


def spec_concerns(study: Study) -> Iterator[Finding]:
    if study.spec.accuracy is not None and study.source.coding is None:
        yield Finding(
            "cannot-be-met",
            "spec.accuracy",
            "spec.accuracy cannot be met, since the task has no classes",
        )
    for name, need in unknown_costs(study):
        path = f"spec.{name}"
        yield Finding(
            "cannot-be-met", path, f"{path} cannot be met, since the study does not give {need}"
        )
    if study.spec.weights and not study.spec.limits_dies:
        yield no_effect("spec.weights", " without spec.error, spec.rms or spec.accuracy")
    if count := corners_left_out(study):
        yield Finding(
            "corners-left-out",
            "sweep.corners",
            f"this leaves out the {plural(count, 'corner')} of [sweep.corners]. `yield`, "
            "`tolerance`, `size`, `report` and `sweep` judge every corner, and --corner picks one",
        )
    yield from _rescaled_comparators(study)


def unknown_costs(study: Study) -> Iterator[tuple[str, str]]:
    """Each limit on a cost that the study has no figures for, with what it lacks."""
    for name in study.spec.cost_limits:
        rate, need = _RATES[name]
        if rate(study) is None:
            yield name, need


def corners_left_out(study: Study) -> int:
    """How many corners a verdict on the study as written passes over, if any changes it."""
    paths = [path for corner in study.sweep.corners for path in corner.changes]
    is_judged = study.spec.has_limits or any(path.startswith("spec.") for path in paths)
    return len(study.sweep.corners) if paths and is_judged else 0


def _rescaled_comparators(study: Study) -> Iterator[Finding]:
    """Comparators whose `range`, the size of their output, rescales their input's volts too."""
    chip = study.chip
    blocks: dict[str, Converter] = {"chip.driver": chip.driver}
    if study.learner.uses("chip.readout.bits"):
        blocks["chip.readout"] = chip.readout
    for index in range(chip.depth):
        if (neuron := chip.layer(index).neuron).bits == 1:
            blocks[path_of(chip, index, "neuron.range").removesuffix(".range")] = neuron
    for path, block in blocks.items():
        if block.bits != 1 or not isinstance(block.full_scale, str) or block.scale is None:
            continue
        stated, (size, unit) = scale_of(block.full_scale, None).size, block.scale
        if size != stated:
            yield Finding(
                "rescaled-comparator",
                f"{path}.range",
                f"{path}.range is the size of a comparator's output, but with `full_scale` it also "
                f"sets the scale of its input: 1 stands for {spelled(size, unit)}, and not "
                f"{spelled(stated, unit)}, so offsets and noise in {unit} count "
                f"{stated / size:.3g} times as much. Write unit = '{block.full_scale}' in place "
                f"of full_scale, or unit = '{spelled(size, unit)}' if that is meant",
            )
