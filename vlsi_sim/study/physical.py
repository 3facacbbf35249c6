"""A study's values in their two forms: as a designer writes them, and normalised."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from vlsi_sim.devices import ArrayModel, Chip, Layer, Transistors, Variation
from vlsi_sim.devices.components.variation import is_drawn_once
from vlsi_sim.devices.effects import VARIATIONS, is_per_layer, value_at
from vlsi_sim.devices.layer import common_layer
from vlsi_sim.devices.layer_tables import numbered
from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.values import LARGEST
from vlsi_sim.devices.units.quantities import Dimensioned, quantity, spelled
from vlsi_sim.errors import InputError, suggest
from vlsi_sim.study.scales import SIGMA, block_scale, is_at_the_site, is_ratio, output_scale
from vlsi_sim.study.sections.fields import STUDY_FIELDS, field_at
from vlsi_sim.study.study import Study

_VARIATION_PATH = re.compile(
    r"chip\.(?:layers\.(\d+)\.)?(.+?)"
    r"(?:\.(mean|mismatch|noise|flicker|telegraph\.amplitude|terms\.[^.]+\.size))?"
)
_FIXED_UNITS = frozenset(
    field.physics.unit for field in STUDY_FIELDS.values() if field.physics and not field.physics.si
)


def own_unit(path: str) -> str:
    """The unit of a plain number in this field. Empty for a count, a ratio or a signal."""
    field = field_at(path)
    return field.physics.unit if field and field.physics else ""


def takes_prefix(unit: str) -> bool:
    return unit not in _FIXED_UNITS


def with_unit(value: float, unit: str) -> str:
    """A value as text, such as "2 mV", or "0.5 µm" in a unit that has its prefix already."""
    return spelled(value, unit) if takes_prefix(unit) else f"{value:.4g} {unit}"


def physical_form(study: Study, path: str, value: float, digits: int = 4) -> str | None:
    """A normalised value of "learner.sigma", "spec.rms" or a variation, as text such as "2 mV".

    None for a ratio, without a full scale, or if the path covers layers whose scales differ.
    """
    chip, learner = study.chip, study.learner
    if path == "spec.rms":
        scale = output_scale(chip).scale
        return spelled(value * scale.size, scale.unit, digits) if scale else None
    name, layers = SIGMA, range(chip.depth)
    if path == "run.program.window":
        name = "synapse.offset"
    elif path != "learner.sigma":
        match = _VARIATION_PATH.fullmatch(numbered(path, chip.depth))
        if not match or match[2] not in VARIATIONS or is_ratio(match[2]):
            return None
        name = match[2]
        if not is_per_layer(name) or match[1]:
            layers = layers[int(match[1] or 0) :][:1]
        is_spread = is_drawn_once(match[3] or "")
        if is_spread and any(study.place(name, i).variation.lognormal for i in layers):
            return None
    if is_at_the_site(name) and not learner.perturbs:
        return None
    scales = {block_scale(chip, name, layer, learner.site).scale for layer in layers}
    scale = scales.pop() if len(scales) == 1 else None
    return spelled(value * scale.size, scale.unit, digits) if scale else None


def rms_of(study: Study, error: float) -> float:
    """The normalised rms error of one output, √(2E/M). NaN for a loss that has none."""
    outputs = study.counted_outputs
    return math.sqrt(2 * max(error, 0) / outputs) if study.source.loss.is_quadratic else math.nan


def comparator_step(study: Study) -> tuple[float | None, str]:
    """η·r/σ in the synapse's unit, for a comparator that gives ±r. The largest of any layer."""
    chip, learner = study.chip, study.learner
    limits, is_used = chip.readout.range, learner.uses("chip.readout.bits") and study.run.trains
    if not (chip.readout.bits == 1 and limits and is_used and learner.eta and learner.is_compiled):
        return None, ""
    step = learner.eta * max(map(abs, limits)) / (learner.sigma * learner.readings_per_step)
    synapses = [chip.layer(index).synapse for index in range(chip.depth)]
    sizes = [step * float(np.mean(each.update.gain.mean)) for each in synapses]
    scales = [each.scale for each in synapses if each.scale]
    if len(scales) < len(sizes) or len({each.unit for each in scales}) > 1:
        return max(sizes), ""
    return max(size * each.size for size, each in zip(sizes, scales, strict=True)), scales[0].unit


class Written(NamedTuple):
    """A field's value as it was written, inherited or left at its default."""

    value: Any
    number: float | None
    """In SI units for a text, with "2%" as 0.02. None if the value is not one number."""
    unit: str
    """Empty for a plain number, which is in the field's own unit, as a width is in µm."""

    def like(self, number: float) -> float | str:
        """Another number in the same form, for `Study.replace`."""
        return spelled(number, self.unit, 15) if isinstance(self.value, str) else number


def as_written(study: Study, path: str) -> Written:
    """The value at a dotted path, before units and geometry were turned into plain numbers."""
    value: Any = study
    names = numbered(path, study.chip.depth).split(".")
    for depth, name in enumerate(names):
        children = _children(value, name)
        if name not in children:
            parent = ".".join(names[:depth]) or "a study"
            hint = f" {suggest(name, children)}" if children else ""
            raise InputError(f"{path}: {parent} has no field '{name}'.{hint}")
        value = children[name]
    if isinstance(value, Variation) and value.model_fields_set <= {"mean"}:
        value = value.given("mean")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Written(value, value, "")
    try:
        return (
            Written(value, *quantity(value)) if isinstance(value, str) else Written(value, None, "")
        )
    except ValueError:
        return Written(value, None, "")


def least_size(study: Study, path: str) -> float:
    """The kit's least value of a transistor's width or length, in µm, and 0 for any other path."""
    table, _, name = path.rpartition(".")
    holder = as_written(study, table).value if name in ("width", "length") and table else None
    return holder.least[name] if isinstance(holder, Transistors) else 0.0


def _children(value: Any, wanted: str) -> dict[str, Any]:
    if isinstance(value, list | tuple):
        return {str(index): item for index, item in enumerate(value)}
    if not isinstance(value, Component):
        return dict(value) if isinstance(value, Mapping) else {}
    children = vars(value) | value._originals
    if wanted == "layers" and isinstance(value, Chip) and not children["layers"]:
        children["layers"] = [common_layer(value.unresolved())] * value.depth
    return children


def with_leakage_fixed(study: Study) -> Study:
    """A copy in which each capacitor's leakage stays as it is, whatever its temperature becomes."""
    chip, changes = study.chip, dict[str, Any]()
    for index in range(len(chip.layers) or 1):
        capacitor = chip.layer(index).synapse.capacitor
        if capacitor and capacitor.leakage:
            path = f"chip.layers.{index}" if chip.layers else "chip"
            changes[f"{path}.synapse.capacitor.leakage"] = capacitor.leakage_current
            changes[f"{path}.synapse.capacitor.leakage_doubling"] = LARGEST
    return study.replace(changes) if changes else study


def normalised(study: Study) -> Study:
    """A study that has the same dies and results, written in plain numbers and with no `base`.

    A capacitor gives way to the drift and update offset that it caused, so each can then be
    changed or switched off alone. Take costs and physical forms from the original.
    """
    chip = _numbers(study.chip)
    chip.pop("base", None)
    if study.chip.layers:
        chip = {name: value for name, value in chip.items() if name not in Layer.model_fields}
        chip["layers"] = [_numbers(layer) for layer in study.chip.layers]
    signals = ("learner.sigma", "spec.rms", "run.program.window")
    plain = {path: value for path in signals if (value := value_at(study, path))}
    return study.replace({"chip": chip} | plain)


def _is_in_plain_numbers(component: Component) -> bool:
    has_variations = any(isinstance(value, Variation) for _, value in component)
    return isinstance(component, ArrayModel) or (
        isinstance(component, Dimensioned) and not has_variations
    )


def _numbers(component: Component) -> dict[str, Any]:
    fields, table = type(component).model_fields, {}
    for name, value in component:
        if name != "capacitor" and value != fields[name].default:
            if isinstance(value, Variation):
                value = dict(value)
            elif isinstance(value, Component) and not _is_in_plain_numbers(value):
                value = _numbers(value)
            table[name] = value
    return table
