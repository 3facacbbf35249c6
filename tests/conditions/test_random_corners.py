"""A random design at one of its corners means the same however it has been stored."""

import json
import os
import random

import numpy as np
import pytest

import vlsi_sim as vs
from tests.conditions.test_moves import HEAT, SHIFT
from tests.conditions.test_saved import CAPACITOR, ON_A_CAPACITOR

pytestmark = pytest.mark.filterwarnings("ignore::vlsi_sim.StudyWarning")

STUDIES = int(os.environ.get("VLSI_SIM_RANDOM_STUDIES", "3"))
GAIN, OFFSET = "chip.synapse.gain", "chip.neuron.offset"
PAIR = {"process": "sky130", "device": "nmos", "width": 2, "length": 1, "gm_id": 10}
FEATURES = [
    ({}, {SHIFT: [0.02, 0.3]}),
    ({f"{OFFSET}.mismatch": 0.02}, {f"{OFFSET}.noise": [0.01, 0.02]}),
    ({"chip.neuron.unit": "1V", SHIFT: "20mV"}, {"chip.neuron.unit": ["0.1V", "2V"]}),
    ({"chip.neuron.unit": "1V", "spec.rms": "50mV"}, {"chip.neuron.unit": ["0.8V", "2V"]}),
    ({"chip.neuron.unit": "1V", f"{OFFSET}.mismatch": PAIR}, {"chip.neuron.unit": ["0.5V"]}),
    ({GAIN: 0.9}, {HEAT: [0.01, 0.2]}),
    ({}, {GAIN: [0.8, 1.1], f"{GAIN}.mismatch": [0.05]}),
    ({"chip.base": "base.toml"}, {"chip.base": ["ideal", "other.toml"]}),
    ({"chip.base": "base.toml"}, {"chip.neuron.gain.mean": [0.9, 1.2]}),
    ({"chip.layers.0.synapse.gain.mismatch": 0.01}, {}),
    ({"chip.layers.last.neuron.gain": 1.1}, {"chip.layers.0.neuron.gain": [0.9, 1.3]}),
    ({"chip.hidden": [2]}, {"chip.layers.last.neuron.offset.mean": [0.01, 0.2]}),
    (ON_A_CAPACITOR, {"chip.synapse.capacitor": [CAPACITOR]}),
    (
        ON_A_CAPACITOR | {"chip.synapse.capacitor": CAPACITOR},
        {"chip.synapse.capacitor.temperature": [250, 340]},
    ),
    ({"task.data": "a.npz", "task.test_fraction": 0}, {"task.data": ["b.npz"]}),
    ({"run.initial_weights": "a.npy"}, {"run.initial_weights": ["b.npy"]}),
    ({f"{GAIN}.mean": "gains.npy"}, {f"{GAIN}.mean": ["others.npy", 1.0]}),
    ({}, {"learner.eta": [0.02, 0.1], "run.steps": [30]}),
    ({}, {"spec.error": [1e-4, 1.0]}),
    ({"learner.eta": None}, {}),
]
"""Changes to a design, each with the values that its corners may take."""
MOVES = [
    {},
    {},
    {"spec.weights": "learning"},
    {"spec.trained_at": "a"},
    {"spec.trained_at": "b"},
    {"spec.trained_at": {"c": "b"}},
    {"run.conditions": [[0, "a"], [60, "c"], [90, "b"]]},
]
PLAIN = """
chip = { inputs = 2, outputs = 2, bias = true }
learner = { rule = "gradient", eta = 0.05 }
run = { dies = 40, steps = 150 }
spec = { error = 0.01 }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("design"), np.random.default_rng(0)
    (folder / "study.toml").write_text(PLAIN)
    (folder / "base.toml").write_text("[chip.neuron]\ngain = { mean = 1.1, mismatch = 0.02 }")
    (folder / "other.toml").write_text("[chip.layers.0.neuron]\ngain = 0.7")
    for name, gains in (("a", "gains"), ("b", "others")):
        x = rng.normal(size=(30, 2))
        np.savez(folder / f"{name}.npz", x=x, y=x @ rng.normal(size=(2, 2)))
        np.save(folder / f"{name}.npy", rng.normal(size=(2, 3)))
        np.save(folder / f"{gains}.npy", rng.uniform(0.8, 1.2, (2, 3)))
    return folder


def design(seed, folder):
    """The first that is drawn and can be judged, with its yield."""
    rng = random.Random(seed)
    while True:
        changes, corners = dict(rng.choice(MOVES)), {name: {} for name in "abc"}
        for own, options in rng.sample(FEATURES, 3):
            changes |= own
            for corner in corners.values():
                corner |= {k: rng.choice(v) for k, v in options.items() if rng.random() < 0.5}
        try:
            whole = vs.load(folder / "study.toml", changes | {"sweep.corners": corners})
            return whole, vs.die_yield(whole)
        except vs.InputError:
            continue


def stored(counted, folder):
    """Its study from each kind of file, and from its record."""
    for name in ("saved.toml", "saved.json"):
        counted.study.save(folder / name)
        yield vs.load(folder / name)
    yield vs.Study.model_validate(json.loads(counted.to_json())["study"])


def circuits(study):
    layers = [study.chip.layer(k) for k in range(study.chip.depth)]
    return [(e.neuron, e.synapse) for e in layers], study.learner, study.task, study.run


def assert_same(one, other):
    assert one.decision == other.decision
    assert one.die_residuals == pytest.approx(other.die_residuals, nan_ok=True)
    assert (one.fraction, one.frozen_fraction) == (other.fraction, other.frozen_fraction)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(STUDIES))
def test_a_stored_study_has_the_same_corners_and_the_same_yield(seed, folder, tmp_path):
    whole, of_all = design(seed, folder)
    results = [of_all]
    for name, expected in of_all.by_corner.items():
        whole.at_corner(name).save(tmp_path / "corner.toml")
        results.append(vs.die_yield(vs.load(tmp_path / "corner.toml")))
        assert_same(results[-1], expected)
    for counted in results:
        for again in stored(counted, tmp_path):
            assert list(again.others) == list(counted.study.others)
            for name in "abc":
                assert circuits(again.visit(name)) == circuits(counted.study.visit(name))
        # Between two corners volts move evenly, and a record holds only normalised numbers.
        if not (whole.run.conditions and whole.chip.neuron.unit):
            assert_same(vs.die_yield(again), counted)
