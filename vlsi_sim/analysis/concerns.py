"""Settings that can be run, but probably do not do what their author meant."""

import math
import warnings
from collections.abc import Iterable, Iterator

import numpy as np

from vlsi_sim.devices import Synapse, Variation
from vlsi_sim.devices.converter import level_spacing
from vlsi_sim.errors import StudyWarning
from vlsi_sim.study import Study

SIGN_MARGIN = 4.0
"""A normal mismatch whose mean is within this many deviations of 0 changes sign too often."""
OUTSIDE_SHARE = 0.01
"""The share of a random teacher's weights that may lie outside the range without a warning."""


def concerns(study: Study) -> tuple[str, ...]:
    found = [*_unused_settings(study), *_sign_changes(study)]
    dataset = study.task.dataset(study.chip)
    if study.spec.accuracy is not None and (dataset is None or dataset.coding is None):
        found.append("spec.accuracy cannot be met, since the task has no classes")
    for index in range(study.chip.depth):
        found += _layer_concerns(study, index)
    return tuple(dict.fromkeys(found))


def announce(messages: Iterable[str]) -> tuple[str, ...]:
    """Warn the caller of the public function that calls this."""
    messages = tuple(messages)
    for message in messages:
        warnings.warn(message, StudyWarning, stacklevel=3)
    return messages


def _unused_settings(study: Study) -> Iterator[str]:
    unused = study.learner.unused_settings() | study.task.unused_settings()
    settings = [(path, path, value) for path, value in study.departures()]
    for index, layer in enumerate(study.chip.layers):
        shared = dict(study.chip.departures())
        settings += [
            (f"chip.layers.{index}.{name}", f"chip.{name}", value)
            for name, value in layer.departures()
            if shared.get(name) != value
        ]
    for path, general_path, value in settings:
        if isinstance(value, Variation) and value.is_always(1 if path.endswith("gain") else 0):
            continue
        for prefix, cause in unused.items():
            if f"{general_path}.".startswith(f"{prefix}."):
                yield f"{path} has no effect under {cause}"


def _sign_changes(study: Study) -> Iterator[str]:
    for placed in study.placements():
        variation = placed.variation
        if not placed.name.endswith(("gain", "leak")) or placed.name == "perturbation.leak":
            continue
        if variation.lognormal or not variation.has_mismatch:
            continue
        if np.any(SIGN_MARGIN * np.asarray(variation.mismatch) > np.abs(variation.mean)):
            yield (
                f"{placed.path}: its normal mismatch is wide enough to change the sign of some "
                "elements. Set lognormal = true if the circuit cannot do that"
            )


def _layer_concerns(study: Study, index: int) -> Iterator[str]:
    layer, learner = study.chip.layer(index), study.learner
    quantiser = layer.synapse if learner.rule == "weight" else layer.neuron
    if learner.perturbs and quantiser.bits and quantiser.range:
        spacing = level_spacing(quantiser.bits, quantiser.range)
        if learner.sigma < spacing:
            name = "synapse" if learner.rule == "weight" else "neuron"
            yield (
                f"learner.sigma = {learner.sigma:.3g} is under one level of chip.{name}.bits "
                f"({spacing:.3g}), so most perturbations are rounded away"
            )
    if layer.neuron.activation == "step" and learner.rule == "gradient":
        yield "a step neuron has no slope, so rule 'gradient' cannot train it. Use 'delta'"
    yield from _unreachable_teacher(study, index, layer.synapse)


def _unreachable_teacher(study: Study, index: int, synapse: Synapse) -> Iterator[str]:
    task, chip = study.task, study.chip
    if task.data is not None or synapse.range is None or task.teacher_widths(chip) != chip.widths:
        return
    gain = float(np.mean(synapse.gain.mean) * np.mean(chip.layer(index).neuron.gain.mean))
    gain *= float(np.mean(chip.driver.gain.mean)) if index == 0 else 1.0
    low, high = sorted(gain * end for end in synapse.range)
    if task.teacher_weights is not None:
        weights = np.array(task.teacher_weights[index])
        share, allowed = float(np.mean((weights < low) | (weights > high))), 0.0
    else:
        spread = chip.widths[index] ** -0.5 if task.teacher_std is None else task.teacher_std
        scale = math.sqrt(2) * max(spread, 1e-300)
        share, allowed = (math.erfc(-low / scale) + math.erfc(high / scale)) / 2, OUTSIDE_SHARE
    if share > allowed:
        yield (
            f"{share:.1%} of the teacher's weights lie outside what chip.synapse.range can give "
            f"([{low:.3g}, {high:.3g}]), so the chip cannot reach them"
        )
