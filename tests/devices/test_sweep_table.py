"""The `[sweep]` table gives ordered axes, corners and points."""

import pickle

import numpy as np
import pytest

from vlsi_sim.study import Study, load

BARE = Study(chip={"inputs": 3, "outputs": 2}, learner={"rule": "node"})
FILE = """
chip = { inputs = 3, outputs = 2, neuron.full_scale = "1V" }
learner.rule = "node"

[sweep]
learner.sigma = { from = "1mV", to = "100mV", points = 3, scale = "log" }
"chip.hidden" = [[], [4, 2]]
"chip.neuron.gain" = [2, { noise = 0.1 }]

[sweep.corners.typical]

[sweep.corners.slow]
"chip.readout.offset.noise" = 0.5
chip.driver = { range = 2, bits = 4 }
"""


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study.toml").write_text(FILE)
    return load(tmp_path / "study.toml")


@pytest.mark.parametrize(
    ("given", "values"),
    [
        ({"from": 1e-4, "to": 1e-1, "points": 4, "scale": "log"}, (1e-4, 1e-3, 1e-2, 1e-1)),
        ({"from": -0.1, "to": 0.2, "points": 4}, (-0.1, 0.0, 0.1, 0.2)),
        ({"from": 64, "to": 4, "points": 3, "scale": "log"}, (64, 16, 4)),
        ({"from": "500fF", "to": "1.5pF", "points": 3}, ("500 fF", "1 pF", "1.5 pF")),
        ({"from": "1%", "to": "3%", "points": 3}, ("1%", "2%", "3%")),
        (np.array([0.5, 2]), (0.5, 2.0)),
    ],
)
def test_values_of_an_axis(given, values):
    (axis,) = BARE.replace({"sweep": {"learner.eta": given}}).sweep.axes
    assert repr(axis.values) == repr(values)


def test_corners_are_crossed_with_the_axes_in_order(study):
    assert (study.sweep.shape, study.sweep.size) == ((2, 3, 2, 2), 24)
    assert [corner.name for corner in study.sweep.corners] == ["typical", "slow"]
    points = np.empty(24, object)
    points[:] = [study.replace(changes) for changes in study.sweep.points()]
    assert len(set(points)) == 24
    point = points.reshape(study.sweep.shape)[1, 2, 1, 0]
    assert (point.chip.readout.offset.noise, point.chip.driver.bits) == (0.5, 4)
    assert (point.learner.sigma, point.chip.hidden, point.chip.neuron.gain.mean) == (0.1, (4, 2), 2)


def test_an_axis_gives_coordinates_where_it_can(study):
    sigma, hidden, _ = study.sweep.axes
    assert (sigma.numbers(), sigma.logarithmic) == (((0.001, 0.01, 0.1), "V"), True)
    assert (hidden.numbers(), hidden.logarithmic) == (None, False)


def test_no_sweep_has_no_points(study):
    for plain in (BARE, study.replace({"sweep": {}})):
        assert (plain.sweep.size, list(plain.sweep.points())) == (0, [])


@pytest.mark.parametrize("name", ["saved.toml", "saved.json"])
def test_the_order_survives_a_file(study, name, tmp_path):
    study.save(tmp_path / name)
    loaded = load(tmp_path / name)
    assert list(loaded.sweep.points()) == list(study.sweep.points())
    assert {loaded, pickle.loads(pickle.dumps(study))} == {study}


def test_pydantics_own_dump_reads_back(study):
    assert Study.model_validate_json(study.model_dump_json()) == study


def test_a_sweep_can_itself_be_changed(study):
    changes = {"sweep.learner.sigma.points": 5, "sweep.run.seed": [1, 2, 3]}
    changed = study.replace(changes | {"sweep.corners.slow.chip.driver.bits": 6})
    assert changed.sweep.shape == (2, 5, 2, 2, 3)
    assert changed.sweep.corners[1].changes["chip.driver.bits"] == 6


def test_swept_files_are_relative_to_the_study(tmp_path):
    (tmp_path / "fast.toml").write_text("chip.neuron.gain = 7")
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "study.toml").write_text(FILE)
    study = load(tmp_path / "study.toml", {"sweep": {"chip.base": ["ideal", "fast.toml"]}})
    study.save(tmp_path / "elsewhere/study.toml")
    study = load(tmp_path / "elsewhere/study.toml")
    assert [study.replace(each).chip.neuron.gain.mean for each in study.sweep.points()] == [1, 7]
