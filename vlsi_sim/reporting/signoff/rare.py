"""Presents a rare failure rate."""

from collections.abc import Iterator
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from vlsi_sim.analysis.rare.result import RareFailures
from vlsi_sim.devices.units.quantities import rounded
from vlsi_sim.errors import plural
from vlsi_sim.reporting.common.diagnostics import programming_rows
from vlsi_sim.reporting.common.layout import Row, number, page, paragraph, percent, section
from vlsi_sim.reporting.common.settings import headline, settings
from vlsi_sim.reporting.common.style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    WIDE,
    literal,
)
from vlsi_sim.reporting.common.verdict import target_line
from vlsi_sim.reporting.signoff.die_yield import at_corner, limits

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_BARS = 8


def describe(result: RareFailures) -> str:
    run = result.ordinary.measured
    return page(
        paragraph(summary(result)),
        section("At each corner", corner_rows(result)),
        section(f"What drives the failures{at_corner(result.corner, ' at ')}", _rows(result)),
        settings(result.main_tail.study, run.eta_source, run.steps_source, programming_rows(run)),
    )


def summary(result: RareFailures) -> str:
    study = result.main_tail.study
    lead = f"At corner {result.corner}, the" if result.corner else "The"
    lead = f"Over all {len(result.tails)} corners, the" if len(result.tails) > 1 else lead
    sentences = [
        f"{lead} failure rate is {rate_text(result)}. A die passes with {limits(study)}.",
        target_line(result, result.target_yield),
        *about_groups(result),
        f"That took {plural(result.trained, 'die')}, in {plural(result.levels, 'level')}.",
    ]
    return " ".join(sentences)


def about_groups(result: RareFailures) -> Iterator[str]:
    """The dies that were counted apart, at the worst corner."""
    for tail in result.tails[result.corner]:
        if event := tail.group.event:
            share = tail.group.share
            odds, failing = rounded(1 / share, 2), 100 * tail.rate.value / share
            yield f"1 die in {odds:,.12g} has {event.name}, and {failing:.3g}% of those fail."


def rate_text(result: RareFailures) -> str:
    confidence = f"at {result.confidence:.0%} confidence"
    if not result.failure:
        return f"below {result.failure_high:.2g} ({confidence}): no die was found that fails"
    ends = f"{result.failure_low:.2g} to {result.failure_high:.2g}"
    odds = f", or 1 in {rounded(1 / result.failure, 2):,.12g}" * (result.failure < 0.5)
    return f"{result.failure:.2g}{odds} ({ends}, {confidence})"


def corner_rows(result: RareFailures) -> Iterator[Row]:
    if len(result.tails) > 1:
        yield "corner", "failure rate", "interval", ""
        for name in result.tails:
            value, low, high = result.rate_at(name)
            worst = "worst" * (name == result.corner)
            yield str(name), f"{value:.2g}", f"{low:.2g} to {high:.2g}", worst


def _rows(result: RareFailures) -> Iterator[Row]:
    if result.drivers:
        yield "", "pass if drawn anew", "draws", "rms, in σ", "mean", "largest"
    for each in result.drivers:
        sizes = (
            number(x if x is None else round(x, 2)) for x in (each.rms, each.mean, each.largest)
        )
        yield each.name, percent(each.cured), f"{each.draws:,}" if each.draws else "", *sizes


def draw(result: RareFailures, figure: "Figure") -> None:
    figure.set_size_inches(WIDE)
    axes = figure.add_subplot(1, 1 + bool(result.drivers), 1)
    colours = cycle((BLUE, ORANGE, GREEN, PURPLE, GREY))
    for (name, tails), colour in zip(result.tails.items(), colours, strict=False):
        for tail in tails:
            shown, event = np.isfinite(tail.scores), tail.group.event
            axes.plot(
                np.append(0, np.exp(tail.scores[shown])),
                np.append(tail.group.share, tail.probabilities[shown]),
                ":" if event else "-",
                color=colour,
                label=literal((name or "dies") + (f" with {event.name}" if event else "")),
            )
    axes.axvline(1, color=BLACK, linestyle="--", label="specification")
    if result.failure:
        bars = [[result.failure - result.failure_low], [result.failure_high - result.failure]]
        axes.errorbar(1, result.failure, bars, fmt="D", color=RED, capsize=3, label="failure rate")
    is_signed = result.study.source.loss.is_signed
    scale = (
        "cost, on a scale with its limit at 1" if is_signed else "error, as a multiple of its limit"
    )
    axes.set(xlabel=scale, ylabel="share of dies that are worse")
    axes.set(
        yscale="log", title=literal(headline(result.study)), xlim=(0, min(axes.get_xlim()[1], 3))
    )
    axes.legend(loc="upper left", bbox_to_anchor=(0, -0.15))
    if result.drivers:
        _draw_drivers(figure.add_subplot(1, 2, 2), result)


def _draw_drivers(axes: "Axes", result: RareFailures) -> None:
    drivers = result.drivers[:MOST_BARS]
    axes.barh([each.name for each in drivers], [100 * each.cured for each in drivers], color=BLUE)
    axes.invert_yaxis()
    axes.set(xlabel="failing dies that pass if it is drawn anew, %", xlim=(0, 100))
