"""What the theory says of a study, whichever method found it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.errors import InputError
from vlsi_sim.theory.accuracy import FAILURES, strictly
from vlsi_sim.theory.die import Array, Outcome, Steps, WeightMoments

Method = Literal["closed form", "moment recursion", "ideal-chip reference", "none"]


class Solver(Protocol):
    """Exact results for some dies. Its η has the loop gain in it."""

    eta_max_per_die: Array
    single_exponential: bool

    def eta_fastest(self) -> float: ...

    def eta_best(self) -> float:
        """The η with the least mean residual, for dies whose weights or teacher wander."""

    def at(self, eta: float) -> Outcome: ...

    def curve(self, start: WeightMoments, eta: float, steps: Steps) -> Array: ...

    def initial_error(self, start: WeightMoments) -> float: ...

    def settled(self, eta: float) -> Iterator[WeightMoments]:
        """Each die's weights in the long run. How the variance is shared out is an estimate."""


ABOUT_HALF = 0.6


def kept_safe(fastest: float, bound: float) -> float:
    """Unequal inputs put the fastest η just under the bound, where the residual has no limit."""
    return bound / 2 if fastest > ABOUT_HALF * bound else fastest


@dataclass(frozen=True, eq=False)
class Theory:
    """Predictions for a study at any η and step. What cannot be predicted is NaN."""

    method: Method
    reason: str | None
    """Why the numbers are not exact, and what they are instead."""
    dies: NDArray[np.int64]
    """The dies solved: the first few of the study's, or just die 0 when all are alike."""
    varies: bool
    """Whether mismatch, or a teacher that matters, makes the dies differ."""
    _solver: Solver | None = field(default=None, repr=False)
    _start: Callable[[], WeightMoments] | None = field(default=None, repr=False)
    _gain: float = field(default=1.0, repr=False)
    """The loop gain: the solver's η is the study's times this."""
    note: str | None = None
    """What an exact result takes for granted."""

    @classmethod
    def unavailable(cls, reason: str) -> "Theory":
        return cls("none", reason, np.arange(1), False)

    @property
    def exact(self) -> bool:
        return self.reason is None

    @property
    def available(self) -> bool:
        return self._solver is not None

    @property
    def eta_max_per_die(self) -> Array:
        return self._solver.eta_max_per_die / self._gain if self._solver else self._unknown()

    @cached_property
    def eta_max(self) -> float:
        """The η below which the mean error stays bounded on every die solved."""
        return float(self.eta_max_per_die.min())

    @cached_property
    def eta_fastest(self) -> float:
        """The one η that makes the slowest die fastest. It is 0 when no η is stable."""
        if self._solver is not None:
            with suppress(*FAILURES), strictly():
                return self._solver.eta_fastest() / self._gain
        return np.nan

    @property
    def eta_safe(self) -> float:
        """The fastest η, kept to about half the bound."""
        return kept_safe(self.eta_fastest, self.eta_max)

    @cached_property
    def eta_best(self) -> float:
        """The one η with the least mean residual. Ask only where the teacher drifts."""
        if self._solver is not None:
            with suppress(*FAILURES), strictly():
                return self._solver.eta_best() / self._gain
        return np.nan

    @property
    def single_exponential(self) -> bool:
        """Whether E[E(t+1) | W] = α·E(t) + (1 − α)·residual. Only a closed form claims it."""
        return self._solver is not None and self._solver.single_exponential

    @cached_property
    def _first_weights(self) -> WeightMoments:
        assert self._start is not None
        return self._start()

    @cached_property
    def initial_error(self) -> float:
        """The mean reported error before the first step."""
        if self._solver is not None:
            with suppress(InputError):  # A shared teacher that is too large to draw.
                return self._solver.initial_error(self._first_weights)
        return np.nan

    def at(self, eta: float) -> Outcome:
        """The speed and the residual of each die at this η."""
        if self._solver is not None and eta > 0:
            with suppress(*FAILURES), strictly():
                return self._solver.at(self._gain * float(eta))
        elif self._solver is not None and eta == 0:  # The fastest η of a chip that cannot learn.
            return Outcome(np.zeros(len(self.dies)), *np.full((2, len(self.dies)), np.inf))
        return Outcome(self._unknown(), self._unknown(), self._unknown())

    def curve(self, eta: float, steps: Sequence[int] | NDArray[np.integer]) -> Array:
        """The mean reported error of each die (rows) after each number of steps (columns)."""
        counts = np.asarray(steps, dtype=np.int64).reshape(-1)
        if np.any(counts < 0):
            raise ValueError("steps must be 0 or more")
        if self._solver is not None and eta >= 0:
            if eta == 0:  # The fastest η of a chip that cannot learn: it stays where it starts.
                eta, counts = 1.0, np.zeros_like(counts)
            with suppress(InputError, *FAILURES), strictly():
                return self._solver.curve(self._first_weights, self._gain * float(eta), counts)
        return np.full((len(self.dies), len(counts)), np.nan)

    def _unknown(self) -> Array:
        return np.full(len(self.dies), np.nan)
