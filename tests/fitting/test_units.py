"""Units, resistances, and what a fit replaces."""

from functools import partial

import numpy as np
import pytest

import vlsi_sim as vs
from tests.fitting.support import answer, refusal, saved

estimated = partial(vs.fit_samples, spread="estimate")
SPREAD = np.array([1.0, 0.98, 1.02])
PULSES = np.arange(40)
UP, DOWN = 50 - 40 * 0.9**PULSES, 8 + 42 * 0.95**PULSES
BLANK = vs.Study(chip=vs.Chip(inputs=3, outputs=2), learner=vs.NodePerturbation())


def column(folder, header, values, suffix=""):
    return saved(folder, header + "\n" + "".join(f"{value:.9g}{suffix}\n" for value in values))


@pytest.mark.parametrize(
    ("header", "suffix", "unit", "written"),
    [
        ("I (uA)", "", None, "uA"),
        ("I", "uA", None, "uA"),
        ("I", "", "uA", "uA"),
        ("gain (%)", "", None, "%"),
    ],
)
def test_a_bare_nominal_is_refused_beside_a_prefixed_unit(tmp_path, header, suffix, unit, written):
    path = column(tmp_path, header, 49 * SPREAD, suffix)
    with pytest.raises(vs.InputError, match=f"needs a unit.* like 50{written}"):
        estimated(path, unit=unit, nominal=50, into="synapse.gain")
    fit = estimated(path, unit=unit, nominal=f"50{written}", into="synapse.gain")
    assert (fit.variation.mismatch, fit.warnings) == (0.0196, ())


def test_bare_levels_are_refused_for_arrays_and_windows_too(tmp_path):
    with pytest.raises(vs.InputError, match="like 50uA"):
        estimated(50 * SPREAD, unit="uA", nominal=50)
    with pytest.raises(vs.InputError, match="like 10uS"):
        vs.fit_pulses(UP, unit="uS", window=(10, 50))
    assert "like 50uS" in refusal("pulses", column(tmp_path, "G (uS)", UP), "--window", 0, 50)
    assert vs.fit_pulses(UP, unit="uS", window=(0, "50u")).window == (0, 50e-6)


def test_a_level_of_the_wrong_size_is_not_taken_silently():
    assert "far from 1" in estimated(50e-6 * SPREAD, unit="A", nominal=50).warnings[0]
    assert "far from the nominal" in estimated(SPREAD, unit="V", nominal=1000).warnings[0]
    with pytest.raises(vs.InputError, match="must overlap the readings"):
        vs.fit_pulses(1e-6 * UP, unit="S", window=(10, 50), form="table")
    assert "cover only" in vs.fit_pulses(UP, window=(0, 5e4), form="table").warnings[-1]


@pytest.mark.parametrize(
    ("header", "suffix", "unit", "message"),
    [
        ("vos", "m", "mV", 'would scale it again. Set --unit "V"'),
        ("vos", "m", "%", "would scale it again"),
        ("vos", "mV", "uA", "is in V, not"),
        ("vos (uV)", "", "mV", "is in uV, not"),
        ("vos (%)", "", "mV", "is in %, not"),
    ],
)
def test_a_unit_that_the_file_contradicts_is_refused(tmp_path, header, suffix, unit, message):
    assert message in refusal("samples", column(tmp_path, header, SPREAD, suffix), "--unit", unit)


@pytest.mark.parametrize(
    ("header", "suffix", "unit", "mean"),
    [
        ("vos", "m", "V", 1e-3),
        ("vos", "uV", "mV", 1e-6),
        ("vos (mV)", "", "mV", 1e-3),
        ("vos (mV)", "", "V", 1e-3),
        ("v(out)", "", "mV", 1e-3),
        ("error", "%", "%", 0.01),
        ("error (%)", "", "%", 0.01),
    ],
)
def test_a_unit_scales_the_readings_once(tmp_path, header, suffix, unit, mean):
    path = column(tmp_path, header, SPREAD, suffix)
    assert answer("samples", path, "--unit", unit)["mean"] == pytest.approx(mean)


@pytest.mark.parametrize(("header", "nominal"), [("R (kOhm)", "50kOhm"), ("R (kOhm)", "20uS")])
def test_a_synapses_gain_follows_its_conductance(tmp_path, header, nominal):
    fit = estimated(column(tmp_path, header, 100 / SPREAD), nominal=nominal)
    assert (fit.variation.mean, fit.variation.mismatch) == (0.5, 0.01)
    assert "fitted as conductance" in fit.toml


def test_a_neurons_gain_follows_its_load():
    fit = estimated(60 * SPREAD, unit="kOhm", nominal="50kOhm", into="neuron.gain")
    assert fit.variation.mean == 1.2
    assert "rise with the resistance" in fit.toml


def pair_of(folder, header, *columns):
    np.savetxt(folder / "r.csv", np.c_[PULSES, *columns], delimiter=",", header=header, comments="")
    return folder / "r.csv"


@pytest.mark.parametrize("names", ["R_set,R_reset", "Rset,Rreset", "LRS,HRS", "up resistance,R"])
def test_traces_named_as_resistances_are_inverted_only_by_their_unit(tmp_path, names):
    path = pair_of(tmp_path, f"pulse,{names}", 1e6 / UP, 1e6 / DOWN)
    assert '--unit "Ohm"' in refusal("pulses", path)
    assert vs.fit_pulses(path, unit="A").window.low == pytest.approx(2e4, rel=0.1)
    fit = vs.fit_pulses(path, unit="Ohm")
    assert (fit.up.bound.value, fit.down.bound.value) == pytest.approx((50e-6, 8e-6))
    assert "fitted as conductance" in fit.toml


def test_a_name_that_may_be_a_resistance_is_asked_about(tmp_path):
    path = pair_of(tmp_path, "pulse,R1,R2", 1e6 / UP, 1e6 / DOWN)
    assert "may be a resistance" in refusal("pulses", path)
    fit = vs.fit_pulses(path, unit="Ohm", window=("20kOhm", "100kOhm"))
    assert (fit.up.bound.value, *fit.window) == pytest.approx((50e-6, 10e-6, 50e-6))
    plain = vs.fit_pulses(pair_of(tmp_path, "pulse,ramp1,reset", UP, DOWN))
    assert plain.up.bound.value == pytest.approx(50)


def test_nothing_is_guessed_of_bare_numbers():
    offsets = SPREAD - 1
    assert estimated(offsets).variation is None
    with pytest.raises(vs.InputError, match=r'unit = "V".* unit = "1"'):
        estimated(offsets, into="neuron.offset")
    assert estimated(offsets, into="neuron.offset", unit="1").variation.mismatch == 0.02


def test_a_mismatch_replaces_the_old_mean_and_shape_but_not_the_noise(tmp_path):
    stale = {"mean": 0.7, "mismatch": 0.3, "lognormal": True, "noise": 0.05}
    old = BLANK.replace({"chip.synapse.gain": stale, "chip.neuron.offset": 0.2})
    gain = estimated(SPREAD, unit="uA")
    offset = estimated(SPREAD - 1, unit="V", full_scale="1V")
    noise = estimated(2 * (SPREAD - 1), unit="V", full_scale="1V", part="noise")
    chip = old.replace(gain.changes | offset.changes | noise.changes).chip
    assert chip.synapse.gain == vs.Variation(mean=1, mismatch=0.02, noise=0.05)
    assert chip.neuron.offset == vs.Variation(mismatch=0.02, noise=0.04)
    assert old.replace(noise.changes).chip.neuron.offset.mean == 0.2
    old.save(tmp_path / "old.toml")
    pasted = f'[chip]\nbase = "old.toml"\n{gain.toml}[learner]\nrule = "node"\n'
    assert vs.load(saved(tmp_path, pasted, "new.toml")).chip.synapse == chip.synapse


@pytest.mark.parametrize("form", ["soft-bounds", "table"])
def test_nothing_of_an_old_pulse_lives_on(form):
    spreads = dict.fromkeys(("device_spread", "cycle_spread", "bound_spread", "scatter"), 0.3)
    pulse = {"step": 0.1, "max_pulses": 2, "up": {"x": [0, 1], "y": [1, 2]}} | spreads
    old = BLANK.replace({"chip.synapse": {"range": 2, "update": {"pulse": pulse}}})
    fit = vs.fit_pulses(UP, DOWN, form=form)
    assert old.replace(fit.changes).chip.synapse == fit.synapse
