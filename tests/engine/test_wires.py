"""IR drop against a hand's derivation and a sparse nodal solve."""

import numpy as np
import pytest

import vlsi_sim as vs
from tests.engine.bench import SEED, flat, one_pattern, study
from tests.engine.plain.crossbar import cell_voltages, physical_arrays, wired_sums
from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.crossbars import wires
from vlsi_sim.engine.lot import Lot
from vlsi_sim.fabrication import Wafer

CELLS = {"conductance": ["10uS", "100uS"]}
LIMITS = (-0.75, 1.25)


def wired(weights, limits=LIMITS, **array):
    run = {"initial_weights": [weights], "dies": 1}
    return study(*np.shape(weights)[::-1], run=run, synapse={"range": limits}, array=CELLS | array)


def output(described, x):
    return vs.fabricate(described, [0]).forward(x)[0]


def test_one_cell_is_in_series_with_two_segments_and_two_terminals():
    lines = {"wire_resistance": ["100ohm", 200], "terminal_resistance": [300, "0.4kOhm"]}

    def through(microsiemens):
        return 1 / (1 / microsiemens + 1e-3)

    pair, offset = (output(wired([[0.5]], 1, mapping=m, **lines), [2]) for m in ("pair", "offset"))
    assert pair == pytest.approx(2 * (through(55) - through(10)) / 90, rel=1e-12)
    assert offset == pytest.approx(2 * (through(77.5) - 55) / 45, rel=1e-12)


def test_inputs_are_driven_at_the_first_neuron_and_outputs_sensed_at_the_last_input():
    """One cell conducts, at R·G = 0.01: 2 segments from its driver and 4 from its sense."""
    weights = np.zeros((3, 4))
    weights[1, 0] = 1
    described = wired(weights, 1, conductance=[0, 1e-4], wire_resistance=[100, 1000])
    assert output(described, np.ones(4)) == pytest.approx([0, 1 / (1 + 0.02 + 0.4), 0], rel=1e-9)


@pytest.mark.parametrize(
    ("shape", "array"),
    [
        ((1, 9), {}),
        ((9, 1), {"mapping": "offset"}),
        ((13, 30), {"wire_resistance": [0, 50], "terminal_resistance": [500, 20]}),
        ((30, 13), {"wire_resistance": 0, "terminal_resistance": 300, "mapping": "offset"}),
        ((21, 34), {"tile": [8, 15], "terminal_resistance": 100}),
        ((21, 10), {"tile": [5, 64], "mapping": "offset"}),
        ((6, 7), {"wire_resistance": 1e-9, "conductance": [0.999e-4, 1e-4]}),
        ((128, 128), {"mapping": "offset"}),
    ],
)
def test_a_pass_agrees_with_nodal_analysis(shape, array):
    rng = np.random.default_rng(SEED)
    weights, x = rng.uniform(*LIMITS, shape), rng.normal(0.3, 1, shape[1])
    described = wired(weights, **{"wire_resistance": 100} | array)
    exact = wired_sums(described.chip.array, LIMITS, weights, x)
    assert np.abs(output(described, x) - exact).max() < 1e-7 * np.abs(exact).max()


def test_a_conductance_stops_at_zero_but_not_at_the_top():
    described = wired([[1.0], [-1.0]], 1, mapping="offset", wire_resistance=1e-9)
    amplified = described.replace({"chip.synapse.gain": 3})
    assert output(amplified, [1]) == pytest.approx([3, -55 / 45])


class Nodal(vs.ArrayModel):
    def multiply(self, state, weights, inputs):
        array = vs.Array(**CELLS, wire_resistance=100, mapping="offset")
        return wired_sums(array, LIMITS, weights, inputs)


@pytest.mark.parametrize(("rule", "sigma"), [("weight", 1e-4), ("weight", 1e-6), ("node", 1e-4)])
def test_training_with_the_solver_equals_training_with_the_exact_solve(rule, sigma):
    ideal = study(7, 5, rule, eta=2e-3, learner={"sigma": sigma}, synapse={"range": LIMITS})
    arrays = [CELLS | {"wire_resistance": 100, "mapping": "offset"}, {"model": Nodal()}, {}]
    lots = [Lot(ideal.replace({"chip.array": each}), [0]) for each in arrays]
    for lot in lots:
        lot.advance(15)
    solved, exact, wireless = (flat(lot.weights) for lot in lots)
    assert np.abs(solved - exact).max() < 1e-6 * np.abs(wireless - exact).max()


def test_the_solvers_tolerance_follows_the_least_sigma_of_the_run():
    def tolerance(**learner):
        chip = {"synapse": {"range": 1}, "array": CELLS | {"wire_resistance": 1}}
        wafer = Wafer(study(3, 2, "weight", learner=learner, **chip), [0])
        return wires(Builder(wafer), 0).tolerance

    annealed = tolerance(sigma=0.1, anneal={"sigma": [[5, 1e-4], [9, 1]]})
    assert annealed / tolerance(sigma=1e-4) == pytest.approx(0.1)


def test_the_drop_is_each_cells_rms_share_of_the_input(tmp_path):
    rng = np.random.default_rng(SEED)
    weights, x = rng.uniform(*LIMITS, (5, 6)), rng.uniform(0.5, 1, 6)
    still = {"task": one_pattern(x, np.zeros(5)), "learner.eta": 1e-20, "run.steps": 1}
    described = wired(weights, wire_resistance=300, tile=[3, 4]).replace(still)
    result, array, u = vs.simulate(described), described.chip.array, np.tile(x, (5, 1))
    lost = [u - cell_voltages(array, g, u) for g in physical_arrays(array, LIMITS, weights)]
    shares = np.abs(lost) / np.sqrt(np.mean(x**2))
    np.testing.assert_allclose(result.trained.drops[0][0], shares, rtol=1e-6)
    assert result.diagnostics.worst_drop == pytest.approx(shares.max())
    assert result.diagnostics.mean_drop == pytest.approx(shares.mean())
    assert "at the worst cell" in str(result)
    assert "smaller tile" in str(result)
    shown = result.plot(tmp_path / "drop.svg").axes[1].images[0].get_array()
    np.testing.assert_allclose(shown, 100 * shares.mean(axis=0), rtol=1e-6)


def test_a_solve_that_does_not_converge_is_reported():
    weights = np.random.default_rng(SEED).uniform(0, 1, (48, 48)) ** 8
    described = wired(weights, 1, conductance=[0, 1], wire_resistance=1e20)
    with pytest.raises(vs.InputError, match=r"chip.array.wire_resistance: .* did not converge"):
        output(described, np.ones(48))


def test_a_divergence_stays_a_status():
    described = wired(np.ones((2, 2)), wire_resistance=1).replace({"run.steps": 3})
    result = vs.simulate(described.replace({"chip.synapse.range": 1e30, "learner.eta": 1e30}))
    assert (result.status, result.diagnostics.worst_drop) == ("diverged", None)
