"""One type for every imperfection."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from vlsi_sim.devices.components.transistors import Transistors
from vlsi_sim.devices.schema.array_files import loaded, names_a_file
from vlsi_sim.devices.schema.bare import Bare, as_bare
from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.frozen_table import FrozenTable
from vlsi_sim.devices.schema.physics import Effect, Plain, Setting
from vlsi_sim.devices.schema.values import (
    Count,
    Flag,
    Frozen,
    is_zero,
    pair,
    positive,
    shape_of,
    spreads,
    values,
)
from vlsi_sim.devices.units.quantities import frozen_texts, has_unit, sizes_and_unit
from vlsi_sim.errors import FieldError

Sharing = Literal["row", "column", "die"]
PARTS = ("mean", "mismatch", "noise")
AMPLITUDE = "telegraph.amplitude"
HIGHEST_POLE = 0.15
"""Of flicker noise, in cycles a use. It keeps the spectrum 1/f up to a tenth of the rate of use."""
MOST_DECADES = 12
_TERM_NAME = re.compile(r"[^\W\d][\w-]*")

# Until a study resolves it, a part may hold text or transistors, which its type does not list.
_AS_IT_IS = PlainSerializer(lambda part: part, Any)


def _mean(given: Any, info: ValidationInfo) -> Any:
    given = loaded(given, info)
    if not has_unit(given):
        return values(given)
    sizes_and_unit(given)
    return frozen_texts(given)


def _noise(given: Any, info: ValidationInfo) -> Any:
    given = loaded(given, info)
    if not has_unit(given):
        return spreads(given)
    spreads(sizes_and_unit(given)[0])
    return frozen_texts(given)


def _mismatch(given: Any, info: ValidationInfo) -> Any:
    is_geometry = isinstance(given, Mapping | Transistors) and not names_a_file(given)
    return Transistors.model_validate(given) if is_geometry else _noise(given, info)


def _is_number(part: object) -> bool:
    return isinstance(part, float) or (isinstance(part, tuple) and not has_unit(part))


def _is_on(part: Any) -> bool:
    return not (_is_number(part) and is_zero(part))


def _dwell(given: Any) -> tuple[float, float]:
    high, low = pair(given, "[high, low]: the mean number of uses that each value lasts")
    return positive(high), positive(low)


class Telegraph(Component):
    """Noise that switches at random between two values, and has a mean of 0."""

    amplitude: Annotated[Frozen, PlainValidator(_noise), _AS_IT_IS, Setting(worse="up")] = Field(
        description="From the low value to the high one, normalised"
    )
    dwell: Plain[Annotated[tuple[float, float], BeforeValidator(_dwell)]] = Field(
        description="[high, low]: how long each value lasts on average, in uses"
    )

    @property
    def share_high(self) -> float:
        return self.dwell[0] / sum(self.dwell)

    @property
    def correlation(self) -> float:
        """The correlation of its value from one use to the next."""
        return math.exp(-1 / self.dwell[0] - 1 / self.dwell[1])


class Term(Component):
    """A named part of a variation that is fixed at fabrication, beside its `mismatch`."""

    size: Annotated[Frozen, PlainValidator(_mean), _AS_IT_IS, Effect()] = Field(
        description="The factor on its normal draw, normalised. It may be negative"
    )
    shared: Plain[Literal["row", "column", "die", "gradient"] | None] = Field(
        None,
        description="Elements with one draw, or a tilt across the array. A die or a gradient has "
        "one draw for all variations that name the term",
    )


def size_of(term: str) -> str:
    """The path of a term's size in its variation."""
    return f"terms.{term}.size"


def is_drawn_once(part: str) -> bool:
    """Whether one of a variation's `parts` is a spread that fabrication fixes."""
    return part == "mismatch" or part.startswith("terms.")


def _terms(given: Mapping[str, Term]) -> FrozenTable:
    for name in given:
        if not _TERM_NAME.fullmatch(name):
            raise ValueError(f"{name!r} is no name for a term. Start with a letter, and use no dot")
    return FrozenTable(given)


Terms = Annotated[
    Mapping[str, Term], AfterValidator(_terms), PlainSerializer(dict, dict[str, Term]), Setting()
]


class Variation(Component):
    """An imperfection, with a mean, a mismatch between dies and elements, and noise.

    value = mean + mismatch·(normal, drawn once per die) + noise·(normal, drawn at each use).

    `terms` add further fixed parts, and `flicker` and `telegraph` noise with a memory. Each part
    is a number, an array with one entry per element, or the name of a file that holds one. A bare
    part is the mean.

    A part may also be text such as "2mV", and a mismatch may be `Transistors`. These stay as
    written until a `Study` takes the chip: in a study's chip, every part is a normalised number.
    """

    is_table = False
    shown_whole = True

    mean: Annotated[Frozen, PlainValidator(_mean), _AS_IT_IS, Effect()] = Field(
        0.0, description="The value on average, normalised; 1 by default for a gain"
    )
    mismatch: Annotated[
        Frozen, PlainValidator(_mismatch), _AS_IT_IS, Effect(stand_in=Transistors)
    ] = Field(0.0, description="Standard deviation fixed at fabrication, normalised")
    noise: Annotated[Frozen, PlainValidator(_noise), _AS_IT_IS, Effect()] = Field(
        0.0, description="Standard deviation from one use to the next, normalised"
    )
    flicker: Annotated[Frozen, PlainValidator(_noise), _AS_IT_IS, Effect()] = Field(
        0.0, description="1/f noise: its rms in each decade of frequency, normalised"
    )
    flicker_decades: Annotated[Count, Field(le=MOST_DECADES), Setting(worse="up")] = Field(
        6, description="How far below the rate of use the 1/f noise reaches"
    )
    telegraph: Annotated[Telegraph | None, Effect()] = Field(
        None, description="Noise that switches between two values"
    )
    shared_mismatch: Plain[Sharing | None] = Field(
        None,
        description="One draw of the mismatch for a neuron's weights (row), an input's (column), "
        "or all layers (die)",
    )
    shared_noise: Plain[Sharing | None] = Field(
        None, description="Elements with one draw of the noise, white or slow"
    )
    lognormal: Plain[Flag] = Field(
        False,
        description="The value is mean·exp(mismatch·normal) instead, so that `mean` is its median "
        "and it keeps its sign. For a gain, a leak or a drift",
    )
    terms: Terms = Field(
        FrozenTable({}), description="Further fixed parts by name, such as a shift of the whole die"
    )

    _is_bare: bool = PrivateAttr(False)

    @model_validator(mode="wrap")
    @classmethod
    def _bare_mean(cls, given: Any, build: Callable[[Any], Self], info: ValidationInfo) -> Self:
        if isinstance(given, Variation):
            return build(given)
        is_table = isinstance(given, Mapping) and not names_a_file(given)
        variation = build(given if is_table else {"mean": _mean(given, info)})
        # Noise that a later change puts beside a bare number does not say what that number is.
        is_bare = not is_table or (isinstance(given.get("mean"), Bare) and "mismatch" not in given)
        variation._kept["_is_bare"] = is_bare
        return variation

    def written(self) -> dict[str, Any]:
        table = super().written()
        return table | {"mean": as_bare(table["mean"])} if self.is_bare else table

    @property
    def is_bare(self) -> bool:
        """Whether it was written as a value alone, which does not say that it is the mean."""
        return bool(self._kept["_is_bare"])

    @property
    def parts(self) -> dict[str, Any]:
        """The mean, the mismatch and the noise, and the size of any slow noise or term."""
        parts = {"mean": self.mean, "mismatch": self.mismatch, "noise": self.noise}
        if self.flicker != 0:
            parts["flicker"] = self.flicker
        if self.telegraph is not None:
            parts[AMPLITUDE] = self.telegraph.amplitude
        for name, term in self.terms.items():
            parts[size_of(name)] = term.size
        return parts

    def with_parts(self, parts: Mapping[str, Any]) -> Self:
        """A copy with derived values for some of its `parts`, or for other fields."""
        fields = {name: value for name, value in parts.items() if "." not in name}
        if AMPLITUDE in parts and self.telegraph:
            fields["telegraph"] = self.telegraph.model_copy(update={"amplitude": parts[AMPLITUDE]})
        if terms := {
            name: term.model_copy(update={"size": parts[size_of(name)]})
            for name, term in self.terms.items()
            if size_of(name) in parts
        }:
            fields["terms"] = FrozenTable({**self.terms, **terms})
        return self.resolved(fields)

    def has(self, part: str) -> bool:
        """Whether one of the `parts` is other than 0."""
        return _is_on(self.parts.get(part, 0.0))

    @property
    def is_normalised(self) -> bool:
        """Whether every part is a plain number or an array of them."""
        return all(map(_is_number, self.parts.values()))

    @property
    def has_mismatch(self) -> bool:
        """Whether fabrication draws anything for it: a `mismatch` or a term."""
        return _is_on(self.mismatch) or bool(self.active_terms)

    @property
    def active_terms(self) -> dict[str, Term]:
        """The terms whose size is not 0."""
        return {name: term for name, term in self.terms.items() if _is_on(term.size)}

    @property
    def spread(self) -> Any:
        """The deviation of the mismatch and the terms together. A gradient's is at a corner."""
        total = np.asarray(self.mismatch)
        for term in self.terms.values():
            reach = math.sqrt(2) if term.shared == "gradient" else 1.0
            total = np.hypot(total, reach * np.asarray(term.size))
        return total

    @property
    def has_noise(self) -> bool:
        """Whether it has noise of any kind: white, flicker or telegraph."""
        return _is_on(self.noise) or self.has_slow_noise

    @property
    def has_slow_noise(self) -> bool:
        return _is_on(self.flicker) or (self.telegraph is not None and self.has(AMPLITUDE))

    @property
    def flicker_poles(self) -> NDArray[np.float64]:
        """The corner frequencies whose sum makes its 1/f noise, in cycles a use."""
        return HIGHEST_POLE * 10.0 ** -np.arange(self.flicker_decades)

    def is_always(self, value: float) -> bool:
        """Whether every element has this value on every die and at every use."""
        if self.has_mismatch or self.has_noise or not _is_number(self.mean):
            return False
        if isinstance(self.mean, float):
            return self.mean == value
        return bool(np.all(np.equal(self.mean, value)))

    def check_fits(self, path: str, shape: tuple[int, ...], meaning: str) -> Self:
        """Refuse arrays and sharing that do not suit a quantity of this shape."""
        for part, value in self.parts.items():
            if shape_of(value) not in ((), shape):
                wanted = f"a number or shape {shape}, {meaning}" if shape else "a single number"
                problem = f"has shape {shape_of(value)}, but must be {wanted}"
                raise FieldError(f"{path}.{part}", value, problem)
        sharings: dict[str, str | None] = {
            "shared_mismatch": self.shared_mismatch,
            "shared_noise": self.shared_noise,
            **{f"terms.{name}.shared": term.shared for name, term in self.terms.items()},
        }
        for name, sharing in sharings.items():
            if sharing in ("row", "column") and len(shape) < 2:
                problem = "only a quantity with one element per weight has rows and columns"
                raise FieldError(f"{path}.{name}", sharing, f"{problem}. Valid: die")
            if sharing == "gradient" and not shape:
                problem = "a die has only one of these, so it has no gradient. Valid: die"
                raise FieldError(f"{path}.{name}", sharing, problem)
        return self


def _with_unit_mean(gain: Variation) -> Variation:
    if "mean" in gain.model_fields_set:
        return gain
    return gain._holding({"mean": 1.0}, gain._originals)


def _normal(offset: Variation) -> Variation:
    if offset.lognormal:
        raise FieldError("lognormal", True, "only a gain, a leak or a drift can be log-normal")
    return offset


Gain = Annotated[Variation, AfterValidator(_with_unit_mean)]
Offset = Annotated[Variation, AfterValidator(_normal)]

ZERO = Variation()
UNITY = _with_unit_mean(ZERO)
