"""Presents the catalogue, or one of its designs."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from vlsi_sim.analysis.catalogue import ASSUMED, CHANGED, Catalogue, Design, SourcedValue
from vlsi_sim.devices import Curve, SoftBounds, Variation
from vlsi_sim.reporting.common.layout import (
    WIDTH,
    Row,
    detail,
    page,
    paragraph,
    section,
    shortened,
    table,
)
from vlsi_sim.reporting.common.settings import setting_rows
from vlsi_sim.reporting.common.style import BLUE, GREEN, ORANGE, PURPLE, RED, show_message

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

VALUES = "Values, with * on those that are assumed. --verbose gives the origin of each."
MARKS = {ASSUMED: "*", CHANGED: " (yours)"}


def describe(result: Catalogue | Design) -> str:
    return _listing(result) if isinstance(result, Catalogue) else _in_full(result)


def _listing(catalogue: Catalogue) -> str:
    rows = [(each.name, _sourced(each), each.description) for each in catalogue.devices]
    return page(
        f'The catalogue has {len(catalogue)} designs. Start from one with base = "NAME" in [chip].',
        table([("name", "sourced", "design"), *rows]),
        "Values without a source are assumed. `vlsi-sim devices NAME` shows which those are.",
    )


def _sourced(design: Design) -> str:
    origins = Counter(setting.source for setting in design.settings)
    published = origins.total() - origins[ASSUMED] - origins[CHANGED]
    return f"{published} of {origins.total()}" if origins else "–"


def _in_full(design: Design) -> str:
    written: list[Row] = [
        (each.path, _shown(each), f"{each.source}: {each.note}") for each in design.settings
    ]
    normalised = [
        row
        for row in setting_rows(design.study)
        if row[0].startswith("chip.layers.") or _is_variation(design, row[0])
    ]
    return page(
        paragraph(f"{design.name}: {design.description}."),
        detail(
            section("As written", written),
            section("Variations as the engine takes them", normalised),
            _wrapped("Sources", (f"{name}: {source}" for name, source in design.sources.items())),
            briefly=_wrapped(VALUES, _by_table(design)),
        ),
        _wrapped("Caveats", design.caveats),
    )


def _shown(setting: SourcedValue) -> str:
    return shortened(json.dumps(setting.value, ensure_ascii=False), 40)


def _by_table(design: Design) -> Iterator[str]:
    tables: dict[str, list[str]] = {}
    for each in design.settings:
        path, _, name = each.path.rpartition(".")
        tables.setdefault(path, []).append(f"{name}={_shown(each)}{MARKS.get(each.source, '')}")
    return (f"{path}: {', '.join(values)}" for path, values in tables.items())


def _is_variation(design: Design, path: str) -> bool:
    return isinstance(design.normalised.get(path), Variation)


def _wrapped(title: str, items: Iterable[str]) -> str:
    lines = [
        textwrap.fill(item, WIDTH, initial_indent="  ", subsequent_indent="    ") for item in items
    ]
    return "\n".join([title, *lines]) if lines else ""


def draw(result: Catalogue | Design, figure: "Figure") -> None:
    """How far one pulse moves the nominal cell of each pulsed design."""
    designs = result.devices if isinstance(result, Catalogue) else (result,)
    pulsed = [design for design in designs if design.study.chip.synapse.update.pulse]
    axes = figure.subplots()
    if not pulsed:
        show_message(axes, "This design has no pulsed synapse, and so no response to draw")
        return
    for design, colour in zip(pulsed, cycle((BLUE, RED, GREEN, ORANGE, PURPLE))):
        _draw_responses(axes, design, colour)
    axes.set(title="The mean move of one pulse: up above 0, down below", xlabel="w", ylabel="Δw")
    figure.legend(loc="outside lower center", ncols=len(pulsed))


def _draw_responses(axes: "Axes", design: Design, colour: str) -> None:
    synapse = design.study.chip.synapse
    pulse, limits = synapse.update.pulse, synapse.range
    assert pulse is not None
    assert limits is not None
    weights = np.linspace(*limits, 201)
    for sign, response, bound in ((1, pulse.up, limits[1]), (-1, pulse.down, limits[0])):
        if isinstance(response, SoftBounds):
            slope = response.softness / bound if response.softness else 0.0
            moves = response.scale * (1 - slope * weights)
        else:
            assert isinstance(response, Curve)
            moves = np.interp(weights, response.x, response.y)
        label = design.name if sign > 0 else None
        axes.plot(weights, sign * pulse.step * moves, color=colour, label=label)
