import dataclasses
import math

import numpy as np
import pytest
from scipy import optimize, stats

import vlsi_sim as vs
from tests.signoff.chips import BOUND, SIGMA, K, found, residual, study
from vlsi_sim.verdicts import binomial

RARE = 1e-5


def consistent(result, chance):
    return stats.binomtest(result.passed, result.dies, chance).pvalue > RARE


def test_yield_of_neuron_offsets_is_chi_squared():
    # Without a bias synapse a die keeps ½‖offset‖² as its error, and a small η adds little.
    spread, limit = 0.1, 0.015
    chip = study(
        chip__neuron__offset={"mismatch": spread},
        learner={"rule": "gradient", "eta": 0.002},
        run__initial_std=0,
        task__teacher_std=0,
        run__steps=200,
        run__dies=1500,
        spec__error=limit,
    )
    result = vs.die_yield(chip)
    assert consistent(result, stats.chi2.cdf(2 * limit / spread**2, 3))
    assert not consistent(result, stats.chi2.cdf(limit / spread**2, 3))
    assert not found(result, "blurred")


def test_yield_of_a_readout_mismatch_follows_the_closed_form():
    spread, limit, lowest = 0.03, 0.02, -K * SIGMA**2 / 2
    ends = [optimize.brentq(lambda d: residual(d) - limit, lowest, far) for far in (-1, 1)]
    chip = study(
        chip__readout__offset={"mismatch": spread},
        spec__error=limit,
        run__dies=600,
        run__steps=4000,
    )
    assert consistent(vs.die_yield(chip), np.diff(stats.norm.cdf(ends, scale=spread))[0])


@pytest.mark.parametrize(("passed", "dies"), [(0, 10), (10, 10), (1, 1), (37, 100), (995, 1000)])
def test_the_interval_is_the_exact_binomial_one(passed, dies):
    exact = stats.binomtest(passed, dies).proportion_ci(0.95, "exact")
    assert binomial.interval(passed, dies) == pytest.approx(tuple(exact), abs=1e-9)


@pytest.mark.parametrize("target", [0.5, 0.9, 0.99])
def test_too_few_dies_means_that_no_count_would_do(target):
    fewest = next(dies for dies in range(1, 999) if stats.binom.pmf(dies, dies, target) <= 0.025)
    assert binomial.count_demonstrating(target, fewest) == fewest
    assert binomial.count_demonstrating(target, fewest - 1) is None
    assert binomial.fewest_demonstrating(target) == fewest


def test_a_target_is_met_only_when_demonstrated():
    enough, few = (vs.die_yield(study(), target) for target in (0.9, 0.99))
    assert enough.fraction == few.fraction == 1
    assert enough.meets_spec
    assert few.meets_spec is False
    assert few.decision == "undecided"
    assert "368 dies" in " ".join(str(few).split())


@pytest.mark.parametrize("is_shared", [False, True])
def test_each_die_has_its_own_teacher_unless_the_study_fixes_one(is_shared):
    chip = study(learner={"rule": "gradient", "eta": 0.1}, task__shared_teacher=is_shared)
    weights = vs.die_yield(chip.replace({"run.dies": 5})).measured.trained.weights[0]
    assert (np.ptp(weights, axis=0).max() < 1e-9) == is_shared


def test_diverged_dies_fail():
    chip = study(chip__readout__gain={"mismatch": 0.9}, spec__error=1e30, run__steps=4000)
    result = vs.die_yield(chip.replace({"run.dies": 200}))
    assert 0 < result.diverged <= result.dies - result.passed
    assert np.all(result.shortfalls[np.isnan(result.die_residuals)] > 0)
    assert vs.die_yield(study(learner__eta=1)).meets_spec is False


@pytest.mark.parametrize("share", [0.95, 1.05])
def test_an_eta_above_its_bound_demonstrates_nothing(share):
    result = vs.die_yield(study(learner__eta=share * BOUND, run__steps=20, spec__error=1e5), 0.9)
    assert (result.fraction, result.eta_max) == (share < 1, pytest.approx(BOUND))
    assert result.demonstrated == result.meets_spec == (share < 1)
    assert (
        found(result, "above-bound")
        == ("above its bound" in " ".join(str(result).split()))
        == (share > 1)
    )


def test_each_die_is_held_to_its_own_bound():
    # A mismatch of σ in g adds a χ² of three degrees to k, so this η is too large beyond 5.
    chip = study(chip__eligibility__perturbation__mismatch=SIGMA, run__dies=200, spec__error=1e5)
    result = vs.die_yield(chip.replace({"learner.eta": BOUND * K / (K + 5), "run.steps": 20}), 0.6)
    assert stats.binomtest(result.unstable, 200, stats.chi2.sf(5, 3)).pvalue > RARE
    assert result.demonstrated
    assert not dataclasses.replace(result, target_yield=0.95).demonstrated


def test_a_pass_that_rests_on_each_dies_own_noise_is_undecided():
    # Every die has the same true residual, which is over the limit, and 4 in 10 measure less.
    chip = study(spec__error=0.98 * residual(), spec__weights="learning", run__dies=200)
    blurred = vs.die_yield(chip, 0.3)
    assert blurred.low >= 0.3
    assert (blurred.decision, found(blurred, "blurred")) == ("undecided", True)
    assert vs.die_yield(chip.replace({"spec.error": 10 * residual()})).decision == "pass"


def test_a_run_that_is_still_improving_passes():
    result = vs.die_yield(study(run__steps=200, run__dies=200, spec__error=0.5))
    assert (result.settled, result.decision, result.warnings) == (False, "pass", ())


def test_a_die_must_meet_both_limits(classes):
    measured = vs.simulate(classes)
    error, accuracy = np.median(measured.die_residuals), np.median(measured.die_accuracies)
    spec = {"error": error, "accuracy": accuracy, "weights": "learning"}
    result = vs.die_yield(classes.replace({"spec": spec}))
    good = (measured.die_residuals <= error) & (measured.die_accuracies >= accuracy)
    assert 0 < result.passed == good.sum() < result.dies
    assert math.isfinite(result.misjudged)


@pytest.mark.parametrize(
    ("spec", "target", "words"),
    [({}, None, "needs a specification"), ({"accuracy": 0.9}, None, "no classes")]
    + [({"error": 1}, target, "0.95 for 95%") for target in (0, 1, 95, math.nan, "high")],
)
def test_refusals(spec, target, words):
    with pytest.raises(vs.InputError, match=words):
        vs.die_yield(study(spec=spec), target)
