"""An η and steps that are left out, on chips that have no exact theory."""

import pytest

import vlsi_sim as vs
from tests.studies import study
from vlsi_sim.search import pilot
from vlsi_sim.search.guesses import horizon
from vlsi_sim.search.planning import planned
from vlsi_sim.support.resources import Resources

TANH = {"chip.neuron.activation": "tanh"}
STEP = {"chip.neuron.activation": "step"}
PARITY = TANH | {"chip.hidden": [8], "chip.bias": True, "task.data": "parity"}
HARD = {
    "deep tanh": study(TANH | {"chip.hidden": [4, 4], "run.steps": 10_000}),
    "xor": study(PARITY | {"run.steps": 10_000}, rule="weight", inputs=2, outputs=1),
    "parity": study(PARITY | {"run.steps": 10_000}, rule="gradient", inputs=3, outputs=1),
    "comparator": study({"chip.readout.bits": 1, "chip.readout.range": 1e-9}, sigma=0.02),
    "pulsed": study({"chip.base": "ecram"}, rule="gradient"),
    "quantised": study({"chip.base": "mdac-6bit"}, rule="weight", sigma=0.05),
    "running baseline": study(baseline="running", sigma=0.1),
    "no baseline": study({"run.steps": 20_000}, baseline="none", sigma=0.3),
    "perceptron": study(STEP, rule="perceptron"),
    "delta": study(TANH, rule="delta"),
    "tiny inputs": study(TANH | {"task.input_std": 1e-4}, sigma=1e-6),
    "huge gain": study(
        TANH | {"chip.neuron.gain": 1e5, "run.initial_std": 5e-6}, rule="weight", sigma=1e-8
    ),
    "serial": study(TANH, schedule="serial"),
}


@pytest.fixture(autouse=True)
def brief_runs(monkeypatch):
    monkeypatch.setattr(pilot, "RUN_WORK", 1e8)


@pytest.mark.sampled
@pytest.mark.parametrize("name", HARD)
def test_the_chosen_eta_learns(name):
    run = vs.simulate(HARD[name].replace({"run.dies": 8}), threads=1)
    assert run.diverged == 0
    assert run.residual < 0.25 * run.initial_error
    assert run.eta_source != "as given"
    assert run.eta_source in str(run)


@pytest.mark.parametrize(
    "changes", [{}, {"chip.synapse.gain.mismatch": 0.05}, {"chip.driver.range": 1e6}], ids=str
)
def test_unequal_inputs_do_not_put_the_chosen_eta_at_its_bound(changes):
    linear = study({"task.input_std": [3, 1, 0.3, 0.1], "run": {"dies": 4, "steps": 20_000}})
    linear = linear.replace({"chip.readout.offset.noise": 1e-3})
    theory, chip = vs.predict(linear), linear.replace(changes)
    assert theory.eta_fastest > 0.95 * theory.eta_max
    chosen = [planned(chip).study.learner.eta, vs.predict(chip).eta]
    chosen += [] if changes else [vs.optimal_sigma(chip).eta]
    assert chosen == pytest.approx([theory.eta_max / 2] * len(chosen), rel=0.2)


def test_it_says_when_nothing_learns():
    rounded_away = {"chip.synapse.bits": 6, "chip.synapse.range": 2, "run.steps": 200}
    assert "none learned" in planned(study(rounded_away, rule="weight", sigma=1e-12)).eta_source


def test_hebbian_learning_gets_an_eta_that_acts_without_diverging():
    run = vs.simulate(study({"run.dies": 4}, rule="hebbian"))
    assert run.diverged == 0
    assert run.residual != pytest.approx(run.initial_error, rel=0.01)


def test_the_steps_grow_until_a_slow_chip_has_settled():
    """The range is never reached, so the chip without it tells what the residual must be."""
    exact = study({"task.label_noise": 0.1, "run.dies": 16}, rule="gradient", eta=1e-3)
    run = vs.simulate(exact.replace({"chip.synapse.range": 1e3}))
    assert run.steps > 2 * horizon(exact)
    assert abs(run.residual - vs.predict(exact).residual) < 5 * run.residual_sem


def test_the_steps_keep_to_the_limit_on_work():
    plan = planned(study(TANH | {"run.dies": 1000}, rule="weight", eta=1e-9, schedule="serial"))
    assert plan.study.run.steps < 3000
    assert "limit" in plan.steps_source


def test_the_choice_does_not_depend_on_threads():
    assert planned(HARD["comparator"], Resources(1)) == planned(HARD["comparator"], Resources(2))
