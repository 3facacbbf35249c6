"""What keeps one layer from learning: its levels, its slope, its pulses or its range."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from vlsi_sim.devices import Chip, Curve, Neuron, SoftBounds
from vlsi_sim.devices.components.converter import level_spacing
from vlsi_sim.devices.placement import path_of
from vlsi_sim.findings import Finding, doubt
from vlsi_sim.study import Study
from vlsi_sim.support.statistics import Array
from vlsi_sim.tasks.source import Teacher

FAINT = 1 / 8
"""A σ under this share of a weight's level draws a warning. A third of a level learns well."""
OUTSIDE_SHARE = 0.01
"""The share of a random teacher's weights that may lie outside the range without a warning."""
LEAST_COVERED = 0.6
"""The share of the range that a response curve must span."""
LEAST_RAMP, RAMP_START = 0.25, 0.1
"""The share that a curve must span if it starts this near its rail, as a short ramp's does."""
SLOPED_OUTPUTS = {"tanh": (-1.0, 1.0), "sigmoid": (0.0, 1.0), "relu": (0.0, math.inf)}
"""The outputs between which φ′, which is worked out from the output, is above 0."""
OUTPUT_MARGIN = 0.1
"""By how much a mean gain or offset after φ may move those outputs without a warning."""
OFTEN_OUTSIDE = 0.01
"""The share of the inputs that may lie outside a surface's span without a doubt."""
PULSE = "synapse.update.pulse"


def layer_concerns(study: Study) -> Iterator[Finding]:
    chip, teacher = study.chip, study.source.teacher
    is_like_the_chip = teacher is not None and teacher.shapes.outputs == chip.shapes.outputs
    for index in range(chip.depth):
        if study.learner.perturbs_weights:
            yield from _faint_perturbation(study, index)
        if study.learner.uses_slope:
            yield from _missing_slope(study, index)
        yield from _ill_fitting_pulses(study, index)
        if teacher and is_like_the_chip:
            yield from _unreachable_teacher(teacher, chip, index)
        if index == 0:  # The inputs of the others are not known before a run.
            yield from _inputs_outside_the_surface(study)


def _faint_perturbation(study: Study, index: int) -> Iterator[Finding]:
    synapse, sigma = study.chip.layer(index).synapse, study.learner.sigma
    if not (synapse.bits and synapse.range):
        return
    if sigma < FAINT * (spacing := level_spacing(synapse.bits, synapse.range)):
        path = path_of(study.chip, index, "synapse.bits", "synapse.range")
        yield Finding(
            "faint-perturbation",
            path,
            f"learner.sigma = {sigma:.3g} is far under one level of {path} ({spacing:.3g}), so "
            "most perturbations are rounded away",
        )


def _missing_slope(study: Study, index: int) -> Iterator[Finding]:
    neuron, rule = study.chip.layer(index).neuron, study.learner.rule
    if neuron.activation == "step" and not study.learner.trains_step_neurons:
        yield Finding(
            "no-slope",
            path_of(study.chip, index, "neuron.activation"),
            f"a step neuron has no slope, so rule '{rule}' cannot train it. Use 'delta'",
        )
    if isinstance(neuron.activation, Curve) or neuron.activation not in SLOPED_OUTPUTS:
        return
    is_scaled = neuron.activation != "relu" and _departs(neuron.output_gain.mean, 1)
    if is_scaled or _departs(neuron.output_offset.mean, 0):
        path = path_of(study.chip, index, f"neuron.output_{'gain' if is_scaled else 'offset'}")
        yield Finding(
            "wrong-slope",
            path,
            f"{path}: rule '{rule}' takes the slope of {neuron.activation} from the neuron's "
            "output, so with this mean the slope is wrong, and may be 0. If the mean is by design, "
            "give the whole response as the `activation`, as a curve or a function",
        )
    if not _has_level_between(neuron, *SLOPED_OUTPUTS[neuron.activation]):
        name = "neuron.bits" if neuron.bits else "neuron.range"
        path = path_of(study.chip, index, name, "neuron.range", "neuron.activation")
        yield Finding(
            "no-slope",
            path,
            f"{path}: {neuron.activation} has a slope of 0 at every output that this ADC can give, "
            f"so rule '{rule}' cannot train the layer. Change its bits or range, or use a rule "
            "that needs no slope",
        )


def _departs(mean: ArrayLike, nominal: float) -> bool:
    return bool(np.any(np.abs(np.subtract(mean, nominal)) > OUTPUT_MARGIN))


def _has_level_between(neuron: Neuron, start: float, end: float) -> bool:
    low, high = neuron.range or (-math.inf, math.inf)
    if neuron.bits is None or low > start or high <= start:
        return low < end and high > start
    spacing = level_spacing(neuron.bits, (low, high))
    slack = 1e-6  # Of a level, so that rounding cannot move one off an end.
    first = low + spacing * (math.floor((start - low) / spacing + slack) + 1)
    return first < end - slack * spacing


def _ill_fitting_pulses(study: Study, index: int) -> Iterator[Finding]:
    chip, synapse = study.chip, study.chip.layer(index).synapse
    if (pulse := synapse.update.pulse) is None or synapse.range is None:
        return
    low, high = synapse.range
    rails = f"{path_of(chip, index, 'synapse.range')} ([{low:.3g}, {high:.3g}])"
    largest = 1.0
    for name, response, start in (("up", pulse.up, low), ("down", pulse.down, high)):
        if isinstance(response, SoftBounds):
            largest = max(largest, response.scale)
        elif isinstance(response, Curve):
            largest = max(largest, response.within(low, high).max())
            first, last = response.x[0], response.x[-1]
            covered = max(min(last, high) - max(first, low), 0) / (high - low)
            is_ramp = max(first - start, start - last) < RAMP_START * (high - low)
            if covered < (LEAST_RAMP if is_ramp else LEAST_COVERED) and np.ptp(response.y) > 0:
                path = path_of(chip, index, f"{PULSE}.{name}")
                yield doubt(
                    "short-curve",
                    path,
                    f"{path}: its x runs from {first:.3g} to "
                    f"{last:.3g}, which is {covered:.0%} of {rails}, and the response is unknown "
                    "over the rest. Extend it, or narrow the range. x is the normalised weight",
                )
    if pulse.step * largest > high - low:
        path = path_of(chip, index, f"{PULSE}.step")
        yield Finding(
            "large-pulse",
            path,
            f"{path} = {pulse.step:.3g} makes a pulse larger than "
            f"{rails}, so one pulse throws a weight to a rail. The step is in normalised weights",
        )


def _unreachable_teacher(teacher: Teacher, chip: Chip, index: int) -> Iterator[Finding]:
    layer = chip.layer(index)
    synapse, inputs = layer.synapse, chip.shapes[index].fan_in
    if synapse.range is None:
        return
    gain, offset, mismatch = (
        np.atleast_2d(part)[:, :inputs]  # The teacher has no bias synapse.
        for part in (synapse.gain.mean, synapse.offset.mean, synapse.offset.spread)
    )
    driver = np.atleast_2d(1.0 if index else chip.driver.gain.mean)
    outer = np.reshape(layer.neuron.gain.mean, (-1, 1)) * driver
    low, high = np.sort([outer * (gain * end + offset) for end in synapse.range], axis=0)
    if teacher.weights is not None:
        centre, spread = np.array(teacher.weights[index]), 0.0
    else:
        centre, spread = np.zeros(1), inputs**-0.5 if teacher.std is None else teacher.std
    spreads = np.hypot(spread, outer * mismatch)
    share = _chance_above(centre - low, spreads) + _chance_above(high - centre, spreads)
    if share > (OUTSIDE_SHARE if spreads.any() else 0.0):
        path = path_of(chip, index, "synapse.range")
        shifted = " with its offset" if offset.any() or mismatch.any() else ""
        yield Finding(
            "teacher-out-of-range",
            path,
            f"{share:.1%} of the teacher's weights lie outside what {path} can give{shifted} "
            f"([{low.mean():.3g}, {high.mean():.3g}]), so the chip cannot reach them",
        )


def _chance_above(margins: Array, spreads: Array) -> float:
    """The mean chance that a normal of mean 0 exceeds its margin. A spread may be 0."""
    margins, spreads = np.broadcast_arrays(margins, spreads)
    is_random = spreads > 0
    chances = (margins < 0).astype(float)
    scores = margins[is_random] / (math.sqrt(2) * spreads[is_random])
    chances[is_random] = [math.erfc(score) / 2 for score in scores.tolist()]
    return float(chances.mean())


def _inputs_outside_the_surface(study: Study) -> Iterator[Finding]:
    if study.chip.layer(0).synapse.surface is None or study.source.plant:
        return
    if (share := _share_outside(study)) > OFTEN_OUTSIDE:
        path = path_of(study.chip, 0, "synapse.surface")
        yield doubt(
            "outside-span",
            path,
            f"{share:.0%} of the inputs lie outside the span of ±1 over which {path} was measured, "
            "where the cell is unknown. Measure it over a wider span, or keep the inputs inside, "
            "as chip.driver.range = 1 does",
        )


def _share_outside(study: Study) -> float:
    """The share of the inputs beyond ±1 behind the nominal driver, whose range may hold them in."""
    from scipy.special import ndtr

    source, driver = study.source, study.chip.driver
    gain, offset = np.asarray(driver.gain.mean), np.asarray(driver.offset.mean)
    if study.chip.shapes[0].window:  # Any input may come to any driver.
        gain, offset = (np.asarray(each.flat[np.abs(each).argmax()]) for each in (gain, offset))
    low, high = driver.range or (-np.inf, np.inf)
    if source.training is not None:
        inputs = np.clip(gain * source.training.x + offset, low, high)
        return float(np.mean(np.abs(inputs) > 1 + 1e-9))
    spread = np.maximum(np.abs(gain) * np.sqrt(source.input_powers), 1e-30)
    above, below = ndtr((offset - 1) / spread), ndtr((-1 - offset) / spread)
    return float(np.mean(above * (high > 1) + below * (low < -1)))
