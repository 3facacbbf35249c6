"""What a sized design asks of each block's owner, and which of its limits bind."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vlsi_sim.analysis.signoff.imperfections import imperfections
from vlsi_sim.analysis.sizing.problem import WALL, Design, changed, is_priced
from vlsi_sim.analysis.sizing.sides import NOTICEABLE, Sides
from vlsi_sim.analysis.sizing.space import Varied, reaches_a_die
from vlsi_sim.analysis.sizing.trials import DesignTrials, Sample
from vlsi_sim.devices import Transistors
from vlsi_sim.devices.effects import is_per_layer
from vlsi_sim.devices.units.quantities import ZERO_CELSIUS
from vlsi_sim.errors import InputError
from vlsi_sim.runs.plan import Plan
from vlsi_sim.search.parameter import Parameter, any_parameter
from vlsi_sim.study import Study
from vlsi_sim.study.costs import Pairs, transistor_pairs
from vlsi_sim.study.physical import as_written, physical_form

STEP = math.log(1.25)
FAR_LESS = 1e-3
"""The share of an imperfection that stands for none of it. It keeps the dies' draws in place."""
FAR_WIDER = 100
TIGHT = 0.02
"""A limit binds if the design is within this ratio of it."""

AT_THE_KIT, AT_LOW, AT_HIGH = "the kit's least size", "the lower bound", "the upper bound"
BY_YIELD = "the yield"
AT_LEAST, AT_MOST, BETWEEN, SET_TO = "at least", "at most", "between", "set to"


@dataclass(frozen=True)
class Specification:
    """A limit for the owner of a `block`, `varied` or not. All may be at their limits together.

    Its `relation` is "at least", "at most", "between" or "set to".
    """

    block: str
    path: str
    relation: str
    shown: str
    """The limit as text, with its unit."""
    varied: bool
    binds: str | None = None
    """What keeps a varied field from going further. None where nothing does."""


def specifications(
    trials: DesignTrials, design: Design, study: Study, sides: Sides | None
) -> list[Specification]:
    """The limits of each block. Without `sides`, as for a failed design, each only has a value."""
    lines = [
        Specification(
            _block(each.parameter.path),
            each.parameter.path,
            *_limit(each.parameter, design[index], _far_end(each, design[index]), sides),
            True,
            _binds(trials, design, index, each),
        )
        for index, each in enumerate(trials.space.fields)
    ]
    lines += _held(study, {line.path for line in lines}, sides)
    return sorted(lines, key=lambda each: each.block)


def _far_end(varied: Varied, setting: float) -> float | None:
    """The bound on its better side, or a step beyond if it is there. None if no side is better."""
    if varied.axis.best != setting:
        return varied.axis.best
    return next(varied.parameter.outward(setting, "up" if varied.axis.better > 0 else "down"), None)


def _limit(
    own: Parameter, setting: float, far: float | None, sides: Sides | None
) -> tuple[str, str]:
    """A relation and its value. A limit has one side only where `far` was tried, and passes."""
    end = sides.furthest(own, setting, far, is_paid=True) if sides and far else setting
    if end == setting:
        return SET_TO, _shown(own, setting)
    if end == far:
        return AT_LEAST if end > setting else AT_MOST, _shown(own, setting)
    return BETWEEN, f"{own.show(min(end, setting))} and {_shown(own, max(end, setting))}"


def _held(study: Study, varied: set[str], sides: Sides | None) -> Iterator[Specification]:
    """The spreads that the sizes lead to, and the imperfections that the answer took as given."""
    for each in imperfections(study):
        if not each.path.startswith("chip.") or each.path in varied:
            continue
        if isinstance(each.value, Transistors):
            limit = _limit_of_a_spread(study, each.path, each.value, sides)
        else:
            limit = _limit_of_a_number(study, each.path, sides)
        if limit:
            yield Specification(_block(each.path), each.path, *limit, False)


def _limit_of_a_number(study: Study, path: str, sides: Sides | None) -> tuple[str, str] | None:
    try:
        own = any_parameter(study, path)
    except InputError:
        return None  # A table, such as a pulse, has no one limit.
    if not (own.worse and own.present):
        return None
    far = own.snap(FAR_LESS * own.present) if own.ideal == 0 else own.ideal
    far = far or next(own.outward(own.present, "down" if own.worse == "up" else "up"), None)
    if far and not reaches_a_die(path, study, own.at(far)):
        return None
    return _limit(own, own.present, far, sides)


def _limit_of_a_spread(
    study: Study, path: str, sizes: Transistors, sides: Sides | None
) -> tuple[str, str] | None:
    """The limit on a spread, if some corner has these transistors. Wider ones try a smaller one."""
    width = any_parameter(study, f"{path}.width")
    setting = width.start
    studies = Plan.at_corners(study).studies.values()
    if all(pair.transistors != sizes for each in studies for pair in _pairs(each, path)):
        return None
    far = FAR_WIDER * setting
    is_free = sides and sides.furthest(width, setting, far, is_paid=False) == far
    return AT_MOST if is_free else SET_TO, _spread(study, path, sizes)


def _pairs(study: Study, path: str) -> Iterator[Pairs]:
    return (e for e in transistor_pairs(study) if path.endswith(f".{e.placed.name}.mismatch"))


def _spread(study: Study, path: str, sizes: Transistors) -> str:
    """The spread of these transistors as text, in volts or amperes where the block has a scale."""
    placed = next(each.placed for each in _pairs(study, path) if each.transistors == sizes)
    spread = float(np.max(placed.variation.mismatch))
    layer = f"layers.{placed.layer}." * is_per_layer(placed.name)
    physical = physical_form(study, f"chip.{layer}{placed.name}.mismatch", spread)
    return f"{physical or f'{100 * spread:.4g}%'} rms, from {sizes.width:g} × {sizes.length:g} µm"


def _shown(own: Parameter, setting: float) -> str:
    shown = own.show(setting)
    if own.name in ("mismatch", "noise") or (".terms." in own.path and own.number(setting) > 0):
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
