"""What learning costs."""

from collections.abc import Iterator

from vlsi_sim.reporting.common.layout import Row, section
from vlsi_sim.runs.cost import CostToTarget
from vlsi_sim.study.costs import cost_text


def describe_cost(cost: CostToTarget) -> str:
    """The text on cost, which is empty for a study with no target and no cost figures."""
    if not cost.has_target and {cost.time, cost.energy, cost.area, cost.gate_area} == {None}:
        return ""
    title = "Cost of reaching the specification" if cost.has_target else "Cost of the whole run"
    return section(title, cost_rows(cost))


def cost_rows(cost: CostToTarget) -> Iterator[Row]:
    if cost.steps is None or cost.passes is None:
        yield "steps", "none found"
    else:
        yield "steps", f"{cost.steps:,}, with {cost.passes:,} pass{'es' * (cost.passes != 1)}"
    for name in ("time", "energy", "area", "gate_area"):
        if (amount := getattr(cost, name)) is not None:
            yield name.replace("_", " "), cost_text(name, amount)
