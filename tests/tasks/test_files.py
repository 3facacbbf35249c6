"""Data sets in tables and NPZ files."""

import os
import pickle

import numpy as np
import pytest

from vlsi_sim.devices import Chip
from vlsi_sim.errors import InputError
from vlsi_sim.support import reading
from vlsi_sim.tasks import Task

CHIP = Chip(inputs=2, outputs=1)
X, Y = [[0.5, 1], [2, -3.5], [4, 5]], [[0.25], [6], [7]]
CLEAN = "a,b,y\n0.5,1,0.25\n2,-3.5,6\n4,5,7\n"


@pytest.fixture
def table(tmp_path):
    def task(text, **settings):
        path = tmp_path / "data.csv"
        path.write_bytes(text.encode())
        return Task(data=path, **settings)

    return task


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (CLEAN, {}),
        (CLEAN.removeprefix("a,b,y\n"), {}),
        ("\ufeffRun of Monday\r\n\r\na;b;y\r\n0,5;1;0,25\r\n;;\r\n2;-3,5;6\r\n4;5;7\r\n", {}),
        (CLEAN.replace(",", "\t").replace("a", "a (mV)"), {}),
        (",a,b,y\n0,0.5,1,0.25\n1,2,-3.5,6\n2,4,5,7\n", {}),
        ("Y,a,b\n0.25,0.5,1\n6,2,-3.5\n7,4,5\n", {"target_columns": "y"}),
        ("b,y,a\n1,0.25,0.5\n-3.5,6,2\n5,7,4\n", {"input_columns": ["a", 1]}),
        ("a,b,note,y\n0.5,1,,0.25\n2,-3.5,ok,6\n4,5,,7\n",
         {"input_columns": [1, 2], "target_columns": 4}),
        (CLEAN.replace("a,b,y", "0,1,2"), {"table": {"header": True}}),
    ],
)  # fmt: skip
def test_tables_as_people_save_them(table, text, settings):
    train = table(text, **settings).dataset(CHIP).train
    assert (train.x.tolist(), train.y.tolist()) == (X, Y)


def test_a_column_of_names_gives_classes(table):
    dataset = table("a,b,verdict\n1,2,pass\n3,4,fail\n5,6,PASS\n").dataset(CHIP)
    assert dataset.classes == ("fail", "pass")
    assert dataset.train.y.tolist() == [[1], [-1], [1]]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (CLEAN.replace("-3.5", ""), {}, r"line 3, column 2 \('b'\): the value is missing"),
        (CLEAN.replace(",7", ""), {}, r"line 4, column 3 \('y'\): the value is missing"),
        (CLEAN.replace("-3.5", "NaN"), {}, r"line 3, column 2 \('b'\): 'NaN' is not a number"),
        (CLEAN.replace("6", "six"), {}, r"line 3, column 3 \('y'\): 'six' is not a number"),
        (CLEAN.replace("6", "1e31"), {}, r"line 3, column 3 \('y'\): 1e\+31 must be finite"),
        ("a,b,k\n1,2,u\n3,4,\n5,6,v\n", {}, r"line 3, column 3 \('k'\): the value is missing"),
        ("a,b,k\n1,2,u\n1,2,u\n3,4,uu\n5,6,v\n5,6,v\n", {}, "line 4, column 3 .* 'uu' is the rare"),
        ("k,a,b\nu,1,2\nv,3,4\n", {}, r"line 2, column 1 \('k'\): 'u' .* task.target_columns"),
        ("a,b\n1.5,2\n", {}, "line 2: has 2 columns, but chip.inputs = 2 .* need 3"),
        ("a,b,c,d\n1.5,2,3,4\n", {}, r"has 4 columns, .* 2 for targets \(column 3 \('c'\), col"),
        (CLEAN, {"target_columns": "yy"}, "Did you mean 'y'"),
        (CLEAN, {"input_columns": [1, 3], "target_columns": "y"}, "column 3 .* chosen twice"),
        (CLEAN.replace("a,b,y", "0,1,2"), {}, "line 1: .* task.table.header = true"),
        ("a = 1\nb = 2\ny = 3\na = 4\n", {}, "differ in length"),
    ],
)
def test_faults_are_placed(table, text, settings, message):
    with pytest.raises(InputError, match=rf"data\.csv: .*{message}"):
        table(text, **settings).dataset(CHIP)


@pytest.mark.parametrize("tick", [0, reading.CLOCK_TICK_NS], ids=["old file", "fresh file"])
def test_a_changed_file_is_read_again(table, monkeypatch, tick):
    monkeypatch.setattr(reading, "CLOCK_TICK_NS", tick)
    task = table(CLEAN)
    before, digest = task.dataset(CHIP), task.data_digest()
    assert task.dataset(CHIP) is before
    table(CLEAN.replace("7", "8"))
    if not tick:
        os.utime(task.data, (1, 1))
    assert task.dataset(CHIP).train.y[-1] == 8
    assert task.data_digest() != digest


@pytest.mark.parametrize("suffix", ["csv", "npz"])
def test_a_self_contained_task_outlives_its_file(table, tmp_path, suffix):
    table(CLEAN)
    np.savez(tmp_path / "data.npz", X=X, y=np.ravel(Y))
    task = Task(data=tmp_path / f"data.{suffix}")
    digest, sent = task.data_digest(), pickle.dumps(task.self_contained())
    task.data.unlink()
    received = pickle.loads(sent)
    train = received.dataset(CHIP).train
    assert (train.x.tolist(), train.y.tolist(), received.data_digest()) == (X, Y, digest)
    with pytest.raises(InputError, match=rf"data\.{suffix}: cannot be read"):
        task.dataset(CHIP)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": X}, r"needs one array named 'y', but holds \['x'\]"),
        ({"x": X, "y": [1, 2]}, "has 2 rows, but x has 3"),
        ({"x": np.zeros((3, 2, 2)), "y": Y}, r"shape \(2, 2\), but layer 0 takes \(2,\)"),
        ({"x": X, "y": [1, np.nan, 2]}, "y, row 2, column 1: the value is missing"),
        ({"x": np.array(X, dtype=object), "y": Y}, "'x' .* never unpickled"),
    ],
)
def test_faults_in_an_npz(tmp_path, arrays, message):
    np.savez(tmp_path / "data.npz", **arrays)
    with pytest.raises(InputError, match=rf"data\.npz: .*{message}"):
        Task(data=tmp_path / "data.npz").dataset(CHIP)


@pytest.mark.parametrize("content", [b"", pickle.dumps({"x": X, "y": Y})], ids=["empty", "pickle"])
def test_what_only_has_the_name_of_an_npz(tmp_path, content):
    (tmp_path / "data.npz").write_bytes(content)
    with pytest.raises(InputError, match="not a sound NPZ file"):
        Task(data=tmp_path / "data.npz").dataset(CHIP)


def test_an_npz_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_UNPACKED_BYTES", 10**6)
    np.savez_compressed(tmp_path / "data.npz", x=np.zeros((10**5, 2)), y=np.zeros(10**5))
    with pytest.raises(InputError, match="limit of 1 MB"):
        Task(data=tmp_path / "data.npz").dataset(CHIP)


def test_a_test_set_in_an_npz_is_not_passed_over_for_the_training_set(tmp_path):
    np.savez(tmp_path / "data.npz", x=X, y=Y, x_test=X)
    (found,) = Task(data=tmp_path / "data.npz").dataset(CHIP).findings
    assert (found.bearing, "x_test not used" in found.message) == ("doubt", True)
    assert not Task(data=tmp_path / "data.npz", test_fraction=0).dataset(CHIP).findings
