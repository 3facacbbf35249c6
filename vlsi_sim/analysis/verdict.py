"""Says in words what a run did, and what to try next."""

from collections.abc import Iterator

from vlsi_sim.analysis.diagnostics import remedies
from vlsi_sim.analysis.planning import settling_steps
from vlsi_sim.analysis.prediction import Prediction
from vlsi_sim.analysis.simulation import Simulation
from vlsi_sim.analysis.trend import ROUNDING_LEVEL


def verdict(measured: Simulation) -> str:
    journey = f"from {measured.initial_error:.3g} to {measured.residual:.3g}"
    if measured.diverged == measured.dies:
        return f"Diverged on all {measured.dies:,} dies." if measured.dies > 1 else "Diverged."
    if measured.diverged:
        dies = f"{measured.diverged:,} of {measured.dies:,} dies"
        return f"Diverged on {dies}. The survivors' error went {journey}."
    if measured.status == "settled":
        return f"Settled: the error fell {journey}."
    return (
        f"{measured.status.capitalize()} after {measured.steps:,} steps: the error went {journey}."
    )


def advice(measured: Simulation, predicted: Prediction | None = None) -> tuple[str, ...]:
    """Theory is quoted only where it is exact."""
    if predicted is not None and predicted.exact and predicted.stable is not None:
        main = _by_theory(measured, predicted)
    else:
        main = _by_experience(measured)
    return (*main, *remedies(measured.study.chip, measured.diagnostics))


def _by_theory(measured: Simulation, predicted: Prediction) -> Iterator[str]:
    if not predicted.eta_fastest > 0:
        yield "No η is stable on this chip: its errors turn the update away from the gradient."
    elif not predicted.stable:
        yield (
            f"η is {predicted.eta / predicted.eta_max:.3g} times its bound, so the mean error "
            f"grows without limit. Try learner.eta = {predicted.eta_fastest:.3g}, the fastest."
        )
    elif measured.status == "still falling":
        steps = max(settling_steps(predicted.theory, predicted.eta), 2 * measured.steps)
        faster = f", or the fastest η, {predicted.eta_fastest:.3g}"
        is_slow = abs(predicted.eta / predicted.eta_fastest - 1) > 0.5
        yield f"Try run.steps = {steps}{faster if is_slow else ''}."
    elif predicted.bias > predicted.fluctuation and predicted.bias > ROUNDING_LEVEL:
        yield (
            f"{predicted.bias / predicted.residual:.0%} of the residual is bias, which a smaller η "
            "does not remove. `budget` shows which imperfection causes it."
        )
    elif predicted.fluctuation > 0:
        sigma = ", and `optimal-sigma` finds the best σ" if measured.study.learner.perturbs else ""
        yield f"A smaller η lowers the residual at the cost of speed{sigma}."


def _by_experience(measured: Simulation) -> Iterator[str]:
    settings = "η and σ" if measured.study.learner.perturbs else "η"
    if measured.status == "diverged":
        yield f"Try learner.eta = {measured.eta / 4:.3g}. `stability` measures the bound."
    elif measured.status == "still falling":
        yield f"Try run.steps = {4 * measured.steps}, or let `tune` find the best {settings}."
    elif measured.status != "settled":
        yield f"`tune` finds the best {settings}, and `budget` the imperfection that costs most."
