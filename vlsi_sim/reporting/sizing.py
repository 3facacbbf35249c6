"""Presents a sized design, its specifications, and the search that found it."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from vlsi_sim.analysis.rare.result import RareFailures
from vlsi_sim.analysis.sizing.limits import AT_HIGH, AT_LOW
from vlsi_sim.analysis.sizing.problem import WALL
from vlsi_sim.analysis.sizing.result import OWN, Sizing
from vlsi_sim.errors import plural
from vlsi_sim.reporting.common.diagnostics import programming_rows
from vlsi_sim.reporting.common.layout import Row, number, page, paragraph, section
from vlsi_sim.reporting.common.settings import headline, settings
from vlsi_sim.reporting.common.style import BLACK, BLUE, GREEN, GREY, RED, WIDE, literal
from vlsi_sim.reporting.common.verdict import target_line
from vlsi_sim.reporting.signoff import die_yield, rare
from vlsi_sim.study.costs import cost_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_NAMES = {"gate_area": "gate area", "bits": "sum of the bits", OWN: "objective"}
_UNITS = {"gate_area": ", µm²", "area": ", µm²", "energy": ", J", "time": ", s"}


def describe(result: Sizing) -> str:
    fresh, plan = result.fresh, result.plan
    if isinstance(fresh, RareFailures):
        corners, run = rare.corner_rows(fresh), fresh.ordinary.measured
    else:
        corners, run = die_yield.corner_rows(fresh), fresh.measured
    title = "Specifications, which hold all together" if result.confirmed else "The nearest design"
    return page(
        paragraph(summary(result)),
        paragraph(target_line(result, result.target_yield, " as sized")),
        section(title + " (before the corners' changes)" * bool(result.corners), _rows(result)),
        section("Fresh dies at each corner", corners),
        settings(result.study, plan.eta_source, plan.steps_source, programming_rows(run)),
    )


def summary(result: Sizing) -> str:
    where = " at every corner" * (len(result.corners) > 1)
    goal = f"{100 * result.target_yield:.10g}% of dies {die_yield.limits(result.study)}{where}"
    name, cost = _name(result), _cost(result, result.objective)
    if result.status == "sized":
        start = _cost(result, result.start_objective)
        lead = f"The least {name} found that gives {goal} is {cost}, from {start} at the start."
    elif result.status == "no design":
        lead = f"NO DESIGN was found within the bounds that gives {goal}."
        if result.minimise not in result.fresh.over_cost:
            lead += f" The {name} of the nearest is {cost}."
    else:
        lead = f"A design may give {goal}, but it is NOT confirmed. Its {name} is {cost}."
    return " ".join([lead, *_remarks(result)])


def _remarks(result: Sizing) -> Iterator[str]:
    if isinstance(fresh := result.fresh, RareFailures):
        yield f"On fresh dies the failure rate is {rare.rate_text(fresh)}."
        yield from rare.about_groups(fresh)
    else:
        yield f"{fresh.dies:,} fresh dies gave {die_yield.with_interval(fresh)}."
    if result.binding:
        verb = "It is limited by" if result.confirmed else "What it misses or only just meets is"
        yield f"{verb} {' and '.join(result.binding)}."
    if result.status == "no design":
        ends = [each.path for each in result.specifications if each.binds in (AT_LOW, AT_HIGH)]
        if ends:
            yield f"Widen the bounds of {', '.join(ends)}, or see `budget` for what else limits it."
        else:
            yield "`budget` shows what else limits it."
    if not result.confirmed:
        yield "No study is written for it."
    by_theory = ", by exact theory" if result.solved > result.runs else ""
    yield f"The search tried {plural(len(result.trials), 'design')}{by_theory}."


def _name(result: Sizing) -> str:
    return _NAMES.get(result.minimise, result.minimise)


def _cost(result: Sizing, amount: float) -> str:
    if result.minimise in _UNITS:
        return cost_text(result.minimise, amount, 4)
    return number(amount) + " bits" * (result.minimise == "bits")


def _rows(result: Sizing) -> Iterator[Row]:
    yield "block", "field", "limit", "", "held by"
    for block, lines in groupby(result.specifications, lambda each: each.block):
        for index, each in enumerate(lines):
            field, held = each.path.removeprefix(f"{block}."), each.binds or "nothing" * each.varied
            yield block * (not index), field, each.relation, each.shown, held


def draw(result: Sizing, figure: "Figure") -> None:
    figure.set_size_inches(WIDE)
    _draw_costs(figure.add_subplot(1, 2, 1), result)
    axes = figure.add_subplot(1, 2, 2)
    for each, setting in zip(result.fields, result.design, strict=True):
        ratios = [trial.values[each.key] / setting for trial in result.trials]
        label = f"{each.key.removeprefix('chip.')}: {each.parameter.show(setting)}"
        axes.plot(np.arange(1, len(ratios) + 1), ratios, lw=1, label=literal(label))
    axes.set(xlabel="design tried", ylabel="value, as a multiple of the final one", yscale="log")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), fontsize=8)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(lambda x, _: f"{x:g}" * (f"{x:e}"[0] in "25"))
    axes.locator_params(axis="x", integer=True)


def _draw_costs(axes: "Axes", result: Sizing) -> None:
    costs, shortfalls = np.array([(each.objective, each.shortfall) for each in result.trials]).T
    # Fresh dies overrule the paired ones, by which the answer may just miss.
    shortfalls[[result.confirmed and each.values == result.values for each in result.trials]] = 0
    order, is_valid = np.arange(1, len(costs) + 1), np.isfinite(costs)
    for label, colour, chosen in (
        ("meets the yield", BLUE, shortfalls <= 0),
        ("misses it", GREY, (shortfalls > 0) & (shortfalls < WALL)),
        ("diverges", BLACK, shortfalls >= WALL),
    ):
        if (chosen := chosen & is_valid).any():
            axes.plot(order[chosen], costs[chosen], "o", color=colour, markersize=4, label=label)
    label = f"{'sized' if result.confirmed else 'nearest'}: {_cost(result, result.objective)}"
    axes.axhline(result.objective, color=GREEN if result.confirmed else RED, ls="--", label=label)
    if 0 < 10 * costs[is_valid].min() < costs[is_valid].max():
        axes.set_yscale("log")
    axes.set(xlabel="design tried", ylabel=_name(result) + _UNITS.get(result.minimise, ""))
    axes.locator_params(axis="x", integer=True)
    axes.set_title(literal(headline(result.study)))
    axes.legend()
