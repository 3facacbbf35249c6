"""One chip at several corners, held to the whole specification."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import vlsi_sim as vs
from tests.signoff.chips import M, study
from vlsi_sim.analysis.signoff.judging import judge, signoff_plan
from vlsi_sim.analysis.signoff.review import review_of, review_plan
from vlsi_sim.cli.app import app
from vlsi_sim.reporting.signoff.report_basis import corners
from vlsi_sim.reporting.signoff.report_sections import key_figures
from vlsi_sim.search import planning
from vlsi_sim.search.planning import resolve
from vlsi_sim.support.resources import Resources
from vlsi_sim.verdicts import margin

CASES = Path(__file__).parent / "cases"
SPREAD = "chip.neuron.offset.mismatch"
COST = {"step_time": "4us", "read_energy": "1fJ", "write_energy": "2fJ", "cell_area": 10}


def offsets(corners, **changes):
    """Each die keeps ½‖offset‖² as its error, since it starts at its teacher and hardly moves."""
    fixed = {"learner": {"rule": "gradient", "eta": 1e-6}, "run__initial_std": 0, "run__steps": 16}
    chip = study(**fixed, task__teacher_std=0, sweep={"corners": corners})
    changes = {name.replace("__", "."): value for name, value in changes.items()}
    return chip.replace({SPREAD: 0.05} | changes)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_the_hot_corner_decides():
    options = (CASES / "corners_ignored.toml", "--json", "--threads", 1, "--set", "run.steps=200")
    options += ("--set", "run.dies=3")
    whole = run("yield", *options, "--yield", 0.2)
    answer = json.loads(whole.stdout)
    assert (whole.exit_code, answer["corner"], answer["fraction"]) == (1, "ff_125C", 0)
    assert [each["fraction"] for each in answer["corners"]] == [1, 0]
    nominal = run("simulate", *options)
    assert (nominal.exit_code, json.loads(nominal.stdout)["decision"]) == (1, "undecided")
    assert run("simulate", *options, "--corner", "tt_27C").exit_code == 0
    hot = run("simulate", *options, "--corner", "ff_125C")
    assert (hot.exit_code, json.loads(hot.stdout)["decision"]) == (1, "fail")
    assert "Valid: tt_27C, ff_125C" in run("predict", *options[:1], "--corner", "ff").stderr


def test_a_report_fails_by_its_worst_corner():
    review = review_of(
        review_plan(offsets({"hot": {SPREAD: 0.5}, "cold": {}}, spec__error=0.05), 0.9),
        0.9,
        Resources(1),
    )
    assert (review.outcome, review.corner, review.die_yield.corner) == ("fails", "hot", "hot")
    assert [each["meets_spec"] for each in review.corners] == [False, True]
    assert review.budget.study.chip.neuron.offset.mismatch == 0.5
    assert "for the worst, hot" in corners(review).paragraphs[0]


def test_the_listed_study_says_which_corner_it_is_at():
    chip = offsets({"cold": {}, "hot": {SPREAD: 0.5}}, run__dies=2)
    assert "Study, at corner hot:" in str(vs.die_yield(chip))
    assert "Study, before any corner's changes:" in str(vs.predict(chip))
    assert "Study, at corner hot:" in str(vs.predict(chip.at_corner("hot")))


def test_a_report_says_whose_best_sigma_it_gives():
    corners = {"typical": {"chip.readout.gain": 2}, "hot": {"chip.readout.offset.noise": 0.05}}
    chip = study(learner__eta=None, run__dies=2, run__steps=200, sweep={"corners": corners})
    review = review_of(
        review_plan(chip.replace({"chip.readout.offset.noise": 1e-3}), None), None, Resources()
    )
    notes = dict(key_figures(review))
    assert notes["best σ"].endswith("for corner hot alone")
    assert review.optimal_sigma.study.learner.eta == review.evaluation.measured.eta


def test_a_yield_builds_each_corner_once_and_plans_once(monkeypatch):
    corners = {"cold": {}, "warm": {SPREAD: 0.07}, "hot": {SPREAD: 0.1}}
    study = offsets(corners).replace({"learner.eta": None, "run.steps": None})
    calls = Counter()

    def count(holder, name):
        call = getattr(holder, name)
        monkeypatch.setattr(holder, name, lambda *a, **k: (calls.update([name]), call(*a, **k))[1])

    for holder, name in [(vs.Study, "_resolve"), (planning, "filled"), (planning, "solve")]:
        count(holder, name)
    count(margin, "attempt")
    assert len(vs.die_yield(study).corners) == 3
    assert calls == {"_resolve": 3, "filled": 1, "solve": 3}


def test_any_dies_are_judged_alike_at_every_corner():
    plan = resolve(
        signoff_plan(offsets({"cold": {}, "hot": {SPREAD: 0.1}}, spec__weights="frozen"), 0.9)
    )
    whole, few = judge(plan)[1], judge(plan, dies=[31, 4])[1]
    assert np.array_equal(few.shortfalls, whole.shortfalls[[31, 4]])
    drawn = vs.fabricate(plan.study).drawn["chip.neuron.offset"]
    exact = np.log((drawn**2).sum(axis=1) / 2 / 0.01)
    assert whole.at("cold").shortfalls == pytest.approx(exact, abs=1e-3)
    assert whole.ranked == pytest.approx(np.sort(exact) + np.log(4), abs=1e-3)
    assert (whole.worst_dies(1), whole.corner) == ([exact.argmax()], "hot")
    assert few.worst_dies(1) == [max([31, 4], key=exact.__getitem__)]


def test_one_eta_serves_all_corners(tmp_path):
    corners = {"typical": {}, "strong": {"chip.readout.gain": 4}}
    chip = study(learner__eta=None, run__dies=2, run__steps=50, sweep={"corners": corners})
    etas = [each.eta for each in vs.die_yield(chip).by_corner.values()]
    assert etas == pytest.approx([vs.predict(chip).eta_fastest / 4] * 2)
    chip.save(file := tmp_path / "chip.toml")
    for command in ("predict", "simulate", "yield"):
        alone = run(command, file, "--corner", "typical", "--json")
        assert json.loads(alone.stdout)["eta"] == pytest.approx(etas[0])
    alone = run("sweep", file, "--corner", "typical", "--theory-only", "--json")
    assert json.loads(alone.stdout)["eta"] == pytest.approx(etas[:1])
    for theory_only in (True, False):
        swept = vs.sweep(chip.replace({"sweep.chip.outputs": [M, 8]}), theory_only=theory_only)
        assert swept["eta"].to_numpy() == pytest.approx(np.outer(etas, [1, (M + 2) / 10]))
        assert (swept["eta_source"] == "the least that any corner would choose").all()


def test_designs_that_a_sweep_compares_each_get_their_own_eta():
    corners = {"node": {}, "weight": {"learner.rule": "weight"}}
    chip = study(learner__eta=None, spec={}, sweep={"corners": corners})
    own = [vs.predict(chip.replace(changes)).eta_fastest for changes in corners.values()]
    assert vs.sweep(chip, theory_only=True)["eta"].to_numpy() == pytest.approx(own)
    assert vs.predict(chip.at_corner("node")).eta == own[0]


def test_a_tolerance_is_that_of_the_tightest_corner():
    chip = offsets({"loose": {}, "tight": {"spec.error": 0.0025}}, run__dies=20)
    both, loose = (vs.tolerance(each, SPREAD, 0.5) for each in (chip, chip.at_corner("loose")))
    assert (both.corner, both.value) == ("tight", pytest.approx(loose.value / 2, rel=0.02))


@pytest.mark.parametrize(
    ("corner", "words"),
    [({SPREAD: 0.1}, "--corner"), ({"run.seed": 99}, "same dies"), ({"spec": {}}, "needs a spec")],
)
def test_refusals_name_the_corner(corner, words):
    with pytest.raises(vs.InputError, match=f"corner 'odd'.*{words}"):
        vs.tolerance(offsets({"odd": corner}), SPREAD)


def test_a_second_vary_is_refused():
    result = run("tolerance", CASES / "frozen_yield.toml", "--vary", SPREAD, "--vary", "run.steps")
    assert (result.exit_code, "varies one field" in result.stderr) == (2, True)


def test_a_sweep_counts_dies_and_leads_with_the_worst_corner():
    chip = offsets({"cold": {}, "hot": {"chip.neuron.gain": 2}}, run__dies=200)
    result = vs.sweep(chip.replace({f"sweep.{SPREAD}": [0.03, 0.05]}))
    exact = stats.chi2.cdf(2 * 0.01 / np.outer([1, 2], [0.03, 0.05]) ** 2, M)
    for share, chance in zip(result["yield"].to_numpy().ravel(), exact.ravel(), strict=True):
        assert stats.binomtest(round(200 * share), 200, chance).pvalue > 1e-5
    assert (result.worst_corner, result.best["corner"], result.best[SPREAD]) == ("hot", "hot", 0.03)
    assert "corners is hot" in " ".join(str(result).split())


@pytest.mark.slow
def test_no_line_joins_named_corners(tmp_path):
    corners = {f"c{k}": {"chip.readout.offset.noise": 2e-3 * k} for k in range(9)}
    chip = study(sweep={"learner.sigma": [0.003, 0.05], "corners": corners})
    axes = vs.sweep(chip, theory_only=True).plot(tmp_path / "map.png").axes[0]
    assert not any(hasattr(each, "levels") for each in axes.collections)
    assert axes.lines
    assert all(np.ptp(line.get_xdata()) < 1 for line in axes.lines)


def test_frozen_weights_have_a_yield_of_their_own():
    chip = vs.load(CASES / "frozen_yield.toml", {"run.steps": 6000, "run.dies": 200})
    result = vs.die_yield(chip, 0.97)
    errors = ((result.measured.trained.weights[0] - chip.task.teacher_weights[0]) ** 2).sum((1, 2))
    assert result.frozen_fraction == np.mean(errors / 2 <= 0.0015) < result.learning_fraction
    assert result.fraction == result.frozen_fraction


def test_the_scatter_of_one_measurement_fails_no_frozen_die():
    noisy = {"noise": 0.1}  # E = 0.015, and one measurement of 16 patterns scatters by 20%.
    chip = offsets({}, chip__neuron__offset=noisy, task__test_patterns=16, spec__error=0.02)
    result = vs.die_yield(chip.replace({"run.steps": 200, "run.dies": 100}))
    assert (result.measured.trained.errors[:, -1] > 0.02).any()
    assert result.frozen_fraction == 1


def test_rms_in_volts_is_a_limit_on_the_error():
    chip = offsets({}, chip__neuron__unit="0.5V", spec={"rms": "25mV"})
    result = vs.die_yield(chip)
    assert result.passed == np.sum(0.5 * np.sqrt(2 * result.die_residuals / M) <= 0.025)
    assert 0 < result.passed < result.dies
    assert result.measured.rms == pytest.approx(0.5 * np.sqrt(2 * result.measured.residual / M))
    assert "at most 25 mV" in " ".join(str(result).split())
    assert chip.replace({"chip.neuron.unit": "1V"}).spec.rms == 0.025
    with pytest.raises(vs.InputError, match=r"spec\.rms.*chip\.neuron"):
        study(spec={"rms": "25mV"})


@pytest.mark.parametrize(("name", "cost"), [("area", 120), ("time", 64e-6), ("energy", 576e-15)])
def test_a_cost_counts_the_whole_run(name, cost):
    chip = offsets({}, chip__cost=COST, spec={"error": 1e3})
    for factor in (1, 0.99):
        limited = chip.replace({f"spec.{name}": factor * cost})
        for question in (vs.die_yield, vs.simulate, vs.predict):
            result = question(limited)
            assert result.meets_spec == (factor == 1)
            assert ("over its limit" in " ".join(str(result).split())) == (factor < 1)
