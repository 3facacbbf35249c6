"""A task as a value: compared, copied, saved and checked."""

import json
import pickle

import numpy as np
import pytest

from vlsi_sim.errors import InputError
from vlsi_sim.study import Study, load
from vlsi_sim.tasks import Task

X = np.array([[0.1, 1], [2, 5], [4, 1 / 3]])
STUDY = Study(chip={"inputs": 2, "outputs": 1}, learner={"rule": "gradient"})
TASKS = [
    {"label_noise": 0.1},
    {"data": "xor", "coding": 0.5, "order": "cyclic", "scale": "standard"},
    {"data": "data/a.csv", "target_columns": ["y", 2], "table": {"decimal": ",", "header": False}},
    {"data": (X, [0.5, 1, 2]), "test_fraction": 0.3, "split_seed": 4},
    {"data": {"x": X, "y": ["a", "b", "a"]}},
    {"data": {"text": "a,b,y\r\n1,2,3\r\n"}},
]


@pytest.mark.parametrize("settings", TASKS)
def test_a_task_survives_every_way_of_storing_it(tmp_path, monkeypatch, settings):
    monkeypatch.chdir(tmp_path)
    study = STUDY.replace({"task": settings})
    task = study.task
    copies = [
        pickle.loads(pickle.dumps(task)),
        Task.model_validate(json.loads(json.dumps(task.model_dump(mode="json")))),
        Task.model_validate_json(task.model_dump_json()),
    ]
    for name in ("study.toml", "study.json"):
        study.save(name)
        copies.append(load(name).task)
    assert copies == [task] * 5
    assert {hash(copy) for copy in copies} == {hash(task)}
    assert dict(task.departures()).keys() >= settings.keys() - {"table"}


def test_a_path_is_relative_to_the_study_file(tmp_path):
    (tmp_path / "a.csv").write_text("a,b,y\n1,2,3\n")
    STUDY.save(tmp_path / "study.toml")
    study = load(tmp_path / "study.toml", {"task.data": "a.csv"})
    assert study.task.dataset(study.chip).train.y.tolist() == [[3]]


def test_arrays_are_compared_by_content():
    task = Task(data=(X, [1, 2, 3]))
    assert task == Task(data=(np.asfortranarray(X), [[1.0], [2.0], [3.0]]))
    other = Task(data=(X, [1, 2, 4]))
    assert task != other
    assert task.data_digest() != other.data_digest()


def test_arrays_are_copied_once_and_cannot_be_changed():
    x = X.copy()
    study = STUDY.replace({"task.data": (x, [1, 2, 3])})
    x[0, 0] = 9
    assert study.replace({"task.order": "cyclic"}).task.data is study.task.data
    inputs = study.task.dataset(study.chip).train.x
    assert inputs[0, 0] == 0.1
    with pytest.raises(ValueError, match="read-only"):
        inputs[0, 0] = 9


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("task.data", "Digit", "Did you mean 'digits'"),
        ("task.data", 5, r"two arrays \(x, y\)"),
        ("task.data", ([[1, 2], [3, "a"]], [1, 2]), "row 2, column 2: 'a' is not a number"),
        ("task.data", (X, [0.5, "a", 1]), "row 2, column 1: 'a' is not a number"),
        ("task.data", ([[1, 2], [3]], [1, 2]), "rows of equal length"),
        ("task.data", (X * 1j, X), "real numbers"),
        ("task.test_fraction", 1, "less than 1"),
        ("task.scale", "standrad", "Did you mean 'standard'"),
        ("task.coding", [1, 0], "low first"),
        ("task.target_columns", 0, "its number from 1"),
        ("task.table.delimeter", ";", "Did you mean 'delimiter'"),
    ],
)
def test_bad_settings(path, value, message):
    with pytest.raises(InputError, match=rf"{path}.*{message}"):
        STUDY.replace({path: value})


@pytest.mark.parametrize(
    ("settings", "unused", "used"),
    [
        ({}, "order scale table test_fraction", "data input_std label_noise test_patterns"),
        ({"data": "digits"}, "teacher_std input_std test_patterns table", "label_noise split_seed"),
        ({"data": "a.csv"}, "split_seed", "table target_columns coding order"),
        ({"data": "a.npz", "kind": "regression"}, "target_columns coding", "scale"),
    ],
)
def test_unused_settings(settings, unused, used):
    names = {path.removeprefix("task.") for path in Task(**settings).unused_settings()}
    assert names >= set(unused.split())
    assert names.isdisjoint(used.split())
