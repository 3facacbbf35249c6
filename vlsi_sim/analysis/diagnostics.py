"""Where a chip loses its signal: in its converters, at its rails or to rounding."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from vlsi_sim.devices import Chip

if TYPE_CHECKING:
    from vlsi_sim.engine import Trained

CONVERTERS = ("driver", "neuron", "readout")
ROUNDINGS = ("pulses", "storage")


@dataclass(frozen=True)
class Diagnostics:
    """Shares from 0 to 1, over all dies. A stage that the chip lacks is left out, or None."""

    clipped: dict[str, float]
    """Of each converter's conversions in training, those that fell outside its range."""
    at_rail: float | None
    """Of the final weights, those at an end of their range."""
    lost_updates: dict[str, float]
    """Of the wanted weight changes, those that became no pulse, or no change of storage level."""


def diagnose(chip: Chip, trained: "Trained") -> Diagnostics:
    totals = {name: counts.sum(axis=0) for name, counts in trained.tallies.items()}
    shares = {name: float(losses / max(events, 1)) for name, (events, losses) in totals.items()}
    if chip.readout.bits == 1:
        shares.pop("readout", None)  # A comparator keeps only the sign, which clipping cannot harm.
    return Diagnostics(
        clipped={name: shares[name] for name in CONVERTERS if name in shares},
        at_rail=shares.get("rails"),
        lost_updates={name: shares[name] for name in ROUNDINGS if name in shares},
    )
