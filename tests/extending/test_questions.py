"""Users' rules and models in every question, on workers and in files."""

import json
import pickle
import runpy
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

import vlsi_sim as vs
from tests.extending.mine import Averaging, Scaled, small

EXAMPLES = Path(__file__).parents[2] / "examples" / "extending"
NOISY = {"readout": {"offset": {"noise": 1e-3}}, "steps": 12, "dies": 3}
QUICK = {"spec.error": 0.9, "task.test_patterns": 2}
RULE = small(Averaging(eta=0.05, sigma=0.05, probes=2), **NOISY).replace(QUICK)
MODEL = small(model=Scaled(factor=1.2), **NOISY).replace(QUICK)
BOTH = RULE.replace({"chip.array.model": Scaled(factor=1.2)})
SWEPT = BOTH.replace({"sweep": {"learner.probes": [1, 2], "chip.array.model.factor": [1, 1.5]}})
QUESTIONS = {
    "evaluate": vs.evaluate,
    "planned": lambda study: vs.simulate(study.replace({"learner.eta": None})),
    "optimal_sigma": vs.optimal_sigma,
    "tune": vs.tune,
    "stability": lambda study: vs.stability(study, effort=0.01),
    "yield": vs.die_yield,
    "budget": vs.budget,
    "tolerance": lambda study: vs.tolerance(study, "chip.readout.offset.noise", 0.3),
    "report": vs.report,
}


@pytest.mark.sampled
@pytest.mark.parametrize("question", QUESTIONS)
def test_every_question_takes_them_and_records_them(question):
    result = QUESTIONS[question](BOTH)
    study = json.loads(result.to_json())["study"]
    assert (study["learner"]["class"], study["learner"]["probes"]) == (Averaging.class_name, 2)
    assert study["chip"]["array"]["model"] == {
        "class": "tests.extending.mine.Scaled",
        "factor": 1.2,
    }
    assert "nan" not in result.describe(verbose=True).split()


@pytest.mark.parametrize(("study", "name"), [(RULE, "Averaging"), (MODEL, "Scaled")])
def test_theory_says_that_it_does_not_cover_them(study, name):
    predicted = vs.predict(study)
    assert not predicted.exact
    assert "does not cover" in predicted.reason
    assert name in predicted.reason


def test_budget_removes_a_model_and_tolerance_varies_its_fields():
    study = small(vs.GradientDescent(eta=0.05), Scaled(factor=-1), steps=30, dies=2).replace(QUICK)
    assert vs.budget(study).sources[0].path == "chip.array.model"
    working = study.replace({"chip.array.model.factor": 1})
    limit = vs.tolerance(working, "chip.array.model.factor", 0.3, worse="up")
    assert 1 < limit.value < 40


def residuals_one_by_one():
    return [vs.simulate(SWEPT.replace(point)).residual for point in SWEPT.sweep.points()]


def swept_residuals(**options):
    return vs.sweep(SWEPT, **options)["residual"].values.ravel()


@pytest.mark.slow
def test_a_sweep_on_threads_processes_and_dask_gives_each_points_own_result():
    from distributed import Client

    expected = residuals_one_by_one()
    assert len(set(expected)) == 4
    np.testing.assert_array_equal(swept_residuals(), expected)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        np.testing.assert_array_equal(swept_residuals(executor=pool), expected)
    with Client(n_workers=1, processes=False, dashboard_address=None) as client:
        np.testing.assert_array_equal(swept_residuals(executor=client.get_executor()), expected)


def test_a_sweep_compares_a_users_rule_with_a_built_in_one():
    for study in (RULE, MODEL):
        study = study.replace({"sweep": {"learner.rule": ["node", "averaging"]}})
        kinds = [type(study.replace(point).learner) for point in study.sweep.points()]
        assert kinds == [vs.NodePerturbation, Averaging]


def test_a_sweep_does_not_reuse_the_points_of_a_method_that_was_edited(tmp_path):
    def swept(factor):
        namespace = {"__name__": "notebook", "vs": vs}
        exec(f"class M(vs.ArrayModel):\n def multiply(s, _, w, x): return {factor}*w@x", namespace)
        changes = {"chip.array.model": namespace["M"](), "sweep": {"learner.eta": [0.01]}}
        return vs.sweep(MODEL.replace(changes), out=tmp_path / "a.nc")

    assert swept(1).identical(swept(1))
    with pytest.raises(vs.InputError, match=r"a\.nc"):
        swept(2)


@pytest.mark.parametrize("name", ["study.toml", "study.json"])
def test_a_study_comes_back_from_its_file_and_from_a_pickle(name, tmp_path):
    BOTH.save(tmp_path / name)
    assert vs.load(tmp_path / name) == BOTH == pickle.loads(pickle.dumps(BOTH))


WITHOUT_THE_CLASSES = """
import json, pickle, sys, xarray as xr, vlsi_sim as vs
recorded = json.loads(xr.load_dataset("run.nc").attrs["study"])
for study in (vs.load("study.toml"), vs.Study(**recorded)):
    assert (study.learner.probes, study.learner.site) == (2, "neuron")
    assert study.chip.array.model.factor == 1.2
    assert pickle.loads(pickle.dumps(study)) == study.replace({"learner.probes": 2})
    study.save("again.toml")
assert "Averaging" in str(vs.load_sweep("sweep.nc")) and not vs.predict(study).exact
assert "tests.extending.mine" not in sys.modules
try:
    vs.simulate(study)
except vs.InputError as error:
    print(error)
"""


@pytest.mark.slow
def test_files_open_where_the_classes_are_missing_and_say_why_they_cannot_run(tmp_path):
    study = BOTH.replace({"chip.perturbation.error": [0.01, 0.02]})
    study.save(tmp_path / "study.toml")
    vs.simulate(study).data.to_netcdf(tmp_path / "run.nc")
    vs.sweep(SWEPT, out=tmp_path / "sweep.nc")
    command = [sys.executable, "-c", WITHOUT_THE_CLASSES]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "uses the class tests.extending.mine." in done.stdout, done.stderr
    assert vs.load(tmp_path / "again.toml").learner == study.learner


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("example", "worse", "better"),
    [
        ("by_hand", "an hour later", "trained"),
        ("keep_if_better", "at first", "trained"),
        ("adam", "gradient", "Adam"),
        ("activity_based", "node", "activity-based"),
        ("tiki_taka", "gradient", "tiki-taka"),
        ("wearing_cell", "weight", "gradient"),
    ],
)
def test_an_example_shows_what_it_says(example, worse, better):
    errors = runpy.run_path(str(EXAMPLES / f"{example}.py"))["errors"]
    assert errors[better] < errors[worse] / 2
