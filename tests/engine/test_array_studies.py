"""The array's effects as a study spells them: refusals, files, and the analyses that read them."""

import warnings

import numpy as np
import pytest

import vlsi_sim as vs
from tests.engine.bench import study
from vlsi_sim.analysis.signoff.imperfections import ideal, imperfections, without
from vlsi_sim.analysis.stability.structure import nonlinearity
from vlsi_sim.analysis.sweeping.grid import SweepGrid
from vlsi_sim.reporting.common.settings import setting_rows
from vlsi_sim.search.parameter import parameter_of
from vlsi_sim.support.resources import Resources

WIRES = {"array.conductance": ["10uS", "0.1mS"], "array.wire_resistance": 2, "synapse.range": 1}
SLOW = {"flicker": "1mV", "telegraph": {"amplitude": "2mV", "dwell": [3, 9]}}
EVERYTHING = WIRES | {
    "array.terminal_resistance": ["50ohm", 0],
    "array.mapping": "offset",
    "synapse.bits": 6,
    "synapse.bit_mismatch": "2%",
    "synapse.retention": {"exponent": {"mean": 0.05, "mismatch": "1%"}, "onset": "20s"},
    "driver": {"bits": 6, "range": 3, "bit_mismatch": 0.02},
    "neuron": {"settling": "1ns", "offset": SLOW, "range": 8, "full_scale": "1V"},
    "cost": {"read_time": "5ns", "write_time": 0},
}


class Product(vs.ArrayModel):
    def multiply(self, state, weights, inputs):
        return weights @ inputs


def chip_with(settings, **others):
    return study(3, 2).replace({f"chip.{name}": each for name, each in settings.items()} | others)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"array.wire_resistance": "2ohm"},
            "array.wire_resistance = '2ohm': needs .*`conductance`",
        ),
        (WIRES | {"synapse.range": None}, "array.wire_resistance = 2.0: needs chip.synapse.range"),
        (WIRES | {"array.wire_resistance": [1, -1]}, "array.wire_resistance.*0 or more"),
        (WIRES | {"array.terminal_resistance": "2V"}, "array.terminal_resistance.*must be in Ohm"),
        (WIRES | {"array.wire_resistance": [1, 2, 3]}, "array.wire_resistance.*one resistance"),
        (WIRES | {"array.conductance": ["9uS", "1uS"]}, "array.conductance.*below the most"),
        (WIRES | {"array.conductance": [10, 100]}, "array.conductance.*prefix"),
        (WIRES | {"array.tile": 64}, r"array.tile.*\[neurons, inputs\]"),
        (WIRES | {"array.tile": [0, 4]}, "array.tile.0"),
        (WIRES | {"array.model": Product()}, "array.wire_resistance.*chip.array.model"),
        ({"neuron.settling": "1ns"}, "neuron.settling = '1ns': needs chip.cost.read_time"),
        ({"neuron.settling": -1}, "neuron.settling"),
        ({"driver.bit_mismatch": 0.01}, "driver.bit_mismatch.*needs `bits`"),
        ({"synapse": {"bit_mismatch": 0.01, "bits": 1, "range": 1}}, "synapse.bit_mismatch.*2 or"),
        ({"neuron.offset.flicker": -1}, "neuron.offset.flicker.*0 or more"),
        ({"neuron.offset.flicker": [1, 2, 3]}, "neuron.offset.flicker.*shape"),
        ({"neuron.offset.flicker_decades": 13}, "neuron.offset.flicker_decades.*12"),
        ({"neuron.offset": SLOW}, "neuron.offset.flicker.*full_scale"),
        (
            {"neuron.gain.telegraph": {"amplitude": 1, "dwell": [0, 1]}},
            "neuron.gain.telegraph.dwell",
        ),
        ({"synapse.retention": {"exponent": -0.1, "onset": 1}}, "synapse.retention.exponent"),
        ({"synapse.retention": {"exponent": {"noise": 1}, "onset": 1}}, "synapse.retention.exp"),
        ({"synapse.retention": {"exponent": 0.1, "onset": 0}}, "synapse.retention.onset"),
        (
            {"synapse.retention": {"exponent": 0.1, "onset": 1}, "array.mapping": "offset"},
            "array.mapping.*`range`",
        ),
        ({"synapse.gain": "absent.csv"}, "synapse.gain.*absent.csv"),
    ],
)
def test_bad_input_is_refused_by_name(settings, message):
    with pytest.raises(vs.InputError, match=f"chip.{message}"):
        chip_with(settings)


def test_a_printed_study_gives_pairs_their_units():
    shown = dict(setting_rows(chip_with(EVERYTHING)))
    assert shown["chip.array.conductance"] == "[10 µS, 100 µS]"
    assert shown["chip.array.terminal_resistance"] == "[50 Ohm, 0 Ohm]"


def test_a_hold_cannot_age_slow_noise():
    settings = {"synapse": {"range": 1, "drift": {"flicker": 1e-3}}, "cost.step_time": 1e-6}
    with pytest.raises(vs.InputError, match=r"run.hold.*chip.synapse.drift"):
        chip_with(settings, **{"run.hold": 1})


@pytest.mark.parametrize(
    ("settings", "path"),
    [
        ({"array.tile": [2, 2]}, "chip.array.tile"),
        ({"array.conductance": [0, 1e-4]}, "chip.array.conductance"),
        ({"array.mapping": "offset"}, "chip.array.mapping"),
        ({"neuron.reset": True}, "chip.neuron.reset"),
        ({"neuron.offset.flicker_decades": 3}, "chip.neuron.offset.flicker_decades"),
        ({"synapse.retention.onset": 1}, "chip.synapse.retention.onset"),
    ],
)
def test_a_setting_that_changes_nothing_says_so(settings, path):
    (warning,) = vs.predict(chip_with(settings)).warnings
    assert warning.startswith(f"{path} has no effect")


def test_retention_needs_a_hold_unless_the_dies_are_driven_by_hand():
    described = chip_with({"synapse.retention": {"exponent": 0.1, "onset": 1}})
    (warning,) = vs.predict(described).warnings
    assert warning.startswith("chip.synapse.retention has no effect without run.hold")
    assert not vs.predict(described.replace({"run.hold": 1})).warnings
    with warnings.catch_warnings(action="error"):
        vs.fabricate(described, [0])


def test_a_search_for_the_longest_hold_spans_microseconds_to_ten_years():
    hold = parameter_of(chip_with(EVERYTHING), "run.hold")
    assert min(hold.outward(hold.start, "down")) < 1e-5
    assert max(hold.outward(hold.start, "up")) > 10 * 365.25 * 86400


@pytest.mark.parametrize("synapse", [{"stuck": 0.1}, {"storage_bits": 8}, {"bits": 1}])
def test_an_ideal_synapse_keeps_the_conductances_that_the_wires_see(synapse):
    described = chip_with(WIRES | {f"synapse.{name}": each for name, each in synapse.items()})
    own = [each for each in imperfections(described) if each.path.startswith("chip.synapse")]
    assert without(described, own).chip == chip_with(WIRES).chip
    assert ideal(described).chip.synapse.range is None


def test_a_budget_removes_each_effect_alone_and_all_together(tmp_path):
    described = chip_with(EVERYTHING, **{"run.hold": "1h"})
    found = {each.path.removeprefix("chip."): each for each in imperfections(described)}
    assert found.keys() >= {
        *("array.wire_resistance", "array.terminal_resistance", "neuron.settling", "run.hold"),
        *("neuron.offset.flicker", "neuron.offset.telegraph", "synapse.retention.exponent.mean"),
        *("driver.bit_mismatch", "synapse.bit_mismatch"),
    }
    assert "conductance" in found["synapse.range"].kept
    for each in found.values():
        assert each.kept or without(described, [each]) != without(described, [])
    assert {each.field.name for each in ideal(described).effects()} <= {
        *("driver.range", "neuron.range")
    }
    described.save(tmp_path / "study.toml")
    assert vs.load(tmp_path / "study.toml") == described


def test_the_theory_calls_none_of_them_exact_and_a_search_knows_which_way_is_worse():
    described = chip_with(EVERYTHING)
    for path in ("array.wire_resistance", "neuron.settling", "neuron.offset.telegraph.amplitude"):
        assert parameter_of(described, f"chip.{path}").worse == "up"
    assert parameter_of(described, "chip.cost.read_time").worse == "down"
    settled = described.replace({"chip.neuron.settling": 0})
    assert parameter_of(settled, "chip.cost.read_time").worse == "up"
    for slow in ({"flicker": 0.1}, {"telegraph": {"amplitude": 0.1, "dwell": [2, 2]}}):
        assert not vs.predict(chip_with({"neuron.offset": slow})).exact
        assert nonlinearity(chip_with({"neuron.offset": slow})) is None
        assert "slow noise" in nonlinearity(chip_with({"neuron.gain": slow}))


GAINS = ((1.5, 0.9, 1.1), (0.8, 1.0, 1.25))


@pytest.mark.parametrize(
    "text",
    [
        "1.5,0.9,1.1\n0.8,1,1.25\n",
        "Gain map\n\nrow;a;b;c\r\n1;1,5;0,9;1,1\r\n2;0,8;1;1,25\r\n",
        "1.5 0.9 1.1\n0.8 1 1.25\n",
    ],
)
@pytest.mark.parametrize("head", ["", "base = 'ideal'\n"])
def test_a_gain_map_comes_from_a_file_beside_the_study(tmp_path, text, head):
    (tmp_path / "map.csv").write_text(text)
    chip = f"[chip]\n{head}inputs = 3\noutputs = 2\nsynapse.gain = 'map.csv'\n"
    (tmp_path / "study.toml").write_text(chip + "[learner]\nrule = 'gradient'\n")
    loaded = vs.load(tmp_path / "study.toml")
    (tmp_path / "map.csv").unlink()
    assert loaded.replace({"chip.synapse.gain.noise": 0.1}).chip.synapse.gain.mean == GAINS


def test_a_header_of_numbers_is_asked_about_and_can_be_declared(tmp_path):
    (path := tmp_path / "pandas.csv").write_text(",0,1,2\n0,1.5,0.9,1.1\n1,0.8,1.0,1.25\n")
    with pytest.raises(vs.InputError, match="file = …, header = true"):
        chip_with({"synapse.gain": path})
    declared = {"file": str(path), "header": True}
    gain = chip_with({"base": "ideal", "synapse.gain.mismatch": declared}).chip.synapse.gain
    assert gain.mismatch == chip_with({"synapse.gain": declared}).chip.synapse.gain.mean == GAINS
    with pytest.raises(vs.InputError, match=r"chip.synapse.gain.*headr"):
        chip_with({"synapse.gain": declared | {"headr": 1}})


def test_a_file_may_hold_a_list_in_volts_or_a_numpy_array(tmp_path):
    (tmp_path / "noise.txt").write_text("noise (mV)\n1\n3\n")
    np.save(tmp_path / "gain.npy", GAINS)
    neuron = {"full_scale": "0.5V", "offset": {"noise": tmp_path / "noise.txt"}}
    chip = chip_with({"neuron": neuron, "synapse.gain.mean": str(tmp_path / "gain.npy")}).chip
    assert (chip.neuron.offset.noise, chip.synapse.gain.mean) == ((0.002, 0.006), GAINS)
    (tmp_path / "column.csv").write_text("0.5\n2\n")
    column = study(1, 2, synapse={"gain": tmp_path / "column.csv"})
    assert column.chip.synapse.gain.mean == ((0.5,), (2,))
    (tmp_path / "gap.csv").write_text("1.5,0.9,1.1\n0.8,,1.25\n")
    with pytest.raises(vs.InputError, match="line 2, column 2: has no number"):
        chip_with({"synapse.gain": tmp_path / "gap.csv"})


def identity(described):
    """By which a sweep knows whether the points that it kept still hold."""
    grid = SweepGrid(described, theory_only=True)
    grid.check(Resources(1))
    return grid.identity()


def test_a_task_and_a_sweep_find_their_arrays_beside_the_study(tmp_path):
    np.savez(tmp_path / "maps.npz", low=GAINS, high=np.multiply(GAINS, 2))
    np.savetxt(tmp_path / "map.csv", GAINS, delimiter=",")
    (tmp_path / "std.txt").write_text("1\n2\n3\n")
    (tmp_path / "study.toml").write_text(
        "chip = { inputs = 3, outputs = 2 }\nlearner.rule = 'gradient'\n"
        "task.input_std = 'std.txt'\n"
        "[sweep]\n'chip.synapse.gain' = ['map.csv', { file = 'maps.npz', sheet = 'high' }]\n"
        "[sweep.corners.measured]\n'chip.driver.gain' = 'std.txt'\n"
    )
    loaded = vs.load(tmp_path / "study.toml")
    first, second = (loaded.replace(each).chip for each in loaded.sweep.points())
    assert loaded.task.input_std == first.driver.gain.mean == (1, 2, 3)
    assert first.synapse.gain.mean == GAINS
    np.testing.assert_array_equal(second.synapse.gain.mean, np.multiply(GAINS, 2))
    before = identity(loaded)
    assert identity(loaded) == before
    np.savez(tmp_path / "maps.npz", high=GAINS)
    assert identity(loaded) != before
    np.save(tmp_path / "sigma.npy", np.eye(3) + 0.5)
    task = vs.Task(input_covariance=tmp_path / "sigma.npy")
    np.testing.assert_array_equal(task.covariance(3), np.eye(3) + 0.5)
