"""Wires what a sequence adds to a die: its course in time and its bookmarks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.signals import time_steps_at_a_time
from vlsi_sim.engine.kernels.arithmetic.streams import Stream
from vlsi_sim.engine.kernels.chip.slow_noise import SlowNoise
from vlsi_sim.engine.kernels.chip.variations import Varying
from vlsi_sim.engine.kernels.presentation import Presentation
from vlsi_sim.engine.kernels.sequences import Bookmark, Timing
from vlsi_sim.engine.machine.blocks import OFF

Drawing = Stream | SlowNoise | Varying


def plain_timing(builder: Builder) -> Timing:
    """The timing of sequences that are shown once, in one pass."""
    study, listed = builder.wafer.study, builder.source.training
    length, has_last_targets = study.time_steps, listed is not None and listed.y.ndim == 2
    return Timing(
        length=length,
        stretch=time_steps_at_a_time(study),
        first_judged=length - 1 if has_last_targets else study.task.washout,
        has_last_targets=has_last_targets,
        losses=builder.buffer(1),
        repeats=1,
        shown=builder.buffer(1, np.int64),
    )


def training_timing(builder: Builder, shown: Presentation, zetas: Sequence[Stream]) -> Timing:
    task = builder.wafer.study.task
    return replace(
        plain_timing(builder),
        repeats=1 if task.plant else task.repeat,
        inputs=OFF if shown.source.listed else _bookmarks(builder, shown.source.stream),
        errors=_bookmarks(builder, shown.error),
        noises=_bookmarks(builder, shown.label_noise, *zetas),
    )


def _bookmarks(builder: Builder, *drawing: Drawing) -> list[Bookmark]:
    states = (state.view(np.uint32) for each in drawing for state in _states(each))
    marks = [Bookmark(s, builder.buffer(s.shape[1] // builder.abreast, np.uint32)) for s in states]
    return marks or OFF


def _states(drawing: Drawing) -> Iterator[NDArray[Any]]:
    """All that decides the values that come next."""
    if isinstance(drawing, Stream):
        yield from (drawing.state, drawing.buffer, drawing.cursor)
    elif isinstance(drawing, SlowNoise):
        yield from (drawing.states, *_states(drawing.stream))
    elif isinstance(drawing, Varying):
        for part in (drawing.stream, drawing.flicker, drawing.telegraph):
            yield from _states(part)
