import math
import statistics
from functools import partial

import numpy as np
import pytest
from scipy.special import ndtri

import vlsi_sim as vs
from tests.fitting.support import answer, published, refusal, run, saved, study_with
from vlsi_sim.fitting.samples.distribution import Distribution

# Normal quantiles, in an order that has no drift: what a typical sample looks like.
SCORES = ndtri((np.arange(401) * 103 % 401 + 0.5) / 401)
SCORES /= SCORES.std(ddof=1)
estimated = partial(vs.fit_samples, spread="estimate")
EVERY_RUN = "--where", "corner=all", "--drop-missing"

CADENCE = """Point,Corner,mc_iteration,Pass/Fail,offset (mV),gain
1,tt,1,pass,1.5,800e-3
2,tt,2,fail,eval err,790e-3
3,tt,3,pass,,810e-3
4,ss,1,pass,-2.5,900e-3
5,ss,2,pass,4,910e-3
"""


def test_the_published_mirror_loads_as_it_is():
    found = answer("samples", published("ngspice_mirror_mc.txt"))
    assert (found["count"], found["failed"], found["unit"]) == (500, 0, "A")
    assert found["mean"] == pytest.approx(48.8776e-6, abs=0.00005e-6)
    assert found["std"] == pytest.approx(0.20570e-6, abs=0.000005e-6)


def test_intervals_match_the_textbook_tables():
    values = [9.8, 10.2, 10.4, 9.8, 10.0, 10.2, 9.6, 10.1, 9.9, 10.3]
    fit, mean, std = vs.fit_samples(values), statistics.mean(values), statistics.stdev(values)
    assert (fit.count, fit.mean, fit.std) == pytest.approx((10, mean, std))
    assert fit.mean_interval.high - mean == pytest.approx(2.262 * std / math.sqrt(10), rel=1e-3)
    limits = [std * math.sqrt(9 / chi2) for chi2 in (19.023, 2.700)]
    assert fit.std_interval == pytest.approx(limits, rel=1e-3)


def test_the_interval_of_heavy_tailed_samples_is_widened_enough():
    trials, rng = 600, np.random.default_rng()
    intervals = [Distribution(rng.laplace(size=400)).std_interval for _ in range(trials)]
    held = np.mean([low <= math.sqrt(2) <= high for low, high in intervals])
    assert held > 0.94 - 4.5 * math.sqrt(0.94 * 0.06 / trials)  # χ² alone holds it in 79%.


def test_an_offset_in_volts_loads_into_a_study(tmp_path):
    fit = estimated(3 + 2 * SCORES, unit="mV", full_scale="0.5V")
    offset = study_with(fit, tmp_path).chip.neuron.offset
    assert (offset.mean, offset.mismatch, offset.noise) == pytest.approx((0.006, 0.004, 0))


def test_the_study_may_give_the_full_scale_and_is_told_to(tmp_path):
    fit = estimated(2e-3 * SCORES, unit="V", into="readout.offset", part="noise")
    assert "chip.readout.full_scale" in fit.toml
    with pytest.raises(vs.InputError, match=r"needs chip\.readout\.full_scale"):
        study_with(fit, tmp_path)
    study = study_with(fit, tmp_path, 'readout.full_scale = "0.2V"')
    assert study.chip.readout.offset == vs.Variation(noise=0.01)


def test_an_operating_point_is_not_silently_an_offset():
    levels = 0.9 + 1e-3 * SCORES
    assert "operating point" in estimated(levels, unit="V").warnings[0]
    fit = estimated(levels, unit="V", nominal="895mV")
    assert (fit.variation.mean, fit.variation.mismatch, fit.warnings) == ("5mV", "1mV", ())


@pytest.mark.parametrize("sign", [1, -1])
def test_currents_become_a_relative_gain(tmp_path, sign):
    currents = sign * (49 + 0.98 * SCORES)
    gain = study_with(estimated(currents, unit="uA"), tmp_path).chip.synapse.gain
    assert (gain.mean, gain.mismatch, gain.lognormal) == (1, 0.02, False)
    gain = estimated(currents, unit="uA", nominal=f"{sign * 50}uA").variation
    assert (gain.mean, gain.mismatch) == (0.98, 0.0196)


def test_skewed_samples_become_a_lognormal_gain_about_their_median(tmp_path):
    fit = estimated(2 * np.exp(0.5 * SCORES), nominal=1, into="synapse.gain")
    assert (fit.normality.passed, fit.log_normality.passed) == (False, True)
    gain = study_with(fit, tmp_path).chip.synapse.gain
    assert (gain.mean, gain.mismatch, gain.lognormal) == (2, 0.5, True)


def test_percentages_around_zero_are_errors_of_a_gain():
    gain = estimated(0.5 + 2 * SCORES, unit="%", into="neuron.gain").variation
    assert (gain.mean, gain.mismatch) == (1.005, 0.02)


def test_failed_runs_are_counted_and_never_zero(tmp_path):
    arguments = saved(tmp_path, CADENCE), "--column", "offset", *EVERY_RUN
    found = answer("samples", *arguments)
    assert (found["count"], found["failed"], found["empty"]) == (3, 1, 1)
    assert found["mean"] == pytest.approx(1e-3)
    shown = run("samples", *arguments)
    assert "1 of 5 runs failed (line 3)" in shown.stderr
    assert "failed runs: 1" in " ".join(shown.stdout.split())
    masked = np.ma.masked_equal([1.0, 3.0, 0.0, np.nan, np.inf], 0)
    assert vs.fit_samples(masked, drop_missing=True).failed == 3
    assert vs.fit_samples([1, None, 3], drop_missing=True).mean == 2


def test_corners_are_not_pooled(tmp_path):
    path = saved(tmp_path, CADENCE)
    assert "Corner=tt" in refusal("samples", path, "--column", "gain")
    assert vs.fit_samples(path, "gain", corner="tt").std == pytest.approx(0.01)


def test_the_mismatch_that_is_written_is_seldom_under_the_truth():
    sets = np.random.default_rng(0).normal(size=(200, 30))
    fits = [vs.fit_samples(each, unit="1", into="neuron.offset") for each in sets]
    assert np.mean([fit.variation.mismatch < 1 for fit in fits]) < 0.06


def test_correlated_samples_count_for_fewer():
    from scipy.signal import lfilter

    steps = np.random.default_rng(0).normal(size=(200, 600))
    sets = lfilter([math.sqrt(1 - 0.9**2)], [1, -0.9], steps)[:, 100:]
    assert np.mean([Distribution(each).std_interval.high < 1 for each in sets]) < 0.08
    assert Distribution(np.sort(SCORES)).std_interval == pytest.approx(
        Distribution(SCORES).std_interval
    )


def test_a_sample_that_a_normal_cannot_give_is_refused():
    with pytest.raises(vs.InputError, match="lognormal = False"):
        vs.fit_samples([*SCORES, 500], unit="mV")
    fit = vs.fit_samples([*SCORES, 500], unit="mV", lognormal=False)
    assert "far-out values at index 401" in fit.warnings[0]


def test_equal_samples_make_no_variation():
    with pytest.raises(vs.InputError, match="all samples are equal"):
        vs.fit_samples([0.1] * 30, unit="V")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "column 5 ('offset'), column 6 ('gain')"),
        ("--column ofset", "Did you mean 'offset'?"),
        ("--column offset --unit uA", 'is in V, not --unit "uA"'),
        ("--column offset --full-scale 1uA", "is in V, but chip.neuron works in A"),
        ("--column offset --nominal 1uA", "is in A, but the readings are in V"),
        ("--column offset --into neuron.ofset", "Did you mean 'neuron.offset'?"),
        ("--column offset --into synapse.leak", "is a plain ratio, but the samples are in V"),
        ("--column offset --into synapse.gain", "they lie around 0"),
        ("--column offset --corner tt", "has 1 usable of 3 samples"),
        ("--column gain --corner ff", "It is 'tt', 'ss'"),
        ("--column gain --into synapse.gain --nominal 0", "must have the sign"),
        ("--column gain --part nose", "Did you mean 'noise'?"),
        ("--column gain --unit A --set run.dies=3", "must start with 'chip.'"),
        ("--column gain --unit A --set chip.synapse.bit=3", "Did you mean 'bits'?"),
        ("--header maybe", "true or false"),
    ],
)
def test_bad_input_is_refused_by_name(tmp_path, flags, message):
    assert message in refusal("samples", saved(tmp_path, CADENCE), *flags.split(), *EVERY_RUN)


@pytest.mark.parametrize("values", [[], [1.0], np.ones((3, 3)), ["a", "b"], [1j, 2], [1, 1e200]])
def test_bad_arrays_are_refused(values):
    with pytest.raises(vs.InputError, match="samples"):
        vs.fit_samples(values)


def test_the_flag_that_a_message_names_settles_the_file(tmp_path):
    path = saved(tmp_path, "1.2M\n1.4M\n")
    assert '--suffixes "spice"' in refusal("samples", path)
    assert answer("samples", path, "--suffixes", "spice")["mean"] == pytest.approx(1.3e-3)


def test_nothing_is_overwritten_unasked(tmp_path):
    data = saved(tmp_path, "I (uA)\n49\n50\n51\n")
    for flag, name in (("--plot", "fit.png"), ("--out", "fit.toml")):
        target = saved(tmp_path, "mine", name)
        assert "--force" in refusal("samples", data, flag, target)
        assert target.read_text() == "mine"
        assert run("samples", data, flag, target, "--force").exit_code == 0
        assert target.read_bytes() != b"mine"
    assert target.read_text() == vs.fit_samples(data).toml
    with pytest.raises(vs.InputError, match="exists already"):
        vs.fit_samples(data).save(target)
    named_like_a_chip = saved(tmp_path, data.read_text(), "data.toml")
    over_itself = ("samples", named_like_a_chip, "--out", named_like_a_chip, "--force")
    assert "is an input" in refusal(*over_itself)
    assert ".toml" in refusal("samples", data, "--out", tmp_path / "chip.txt")


def test_plot_overwrites_in_python_as_for_every_result(tmp_path):
    target = saved(tmp_path, "mine", "fit.png")
    vs.fit_samples([1.0, 1.0]).plot(target)
    assert target.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("count", [30, 100])
def test_the_interval_for_heavy_tails_holds_the_deviation(count):
    from vlsi_sim.fitting.samples.distribution import Distribution

    samples = np.random.default_rng(0).standard_t(5, (2000, count)) / np.sqrt(5 / 3)
    low, high = np.transpose([Distribution(row).heavy_tailed_interval for row in samples])
    assert np.mean((low < 1) & (high > 1)) > 0.92


def test_a_corner_is_chosen_in_any_letter_case(tmp_path):
    fit = vs.fit_samples(saved(tmp_path, CADENCE), "gain", corner="SS")
    assert fit.mean == pytest.approx(0.905)
