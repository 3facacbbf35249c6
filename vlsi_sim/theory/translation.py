"""Turns the covered part of a study into the plain dies that the solvers take."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from vlsi_sim.devices import Variation
from vlsi_sim.devices.schema.values import Frozen
from vlsi_sim.fabrication import Wafer
from vlsi_sim.study import Study
from vlsi_sim.study.costs import write_interval
from vlsi_sim.tasks.source import Gaussian
from vlsi_sim.theory.coverage import Coverage
from vlsi_sim.theory.die import LinearDie, Numbers, Tensor, WeightMoments, fill
from vlsi_sim.theory.stimulus import is_scalar, symmetrised

TENSORS = {
    "stimulus.error": "a",
    "perturbation.error": "b",
    "readout.offset": "d",
    "perturbation.leak": "e",
    "eligibility.input": "f",
    "eligibility.perturbation": "g",
    "neuron.offset": "output",
    "synapse.drift": "drift",
}
"""The variations that a die holds with their noise."""
FIXED = {
    "driver.gain": "driver_gain",
    "driver.offset": "driver_offset",
    "synapse.gain": "synapse_gain",
    "synapse.offset": "synapse_offset",
    "synapse.input_offset": "input_offset",
    "neuron.gain": "neuron_gain",
    "synapse.update.gain": "update_gain",
    "synapse.update.offset": "injection",
    "synapse.leak": "leak",
    "perturbation.gain": "perturbation_gain",
    "perturbation.residue": "residue",
}
"""The variations of which a die holds only the mean and mismatch."""
_ON_THE_WEIGHT = frozenset(
    {"driver.gain", "driver.offset", "synapse.gain", "synapse.input_offset", "neuron.gain"}
    | {"synapse.leak"}
)
"""The variations that multiply the weight itself, and not only its distance from the teacher's."""
_IDEAL = Variation()


def _numbers(value: Frozen | Numbers) -> Numbers:
    """One number where all elements agree, so that a closed form is seen to apply."""
    if isinstance(value, float):
        return value
    array = np.asarray(value, dtype=float)
    return float(array.flat[0]) if np.all(array == array.flat[0]) else array


def _kept(study: Study, coverage: Coverage, value: Frozen | Numbers) -> Numbers:
    """The numbers without the column of a bias synapse, if a reference leaves that out."""
    numbers = _numbers(value)
    if coverage.bias or isinstance(numbers, float) or numbers.ndim < 2:
        return numbers
    return numbers[:, : study.chip.shapes[0].fan_in]


def needs_teacher(coverage: Coverage) -> bool:
    """Whether each die is solved for w and w*, and not only for w − w*.

    Offsets that weights share cannot be averaged over as a start of independent weights is.
    """
    if (offset := coverage.variations.get("synapse.offset")) is not None and (
        offset.shared_mismatch or any(each.shared for each in offset.active_terms.values())
    ):
        return True
    is_on_the_weight = not _ON_THE_WEIGHT.isdisjoint(coverage.variations)
    return is_on_the_weight or coverage.weight_decay > 0 or coverage.is_absolute


def _held(coverage: Coverage) -> list[str]:
    """The variations that a die holds. The rest are a factor on η, or only move the start."""
    apart = {"readout.gain"} | (set() if needs_teacher(coverage) else {"synapse.offset"})
    if coverage.has_one_update_gain:
        apart.add("synapse.update.gain")
    return [name for name in coverage.variations if name not in apart]


def mismatched(coverage: Coverage) -> list[str]:
    """The variations that make one die learn differently from the next."""
    return [name for name in _held(coverage) if coverage.variations[name].has_mismatch]


def has_own_teachers(study: Study, coverage: Coverage) -> bool:
    """Whether each die has a teacher of its own that it must be solved for."""
    return needs_teacher(coverage) and study.source.differs_by_die


def dies_of(study: Study, coverage: Coverage, count: int) -> Iterator[LinearDie]:
    """The first `count` dies that the study's seed fabricates."""
    variations, wafer = coverage.variations, Wafer(study, range(count))
    common, readout_gain = _common(study, coverage), coverage.gain("readout.gain")
    means = {name: _kept(study, coverage, variations[name].mean) for name in _held(coverage)}
    noises = {name: _kept(study, coverage, variations[name].noise) ** 2 for name in means}
    drawn = {name: wafer.static(name) for name in mismatched(coverage)}
    teachers = wafer.teacher()[0] if needs_teacher(coverage) else None
    for index in range(count):
        means |= {name: _kept(study, coverage, each[index]) for name, each in drawn.items()}
        own: dict[str, Any] = {FIXED[name]: means[name] for name in means if name in FIXED}
        own |= {
            TENSORS[name]: Tensor(means[name], noises[name]) for name in means if name in TENSORS
        }
        if "d" in own:  # gain·ΔE + d is gain·(ΔE + d/gain), and that factor goes into η.
            own["d"] = Tensor(own["d"].mean / readout_gain, own["d"].variance / readout_gain**2)
        if "leak" in own:
            own["leak"] = _numbers(np.clip(own["leak"], 0.0, 1.0))
        if (name := "synapse.output_offset") in means:  # A row's cells add up at its neuron.
            output, shape = own.get("output", Tensor()), study.chip.shapes[0].matrix
            mean, variance = (_numbers(fill(each[name], shape).sum(1)) for each in (means, noises))
            own["output"] = Tensor(output.mean + mean, output.variance + variance)
        if teachers is not None:
            own["teacher"] = teachers[index % len(teachers)]
        if study.task.teacher_drift:
            own["teacher_variance"] = _teacher_variance(study, coverage, own)
        yield LinearDie(**common, **own)


def _teacher_variance(study: Study, coverage: Coverage, die: dict[str, Any]) -> Numbers:
    """A weight behind a gain follows a step of q by q/gain. A teacher has no bias."""
    shape, size = study.chip.shapes[0], study.task.teacher_drift
    neuron, synapse, driver = (die.get(f"{k}_gain", 1.0) for k in ("neuron", "synapse", "driver"))
    if not coverage.bias and all(isinstance(each, float) for each in (neuron, synapse, driver)):
        return float(size / (neuron * synapse * driver)) ** 2
    cells = fill(synapse, (shape.neurons, shape.fan_in + coverage.bias))[:, : shape.fan_in]
    gains = np.reshape(neuron, (-1, 1)) * cells * driver
    return np.pad((size / gains) ** 2, ((0, 0), (0, int(coverage.bias))))


def _common(study: Study, coverage: Coverage) -> dict[str, Any]:
    """The fields of a `LinearDie` that fabrication has no part in."""
    layer, learner, variations = study.chip.shapes[0], study.learner, coverage.variations
    read, write = (
        _kept(study, coverage, variations.get(name, _IDEAL).noise) ** 2
        for name in ("synapse.offset", "synapse.update.offset")
    )
    inputs = _inputs(study)
    seconds = write_interval(study) if study.run.hold else None
    return {
        "rule": learner.linear_form,
        "outputs": layer.neurons,
        "inputs": layer.fan_in,
        "bias": coverage.bias,
        "batch": coverage.batch,
        "reads_each_pattern": learner.readings == "pattern" and learner.batch > 1,
        # The readout's gain goes into η, but does not act on the decay.
        "decay": coverage.weight_decay / coverage.gain("readout.gain"),
        "serial": learner.is_serial,
        "binary": learner.distribution == "binary",
        "two_sided": coverage.two_sided,
        "sigma": learner.sigma,
        "covariance": _covariance(inputs),
        "output_weights": _numbers(study.task.output_weights or 1.0),
        "has_unseen_modes": inputs.is_singular or 0 in (study.task.output_weights or ()),
        "label_variance": study.task.label_noise**2,
        "read_variance": read,
        "write_variance": write,
        "hold": study.run.hold / seconds if seconds else 0.0,
    }


def _inputs(study: Study) -> Gaussian:
    inputs = study.source.gaussian
    assert inputs is not None
    return inputs


def has_white_inputs(study: Study) -> bool:
    return _white_variance(_inputs(study)) is not None


def _white_variance(inputs: Gaussian) -> float | None:
    """The one variance of white inputs, or None. It makes no matrix that was not given."""
    if inputs.correlated is not None:
        covariance = inputs.covariance
        return float(covariance[0, 0]) if is_scalar(covariance) else None
    std = _numbers(inputs.std)
    return std**2 if isinstance(std, float) else None


def _covariance(inputs: Gaussian) -> Numbers:
    variance = _white_variance(inputs)
    return symmetrised(inputs.covariance) if variance is None else variance


def first_weights(study: Study, coverage: Coverage) -> WeightMoments:
    """The initial weights, as they are stored."""
    run = study.run
    if run.initial_weights is not None:
        return WeightMoments(_kept(study, coverage, Wafer(study, [0]).initial_weights()[0]), 0.0)
    std = run.layer_std(0)
    return WeightMoments(0.0, 1 / study.chip.shapes[0].fan_in if std is None else std**2)


def origin_of(study: Study, coverage: Coverage) -> WeightMoments:
    """What the solvers count the weights from: the teacher's, less the synapse's static offset.

    These then only move the start, so they are averaged over as the start is.
    """
    if needs_teacher(coverage):
        return WeightMoments(0.0, 0.0)
    teacher, layer = study.source.teacher, study.chip.shapes[0]
    assert teacher is not None
    moments: list[Numbers]
    if teacher.is_shared:
        moments = [Wafer(study, [0]).teacher()[0][0], 0.0]
    else:
        moments = [0.0, 1 / layer.fan_in if teacher.std is None else teacher.std**2]
    if coverage.bias:  # A teacher has none.
        shape = teacher.shapes[0].matrix
        moments = [np.pad(fill(each, shape), ((0, 0), (0, 1))) for each in moments]
    offset = coverage.variations.get("synapse.offset", _IDEAL)
    mean, mismatch = (_kept(study, coverage, each) for each in (offset.mean, offset.spread))
    return WeightMoments(moments[0] - mean, moments[1] + mismatch**2)


def start_of(study: Study, coverage: Coverage) -> WeightMoments:
    """The initial weights, counted from the origin."""
    first, origin = first_weights(study, coverage), origin_of(study, coverage)
    return WeightMoments(first.mean - origin.mean, first.variance + origin.variance)
