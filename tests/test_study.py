"""Studies compare, hash, change and round-trip, however they were written."""

import cProfile
import pickle
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vlsi_sim.checks.concerns import findings_of
from vlsi_sim.devices import Chip, Readout, Variation
from vlsi_sim.errors import InputError
from vlsi_sim.fabrication import Cells, Wafer
from vlsi_sim.learners import NodePerturbation, WeightPerturbation
from vlsi_sim.study import Study, load
from vlsi_sim.study.physical import as_written, normalised

BARE = Study(chip={"inputs": 3, "outputs": 2}, learner={"rule": "node"})
PHYSICAL = BARE.replace(
    {
        "chip.hidden": [2],
        "chip.driver.full_scale": "2V",
        "chip.neuron.full_scale": "0.5V",
        "chip.neuron.offset.mismatch": {"a_vt": 4, "width": 2, "length": "1um"},
        "chip.synapse": {"range": 1, "capacitor": {"capacitance": "1pF", "swing": "0.8V"}},
        "chip.cost": {"read_time": "1us", "write_time": 1e-6},
    }
)

sizes = st.floats(1e-6, 10)
millivolts = st.integers(1, 999).map("{}mV".format)
signals = sizes | millivolts
variations = signals | st.fixed_dictionaries(
    {}, optional={"mean": signals, "noise": signals, "shared_mismatch": st.just("die")}
)
changes = st.fixed_dictionaries(
    {},
    optional={
        "chip.base": st.just("ideal"),
        "chip.bias": st.booleans(),
        "chip.neuron.range": st.none() | sizes,
        "chip.neuron.full_scale": millivolts,
        "chip.neuron.offset.mismatch.width": st.floats(0.5, 50),
        "chip.neuron.offset.mean": st.tuples(sizes, sizes).map(np.array),
        "chip.layers.1.neuron.offset.noise": signals | st.tuples(millivolts, millivolts),
        "chip.layers.0.synapse.gain.mismatch": sizes
        | st.just({"process": "sg13g2", "device": "pmos", "width": 1, "length": 1, "gm_id": 9}),
        "chip.synapse.capacitor.leakage": st.sampled_from(["1fA", 2e-15]),
        "chip.synapse.update.offset": variations,
        "chip.synapse.update.pulse": st.just({"step": 0.01, "up": {"softness": 1}}),
        "chip.stimulus.baseline_error": st.none() | variations,
        "chip.perturbation.error": variations,
        "chip.eligibility.input": variations,
        "learner.rule": st.sampled_from(["node", "weight", "gradient"]),
        "learner.sigma": signals,
        "run.hold": st.sampled_from([0, "3ms"]),
        "run.seed": st.integers(0, 2**62),
    },
)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def numbers(study):
    names = {placed.name for placed in PHYSICAL.placements()} | {
        "synapse.gain",
        "synapse.drift",
        "perturbation.error",
        "eligibility.input",
    }
    variations = {(name, i): study.place(name, i).variation for name in names for i in (0, 1)}
    return variations, study.learner.sigma


@pytest.mark.slow
@seeded
@given(changes, changes, st.sampled_from(["study.toml", "study.json"]))
def test_copies_are_equal_and_respond_alike_to_a_change(tmp_path_factory, first, then, name):
    study, file = PHYSICAL.replace(first), tmp_path_factory.getbasetemp() / name
    study.save(file)
    copies = [load(file), pickle.loads(pickle.dumps(study)), Study(**dict(study))]
    assert set(copies) == {study}
    changed = {load(file, then), *(copy.replace(then) for copy in copies)}
    assert changed == {study.replace(then)}


@pytest.mark.slow
@seeded
@given(changes)
def test_changes_made_one_at_a_time_end_in_the_same_study(all_at_once):
    study = PHYSICAL
    for path, value in reversed(all_at_once.items()):
        study = study.replace({path: value})
    assert study == PHYSICAL.replace(all_at_once)


@seeded
@given(changes)
def test_a_study_holds_plain_numbers_which_can_be_written_out(some):
    study = PHYSICAL.replace(some)
    variations, sigma = numbers(study)
    parts = [part for v in variations.values() for part in (v.mean, v.mismatch, v.noise)]
    assert {np.asarray(part).dtype for part in (*parts, sigma)} == {np.dtype(float)}
    unscaled = {"chip.driver.full_scale": "1A", "chip.cost.read_time": 1}
    assert numbers(normalised(study).replace(unscaled)) == (variations, sigma)


def test_python_and_tables_describe_the_same_study():
    chip = Chip(inputs=3, outputs=2, readout=Readout(offset=Variation(noise=1e-3)))
    study = Study(chip=chip, learner=NodePerturbation(sigma=0.01))
    assert {study} == {BARE.replace({"chip.readout.offset.noise": 1e-3, "learner.sigma": 0.01})}
    assert study != Study(chip=chip, learner=WeightPerturbation(sigma=0.01))
    assert study != study.replace({"run.seed": 1})


def test_a_saved_study_keeps_what_was_written(tmp_path):
    PHYSICAL.replace({"learner.sigma": "2mV"}).save(tmp_path / "study.toml")
    tables = tomllib.loads((tmp_path / "study.toml").read_text("utf-8"))
    assert tables["learner"] == {"rule": "node", "sigma": "2mV"}
    assert tables["chip"]["neuron"]["offset"] == {
        "mismatch": {"a_vt": 4, "width": 2, "length": "1um"}
    }
    capacitor = {"capacitance": "1pF", "swing": "0.8V"}
    assert tables["chip"]["synapse"] == {"range": [-1, 1], "capacitor": capacitor}


@pytest.mark.parametrize("mean", [0.5, "250mV", [0.5, 0.5], (0.5, 0.5), np.full(2, 0.5)])
def test_a_bare_mean_survives_an_added_noise(mean):
    study = PHYSICAL.replace({"chip.neuron.offset": mean, "chip.neuron.offset.noise": 0.1})
    assert np.all(np.equal(study.chip.neuron.offset.mean, 0.5))


def test_a_change_is_made_before_a_file_is_checked(tmp_path):
    (tmp_path / "study.toml").write_text(
        'chip = { inputs = 0, outputs = 2 }\nlearner.rule = "node"'
    )
    assert load(tmp_path / "study.toml", {"chip.inputs": 3}) == BARE


def test_a_copied_chip_keeps_its_change():
    study = Study(chip=BARE.chip.model_copy(update={"inputs": 7}), learner=BARE.learner)
    assert study.replace({"chip.outputs": 5}).chip.weight_shapes == [(5, 7)]


def test_values_as_written():
    study = PHYSICAL.replace({"learner.sigma": "2mV", "chip.neuron.gain.noise": "3%"})
    assert as_written(study, "learner.sigma") == ("2mV", 0.002, "V")
    assert as_written(study, "learner.rule") == ("node", None, "")
    assert as_written(study, "chip.layers.1.neuron.gain.noise").like(0.015) == "1.5%"
    assert as_written(study, "chip.neuron.offset.mismatch.width").like(3.5) == 3.5
    with pytest.raises(InputError, match="Did you mean 'width'"):
        as_written(study, "chip.neuron.offset.mismatch.widht")


@pytest.mark.parametrize(
    ("path", "problem"),
    [("learner.sgima", "Did you mean 'sigma'"), ("learner..sigma", "not a dotted path")],
)
def test_a_bad_path(path, problem):
    with pytest.raises(InputError, match=problem):
        BARE.replace({path: 1})


def test_a_file_that_cannot_be_written(tmp_path):
    with pytest.raises(InputError, match=r"study\.toml: cannot be written"):
        BARE.save(tmp_path / "missing" / "study.toml")


def test_importing_a_study_loads_nothing_heavy():
    code = "import sys, vlsi_sim.study; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numba", "scipy", "pandas", "xarray", "matplotlib"}.isdisjoint(loaded)


def test_a_change_of_the_learner_alone_reaches_the_numbers_that_it_decides():
    tables = {"chip.synapse.capacitor.leakage": "1fA", "chip.perturbation.error": "2mV"}
    before = PHYSICAL.replace(tables)
    for change in ({"learner.rule": "weight"}, {"learner.batch": 4}):
        afresh = PHYSICAL.replace(tables | change)
        assert before.replace(change).chip == afresh.chip != before.chip


def test_a_copy_with_another_task_or_chip_has_its_own_source():
    assert BARE.source.input_powers.tolist() == [1, 1, 1]
    louder = BARE.model_copy(update={"task": BARE.task.model_copy(update={"input_std": 2.0})})
    wider = BARE.model_copy(update={"chip": Chip(inputs=4, outputs=2)})
    assert louder.source.input_powers.tolist() == [4, 4, 4]
    assert wider.source.teacher.shapes[0].matrix == (2, 4)


def test_the_work_on_a_study_grows_linearly_with_its_layers():
    def calls(depth):
        synapse = {"range": 2, "full_scale": "1V", "offset": {"mismatch": "2mV"}}
        layers = {index: {"synapse": {"gain": {"mismatch": 0.01}}} for index in range(depth)}
        chip = {"inputs": 2, "outputs": 2, "hidden": [2] * (depth - 1), "synapse": synapse}
        run = {"initial_weights": {f"{index}.weight": np.eye(2) for index in range(depth)}}
        with cProfile.Profile() as profile:
            study = Study(chip=chip | {"layers": layers}, learner={"rule": "node"}, run=run)
            findings_of(study.replace({"chip.synapse.range": 3}))
            wafer = Wafer(study, [0])
            for layer in range(depth):
                wafer.static("synapse.offset", layer)
                Cells(wafer, layer).first_weights()
        return sum(entry.callcount for entry in profile.getstats())

    _, few, many = map(calls, (2, 20, 200))  # The first fills the caches.
    assert many < 10.5 * few
