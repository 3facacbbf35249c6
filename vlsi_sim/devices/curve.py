"""A user's own response, measured or computed, as a lookup table."""

from collections.abc import Callable
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from vlsi_sim.devices.component import Component
from vlsi_sim.devices.values import Vector
from vlsi_sim.errors import FieldError


class Curve(Component):
    """Straight lines between points, and level beyond the first and the last."""

    x: Vector = Field(description="Rising positions")
    y: Vector = Field(description="The response at each position")

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        if len(self.x) < 2 or np.any(np.diff(self.x) <= 0):
            raise FieldError("x", self.x, "must have two or more values, each above the last")
        if len(self.y) != len(self.x):
            raise FieldError("y", self.y, f"has {len(self.y)} values, but x has {len(self.x)}")
        return self

    @classmethod
    def of(
        cls, function: Callable[[float], float], low: float, high: float, points: int = 4097
    ) -> Self:
        """Tabulate a function of one number at evenly spaced points."""
        x = np.linspace(low, high, points).tolist()
        return cls(x=x, y=[function(position) for position in x])
