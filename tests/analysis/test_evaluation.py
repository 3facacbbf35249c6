import json
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import vlsi_sim as vs
from tests.studies import at_share_of_bound, study
from vlsi_sim.fabrication import Wafer
from vlsi_sim.reporting.evaluation.evaluation import comparison_rows
from vlsi_sim.theory import problem

NOISY = {"chip.readout.offset.noise": 1e-3, "learner.sigma": 0.02}


def test_a_wrong_prediction_is_called_a_disagreement():
    result = vs.evaluate(at_share_of_bound(study(NOISY | {"run.dies": 1000}), 0.1))
    for wrong in (
        {"chip.readout.offset.noise": 1.1e-3},
        {"learner.eta": 1.1 * result.measured.eta},
    ):
        mistaken = replace(result, predicted=vs.predict(result.study.replace(wrong)))
        assert mistaken.agrees is False
        assert "DISAGREES" in str(mistaken)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "share"),
    [
        ({"rule": "weight", "schedule": "serial", "outputs": 2, "inputs": 3}, 0.5),
        ({"outputs": 2, "inputs": 2}, 0.9),
        ({"outputs": 1, "inputs": 1}, 0.5),
    ],
    ids=str,
)
def test_correct_runs_with_heavy_tails_are_never_called_disagreements(learner, share):
    small = at_share_of_bound(study(**learner), share)
    verdicts = [vs.evaluate(small.replace({"run.seed": seed})).agrees for seed in range(30)]
    assert False not in verdicts


def test_a_short_run_is_still_falling_and_inconclusive():
    result = vs.evaluate(study(NOISY | {"run.steps": 100, "learner.eta": 0.005}))
    assert result.measured.status == "still falling"
    assert not result.measured.settled
    assert result.agrees is None
    assert result.checks[1].agrees is True
    steps = int(result.advice[0].split("= ")[1].split(",")[0].rstrip("."))
    assert vs.evaluate(result.study.replace({"run.steps": steps})).measured.settled


def test_an_eta_above_the_bound_is_a_result():
    result = vs.evaluate(
        at_share_of_bound(study(outputs=25, inputs=20).replace({"run.dies": 5}), 2)
    )
    assert result.measured.diverged == 5
    assert result.predicted.stable is False
    assert result.agrees is True
    assert result.verdict == "Diverged on all 5 dies."
    document = json.loads(result.to_json())
    assert document["predicted"]["residual"] is None
    assert document["measured"]["residual"] is None


def test_means_are_those_of_the_survivors_and_say_so():
    result = vs.simulate(
        study({"chip.readout.gain.mismatch": 1.5, "learner.eta": 0.01, "run.steps": 3000})
    )
    assert 0 < result.diverged < result.dies
    survivors = result.data["residual"][~result.data["diverged"]]
    assert result.residual == pytest.approx(float(survivors.mean()))
    assert result.survivors_only
    assert not result.settled
    assert "survivors" in str(result)


def test_a_chip_that_ends_no_better_did_not_learn():
    result = vs.evaluate(study({"chip.readout.offset.noise": 0.01, "learner.sigma": 1e-3}))
    assert result.measured.status == "did not learn"
    assert result.verdict.startswith("Did not learn")


@pytest.mark.parametrize(
    "changes",
    [
        {"chip.stimulus.baseline_error.noise": 1e-4},
        {"chip.synapse.gain.noise": 1e-4},
        {"learner.baseline": "running"},
        {"chip.neuron.activation": "tanh"},
    ],
    ids=str,
)
def test_no_agreement_is_claimed_without_exact_theory(changes):
    result = vs.evaluate(study(changes | {"run.steps": 300, "run.dies": 8, "learner.eta": 1e-3}))
    assert not result.predicted.exact
    assert result.agrees is None
    assert "No exact theory covers this chip" in str(result)


def test_one_die_cannot_confirm_a_residual():
    result = vs.evaluate(study(NOISY | {"run.dies": 1}))
    assert result.agrees is None
    assert np.isnan(result.measured.residual_sem)


def test_a_result_carries_a_study_that_repeats_it(tmp_path):
    result = vs.simulate(study(NOISY | {"run.dies": 6, "run.seed": 7}))
    result.data.to_netcdf(tmp_path / "run.nc")
    with xr.open_dataset(tmp_path / "run.nc") as data:
        assert (data.attrs["seed"], data.attrs["version"]) == (7, vs.__version__)
        again = vs.simulate(vs.Study.model_validate_json(data.attrs["study"]), threads=1)
        assert np.array_equal(again.curves, data["error"])
        assert np.array_equal(again.weights[0], data["weights_0"])
    assert result.weights[0].shape == (6, 3, 4)
    spelled_out = result.to_dict()["study"]["chip"]["readout"]["offset"]
    assert (spelled_out["mean"], spelled_out["mismatch"], spelled_out["noise"]) == (0, 0, 1e-3)


def test_trained_weights_can_start_another_run():
    teacher = {"task.shared_teacher": True, "run.dies": 2}
    first = vs.simulate(study(NOISY | teacher))
    weights = [layer.sel(die=1) for layer in first.weights]
    second = vs.simulate(first.study.replace({"run.initial_weights": weights}))
    assert second.initial_error == pytest.approx(float(first.curves[1, -1]))


@pytest.mark.sampled
@pytest.mark.filterwarnings("error:Pydantic")
@pytest.mark.parametrize("question", [vs.predict, vs.simulate, vs.evaluate, vs.optimal_sigma])
@pytest.mark.parametrize(
    "changes",
    [
        NOISY,
        {"learner.eta": 10.0, "chip.neuron.offset": [0.1, 0.2, 0.3]},
        {"learner.rule": "gradient", "run.steps": 1},
        {"chip.perturbation.leak": 0.1, "chip.eligibility.perturbation": 0.1, "run.steps": 50},
    ],
    ids=str,
)
def test_every_result_prints_plots_and_is_strict_json(question, changes, tmp_path):
    result = question(study(changes | {"run.dies": 4}))
    document = json.loads(result.to_json(), parse_constant=pytest.fail)
    assert all(hasattr(result, key) for key in document)
    assert "nan" not in result.describe(verbose=True)
    result.plot(tmp_path / "plot.svg")
    assert "<path" in (tmp_path / "plot.svg").read_text()


def test_the_optimal_sigma_is_confirmed_by_its_simulated_points():
    best = vs.optimal_sigma(study(NOISY | {"learner.eta": 0.005, "run.dies": 200}))
    points = best.simulated
    expected = [vs.predict(best.study.replace({"learner.sigma": s})).residual for s in points.sigma]
    assert np.all(np.abs(points.residual - expected) < 4 * points.residual_sem)
    assert points.sigma[points.residual.argmin()] == pytest.approx(best.sigma, rel=0.2)
    assert best.eta == 0.005


def test_an_ideal_chip_has_no_optimal_sigma():
    best = vs.optimal_sigma(study())
    assert best.sigma is None
    assert "keeps falling as σ → 0" in str(best)
    assert "The trade between residual and speed" in str(best)


def test_dies_that_run_away_are_neither_settled_nor_within_the_specification():
    chip = NOISY | {"chip.synapse.gain.mismatch": 0.35, "run.steps": 2000, "spec.error": 1e5}
    result = vs.evaluate(study(chip | {"run.dies": 300}, eta=0.01))
    reversed_gains = Wafer(result.study, range(300)).static("synapse.gain").min(axis=(1, 2)) < 0
    assert 0 < result.measured.running_away + result.measured.diverged <= reversed_gains.sum()
    assert not result.measured.settled
    assert result.meets_spec is False


def test_a_lucky_sample_does_not_pass_a_specification_that_exact_theory_misses():
    unstable = at_share_of_bound(study(NOISY | {"spec.error": 100, "run.dies": 10}), 1.001)
    result = vs.evaluate(unstable)
    assert result.measured.residual < 100
    assert result.decision == result.measured.decision == "fail"
    assert result.verdict.startswith("Unstable by theory")
    assert "η is above its bound" in vs.simulate(unstable).warnings[0]


def test_a_fastest_eta_near_its_bound_is_not_the_default():
    correlated = study({"task.input_covariance": 0.9 ** np.abs(np.subtract.outer(*[range(4)] * 2))})
    result = vs.predict(correlated)
    assert result.eta_fastest > 0.8 * result.eta_max
    assert (result.eta, result.eta_source) == (result.eta_max / 2, "half the bound by theory")
    assert not vs.simulate(correlated.replace({"run.dies": 20})).alpha >= 1


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"chip.synapse.update.offset.noise": 1e-3, "learner.eta": 1e-3}, "A larger η lowers"),
        ({"learner.eta": 1e-5, "run.steps": 300}, "Try run.steps"),
        ({"learner.eta": 1e-30, "run.steps": 300}, "Try run.steps"),
        ({"learner.sigma": 1e-7}, "η is stable, but the residual is"),
        ({"chip.neuron.offset": 0.3}, "is bias"),
        ({"chip.readout.gain": -1, "learner.eta": 0.01, "run.steps": 2000}, "wrong sign"),
    ],
    ids=str,
)
def test_the_advice_fits_the_cause(changes, words):
    result = vs.evaluate(study(NOISY | {"run.dies": 20} | changes))
    assert words in " ".join(result.advice)
    assert result.agrees is not False


def test_a_specification_is_missed_when_no_sigma_is_stable():
    best = vs.optimal_sigma(study(NOISY | {"learner.eta": 1.0, "spec.error": 1.0}))
    assert (best.sigma, best.meets_spec) == (None, False)
    assert "Lower learner.eta" in str(best)


def test_the_study_of_an_optimum_repeats_its_residual():
    best = vs.optimal_sigma(study(NOISY))
    assert best.study.learner.eta == best.eta
    assert vs.predict(best.study).residual == pytest.approx(best.residual)


@pytest.mark.parametrize(("steps", "meets"), [(10, False), (100, False), (2000, True)])
def test_theory_judges_the_specification_where_the_run_ends(steps, meets):
    chip = study(NOISY | {"run.steps": steps, "spec.error": 0.004}, eta=0.01)
    assert vs.predict(chip).meets_spec is vs.simulate(chip).meets_spec is meets


@pytest.mark.parametrize("question", [vs.predict, vs.optimal_sigma])
def test_an_answer_for_some_of_the_dies_says_so_and_passes_no_specification(question, monkeypatch):
    monkeypatch.setattr(problem, "SECONDS", 0.03)
    chip = NOISY | {"chip.perturbation.error.mismatch": 1.234e-3, "spec.error": 1, "run.dies": 5000}
    result = question(study(chip, eta=0.005))
    assert result.dies_solved < 5000
    assert result.residual < 1
    assert result.meets_spec is None
    assert f"on the first {result.dies_solved} " in str(result)
    assert f"only the first {result.dies_solved} of 5,000 dies" in result.warnings[0]


def test_a_comparison_on_some_of_the_dies_says_so_and_shows_the_residual_of_all(monkeypatch):
    changes = NOISY | {"chip.perturbation.error.mismatch": 1.432e-3, "run.steps": 2000}
    assert " of 20 dies" not in str(vs.evaluate(study(changes | {"run.dies": 20}, eta=0.005)))
    monkeypatch.setattr(problem, "SECONDS", 0.02)
    result = vs.evaluate(study(changes | {"run.dies": 2000}, eta=0.005))
    rows = {each[0]: each[2] for each in comparison_rows(result)}
    some = f"first {result.predicted.dies_solved} of 2,000 dies"
    assert rows[some] == "measured"
    assert f"with theory on the {some}" in " ".join(str(result).split())
    shown = float(rows["all dies' residual"].split()[0])
    assert shown == pytest.approx(result.measured.die_residuals.mean(), rel=5e-3)


def test_a_deviation_that_rounds_to_zero_has_no_minus_sign():
    result = vs.evaluate(study(NOISY | {"run.steps": 200, "run.dies": 2}, eta=0.005))
    vars(result)["checks"] = (
        replace(result.checks[0], predicted=2, measured=1.99, sem=1, agrees=True),
    )
    assert "agrees (+0.0 standard errors)" in str(result)
