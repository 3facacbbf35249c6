"""What fabrication gave each die, by the paths of a study."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from vlsi_sim.devices.effects import VARIATIONS, is_per_layer
from vlsi_sim.errors import brief, suggest
from vlsi_sim.fabrication.surfaces import SAMPLE, STRETCH, drawn_samples, drawn_stretches
from vlsi_sim.fabrication.wafer import Wafer
from vlsi_sim.support.statistics import Array

_OF_A_SURFACE = {SAMPLE: drawn_samples, STRETCH: drawn_stretches}


class Drawn(Mapping[str, Array | list[Array]]):
    """Mean plus mismatch of every variation, as read-only arrays with the dies first.

    On a chip with several layers, what each has its own of is a list, one array a layer.
    A surface gives each cell's sample, and −1 in a layer that has none. Its `mismatch` gives the
    factor by which each cell's departure from the samples' mean is stretched.
    """

    def __init__(self, wafer: Wafer) -> None:
        self._wafer = wafer
        self._names = {f"chip.{name}": name for name in VARIATIONS if self._fits(name)}
        chip = wafer.study.chip
        if any(chip.layer(layer).synapse.surface for layer in range(chip.depth)):
            self._names |= {f"chip.{name}": name for name in _OF_A_SURFACE}

    def __getitem__(self, path: str) -> Array | list[Array]:
        if path not in self._names:
            raise KeyError(f"{brief(path)}: no such variation. {suggest(path, self._names)}")
        name = self._names[path]
        layers = [self._static(name, layer) for layer in self._layers(name)]
        return layers if len(layers) > 1 else layers[0]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<what was drawn for {', '.join(self)}>"

    def _layers(self, name: str) -> range:
        is_layered = name in _OF_A_SURFACE or is_per_layer(name)
        return range(self._wafer.study.chip.depth if is_layered else 1)

    def _fits(self, name: str) -> bool:
        return all(self._wafer.study.place(name, layer).fits for layer in self._layers(name))

    def _static(self, name: str, layer: int) -> Array:
        wafer, draw = self._wafer, _OF_A_SURFACE.get(name)
        values: Any = draw(wafer, layer) if draw else wafer.static(name, layer)
        return np.broadcast_to(values, (len(self._wafer.dies), *values.shape[1:]))
