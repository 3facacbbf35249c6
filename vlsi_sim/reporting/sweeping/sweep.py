"""Presents a sweep."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from vlsi_sim.analysis.sweeping.recorded import CHECKPOINT
from vlsi_sim.analysis.sweeping.result import Summary, SweepResult
from vlsi_sim.errors import InputError, plural
from vlsi_sim.reporting.common.layout import (
    Row,
    detail,
    number,
    page,
    paragraph,
    percent,
    section,
    with_error,
)
from vlsi_sim.reporting.common.settings import assumed_rows, headline, listing, setting_rows
from vlsi_sim.reporting.common.verdict import LEADS, sentences
from vlsi_sim.reporting.common.volts import in_volts, rms_form
from vlsi_sim.reporting.sweeping.axes import common_study, label, place
from vlsi_sim.runs.plan import GIVEN
from vlsi_sim.tasks.loss import SQUARED
from vlsi_sim.verdicts.rules import MEAN_ONLY

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 40

Point = dict[str, Any]


def describe(result: Summary) -> str:
    data = result.data
    return page(
        paragraph(" ".join([_answer(data), *_cautions(data)])),
        _spec_line(data),
        _points(data) if data.points <= MOST_ROWS else section("Swept", _extents(data)),
        _settings(data),
        _origin(data),
    )


def draw(result: Summary, figure: "Figure") -> None:
    from vlsi_sim.reporting.sweeping.panels import draw_panels

    draw_panels(result.data._as_judged().drop_dims(CHECKPOINT, errors="ignore"), figure)


def _answer(data: SweepResult) -> str:
    best = data._as_judged().best
    how = f"{'predicted' if data.theory_only else 'measured'} {data._judged_by}"
    corners = data.sizes.get("corner", 1)
    if best is None:
        worst = f" Corner {data.worst_corner} does worst." * (corners > 1)
        everywhere = " at every corner" * (corners > 1)
        subject = "setting" if corners > 1 else "point"
        return f"No {subject} has a {how} that can be relied on{everywhere}.{worst}"
    residual = with_error(best["residual"], best.get("residual_sem"), _digits(data))
    if (study := common_study(data)) is not None:
        residual += in_volts(study, best["residual"])
    residual += "" if best.get("status", "settled") == "settled" else f" ({best['status']})"
    counted = f" The yield there is {percent(best['yield'])}." if _has_yield(data) else ""
    axes = [name for name in data.dimensions if name != "corner" or corners == 1]
    where = place(data, {name: best[name] for name in axes})
    if data.points == 1:
        return f"The {how} is {residual}.{counted}"
    if corners == 1:
        lead = f"The least {how} of {data.points:,} points"
        return f"{lead} is {residual}, at {where}.{counted}"
    lead = f"The worst of {corners} corners is {best['corner']}, with a {how} of"
    if data.points == corners:
        return f"{lead} {residual}.{counted}"
    return f"Judged at its worst corner, the best setting is {where}. {lead} {residual}.{counted}"


def _has_yield(data: SweepResult) -> bool:
    return "yield" in data and bool(data["yield"].notnull().any())


def _cautions(data: SweepResult) -> Iterator[str]:
    def at(flags: Any) -> str:
        count = int(flags.sum())
        return plural(count, "point") if count else ""

    if where := at(data["stable"] == 0):
        yield f"Theory finds {where} unstable."
    if not data.theory_only:
        if where := at(data["diverged"] > 0):
            yield f"Dies diverged at {where}, so the residual there counts as infinite."
        if where := at(data["status"].isin(["still falling", "still rising"])):
            yield f"The error had not settled at {where}."
        if where := at(data["status"] == "did not learn"):
            yield f"The chip did not learn at {where}."
    if where := at(~data["exact"]):
        yield f"No exact theory covers {where}."
        if data.theory_only:
            yield f"At the first: {data['reason'].to_numpy()[~data['exact'].to_numpy()][0]}"


def _spec_line(data: SweepResult) -> str:
    if data.decision is None:
        return ""
    met = int((data["within_spec"] == 1).sum())
    lead = (
        f"{LEADS[data.decision]} the specification: {met:,} of {plural(data.points, 'point')} pass"
    )
    grounds = [each for each in data.findings if each.message not in data.warnings]
    return paragraph(" ".join([f"{lead}.", *sentences([*grounds, MEAN_ONLY])]))


def _points(data: SweepResult) -> str:
    flat = {str(name): data[name].to_numpy().ravel().tolist() for name in data.data_vars}
    columns = _columns(data)
    rows: list[Row] = [(*data.dimensions, *columns)]
    for index, position in enumerate(np.ndindex(data["residual"].shape)):
        point = {name: values[index] for name, values in flat.items()}
        pairs = zip(data.dimensions, position, strict=True)
        labels = [label(data[name], data[name].to_numpy()[each]) for name, each in pairs]
        rows.append((*labels, *(cell(point) for cell in columns.values())))
    return section("Points" if data.theory_only else "Points, ± one standard error", rows)


def _digits(data: SweepResult) -> int:
    return (study.task.judged_by if (study := common_study(data)) else SQUARED).digits()


def _columns(data: SweepResult) -> dict[str, Callable[[Point], str]]:
    columns: dict[str, Callable[[Point], str]] = {}
    if "learner.eta" not in data.dimensions:
        columns["η"] = lambda point: number(point["eta"])
    if data["exact"].any():
        columns["η bound"] = lambda point: number(point["eta_max"])
    if data.theory_only or (data["method"] != "none").any():
        columns["predicted"] = _predicted
    if not data.theory_only:
        digits = _digits(data)
        columns["measured"] = lambda at: with_error(at["residual"], at["residual_sem"], digits)
    if data._judged_by != "residual":
        columns[data._judged_by] = lambda point: with_error(*_judged(point))
    if (study := common_study(data)) is not None and rms_form(study, 1.0):
        columns["rms"] = lambda point: rms_form(study, _judged(point)[0]) or ""
    if not data.theory_only:
        if data["accuracy"].notnull().any():
            columns["accuracy"] = lambda point: percent(point["accuracy"], point["accuracy_sem"])
        if _has_yield(data):
            columns["yield"] = lambda point: percent(point["yield"])
            columns["frozen"] = lambda point: percent(point["frozen_yield"])
        columns["steps"] = lambda point: f"{point['steps']:,}"
        columns["status"] = _status
    if data["within_spec"].notnull().any():
        columns["spec"] = _against_the_spec
    return columns


def _against_the_spec(point: Point) -> str:
    if point.get("outcome") == "undecided":
        return "undecided"
    return {1: "meets", 0: "MISSES"}.get(point["within_spec"], "")


def _judged(point: Point) -> tuple[float, float | None]:
    name = "residual" if np.isnan(point.get("worst_error", np.nan)) else "worst_error"
    return point[name], point.get(f"{name}_sem")


def _predicted(point: Point) -> str:
    if point["exact"]:
        return "unstable" if point["stable"] == 0 else number(point["predicted_residual"])
    reference = point["reference_residual"]
    return "no theory" if np.isnan(reference) else f"(reference chip: {number(reference)})"


def _status(point: Point) -> str:
    diverged = point["diverged"]
    return f"{diverged:,} of {point['dies']:,} diverged" if diverged else str(point["status"])


def _extents(data: SweepResult) -> Iterator[Row]:
    for name, values in data.coordinates.items():
        ends = (label(data[name], values[end]) for end in (0, -1))
        yield name, f"{len(values):,} values, from {' to '.join(ends)}"


def _settings(data: SweepResult) -> str:
    # A file from another machine may name a chip or a data set that this one lacks.
    with suppress(InputError):
        study = data.study
        swept = {axis.path for axis in study.sweep.axes}
        rows = [*setting_rows(study, GIVEN, GIVEN), *assumed_rows(study)]
        rows = [_noting(row, swept) for row in rows if row[0] not in swept]
        corners = [
            (name, ", ".join(f"{path} = {value}" for path, value in changes.items()) or "no change")
            for name, changes in study.sweep.corners
        ]
        title = f"Study, before the sweep's changes: {headline(study)}"
        return page(listing(title, study, rows), detail(section("Corners", corners)))
    return ""


def _noting(row: Row, swept: set[str]) -> Row:
    parts = [path.removeprefix(f"{row[0]}.") for path in swept if path.startswith(f"{row[0]}.")]
    return (row[0], f"{row[1]}; swept: {', '.join(sorted(parts))}") if parts else row


def _origin(data: SweepResult) -> str:
    source = data.encoding.get("source")
    return f"Kept in {source}. Points computed this time: {data.computed:,}." if source else ""
