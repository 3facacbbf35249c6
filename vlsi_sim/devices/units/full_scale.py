"""What a block's normalised range stands for in volts or amperes."""

from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from pydantic import PlainSerializer, PlainValidator

from vlsi_sim.devices.schema.values import interval, shape_of
from vlsi_sim.devices.units.quantities import frozen_texts, has_unit, rounded, sizes_and_unit
from vlsi_sim.errors import FieldError

SIGNAL_UNITS = ("V", "A", "S", "C")
DESCRIPTION = "The V, A, S or C at the far end of `range` (at 1 without one), or at both ends"
UNIT_DESCRIPTION = "The V, A, S or C that 1 stands for, whatever the `range`; or give `full_scale`"


class Scale(NamedTuple):
    """The physical size of a normalised 1."""

    size: float
    unit: str


def _full_scale(given: Any) -> Any:
    if not has_unit(given):
        raise ValueError("needs a unit, as in '0.5V', '10uA' or ['0.4V', '1.4V']")
    ends, unit = sizes_and_unit(given)
    if unit not in SIGNAL_UNITS:
        raise ValueError(f"is in {unit}. Valid: {', '.join(SIGNAL_UNITS)}")
    if shape_of(ends) not in ((), (2,)):
        raise ValueError("must be one value, as in '0.5V', or both ends, as in ['0.4V', '1.4V']")
    interval(ends)
    return frozen_texts(given)


def _unit(given: Any) -> Any:
    if not isinstance(given, str):
        raise ValueError("must be one value with its unit, as in '0.5V' or '10uA'")
    return _full_scale(given)


FullScale = Annotated[
    str | tuple[str, str], PlainValidator(_full_scale), PlainSerializer(lambda texts: texts)
]
Unit = Annotated[str, PlainValidator(_unit)]


def block_scale_of(
    unit: str | None, full_scale: str | tuple[str, str] | None, limits: tuple[float, float] | None
) -> Scale | None:
    """A block's scale, from its `unit` or its `full_scale`, whichever it states."""
    if unit is not None and full_scale is not None:
        problem = (
            "cannot be given with `full_scale`, which states the same scale. Remove one, or "
            "switch off an inherited one, as in full_scale = 'none'"
        )
        raise FieldError("unit", unit, problem)
    if unit is not None:
        return scale_of(unit, None)
    return None if full_scale is None else scale_of(full_scale, limits)


@lru_cache(maxsize=256)
def scale_of(full_scale: str | tuple[str, str], limits: tuple[float, float] | None) -> Scale:
    """The scale that a full scale gives a range. What could be read in two ways is refused."""
    ends, unit = sizes_and_unit(full_scale)
    low, high = limits or (-1.0, 1.0)
    if isinstance(ends, tuple):
        if limits is None:
            raise FieldError("full_scale", full_scale, "gives two ends, so it needs a `range`")
        return Scale(rounded((ends[1] - ends[0]) / (high - low)), unit)
    if low != -high and low != 0 and high != 0:
        problem = (
            f"could be the span or an end of the range [{low:g}, {high:g}]. "
            "Give both ends, as in ['0.4V', '1.4V']"
        )
        raise FieldError("full_scale", full_scale, problem)
    return Scale(rounded(ends / max(-low, high)), unit)
