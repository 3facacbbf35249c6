"""The look that all plots share."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which readers with any colour vision can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7"
GREY, BLACK = "#8C8C8C", "#1A1A1A"
RULE_COLOURS = {"gradient": GREEN, "node": BLUE, "weight": RED}

SIZE = (7.2, 4.4)
WIDE = (10.5, 4.2)
FAR_ABOVE = 20
SETTINGS: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.formatter.use_mathtext": True,
    "grid.color": "#E8E8E8",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "font.size": 10,
}


def literal(text: str) -> str:
    """Users' text, which Matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")


def limit_log_axis(axes: "Axes", values: ArrayLike, highest: float = math.inf) -> None:
    """Fit a logarithmic y axis to these values, whatever else is drawn and however it diverges.

    A plant's costs may be negative, and then get a linear one.
    """
    array = np.asarray(values, float)
    array = array[np.isfinite(array)]
    if (array < 0).any():
        # Costs that are far above the rest are those of a die that diverges.
        low, high = array.min(), array.max()
        high = min(high, low + FAR_ABOVE * max(np.median(array) - low, -low))
        margin = 0.05 * (high - low or -low)
        axes.set_ylim(low - margin, high + margin)
    elif len(shown := array[array > 0]):
        high = min(shown.max(), highest)
        axes.set_ylim(min(shown.min(), high) / 2, high * 2)
        axes.set_yscale("log")


def show_message(axes: "Axes", text: str) -> None:
    """Write a message in place of a plot that has nothing to show."""
    axes.set_axis_off()
    axes.text(0.5, 0.5, literal(text), ha="center", va="center", wrap=True)


def add_legend(axes: "Axes") -> None:
    """A legend, unless nothing is labelled, of which Matplotlib would warn."""
    if axes.get_legend_handles_labels()[0]:
        axes.legend()
