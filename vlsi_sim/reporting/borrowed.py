"""Lets every reporter draw on a user's axes, though each lays out a whole figure."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vlsi_sim.errors import InputError, brief


class BorrowedFigure(Figure):
    """A figure whose first panels are the user's axes. Any others are its own, and never shown.

    So its size and layout are its own too, and the user's figure keeps theirs.
    """

    def __init__(self, ax: object) -> None:
        self._lent: list[Axes] = []
        super().__init__()
        is_many = isinstance(ax, Iterable) and not isinstance(ax, str)
        self._spare: list[Axes] = list(np.array(ax if is_many else [ax], object).flat)
        if not self._spare or not all(isinstance(each, Axes) for each in self._spare):
            raise InputError(f"ax = {brief(ax)}: must be Matplotlib axes, or a list of them")
        self.owner: Figure = self._spare[0].figure.figure

    @property  # type: ignore[misc]
    def axes(self) -> list[Axes]:  # type: ignore[override]
        return [*self._lent, *super().axes]

    def add_subplot(self, *place: Any, **options: Any) -> Any:
        if not self._spare:
            return super().add_subplot(*place)  # Sharing an axis would move the user's limits.
        self._lent.append(axes := self._spare.pop(0))
        for name in ("sharex", "sharey"):
            if options.get(name) is not None:
                getattr(axes, name)(options[name])
        return axes

    def suptitle(self, t: str, **options: Any) -> Any:
        first = self._lent[0]
        title = "\n".join(filter(None, [t, first.get_title("left")]))
        return first.set_title(title, loc="left", fontsize=options.get("fontsize"))

    def legend(self, *entries: Any, **options: Any) -> Any:
        return self._lent[0].legend(*entries, frameon=True)

    def colorbar(self, mappable: Any, cax: Any = None, ax: Any = None, **options: Any) -> Any:  # type: ignore[override]
        beside = [each for each in np.ravel(ax or mappable.axes) if each in self._lent]
        return beside[0].figure.colorbar(mappable, ax=beside, **options) if beside else None
