"""A result's own study gives that result again."""

import json
import pickle

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import vlsi_sim as vs
from tests.failures.studies import designed_study
from vlsi_sim.devices.catalogue import catalogue_files
from vlsi_sim.support.netcdf import write_netcdf

pytestmark = pytest.mark.filterwarnings("error:Pydantic serializer")
OFFSET = "chip.synapse.update.offset"


def from_text(text):
    return vs.Study.model_validate(json.loads(text))


def stored_study(path):
    return xr.load_dataset(path, engine="h5netcdf").attrs["study"]


@pytest.mark.parametrize("seed", range(8))
def test_a_random_study_repeats_from_json_and_pickle(seed):
    result = vs.simulate(designed_study(seed))
    record = result.to_dict()
    again = vs.simulate(from_text(json.dumps(record["study"])))
    assert again.study == result.study
    assert (again.to_dict()["error"], again.physical) == (record["error"], record["physical"])
    assert pickle.loads(pickle.dumps(result)).to_dict() == record


@pytest.mark.parametrize("base", catalogue_files())
def test_a_catalogue_chip_is_recorded_as_it_is(base):
    chip = {"base": base, "inputs": 3, "outputs": 2, "hidden": [2]}
    study = vs.Study(chip=chip, learner={"rule": "weight"})
    assert from_text(study.model_dump_json()) == study


@pytest.mark.parametrize("ending", ["nc", "csv"])
def test_a_sweep_repeats_from_its_file(ending, tmp_path):
    study = designed_study(1).replace({"sweep": {"learner.eta": [1e-3, 2e-3]}})
    first = vs.sweep(study, out=tmp_path / f"a.{ending}")
    stored = vs.load_sweep(tmp_path / f"a.{ending}")
    assert stored.study == from_text(stored.attrs["study"]) == study
    assert np.array_equal(vs.sweep(stored.study)["residual"], first["residual"])


@pytest.mark.parametrize("name", ["capacitor_leak", "capacitor_no_leak"])
def test_a_capacitor_acts_once_in_new_records_and_in_those_of_the_release(name, run, cases):
    first = json.loads(run(f"simulate {name}.toml --json --out new.nc").stdout)
    # The dies are the release's, with other inputs. Acting twice would quadruple the residual.
    released, now = (
        xr.load_dataset(path, engine="h5netcdf")["residual"].to_numpy()
        for path in (f"{name}.nc", "new.nc")
    )
    ratios = np.log(now / released)
    assert abs(ratios.mean()) < 5 * stats.sem(ratios) < np.log(2)
    larger = {"chip.synapse.capacitor.capacitance": "1pF"}
    for text in json.dumps(first["study"]), stored_study("new.nc"), stored_study(f"{name}.nc"):
        (cases / "own.json").write_text(text)
        assert vs.simulate(vs.load("own.json")).residual == first["residual"]
        assert vs.load("own.json", larger).chip == vs.load(f"{name}.toml", larger).chip


def test_a_users_own_offset_still_adds_to_the_capacitors(cases):
    bare = vs.load("capacitor_no_leak.toml").chip.synapse.update.offset
    own = {OFFSET: {"mean": 0.01, "noise": 0.01}}
    tables = json.loads(stored_study("capacitor_no_leak.nc"))
    reopened = vs.Study.model_validate(tables).replace({f"{OFFSET}.mean": 0.01})
    reopened.replace({f"{OFFSET}.noise": 0.01}).save("saved.json")
    for study in vs.load("capacitor_no_leak.toml", own), vs.load("saved.json"):
        offset = study.chip.synapse.update.offset
        assert offset.mean == pytest.approx(bare.mean + 0.01)
        assert offset.noise == pytest.approx(np.hypot(bare.noise, 0.01))
    del tables["run"]["hold"]
    assert vs.Study.model_validate(tables).chip.synapse.update.offset.mean == 2 * bare.mean


def test_a_record_whose_capacitor_was_edited_by_hand_is_refused(cases):
    tables = vs.load("capacitor_no_leak.toml").model_dump(mode="json")
    tables["chip"]["synapse"]["capacitor"]["capacitance"] = 1e-15
    (cases / "edited.json").write_text(json.dumps(tables))
    with pytest.raises(vs.InputError, match=r"chip\.resolved.*use --set"):
        vs.load("edited.json")


@pytest.mark.parametrize("scale", [1.0, 1 / 255])
def test_a_large_data_set_is_recorded_compactly_and_only_when_asked(scale, tmp_path):
    rng = np.random.default_rng(0)
    x = scale * rng.integers(0, 256, (2000, 20)) * (rng.random((2000, 20)) < 0.2)
    study = vs.Study(
        chip={"inputs": 20, "outputs": 1},
        learner={"rule": "gradient", "eta": 1e-7},
        task={"data": (x, rng.normal(size=2000))},
        run={"dies": 1, "steps": 2},
    )
    result = vs.simulate(study)
    assert result.curves.size and result.weights[0].size and "data" not in vars(result)  # noqa: PT018
    write_netcdf(tmp_path / "a.nc", result.data)
    text = stored_study(tmp_path / "a.nc")
    assert len(text) < len(json.dumps(x.tolist())) / 2
    assert from_text(text) == study


def test_pickling_adds_nothing_to_the_physical_values(cases):
    result = vs.simulate(vs.load("pickle_physical.toml", {"learner.eta": 1e-3}))
    assert result.physical["chip.neuron.offset.noise"] == "1 mV"
    assert pickle.loads(pickle.dumps(result)).physical == result.physical
    assert vs.Study.model_validate_json(result.data.attrs["study"]) == result.study
