"""Says in words what a run did, and what to try next."""

from collections.abc import Iterable, Iterator

from vlsi_sim.analysis.evaluation.comparison import is_too_short
from vlsi_sim.analysis.prediction import Prediction
from vlsi_sim.errors import brief, plural
from vlsi_sim.runs.checkpoints import window
from vlsi_sim.runs.curves.trend import ROUNDING_LEVEL
from vlsi_sim.runs.diagnostics import remedies
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.search.guesses import nominal_sigma
from vlsi_sim.search.planning import settling_steps

ANNEALED_AWAY = 0.05
STALLED = 0.8
"""A run that leaves more than this share of its initial error may be held up by its σ."""
_WRONG_SIGN = "If no η helps, a gain of the wrong sign may be turning the updates around."
_OVERFLOW = "No η can mend that: look for a gain, an offset or a mismatch that is far too large."
_FEEDS_ITSELF = "No η can mend that: look for recurrent weights that make the outputs grow in time."


def verdict(measured: Simulation, predicted: Prediction | None = None) -> str:
    dies, steps = plural(measured.dies, "die"), plural(measured.steps, "step")
    overflow, form = "", _form(measured)
    if measured.overflowed:
        overflow = f" The error of {measured.overflowed:,} was not finite even before training."
    if measured.diverged == measured.dies:
        return (f"Diverged on all {dies}." if measured.dies > 1 else "Diverged.") + overflow
    if not measured.steps:
        return f"Untrained: the mean error of {dies} is {measured.residual:{form}}.{overflow}"
    change = _start_to_end(measured)
    if measured.diverged:
        lead = f"Diverged on {measured.diverged:,} of {dies}."
        return f"{lead}{overflow} The survivors' error went {change}."
    if measured.study.learns_elsewhere:
        change += f", with the weights taken from corner {brief(*measured.study.others)}"
    if predicted is not None and predicted.exact and predicted.stable is False:
        return f"Unstable by theory, though no die diverged in {steps}: the error went {change}."
    if measured.status == "settled" and measured.residual > measured.initial_error:
        return f"Settled: the error went {change}, and stays under that of the first weights."
    if measured.status == "following" and measured.worst_stretch:
        first, last = measured.worst_stretch
        return (
            f"Followed the conditions: the error went {change}. In a die's worst stretch it is "
            f"{measured.worst_error:{form}}, mostly from step {first:,} to {last:,}."
        )
    if measured.status == "settled" and measured.moved is not None:
        origin = brief(*measured.study.others)
        moved = format(measured.judged("moved")[0].mean(), form)
        return f"Settled: the error fell {change}. Weights from corner {origin} leave {moved}."
    if measured.status == "settled":
        return f"Settled: the error fell {change}."
    if measured.status == "oscillating":
        late = measured.error[window(measured.step, 0.5)]
        return (
            f"Oscillating after {steps}: the error fell {change} on average, and swings between "
            f"{late.min():{form}} and {late.max():{form}}."
        )
    if measured.status == "still rising" and measured.running_away:
        return f"Still rising on {measured.running_away:,} of {dies}: the error went {change}."
    if measured.status == "still rising" and measured.trend == "level":
        norms = measured.weight_norm
        return (
            f"Not settled after {steps}: the error went {change}, but the weights' norm is still "
            f"rising, from {norms[len(norms) // 2]:.3g} to {norms[-1]:.3g} in the second half."
        )
    return f"{measured.status.capitalize()} after {steps}: the error went {change}."


def _form(measured: Simulation) -> str:
    return f".{measured.study.source.loss.digits(3)}g"


def _start_to_end(measured: Simulation) -> str:
    """The error's start and end in words. While it still moves, its late mean is given too."""
    start, end, mean = (
        format(e, _form(measured)) for e in (*measured.error[[0, -1]], measured.residual)
    )
    if measured.trend == "level" or end == mean:
        return f"from {start} to {mean}"
    return f"from {start} to {end}, and averaged {mean} over the last quarter"


def advice(measured: Simulation, predicted: Prediction | None = None) -> tuple[str, ...]:
    """What to try next. Theory is quoted only where it is exact."""
    main: Iterable[str]
    if measured.overflowed:
        main = [_FEEDS_ITSELF if measured.study.chip.shapes.recurs else _OVERFLOW]
    elif not measured.steps:
        main = []
    elif measured.status == "following":
        main = ["`tune` finds the η with the best worst stretch."]
    elif predicted is not None and predicted.exact and predicted.stable is not None:
        main = _by_theory(measured, predicted)
    else:
        main = _by_the_run(measured)
    return (*main, *_annealed_away(measured), *remedies(measured.study.chip, measured.diagnostics))


def _annealed_away(measured: Simulation) -> Iterator[str]:
    anneal, steps = measured.study.learner.anneal, measured.steps
    share = anneal.factor("eta", steps, steps) / anneal.largest("eta", steps)
    has_stopped = measured.trend == "level" or anneal.last_step("eta") > 0
    is_left = not measured.course.leaves_no_error
    if steps and share < ANNEALED_AWAY and has_stopped and is_left and not measured.diverged:
        yield (
            f"η ends at {share:.2g} of its largest value, which may have stopped learning early. "
            "Anneal more slowly to see."
        )


def _by_theory(measured: Simulation, predicted: Prediction) -> Iterator[str]:
    if not predicted.eta_fastest > 0:
        yield "No η is stable on this chip: its errors turn the update away from the gradient."
    elif not predicted.stable:
        yield (
            f"η is {predicted.eta / predicted.eta_max:.3g} times its bound, so the mean error "
            f"grows without limit. Try learner.eta = {predicted.theory.eta_safe:.3g}."
        )
    elif predicted.residual >= predicted.initial_error:
        yield f"η is stable, but the residual is {predicted.residual:.3g}, no less than the start."
        yield from _to_lower_the_residual(predicted)
    elif measured.diverged or measured.running_away:
        yield from _by_the_run(measured)
    elif is_too_short(predicted, measured):
        steps = max(settling_steps(predicted.theory, predicted.eta), 2 * measured.steps)
        safe = predicted.theory.eta_safe
        faster = f", or a faster η, {safe:.3g}" if predicted.eta < safe / 2 else ""
        yield f"Try run.steps = {steps}{faster}."
    elif predicted.residual > ROUNDING_LEVEL * predicted.initial_error:
        yield from _to_lower_the_residual(predicted)


def _to_lower_the_residual(predicted: Prediction) -> Iterator[str]:
    halved = float(predicted.theory.at(predicted.eta / 2).residual.mean())
    sigma = ", and `optimal-sigma` finds the best σ" if predicted.study.learner.perturbs else ""
    if best := predicted.eta_best:
        least = float(predicted.theory.at(best).residual.mean())
        yield f"The best η for this drift is {best:.3g}, which leaves {least:.3g}{sigma}."
    elif halved > 1.05 * predicted.residual:
        yield "A larger η lowers the residual, as leaks and write errors add up over slow learning."
    elif predicted.bias > predicted.fluctuation:
        yield (
            f"{predicted.bias / predicted.residual:.0%} of the residual is bias, which no smaller "
            "η removes. `budget` shows which imperfection causes it."
        )
    else:
        yield f"Half this η would leave a residual of {halved:.3g}{sigma}."


def _by_the_run(measured: Simulation) -> Iterator[str]:
    """Advice from the run alone. It gives no figures, since none has been tried."""
    settings = "η and σ" if measured.study.learner.perturbs else "η"
    learner = measured.study.learner
    is_growing = measured.diverged or measured.trend == "rising"
    if not learner.uses_target and is_growing:
        yield "Hebbian weights grow at any η unless learner.decay exceeds the inputs' power."
    elif measured.diverged:
        yield "Try a smaller learner.eta; `stability` measures the bound."
        yield _WRONG_SIGN
    elif measured.running_away:
        # Too large an η and too small a one can both do this.
        yield (
            "η may be above its bound, a gain may have the wrong sign, or the weights may drift "
            "faster than learning mends them. `stability` and `budget` tell these apart."
        )
    elif learner.perturbs and learner.baseline in ("running", "none") and _is_stalled(measured):
        yield (
            "With one pass, the error's own scatter drowns a small σ. Try a larger learner.sigma, "
            "or `tune`."
        )
    elif measured.status == "still falling" and _only_gains_confidence(measured):
        yield (
            "Every class is already right, and the cross-entropy then falls for as long as the "
            "weights grow. learner.weight_decay gives it a least value."
        )
    elif measured.status == "still falling":
        yield f"Try more run.steps, or let `tune` find the best {settings}."
    elif measured.trend == "level" and measured.weights_growing:
        yield (
            "Growing weights can end in divergence. Try far more run.steps to see, and a smaller "
            "learner.eta, a leak or a weight range to hold them."
        )
    elif measured.status == "oscillating":
        shuffle = ", or the patterns in random order" * (measured.study.task.order == "cyclic")
        yield f"Try a smaller learner.eta{shuffle}."
    elif measured.status != "settled":
        yield f"`tune` finds the best {settings}, and `budget` the imperfection that costs most."


def _only_gains_confidence(measured: Simulation) -> bool:
    study = measured.study
    is_unbounded = study.source.loss.takes_logits and not study.learner.weight_decay
    return is_unbounded and measured.accuracy == 1 and measured.meets_on_average


def _is_stalled(measured: Simulation) -> bool:
    is_small = measured.study.learner.sigma < nominal_sigma(measured.study, measured.initial_error)
    if measured.study.source.loss.is_signed:
        return is_small and not measured.course.learned
    return is_small and measured.residual > STALLED * measured.initial_error
