"""Gives a study its exact theory where there is one, and otherwise a reference and the reason."""

from contextlib import suppress
from dataclasses import replace

from vlsi_sim.errors import InputError
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.theory import rails
from vlsi_sim.theory.accuracy import FAILURES, strictly
from vlsi_sim.theory.coverage import (
    Coverage,
    Obstacle,
    cover,
    cover_uniform,
    not_covered,
    obstacle,
)
from vlsi_sim.theory.moved import solved_when_moved
from vlsi_sim.theory.problem import Solved, solved
from vlsi_sim.theory.theory import Theory
from vlsi_sim.theory.translation import first_weights, origin_of

REFERENCE_SECONDS = 0.5
"""The nominal cost of a reference's dies."""
BRIEF_SECONDS, LONGEST_BRIEF = 0.25, 0.5
"""The nominal cost of all dies where theory only accompanies a simulation, and the most for one."""


def solve(study: Study, progress: Progress = silent, *, briefly: bool = False) -> Theory:
    """Predict how a study's chip learns, at any η and step. Rails are judged at the study's η.

    `briefly` is for a caller that simulates as well. Of a chip that is not uniform, fewer
    dies are then solved, or none.
    """
    found = _as_given(study, progress, briefly)
    if isinstance(found, Theory):
        return found
    if found.code != "no-theory" and (uniform := cover_uniform(study)).left_out:
        return _reference(study, uniform, progress, found.message, found.paths)
    return _declined(found)


def attempt(study: Study, progress: Progress = silent, *, briefly: bool = False) -> Theory:
    """The theory of the chip as given, which may not be `exact`. No simpler chip is solved."""
    found = _as_given(study, progress, briefly)
    return found if isinstance(found, Theory) else _declined(found)


def reference(study: Study, progress: Progress = silent) -> Theory:
    """The theory of the uniform chip that is left when every other setting is dropped."""
    if (found := obstacle(study)) is not None:
        return _declined(found)
    return _reference(study, cover_uniform(study), progress, "It was asked for", ())


def _as_given(study: Study, progress: Progress, briefly: bool) -> Theory | Obstacle:
    if study.learns_elsewhere:
        moved = solved_when_moved(study, progress, *(BRIEF_SECONDS, LONGEST_BRIEF) * briefly)
        if isinstance(moved, Obstacle):
            return moved._replace(code="no-theory")  # No simpler chip would say more.
        return checked_for_rails(*moved)
    if (no_theory := obstacle(study)) is not None:
        return no_theory
    coverage, budget = cover_uniform(study), []
    if coverage.left_out:
        coverage, budget = cover(study), [BRIEF_SECONDS, LONGEST_BRIEF] if briefly else []
    found = solved_in_full(study, coverage, progress, *budget)
    return found if isinstance(found, Obstacle) else checked_for_rails(study, coverage, found)


def solved_in_full(
    study: Study, coverage: Coverage, progress: Progress, *budget: float
) -> Solved | Obstacle:
    """The solution, unless a setting is left out of it or the weights start near a rail."""
    if coverage.left_out:
        return not_covered(coverage.left_out)
    if coverage.rails and not rails.is_clear(first_weights(study, coverage), coverage.rails):
        return rails.REACHED
    return solved(study, coverage, progress, *budget)


def _reference(
    study: Study, coverage: Coverage, progress: Progress, cause: str, named: tuple[str, ...]
) -> Theory:
    """A reference whose reason begins with `cause`, which has named these settings."""
    dropped = [path for path in coverage.left_out if path not in named]
    if count := len(coverage.left_out) - len(dropped):
        dropped.insert(0, "that setting" if count == 1 else "those settings")
    chip = f"the same chip without {_listed(dropped)}"
    found = solved(study, coverage, progress, REFERENCE_SECONDS)
    if isinstance(found, Obstacle):
        chip = "an ideal chip of this size, rule and loop gain"
        found = solved(study, coverage.gains_only(), progress, REFERENCE_SECONDS)
    if isinstance(found, Obstacle):
        return _declined(found)
    return _as_reference(found.theory, cause, chip)


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _declined(cause: Obstacle) -> Theory:
    return Theory.unavailable(f"{cause.message}.")


def _as_reference(theory: Theory, cause: str, chip: str) -> Theory:
    reason = f"{cause}, so the predictions are for {chip}."
    return replace(theory, method="ideal-chip reference", reason=reason)


def checked_for_rails(study: Study, coverage: Coverage, found: Solved) -> Theory:
    """The theory with its note on the rails, or as a reference if a weight comes near them."""
    theory, problem = found.theory, found.problem
    if coverage.rails is None:
        return theory
    if not (study.run.trains or study.run.hold):  # Only the start counts, and that is clear.
        return replace(theory, note=rails.CLEAR)
    eta = study.learner.eta or theory.eta_safe
    # Noise may walk a weight that nothing sees as far as a rail.
    if 0 < eta < theory.eta_max and not problem.dies[0].has_unseen_modes:
        with suppress(InputError, *FAILURES), strictly():
            ends = first_weights(study, coverage), origin_of(study, coverage)
            extremes = rails.extremes(found.solver, problem.dies, problem.gain * eta, *ends)
            if all(rails.is_clear(weights, coverage.rails) for weights in extremes):
                return replace(theory, note=rails.CLEAR)
    return _as_reference(theory, rails.REACHED.message, "the same chip without rails")
