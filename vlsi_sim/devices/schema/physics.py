"""What a field declares about itself, in its annotation. The analyses go by nothing else."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Literal, TypeVar

Stage = Literal["forward", "write", "hold", "learning"]
"""Where an effect acts. "learning" is a circuit that only a rule uses, and no measurement."""
Extent = Literal["chip", "input", "input value", "column", "neuron", "output", "weight", "site"]
"""What a quantity has one element for. A site is where the rule perturbs: a neuron or a weight.

An input value is an entry of the layer's incoming signal, and an input is a column of the array
that this drives. A recurrent layer has more columns than those. An output is the whole chip's.
"""
Signal = Literal["own", "input", "site", "neuron", "output", "synapse"]
"""Whose full scale a signal is measured in: its own block's, its layer's input's, and so on."""
Direction = Literal["up", "down"]

STAGES: tuple[Stage, ...] = ("forward", "write", "hold", "learning")


@dataclass(frozen=True, kw_only=True)
class Setting:
    """A size, a scale or a choice: no imperfection, or one that acts only through an `Effect`."""

    unit: str = ""
    """Of a plain number in the field. Empty for a count, a ratio or a normalised signal."""
    si: bool = True
    """Whether that unit takes a prefix, as V does and µm does not."""
    worse: Direction | None = None
    """None where too much and too little may both do harm."""
    first_try: float | None = None
    """Where a search starts if the field is 0 or absent."""
    refilled: bool = False
    """Whether its size, once it is on, changes no wiring, so that built dies can take another."""
    stand_in: type | None = None
    """A component that may be written in its place, and that its type does not list."""


@dataclass(frozen=True)
class Effect(Setting):
    """An imperfection. Whatever is left out errs on the safe side."""

    acts: Stage | tuple[Stage, ...] = ()
    """By default as the effect that holds it, else as its component's `acts`, else everywhere."""
    _: KW_ONLY
    ideal: Any = ...
    """The value at which it is off, as a study would spell it, if that is not its default."""
    worse: Direction | None = "up"
    linear: bool | Literal["inputs"] = False
    """Whether the chip stays linear in its inputs and its weights, or in its inputs alone."""
    adds: bool = False
    """Whether its fixed part moves the point that learning reaches, and not its stability."""
    chosen: bool = False
    """Whether it is part of the design, as an activation is, so that `budget` leaves it alone."""
    per: Extent | None = None
    """A variation's elements; its component's `elements` by default."""
    scale: Signal | None = None
    """None for a variation that is a pure number on any chip."""
    per_step: bool = False
    """Whether it is a rate, which counts once in each step."""
    differential: bool = False
    """Whether two sides move by ± it, so that their ratio is off by twice as much."""
    counts_bits: bool = False
    widening_bits: int = 0
    """For a range, which is lifted by adding this many bits of the same size."""
    within: str | None = None
    """The field beside it that takes this one with it."""
    eased_by: str | None = None
    """The path of a setting that makes it worse by falling, whatever that declares itself."""
    why: str = ""
    """How it makes the chip nonlinear, as the end of a sentence that starts with its path."""
    note: str = ""
    """What `budget` says beside its name."""


_T = TypeVar("_T")
Plain = Annotated[_T, Setting()]
"""A setting with no unit and no worse side."""

BITS = Effect(worse="down", first_try=8, counts_bits=True, refilled=True)
BIT_MISMATCH = Effect("forward", first_try=0.01, within="bits")
RANGE = Effect(
    worse=None,
    first_try=4.0,
    widening_bits=12,
    refilled=True,
    why="limits what it can give",
    note="the effect of its ends",
)
