"""Presents a comparison of the ways to get weights onto a chip."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from vlsi_sim.analysis.comparing.result import WayComparison, WayResult
from vlsi_sim.analysis.comparing.ways import AS_GIVEN
from vlsi_sim.errors import listed, plural
from vlsi_sim.reporting.common.layout import (
    UNKNOWN,
    Row,
    number,
    page,
    paragraph,
    percent,
    section,
    with_error,
)
from vlsi_sim.reporting.common.settings import (
    assumed_rows,
    assumed_text,
    headline,
    listing,
    setting_rows,
)
from vlsi_sim.reporting.common.style import BLACK, BLUE, GREEN, SIZE, WIDE, literal
from vlsi_sim.reporting.common.verdict import spec_limits
from vlsi_sim.reporting.common.volts import error_text
from vlsi_sim.study.costs import cost_text
from vlsi_sim.study.physical import physical_form
from vlsi_sim.support.statistics import mean_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_DOTS = 300
_OFF_CHIP = ("copy", "noise-aware", "in-loop")


def describe(result: WayComparison) -> str:
    return page(
        paragraph(_summary(result) + _needless_training(result)),
        section(_title(result), _without_empty_columns(list(_rows(result)))),
        "\n".join(paragraph(each) for each in _notes(result)),
        _settings(result),
    )


def _settings(result: WayComparison) -> str:
    """The study's settings without those of its own rule, since each way has another."""
    study, of_a_way = result.study, ("learner.", "backward pass", "run.steps")
    rows = {row[0]: row[1] for row in setting_rows(study) if not row[0].startswith(of_a_way)}
    rows |= {"run.program": assumed_text(result.assumed)} if result.assumed else {}
    chip = headline(study).rpartition(",")[0]
    return listing(f"Study: {chip}", study, [*rows.items(), *assumed_rows(study)])


def _title(result: WayComparison) -> str:
    passes = f"{result.passes:,} pass{'es' * (result.passes != 1)}"
    return f"The same {plural(result.dies, 'die')}, with {passes} for each way"


def _summary(result: WayComparison) -> str:
    best, *others = result.ranked
    if best.diverged == result.dies:
        return "Every die diverged, in every way."
    figure = (
        f"an accuracy of {percent(best.accuracy)}"
        if result.by_accuracy
        else f"an error of {error_text(result.study, best.error or 0.0, digits=3)}"
    )
    if result.ties:
        tied = "the ways" if len(result.ties) == len(others) else listed([best.name, *result.ties])
        return f"It is a tie: these dies cannot tell {tied} apart. `{best.name}` has {figure}."
    return f"`{best.name}` does best, with {figure}." if others else f"`{best.name}` has {figure}."


def _needless_training(result: WayComparison) -> str:
    if len(result.ranked) > 1 and AS_GIVEN in (result.best, *result.ties):
        return " No training is shown to beat the given weights, programmed as they are."
    return ""


def _rows(result: WayComparison) -> Iterator[Row]:
    figures = "error", "accuracy", "yield", "passes", "time", "energy", "η", "σ", "outside"
    yield "way", *figures, "worst corner"
    for way in result.ways:
        costs = (("time", way.time), ("energy", way.energy))
        study = result.studies.get(way.name)
        volts = study and way.sigma and physical_form(study, "learner.sigma", way.sigma, 3)
        yield (
            way.name,
            with_error(way.error, way.error_sem, result.study.source.loss.digits()),
            percent(way.accuracy, way.accuracy_sem),
            percent(way.fraction),
            number(way.passes, 3),
            *(UNKNOWN if amount is None else cost_text(name, amount) for name, amount in costs),
            number(way.eta, 3),
            volts or number(way.sigma, 3),
            percent(way.outside if any(each.outside for each in result.ways) else None),
            way.corner or UNKNOWN,
        )


def _without_empty_columns(rows: list[Row]) -> list[Row]:
    columns = [each for each in zip(*rows, strict=True) if set(each[1:]) != {UNKNOWN}]
    return list(zip(*columns, strict=True))


def _notes(result: WayComparison) -> Iterator[str]:
    alike: dict[str, list[str]] = {}
    for way in result.ways:
        lost = f"{plural(way.diverged, 'die')} diverged, and the error is that of the others."
        alike.setdefault(f"{way.note} {lost * bool(way.diverged)}".strip(), []).append(way.name)
    yield from (f"{', '.join(names)}: {note}" for note, names in alike.items() if note)
    if any(each.outside for each in result.ways):
        yield "`outside` is the share of the cells that programming left outside its window."
    if limits := ", ".join(" ".join(each) for each in spec_limits(result.study)):
        yield f"The yield is the share of dies with {limits}. It is no sign-off: use `yield`."
    beside = [name for name in _OFF_CHIP if name in result.die_errors]
    if beside:
        has_costs = any(each.time is not None or each.energy is not None for each in result.ways)
        cost = ", at no cost" * has_costs
        yield f"For {listed(beside)}, a processor makes an exact backward pass{cost}."


def draw(result: WayComparison, figure: "Figure") -> None:
    ways = [each for each in result.ways if each.name in result.die_errors]
    costs = [name for name in ("time", "energy") if any(getattr(each, name) for each in ways)]
    figure.set_size_inches(WIDE if costs else SIZE)
    grid = figure.add_gridspec(1, 1 + len(costs), width_ratios=[3] + [1] * len(costs))
    _draw_dies(figure.add_subplot(grid[0]), result, ways)
    for column, name in enumerate(costs, 1):
        _draw_cost(figure.add_subplot(grid[column]), name, ways)


def _draw_dies(axes: "Axes", result: WayComparison, ways: list[WayResult]) -> None:
    study, by_accuracy = result.study, result.by_accuracy
    scale, figures = (100, result.die_accuracies) if by_accuracy else (1, result.die_errors)
    for place, way in enumerate(ways):
        values, is_first = scale * figures[way.name], not place
        dots = values[:MOST_DOTS]
        spread = place + np.linspace(-0.25, 0.25, len(dots))
        axes.plot(dots, spread, ".", color=BLUE, alpha=0.45, label="a die" * is_first)
        mean = mean_of(values[np.isfinite(values)]).value
        axes.vlines(mean, place - 0.35, place + 0.35, BLACK, label="mean" * is_first)
    limit = study.spec.accuracy if by_accuracy else study.error_limit
    if limit is not None:
        axes.axvline(scale * limit, color=GREEN, linestyle=":", label="specification")
    if not by_accuracy and all(np.all(~(each <= 0)) for each in figures.values()):
        axes.set_xscale("log")
    axes.set_yticks(range(len(ways)), [literal(each.name) for each in ways])
    axes.set(xlabel="accuracy, %" if by_accuracy else "error", ylim=(len(ways) - 0.5, -0.5))
    axes.set_title(_title(result))
    axes.legend()


def _draw_cost(axes: "Axes", name: str, ways: list[WayResult]) -> None:
    amounts = [getattr(each, name) or 0.0 for each in ways]
    bars = axes.barh(range(len(ways)), amounts, 0.5, color=BLUE)
    axes.bar_label(bars, [cost_text(name, each) for each in amounts], padding=3, fontsize=9)
    axes.set(xticks=[], yticks=[], xlim=(0, 1.6 * max(amounts)), ylim=(len(ways) - 0.5, -0.5))
    axes.set_title(f"{name} of a die")
    axes.spines["bottom"].set_visible(False)
