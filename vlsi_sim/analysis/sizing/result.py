"""A sized design, with its cost, its specifications and its yield on fresh dies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from vlsi_sim.analysis.rare.result import RareFailures
from vlsi_sim.analysis.signoff.die_yield import DieYield
from vlsi_sim.analysis.sizing.limits import Specification
from vlsi_sim.analysis.sizing.problem import Design
from vlsi_sim.analysis.sizing.space import (
    Varied,
)
from vlsi_sim.findings import Finding, doubt
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.result import StudyResult, picked
from vlsi_sim.study.costs import gate_area, run_costs

Status = Literal["sized", "not confirmed", "no design"]
OWN = "the objective"


@dataclass(frozen=True)
class Tried:
    """One design's `values` and `objective`. Its `shortfall` is log(error / limit) at the yield."""

    values: dict[str, float]
    objective: float
    shortfall: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Sizing(StudyResult):
    """The cheapest design that meets the yield.

    `study` is the sized one, or the nearest where none passes. Values are in each field's own unit,
    and in SI units where the lower bound was written as text.
    """

    minimise: str
    """The cost that was lowered, to `objective` from `start_objective`."""
    fields: tuple[Varied, ...]
    design: Design
    objective: float
    start_objective: float
    fresh: DieYield | RareFailures
    """The yield on dies that had no part in choosing the design."""
    is_shown: bool
    """Whether that demonstrates the target, allowing for the number of lots."""
    specifications: tuple[Specification, ...]
    """The limits for each block's owner."""
    binding: tuple[str, ...]
    """What keeps the design from being cheaper."""
    trials: tuple[Tried, ...]
    """The designs that the search tried."""
    runs: int
    """The simulations that the search made, each of one design at one corner."""
    solved: int
    """The simulations that exact theory stood in for."""
    lots: int
    """How many lots of fresh dies were trained, on this design or an earlier one."""
    plan: Plan

    judges = True
    reporter = "sizing"
    keys = (
        *("status", "values", "written", "units", "minimise", "objective", "start_objective"),
        *("target_yield", "confirmed", "confirmation", "corner", "corners", "gate_area", "costs"),
        *("specifications", "binding", "eta", "steps", "runs", "solved", "lots", "trials"),
    )

    @property
    def status(self) -> Status:
        """ "sized", "not confirmed" where fresh dies cannot decide, or "no design"."""
        if self.decision == "undecided":
            return "not confirmed"
        return "sized" if self.confirmed else "no design"

    @property
    def values(self) -> dict[str, float]:
        """Each varied field's value, by its path, in `units`."""
        return values_of(self.fields, self.design)

    @property
    def written(self) -> dict[str, Any]:
        """`values` in the form that a study takes."""
        pairs = zip(self.fields, self.design, strict=True)
        return {each.key: each.parameter.written(setting) for each, setting in pairs}

    @property
    def units(self) -> dict[str, str]:
        return {each.key: each.parameter.shown_unit for each in self.fields}

    @property
    def target_yield(self) -> float:
        return self.study.size.target_yield

    @property
    def confirmed(self) -> bool:
        """Whether the whole interval of the fresh dies reaches the target, at every corner."""
        return self.decision == "pass"

    @property
    def confirmation(self) -> dict[str, Any]:
        """The fresh dies' yield. Subset simulation has no count of dies that passed."""
        fresh = self.fresh
        figures = picked(fresh, "fraction", "low", "high", "settled", "demonstrated")
        if isinstance(fresh, DieYield):
            return figures | picked(fresh, "passed", "dies")
        return figures | {"passed": None, "dies": fresh.trained}

    @property
    def corner(self) -> str | None:
        return self.fresh.corner

    @property
    def corners(self) -> list[dict[str, Any]]:
        return self.fresh.corners

    @property
    def gate_area(self) -> float | None:
        """The gate area of all pairs and mirrors, in µm²."""
        return gate_area(self.study)

    @property
    def costs(self) -> dict[str, float | None]:
        """The `area` in µm², and the `energy` in J and the `time` in s of the whole run."""
        return run_costs(self.study)

    @property
    def eta(self) -> float | None:
        return self.study.learner.eta

    @property
    def steps(self) -> int | None:
        return self.study.run.steps

    def _grounds(self) -> Iterator[Finding]:
        if self.fresh.demonstrated and not self.is_shown:
            yield doubt(
                "yield-not-shown",
                "run.dies",
                "the fresh dies reach the target too narrowly for a search that may try several "
                "lots of them. Raise run.dies",
            )
        yield from self.fresh.grounds


def values_of(fields: Sequence[Varied], design: Design) -> dict[str, float]:
    return {each.key: each.parameter.number(x) for each, x in zip(fields, design, strict=True)}
