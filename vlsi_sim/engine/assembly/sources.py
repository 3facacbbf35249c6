"""Wires the patterns that a die trains on and those that it is measured on."""

import math
from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter

import numpy as np

from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.networks import measuring_network, teacher_layers
from vlsi_sim.engine.assembly.sequences import plain_timing
from vlsi_sim.engine.assembly.signals import connected, passed_on, patterns_at_a_time, runs_in_time
from vlsi_sim.engine.assembly.variations import is_needed, varying
from vlsi_sim.engine.error_method import ErrorMethod, error_method
from vlsi_sim.engine.kernels import losses
from vlsi_sim.engine.kernels.arithmetic.streams import UNIFORM
from vlsi_sim.engine.kernels.chip.forward import UNPERTURBED, LayerCircuit, Network
from vlsi_sim.engine.kernels.chip.variations import Varying
from vlsi_sim.engine.kernels.measuring import ErrorMeter, Memory
from vlsi_sim.engine.kernels.patterns import PatternSource
from vlsi_sim.engine.kernels.presentation import ErrorInput, Presentation, Repetition, Showing
from vlsi_sim.engine.machine.blocks import OFF, Vector
from vlsi_sim.support.memory import require_memory
from vlsi_sim.tasks import Patterns
from vlsi_sim.tasks.source import Gaussian
from vlsi_sim.tasks.splitting import Rows, Split

AXES_MATRICES = 7
"""The N×N matrices that exist at once while the principal inputs are worked out."""


def training_presentation(builder: Builder, capacity: int, passes: int) -> Presentation:
    """The training patterns, with the errors of the stimulus and of the labels."""
    study, offered = builder.wafer.study, builder.source
    if offered.training is not None:
        source = _listed_source(builder, offered.training, study.task.order)
        source = _own_split(builder, source, attrgetter("train"))
    elif offered.plant:
        source = _offered_source(builder, np.nan)
    else:
        assert offered.gaussian is not None
        source = _gaussian_source(builder, offered.gaussian)
    error, label_noise = varying(builder, "stimulus.error"), _label_noise(builder)
    is_given = study.chip.stimulus.baseline_error is not None
    has_own_baseline = is_given and is_needed(builder, "stimulus.baseline_error")
    own_stimuli = passes if has_own_baseline else int(bool(error))
    shown = _presentation(builder, source, teacher_layers(builder), capacity, own_stimuli)
    outputs = study.chip.shapes[-1].output_size
    if label_noise:
        noisy = [replace(each, target=builder.rows(capacity, outputs)) for each in shown.showings]
        shown = replace(shown, showings=noisy, label_errors=builder.rows(capacity, outputs))
    if offset := varying(builder, "readout.input_offset"):
        shown = replace(
            shown,
            error_input=ErrorInput(
                offset, builder.rows(capacity, outputs), builder.buffer(outputs)
            ),
        )
    return replace(
        shown,
        error=error,
        has_own_baseline=has_own_baseline,
        baseline_error=varying(builder, "stimulus.baseline_error"),
        label_noise=label_noise,
        repetition=_repetition(builder),
    )


def _presentation(
    builder: Builder,
    source: PatternSource,
    layers: list[LayerCircuit],
    capacity: int,
    own_stimuli: int = 0,
) -> Presentation:
    """Patterns with no errors yet, whose targets are listed or come from a teacher's `layers`."""
    shapes, described = builder.wafer.study.chip.shapes, builder.source.teacher
    x, *stimuli = (
        builder.rows(capacity, shapes[0].input_size, shapes[0].bias) for _ in range(1 + own_stimuli)
    )
    stimuli = stimuli or [x]
    if described:
        signs = [UNPERTURBED] * len(stimuli)
        teacher = connected(builder, layers, described.shapes, stimuli, signs, capacity)
        listed, targets = OFF, [passed_on(each) for each in teacher.layers[-1].passes]
    else:
        teacher, listed = OFF, builder.rows(capacity, shapes[-1].output_size)
        targets = [listed] * len(stimuli)
    return Presentation(
        source=source,
        capacity=capacity,
        x=x,
        listed_targets=listed,
        teacher=teacher,
        showings=[Showing(*each) for each in zip(stimuli, targets, targets, strict=True)],
        loss=_loss_function(builder),
    )


def _loss_function(builder: Builder) -> losses.LossFunction:
    if builder.source.plant:  # Nothing reads what the kernels then work out.
        return losses.LossFunction(losses.SQUARED)
    study, kind = builder.wafer.study, losses.NAMES.index(builder.source.loss.name)
    if kind != losses.ABSOLUTE and study.task.output_weights is None:
        return losses.LossFunction(kind)
    outputs = study.chip.shapes[-1].output_size
    weights = builder.shared(lambda: np.broadcast_to(study.task.output_weights or 1.0, outputs))
    return losses.LossFunction(kind, weights)


def _repetition(builder: Builder) -> Repetition:
    shapes, times = builder.wafer.study.chip.shapes, builder.wafer.study.task.repeat
    if times == 1 or builder.source.plant or runs_in_time(builder):
        return OFF  # type: ignore[no-any-return]
    shown, x = builder.buffer(1, np.int64), builder.buffer(shapes[0].input_size)
    target = OFF if builder.source.teacher else builder.buffer(shapes[-1].output_size)
    return Repetition(times, shown, x, target)


def error_meter(training: Builder, network: Network, shown: Presentation) -> ErrorMeter:
    """What measures the chip and the teacher that `network` and `shown` have for training."""
    builder = training.for_purpose("measuring")
    study, offered = training.wafer.study, training.source
    method, patterns = error_method(study)
    if offered.plant:  # Python takes its rounds one at a time.
        patterns = 1
    source = _test_source(builder, method, shown.source)
    timing = plain_timing(builder) if runs_in_time(builder) else OFF
    capacity = timing.stretch if timing else patterns_at_a_time(study, patterns)
    clean = _presentation(builder, source, shown.teacher.layers if shown.teacher else [], capacity)
    measured = measuring_network(builder, network, clean)
    memories = [Memory(own, training.memories[key]) for key, own in builder.memories.items()]
    is_recorded = offered.plant or (offered.test is not None and "outputs" in study.run.record)
    return ErrorMeter(
        network=measured,
        presentation=clean,
        patterns=patterns,
        errors=builder.buffer(1),
        accuracies=builder.filled(1, np.nan),
        losses=builder.buffer(1),
        classifies=offered.coding is not None,
        threshold=0.0 if offered.loss.takes_logits else sum(offered.coding or ()) / 2,
        outputs=builder.buffer(patterns * study.time_steps * study.chip.shapes[-1].output_size)
        if is_recorded
        else OFF,
        memories=memories or OFF,
        timing=timing,
    )


def _test_source(builder: Builder, method: ErrorMethod, training: PatternSource) -> PatternSource:
    test, gaussian = builder.source.test, builder.source.gaussian
    if test is not None:
        return _own_split(builder, _listed_source(builder, test, "cyclic"), attrgetter("test"))
    if gaussian is None:
        return _offered_source(builder, 0.0)
    if method is ErrorMethod.FORMULA:
        return training
    if method is ErrorMethod.RANDOM:
        return replace(training, stream=builder.stream("inputs", 0, gaussian.size))
    require_memory(
        AXES_MATRICES * 8 * gaussian.size**2, f"Measuring along {gaussian.size:,} inputs"
    )
    axes = builder.table_of(lambda: _principal_inputs(gaussian.factor))
    place, numbers = builder.buffer(1, np.int64), builder.buffer(1, np.int64)
    return PatternSource(
        listed=2 * gaussian.size, cyclic=True, place=place, numbers=numbers, inputs=axes
    )


def _gaussian_source(builder: Builder, gaussian: Gaussian) -> PatternSource:
    size, stream = gaussian.size, builder.stream("inputs", 0, gaussian.size)
    if gaussian.correlated is not None:
        mixing = builder.shared(lambda: gaussian.factor)
        return PatternSource(stream, mixing=mixing, white=builder.buffer(size))
    if gaussian.std == 1:
        return PatternSource(stream)
    return PatternSource(stream, scales=builder.shared(lambda: np.broadcast_to(gaussian.std, size)))


def _listed_source(builder: Builder, patterns: Patterns, order: str) -> PatternSource:
    count = len(patterns.x)
    return PatternSource(
        stream=OFF if order == "cyclic" else builder.stream("rows", 0, 2, UNIFORM),
        listed=count,
        cyclic=order != "random",
        shuffled=builder.loaded(count, lambda: [np.arange(count)], np.uint32)
        if order == "shuffled"
        else OFF,
        place=builder.buffer(1, np.int64),
        numbers=builder.buffer(1, np.int64),
        inputs=patterns.x[None],
        targets=patterns.y[None],
    )


def _offered_source(builder: Builder, target: float) -> PatternSource:
    """A list of one pattern for each die, which Python fills with a plant's inputs."""
    shapes, steps = builder.wafer.study.chip.shapes, builder.wafer.study.time_steps
    return PatternSource(
        listed=1,
        cyclic=True,
        place=builder.buffer(1, np.int64),
        numbers=builder.buffer(1, np.int64),
        inputs=builder.buffer(steps * shapes[0].input_size),
        targets=builder.filled(steps * shapes[-1].output_size, target),
    )


def _own_split(
    builder: Builder, source: PatternSource, part: Callable[[Split], Rows]
) -> PatternSource:
    """The source with each die's own rows, if it has any. All dies share the patterns."""
    pool = builder.source.pool
    if pool is None:
        return source
    wafer, inputs = builder.wafer, pool.x.shape[-1]
    rows = builder.loaded(source.listed, lambda: [part(each) for each in wafer.splits], np.uint32)
    # The wafer keeps them too, and they are stacked on the way.
    builder.ledger.taken.append(3 * rows.itemsize * source.listed)
    centre = width = OFF
    if pool.scale:
        ones = np.ones(inputs)
        centre = builder.loaded(inputs, lambda: [ones * each.centre for each in wafer.splits])
        width = builder.loaded(inputs, lambda: [ones * each.width for each in wafer.splits])
    return replace(
        source, inputs=pool.x[None], targets=pool.y[None], rows=rows, centre=centre, width=width
    )


def _principal_inputs(factor: Vector) -> Vector:
    """2N inputs with mean 0 and covariance Σ, over which any quadratic has its exact mean."""
    axes = math.sqrt(len(factor)) * factor.T
    return np.concatenate([axes, -axes])


def _label_noise(builder: Builder) -> Varying:
    study = builder.wafer.study
    noise, outputs = study.task.label_noise, study.chip.shapes[-1].output_size
    if not noise or builder.source.plant:
        return OFF  # type: ignore[no-any-return]
    return Varying(
        on=True,
        static=builder.buffer(outputs),
        is_noisy=True,
        noise=builder.filled(outputs, noise),
        stream=builder.stream("labels", 0, outputs),
        drawn=builder.buffer(outputs),
    )
