"""Convolutions and masks against PyTorch, finite differences and counts made by hand."""

import numpy as np
import pytest

import vlsi_sim as vs
from tests.engine.bench import SEED, assert_mean, flat, mean_updates, one_pattern, study
from tests.engine.random_studies import Designer, random_layers
from tests.engine.test_surfaces import random_surface
from vlsi_sim.analysis.stability.structure import input_moments
from vlsi_sim.engine.memory import working_bytes
from vlsi_sim.errors import InputError
from vlsi_sim.study.costs import chip_area, inference_energy, layer_costs, step_time

POOLED = {"convolution": {"kernel": 2, "padding": 1, "pool": 2}, "neuron": {"activation": "tanh"}}


def in_pytorch(torch, chip, weights, x):
    functional, x = torch.nn.functional, x.reshape(len(x), *chip.shapes[0].inputs)
    for index, (shape, w) in enumerate(zip(chip.shapes, weights, strict=True)):
        layer, axes = chip.layer(index), x.ndim - 2
        w = w * torch.tensor(layer.mask or 1)
        kernel, bias = w[:, : shape.fan_in].reshape(shape.tensor), w[:, -1] if chip.bias else None
        activate = getattr(torch, layer.neuron.activation, lambda v: v)
        if (c := layer.convolution) is None:
            x = activate(functional.linear(x.flatten(1), kernel, bias))
            continue
        convolve = getattr(functional, f"conv{axes}d")
        pool = getattr(functional, f"{'max' if c.pooling == 'max' else 'avg'}_pool{axes}d")
        x = pool(activate(convolve(x, kernel, bias, c.stride, c.padding)), c.pool)
    return x.flatten(1)


def random_network(number):
    designer = Designer([SEED, number], 1)
    depth = designer.pick(1, 2, 3)
    while True:
        chip = random_layers(designer, designer.pick(1, 2), depth)
        convolutions = [each["convolution"] for each in chip["layers"] if "convolution" in each]
        # PyTorch has no `same` with a stride.
        if all(each["padding"] != "same" or np.max(each["stride"]) == 1 for each in convolutions):
            break
    for layer in chip["layers"]:
        layer["neuron"] = {"activation": designer.pick("linear", "tanh", "sigmoid", "relu")}
    return vs.Chip(**chip), designer.rng


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("number", range(30))
def test_outputs_loss_and_a_step_are_those_of_pytorch(number):
    torch = pytest.importorskip("torch")
    chip, rng = random_network(number)
    inputs, outputs = chip.shapes[0].input_size, chip.shapes[-1].output_size
    classifies = number % 2 and outputs > 1
    x = rng.normal(size=(max(outputs, 9), inputs))
    y = np.arange(len(x)) % outputs if classifies else rng.normal(size=(len(x), outputs))
    task = {"loss": "cross-entropy"} if classifies else {"kind": "regression"}
    task |= {"data": (x, y), "order": "cyclic"}
    learner = vs.GradientDescent(eta=0.1, batch=len(x))
    dies = vs.fabricate(vs.Study(chip=chip, learner=learner, task=task, run={"dies": 1}))

    weights = [torch.tensor(each[0], requires_grad=True) for each in dies.weights]
    answers, targets = in_pytorch(torch, chip, weights, torch.tensor(x)), torch.tensor(y)
    if classifies:
        loss = torch.nn.functional.cross_entropy(answers, targets)
    else:
        loss = ((answers - targets) ** 2).sum() / 2 / len(x)
    loss.backward()

    own = [dies.forward(each)[0] for each in x]
    np.testing.assert_allclose(own, answers.detach(), rtol=0, atol=1e-12)
    assert dies.error()[0] == pytest.approx(loss.item(), abs=1e-12)
    dies.train(1)
    for after, w in zip(dies.weights, weights, strict=True):
        np.testing.assert_allclose(after[0], (w - 0.1 * w.grad).detach(), rtol=0, atol=1e-12)


def small(rule, eta=1e-9, **learner):
    """A pooled convolution and a masked dense layer, on one pattern."""
    rng, layers = np.random.default_rng(1), [POOLED, {"mask": [1, 0, 1, 1, 1]}]
    described = study(
        [1, 4],
        1,
        rule,
        eta=eta,
        hidden=[2],
        bias=True,
        layers=layers,
        learner=learner,
        task=one_pattern(rng.normal(size=4), [1.5]),
    )
    weights = [rng.normal(size=shape) for shape in described.chip.weight_shapes]
    return described.replace({"run.initial_weights": weights})


def finite_differences(described, step=1e-6):
    """∂E/∂w on the first pattern."""
    dies = vs.fabricate(described, [0])
    (x, _), slopes = dies.next_pattern(), []
    for layer, weights in enumerate(dies.weights):
        for place in np.ndindex(weights.shape):
            errors = []
            for shift in (step, -step):
                shifts = [np.zeros_like(each) for each in dies.weights]
                shifts[layer][place] = shift
                dies.forward(x, at_weights=shifts)
                errors.append(dies.loss[0])
            slopes.append((errors[0] - errors[1]) / (2 * step))
    return np.array(slopes)


@pytest.mark.parametrize("rule", ["node", "weight"])
def test_the_mean_update_of_a_perturbing_rule_is_the_gradient(rule):
    gradient = finite_differences(small("gradient"))
    np.testing.assert_allclose(mean_updates(small("gradient", 1e-3), 1, 1)[0], -gradient, atol=1e-7)
    assert_mean(mean_updates(small(rule, sigma=1e-5), 4000), -gradient, resolves=0.04)


@pytest.mark.parametrize("rule", ["node", "weight"])
def test_codes_give_the_gradient_in_one_period(rule):
    described = small(rule, sigma=1e-4, distribution="walsh", baseline="two-sided")
    period = vs.simulate(described.replace({"run.steps": 1, "run.dies": 1})).code_period
    gradient = finite_differences(described)
    np.testing.assert_allclose(mean_updates(described, period, 1)[0], -gradient, atol=1e-4)


@pytest.mark.parametrize("name", ["synapse.gain", "neuron.offset", "driver.offset"])
def test_mismatch_is_the_same_at_every_position_and_noise_is_not(name):
    ones = {"initial_weights": [np.ones((2, 3))]}
    ideal = study([1, 42], 2, convolution={"kernel": 3}, run=ones)

    def outputs(part):
        dies = vs.fabricate(ideal.replace({f"chip.{name}.{part}": 0.1}), range(200))
        return dies.forward(np.ones(42)).reshape(200, 2, 40)[:, 0] - 3

    variance = 0.01 * (1 if name == "neuron.offset" else 3)
    mismatched, noisy = outputs("mismatch"), outputs("noise")
    assert np.ptp(mismatched, axis=1).max() < 1e-14
    assert_mean(mismatched[:, 0] ** 2, variance, resolves=0.8)
    assert_mean(noisy.var(axis=1, ddof=1), variance, resolves=0.1)


class Saturating(vs.ArrayModel):
    def multiply(self, state, weights, inputs):
        return np.tanh(weights * inputs).sum(axis=1)


@pytest.mark.parametrize("cell", ["surface", "model"])
def test_surfaces_and_models_serve_each_position_as_they_do_a_dense_layer(cell):
    rng = np.random.default_rng(SEED)
    chip = (
        {"array": {"model": Saturating()}}
        if cell == "model"
        else {"synapse": {"surface": random_surface(3)}}
    )
    chip["mask"], x = [[1, 1, 0], [1, 1, 1]], rng.uniform(-1, 1, 6)
    sliding = vs.fabricate(study([1, 6], 2, convolution={"kernel": 3}, **chip), range(3))
    dense = vs.fabricate(study(3, 2, **chip), range(3))
    by_patch = np.stack([dense.forward(x[k : k + 3]) for k in range(4)], axis=2)
    np.testing.assert_allclose(sliding.forward(x), by_patch.reshape(3, 8), atol=1e-14)
    assert np.array_equal(dense.forward([0.2, 0.3, 0.9])[:, 0], dense.forward([0.2, 0.3, 0])[:, 0])


def test_the_bound_of_a_masked_layer_is_that_of_its_fullest_row():
    bound = vs.stability(study(6, 2, mask=[[1, 1, 0, 0, 0, 0], [0, 1, 1, 1, 0, 0]]), effort=0.01)
    assert bound.eta_max == pytest.approx(2 / (3 + 2), rel=0.05)


def test_slow_noise_of_the_whole_die_stays_the_same_in_layers_of_different_uses():
    offset = {"telegraph": {"amplitude": 1, "dwell": [30, 30]}, "shared_noise": "die"}
    zeros = {"initial_weights": [np.zeros((1, 1)), np.zeros((1, 9))]}
    layers = {0: {"convolution": {"kernel": 1}}}
    dies = vs.fabricate(
        study([1, 9], 1, hidden=[1], layers=layers, neuron={"offset": offset}, run=zeros), range(20)
    )
    for _ in range(20):
        dies.forward(np.ones(9))
        np.testing.assert_array_equal(dies.sums[0][:, 0], dies.sums[1])
    assert np.ptp(dies.sums[1]) == 1


def test_area_counts_a_cell_once_and_energy_at_each_use():
    cost = {"cell_area": 2, "read_energy": 1e-15, "read_time": 1e-9, "write_time": 0}
    cost["write_energy"] = 0
    described = small("node").replace({"chip.cost": cost})
    assert [(each.cells, each.uses) for each in layer_costs(described)] == [(6, 5), (4, 1)]
    assert chip_area(described) == 2 * (6 + 4)
    assert inference_energy(described) == pytest.approx((6 * 5 + 4) * 1e-15, abs=0)
    assert step_time(described) == pytest.approx(2 * 5e-9, abs=0)


def test_memory_does_not_grow_with_the_data_or_beyond_some_patterns_of_a_batch():
    def size(patterns, batch):
        task = {"data": (np.ones((patterns, 4)), np.ones(patterns)), "kind": "regression"}
        return working_bytes(small("gradient", batch=batch).replace({"task": task}))

    assert size(200, 200) == size(20_000, 20_000)


@pytest.mark.parametrize("rule", ["gradient", "node", "weight"])
@pytest.mark.parametrize(
    "faults",
    [
        {"synapse.offset": 0.3, "synapse.output_offset.noise": 0.1, "synapse.update.offset": 0.1},
        {"synapse": {"range": [0.2, 1], "bits": 3, "storage_bits": 5, "drift": 0.01}},
        {"synapse.range": 1, "array": {"conductance": [5e-5, 1e-4], "wire_resistance": 100}},
    ],
    ids=["offsets", "rails", "wires"],
)
def test_an_absent_cell_gives_nothing_and_never_moves(rule, faults):
    mask = np.array([[1, 0, 1], [1, 0, 0]])
    changes = {f"chip.{path}": value for path, value in faults.items()}
    described = study(3, 2, rule, mask=mask, learner={"sigma": 0.3}).replace(changes)
    dies, twins = vs.fabricate(described, range(5)), vs.fabricate(described, range(5))
    np.testing.assert_allclose(dies.forward([1, 0, 1]), twins.forward([1, 50, 1]), atol=1e-7)
    before = flat(dies.weights)
    dies.train(20)
    assert not flat(dies.weights)[:, mask.ravel() == 0].any()
    assert (flat(dies.weights) != before).any()


def diagnosed(weights, inputs=None, **chip):
    """After one step that hardly moves these weights, on inputs of 1."""
    inputs = inputs or len(weights[0][0])
    task, run = one_pattern(np.ones(np.prod(inputs)), [0]), {"initial_weights": weights, "steps": 1}
    described = study(inputs, 1, "gradient", eta=1e-12, task=task, run=run, **chip)
    return vs.simulate(described.replace({"run.dies": 1, "run.program": "exact"})).diagnostics


@pytest.mark.filterwarnings("ignore::vlsi_sim.StudyWarning")
def test_diagnostics_count_only_the_cells_that_are_there():
    weights, mask = [[[3, 0.5] + [0] * 38]], [1, 1] + [0] * 38
    assert diagnosed(weights, mask=mask, synapse={"range": [0, 3]}).at_rail == 0.5
    surface = {"surface": {"mean": [[0, 0], [0, 1]]}}
    assert diagnosed(weights, mask=mask, synapse=surface).outside_span["weights"] == 0.5
    wires = {"conductance": [1e-5, 1e-4], "terminal_resistance": 1000}
    alone, masked = (
        diagnosed(own, mask=cells, synapse={"range": 3}, array=wires)
        for own, cells in (([[[3, 0.5]]], None), (weights, mask))
    )
    assert masked.mean_drop == pytest.approx(alone.mean_drop, rel=1e-6)
    uneven = {"range": 3, "bits": 5, "bit_mismatch": 0.05}
    left, right, both = (
        diagnosed([[[0, 0]]], mask=cells, synapse=uneven).inl["synapse"]
        for cells in ([1, 0], [0, 1], None)
    )
    assert min(left, right) < max(left, right) == both


@pytest.mark.filterwarnings("ignore::vlsi_sim.StudyWarning")
def test_the_many_uses_of_a_convolution_hide_nothing_in_another_layer():
    layers = {0: {"convolution": {"kernel": 1, "pool": 100}}}
    chip = {"synapse": {"surface": {"mean": [[0, 0], [0, 1]]}}, "neuron": {"range": 0.6}}
    layers[1] = {"neuron": {"gain": 2}}
    found = diagnosed([[[0.5]], [[3]]], [1, 100], hidden=[1], layers=layers, **chip)
    assert found.outside_span["weights"] == found.clipped["neuron"] == 1


def test_serial_steps_reach_only_the_cells_that_are_there():
    mask = np.eye(4)
    dies = vs.fabricate(study(4, 4, "weight", mask=mask, learner={"schedule": "serial"}), range(50))
    before = dies.weights[0]
    dies.train(1)
    assert ((dies.weights[0] != before).sum(axis=(1, 2)) == 1).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("inputs", "convolution", "bound"),
    [
        (6, {"kernel": 1}, 2 / (6 + 2)),
        (6, {"kernel": 1, "pool": 3, "pooling": "mean"}, 2 * 3 / (2 + 2)),
        (1, {"kernel": 3, "padding": 1}, 2 / (1 + 2)),
    ],
    ids=["positions", "pools", "unseen columns"],
)
def test_a_linear_convolution_has_a_bound_on_its_mean_error(inputs, convolution, bound):
    """One weight that meets n inputs of variance v is stable below 2/(v·(n + 2))."""
    found = vs.stability(study([1, inputs], 1, "gradient", convolution=convolution), effort=0.01)
    assert found.eta_max == pytest.approx(bound, rel=0.03)


def test_the_moments_of_a_convolutions_columns_give_the_power_of_its_outputs():
    convolution = {"kernel": [3, 2], "stride": [2, 1], "padding": "same", "pool": 2}
    stds = np.linspace(0.5, 2, 2 * 8 * 5)
    chip = {"convolution": convolution | {"pooling": "mean"}, "driver": {"gain": {"mismatch": 0.3}}}
    described = study([2, 8, 5], 1, task={"input_std": stds}, **chip)
    dies = vs.fabricate(described, [0])
    outputs, w = np.array([dies.forward(x)[0] for x in np.diag(stds)]), dies.weights[0][0, 0]
    assert w @ input_moments(described, 0) @ w == pytest.approx((outputs**2).sum(axis=0).mean())


def test_theory_declines_a_convolution_and_a_mask():
    for field, value in (("convolution", {"kernel": 2}), ("mask", [1, 0, 1])):
        prediction = vs.predict(study([1, 3], 2, **{field: value}))
        assert not prediction.exact
        assert f"chip.{field}" in str(prediction)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"chip.layers.0.convolution.kernel": 7}, r"layer 0.*\(1, 4\)"),
        ({"chip.layers.1.convolution": {"kernel": 3}}, r"\(3,\).*layer 1.*\(2, 2\)"),
        ({"chip.layers.1.mask": [1, 0]}, r"\(2,\).*layer 1.*\(1, 5\)"),
    ],
)
def test_a_misfit_names_the_layer_and_both_shapes(changes, named):
    with pytest.raises(InputError, match=named):
        small("gradient").replace(changes)
