"""What the answers say matches what the dies did."""

from pathlib import Path

import numpy as np
import pytest

import vlsi_sim as vs
from tests.signoff.chips import study, warned
from vlsi_sim.analysis.provenance import provenance_of
from vlsi_sim.checks.concerns import findings_of
from vlsi_sim.findings import messages
from vlsi_sim.reporting.common.layout import percent, with_error
from vlsi_sim.reporting.common.verdict import spec_limits
from vlsi_sim.reporting.signoff.not_modelled import NOT_MODELLED
from vlsi_sim.runs.curves.trend import norm_keeps_rising

CASES = Path(__file__).parent / "cases"


def words(result):
    return " ".join(str(result).split())


def test_a_comparators_range_is_not_its_unit():
    chip = vs.load(CASES / "comparator_range.toml")
    assert chip.chip.readout.offset.noise == 8e-5
    assert any("Write unit = '0.5V'" in each for each in messages(findings_of(chip)))
    stated = chip.replace({"chip.readout.full_scale": None, "chip.readout.unit": "0.5V"})
    assert (stated.chip.readout.offset.noise, messages(findings_of(stated))) == (0.004, ())
    with pytest.raises(vs.InputError, match="same scale"):
        chip.replace({"chip.readout.unit": "0.5V"})


@pytest.mark.parametrize("weights", [None, "frozen"])
def test_a_yield_after_a_hold_is_not_called_that_of_a_learning_chip(weights):
    chip = study(chip__synapse__leak=1e-9, chip__cost__step_time="1us", run__hold="1s")
    text = words(vs.die_yield(chip.replace({"run.dies": 2, "spec.weights": weights})))
    assert "after a hold of 1 s" in text
    assert "keep learning" not in text
    assert "keeps learning" not in text


def test_a_budget_blames_the_comparator_that_keeps_sigma_large():
    # The case's comparator noise on a sixteenth of its weights, with η and σ tuned.
    readout = {"unit": "0.5V", "offset": {"noise": "2mV"}}
    chip = vs.Study(
        chip={"inputs": 4, "outputs": 2, "readout": readout},
        learner={"rule": "weight", "distribution": "binary", "sigma": 0.0221, "eta": 0.0107},
        run={"steps": 600, "dies": 2},
    )
    held, retuned = vs.budget(chip), vs.budget(chip, retune=True)
    first = retuned.blocks[0]
    assert (first.path, held.blocks[0].path) == ("chip.readout", "chip.readout")
    assert first.share > held.blocks[0].share
    assert first.sigma < retuned.whole.sigma
    assert words(held).startswith("chip.readout")
    assert "look to η" not in words(held)
    (sided,) = (each for each in held.remedies if each.change == "two-sided")
    advised = {
        "learner.baseline": "two-sided",
        "learner.eta": sided.eta,
        "learner.sigma": sided.sigma,
    }
    assert vs.simulate(chip.replace(advised)).residual == pytest.approx(sided.left)
    assert "'two-sided'" in words(held)


def test_a_budget_advises_tuning_only_where_that_helps():
    learner = {"rule": "node", "sigma": 0.5, "eta": 0.01}
    parts = {"chip__readout__offset__noise": 1e-3, "chip__driver__gain__mismatch": 1e-4}
    result = vs.budget(study(learner=learner, **parts, run__steps=800, run__dies=2))
    tuned = result.remedies[0]
    assert f"η = {tuned.eta:.3g} and σ = {tuned.sigma:.3g}" in words(result)
    assert tuned.left < result.total / 10
    assert [each.path for each in result.remedies if each.path] == ["chip.readout"]


def test_a_two_sided_baseline_gets_no_credit_for_what_tuning_alone_gains():
    chip = study(chip__readout__offset__noise=0.02, learner__sigma=0.02, run__steps=400)
    result = vs.budget(chip.replace({"run.dies": 2}))
    tuned, sided = result.remedies
    assert (result.rule.share < 0.5, tuned.left < result.total / 2) == (True, True)
    assert f"{tuned.left / sided.left:.2g} times less again" in words(result)


def test_a_report_says_what_is_assumed_beside_its_verdict():
    result = vs.report(vs.load(CASES / "guessed_values_report.toml", {"run.dies": 2}))
    assert "20 of the design's 22 values are assumed." in result.reservations
    for shown in ("sky130 nfet_01v8", "gm/Id = 25 /V", "not a measured chip", "Sneak paths"):
        assert shown in result.html


def test_the_manual_and_the_report_agree_on_what_is_not_modelled():
    page = Path(__file__).parents[2] / "docs" / "reference" / "components" / "README.md"
    lines = page.read_text(encoding="utf-8").partition("## What is not modelled")[2].splitlines()
    rows = [line for line in lines if line.startswith("|")][2:]
    assert rows == [f"| {where} | {text} |" for where, text in NOT_MODELLED.items()]


def test_a_value_is_traced_to_whoever_set_it_last(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_text(
        '[chip]\nbase = "subthreshold-cmos"\n[chip.neuron]\ngain.mismatch = 0.02\n'
        "[chip.readout]\noffset = { noise = 1e-3 }  # assumed: a guess\n"
    )
    chip = study(chip__base=str(file), chip__synapse__range=3)
    sources = {each.path: each.source for each in provenance_of(chip).values}
    assert sources["chip.synapse.range"] == "the study"
    assert sources["chip.neuron.gain.mismatch"] == "mine.toml"
    assert sources["chip.readout.offset.noise"] == sources["chip.cost.step_time"] == "assumed"
    assert sources["chip.synapse.capacitor.density"] == "sky130"


def test_bare_numbers_and_corners_from_a_chip_file_keep_their_source(tmp_path):
    file = tmp_path / "cell.toml"
    file.write_text(
        "[chip.neuron]\ngain = 0.9  # assumed\n[sweep.corners.slow.chip.neuron]\ngain = 0.7\n"
        '[sweep.corners.fast]\n"chip.neuron.gain" = 1.2\n'
    )
    chip = study(chip__base=str(file), sweep__corners=str(file))
    variants = [chip, *map(chip.at_corner, ("slow", "fast"))]
    variants += [chip.replace({"chip.neuron.gain.mean": mean}) for mean in (0.9, 0.8)]
    gains = [
        (value.value, value.source)
        for each in variants
        for value in provenance_of(each).values
        if value.path.startswith("chip.neuron.gain")
    ]
    assert gains == [
        *((0.9, "assumed"), (0.7, "cell.toml"), (1.2, "cell.toml")),
        *((0.9, "assumed"), (0.8, "the study")),
    ]


def test_weights_that_keep_growing_have_not_settled():
    result = vs.simulate(vs.load(CASES / "late_blow_up.toml", {"run.dies": 40}))
    assert (result.trend, result.settled, result.status) == ("level", False, "still rising")
    assert "the weights' norm is still rising" in words(result)
    squares = sum((each**2).sum(axis=(1, 2)) for each in result.trained.weights)
    assert result.data["weight_norm"][:, -1].to_numpy() == pytest.approx(np.sqrt(squares))
    healthy = vs.load(Path(__file__).parents[2] / "examples/xor.toml", {"run.dies": 10})
    assert vs.simulate(healthy).settled


@pytest.mark.parametrize("dies", [4, 30])
@pytest.mark.parametrize(("power", "rises"), [(0, False), (0.3, False), (1.2, True), (2, True)])
def test_only_a_rise_that_does_not_slow_counts(dies, power, rises):
    steps = np.arange(9) * 100
    noise = 1e-3 * np.random.default_rng(0).normal(size=(dies, 9))
    assert norm_keeps_rising(steps, 1 + (steps / 800) ** power + noise) == rises


@pytest.mark.filterwarnings("error::RuntimeWarning")  # Its mismatch overflows on purpose.
def test_an_error_that_was_never_finite_is_called_so():
    result = vs.simulate(vs.load(CASES / "nan_in_text.toml"))
    assert "nan" not in result.describe(verbose=True)
    assert "not finite even before training" in words(result)
    assert not warned(result, "nan")


def test_words_match_the_numbers():
    falling = vs.simulate(study(run__steps=100, run__dies=8))
    assert f"to {falling.error[-1]:.3g}, and averaged {falling.residual:.3g}" in words(falling)
    assert "1 steps" not in words(vs.simulate(study(run__steps=1, run__dies=2)))
    layers = {"chip__hidden": [2], "chip__neuron__activation": "tanh", "run__steps": 1}
    mixed = study(**layers, chip__layers={"1": {"neuron": {"activation": "linear"}}}, run__dies=1)
    assert "chip.layers.1.neuron.activation linear" in words(
        vs.simulate(mixed).describe(verbose=True)
    )
    assert with_error(2.423e-17, 4e-17) == "2.4e-17 ± 4e-17"


@pytest.mark.parametrize(
    ("share", "text"), [(0.9996, "99.96%"), (0.9999, "99.99%"), (0.999, "99.9%"), (1.0, "100.0%")]
)
def test_a_yield_with_a_failure_is_not_shown_as_whole(share, text):
    assert percent(share) == text


def test_a_limit_on_the_accuracy_is_shown_as_it_was_given():
    chip, spec = vs.Chip(inputs=2, outputs=1), vs.Spec(accuracy=0.9525)
    xor = vs.Study(chip=chip, learner=vs.GradientDescent(), task=vs.Task(data="xor"), spec=spec)
    assert dict(spec_limits(xor)) == {"accuracy": "at least 95.25%"}
