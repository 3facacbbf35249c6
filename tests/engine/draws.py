"""Reads the engine's random streams from Python."""

from functools import cache

import numpy as np

import vlsi_sim.engine.entry  # noqa: F401  Its loader gives the uniform draws their code.
from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.kernels.arithmetic.streams import NORMAL, UNIFORM, Stream, take
from vlsi_sim.engine.machine.blocks import Packed
from vlsi_sim.engine.machine.options import entry_point
from vlsi_sim.engine.machine.references import reader
from vlsi_sim.fabrication import Wafer
from vlsi_sim.study import Study

_stream_at = reader(Stream)


@entry_point
def _take_portions(address, portions, values):
    filled = 0
    for count in portions:
        portion = take(_stream_at(address), count)
        for k in range(count):
            values[filled + k] = portion[k]
        filled += count


@cache
def _seeded(seed):
    chip, learner = {"inputs": 1, "outputs": 1}, {"rule": "gradient"}
    return Study(chip=chip, learner=learner, run={"seed": seed})


class Tap:
    """One stream, read from its start."""

    def __init__(self, seed, die, effect, layer=0, distribution=NORMAL, most=1024):
        parts = Builder(Wafer(_seeded(seed), [die]))
        self.stream, self.most = parts.stream(effect, layer, most, distribution), most
        self._packed = Packed(self.stream, 1)

    def take_in(self, portions):
        values = np.empty(sum(portions))
        _take_portions(self._packed.addresses[0], np.array(portions, np.int64), values)
        return values

    def take(self, count):
        return self.take_in([self.most] * (count // self.most) + [count % self.most])


class Draws:
    """All streams of one die. Each layer has its own place in each of them."""

    def __init__(self, seed, die, purpose=""):
        self.seed, self.die, self.purpose, self._taps = seed, die, purpose, {}

    def take(self, effect, count, layer=0, distribution=NORMAL, die_wide=False):
        if (effect, layer) not in self._taps:
            name, origin = (f"{effect} shared", 0) if die_wide else (effect, layer)
            tap = Tap(self.seed, self.die, self.purpose + name, origin, distribution)
            self._taps[effect, layer] = tap
        return self._taps[effect, layer].take(int(count))

    def scattered(self, effect, where, layer=0, distribution=NORMAL):
        """A draw wherever the mask is set, row by row, and zero elsewhere."""
        values = np.zeros(np.shape(where))
        values[where] = self.take(effect, np.sum(where), layer, distribution)
        return values

    def choose(self, effect, options):
        coarse, fine = self.take(effect, 2, distribution=UNIFORM)
        return int((coarse + (fine - 0.5) / 2**23) * options)
