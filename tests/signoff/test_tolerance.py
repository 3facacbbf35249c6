import dataclasses
import math
from importlib import import_module

import numpy as np
import pytest
from scipy import optimize, stats

import vlsi_sim as vs
from tests.quoting import on_one_line
from tests.signoff.chips import BOUND, found, residual, study
from vlsi_sim.analysis.signoff.boundary import Boundary
from vlsi_sim.search.parameter import parameter_of
from vlsi_sim.verdicts import binomial

NOISE = "chip.readout.offset.noise"
PAIR = {"process": "sky130", "device": "nmos", "width": 2, "length": 1}


def fraction_at(result, value):
    return vs.die_yield(result.study.replace({result.path: value})).fraction


@pytest.mark.parametrize(
    ("part", "present", "sign"),
    [("noise", 0, 1), ("noise", "300mV", 1), ("mean", -1e-3, -1)],
)
def test_the_closed_form_for_d_is_inverted(part, present, sign):
    exact = optimize.brentq(lambda d: residual(**{part: d}) - 0.01, sign * 0.013, sign)
    chip = study(chip__readout={"full_scale": "1V", "offset": {part: present}}, run__steps=8000)
    result = vs.tolerance(chip, f"chip.readout.offset.{part}", target_yield=0.5)
    assert result.value == pytest.approx(exact, rel=0.05)
    assert isinstance(result.written, str) == isinstance(present, str)
    assert (result.status, result.worse) == ("limited", "up")


def test_the_narrowest_transistor_follows_pelgrom_and_chi_squared():
    chip = study(
        chip__neuron={"full_scale": "50mV", "offset": {"mismatch": PAIR}},
        learner={"rule": "gradient", "eta": 0.002},
        run__initial_std=0,
        task__teacher_std=0,
        run__steps=50,
        run__dies=300,
        spec__weights="frozen",  # So short a run cannot show where learning ends.
    )
    result = vs.tolerance(chip, "chip.neuron.offset.mismatch.width", 0.8)
    variance = 2 * (3.356**2 + (0.88 * 7) ** 2) / 50**2 / result.value
    true_yield = stats.chi2.cdf(2 * 0.01 / variance, 3)
    assert abs(true_yield - 0.8) < 4 * math.sqrt(0.8 * 0.2 / 300)
    assert (result.worse, result.unit, result.written) == ("down", "µm", result.safe)
    assert result.safe > result.value
    assert vs.die_yield(chip.replace({result.path: result.safe}), 0.8).demonstrated


def test_bits_are_whole_and_one_fewer_fails():
    result = vs.tolerance(study(chip__synapse__range=3), "chip.synapse.storage_bits", 0.5)
    assert isinstance(result.value, int)
    assert result.present is None
    assert fraction_at(result, result.value) > 0.5 >= fraction_at(result, result.value - 1)


def test_a_smaller_capacitor_is_worse():
    capacitor = {"capacitance": "100fF", "swing": "1V"}
    chip = study(chip__synapse={"range": 3, "capacitor": capacitor})
    result = vs.tolerance(chip, "chip.synapse.capacitor.capacitance")
    assert (result.unit, result.written.endswith("fF")) == ("F", True)
    assert fraction_at(result, 1.5 * result.value) > 0.9 > fraction_at(result, result.value / 1.5)


def test_sigma_has_a_window_that_is_found_from_outside_it():
    chip = study(chip__readout__offset__noise=1e-3, learner__sigma=1e-4, run__steps=8000)
    result = vs.tolerance(chip.replace({"run.dies": 30}), "learner.sigma", 0.5)
    # The residual is a·σ² + b/σ².
    a, b = residual() / 0.05**2, (residual(0, 1e-3) - residual()) * 0.05**2
    ends = np.sqrt(sorted(np.roots([a, -0.01, b])))
    assert (result.value, result.other_limit) == pytest.approx(tuple(ends), rel=0.06)
    assert result.worse == "down"
    assert result.value < result.safe < result.other_safe < result.other_limit
    assert "0.0001, which is NOT within" in on_one_line(str(result))


@pytest.mark.parametrize(("noise", "is_good"), [(1e-4, True), (0.1, False)])
def test_a_pass_at_the_limit_is_not_taken_for_one_of_the_study(noise, is_good):
    own = study(chip__readout__offset__noise=noise)
    text = on_one_line(str(vs.tolerance(own, NOISE)))
    assert "PASS at the limit" in text
    assert vs.die_yield(own).meets_spec == is_good == ("NOT within the limit" not in text)


def test_confirmation_is_on_other_dies_at_the_held_eta():
    chip = study(learner__eta=None, run__steps=None, spec__error=0.1)
    result = vs.tolerance(chip, "chip.eligibility.perturbation.noise")
    assert result.eta == result.fresh.eta == vs.predict(chip).eta
    searched = vs.die_yield(result.study).die_residuals
    assert not np.isin(result.fresh.die_residuals, searched).any()


@pytest.mark.parametrize(("bad_lots", "confirmed"), [({1}, True), ({1, 2}, False)])
def test_a_value_that_fresh_dies_contradict_is_not_passed_off(monkeypatch, bad_lots, confirmed):
    module = import_module("vlsi_sim.analysis.signoff.limit_search")
    real, confirming = module.yield_of, []

    def with_bad_lots(plan, target, resources, dies):
        confirming.append(plan.study.chip.readout.offset.noise)
        noise = 1.0 if dies[0] // plan.study.run.dies in bad_lots else 0.0
        plan = dataclasses.replace(plan, study=plan.study.replace({NOISE: noise}))
        return real(plan, target, resources, dies)

    monkeypatch.setattr(module, "yield_of", with_bad_lots)
    result = vs.tolerance(study(run__dies=20), NOISE, 0.5)
    assert result.value == confirming[-1] == pytest.approx(confirming[0] / 2, rel=1e-3)
    assert (result.retreated_from["value"], result.retreated_from["passed"]) == (confirming[0], 0)
    assert f"first found {confirming[0]:.4g}, but only 0 of 20" in " ".join(str(result).split())
    assert result.safe is None or result.safe <= result.value
    assert result.confirmed == result.meets_spec == confirmed
    assert ("UNDECIDED" in str(result)) != confirmed


def test_a_retreat_goes_only_as_far_as_the_fresh_dies_ask(monkeypatch):
    module = import_module("vlsi_sim.analysis.signoff.limit_search")
    real = module.yield_of

    def with_a_noisier_lot(plan, target, resources, dies):
        noise = plan.study.chip.readout.offset.noise * (1.5 if dies[0] == 10 else 1)
        plan = dataclasses.replace(plan, study=plan.study.replace({NOISE: noise}))
        return real(plan, target, resources)

    monkeypatch.setattr(module, "yield_of", with_a_noisier_lot)
    result = vs.tolerance(study(run__dies=10, chip__readout__offset__noise=0.01), NOISE)
    assert result.value == pytest.approx(result.retreated_from["value"] / 1.5, rel=0.021)


@pytest.mark.parametrize(("target", "fewest"), [(0.9, 9), (0.95, 19), (0.999, 999), (0.7, 3)])
def test_a_target_beyond_the_worst_die_is_refused(target, fewest):
    binomial.check_resolvable(target, fewest)
    with pytest.raises(vs.InputError, match=f"Set run.dies to {fewest} at the least"):
        vs.tolerance(study(run__dies=fewest - 1), NOISE, target, progress=pytest.fail)


def test_no_value_above_the_bound_is_a_limit_or_safe():
    # So short a run, and so loose a limit, that dies above the bound still pass.
    chip = study(run__steps=100, spec__error=1e4)
    result = vs.tolerance(chip, "learner.eta", worse="up")
    assert 0.98 * BOUND < result.safe <= result.value < BOUND
    assert result.unstable_trials
    result = vs.tolerance(chip.replace({"learner.eta": 1.05 * BOUND}), NOISE)
    assert (result.value, result.safe, result.meets_spec) == (None, None, False)
    assert "above its bound" in " ".join(str(result).split())


@pytest.mark.parametrize(
    ("changes", "path"),
    [
        ({"chip__neuron__offset__shared_mismatch": "die"}, "chip.neuron.offset.mismatch"),
        ({"chip__synapse": {"range": 3, "stuck_at": "high"}}, "chip.synapse.stuck"),
    ],
)
def test_what_the_varied_field_switches_on_is_not_called_idle(changes, path):
    chip = study(**changes, chip__driver__offset__shared_noise="die", run__dies=9, run__steps=800)
    assert sum("has no effect" in each for each in vs.predict(chip).warnings) == 2
    (idle,) = (each for each in vs.tolerance(chip, path).warnings if "has no effect" in each)
    assert idle.startswith("chip.driver")


def test_it_says_when_divergence_is_why_no_value_does():
    assert found(vs.tolerance(study(learner__eta=1, run__dies=9), NOISE), "diverged")


def test_it_says_when_no_value_does():
    result = vs.tolerance(study(spec__error=residual() / 10), NOISE)
    assert (result.value, result.status, result.meets_spec) == (None, "no value", False)
    assert str(result).startswith("No value")


def test_it_says_when_every_value_does():
    result = vs.tolerance(study(spec__error=100, run__dies=9), "chip.synapse.stuck")
    assert (result.value, result.status, result.safe) == (1, "no limit found", None)
    assert result.decision == "undecided"


def test_noise_that_dithers_has_a_window():
    # Without noise, a coarse readout rounds every difference to 0.
    chip = study(
        chip__readout={"range": 1, "bits": 2},
        learner={"rule": "node", "eta": 1e-3, "sigma": 0.03},
        run__steps=4000,
        run__dies=10,
        run__initial_std=0,
        task__teacher_weights=np.full((3, 4), 0.5),
        spec__error=0.9,
    )
    result = vs.tolerance(chip, NOISE, 0.5)
    assert fraction_at(result, 0) == 0
    assert fraction_at(result, 0.7 * result.value) > 0.5 > fraction_at(result, 2 * result.value)
    assert 0 < result.other_limit < result.value
    assert f"{NOISE} between" in " ".join(str(result).split())


def test_an_accuracy_spec_and_a_layer(classes):
    result = vs.tolerance(classes, "chip.layers.0.neuron.offset", 0.8)
    assert result.path == "chip.layers.0.neuron.offset.mismatch"
    assert fraction_at(result, result.value / 2) > 0.8 > fraction_at(result, result.value * 2)


@pytest.mark.parametrize(("low", "high"), [(0.07, 0.16), (3e-6, 1e-4), (2.0, 500.0)])
def test_a_window_is_found_wherever_it_lies(low, high):
    def shortfall(sigma):
        return np.array([math.log(sigma / low) * math.log(sigma / high)])

    boundary = Boundary(parameter_of(study(), "learner.sigma"), shortfall)
    inside = boundary.any_that_passes(1)
    edges = [boundary.edge(inside, way, 1)[0] for way in ("down", "up")]
    assert edges == pytest.approx([low, high], rel=0.011)
    assert low <= edges[0] < edges[1] <= high


def test_a_range_and_an_array_are_scaled():
    chip = study(chip__synapse__range=[-1, 2], chip__neuron__offset=[0.1, -0.2, 0])
    assert parameter_of(chip, "chip.synapse.range").at(4).chip.synapse.range == (-2, 4)
    assert parameter_of(chip, "chip.neuron.offset").at(2).chip.neuron.offset.mean == (1, -2, 0)


@pytest.mark.parametrize(
    ("changes", "path", "words"),
    [
        ({}, "chip.readout.ofset.noise", "Did you mean 'offset'"),
        ({}, "chip.readout.offset", "name the one to vary"),
        ({}, "chip.synapse.bits", "needs a `range`"),
        ({}, "chip.synapse.capacitor.capacitance", "has no chip.synapse.capacitor"),
        ({}, "learner.rule", "not a number"),
        ({}, "spec.error", "field of the design"),
        ({"learner__rule": "gradient"}, NOISE, "no effect"),
        ({"chip__layers": [{"synapse": {"stuck": 0.1}}]}, "chip.synapse.stuck", "overrides it"),
        (
            {"chip__neuron": {"full_scale": "1V", "offset": {"mismatch": PAIR}}},
            "chip.neuron.offset.mismatch",
            r"\.width",
        ),
    ],
)
def test_refusals_come_before_any_work(changes, path, words):
    with pytest.raises(vs.InputError, match=words):
        vs.tolerance(study(**changes), path, progress=lambda *_: pytest.fail("work began"))
