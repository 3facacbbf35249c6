"""Exact results for any dies on which the moment recursion closes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from vlsi_sim.support.blas import one_blas_thread
from vlsi_sim.theory.affine.forward import ForwardPath
from vlsi_sim.theory.affine.step import AffineRecursion
from vlsi_sim.theory.alike import StandIns, are_alike, stand_ins
from vlsi_sim.theory.die import Array, LinearDie, Outcome, Steps, WeightMoments, fill, is_zero
from vlsi_sim.theory.recursion import Recursion
from vlsi_sim.theory.subspace import Subspace
from vlsi_sim.theory.transient import ProjectedCurve, errors_along, learning_curve
from vlsi_sim.theory.uniform.node import NodeRecursion, uniform_error

KEPT_BYTES = 8e6
"""Of the subspaces that a solver keeps."""


def recursion_of(die: LinearDie) -> Recursion:
    return NodeRecursion(die) if die.is_separable else AffineRecursion(die)


def _unreported(fraction: float) -> None:
    """Report nothing."""


class GeneralSolver:
    """The solver of the moment recursion.

    A subspace that grows starts afresh for every answer, so none depends on what was asked before.
    """

    @one_blas_thread()
    def __init__(
        self, dies: Sequence[LinearDie], report: Callable[[float], None] = _unreported
    ) -> None:
        self.dies, self._are_alike = dies, dies[0].judged is None and are_alike(dies)
        self._spaces: dict[int, Subspace] = {}
        """By the `id` of their dies, which they keep alive."""
        distinct, bounds = dies[:1] if self._are_alike else dies, []
        for index, die in enumerate(distinct):
            report(index / len(distinct))
            bounds.append(self._space(die).eta_max())
        self.eta_max_per_die = np.resize(bounds, len(dies))
        self.single_exponential = False
        self._outcomes: dict[float, Outcome] = {}
        self._curves: tuple[float, WeightMoments, list[ProjectedCurve]] | None = None

    @cached_property
    def _stand_ins(self) -> StandIns:
        return stand_ins(self.dies) if self._are_alike else StandIns(self.dies)

    def _space(self, die: LinearDie) -> Subspace:
        """A small whole space never changes, and making it is most of the work. So it is kept."""
        space = self._spaces.get(id(die)) or Subspace(recursion_of(die))
        if space.is_whole and (len(self._spaces) + 1) * space.nbytes <= KEPT_BYTES:
            self._spaces[id(die)] = space
        return space

    def eta_fastest(self) -> float:
        return self._eta_fastest

    @cached_property
    @one_blas_thread()
    def _eta_fastest(self) -> float:
        """The fastest η of the dies known to be slowest, once no other die proves slower."""
        bound = float(self.eta_max_per_die.min())
        if bound == 0:
            return 0.0
        candidates, slowest = {}, int(self.eta_max_per_die.argmin())
        while slowest not in candidates:
            candidates[slowest] = self._space(self.dies[slowest])
            eta = _peak(lambda eta: eta * min(die.decay(eta) for die in candidates.values()), bound)
            if not self._are_alike:
                slowest = int(self._rates(eta).argmin())
        return eta

    def eta_best(self) -> float:
        bound = float(self.eta_max_per_die.min())
        if not 0 < bound < np.inf:
            return 0.0
        # The residual is convex and rises at both ends, so its inverse has one peak.
        return _peak(lambda eta: 1 / float(self.at(eta).residual.mean()), bound)

    def _rates(self, eta: float) -> Array:
        """Each die's rate. In a grown subspace, the residual that is soon wanted adds little."""
        if len(self._spaces) < len(self.dies):
            return self.at(eta).rate
        return np.array([eta * self._space(die).decay(eta) for die in self.dies])

    @one_blas_thread()
    def at(self, eta: float) -> Outcome:
        outcome = self._outcomes.get(eta)
        if outcome is None:
            solved = np.array([_settle(self._space(die), eta) for die in self._stand_ins.dies])
            errors = self._stand_ins.errors_of_all(solved[:, 1:])
            columns = np.vstack([np.resize(solved[:, 0], len(errors)), errors.T])
            columns.flags.writeable = False
            outcome = self._outcomes[eta] = Outcome(*columns)
        return outcome

    @one_blas_thread()
    def curve(self, start: WeightMoments, eta: float, steps: Steps) -> Array:
        """Each die's errors. The last η's curves are kept, since a result asks several times."""
        kept = self._curves
        if kept is None or kept[0] != eta or kept[1] is not start:
            curves = [learning_curve(self._space(die), start, eta) for die in self._stand_ins.dies]
            kept = self._curves = eta, start, curves
        return self._stand_ins.errors_of_all(errors_along(kept[2], steps))

    def settled(self, eta: float) -> Iterator[WeightMoments]:
        for index, die in enumerate(self.dies):
            with one_blas_thread():
                recursion = AffineRecursion(replace(die, hold=0.0, judged=None))
                if die.hold or die.judged:  # The residual that is reported comes after those.
                    residual = sum(_errors(Subspace(recursion), eta))
                else:
                    residual = self.at(eta).residual[index]
                weights = _settled(recursion, eta, residual)
            yield weights

    def initial_error(self, start: WeightMoments) -> float:
        mean = fill(start.mean, self.dies[0].shape)
        errors = [
            uniform_error(die, mean, start.variance)
            if die.is_separable
            else ForwardPath(die.judged or die).error(mean, start.variance)
            for die in self._stand_ins.dies
        ]
        return float(np.mean(self._stand_ins.errors_of_all(np.array(errors))))


def _settle(space: Subspace, eta: float) -> tuple[float, float, float]:
    """The rate, bias and fluctuation of one die."""
    recursion, rate = space.recursion, eta * space.decay(eta)
    if rate <= 0 or (recursion.leaked is None and recursion.slowest <= 0):
        return min(rate, 0.0), np.inf, np.inf
    return rate, *_errors(space, eta)


def _errors(space: Subspace, eta: float) -> tuple[float, float]:
    """The bias and fluctuation of one die, at a stable η."""
    recursion, update = space.recursion, space.recursion.at(eta)
    centre, cost = update.fixed_point(), space.accumulated_error(eta)
    bias = recursion.error(centre) + float(cost @ recursion.writes) / eta
    fluctuation = eta * float(cost @ update.second_moment(centre))
    if fluctuation < 0 and not is_zero(recursion.die.residue):  # The update undoes some of that.
        bias += fluctuation
    return bias, max(fluctuation, 0.0)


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
