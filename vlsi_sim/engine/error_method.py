"""Chooses how the reported error is measured, as exactly as the chip allows."""

from enum import Enum

from vlsi_sim.devices import ArrayModel, Variation
from vlsi_sim.devices.effects import Active
from vlsi_sim.study import Study

MOST_AXES = 512


class ErrorMethod(Enum):
    """How the reported error is measured."""

    FORMULA = "½·tr(WΣWᵀ), exactly"
    AXES = "the mean over ± each principal input, which is exact but for the chip's own noise"
    RANDOM = "the mean over fresh random inputs"
    DATA = "the mean over the test set"


def error_method(study: Study) -> tuple[ErrorMethod, int]:
    """The method, and the forward passes that one measurement takes."""
    shapes, source, patterns = study.chip.shapes, study.source, study.task.test_patterns
    if source.test is not None:
        return ErrorMethod.DATA, len(source.test.x)
    effects, teacher = [each for each in study.effects() if _shapes_a_pass(each)], source.teacher
    is_linear = all(each.field.effect.linear for each in effects) and not shapes.takes_maxima
    if not (teacher and teacher.is_linear and is_linear) or shapes.recurs or study.task.forcing:
        return ErrorMethod.RANDOM, patterns
    if not effects and len(shapes) == 1 and shapes == teacher.shapes and not shapes.convolves:
        return ErrorMethod.FORMULA, 0
    axes = 2 * shapes[0].input_size
    if axes > max(MOST_AXES, patterns):
        return ErrorMethod.RANDOM, patterns
    noisy = any(isinstance(each.value, Variation) and each.value.has_noise for each in effects)
    return ErrorMethod.AXES, axes * (-(-patterns // axes) if noisy else 1)


def measures_sequences(study: Study) -> bool:
    """Whether whole sequences are measured. Under an exact method, all time steps are alike."""
    sampling = ErrorMethod.RANDOM, ErrorMethod.DATA
    return bool(study.task.length) and error_method(study)[0] in sampling


def is_repeatable(study: Study) -> bool:
    """Whether measuring the same weights again is sure to give the same error."""
    return error_method(study)[0] is not ErrorMethod.RANDOM and not has_noisy_passes(study)


def has_noisy_passes(study: Study) -> bool:
    """Whether the same weights may answer the same inputs differently."""
    values = [each.value for each in study.effects() if _shapes_a_pass(each)]
    return any(
        isinstance(each, ArrayModel) or (isinstance(each, Variation) and each.has_noise)
        for each in values
    )


def _shapes_a_pass(effect: Active) -> bool:
    if isinstance(effect.value, ArrayModel):
        return effect.value.replaces("multiply")
    return effect.field.acts("forward")
