"""Sequences and recurrent layers, against plain loops, finite differences and theory."""

import numpy as np
import pytest

import vlsi_sim as vs
from examples import oscillator
from tests.engine.bench import SEED, assert_mean, flat, mean_updates, residuals, study
from tests.engine.test_convolution import finite_differences
from vlsi_sim.engine.memory import working_bytes
from vlsi_sim.errors import InputError
from vlsi_sim.study.costs import chip_area, inference_energy, step_time

pytestmark = pytest.mark.filterwarnings("ignore::vlsi_sim.StudyWarning")

LENGTH = 11
COST = {"read_time": 1e-9, "write_time": 0}
LEFT = np.exp(-1 / 3)
VARIANTS = {
    "discrete": {},
    "continuous": {"chip.neuron.settling": 3e-9, "task.washout": 4},
    "forced": {"chip.neuron.settling": 3e-9, "task.forcing": 0.8, "task.output_weights": [2, 0]},
    "last step": {"task.data": (np.linspace(-1, 1, LENGTH).reshape(1, -1, 1), [[0.3, -0.6]])},
}


def recurrent(rule="gradient", eta=1e-9, **learner):
    """Two recurrent layers on one sequence."""
    rng = np.random.default_rng(2)
    data = rng.normal(size=(1, LENGTH, 1)), rng.uniform(-0.8, 0.8, (1, LENGTH, 2))
    weights = [0.6 * rng.normal(size=shape) for shape in ((2, 4), (2, 5))]
    return study(
        1,
        2,
        rule,
        eta=eta,
        hidden=[2],
        bias=True,
        recurrent=True,
        neuron={"activation": "tanh"},
        cost=COST,
        learner=learner,
        task={"data": data, "length": LENGTH, "kind": "regression"},
        run={"initial_weights": weights, "dies": 1},
    )


def test_a_pass_is_the_continuous_time_network_with_forcing():
    described = recurrent().replace(VARIANTS["forced"] | {"task.washout": 4})
    dies, (x,), (targets,) = vs.fabricate(described), described.task.data.x, described.task.data.y
    (first,), (second,) = dies.weights
    hidden, y, inner, outer, expected = *np.zeros((4, 2)), []
    for step, target in zip(x, targets, strict=True):
        inner += (1 - LEFT) * (first @ [*step, *hidden, 1] - inner)
        hidden = np.tanh(inner)
        outer += (1 - LEFT) * (second @ [*hidden, *y, 1] + [0.8 * (target - y)[0], 0] - outer)
        expected.append(y := np.tanh(outer))
    for _ in range(2):  # Each pass starts from rest.
        np.testing.assert_allclose(dies.forward(dies.next_pattern()[0])[0], expected, atol=1e-13)
    error = np.mean((expected - targets)[4:, 0] ** 2)
    assert (dies.loss[0], dies.error()[0]) == pytest.approx((error, error), rel=1e-12)


@pytest.mark.parametrize("variant", VARIANTS)
def test_gradient_descent_through_time_is_that_of_finite_differences(variant):
    described = recurrent(eta=1e-3).replace(VARIANTS[variant])
    gradient = finite_differences(described)
    assert np.abs(gradient).max() > 0.01
    np.testing.assert_allclose(mean_updates(described, 1, 1)[0], -gradient, rtol=0, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["node", "weight"])
def test_the_mean_update_of_a_perturbing_rule_is_that_gradient(rule):
    described = recurrent(rule, sigma=1e-5).replace(VARIANTS["forced"])
    assert_mean(mean_updates(described, 30_000), -finite_differences(described), resolves=0.06)


def test_the_recorded_angle_is_to_the_gradient_through_time():
    gains = {"chip.neuron.gain": 1.3, "chip.synapse.gain": 0.8}
    described = recurrent().replace(VARIANTS["continuous"] | gains)
    update, gradient = (
        mean_updates(described.replace({"learner.eta": 1}), 1, 1)[0],
        finite_differences(described),
    )
    cosine = -update @ gradient / np.linalg.norm(update) / np.linalg.norm(gradient)
    result = vs.simulate(described.replace({"run.record": ["angle"], "run.steps": 1}))
    assert result.data["angle"][0, 0] == pytest.approx(np.degrees(np.arccos(cosine)), rel=1e-4)


def linear(rule, **changes):
    chip = {"synapse": {"gain": 0.9}, "readout": {"offset": {"noise": 0.01}}}
    described = study(
        3, 2, rule, eta=0.01, learner={"sigma": 0.1}, task={"label_noise": 0.2}, **chip
    )
    return described.replace(changes)


@pytest.mark.parametrize("rule", ["gradient", "node", "weight"])
def test_on_a_feedforward_chip_a_sequence_learns_as_a_batch_and_theory_is_exact(rule):
    in_time = linear(
        rule, **{"task.length": 3, "learner.batch": 2, "task.teacher_weights": [np.eye(2, 3)]}
    )
    batched = in_time.replace({"task.length": None, "learner.batch": 6})
    first, second = vs.fabricate(in_time, range(3)), vs.fabricate(batched, range(3))
    first.train(30)
    second.train(30)
    np.testing.assert_allclose(flat(first.weights), flat(second.weights), atol=1e-12)
    prediction = vs.predict(in_time)
    assert prediction.exact
    assert_mean(residuals(in_time, 80), prediction.residual, resolves=0.1)


@pytest.mark.parametrize(
    "changes",
    [
        {"chip.recurrent": True},
        {"task.washout": 1},
        {"task.forcing": 0.1},
        {"chip.neuron.settling": 1e-9, "chip.cost": COST},
        {"learner.readings": "pattern", "learner.batch": 2},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_theory_is_not_exact_where_a_sequence_is_no_batch(changes):
    assert not vs.predict(linear("node", **{"task.length": 3}, **changes)).exact


@pytest.mark.parametrize("activation", ["linear", "relu"])
def test_an_unbounded_loop_and_its_teacher_do_not_blow_up_as_drawn(activation):
    chip = {"recurrent": True, "neuron": {"activation": activation}}
    dies = vs.fabricate(study(1, 4, task={"length": 300}, **chip), range(100))
    x, targets = dies.next_pattern()
    for outputs in (targets, dies.forward(x)):
        early, late = (np.square(each).mean(axis=(1, 2)) for each in np.split(outputs, 2, axis=1))
        assert (late < 10 * early).all()


def test_outputs_that_are_free_do_not_make_up_for_a_test_set():
    x = np.random.default_rng(SEED).normal(size=(10, 10, 1))
    task = {"data": (x, np.tile(x, 4)), "length": 10, "kind": "regression"}
    for weights, is_doubted in (([1, 1, 1, 1], False), ([1, 0, 0, 0], True)):
        described = study(1, 4, eta=0.01, task=task | {"output_weights": weights})
        result = vs.simulate(described.replace({"run.steps": 5, "spec.error": 10}))
        assert any(each.code == "no-test-set" for each in result.findings) == is_doubted


def test_only_gradient_descent_needs_memory_that_grows_with_the_length():
    def size(rule, length):
        faults = {"stimulus": {"error": {"noise": 0.1}}, "recurrent": True}
        return working_bytes(
            study(9, 9, rule, task={"length": length, "label_noise": 0.1}, **faults)
        )

    assert size("node", 100) == size("node", 100_000)
    assert size("weight", 100) == size("weight", 100_000)
    assert size("gradient", 100_000) > 100 * size("gradient", 100)


def test_time_and_energy_count_each_time_step_and_area_does_not():
    cost = COST | {"cell_area": 1, "read_energy": 2**-40, "write_energy": 0}
    described = recurrent("weight").replace({"chip.cost": cost})
    assert step_time(described) == pytest.approx(2 * LENGTH * 1e-9, abs=0)
    assert (inference_energy(described), chip_area(described)) == (18 * LENGTH * 2**-40, 18)


def test_cauwenberghs_chip_learns_and_then_oscillates_unforced():
    result = vs.simulate(oscillator.study.replace({"run.seed": SEED}))
    assert np.sum(result.data["error"][:, -1] < 0.1) >= 18
    assert oscillator.free_running(result).sum() >= 18
    untrained = vs.simulate(oscillator.study.replace({"run.steps": 1}))
    assert not oscillator.free_running(untrained).any()


@pytest.mark.parametrize(
    ("changes", "decision"),
    [
        ({}, "undecided"),
        ({"learner.anneal.forcing": 1e-6}, "undecided"),
        ({"learner.anneal.forcing": [[35, 0]]}, "undecided"),
        ({"learner.anneal.forcing": [[35, 0]], "spec.weights": "frozen"}, "pass"),
        ({"learner.anneal.forcing": [[10, 0.5], [30, 0]]}, "pass"),
        ({"spec.forced": True}, "pass"),
    ],
)
def test_forcing_while_the_chip_is_judged_leaves_the_verdict_open(changes, decision):
    judged = {"task.forcing": 0.5, "task.test_fraction": 0, "spec.error": 100, "run.steps": 40}
    described = recurrent(eta=0.01).replace(judged | {"run.dies": 40} | changes)
    assert vs.die_yield(described).decision == decision


def test_forcing_holds_until_the_step_at_which_it_is_switched_off():
    def errors(changes):
        dies = vs.fabricate(recurrent(eta=1e-15).replace(changes))
        return [dies.train(steps) or dies.error()[0] for steps in (4, 1)]

    held, off = errors({"task.forcing": 2, "learner.anneal.forcing": [[2, 0.25], [5, 0]]})
    assert held == pytest.approx(errors({"task.forcing": 0.5})[0], rel=1e-12)
    assert off == pytest.approx(errors({})[0], rel=1e-12)


def test_classes_at_the_last_step_and_at_every_step_are_learnt():
    x = np.random.default_rng(SEED).choice([-1.0, 1.0], (200, 4, 1))
    before = np.pad(x[:, :-1, 0], [(0, 0), (1, 0)]) > 0
    for labels, washout in ((x[:, 1, 0] > 0, 0), (before, 1)):
        task = {"data": (x, labels), "length": 4, "washout": washout, "loss": "cross-entropy"}
        layers = {0: {"recurrent": True, "neuron": {"activation": "tanh"}}}
        run = {"steps": 3000, "dies": 4, "record": ["outputs"]}
        result = vs.simulate(study(1, 2, eta=0.05, hidden=[6], layers=layers, task=task, run=run))
        assert result.accuracy == 1
        assert result.data["outputs"].shape == (4, 200, 4, 2)


def test_a_table_has_a_time_step_in_each_row_and_one_scale_for_each_input(tmp_path):
    rows = np.random.default_rng(SEED).normal(3, 2, (12, 3))
    np.savetxt(tmp_path / "steps.csv", rows, delimiter=",")
    task = vs.Task(data=tmp_path / "steps.csv", length=4, scale="standard")
    patterns = task.dataset(vs.Chip(inputs=2, outputs=1)).train
    scaled = (rows[:, :2] - rows[:, :2].mean(axis=0)) / rows[:, :2].std(axis=0)
    np.testing.assert_allclose(patterns.x, scaled.reshape(3, 4, 2))
    np.testing.assert_allclose(patterns.y, rows[:, 2].reshape(3, 4, 1))


class Follower(vs.Plant):
    """The data of `recurrent`, with its squared error as a cost."""

    def observe(self, dies, state):
        return recurrent().task.data.x[0]

    def cost(self, dies, state, outputs):
        return np.square(outputs - recurrent().task.data.y).sum(axis=2).mean(axis=1) / 2

    def gradient(self, dies, state, outputs):
        return (outputs - recurrent().task.data.y) / LENGTH


@pytest.mark.parametrize("rule", ["gradient", "node", "weight"])
def test_a_plant_gets_whole_sequences(rule):
    built_in = recurrent(rule, eta=0.01).replace({"run.dies": 3})
    own = built_in.replace({"task": {"plant": Follower(), "length": LENGTH}})
    first, second = vs.fabricate(built_in), vs.fabricate(own)
    first.train(5)
    second.train(5)
    np.testing.assert_allclose(flat(first.weights), flat(second.weights), atol=1e-10)
    np.testing.assert_allclose(first.error(), second.error(), rtol=1e-9)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"task": {}}, r"chip.recurrent.*task.length"),
        ({"task.washout": LENGTH}, "task.washout"),
        ({"chip.neuron.reset": True}, r"neuron.reset.*recurrent"),
        ({"task.length": 5}, r"\(11, 1\).*\(5, 1\)"),
        ({"learner.rule": "hebbian"}, "learner.rule"),
        ({"task.forcing": 1, **VARIANTS["last step"]}, "task.forcing"),
        ({"task": {"plant": Follower(), "length": 3, "forcing": 1}}, "task.forcing"),
        ({"chip.inputs": [1, 3], "chip.layers.0.convolution": {"kernel": 2}}, "layers.0.recurrent"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(changes, named):
    with pytest.raises(InputError, match=named):
        vs.fabricate(recurrent().replace(changes))
