"""A multiplier's surface, against NumPy's own Chebyshev series."""

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebval2d

import vlsi_sim as vs
from vlsi_sim.devices import Surface

PRODUCT = {"mean": [[0, 0], [0, 1]]}
PATH = "chip.synapse.surface"


def random_surface(degree, seed=0, count=7):
    rng = np.random.default_rng(seed)
    mean, *components = 0.02 * rng.normal(size=(3, degree + 1, degree + 1))
    mean[1, 1] += 1
    return {
        "mean": mean,
        "components": np.array(components),
        "samples": rng.normal(size=(count, 2)),
    }


def study_of(synapse, rule="weight", **chip):
    return vs.Study(
        chip={"inputs": 4, "outputs": 2, "synapse": synapse} | chip,
        learner={"rule": rule, "eta": 0.1},
        task={"input_std": 0.2, "teacher_std": 0.2},
        run={"steps": 200, "dies": 3, "initial_std": 0.2},
    )


class InNumpy(vs.ArrayModel):
    def multiply(self, state, weights, inputs):
        c = Surface(**random_surface(3)).coefficients()
        cells = np.arange(weights.size).reshape(weights.shape) % len(c)
        w, u = np.clip(weights, -1, 1), np.clip(inputs, -1, 1)
        return np.array([sum(map(chebval2d, w[i], u, c[cells[i]])) for i in range(len(w))])


@pytest.mark.parametrize(("degree", "inputs", "outputs"), [(1, 1, 1), (5, 7, 5), (15, 15, 2)])
def test_each_cell_gives_its_own_sample_and_stops_at_the_spans(degree, inputs, outputs):
    table = random_surface(degree)
    offsets = {"input_offset": {"mismatch": 0.1}, "output_offset": {"mismatch": 0.1}}
    study = study_of({"surface": table, **offsets}, inputs=inputs, outputs=outputs, bias=True)
    dies = vs.fabricate(study.replace({"run.initial_std": 0.8}))
    cells = table["mean"] + np.tensordot(table["samples"], table["components"], 1)
    # The kernel works in powers, whose coefficients grow as (1 + √2)ⁿ in each argument.
    rounding = np.finfo(float).eps * np.abs(cells[:, -1, -1]).max() * 6.0**degree * (inputs + 1)
    stretches, mean = dies.drawn[f"{PATH}.mismatch"][..., None, None], cells.mean(axis=0)
    drawn = mean + stretches * (cells[dies.drawn[PATH]] - mean)
    for x in np.random.default_rng(1).normal(size=(2, inputs)):
        w = np.clip(dies.weights[0], -1, 1)
        u = np.clip(np.append(x, 1) + dies.drawn["chip.synapse.input_offset"], -1, 1)
        each = np.reshape([chebval2d(w[k], u[k], drawn[k]) for k in np.ndindex(w.shape)], w.shape)
        expected = (each + dies.drawn["chip.synapse.output_offset"]).sum(axis=2)
        assert dies.forward(x) == pytest.approx(expected, abs=1e-13 + rounding)


@pytest.mark.parametrize("rule", ["weight", "node", "gradient", "delta", "hebbian", "perceptron"])
def test_every_rule_learns_through_it(rule):
    hidden = {"hidden": [2]} if rule in ("weight", "node", "gradient") else {}
    study = study_of({"surface": random_surface(3) | {"order": "given"}}, rule, **hidden)
    compiled = vs.fabricate(study, [1])
    plain = vs.fabricate(study.replace({PATH: None, "chip.array.model": InNumpy()}), [1])
    for dies in (compiled, plain):
        dies.train(15)
    for one, other in zip(compiled.weights, plain.weights, strict=True):
        assert one == pytest.approx(other, abs=1e-9)


def test_a_noisy_input_offset_is_new_in_each_pass():
    noisy = {"input_offset": {"noise": 0.01}}
    own, plain = (vs.fabricate(study_of(noisy | each)) for each in ({"surface": PRODUCT}, {}))
    for _ in range(2):
        assert own.forward([0.1] * 4) == pytest.approx(plain.forward([0.1] * 4), abs=1e-14)


def test_cells_draw_the_samples_with_equal_odds():
    study = study_of({"surface": random_surface(1)}, inputs=100, outputs=70)
    counts = np.bincount(vs.fabricate(study, [0]).drawn[PATH].ravel())
    assert counts == pytest.approx([1000] * 7, abs=5 * np.sqrt(1000 * 6 / 7))


def test_without_its_nonlinearity_a_cubic_cell_is_its_best_product():
    cubic = np.zeros((4, 4))
    cubic[[1, 3], 1] = 0.75, 0.25  # ŵ³·u, whose nearest line in ŵ has the slope 3/5.
    (flat,) = Surface(mean=cubic, nonlinearity=0).coefficients()
    assert flat == pytest.approx(np.diag([0, 0.6, 0, 0]))


@pytest.mark.parametrize(
    ("culprit", "other"), [("mismatch", "nonlinearity"), ("nonlinearity", "mismatch")]
)
def test_the_budget_tells_nonlinearity_from_mismatch(culprit, other):
    table = random_surface(3) | {other: 0.01}
    table["mean"][0, 0] = table["mean"][1, 0] = table["mean"][0, 1] = 0
    if culprit == "nonlinearity":
        table["mean"][2:] *= 5
    found = vs.budget(study_of({"surface": table}).replace({"run.steps": 600}), threads=1)
    shares = {each.path.removeprefix(PATH): each for each in found.sources}
    assert shares[f".{culprit}"].share > 0.5 > 5 * abs(shares[f".{other}"].share)
    assert shares[f".{culprit}"].part_of == PATH
    assert "7 samples of degree 3" in str(found)


def test_inputs_that_leave_the_span_are_counted_and_draw_a_warning():
    study = study_of({"surface": PRODUCT}).replace({"task.input_std": 1.0})
    result = vs.simulate(study)
    assert any(each.startswith("32% of the inputs lie outside") for each in result.warnings)
    share = result.diagnostics.outside_span["inputs"]
    assert share == pytest.approx(0.3173, abs=4 * np.sqrt(0.3173 * 0.6827 / 2400))
    limited = vs.simulate(study.replace({"chip.driver.range": 1}))
    assert not limited.warnings
    assert limited.diagnostics.outside_span["inputs"] == 0


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({f"{PATH}.mean": [[0, 1]]}, "must be square"),
        ({f"{PATH}.components": [[[1, 0], [0, 0]]]}, "one a component"),
        ({f"{PATH}.components": [[[1]]], f"{PATH}.samples": [[1]]}, "must each have the shape"),
        ({"chip.array.model": InNumpy()}, "cannot be combined with chip.synapse.surface"),
        (
            {"chip.array": {"wire_resistance": "2ohm", "conductance": ["1uS", "9uS"]}},
            "cannot be combined with chip.synapse.surface",
        ),
    ],
)
def test_a_bad_surface_is_refused(changes, words):
    with pytest.raises(vs.InputError, match=words):
        study_of({"surface": PRODUCT, "range": 1}).replace(changes)
