import numpy as np
import pytest

import vlsi_sim as vs
from tests.studies import at_share_of_bound, study
from vlsi_sim.theory import printed

PERTURBING = [
    {"rule": rule, "schedule": schedule, "distribution": distribution, "sigma": 0.05}
    for rule in ("node", "weight")
    for schedule in ("parallel", "serial")
    for distribution in ("gaussian", "binary")
]
GRADIENT = [{"rule": "gradient", "schedule": each} for each in ("parallel", "serial")]


def name(learner):
    return "-".join(value for value in learner.values() if isinstance(value, str))


def evaluated(learner, changes=None, dies=1000, **size):
    chip = study({"run.dies": dies} | (changes or {}), **size, **learner)
    return vs.evaluate(at_share_of_bound(chip, 0.1))


def assert_sharp_agreement(result, sharpness=0.05):
    for check in result.checks:
        assert abs(check.deviation) < 4, check
        assert check.sem < sharpness * check.predicted, check
    assert result.agrees is True


@pytest.mark.sampled
@pytest.mark.parametrize("learner", PERTURBING, ids=name)
def test_residual_and_decay_agree_with_the_closed_forms(learner):
    result = evaluated(learner, {"chip.readout.offset": {"mean": 1e-3, "noise": 2e-3}})
    assert result.predicted.method == "closed form"
    assert [check.name for check in result.checks] == ["residual", "decay per step"]
    assert_sharp_agreement(result, 0.02)
    measured = result.measured
    assert abs(measured.alpha - result.predicted.alpha) < 4 * measured.alpha_sem
    assert measured.status == "settled"


@pytest.mark.parametrize("learner", GRADIENT, ids=name)
def test_gradient_descent_reaches_rounding_level_at_the_predicted_speed(learner):
    result = evaluated(learner, dies=200)
    assert result.predicted.residual == 0
    assert result.measured.residual < 1e-20
    assert result.measured.settled
    speed = result.checks[1]
    assert abs(speed.deviation) < 4
    assert speed.sem < 0.01 * speed.predicted
    assert result.agrees is True


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "schedule", "formula"),
    [
        ("weight", "parallel", printed.weight_residual),
        ("node", "serial", printed.serial_node_residual),
        ("weight", "serial", printed.serial_weight_residual),
    ],
)
def test_simulation_rejects_the_printed_residuals(rule, schedule, formula):
    learner = {"rule": rule, "schedule": schedule, "sigma": 1e-3}
    result = evaluated(learner, dies=2000, outputs=2, inputs=3)
    measured = result.measured
    assert abs(result.checks[0].deviation) < 4
    assert formula(2, 3, measured.eta, 1e-3) - measured.residual > 4 * measured.residual_sem


@pytest.mark.parametrize("rule", ["node", "weight"])
def test_closed_forms_with_both_d_and_g(rule):
    errors = {
        "chip.readout.offset": {"mean": 1e-3, "noise": 2e-3},
        "chip.eligibility.perturbation": {"mean": 0.005, "noise": 0.04},
    }
    result = evaluated({"rule": rule, "sigma": 0.05}, errors)
    assert result.predicted.method == "closed form"
    assert_sharp_agreement(result)


def random_chip(generator, learner):
    outputs, inputs = generator.integers(2, 4, 2).tolist()
    site = (outputs,) if learner["rule"] == "node" else (outputs, inputs)

    def variation(shape, size):
        return {
            "mean": size * generator.normal(size=shape) / 3,
            "noise": size * generator.random(shape),
        }

    mixing = np.eye(inputs) + 0.2 * generator.normal(size=(inputs, inputs))
    errors = {
        "chip.stimulus.error": variation(inputs, 0.3),
        "chip.perturbation.error": variation(site, 0.01),
        "chip.perturbation.leak": variation(site, 0.01),
        "chip.readout.offset": {"mean": 1e-3, "noise": 2e-3},
        "chip.eligibility.input": variation(inputs, 0.3),
        "chip.eligibility.perturbation": variation(site, 0.01),
        "task.input_covariance": mixing @ mixing.T,
        "task.label_noise": 0.05,
    }
    return errors, {"outputs": outputs, "inputs": inputs}


@pytest.mark.sampled
@pytest.mark.parametrize("learner", PERTURBING + GRADIENT, ids=name)
def test_random_chips_agree_with_the_general_solver(learner):
    generator = np.random.default_rng((PERTURBING + GRADIENT).index(learner))
    errors, size = random_chip(generator, learner)
    result = evaluated(learner, errors, dies=400, **size)
    assert result.predicted.method == "moment recursion"
    assert_sharp_agreement(result)


def test_each_mismatched_die_has_the_residual_predicted_for_it():
    errors = {"chip.eligibility.perturbation": {"mismatch": 0.01}, "run.steps": 40_000}
    result = evaluated({"rule": "weight", "sigma": 0.05}, errors, dies=40)
    predicted, measured = result.predicted.per_die["residual"], result.measured.die_residuals
    assert predicted.std() > 0.2 * predicted.mean()
    assert np.abs(measured / predicted - 1).max() < 5 * result.measured.die_noise < 0.5
    assert result.predicted.residual_spread == pytest.approx(predicted.std(ddof=1))


@pytest.mark.parametrize(
    ("rule", "effect"),
    [
        ("node", {"chip.neuron.offset": {"noise": 0.02}}),
        ("node", {"chip.neuron.offset": {"mean": 0.02}}),
        ("gradient", {"chip.neuron.offset": {"noise": 0.02, "mean": 0.01}}),
        ("weight", {"chip.neuron.offset": {"noise": 0.05}}),
        ("weight", {"chip.synapse.offset": {"noise": 0.02}}),
        ("node", {"chip.synapse.offset": {"mean": 0.2}}),
        ("node", {"chip.synapse.update.offset": {"noise": 0.005}}),
        ("node", {"learner.baseline": "two-sided", "chip.readout.offset": {"noise": 2e-3}}),
    ],
    ids=str,
)
def test_effects_that_map_onto_the_theory(rule, effect):
    result = evaluated({"rule": rule, "sigma": 0.05}, effect, dies=400)
    assert result.predicted.exact
    assert_sharp_agreement(result)
