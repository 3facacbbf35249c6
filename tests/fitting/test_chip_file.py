"""A chip file holds all that the fit was given, and a faulty table makes none."""

import numpy as np
import pytest

import vlsi_sim as vs
from vlsi_sim.errors import InputError

GAINS = [0.98, 1.03, 1.01, 0.96, 1.02, 1.00, 0.99, 1.01]
POINTS = np.mgrid[1:4, -1:1:5j, -1:1:5j].reshape(3, -1).T.tolist()
ROWS = [(run, w, x, (1 + run / 100) * w * x) for run, w, x in POINTS]


@pytest.mark.parametrize(
    "changes",
    [
        {"chip.backward": {}},
        {"chip.synapse.bits": None},
        {"chip.layers": [{"neuron": {"activation": "tanh"}}]},
        {"chip.neuron": vs.Neuron(activation="tanh")},
        {"chip.synapse.range": np.array([-1.0, 2.0]), "chip.synapse.bits": np.int64(4)},
        {"chip.inputs": 20, "chip.driver.unit": "1V", "chip.driver.offset.mean": ["1.5 mV"] * 20},
    ],
)
def test_the_file_gives_the_chip_that_the_changes_do(tmp_path, changes):
    fit = vs.fit_samples(GAINS, into="synapse.gain", changes=changes)
    fit.save(tmp_path / "chip.toml")
    sizes = {"inputs": changes.get("chip.inputs", 2), "outputs": 1}
    read, changed = (
        vs.Study(chip=vs.Chip(**sizes, **base), learner=vs.GradientDescent()).replace(own).chip
        for base, own in (({"base": str(tmp_path / "chip.toml")}, {}), ({}, fit.changes))
    )
    assert dict(read.departures()) | {"base": 0} == dict(changed.departures()) | {"base": 0}


def test_control_characters_in_names_leave_the_file_readable(tmp_path):
    table, saved = tmp_path / "a\x1b.csv", tmp_path / "cell.toml"
    rows = [f"t\x7ft,{','.join(map(str, row))}" for row in ROWS]
    table.write_text("\n".join(["corner,run,weight,input,output", *rows]))
    fit = vs.fit_surface(table)
    fit.save(saved)
    assert vs.Chip(inputs=1, outputs=1, base=str(saved)).synapse.surface.mean == fit.surface.mean


@pytest.mark.parametrize("lost", [0, 3])
def test_a_lost_line_does_not_shift_a_column(tmp_path, lost):
    names = "run", "weight", "input", "output"
    lines = [f"{name} = {value}" for row in ROWS for name, value in zip(names, row, strict=True)]
    del lines[20 + lost]
    (tmp_path / "log.txt").write_text("\n".join(lines))
    with pytest.raises(InputError, match="differ in length"):
        vs.fit_surface(tmp_path / "log.txt")
