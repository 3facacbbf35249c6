"""The layouts in which traces come."""

import numpy as np
import pytest

import vlsi_sim as vs
from tests.fitting.support import answer, refusal, run, saved

PULSES = np.arange(40)
UP, DOWN = 50 - 40 * 0.9**PULSES, 8 + 42 * 0.95**PULSES


def table(header, *columns):
    return header + "".join(",".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def test_a_bench_file_of_resistances_read_every_fifth_pulse(tmp_path):
    header = "Device: A7\nOperator: lab\nPulse #,Time (s),Vread (V),R (kOhm)\n"
    text = table(header, 5 * PULSES, 0.1 * PULSES, [0.2] * 40, 1e3 / UP)
    fit = vs.fit_pulses(saved(tmp_path, text))
    assert (fit.unit, fit.up.pulses, fit.up.traces) == ("S", 195, 1)
    assert fit.up.bound.value == pytest.approx(50e-6)
    assert fit.up.step.value == pytest.approx((1 - 0.9**0.2) * (50e-6 - fit.window.middle))


@pytest.mark.parametrize("name", [None, "Pulses applied", "x", "Number", "Event", "Write #"])
def test_a_first_column_of_whole_numbers_counts_the_pulses(tmp_path, name):
    fit = vs.fit_pulses(saved(tmp_path, table(f"{name},up,down\n" * bool(name), PULSES, UP, DOWN)))
    assert (fit.changes, fit.warnings) == (vs.fit_pulses(UP, DOWN).changes, ())
    assert fit.up.softness.value == pytest.approx(fit.window.half / (50 - fit.window.middle))
    assert "counts the pulses" in fit.notes[0]


def test_an_array_may_count_its_pulses_and_start_again():
    expected = vs.fit_pulses(UP, DOWN).changes
    assert vs.fit_pulses(np.c_[PULSES, UP, DOWN]).changes == expected
    assert vs.fit_pulses(np.c_[np.r_[PULSES, PULSES], np.r_[UP, DOWN]]).changes == expected
    with pytest.raises(vs.InputError, match=r"every = 5 .* every = 1 "):
        vs.fit_pulses(np.c_[5 * PULSES, UP])
    assert vs.fit_pulses(np.c_[5 * PULSES, UP], every=5).up.pulses == 195
    assert vs.fit_pulses(np.c_[5 * PULSES, UP], every=1).changes == vs.fit_pulses(UP).changes


@pytest.mark.parametrize("scale", [1e-6 * PULSES, 1e-6 * (50 - PULSES / 3)])
@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_an_evenly_spaced_column_is_no_trace(tmp_path, scale, order):
    columns = np.c_[scale, 1e-6 * UP][:, order]
    np.savetxt(tmp_path / "wrdata.txt", columns, fmt="%g")
    for source in (columns, tmp_path / "wrdata.txt"):
        fit = vs.fit_pulses(source)
        assert (fit.up.traces, fit.down) == (1, None)
        assert fit.up.bound.value == pytest.approx(50e-6, rel=1e-4)
        assert "evenly spaced, and so not taken as a trace" in fit.warnings[0]


def test_a_straight_ramp_is_a_trace_if_it_is_chosen_or_with_a_warning(tmp_path):
    path = saved(tmp_path, table("up,down\n", PULSES + 10, DOWN))
    chosen = vs.fit_pulses(path, column=["up", "down"])
    assert (chosen.up.step.value, chosen.warnings) == (pytest.approx(1), ())
    assert "evenly spaced, and is fitted" in vs.fit_pulses(PULSES, UP).warnings[0]


def test_a_trace_that_turns_round_needs_its_ramps_given(tmp_path):
    path = saved(tmp_path, table("G (uS)\n", [*UP, *DOWN[:30]] * 2))
    assert "turns round near line 42. Give the rows in each" in refusal("pulses", path)
    found = answer("pulses", path, "--ramp", 40, "--ramp", 30)
    assert (found["up"]["traces"], found["down"]["traces"]) == (2, 2)
    bounds = found["up"]["bound"]["value"], found["down"]["bound"]["value"]
    assert bounds == pytest.approx((50e-6, 8e-6))


def test_a_count_that_starts_again_starts_a_ramp(tmp_path):
    path = saved(tmp_path, table("pulse,G\n", [*PULSES, *PULSES], [*UP, *DOWN]))
    assert vs.fit_pulses(path).changes == vs.fit_pulses(UP, DOWN).changes


def test_failed_readings_are_counted_and_their_pulses_too(tmp_path):
    up, down = [*UP], [*DOWN[:35], *[""] * 5]
    up[3], up[4], down[9] = "failed", "", "nan"
    path = saved(tmp_path, table("up,down\n", up, down))
    found = answer("pulses", path)
    assert found["failed"] == 3
    assert found["up"]["bound"]["value"] == pytest.approx(50)
    assert "column 1 ('up'), at lines 5, 6" in found["warnings"][0]


def test_a_dead_device_among_many_is_left_out_and_reported():
    fit = vs.fit_pulses([UP] * 5 + [10 + 0.1 * (-1.0) ** PULSES], DOWN)
    assert fit.up.traces == 5
    assert fit.synapse.stuck == pytest.approx(1 / 7, 0.01)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (table("G (uS),V (V)\n", UP, DOWN), "", "is in V, but"),
        (table("", 1e-6 * PULSES**2, UP), "", "not traces of one synapse"),
        (table("G\n", UP[:4]), "", "has 4 readings"),
        (table("G\n", (-1.0) ** PULSES), "", "neither rises nor falls"),
        (table("G\n", [3] * 20), "", "neither rises nor falls"),
        (table("R (Ohm)\n", UP - 10), "", "resistance at line 2"),
        (table("pulse,G\n", PULSES / 2, UP), "", "line 3, column 1 ('pulse')"),
        (table("G\n", UP), "--window 5 1", "a low reading and then a high one"),
        (table("G\n", UP), "--window 0 200", '--form "table"'),
        (table("G\n", UP), "--form tabel", "Did you mean 'table'?"),
        (table("G\n", UP), "--ramp 0", "whole numbers from 6"),
    ],
)
def test_bad_traces_are_refused_by_name(tmp_path, text, flags, message):
    assert message in refusal("pulses", saved(tmp_path, text), *flags.split())


@pytest.mark.parametrize("traces", [(), ([],), (np.ones((9, 2, 2)),), (np.array([UP, UP]),)])
def test_bad_arrays_are_refused(traces):
    with pytest.raises(vs.InputError):
        vs.fit_pulses(*traces)


def test_the_command_writes_a_chip_file_and_a_plot(tmp_path):
    data, out = saved(tmp_path, table("a,b,c\n", UP, DOWN, -UP)), tmp_path / "cell.toml"
    flags = ["--column", "a", "--column", "b", "--set", "chip.synapse.stuck=0.01", "--out", out]
    assert run("pulses", data, *flags, "--plot", tmp_path / "fit.png").exit_code == 0
    assert (tmp_path / "fit.png").stat().st_size > 10_000
    synapse = vs.Chip(inputs=1, outputs=1, base=str(out)).synapse
    assert (synapse.stuck, synapse.update) == (0.01, vs.fit_pulses(UP, DOWN).synapse.update)
    assert "exists already" in refusal("pulses", data, *flags)
