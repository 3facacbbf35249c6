"""What a sized design asks of each block's owner, and which of its limits bind."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vlsi_sim.analysis.signoff.imperfections import imperfections
from vlsi_sim.analysis.sizing.problem import WALL, Design, changed, is_priced
from vlsi_sim.analysis.sizing.space import Varied
from vlsi_sim.analysis.sizing.trials import DesignTrials, Sample
from vlsi_sim.devices import Transistors
from vlsi_sim.devices.effects import is_per_layer
from vlsi_sim.devices.units.quantities import ZERO_CELSIUS
from vlsi_sim.errors import InputError
from vlsi_sim.search.parameter import Parameter, any_parameter
from vlsi_sim.study import Study
from vlsi_sim.study.costs import transistor_pairs
from vlsi_sim.study.physical import as_written, physical_form

STEP = math.log(1.25)
NOTICEABLE = 0.003
TIGHT = 0.02
"""A limit binds if the design is within this ratio of it."""

AT_THE_KIT, AT_LOW, AT_HIGH = "the kit's least size", "the lower bound", "the upper bound"
BY_YIELD = "the yield"
AT_LEAST, AT_MOST, SET_TO = "at least", "at most", "set to"


@dataclass(frozen=True)
class Specification:
    """One line for a block's owner. All of them may be at their limits together."""

    block: str
    path: str
    relation: str
    shown: str
    """With its unit."""
    varied: bool
    binds: str | None = None
    """What keeps a varied field from going further. None where nothing does."""


def specifications(
    trials: DesignTrials, samples: list[Sample], design: Design, study: Study
) -> list[Specification]:
    fields = trials.space.fields
    lines = [
        Specification(
            _block(each.parameter.path),
            each.parameter.path,
            _relation(trials, samples, design, index),
            _shown(each.parameter, design[index]),
            True,
            _binds(trials, design, index, each),
        )
        for index, each in enumerate(fields)
    ]
    varied = {line.path for line in lines}
    lines += (each for each in _held(study) if each.path not in varied)
    return sorted(lines, key=lambda each: each.block)


def _relation(trials: DesignTrials, samples: list[Sample], design: Design, index: int) -> str:
    """A limit has one side only if the field may go all the way to its other bound."""
    axis, own = trials.axes[index], trials.space.fields[index].parameter
    if axis.best is None:
        return SET_TO
    generous = changed(design, index, axis.best)
    if np.any(trials.overruns(generous) > np.maximum(trials.overruns(design), 0)):
        return SET_TO
    # A longer read lets the neurons settle, but it also lets the weights leak.
    if own.worse != own.physics.worse:
        trials.measure([design, generous], samples)
        if any(s.shortfall(generous) > max(s.shortfall(design), 0) for s in samples):
            return SET_TO
    return AT_LEAST if axis.better > 0 else AT_MOST


def _held(study: Study) -> Iterator[Specification]:
    """The spreads that the sizes lead to, and the imperfections that the answer took as given."""
    for each in imperfections(study):
        if not each.path.startswith("chip.") or _is_set_by_every_corner(study, each.path):
            continue
        if isinstance(each.value, Transistors):
            relation, shown = AT_MOST, _spread(study, each.path, each.value)
        else:
            try:
                own = any_parameter(study, each.path)
            except InputError:
                continue  # A table, such as a pulse, has no one limit.
            if not (own.worse and own.present):
                continue
            relation, shown = AT_MOST if own.worse == "up" else AT_LEAST, _shown(own, own.present)
        yield Specification(_block(each.path), each.path, relation, shown, False)


def _is_set_by_every_corner(study: Study, path: str) -> bool:
    """No die was then judged with the study's own value, so that is no limit."""
    corners = study.sweep.corners
    return bool(corners) and all(path in corner.changes for corner in corners)


def _spread(study: Study, path: str, sizes: Transistors) -> str:
    """In volts or amperes where the block has a scale."""
    pairs = (each for each in transistor_pairs(study) if each.transistors == sizes)
    placed = next(each.placed for each in pairs if path.endswith(f".{each.placed.name}.mismatch"))
    spread = float(np.max(placed.variation.mismatch))
    layer = f"layers.{placed.layer}." * is_per_layer(placed.name)
    physical = physical_form(study, f"chip.{layer}{placed.name}.mismatch", spread)
    return f"{physical or f'{100 * spread:.4g}%'} rms, from {sizes.width:g} × {sizes.length:g} µm"


def _shown(own: Parameter, setting: float) -> str:
    shown = own.show(setting)
    if own.name in ("mismatch", "noise"):
        return f"{shown} rms"
    if own.number(setting) < 0:
        shown += " in size"
    # A leakage means little without the temperature at which it holds.
    if own.path.endswith(".capacitor.leakage"):
        kelvin = as_written(own.study, f"{own.path}_temperature").number
        shown += f" at {kelvin - ZERO_CELSIUS:.4g} °C" if kelvin else ""
    return shown


def _block(path: str) -> str:
    names = path.split(".")
    if names[:2] == ["chip", "layers"]:
        return ".".join(names[:4])
    return ".".join(names[:2]) if names[0] == "chip" and len(names) > 2 else names[0]


def _binds(trials: DesignTrials, design: Design, index: int, varied: Varied) -> str | None:
    axis, setting = varied.axis, design[index]
    if setting == axis.low:
        return AT_THE_KIT if setting == varied.least else AT_LOW
    if setting == axis.high:
        return AT_HIGH
    sides = [changed(design, index, axis.moved(setting, step)) for step in (-STEP, STEP)]
    if is_priced(trials, design, index):
        sides = [each for each in sides if trials.cost(each) < trials.cost(design)] or sides
    here, *theirs = trials.shortfalls([design, *sides]).max(axis=1)
    for side in sides:
        for name, overrun in zip(trials.limited, trials.overruns(side), strict=True):
            if overrun > 0 >= trials.overruns(design).max():
                return f"spec.{name}"
    if any(trials.space.at(each) is None for each in sides):
        return "what the other fields allow"
    return BY_YIELD if max(theirs) > here + NOTICEABLE else None


def binding_limits(trials: DesignTrials, samples: list[Sample], design: Design) -> list[str]:
    """The parts of `[spec]` that the design only just meets, or that it misses."""
    trials.measure([design], samples)
    shortfalls = [each.shortfall(design) for each in samples]
    is_stepped = any(axis.is_stepped for axis in trials.axes)
    # Whole numbers leave room to spare, yet it is the worst corner that stopped them.
    level = min(max(shortfalls), 0) if is_stepped and min(shortfalls) < WALL else 0
    corners = [s.corner for s, x in zip(samples, shortfalls, strict=True) if x > level - TIGHT]
    overruns = zip(trials.limited, trials.overruns(design), strict=True)
    return [
        *(BY_YIELD + f" at corner {name}" * (name is not None) for name in dict.fromkeys(corners)),
        *(f"spec.{name}" for name, overrun in overruns if overrun > -TIGHT),
    ]
