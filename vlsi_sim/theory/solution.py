"""Gives a study its exact theory where there is one, and otherwise a reference and the reason."""

from contextlib import suppress
from dataclasses import replace

from vlsi_sim.errors import InputError
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.theory import rails
from vlsi_sim.theory.accuracy import FAILURES, strictly
from vlsi_sim.theory.coverage import Coverage, cover, cover_uniform, obstacle, uncovered
from vlsi_sim.theory.problem import Solved, solved
from vlsi_sim.theory.theory import Theory
from vlsi_sim.theory.translation import first_weights, origin_of

REFERENCE_SECONDS = 0.5
"""The nominal cost of a reference's dies."""
BRIEF_SECONDS, LONGEST_BRIEF = 0.25, 0.5
"""The same where theory only accompanies a simulation, and the most for a single die there."""
RAILS_REACHED = f"{uncovered([rails.PATH])} where {rails.REACHED}"


def solve(study: Study, progress: Progress = silent, *, briefly: bool = False) -> Theory:
    """Predict how a study's chip learns, at any η and step. Rails are judged at the study's η.

    `briefly` is for a caller that simulates as well. Of a chip that is not uniform, fewer
    dies are then solved, or none.
    """
    found = attempt(study, progress, briefly=briefly)
    return found if isinstance(found, Theory) else reference(study, progress, found)


def attempt(study: Study, progress: Progress = silent, *, briefly: bool = False) -> Theory | str:
    """`solve`, but where that would go on to solve a reference, only the reason for it."""
    if (reason := obstacle(study)) is not None:
        return _declined(reason)
    coverage = cover_uniform(study)
    if not coverage.left_out:
        found = solved(study, coverage, progress)
        return _declined(found) if isinstance(found, str) else found.theory
    coverage = cover(study)
    if coverage.left_out:
        return uncovered(coverage.left_out)
    if starts_near_rails(study, coverage):
        return RAILS_REACHED
    budget = (BRIEF_SECONDS, LONGEST_BRIEF) if briefly else ()
    found = solved(study, coverage, progress, *budget)
    return found if isinstance(found, str) else minding_rails(study, coverage, found)


def reference(study: Study, progress: Progress = silent, cause: str = "It was asked for") -> Theory:
    """For the uniform chip that is left when every other setting is dropped."""
    if (reason := obstacle(study)) is not None:
        return _declined(reason)
    coverage = cover_uniform(study)
    others = [path for path in coverage.left_out if path not in cause]
    named = len(coverage.left_out) - len(others)
    dropped = ["that setting" if named == 1 else "those settings"] * bool(named) + others
    chip = f"the same chip without {_listed(dropped)}"
    found = solved(study, coverage, progress, REFERENCE_SECONDS)
    if isinstance(found, str):
        chip = "an ideal chip of this size, rule and loop gain"
        found = solved(study, coverage.gains_only(), progress, REFERENCE_SECONDS)
    return _declined(found) if isinstance(found, str) else _as_reference(found.theory, cause, chip)


def nearest(study: Study, progress: Progress = silent) -> Theory | None:
    """For the chip that keeps all that is covered, where a reference keeps less and it is quick."""
    if obstacle(study) is not None:
        return None
    coverage = cover(study)
    if not coverage.left_out and not starts_near_rails(study, coverage):
        return None  # `attempt` has tried this very chip.
    coverage = coverage._replace(rails=None)
    if coverage == cover_uniform(study)._replace(left_out=coverage.left_out):
        return None
    found = solved(study, coverage, progress, BRIEF_SECONDS, LONGEST_BRIEF)
    return None if isinstance(found, str) else found.theory


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _declined(cause: str) -> Theory:
    return Theory.unavailable(f"{cause}, so use `simulate`.")


def _as_reference(theory: Theory, cause: str, chip: str) -> Theory:
    reason = f"{cause}, so the predictions are for {chip}."
    return replace(theory, method="ideal-chip reference", reason=reason)


def starts_near_rails(study: Study, coverage: Coverage) -> bool:
    """Which is known without solving anything."""
    if coverage.rails is None:
        return False
    return not rails.is_clear(first_weights(study, coverage), coverage.rails)


def minding_rails(study: Study, coverage: Coverage, found: Solved) -> Theory:
    """The theory with its note on the rails, or as a reference if a weight comes near them."""
    theory = found.theory
    if coverage.rails is None:
        return theory
    if not (study.run.trains or study.run.hold):  # Only the start counts, and that is clear.
        return replace(theory, note=rails.CLEAR)
    eta = study.learner.eta or theory.eta_fastest
    if 0 < eta < theory.eta_max:
        with suppress(InputError, *FAILURES), strictly():
            ends = first_weights(study, coverage), origin_of(study, coverage)
            course = rails.course(found.solver, found.problem.dies, eta, *ends)
            if all(rails.is_clear(weights, coverage.rails) for weights in course):
                return replace(theory, note=rails.CLEAR)
    return _as_reference(theory, RAILS_REACHED, "the same chip without rails")
