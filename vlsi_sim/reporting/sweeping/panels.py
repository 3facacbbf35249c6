"""Lays out a sweep's plot: curves or a map, and a panel for each value of any further axis."""

import math
from itertools import islice, product
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from vlsi_sim.analysis.sweeping.result import SweepResult
from vlsi_sim.errors import plural
from vlsi_sim.reporting.common.style import SIZE, literal, show_message
from vlsi_sim.reporting.common.volts import error_text, rms_form
from vlsi_sim.reporting.sweeping.axes import common_study, is_numeric, place
from vlsi_sim.reporting.sweeping.curves import COLOURS, Keys, draw_curves
from vlsi_sim.reporting.sweeping.map import colour_scale, draw_map
from vlsi_sim.runs.plan import GIVEN, NOT_NEEDED

MOST_PANELS = 12
PANEL_SIZE = (4.0, 3.3)


def draw_panels(whole: SweepResult, figure: Figure) -> None:
    data = whole.squeeze() if whole.points > 1 else whole
    if not data.dimensions and data.coords:
        data = data.expand_dims(list(data.coords)[-1])
    if data.theory_only and not data["exact"].any():
        show_message(figure.add_subplot(), "No exact theory covers any point, so simulate them.")
        return
    # Numbers last, since they make the best axes.
    names = sorted(data.dimensions, key=lambda name: is_numeric(data[name]))
    numeric = [name for name in names if is_numeric(data[name])]
    data = data.sortby(numeric) if numeric else data
    outer, inner = names[:-2], names[-2:]
    is_map = len(inner) == 2 and (is_numeric(data[inner[0]]) or data[inner[0]].size > len(COLOURS))
    places = list(islice(product(*(data[name].to_numpy() for name in outer)), MOST_PANELS))
    panels, norm = _panels(figure, len(places)), colour_scale(data)
    keys: Keys = {}
    for axes, values in zip(panels, places, strict=True):
        chosen = dict(zip(outer, values, strict=True))
        part = data.sel(chosen).transpose(*inner)
        keys |= draw_map(axes, part, norm) if is_map else draw_curves(axes, part, data)
        axes.set_title(literal(place(data, chosen).replace(", ", "\n")), fontsize=9)
    if is_map:
        bar = figure.colorbar(panels[0].collections[0], ax=panels, label=data._judged_by, aspect=30)
        if (study := common_study(whole)) is not None and rms_form(study, 1.0):
            bar.ax.yaxis.set_major_formatter(lambda tick, _: error_text(study, tick, digits=2))
    if keys:
        columns = min(len(keys), 3 if len(panels) == 1 else 5)
        figure.legend(keys.values(), map(literal, keys), loc="outside lower center", ncols=columns)
    count = math.prod(data[name].size for name in outer)
    figure.suptitle(literal(_title(data, count)), x=0.01, ha="left", fontsize=11)


def _panels(figure: Figure, count: int) -> list[Any]:
    columns = count if count <= 3 else 2 if count == 4 else 3
    rows = math.ceil(count / columns)
    size = (columns * PANEL_SIZE[0] + 0.8, rows * PANEL_SIZE[1] + 0.9)
    figure.set_size_inches(size if count > 1 else (SIZE[0], SIZE[1] + 0.5))
    return [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _title(data: SweepResult, panels: int) -> str:
    title = "Residual by exact theory"
    if not data.theory_only:
        dies = np.unique(data["dies"])
        title = f"Measured {data._judged_by}"
        title += f" of {plural(dies[0], 'die')}" if len(dies) == 1 else ""
    if not data["eta_source"].isin([GIVEN, NOT_NEEDED]).any():
        title += ", with η chosen for each point"
    held = {str(name): each.item() for name, each in data.coords.items() if not each.ndim}
    lines = [title, place(data, held)]
    if panels > MOST_PANELS:
        lines.append(f"The first {MOST_PANELS} of {panels:,} panels; choose others with sel()")
    return "\n".join(filter(None, lines))
