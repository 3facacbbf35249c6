"""The backward pass through the array: by hand, in plain NumPy, and by nodal analysis."""

import numpy as np
import pytest

import vlsi_sim as vs
from tests.engine.bench import study, trained
from tests.engine.plain.crossbar import wired_sums
from tests.engine.test_transcription import assert_same_steps

ABOVE = np.array([[0.5, -0.25], [1.0, 0.75]])
WIRES = {
    "conductance": ["1uS", "100uS"],
    "wire_resistance": [40, 25],
    "terminal_resistance": [90, 60],
}
CONVOLVING = {
    "inputs": [2, 6, 5],
    "hidden": [3, 2],
    "layers": {
        "0": {"convolution": {"kernel": 2}},
        "1": {"convolution": {"kernel": 3, "padding": 1, "pool": 2}},
    },
}
RECURRING = {
    "inputs": 3,
    "hidden": [4, 3],
    "layers": {"0": {"recurrent": True}, "last": {"recurrent": True}},
}
CHIPS = pytest.mark.parametrize(
    ("chip", "task"),
    [({"inputs": 5, "hidden": [9, 3]}, {}), (CONVOLVING, {}), (RECURRING, {"length": 3})],
    ids=["dense", "convolving", "recurring"],
)


def delta_below(delta, above=ABOVE, **chip):
    """What a linear layer gets from the one above it."""
    weights = [np.zeros((above.shape[1] - chip.get("bias", 0), 1 + chip.get("bias", 0))), above]
    described = study(
        1, len(above), hidden=[len(weights[0])], run={"initial_weights": weights}, **chip
    )
    dies = vs.fabricate(described.replace({"run.dies": 1}))
    dies.forward([1.0])
    below, own = dies.backward(delta)
    np.testing.assert_array_equal(own[0], delta)  # Its own update takes δ from ahead of the driver.
    return below[0]


@pytest.mark.parametrize(
    ("backward", "expected"),
    [
        ({}, [-0.1, -0.325]),
        ({"driver": {"gain": 2, "offset": {"mean": 0.1}}}, [-0.05, -0.6]),
        ({"sense": {"gain": 2, "offset": {"mean": 0.1}}}, [-0.1, -0.55]),
        ({"driver": {"bits": 2, "range": 0.5}}, [-0.25, -0.5]),
        ({"sense": {"bits": 2, "range": 0.3}}, [0, -0.3]),
        ({"driver": {"bits": 2, "range": 1}}, [0, 0]),
        ({"driver": {"bits": 2, "range": 1}, "normalise": True}, [-0.2, -0.4]),
        ({"sense": {"offset": {"mean": 1}}, "normalise": True}, [0.3, 0.075]),
    ],
)
def test_each_converter_by_hand(backward, expected):
    assert delta_below([0.4, -0.3], backward=backward) == pytest.approx(expected)


def test_it_goes_through_the_weights_as_read_and_the_exact_one_does_not():
    synapse = {"gain": {"mean": 2}, "offset": {"mean": 0.5}}
    assert delta_below([0.4, -0.3], synapse=synapse, backward={}) == pytest.approx([-0.15, -0.6])
    assert delta_below([0.4, -0.3], synapse=synapse) == pytest.approx([-0.1, -0.325])


@pytest.mark.parametrize("normalise", [False, True])
@CHIPS
def test_on_an_ideal_chip_it_is_the_exact_one(chip, task, normalise):
    exact = study(
        outputs=2, bias=True, neuron={"activation": "tanh"}, learner={"batch": 2}, task=task, **chip
    )
    through = exact.replace({"chip.backward": {"normalise": normalise}})
    for ours, theirs in zip(
        *(trained(each, 30, 2).weights for each in (through, exact)), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("tile", [None, [4, 5]])
@pytest.mark.parametrize("mapping", ["pair", "offset"])
def test_transposed_wires_against_nodal_analysis(mapping, tile):
    """By reciprocity, the other side sees the transpose of what the forward pass does."""
    draws = np.random.default_rng(0)
    above, delta = draws.uniform(-1, 1, (7, 12)), draws.normal(size=7)
    present = draws.random(above.shape) > 0.2
    array = WIRES | {"mapping": mapping, "tile": tile}
    chip = {"array": array, "synapse": {"range": 1}, "bias": True, "backward": {}}
    found = delta_below(delta, above * present, layers={"1": {"mask": present}}, **chip)
    seen = [
        wired_sums(vs.Array(**array), (-1, 1), above, each, present) for each in np.eye(12)[:11]
    ]
    assert found == pytest.approx(seen @ delta, rel=1e-6)
    assert np.abs(found - (delta @ (above * present))[:11]).max() > 0.05


@pytest.mark.sampled
@pytest.mark.parametrize("array", [{}, WIRES], ids=["ideal", "wires"])
@CHIPS
def test_against_the_transcription(chip, task, array):
    def converter(bits):
        varied = {"mismatch": 0.05, "noise": 0.02}
        return {"gain": varied, "offset": varied | {"flicker": 0.01}, "bits": bits, "range": 0.9}

    described = study(
        outputs=2,
        bias=True,
        learner={"batch": 1 if array else 2},
        task=task | {"test_patterns": 1},
        run={"steps": 3},
        neuron={"activation": "tanh"},
        synapse={"range": 1, "bits": 7, "gain": {"mismatch": 0.1, "noise": 0.05}},
        array=array,
        backward={"driver": converter(6), "sense": converter(7), "normalise": bool(array)},
        **chip,
    )
    assert assert_same_steps(described, 1 if array else 3) > 0


def test_the_python_step_takes_the_same_way_back_and_is_charged_for_it():
    class Stepped(vs.GradientDescent):
        def step(self, dies, state):
            super().step(dies, state)

    backward = {"sense": {"offset": {"mismatch": 0.1, "noise": 0.1}}}
    cost = {"read_time": 1, "write_time": 0, "read_energy": "1fJ", "write_energy": 0}
    compiled = study(3, 2, hidden=[4], backward=backward, cost=cost, run={"steps": 9, "dies": 2})
    runs = [
        vs.simulate(each) for each in (compiled, compiled.replace({"learner": Stepped(eta=0.01)}))
    ]
    np.testing.assert_allclose(*(each.weights[0] for each in runs), rtol=1e-12)
    assert runs[0].cost == runs[1].cost
    assert runs[1].passes == 18


def test_each_layer_has_its_own_elements():
    backward = {"driver": {"gain": {"mismatch": 0.1}}, "sense": {"offset": {"mismatch": 0.1}}}
    dies = vs.fabricate(study(5, 2, hidden=[4, 3], backward=backward, run={"dies": 6}))
    gains, offsets = (
        dies.drawn[f"chip.backward.{each}"] for each in ("driver.gain", "sense.offset")
    )
    assert [each.shape for each in gains] == [(6, 4), (6, 3), (6, 2)]
    dies.forward(np.zeros(5))
    deltas, weights = dies.backward([1.0, -2.0]), dies.weights
    for k in (1, 2):
        expected = np.einsum("dij,di->dj", weights[k], gains[k] * deltas[k]) + offsets[k]
        np.testing.assert_allclose(deltas[k - 1], expected)


def test_the_angle_is_measured_against_the_true_gradient():
    described = study(3, 2, hidden=[4], backward={}, run={"steps": 1, "dies": 4, "record": "angle"})
    assert vs.simulate(described).trained.angles.max() < 1e-6
    assert (
        vs.simulate(
            described.replace({"chip.backward.sense.offset.mismatch": 1})
        ).trained.angles.min()
        > 1
    )


def test_it_costs_a_pass_and_its_own_converters():
    def priced(bits, price):
        return {"bits": bits, "range": 1, "area_per_level": price, "energy_per_level": f"{price}fJ"}

    rates = {"read_time": "1us", "write_time": "5us", "read_energy": "2fJ", "write_energy": "3fJ"}
    described = study(
        5,
        2,
        hidden=[3],
        learner={"batch": 4},
        run={"steps": 10, "dies": 2},
        cost=rates | {"cell_area": 1},
        driver=priced(3, 7),
        backward={"driver": priced(4, 1), "sense": priced(5, 2)},
    )
    cost, own = vs.simulate(described).cost, 2 * 16 * 1 + 3 * 32 * 2
    assert (cost.passes, cost.time) == (80, pytest.approx(10 * 13e-6))
    assert cost.energy / 1e-15 == pytest.approx(
        10 * (8 * 21 * 2 + 4 * 5 * 8 * 7 + 4 * own + 21 * 3)
    )
    assert cost.area == 21 + 5 * 8 * 7 + own
    with pytest.warns(vs.StudyWarning, match="chip.backward"):
        assert vs.simulate(described.replace({"learner.rule": "node"})).cost.area == 21 + 5 * 8 * 7


def test_a_result_says_which_way_back_it_took():
    exact = study(2, 1, hidden=[2], run={"steps": 2, "dies": 2})
    changes = [{}, {"chip.backward": {}}, {"learner.rule": "node"}, {"chip.hidden": []}]
    runs = [vs.simulate(exact.replace(each)) for each in changes]
    assert [each.to_dict()["backward_pass"] for each in runs] == ["exact", "array", None, None]
    assert ["exact arithmetic" in str(each) for each in runs] == [True, False, False, False]


def test_an_offset_in_volts_is_a_share_of_the_budget():
    sense = {"unit": "0.5V", "offset": {"mismatch": "50mV"}, "bits": 12, "range": 4}
    run = {"steps": 4000, "dies": 8}
    described = study(3, 2, hidden=[3], eta=0.05, backward={"sense": sense}, run=run)
    assert described.chip.backward.sense.offset.mismatch == 0.1
    shares = {each["path"]: each for each in vs.budget(described).to_dict()["sources"]}
    assert shares["chip.backward.sense.offset.mismatch"]["share"] > 0.9


def test_a_product_without_a_transpose_is_refused():
    class Squared(vs.ArrayModel):
        def multiply(self, weights, inputs, *others):
            return weights**2 @ inputs

    described = study(2, 1, hidden=[2], array={"model": Squared()})
    with pytest.raises(vs.InputError, match=r"chip\.backward.*chip\.array\.model"):
        described.replace({"chip.backward": {}})
    described.replace({"chip.backward": {}, "learner.rule": "node"})


def test_a_surface_is_refused_only_where_delta_would_go_through_it():
    surface = {"synapse": {"surface": {"mean": [[0, 0], [0, 1]]}, "range": 1}}
    described = study(2, 1, hidden=[2], backward={}, layers={"0": surface})
    with pytest.raises(vs.InputError, match=r"chip\.backward.*chip\.layers\.1\.synapse\.surface"):
        described.replace({"chip.layers": {"1": surface}})
