"""What learning costs, and whether the specification is met."""

from collections.abc import Iterator

from vlsi_sim.checks.spec_concerns import corners_left_out
from vlsi_sim.devices.units.quantities import spelled
from vlsi_sim.errors import plural
from vlsi_sim.reporting.common.layout import Row, number, paragraph, percent, section
from vlsi_sim.reporting.common.volts import error_text
from vlsi_sim.runs.cost import CostToTarget
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.study import Study
from vlsi_sim.study.costs import cost_excess, run_costs
from vlsi_sim.study.physical import physical_form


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


def cost_text(name: str, amount: float, digits: int = 3) -> str:
    if name in ("area", "gate_area"):
        return f"{number(amount, digits)} µm²"
    return spelled(amount, {"time": "s", "energy": "J"}[name], digits)


def spec_limits(study: Study) -> Iterator[tuple[str, str]]:
    """Each quantity that `[spec]` limits, and its limit in words."""
    spec = study.spec
    if spec.error is not None:
        yield "error", f"at most {error_text(study, spec.error)}"
    if spec.rms is not None:
        yield (
            "rms error",
            f"at most {physical_form(study, 'spec.rms', spec.rms) or number(spec.rms)}",
        )
    if spec.accuracy is not None:
        yield "accuracy", f"at least {percent(spec.accuracy)}"
    for name, limit in spec.cost_limits.items():
        yield name, f"at most {cost_text(name, limit, 4)}"


def overruns(study: Study) -> Iterator[str]:
    """A sentence on each cost that is above its limit."""
    costs = run_costs(study)
    for name, excess in cost_excess(study).items():
        if excess > 0 and (amount := costs[name]) is not None:
            whose = "The area" if name == "area" else f"The {name} of the whole run"
            yield f"{whose} is {cost_text(name, amount, 4)}, which is over its limit."


def spec_line(result: StudyResult) -> str:
    study = result.study
    if result.meets_spec is None:
        return ""
    limits = ", ".join(" ".join(each) for each in spec_limits(study))
    limits += ", with the weights frozen" * (study.spec.weights == "frozen")
    sentences = [f"{'Meets' if result.meets_spec else 'MISSES'} the specification: {limits}."]
    sentences += overruns(study)
    if count := corners_left_out(study):
        sentences.append(f"That leaves out {plural(count, 'corner')}, which `yield` judges.")
    return paragraph(" ".join(sentences))
