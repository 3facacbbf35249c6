"""Presents the worst value that a field may have."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from vlsi_sim.analysis.signoff.tolerance import Tolerance
from vlsi_sim.errors import plural
from vlsi_sim.reporting.common.diagnostics import programming_rows
from vlsi_sim.reporting.common.layout import Row, detail, page, paragraph, percent, section
from vlsi_sim.reporting.common.settings import headline, settings
from vlsi_sim.reporting.common.style import BLACK, BLUE, GREEN, GREY, RED, literal
from vlsi_sim.reporting.common.verdict import target_line
from vlsi_sim.reporting.signoff.die_yield import (
    at_corner,
    corner_rows,
    limits,
    with_interval,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ALONE = (
    "This limit holds while every other field stays as it is, so limits found one at a time cannot "
    "be combined. `size` finds limits that hold together."
)


def describe(result: Tolerance) -> str:
    plan, fresh = result.plan, result.fresh
    tried = f"Tried, each on the same {plural(result.study.run.dies, 'die')}"
    sources = f"{plan.eta_source}, held", f"{plan.steps_source}, held"
    return page(
        paragraph(summary(result)),
        paragraph(target_line(result, result.target_yield, " at the limit")),
        paragraph(ALONE if result.value is not None else ""),
        detail(section(tried, _rows(result))),
        section("The fresh dies at each corner", corner_rows(fresh) if fresh else ()),
        settings(result.study, *sources, programming_rows(fresh.measured) if fresh else ()),
    )


def summary(result: Tolerance) -> str:
    goal = f"{100 * result.target_yield:.10g}% of dies {_limits(result)}"
    if result.value is None:
        best = max(result.trials, key=lambda trial: trial.fraction)
        ends = f"from {_show(result, result.trials[0].value)} to "
        ends += _show(result, result.trials[-1].value)
        most = f"the best yield was {percent(best.fraction)}, at {_show(result, best.value)}"
        corner = f" Corner {result.corner} does worst." * (len(result.study.sweep.corners) > 1)
        return (
            f"No value of {result.path} gives {goal}. Of those tried, {ends}, "
            f"{most if best.fraction else 'none let a die pass'}. `budget` shows what else "
            f"limits the chip.{corner}"
        )
    return " ".join([_headline(result, goal), *_remarks(result)])


def _headline(result: Tolerance, goal: str) -> str:
    """The safe value, with both ends where less is not better."""
    limit = result.ends[0]
    value, about = _show(result, limit), "about " * (result.safe is None)
    if len(result.ends) > 1:
        low, high = (_show(result, end) for end in sorted(result.ends, key=abs))
        return f"To give {goal}, keep {result.path} between {about}{low} and {high}."
    if result.status == "limited" or limit != result.value:
        side = "most" if result.worse == "up" else "least"
        return f"To give {goal}, keep {result.path} to at {side} {about}{value}."
    if abs(limit) == result.parameter.least > 0:
        least = f"the process kit's least {result.parameter.name}"
        return f"The search stopped at {least}: even {result.path} = {value} gives {goal}."
    extreme = "largest" if result.worse == "up" else "smallest"
    return f"No limit was found: even the {extreme} {result.path} tried, {value}, gives {goal}."


def _remarks(result: Tolerance) -> Iterator[str]:
    assert result.fresh is not None
    assert result.value is not None
    if len(result.corners) > 1:
        yield f"Corner {result.corner} does worst there."
    if result.unstable_trials:
        yield "Dies whose η is above its bound count as failures, whatever their error."
    if result.abandoned is not None:
        first, fresh = result.parameter.show(result.abandoned.setting), result.abandoned.fresh
        yield (
            f"The search first found {first}, but only {fresh.passed:,} of {fresh.dies:,} fresh "
            "dies passed there, so it retreated."
        )
    dies = f"{result.fresh.dies:,} {'other ' * (result.abandoned is not None)}fresh dies"
    edge = f"At the edge, {_show(result, result.value)}" if result.status == "limited" else "There"
    yield f"{edge}, {dies} gave {with_interval(result.fresh)}."
    if result.longer_steps:
        yield (
            f"The limit holds in {result.steps:,} steps, and in the {result.longer_steps:,} that "
            "`yield` needs to see whether the loop rings up."
        )
    yield _own_value(result)


def _own_value(result: Tolerance) -> str:
    """A pass is for the limit, so it must not be taken for one of a study that lies beyond it."""
    if result.present is None:
        return "The study has none."
    own, (first, *others) = abs(result.present), map(abs, result.ends)
    low, high = sorted([first, *(others or [0 if result.worse == "up" else math.inf])])
    beyond = "" if low <= own <= high else ", which is NOT within the limit"
    return f"The study has {_show(result, own)}{beyond}."


def _limits(result: Tolerance) -> str:
    corners = result.study.sweep.corners
    if len(corners) > 1:
        is_common = not any(path.startswith("spec") for each in corners for path in each.changes)
        what = limits(result.study) if is_common else "a pass"
        return f"{what} at each of {len(corners)} corners"
    study = result.study.at_corner(corners[0].name) if corners else result.study
    return limits(study) + at_corner(result.corner, " at ")


def _show(result: Tolerance, value: float) -> str:
    return result.parameter.show(abs(value))


def _rows(result: Tolerance) -> Iterator[Row]:
    yield result.path, "yield", "interval", ""
    marks = [("now", result.present), ("safe", result.safe), ("edge", result.value)]
    marks += [("safe", result.other_safe), ("edge", result.other_limit)]
    if result.retreated_from is not None:
        marks.append(("not confirmed", result.retreated_from["value"]))
    for trial in result.trials:
        ends = f"{percent(trial.low)} to {percent(trial.high)}"
        notes = [name for name, value in marks if value == trial.value]
        if len(result.study.sweep.corners) > 1 and trial.fraction < 1:
            notes.append(f"at {trial.corner}")
        if trial.unstable:
            notes.append(f"η above its bound for {plural(trial.unstable, 'die')}")
        yield _show(result, trial.value), percent(trial.fraction), ends, ", ".join(notes)


def draw(result: Tolerance, figure: "Figure") -> None:
    axes = figure.add_subplot()
    trials = [each for each in result.trials if each.value and each.value != result.parameter.ideal]
    sizes = [abs(each.value) for each in trials]
    fraction, low, high = 100 * np.reshape([(t.fraction, t.low, t.high) for t in trials], (-1, 3)).T
    # No line joins the points, since the yield may fall anywhere between two of them.
    bars, name = (fraction - low, high - fraction), "tried, with 95% intervals"
    axes.errorbar(sizes, fraction, bars, fmt="o", color=BLUE, markersize=4, lw=1, label=name)
    axes.axhline(100 * result.target_yield, color=BLACK, linestyle="--", label="target")
    for name, value, colour in (
        ("edge", result.value, RED),
        ("edge", result.other_limit, RED),
        ("safe", result.safe, GREEN),
        ("safe", result.other_safe, GREEN),
        ("now", result.present, GREY),
    ):
        if value:
            label = f"{name}: {_show(result, value)}"
            axes.axvline(abs(value), color=colour, linestyle=":", label=label)
    if result.fresh is not None and result.value:
        fresh = result.fresh
        spread = 100 * np.array([[fresh.fraction - fresh.low], [fresh.high - fresh.fraction]])
        point = abs(result.value), 100 * fresh.fraction
        axes.errorbar(*point, spread, fmt="D", color=RED, capsize=3, label="fresh dies")
    _scale(axes, result)
    axes.set(xlabel=result.path, ylabel="yield, %", ylim=(-3, 103))
    axes.set_title(literal(f"{headline(result.study)}\ndies with {_limits(result)}"), wrap=True)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def _scale(axes: "Axes", result: Tolerance) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    if result.parameter.counts_bits:
        axes.locator_params(axis="x", integer=True)
        return
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if high < 1e3 * low else (1,), numticks=6))
    # The voltage of a normalised value goes on a line of its own.
    axes.xaxis.set_major_formatter(lambda tick, _: _show(result, tick).replace(" (", "\n("))
    axes.xaxis.set_minor_formatter(NullFormatter())
