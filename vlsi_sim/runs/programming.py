"""What programming the initial weights took, and what it left."""

from dataclasses import dataclass
from typing import Any

from vlsi_sim.runs.training import Trained
from vlsi_sim.study import Study
from vlsi_sim.study.programming import Work, assumed_settings, programming_costs


@dataclass(frozen=True)
class Programming:
    """What programming took and left: its `rounds` and costs, as means over the dies."""

    rounds: float
    outside: float
    """The share of the cells that ended outside the window, stuck ones included."""
    cells_outside: int
    """Their number, on all dies together."""
    time: float | None
    """The time that it takes a die, in s. None without its rates."""
    energy: float | None
    """The energy that it takes a die, in J. None without its rates."""
    assumed: dict[str, Any]
    """The settings that `run.program` leaves out, with what was taken for each."""


def work_of(trained: Trained) -> Work | None:
    counts = trained.programming
    return Work(*(counts[name].astype(float) for name in Work._fields)) if counts else None


def programming_of(study: Study, trained: Trained) -> Programming | None:
    """What programming took, or None if the weights were not programmed."""
    if (work := work_of(trained)) is None:
        return None
    counts = trained.programming
    return Programming(
        rounds=float(work.rounds.max(axis=1).mean()),
        outside=float(counts["outside"].sum(axis=1).mean() / study.chip.shapes.synapses),
        cells_outside=int(counts["outside"].sum()),
        assumed=assumed_settings(study),
        **programming_costs(study, work),
    )
