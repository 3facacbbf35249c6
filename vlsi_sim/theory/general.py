"""Exact results for any dies on which the moment recursion closes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from vlsi_sim.support.blas import one_blas_thread
from vlsi_sim.theory.affine.forward import ForwardPath
from vlsi_sim.theory.affine.step import AffineRecursion
from vlsi_sim.theory.die import Array, LinearDie, Outcome, Steps, WeightMoments, fill
from vlsi_sim.theory.recursion import Recursion
from vlsi_sim.theory.subspace import Subspace
from vlsi_sim.theory.transient import ProjectedCurve, learning_curve
from vlsi_sim.theory.uniform.node import NodeRecursion, uniform_error


def recursion_of(die: LinearDie) -> Recursion:
    return NodeRecursion(die) if die.is_separable else AffineRecursion(die)


def _unreported(fraction: float) -> None:
    """Report nothing."""


class GeneralSolver:
    """The solver of the moment recursion.

    Every answer starts from a fresh subspace, so none depends on what was asked before.
    """

    @one_blas_thread()
    def __init__(
        self, dies: Sequence[LinearDie], report: Callable[[float], None] = _unreported
    ) -> None:
        self.dies, bounds = dies, []
        for index, die in enumerate(dies):
            report(index / len(dies))
            bounds.append(Subspace(recursion_of(die)).eta_max())
        self.eta_max_per_die = np.array(bounds)
        self.single_exponential = False
        self._outcomes: dict[float, Outcome] = {}
        self._curves: tuple[float, WeightMoments, list[ProjectedCurve]] | None = None

    @one_blas_thread()
    def eta_fastest(self) -> float:
        """The fastest η of the dies known to be slowest, once no other die proves slower."""
        bound = float(self.eta_max_per_die.min())
        if bound == 0:
            return 0.0
        candidates, slowest = {}, int(self.eta_max_per_die.argmin())
        while slowest not in candidates:
            candidates[slowest] = Subspace(recursion_of(self.dies[slowest]))
            eta = _peak(lambda eta: eta * min(die.decay(eta) for die in candidates.values()), bound)
            if len(self.dies) > 1:
                slowest = int(self.at(eta).rate.argmin())
        return eta

    @one_blas_thread()
    def at(self, eta: float) -> Outcome:
        outcome = self._outcomes.get(eta)
        if outcome is None:
            columns = np.array([_settle(recursion_of(die), eta) for die in self.dies]).T
            columns.flags.writeable = False
            outcome = self._outcomes[eta] = Outcome(*columns)
        return outcome

    @one_blas_thread()
    def curve(self, start: WeightMoments, eta: float, steps: Steps) -> Array:
        """Each die's errors. The last η's curves are kept, since a result asks several times."""
        kept = self._curves
        if kept is None or kept[0] != eta or kept[1] is not start:
            curves = [learning_curve(recursion_of(die), start, eta) for die in self.dies]
            kept = self._curves = eta, start, curves
        return np.array([curve.at(steps) for curve in kept[2]])

    def settled(self, eta: float) -> Iterator[WeightMoments]:
        for die, residual in zip(self.dies, self.at(eta).residual, strict=True):
            with one_blas_thread():
                recursion = AffineRecursion(replace(die, hold=0.0))
                before = sum(_settle(recursion, eta)[1:]) if die.hold else residual
                weights = _settled(recursion, eta, before)
            yield weights

    def initial_error(self, start: WeightMoments) -> float:
        mean = fill(start.mean, self.dies[0].shape)
        errors = [
            uniform_error(die, mean, start.variance)
            if die.is_separable
            else ForwardPath(die).error(mean, start.variance)
            for die in self.dies
        ]
        return float(np.mean(errors))


def _settle(recursion: Recursion, eta: float) -> tuple[float, float, float]:
    """The rate, bias and fluctuation of one die."""
    space, update = Subspace(recursion), recursion.at(eta)
    rate = eta * space.decay(eta)
    if rate <= 0 or (recursion.leaked is None and recursion.slowest <= 0):
        return min(rate, 0.0), np.inf, np.inf
    centre, cost = update.fixed_point(), space.accumulated_error(eta)
    bias = recursion.error(centre) + float(cost @ recursion.writes) / eta
    return rate, bias, max(eta * float(cost @ update.second_moment(centre)), 0.0)


def _settled(recursion: AffineRecursion, eta: float, residual: float) -> WeightMoments:
    """The settled weights: the exact mean, and the mean step's variances scaled to the residual."""
    update = recursion.at(eta)
    centre = update.fixed_point()
    source = eta * update.second_moment(centre) + recursion.writes / eta
    moment = update.mean_step.scatter(recursion.shaped(source))
    error = float(recursion.error_form @ moment.ravel())
    scale = max((residual - recursion.error(centre)) / error, 1.0) if error > 0 else 1.0
    return WeightMoments(centre, scale * np.maximum(recursion.layout.diagonal(moment), 0))


def _peak(rate: Callable[[float], float], bound: float) -> float:
    """Where the rate is greatest, between 0 and the bound."""
    from scipy.optimize import minimize_scalar

    found = minimize_scalar(
        lambda share: -rate(share * bound), bounds=(0, 1), method="bounded", options={"xatol": 1e-7}
    )
    eta, best = float(found.x * bound), float(-found.fun)
    # A smooth peak is too flat for comparisons to place it finely, but a parabola can.
    step = 1e-4 * min(eta, bound - eta)
    below, above = rate(eta - step), rate(eta + step)
    if below + above < 2 * best:
        vertex = eta + step * (above - below) / (2 * (2 * best - below - above))
        if abs(vertex - eta) < step and rate(vertex) >= best * (1 - 1e-11):
            return vertex
    return eta
