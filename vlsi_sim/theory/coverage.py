"""Decides which of a study's settings the theory covers.

Only what is listed here is covered, so a field that is added to a study later is not.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from vlsi_sim.devices import Layer, Variation
from vlsi_sim.devices.effects import EFFECTS, is_on, is_per_layer, value_at
from vlsi_sim.devices.placement import path_of
from vlsi_sim.learners.learner import LinearForm
from vlsi_sim.study import Study
from vlsi_sim.study.programming import program_of
from vlsi_sim.study.sections.fields import is_idle

_SETTINGS = frozenset(
    [
        *(f"chip.{name}" for name in ("inputs", "outputs", "base")),
        *(f"learner.{name}" for name in ("rule", "eta", "sigma")),
        *(f"task.{name}" for name in ("teacher_std", "teacher_weights", "shared_teacher")),
        *(f"task.{name}" for name in ("input_std", "input_covariance", "label_noise")),
        *("task.output_weights", "task.teacher_drift"),
        *(f"run.{name}" for name in ("steps", "dies", "seed", "initial_std", "initial_weights")),
        # These do nothing without another setting that is checked in its own right.
        *(f"task.{name}" for name in ("test_patterns", "order")),
        *(f"task.{name}" for name in ("teacher_hidden", "teacher_activation")),
        *(f"chip.synapse.{name}" for name in ("rounding", "stuck_at")),
        *("learner.readings", "run.hold", "run.record"),
        *(f"chip.{name}.full_scale" for name in ("driver", "synapse", "neuron", "readout")),
        *(f"chip.{name}.unit" for name in ("driver", "synapse", "neuron", "readout")),
    ]
)
_DISTRIBUTIONS = ("gaussian", "binary")
"""The distributions of ζ whose steps are independent of each other, which a code's are not."""
_AS_COVERED = (("learner.schedule", "serial"), ("chip.perturbation.by", "injection"))
_IN_NO_EQUATION = ("spec.", "sweep.", "size.", "chip.cost.", "chip.synapse.capacitor.")
"""Tables that change no equation. A capacitor's effects are settings in their own right."""
_ON_BY_DEFAULT = tuple(
    field
    for name, field in EFFECTS.items()
    if is_on(field, field.default) and not f"chip.{name}".startswith(_IN_NO_EQUATION)
)

RATE_GAINS = ("readout.gain", "synapse.update.gain")
"""The gains whose mean, if it is one positive number, multiplies η."""

Parts = dict[str, frozenset[str]]
_STATIC = frozenset({"mean", "mismatch"})
_NOISE = frozenset({"noise"})
_ANY = _STATIC | _NOISE | {"shared_mismatch"}
_UNIFORM = {
    "stimulus.error": _ANY,
    "perturbation.error": _ANY,
    "perturbation.leak": _ANY,
    "readout.offset": _ANY | {"shared_noise"},
    "eligibility.input": _ANY,
    "eligibility.perturbation": _ANY,
    "neuron.offset": _ANY,
    "synapse.offset": _STATIC,
    "synapse.update.offset": _NOISE,
    **dict.fromkeys(RATE_GAINS, frozenset({"mean"})),
}
_UNIFORM_PARTS: dict[LinearForm, Parts] = {
    "gradient": _UNIFORM,
    "node": _UNIFORM,
    "weight": _UNIFORM | {"neuron.offset": _NOISE, "synapse.offset": _STATIC | _NOISE},
}
"""For each rule, the parts of each variation that a uniform die can have."""

_GAINS = ("driver.gain", "synapse.gain", "neuron.gain", "synapse.update.gain", "perturbation.gain")
_FIXED = _STATIC | {"shared_mismatch", "lognormal"}
_AFFINE = {
    **dict.fromkeys([*_GAINS, "driver.offset", "synapse.input_offset", "synapse.leak"], _FIXED),
    **dict.fromkeys(["neuron.offset", "synapse.output_offset", "synapse.update.offset"], _ANY),
    "synapse.drift": _FIXED | _NOISE,
}
_PARTS: dict[LinearForm, Parts] = {
    "gradient": _UNIFORM | _AFFINE | {"synapse.offset": _FIXED},
    "node": _UNIFORM | _AFFINE | {"synapse.offset": _FIXED},
    "weight": _UNIFORM | _AFFINE | {"synapse.offset": _ANY, "perturbation.residue": _FIXED},
}
"""For each rule, the parts of each variation that are covered at all."""
_AFFINE_SETTINGS = ("chip.bias", "chip.synapse.range", "learner.batch", "learner.weight_decay")


class Coverage(NamedTuple):
    """A study's settings, sorted into those that a theory covers and those that it leaves out."""

    variations: dict[str, Variation]
    """The covered imperfections that are on, by their names under `chip`."""
    two_sided: bool
    left_out: list[str]
    """The paths of the settings that are not covered."""
    bias: bool = False
    batch: int = 1
    weight_decay: float = 0.0
    rails: tuple[float, float] | None = None
    """The weights' range, which is covered only as long as no weight comes near its ends."""
    is_absolute: bool = False
    """Whether the weights themselves are needed, and not only their distance from the teacher's."""

    @property
    def has_one_update_gain(self) -> bool:
        """Whether all weights share one update gain, which is then just a factor on η."""
        gain = self.variations.get("synapse.update.gain")
        return gain is None or (_is_one_positive_number(gain.mean) and not gain.has_mismatch)

    @property
    def loop_gain(self) -> float:
        """The factor on η."""
        update = self.gain("synapse.update.gain") if self.has_one_update_gain else 1.0
        return self.gain("readout.gain") * update

    def gain(self, name: str) -> float:
        """The value of one of `RATE_GAINS`, and 1 where it is ideal or not covered."""
        return float(np.max(self.variations[name].mean)) if name in self.variations else 1.0

    def gains_only(self) -> "Coverage":
        """An ideal chip that learns as fast as this one is driven to."""
        kept = {name: each for name, each in self.variations.items() if name in RATE_GAINS}
        return self._replace(variations=kept)


class Obstacle(NamedTuple):
    """Why a study has no exact theory. Code reads `code` and `paths`, and only people `message`."""

    code: Literal["no-theory", "not-covered", "rails", "too-large", "too-slow", "ill-conditioned"]
    paths: tuple[str, ...]
    """The settings that are its cause."""
    message: str
    """The start of a sentence, which goes on to say what is given instead."""


def obstacle(study: Study) -> Obstacle | None:
    """What rules out all theory, even a reference, if anything does."""
    learner, source = study.learner, study.source
    if not learner.is_compiled:
        return _no_theory("learner.rule", f"does not cover {learner.title}, which is a user's own")
    if study.run.conditions:
        return _no_theory("run.conditions", "does not follow run.conditions")
    if study.learns_elsewhere:
        return _no_theory("spec.trained_at", "does not take weights to another corner")
    if source.teacher is None or source.gaussian is None:
        needs = "needs a teacher on Gaussian inputs"
        path = "task.plant" if source.plant else "task.data"
        return _no_theory(path, f"{needs}, and this task is {source.noun}")
    for model in study.users_code:
        path = "chip.array.model"
        return _no_theory(path, f"does not cover {path}, a user's own {type(model).__name__}")
    if learner.linear_form is None:
        return _no_theory("learner.rule", f"does not cover rule '{learner.rule}'")
    for index in (k for k, shape in enumerate(study.chip.shapes) if shape.window):
        path = path_of(study.chip, index, "convolution")
        return _no_theory(path, f"covers dense layers, and {path} is a convolution")
    for index in (k for k, shape in enumerate(study.chip.shapes) if shape.recurrent):
        path = path_of(study.chip, index, "recurrent")
        return _no_theory(path, f"covers feedforward layers, and {path} is set")
    if len(study.chip.shapes) > 1:
        return _no_theory("chip.hidden", "covers one layer, and this chip has hidden layers")
    if study.chip.layer(0).neuron.activation != "linear":
        words = "covers linear neurons, and this chip's activation is not linear"
        return _no_theory("chip.neuron.activation", words)
    if not source.loss.is_quadratic:
        return _no_theory("task.loss", f"needs the squared error, and this is '{source.loss.name}'")
    if len(source.teacher.shapes) > 1:
        return _no_theory("task.teacher_hidden", "needs a teacher of one linear layer")
    if not source.teacher.is_linear:
        return _no_theory("task.teacher_activation", "needs a teacher of one linear layer")
    return None


def _no_theory(path: str, words: str) -> Obstacle:
    return Obstacle("no-theory", (path,), f"The theory {words}")


def not_covered(paths: list[str]) -> Obstacle:
    message = f"The theory does not cover {', '.join(paths)}"
    if "chip.stimulus.baseline_error" in paths:
        message += " (no recursion closes when c differs from a)"
    return Obstacle("not-covered", tuple(paths), message)


def cover(study: Study) -> Coverage:
    """All that theory covers of a study that has no `obstacle`."""
    chip, learner = study.chip, study.learner
    assert learner.linear_form is not None
    variations, left_out = _sorted(study, _PARTS[learner.linear_form])
    two_sided = "learner.baseline" in left_out and learner.baseline == "two-sided"
    covered = _AFFINE_SETTINGS + ("learner.baseline",) * two_sided
    # A sequence is a batch with one reading. Washout, settling and forcing are left out themselves.
    if not (learner.perturbs and learner.readings == "pattern" and learner.batch > 1):
        covered += ("task.length",)
    batch = learner.batch * (study.time_steps if "task.length" in covered else 1)
    left_out = [path for path in left_out if path not in covered]
    rails = chip.layer(0).synapse.range
    # With these the error grows with the teacher's weights, which wander without bound.
    scaling = {"driver.offset", "synapse.input_offset", "synapse.leak"} & variations.keys()
    if study.task.teacher_drift and (scaling or rails or learner.weight_decay):
        left_out.append("task.teacher_drift")
    return Coverage(variations, two_sided, left_out, chip.bias, batch, learner.weight_decay, rails)


def cover_uniform(study: Study) -> Coverage:
    """The coverage that leaves all weights read and written alike, which a reference keeps."""
    assert study.learner.linear_form is not None
    variations, left_out = _sorted(study, _UNIFORM_PARTS[study.learner.linear_form])
    two_sided = "learner.baseline" in left_out and _is_plainly_two_sided(study, variations)
    if two_sided:
        left_out.remove("learner.baseline")
    return Coverage(variations, two_sided, left_out)


def is_uniform(study: Study) -> bool:
    """Whether the study has no setting that a reference would drop."""
    return obstacle(study) is None and not cover_uniform(study).left_out


def _sorted(study: Study, parts: Parts) -> tuple[dict[str, Variation], list[str]]:
    """The variations, cut down to these parts, and the paths of all else that is on."""
    unused = (*study.unused_settings(), *_IN_NO_EQUATION)
    # Theory has one layer, which passes nothing back. Programming may be on without a word.
    unused += ("chip.backward", "run.program")
    variations, left_out = {}, ["run.program"] if program_of(study) else []
    for path, value in _departures(study):
        if path in _SETTINGS or path.startswith(unused) or _is_idle(study, path, value):
            continue
        if path == "learner.distribution" and value in _DISTRIBUTIONS:
            continue
        if (path, value) in _AS_COVERED:
            continue
        name = path.removeprefix("chip.")
        if name not in parts or not _has_a_covered_mean(name, value.mean, parts[name]):
            left_out.append(path)
            continue
        own = parts[name] | ({"terms"} if _covers_terms(value, parts[name]) else set())
        extra = [part for part, _ in value.departures() if part not in own]
        if extra:
            left_out += [f"{path}.{part}" for part in extra]
            value = Variation(**{part: getattr(value, part) for part in own})
        if not is_idle(path, value):
            variations[name] = value
    return variations, left_out


def _covers_terms(variation: Variation, parts: frozenset[str]) -> bool:
    """A term is covered where a mismatch that is shared as it is would be."""
    terms = variation.active_terms.values()
    return all(("shared_mismatch" if each.shared else "mismatch") in parts for each in terms)


def _has_a_covered_mean(name: str, mean: Any, parts: frozenset[str]) -> bool:
    """Whether the mean is covered. Behind a gain of 0, a weight has no bound on η."""
    if name in RATE_GAINS and "mismatch" not in parts:
        return _is_one_positive_number(mean)
    return name not in _GAINS or bool(np.all(mean))


def _is_one_positive_number(mean: Any) -> bool:
    return bool(0 < np.min(mean) == np.max(mean))


def _departures(study: Study) -> Iterator[tuple[str, Any]]:
    """Each setting that is not at its default, or is on there, as the chip's only layer has it."""
    overridden = tuple(f"chip.{name}." for name in Layer.model_fields) if study.chip.layers else ()
    for path, value in study.departures():
        if path == "chip.layers":
            yield from value[0].departures("chip.")
        elif not path.startswith(overridden):
            yield path, value
    for field in _ON_BY_DEFAULT:
        holder = study.chip.layer(0) if is_per_layer(field.name) else study.chip
        if value_at(holder, field.name) == field.default:
            yield f"chip.{field.name}", field.default


def _is_idle(study: Study, path: str, value: Any) -> bool:
    """Whether it is a variation that is spelled out but changes nothing."""
    if not isinstance(value, Variation):
        return False
    if path == "chip.stimulus.baseline_error":
        a = study.chip.stimulus.error
        is_random = any(each.has_mismatch or each.has_noise for each in (a, value))
        return not is_random and bool(np.all(np.equal(a.mean, value.mean)))
    return is_idle(path, value)


def _is_plainly_two_sided(study: Study, variations: dict[str, Variation]) -> bool:
    """Whether the baseline is two-sided, with passes that differ in nothing but the sign of ζ."""
    noisy = (variations.get(name) for name in ("neuron.offset", "synapse.offset"))
    return (
        study.learner.baseline == "two-sided"
        and "perturbation.error" not in variations
        and not any(variation and variation.has_noise for variation in noisy)
    )
