import numpy as np
import pytest

import vlsi_sim as vs
from tests.signoff.chips import found, residual, study
from vlsi_sim.analysis.signoff.imperfections import ideal, imperfections, without
from vlsi_sim.devices.catalogue import catalogue_files
from vlsi_sim.devices.components.converter import level_spacing
from vlsi_sim.support.statistics import allowance

MILD = {
    "chip__readout__offset__noise": 2e-3,
    "chip__neuron__offset__mismatch": 5e-3,
    "chip__synapse__gain__mismatch": 0.01,
    "chip__synapse__range": 4,
    "chip__synapse__storage_bits": 14,
    "chip__synapse__leak": 1e-5,
    "chip__driver__offset__noise": 1e-3,
}
CAPACITOR = {
    "chip__cost__step_time": "1us",
    "chip__synapse__capacitor": {"capacitance": "10pF", "swing": "1V", "leakage": "1fA"},
}


def shares_of(chip, **options):
    return vs.budget(chip, advise=False, **options)


def by_path(result):
    return {source.path: source for source in result.sources}


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("culprit", "value"),
    [
        ("chip.readout.offset.noise", 0.05),
        ("chip.neuron.offset.mismatch", 0.2),
        ("chip.synapse.storage_bits", 6),
        ("chip.synapse.range", 0.2),
        ("chip.synapse.leak.mean", 0.005),
        ("chip.synapse.stuck", 0.3),
        ("chip.synapse.capacitor.injected_charge", "2fC"),
        ("task.label_noise", 1.0),
    ],
)
def test_a_planted_culprit_ranks_first(culprit, value):
    chip = study(**MILD, **CAPACITOR, run__dies=12).replace({culprit: value})
    first = shares_of(chip).sources[0]
    assert (first.path, first.share > 0.7) == (culprit, True)


def test_amounts_match_the_closed_form_and_add_up():
    mean, noise = 0.01, 0.02
    chip = study(chip__readout__offset={"mean": mean, "noise": noise}, run__dies=300)
    result = shares_of(chip.replace({"run.steps": 3000}))
    sources = by_path(result)
    for part, exact in (
        (sources["chip.readout.offset.mean"], residual(mean) - residual()),
        (sources["chip.readout.offset.noise"], residual(0, noise) - residual()),
        (result.rule, residual()),
        (result.interactions, 0),
    ):
        assert abs(part.amount - exact) < allowance(300) * part.amount_sem < 0.05 * result.total
    assert sum(each.share for each in (*result.sources, result.rule, result.interactions)) == (
        pytest.approx(1)
    )


@pytest.mark.parametrize(
    ("block", "gain", "eta"), [("neuron", 4, 0.0025), ("driver", 0.25, 0.01), ("synapse", 2, 0.004)]
)
def test_a_forward_gain_is_the_design_and_no_source(block, gain, eta):
    chip = study(learner__eta=eta, run__dies=4).replace({f"chip.{block}.gain": gain})
    result = shares_of(chip.replace({"chip.readout.offset.noise": 1e-3}))
    assert list(by_path(result)) == ["chip.readout.offset.noise"]
    assert list(result.kept) == [f"chip.{block}.gain.mean"]
    assert result.rule.amount == pytest.approx(vs.simulate(chip).residual)


def test_an_array_of_gains_loses_its_differences_and_keeps_its_size():
    assert ideal(study(chip__neuron__gain=[3, 4, 5])).chip.neuron.gain.mean == 4
    assert imperfections(study(chip__neuron__gain=[4, 4, 4]))[0].kept


def test_an_interaction_is_shown_as_such():
    # Noise in g multiplies what d leaves, so the two gains overlap.
    chip = study(chip__readout__offset__noise=0.05, chip__eligibility__perturbation__noise=0.05)
    result = shares_of(chip)
    assert result.interactions.share < -0.3
    assert "overlap" in str(result)


def test_runs_are_paired():
    result = shares_of(
        study(chip__readout__offset__noise=0.02, chip__eligibility__input__noise=1e-7)
    )
    assert abs(by_path(result)["chip.eligibility.input.noise"].amount) < 0.01 * result.total_sem


@pytest.mark.slow
def test_error_bars_match_the_spread_over_seeds():
    chip = study(chip__readout__offset__noise=0.005, run__dies=16, run__steps=1200)
    first = chip.run.seed * 40
    runs = [shares_of(chip.replace({"run.seed": first + k}), threads=1) for k in range(40)]
    shares, sems = np.transpose([(r.sources[0].share, r.sources[0].share_sem) for r in runs])
    assert abs(np.log(shares.std(ddof=1) / np.sqrt(np.mean(sems**2)))) < 4 / np.sqrt(2 * 39)


def test_eta_and_steps_are_resolved_once():
    chip = study(chip__eligibility__perturbation__noise=0.05, learner__eta=None, run__steps=None)
    result = shares_of(chip)
    held = result.study.replace({"chip.eligibility.perturbation.noise": 0})
    assert result.eta == vs.predict(chip).eta < vs.predict(study(learner__eta=None)).eta
    assert result.rule.amount == pytest.approx(vs.simulate(held).residual)


def test_the_source_of_divergence_ranks_first():
    result = shares_of(
        study(
            chip__eligibility__perturbation__noise=0.5,
            **MILD | {"chip__synapse__range": None, "chip__synapse__storage_bits": None},
        )
    )
    assert result.sources[0].path == "chip.eligibility.perturbation.noise"
    assert result.sources[0].rescued == result.diverged == result.dies
    assert found(result, "shares-of-survivors")


def test_an_accuracy_spec_ranks_by_misclassification(classes):
    result = shares_of(classes.replace({"chip.synapse.gain.mismatch": 0.01}))
    assert result.total == pytest.approx(1 - vs.simulate(result.study).accuracy)
    assert result.sources[0].path == "chip.neuron.offset.mismatch"


def test_an_unsettled_run_is_flagged():
    assert found(shares_of(study(run__steps=200)), "shares-not-settled")


def test_removing_a_comparator_chooses_eta_anew():
    # Steps of the right size need an η far too small to learn from ΔE itself.
    learner = {"rule": "weight", "baseline": "two-sided", "sigma": 0.02, "eta": 8e-5}
    chip = study(chip__readout={"bits": 1, "range": 1}, learner=learner, run__dies=8, spec={})
    result = shares_of(chip)
    (comparator,) = result.sources
    assert (comparator.eta > 20 * 8e-5, result.eta) == (True, 8e-5)
    assert 0.9 < comparator.share <= 1
    assert 0 <= result.rule.share < 0.1
    assert result.largest_gain == comparator


def test_a_share_within_its_noise_is_no_headline():
    chips = (study(chip__readout__offset__noise=1e-5, run__dies=4, run__seed=k) for k in range(8))
    results = [shares_of(each) for each in chips]
    assert any(each.sources[0].share > 0 for each in results)
    assert not any(each.largest_gain or "costs most" in str(each) for each in results)
    loud = study(chip__readout__offset__noise=0.02)
    assert shares_of(loud).largest_gain.path == "chip.readout.offset.noise"
    assert shares_of(loud.replace({"run.dies": 1})).largest_gain is None


def test_a_layer_with_its_own_device_is_a_source_of_its_own():
    chip = study(
        chip__hidden=[3, 3],
        chip__synapse__gain__mismatch=0.02,
        chip__layers={"1": {"synapse": {"gain": {"mismatch": 0.1}}}},
    )
    left = {
        each.path: [layer.synapse.gain.mismatch for layer in without(chip, [each]).chip.layers]
        for each in imperfections(chip)
    }
    assert left == {
        "chip.synapse.gain.mismatch": [0, 0.1, 0],
        "chip.layers.1.synapse.gain.mismatch": [0.02, 0, 0.02],
    }


def test_lifting_a_range_keeps_its_levels_and_its_volts():
    chip = study(chip__readout={"range": 2, "bits": 4, "full_scale": "1V", "offset": "1mV"})
    clipping = next(each for each in imperfections(chip) if each.path == "chip.readout.range")
    lifted = without(chip, [clipping]).chip.readout
    assert lifted.range[1] > 1000
    assert level_spacing(lifted.bits, lifted.range) == pytest.approx(4 / 14)
    assert lifted.offset.mean == 0.002


def test_what_the_rule_ignores_or_cannot_lose_is_no_source():
    chip = study(chip__readout={"range": 0.01, "bits": 1, "gain": 2}, run__dies=2)
    result = shares_of(chip)
    assert list(by_path(result)) == ["chip.readout.bits"]
    assert set(result.kept) == {"chip.readout.range", "chip.readout.gain.mean"}
    assert not imperfections(chip.replace({"learner.rule": "gradient"}))


@pytest.mark.parametrize("base", catalogue_files())
def test_nothing_is_overlooked_in_a_catalogue_chip(base):
    size = {"chip__hidden": [2], "run__dies": 2, "run__steps": 100, "learner__eta": 1e-3}
    chip = study(chip__base=base, **size)
    assert all(without(chip, [each]) != without(chip, []) for each in imperfections(chip))
    activation = {"chip__neuron__activation": chip.chip.neuron.activation}
    weights = (
        vs.simulate(each).trained.weights[0] for each in (ideal(chip), study(**size, **activation))
    )
    assert np.allclose(*weights)
