"""Driving dies by hand."""

import numpy as np
import pytest
from scipy import stats

import vlsi_sim as vs
from tests.engine.bench import SEED, assert_distributed, flat
from tests.engine.random_studies import random_study
from tests.extending.mine import Averaging, Noisy, small

MINE = Averaging(eta=0.02, sigma=0.05)


def product(weights, x):
    return np.einsum("dmn,dn->dm", weights, np.broadcast_to(x, weights.shape[::2]))


@pytest.mark.parametrize(
    "study",
    [
        random_study(SEED, rule="node"),
        random_study(SEED + 1, rule="weight", baseline="running", schedule="serial"),
        small(MINE, readout={"offset": {"noise": 1e-3}}),
        small(model=Noisy()),
    ],
    ids=["node", "weight", "user's rule", "user's model"],
)
def test_instalments_equal_one_run_and_simulate(study):
    study = study.replace({"run.steps": 1000, "run.dies": 3, "learner.eta": 1e-4})
    pieces, whole = vs.fabricate(study), vs.fabricate(study)
    for number in range(100):
        pieces.train(10)
        if number % 30 == 0:
            pieces.error()
    whole.train(1000)
    result = vs.simulate(study)
    assert pieces.steps == 1000
    assert not result.diverged
    assert np.array_equal(flat(pieces.weights), flat(whole.weights))
    assert np.array_equal(flat(whole.weights), flat([each.values for each in result.weights]))


def test_chosen_dies_are_those_of_the_study_and_an_eta_left_out_is_that_of_simulate():
    study = small(vs.NodePerturbation(), dies=8, neuron={"offset": {"mismatch": 0.1}})
    result, dies = vs.simulate(study), vs.fabricate(study, dies=[3, 7])
    dies.train(60)
    assert (len(dies), dies.numbers, dies.study.learner.eta) == (2, (3, 7), result.eta)
    assert np.array_equal(dies.weights[0], result.weights[0][[3, 7]])
    assert np.array_equal(dies.error(), result.curves[[3, 7], -1])


@pytest.mark.parametrize("learner", [vs.NodePerturbation(), vs.GradientDescent()])
def test_a_pass_and_the_readout_go_through_what_was_drawn(learner):
    fixed = {"mean": 0.1, "mismatch": 0.1}
    blocks = {"neuron": {"offset": fixed}, "synapse": {"gain": {"mismatch": 0.1}}}
    blocks |= {"readout": {"offset": fixed}, "stimulus": {"error": fixed}}
    dies, x = vs.fabricate(small(learner, **blocks)), np.array([1.0, -2, 3])
    drawn, (weights,) = dies.drawn, dies.weights
    gain, stimulus = drawn["chip.synapse.gain"], x + drawn["chip.stimulus.error"]
    y = product(gain * weights, stimulus) + drawn["chip.neuron.offset"]
    np.testing.assert_allclose(dies.forward(x), y)
    np.testing.assert_allclose(dies.forward(x, at_neurons=[[1, 2]]), y + np.array([1, 2]))
    moved = dies.forward(x, at_weights=[np.ones((2, 3))])
    np.testing.assert_allclose(moved, y + product(gain, stimulus))
    np.testing.assert_allclose(dies.read_out(2), 2 + drawn["chip.readout.offset"])
    assert np.array_equal(drawn["chip.neuron.gain"], np.ones((5, 2)))


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("learner", [vs.NodePerturbation(), vs.GradientDescent(), MINE])
def test_backward_gives_the_slope_of_the_error_at_each_neuron(learner, bias):
    """Against a plain network, differentiated by a complex step, which is exact to rounding."""
    curves = {"tanh": np.tanh, "linear": lambda z: z, "sigmoid": lambda z: 1 / (1 + np.exp(-z))}
    layers = [{"neuron": {"activation": name}} for name in curves]
    chip = {"inputs": 3, "hidden": [9, 5], "outputs": 2, "bias": bias, "layers": layers}
    dies = vs.fabricate(vs.Study(chip=chip, learner=learner, run={"dies": 2, "seed": SEED}))
    x, target = dies.next_pattern()

    def error(layer, shift):
        y = x
        for index, (weights, curve) in enumerate(zip(dies.weights, curves.values(), strict=True)):
            y = curve(
                product(weights, np.hstack([y, np.ones((2, int(bias)))]))
                + (shift if index == layer else 0)
            )
        return np.sum((y - target) ** 2, axis=1) / 2

    dies.forward(x)
    for layer, delta in enumerate(dies.backward(dies.loss_gradient)):
        slopes = [error(layer, shift).imag / 1e-30 for shift in 1e-30j * np.eye(delta.shape[1])]
        np.testing.assert_allclose(delta, np.transpose(slopes), rtol=1e-9, atol=1e-14)


def test_backward_takes_any_delta_through_the_stored_weights_and_refuses_a_wrong_one():
    dies = vs.fabricate(small(hidden=[4], synapse={"gain": {"mismatch": 0.3, "noise": 0.1}}))
    dies.forward(np.ones(3))
    below, last = dies.backward([1, -2])
    assert np.array_equal(last, np.tile([1, -2], (len(dies), 1)))
    np.testing.assert_allclose(below, np.array([1, -2]) @ dies.weights[1])
    for wrong in ([1, 2, 3], [1, np.nan]):
        with pytest.raises(vs.InputError, match=r"dies\.backward"):
            dies.backward(wrong)


def test_b_reaches_a_perturbed_pass_and_e_only_a_baseline_pass():
    dies = vs.fabricate(small(perturbation={"error": 0.25, "leak": 0.5}))
    plain = dies.forward(np.ones(3))
    np.testing.assert_allclose(plain, dies.weights[0].sum(axis=2))
    np.testing.assert_allclose(dies.forward(np.ones(3), at_neurons=[np.zeros(2)]), plain + 0.25)
    np.testing.assert_allclose(dies.forward(np.ones(3), baseline=True), plain + 0.5)


def test_passes_on_one_input_share_a_and_a_new_input_draws_it_again():
    dies = vs.fabricate(small(stimulus={"error": {"noise": 0.1}}))
    first = dies.forward(np.zeros(3))
    assert np.all(first != 0)
    assert np.array_equal(dies.forward(np.zeros(3)), first)
    dies.forward(np.ones(3))
    assert np.all(dies.forward(np.zeros(3)) != first)


def test_measuring_in_the_middle_of_a_step_changes_nothing():
    study = small(hidden=[4], neuron={"activation": "tanh"}, stimulus={"error": {"noise": 0.1}})
    dies = vs.fabricate(study)
    x, target = dies.next_pattern()
    y, hidden = dies.forward(x), dies.activations[0]
    dies.error()
    assert np.array_equal(dies.target, target)
    assert np.array_equal(dies.input_copies()[1], hidden)
    assert np.array_equal(dies.forward(x), y)
    assert [each.shape for each in dies.drawn["chip.synapse.gain"]] == [(5, 4, 3), (5, 2, 4)]


def test_a_write_is_followed_by_one_steps_leak_and_waiting_is_holding():
    study = small(synapse={"leak": 0.1, "gain": 2}, cost={"step_time": "1s"})
    dies = vs.fabricate(study)
    (before,) = dies.weights
    dies.write([np.ones((2, 3))])
    np.testing.assert_allclose(dies.weights[0], 0.9 * (before + 1))
    dies.forward(np.ones(3))
    dies.wait("2s")
    np.testing.assert_allclose(dies.forward(np.ones(3)), 2 * 0.9**3 * (before + 1).sum(axis=2))
    with pytest.raises(ValueError, match="read-only"):
        before[0] = 0


def test_the_first_wait_is_run_hold_and_the_next_has_noise_of_its_own():
    study = small(synapse={"range": 9, "drift": {"noise": 1e-3}}, cost={"step_time": "1s"})
    dies = vs.fabricate(study)
    dies.train(60)
    seen = [dies.weights[0]]
    for _ in range(2):
        dies.wait(100)
        seen.append(dies.weights[0])
    assert np.array_equal(seen[1], vs.simulate(study.replace({"run.hold": 100})).weights[0])
    assert not np.allclose(seen[2] - seen[1], seen[1] - seen[0])


def test_each_die_has_random_numbers_of_its_own_in_any_portions():
    study = small().replace({"run.seed": SEED})
    together, alone = vs.fabricate(study), vs.fabricate(study, [3])
    normals = together.normal(50, 60)
    assert np.array_equal(
        np.hstack([alone.normal(7), alone.normal((2993,))])[0], normals[3].ravel()
    )
    assert_distributed(normals, stats.norm)
    assert_distributed(together.uniform(3000), stats.uniform)
    assert together.uniform().shape == (5,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: d.forward(np.ones(4)), r"dies.forward: x has shape \(4,\).*\(5, 3\) or \(3,\)"),
        (lambda d: d.forward(None), r"dies.forward: x must be real numbers of shape \(5, 3\)"),
        (lambda d: d.forward(["a", "b", "c"]), r"dies.forward: x must be real"),
        (lambda d: d.forward(np.ones(3, complex)), r"dies.forward: x must be real"),
        (lambda d: d.forward([[1, 2, 3], [1]]), r"dies.forward: x must be real"),
        (lambda d: d.forward([1, np.nan, 3]), r"dies.forward: x holds NaN.*\(5, 3\)"),
        (
            lambda d: d.forward(np.ones(3), at_neurons=np.ones((5, 2))),
            r"one array a layer.*\(5, 2\)",
        ),
        (lambda d: d.forward(np.ones(3), at_weights=[np.ones(2)]), r"at_weights\[0\].*\(5, 2, 3\)"),
        (lambda d: d.write([]), r"dies.write: changes must be a list.*\(5, 2, 3\)"),
        (
            lambda d: d.write([np.full((2, 3), np.inf)]),
            r"dies.write: changes\[0\] holds NaN or inf",
        ),
        (lambda d: d.read_out(np.ones((5, 1))), r"dies.read_out: difference.*\(5,\)"),
        (lambda d: d.perturbation_copies([np.ones(3)]), r"perturbation_copies.*\(5, 2\)"),
        (lambda d: d.train(-1), "dies.train"),
        (lambda d: d.train(1.5), "dies.train"),
        (lambda d: d.wait("2V"), "dies.wait"),
        (lambda d: d.normal(-1), "dies.normal"),
        (lambda d: d.uniform(10**6, 10**6), "dies.uniform would need"),
    ],
)
def test_a_bad_argument_is_named_and_changes_nothing(call, message):
    dies, untouched = vs.fabricate(small()), vs.fabricate(small())
    with pytest.raises(vs.InputError, match=message):
        call(dies)
    dies.train(3)
    untouched.train(3)
    assert np.array_equal(dies.weights[0], untouched.weights[0])


@pytest.mark.parametrize("dies", [3, [], [-1], [0.5], "ab", range(10**12)])
def test_bad_die_numbers_are_refused(dies):
    with pytest.raises(vs.InputError, match="dies"):
        vs.fabricate(small(), dies)
