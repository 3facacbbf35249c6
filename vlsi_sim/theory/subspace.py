"""Solves for G = leaked/η + drift − η·noise within a subspace that grows until it suffices.

One step multiplies Y by I − η·G. Working with G keeps 1 − α precise however small η is. Each
answer comes from small projected matrices and is then checked against the true G. What is left
over, passed through the inverse of the drift, joins the subspace: Davidson's method.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.theory.accuracy import UnsolvedError, norm
from vlsi_sim.theory.die import Array
from vlsi_sim.theory.recursion import Recursion

WHOLE_SPACE = 100
"""The most coordinates for which the subspace is everything from the start."""
TOLERANCE = 1e-12
"""What may be left over, relative to the terms that should cancel."""
ROUNDING = 1e-15
"""What rounding leaves over, relative to the largest images. No iteration gets below it."""
WORST_CONDITION = 1e9
"""The condition past which rounding reaches the seventh digit of the slowest mode."""
MOST_VECTORS = 300
MOST_BYTES = 650e6
RECURSION_BYTES = 20_000
RESTART_AT, RESTART_WITH = 48, 20
KEPT_ANSWERS = 6
"""The slowest modes at earlier η that survive a restart, since a search's next is nearly one."""
MOST_ITERATIONS = 1000
STALLED_AFTER, HOPELESS_AFTER = 8, 100
"""Iterations in which the leftover has not halved."""
STALLED_TOLERANCE, STEADY = 1e-6, 1e-7
"""How large a stalled leftover may be, and the fraction by which the answer may move meanwhile.

It stalls where means of b and g far above σ magnify rounding twice over.
"""


class _Modes(NamedTuple):
    """The slowest mode of the projected problem, (drift − eta·noise)·Y = decay·Y, and others."""

    eta: complex
    decay: complex
    vectors: NDArray[Any]
    """Columns of coordinates, slowest first."""


class Subspace:
    """Orthonormal forms, with their images under `drift` and `noise`."""

    def __init__(self, recursion: Recursion) -> None:
        self.recursion, size = recursion, len(recursion.error_form)
        self.is_whole = size <= WHOLE_SPACE
        parts = 2 if recursion.leaked is None else 3
        self.capacity = min(size, MOST_VECTORS, int(MOST_BYTES / (8 * 3 * size)))
        self.count = 0
        self._forms = np.empty((3, self.capacity, size))
        self._projected = np.empty((parts, self.capacity, self.capacity))
        self._answers = np.zeros((self.capacity, KEPT_ANSWERS))
        """Columns of coordinates, the latest first."""
        self._stretches = np.zeros(parts)
        """The norm of all images under each part of G, which is how it magnifies rounding."""
        if self.is_whole:
            kept, forms = np.linalg.eigh([recursion.symmetric(axis) for axis in np.eye(size)])
            for form in forms.T[kept > 0.5]:
                self._append(form)
        else:
            self.add(recursion.first_form)

    @property
    def basis(self) -> Array:
        return self._forms[0, : self.count]

    @property
    def nbytes(self) -> int:
        """About what it holds, with its recursion."""
        return RECURSION_BYTES + self._forms.nbytes + self._projected.nbytes

    @property
    def _parts(self) -> Array:
        return self._projected[:, : self.count, : self.count]

    def generator(self, eta: float) -> Array:
        drift, noise, *leaked = self._parts
        return np.asarray(drift - eta * noise + leaked[0] / eta if leaked else drift - eta * noise)

    def eta_max(self) -> float:
        """The η at which G becomes singular, or 0 if the mean of W itself is unstable."""
        if self.recursion.leaked is not None:
            bound = self._root_of_decay()
        else:
            is_stable = self.recursion.slowest > 0
            bound = self._converge(self._marginal_modes).eta.real if is_stable else 0.0
        if self.condition(bound or 1.0) > WORST_CONDITION:
            raise UnsolvedError
        return bound

    def _root_of_decay(self) -> float:
        """The bound with a leak, where G is not linear in η, so that it is no eigenvalue."""
        from scipy.optimize import brentq

        drift, noise, leaked = (norm(part) for part in self._parts)
        low = high = drift / noise + float(np.sqrt(leaked / noise))
        while self.decay(high) > 0:
            low, high = high, 2 * high
        lowest = high / WORST_CONDITION**2
        while self.decay(low) <= 0:
            low, high = low / 2, low
            if low < lowest:
                return 0.0
        return float(brentq(self.decay, low, high, xtol=1e-11 * low))

    def condition(self, eta: float) -> float:
        """About how many times faster the fastest mode drifts than the slowest."""
        slowest = abs(self.recursion.at(eta).slowest)
        return float(np.linalg.norm(self._parts[0], 2)) / slowest if slowest else 1.0

    def decay(self, eta: float, may_forget: bool = True) -> float:
        """The least eigenvalue of G, so that α = 1 − η·decay. It is real, by Perron's theorem."""
        return self._converge(lambda: self._modes_at(eta), may_forget).decay.real

    def accumulated_error(self, eta: float) -> Array:
        """G⁻¹ times the error's form: η times the sum of all later errors. For a stable η."""
        for _ in range(MOST_ITERATIONS):
            coordinates, leftover = self._resolve(eta, 0.0)
            if self._is_negligible(leftover, coordinates, eta):
                return coordinates @ self.basis
            self._improve(leftover, eta, 0.0)
        raise UnsolvedError

    def sample(self, eta: float, shift: float) -> None:
        """Take in more of (G − shift)⁻¹ times the error's form, for a shift below the decay."""
        coordinates, leftover = self._resolve(eta, shift)
        if not self._is_negligible(leftover, coordinates, eta):
            self._improve(leftover, eta, shift)

    def _resolve(self, eta: float, shift: float) -> tuple[Array, Array]:
        target = self.recursion.error_form
        shifted = self.generator(eta) - shift * np.eye(self.count)
        coordinates = np.linalg.solve(shifted, self.basis @ target).astype(float)
        return coordinates, self._shifted_image(coordinates, eta, shift) - target

    def _shifted_image(
        self, coordinates: NDArray[Any], eta: complex, shift: complex
    ) -> NDArray[Any]:
        """(G − shift)·Y."""
        form, drift, noise = (_combined(coordinates, each[: self.count]) for each in self._forms)
        leaked = self.recursion.leaked
        own = -shift if leaked is None else leaked / eta - shift
        return np.asarray(own * form + drift - eta * noise)

    def _marginal_modes(self) -> _Modes:
        drift, noise = self._parts
        gains, vectors = np.linalg.eig(np.linalg.solve(drift, noise))
        order = np.argsort(-gains.real)
        return _Modes(complex(1 / gains[order[0]]), 0j, vectors[:, order])

    def _modes_at(self, eta: float) -> _Modes:
        decays, vectors = np.linalg.eig(self.generator(eta))
        order = np.argsort(decays.real)
        return _Modes(complex(eta), complex(decays[order[0]]), vectors[:, order])

    def _converge(self, find: Callable[[], _Modes], may_forget: bool = True) -> _Modes:
        least, first = np.inf, self.count
        stalled: list[_Modes] = []
        for _ in range(MOST_ITERATIONS):
            modes = find()
            if self.is_whole:
                return modes
            slowest, eta = modes.vectors[:, 0], abs(modes.eta)
            leftovers = self._leftovers(modes)
            if (size := max(map(norm, leftovers))) < least / 2:
                least, stalled = size, []
            stalled.append(modes)
            tolerance = STALLED_TOLERANCE if self._is_steady(stalled) else TOLERANCE
            if all(self._is_negligible(part, slowest.real, eta, tolerance) for part in leftovers):
                if self.count != first:
                    self._answers = np.roll(self._answers, 1, axis=1)
                    self._answers[: self.count, 0] = slowest.real
                return modes
            if len(stalled) > HOPELESS_AFTER:
                break
            if may_forget and self.count >= RESTART_AT:
                self._keep(modes.vectors[:, :RESTART_WITH])
            for leftover in leftovers:
                self._improve(leftover, eta, modes.decay.real)
                if len(stalled) > STALLED_AFTER:  # Relaxing it may have lost it in rounding.
                    self.add(leftover)
        raise UnsolvedError

    def _is_steady(self, history: list[_Modes]) -> bool:
        if len(history) < STALLED_AFTER:
            return False
        etas, decays = np.array([modes[:2] for modes in history[-STALLED_AFTER:]]).T
        slowest = abs(self.recursion.at(abs(etas[-1])).slowest)
        is_level = np.allclose(decays, decays[-1], STEADY, STEADY * slowest)
        return is_level and np.allclose(etas, etas[-1], rtol=STEADY, atol=0)

    def _leftovers(self, modes: _Modes) -> list[Array]:
        """(G − decay)·Y for the slowest mode: its real part, and its imaginary part if any."""
        slowest, eta, decay = modes.vectors[:, 0], modes.eta, modes.decay
        if not (slowest.imag.any() or eta.imag or decay.imag):
            return [self._shifted_image(slowest.real, eta.real, decay.real)]
        leftover = self._shifted_image(slowest, eta, decay)
        return [leftover.real.copy(), leftover.imag.copy()]

    def _is_negligible(
        self, leftover: Array, coordinates: Array, eta: float, tolerance: float = TOLERANCE
    ) -> bool:
        if self.is_whole:
            return True
        sizes = np.array([1, eta] if self.recursion.leaked is None else [1, eta, 1 / eta])
        cancelled = float(sizes @ [norm(image) for image in self._parts @ coordinates])
        rounded = float(self._stretches @ sizes) * norm(coordinates)
        return norm(leftover) <= tolerance * cancelled + ROUNDING * rounded

    def _improve(self, leftover: Array, eta: float, shift: float) -> None:
        # E[JᵀYJ] is at least J̄ᵀYJ̄, which keeps the true decay this far below `slowest`.
        update = self.recursion.at(eta)
        slowest = update.slowest
        margin = max(eta * slowest**2 / 4, 1e-10 * max(abs(slowest), abs(shift)), 1e-300)
        if not self.add(update.relax(leftover, min(shift, slowest - margin))):
            self.add(leftover)

    def add(self, form: Array) -> bool:
        """Append the part of a form that is new, unless that is lost in rounding."""
        before = norm(form)
        form = self.recursion.symmetric(form - self.basis @ form @ self.basis)
        if norm(form) < before / np.sqrt(2):  # Only then can its rounding errors have grown.
            form -= self.basis @ form @ self.basis
        if not norm(form) > 1e-13 * before:
            return False
        self._append(form / norm(form))
        return True

    def _append(self, form: Array) -> None:
        new = self.count
        if new == self.capacity:
            raise UnsolvedError
        images = [self.recursion.drift(form), self.recursion.noise(form)]
        self._forms[:, new] = form, *images
        if self.recursion.leaked is not None:
            images.append(self.recursion.leaked * form)
        self._stretches = np.hypot(self._stretches, [norm(image) for image in images])
        self.count += 1
        parts = self._parts
        parts[:, :, new] = [self.basis @ image for image in images]
        parts[:2, new, :new] = [earlier[:new] @ form for earlier in self._forms[1:]]
        parts[2:, new] = parts[2:, :, new]  # A leak acts element by element, so it is symmetric.

    def _keep(self, vectors: NDArray[Any]) -> None:
        """Shrink to the span of these coordinates."""
        old = self.count
        wanted = np.hstack([vectors.real, vectors.imag, self._answers[:old]])
        directions, strengths, _ = np.linalg.svd(wanted, False)
        kept = directions[:, strengths > 1e-14]
        self.count = new = kept.shape[1]
        self._answers[:new], self._answers[new:] = kept.T @ self._answers[:old], 0.0
        for forms in self._forms:
            forms[:new] = kept.T @ forms[:old]
        self._projected[:, :new, :new] = kept.T @ self._projected[:, :old, :old] @ kept


def _combined(coordinates: NDArray[Any], forms: Array) -> NDArray[Any]:
    """coordinates·forms, without a complex copy of the forms."""
    combined = coordinates.real.copy() @ forms
    if np.iscomplexobj(coordinates):
        combined = combined + 1j * (coordinates.imag.copy() @ forms)
    return np.asarray(combined)
