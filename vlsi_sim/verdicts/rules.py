"""The grounds of a verdict: on a yield, on the mean of some dies, or on theory alone.

Each rule gives findings, and `findings.decision_of` turns those into the decision.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from vlsi_sim.errors import brief, plural
from vlsi_sim.findings import Finding, Findings, decision_of, doubt, failure, over_corners
from vlsi_sim.study import Study
from vlsi_sim.study.costs import cost_excess, cost_text, run_costs
from vlsi_sim.study.sections.conditions import EACH, TRAINED_AT
from vlsi_sim.support.statistics import Array
from vlsi_sim.theory import Theory
from vlsi_sim.verdicts import binomial, samples
from vlsi_sim.verdicts.count import Count
from vlsi_sim.verdicts.dies import DieResults, gaps, states_of
from vlsi_sim.verdicts.margin import Margin

DEFAULT_YIELD = 0.9
NO_THEORY, FEW_SOLVED = "no-exact-theory", "few-dies-solved"
MEAN_ONLY = Finding(
    "mean-only", "spec", "it is the mean that is judged, which is no sign-off: `yield` counts dies"
)
HEADING_OVER = doubt(
    "heading-over",
    "run.steps",
    "by exact theory the error goes on rising after the run, to beyond its limit. Raise run.steps",
)


def on_the_yield(count: Count, target: float) -> Iterator[Finding]:
    """Sign-off: the whole interval of the yield must reach the target."""
    low, high = count.interval
    yield from on_the_interval(low, high, target, *_remedy(count, target))
    if low >= target:
        yield from on_the_passing_dies(count, target)
    yield from on_the_runs(count)
    yield from _causes(count)


def on_the_passing_dies(count: Count, target: float) -> Iterator[Finding]:
    """What can still be doubted of a count whose whole interval reaches the target."""
    yield from _blurring(count, target)
    yield from _unsolved(count, target)
    yield from on_the_outlook(count, count.interval[0] - target)


def on_the_outlook(count: Count, spare: float) -> Iterator[Finding]:
    """A doubt if more than a `spare` share of dies that keep learning will leave the limit."""

    def doubts(each: DieResults) -> list[Finding]:
        if each.margin is None or "learning" not in states_of(each.study):
            return []
        return [HEADING_OVER] * (each.margin.heading_over(each.study) > max(spare, 0))

    return over_corners({name: doubts(each) for name, each in count.corners.items()})


def on_the_interval(
    low: float, high: float, target: float, path: str, remedy: str
) -> Iterator[Finding]:
    """A yield's interval against its target. `remedy` says what would narrow it."""
    goal = f"the target yield of {100 * target:.10g}%"
    if high < target:
        yield failure("yield-missed", "spec", f"{goal} is missed")
    elif low < target:
        yield doubt("yield-not-shown", path, f"{goal} lies inside the interval. {remedy}")


def on_the_mean(count: Count) -> Iterator[Finding]:
    """For questions that do not count dies. Those that they trained can still fail the design."""
    if count.interval[1] < DEFAULT_YIELD:
        yield from on_the_dies(count.passed, count.dies)
    else:
        yield from over_corners({name: means_missed(each) for name, each in count.corners.items()})
        yield from _unsolved(count, DEFAULT_YIELD)
        yield from on_the_outlook(count, 1 - DEFAULT_YIELD)
        yield MEAN_ONLY
    yield from on_the_runs(count)
    yield from _causes(count)


def on_the_dies(passed: int, dies: int) -> Iterator[Finding]:
    """A failure if so few dies pass that the default yield is out of reach."""
    if _too_many(dies - passed, dies):
        share = f"{passed:,} of {plural(dies, 'die')} pass"
        yield failure(
            "yield-missed", "spec", f"{share}, so a yield of {DEFAULT_YIELD:.0%} is missed"
        )


def on_theory(
    study: Study, theory: Theory | None, margin: Margin, errors: Array
) -> Iterator[Finding]:
    """For exact theory alone, which gives the mean error of each die that it solved."""
    yield from on_the_costs(study)
    yield from _on_the_bound(margin)
    limit, solved = study.error_limit, len(errors)
    if theory is None or (np.isnan(errors).any() and not margin.unstable):
        yield doubt(NO_THEORY, "", "no exact theory gives this chip's error. Use `evaluate`")
    elif theory.varies and _too_many(int(np.sum(margin.excess[:solved] > 0)), solved):
        yield failure("yield-missed", "learner.eta", "too many dies are unstable")
    elif margin.unstable or (limit is not None and errors.mean() > limit):
        message = "the mean error misses its limit, but only `yield` counts the dies that do"
        yield doubt("mean-missed", "spec", message)
    elif limit is not None and _too_many(missing := int(np.sum(errors > limit)), solved):
        message = f"the mean meets the limit, but {missing:,} of {solved:,} dies miss it"
        yield from (doubt("dies-missed", "spec", message), MEAN_ONLY)
    elif margin.heading_over(study) > 1 - DEFAULT_YIELD:
        yield HEADING_OVER
    elif study.spec.accuracy is not None:
        yield doubt(NO_THEORY, "spec.accuracy", "theory gives no accuracy. Use `evaluate`")
    elif theory.varies and solved < study.run.dies:
        message = f"theory solved only {solved:,} of {study.run.dies:,} dies. Use `evaluate`"
        yield doubt(FEW_SOLVED, "run.dies", message)
    else:
        yield MEAN_ONLY


def met_by_theory(grounds: Findings) -> bool | None:
    """Whether they make a pass. None if all that is in the way is that theory cannot judge."""
    if decision_of(each for each in grounds if each.code not in (NO_THEORY, FEW_SOLVED)) != "pass":
        return False
    return True if decision_of(grounds) == "pass" else None


def on_the_costs(study: Study) -> Iterator[Finding]:
    """A cost above its limit fails every die."""
    costs = run_costs(study) if study.spec.cost_limits else {}
    for name, excess in cost_excess(study).items():
        whose = "the area" if name == "area" else f"the {name} of the whole run"
        if (amount := costs[name]) is None:
            yield doubt("cost-unknown", "run.steps", f"{whose} is unknown without run.steps")
        elif excess > 0:
            message = f"{whose} is {cost_text(name, amount, 4)}, which is over its limit"
            yield failure("over-cost", f"spec.{name}", message)


def on_the_corners(study: Study) -> Iterator[Finding]:
    """For a question that runs the study as it is written."""
    corners = () if study.run.conditions else study.sweep.places
    if any(corner.changes for corner in corners):
        yield doubt(
            "corners-left-out",
            "sweep.corners",
            f"this leaves out {plural(len(corners), 'corner')}. `evaluate` and `yield` "
            "judge them all, and --corner picks one",
        )


def on_a_moving_world(study: Study, mover: str = "task.plant") -> Iterator[Finding]:
    """A world that moves stands still while weights that no longer learn are measured."""
    is_frozen = "frozen" in states_of(study)
    stops = {
        "run.steps": not study.run.trains,
        "run.hold": study.run.hold,
        TRAINED_AT: is_frozen and study.spec.trained_at not in (None, EACH),
        "spec.weights": is_frozen,
    }
    if study.spec.limits_dies and (path := next(filter(stops.get, stops), None)):
        remedy = "If the chip keeps learning, state spec.weights = 'learning'"
        if path != "spec.weights" or study.spec.weights:
            remedy = f"Change {path} to judge a learning chip, whose tiny η keeps them fixed"
        message = f"{mover} moves the world on, so one look cannot show that frozen weights last"
        yield doubt("left-behind", path, f"{message}. {remedy}")


def on_the_runs(count: Count) -> Iterator[Finding]:
    """What holds at each corner whatever the count is: costs, lost dies and the run's course."""
    return over_corners({name: _on_a_run(each) for name, each in count.corners.items()})


def _on_a_run(results: DieResults) -> Iterator[Finding]:
    yield from on_the_costs(results.study)
    of_all = f"of {plural(results.dies, 'die')}"
    if diverged := np.sum(~results.survived):
        yield Finding("diverged", "learner.eta", f"{diverged:,} {of_all} diverged, and fail")
    if running := np.sum(results.runs_away):
        message = f"the error of {running:,} {of_all} is running away, so they fail"
        yield Finding("running-away", "learner.eta", message)
    for margin in results.margin.parts if results.margin else ():
        yield from _on_the_bound(margin)
    yield from results.doubts


def _on_the_bound(margin: Margin) -> Iterator[Finding]:
    if margin.theory is None or not margin.unstable:
        return
    bounds, varies = margin.theory.eta_max_per_die, margin.theory.varies
    above = int(np.sum(margin.eta >= bounds))
    whose = f" on {above:,} of {plural(len(bounds), 'die')}" * varies
    remedy = "Lower learner.eta" if margin.eta_max > 0 else "Some have no stable η at all"
    message = f"η is above its bound{whose}, so the error grows in the long run. {remedy}"
    # Where the dies differ, those that are unstable fail one by one.
    yield Finding("above-bound", "learner.eta", message, bearing="note" if varies else "failure")


def _too_many(failed: int, dies: int) -> bool:
    return binomial.interval(dies - failed, dies)[1] < DEFAULT_YIELD


def means_missed(results: DieResults) -> Iterator[Finding]:
    """A doubt if any die is lost, or if the mean over the dies misses a limit."""
    study = results.study
    for weights in states_of(study):
        errors, accuracies = (each.mean(keepdims=True) for each in results.judged(weights))
        is_met = all(gap <= 0 for gap in gaps(study, errors, accuracies).values())
        if results.is_lost.any() or not is_met:
            is_frozen = weights != "learning" and study.run.trains
            where = f" at corner {brief(*study.others)}" if weights == "moved" else ""
            which = f"with the weights frozen{where}, the mean" if is_frozen else "the mean"
            message = f"{which} misses its limit, yet enough dies may pass"
            path = TRAINED_AT if where else "spec.weights" if is_frozen else "spec"
            yield doubt("mean-missed", path, message)
            return


def _causes(count: Count) -> Iterator[Finding]:
    """Why the count is lower than a reader may expect."""
    origins = [
        name for e in count.corners.values() if e.moved is not None for name in e.study.others
    ]
    if origins and (moved := count.passed_in("moved")) < (each_own := count.passed_in("frozen")):
        where = " or ".join(map(brief, dict.fromkeys(origins)))
        yield Finding(
            "training-corner-not-stated",
            TRAINED_AT,
            f"{moved:,} pass with weights frozen at corner {where}, and {each_own:,} if each "
            f"corner trains its own. The worse counts until {TRAINED_AT} says where. A die never "
            "changes its process, so corners of process need 'each' or a table",
        )
    if any({"learning", "frozen"} <= {*states_of(each.study)} for each in count.corners.values()):
        learning, frozen = count.passed_if("learning"), count.passed_if("frozen")
        is_held = any(each.study.run.hold for each in count.corners.values())
        first = "on average over when the hold starts" if is_held else "while they keep learning"
        if learning != frozen:
            yield Finding(
                "weights-not-stated",
                "spec.weights",
                f"{learning:,} pass {first}, and {frozen:,} with their final weights "
                "frozen. The worse counts until spec.weights says 'learning' or 'frozen'",
            )
    if count.passed < (at_worst := count.at(count.corner).passed):
        message = f"the corners fail different dies: {at_worst:,} pass the worst one alone"
        yield Finding("corners-apart", "sweep.corners", message)


def _blurring(count: Count, target: float) -> Iterator[Finding]:
    if count.interval_if(max(count.passed - count.blurred, 0))[0] < target:
        yield doubt(
            "blurred",
            "run.steps",
            f"about {count.misjudged:.0f} dies may pass only by their own noise. Raise run.steps "
            "to average each die for longer",
        )


def _unsolved(count: Count, target: float) -> Iterator[Finding]:
    """Near the bound, the dies that theory solved must show alone that enough are stable."""
    margins = (each.margin.parts for each in count.corners.values() if each.margin)
    for margin in chain(*margins):
        if margin.theory is None or not margin.is_in_doubt:
            continue
        solved = len(margin.theory.dies)
        if binomial.interval(int(np.sum(margin.excess[:solved] <= 0)), solved)[0] < target:
            message = f"η is near its bound, and theory solved only {plural(solved, 'die')}"
            yield doubt("near-bound", "learner.eta", f"{message}. Lower learner.eta")


def _remedy(count: Count, target: float) -> tuple[str, str]:
    """The setting that keeps the target inside the interval, and what to do about it."""
    if count.at_worst.passed < target * count.dies <= count.at_best.passed:
        return samples.PATH, samples.MORE_SAMPLES
    fewest = binomial.fewest_demonstrating(target)
    if count.dies < fewest:
        return "run.dies", f"Even if all pass, it takes {fewest:,} dies to show: raise run.dies"
    if binomial.interval(count.passed, count.dies)[0] >= target:
        return samples.PATH, "Characterise the cell with more samples, or raise run.dies"
    return "run.dies", "Raise run.dies to decide"
