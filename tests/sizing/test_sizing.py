"""`size`, `yield --rare` and large counts, on chips whose answers are known."""

import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import vlsi_sim as vs
from vlsi_sim.analysis.rare.subset import Subsets, rate_above
from vlsi_sim.analysis.signoff import counting
from vlsi_sim.analysis.sizing import question, search, trials
from vlsi_sim.cli.app import app
from vlsi_sim.reporting.signoff.die_yield import with_interval
from vlsi_sim.study.costs import chip_area, gate_area
from vlsi_sim.verdicts import binomial

WIDTH = "chip.neuron.offset.mismatch.width"
NOISE = "chip.neuron.offset.noise"
PAIR = {"width": 2, "length": 1, "a_vt": 5}
WEIGHTS = [[0.5], [-0.5]]
LIMIT = 1e-5
# With the teacher's own weights the error is χ²₂·σ²/2, and σ² is 2·A²/(W·L).
STUDY = vs.Study(
    chip={"inputs": 1, "outputs": 2, "neuron": {"full_scale": "1V", "offset": {"mismatch": PAIR}}},
    learner={"rule": "gradient"},
    task={"teacher_weights": WEIGHTS},
    run={"steps": 0, "initial_weights": WEIGHTS, "dies": 30},
    spec={"error": LIMIT},
    size={"vary": {WIDTH: ["0.5um", 200]}},
)


def failure_at(width, a_vt=5):
    return stats.chi2.sf(LIMIT * width / (1e-3 * a_vt) ** 2, 2)


def command(tmp_path, study, name, *options):
    study.save(tmp_path / "study.toml")
    return CliRunner().invoke(app, [name, str(tmp_path / "study.toml"), *map(str, options)])


def test_gate_area_counts_each_pair_and_joins_the_area_by_its_layout_factor():
    synapse = {"full_scale": "1V", "offset": {"mismatch": PAIR | {"width": 1}}}
    study = STUDY.replace({"chip.synapse": synapse, "chip.inputs": 3, "task": {}, "run": {}})
    assert (gate_area(study), chip_area(study)) == (2 * 4 + 6 * 2, None)
    assert gate_area(study.replace({"chip.synapse.offset.shared_mismatch": "column"})) == 8 + 6
    assert chip_area(study.replace({"chip.cost": {"layout_factor": 3, "cell_area": 1}})) == 66
    assert vs.simulate(STUDY).to_dict()["cost"]["gate_area"] == 8
    assert vs.sweep(STUDY.replace({"sweep": {WIDTH: [1, 3]}}))["gate_area"].values.tolist() == [
        4,
        12,
    ]


def test_the_sized_study_meets_its_yield_at_the_worst_corner(tmp_path):
    corners = {"typical": {}, "poor": {"chip.neuron.offset.mismatch.a_vt": 7}}
    study = STUDY.replace({"sweep.corners": corners, "size.vary.learner.sigma": [0.01, 1]})
    out, plot = tmp_path / "sized.toml", tmp_path / "search.png"
    done = command(tmp_path, study, "size", "--json", "--out", out, "--plot", plot)
    found, width = json.loads(done.stdout), vs.load(out).chip.neuron.offset.given("mismatch").width
    assert (done.exit_code, found["binding"]) == (0, ["the yield at corner poor"])
    assert found["confirmation"]["low"] >= 0.9
    assert 0.02 < failure_at(width, 7) < 0.1
    assert (1e6 * found["values"][WIDTH], found["objective"]) == pytest.approx((width, 4 * width))
    assert "learner.sigma changes neither the objective nor the yield" in done.stderr


def test_where_no_design_passes_the_nearest_is_shown_and_nothing_is_written(tmp_path):
    study, out = STUDY.replace({"size.vary": {WIDTH: [0.5, 3]}}), tmp_path / "sized.toml"
    done = command(tmp_path, study, "size", "--out", out)
    assert (done.exit_code, out.exists()) == (1, False)
    assert done.stdout.startswith("NO DESIGN")
    assert "the upper bound" in done.stdout


def test_a_cost_limit_is_kept_and_it_is_the_yield_that_gives_way():
    # A width of 12.5 µm yields 91.8%: over the target, and under what the search aims at.
    sized = vs.size(STUDY.replace({"chip.cost.layout_factor": 1, "spec.area": 4 * 12.5}))
    assert 12.3e-6 < sized.values[WIDTH] <= 12.5e-6
    assert sized.specifications[0].relation == "set to"


@pytest.mark.parametrize(("leakage", "is_free"), [("0A", True), ("1nA", False)])
def test_a_slower_clock_is_allowed_only_if_the_weights_do_not_leak(leakage, is_free):
    capacitor = {"capacitance": "1pF", "swing": "1V", "leakage": leakage}
    changes = {"chip.synapse": {"range": 1, "capacitor": capacitor}, "spec.error": 1e-3}
    changes |= {"chip.neuron": {"settling": "100ns"}, "run.steps": 16, "learner.eta": 0.01}
    changes |= {"chip.cost": {"read_time": "0.5us", "write_time": 0}, "run.dies": 4}
    changes |= {"spec.weights": "frozen"}
    study = STUDY.replace(changes | {"size.vary": {"chip.cost.read_time": ["0.1us", "1ms"]}})
    lines = {each.path: each for each in vs.size(study, "time", 0.3).specifications}
    assert (lines["chip.cost.read_time"].relation == "at least") == is_free
    assert lines["chip.neuron.settling"].shown == "100 ns"
    assert "chip.synapse.update.offset.noise" not in lines, "kT/C is no budget of its own"


@pytest.mark.parametrize(("second", "is_listed"), [({}, True), ({NOISE: 2e-6}, False)])
def test_a_value_that_every_corner_replaces_is_no_specification(second, is_listed):
    study = STUDY.replace({NOISE: 1.0e-5, "sweep.corners": {"one": {NOISE: 1e-6}, "two": second}})
    assert (NOISE in [each.path for each in vs.size(study).specifications]) == is_listed


def test_a_function_is_minimised_down_to_the_kits_least_size():
    kit = {"process": "sky130", "device": "nmos", "width": 2, "length": 1}
    changes = {"chip.neuron.offset.mismatch": kit, "spec.error": 1, "size.vary": {WIDTH: [0.1, 9]}}
    sized = vs.size(STUDY.replace(changes), lambda each: gate_area(each) - 5)
    assert sized.values == {WIDTH: 0.36}
    assert sized.specifications[0].binds == "the kit's least size"


def test_a_yield_too_high_to_count_is_sized_by_subset_simulation(monkeypatch):
    monkeypatch.setattr(search, "MOST_COUNTED", 0)
    monkeypatch.setattr(search, "DIES_PER_LEVEL", 500)
    sized = vs.size(STUDY, target_yield=0.99)
    assert "the failure rate is" in " ".join(str(sized).split())
    assert sized.confirmed
    assert 3e-4 < failure_at(1e6 * sized.values[WIDTH]) < 0.01


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"size.vary": {WIDTH: [5, 1]}}, "lower bound first"),
        ({"size.vary": {WIDTH: ["5um", 1]}}, "lower bound first"),
        ({"size.vary": {WIDTH: [0, 1]}}, "above 0"),
        ({"size.vary": {WIDTH: 3}}, "two bounds"),
        ({"size.vary": {"chip.nueron.bits": [1, 4]}}, "Did you mean 'neuron'"),
        ({"size.vary": {"run.steps": [1.5, 4]}}, "whole numbers"),
        ({"size.vary": {"spec.error": [1, 4]}}, "field of the design"),
        ({"size.vary": {}}, "names no field"),
        ({"size.minimise": "energy"}, "needs chip.cost.read_energy.*can minimise 'gate_area'"),
        ({"size.target_yield": 95}, "below 1"),
        ({"sweep.corners": {"slow": {WIDTH: 3}}}, "would undo it"),
        ({"sweep.corners": {"slow": {"chip.layers.0.neuron.offset.mismatch": 0.1}}}, "no die"),
        ({"size.vary": {WIDTH: [1, 9], NOISE: [1e-5, 1]}}, f"nothing is paid for {NOISE},"),
    ],
)
def test_bad_input_is_refused_before_any_work(monkeypatch, changes, words):
    monkeypatch.setattr(question, "resolve", lambda *_: pytest.fail("work began"))
    with pytest.raises(vs.InputError, match=words):
        vs.size(STUDY.replace(changes))


def test_exact_theory_stands_in_for_runs_though_the_study_has_a_size_table(monkeypatch):
    monkeypatch.setattr(trials, "WORK_OF_A_CLOSED_FORM", 0)
    changes = {"chip.neuron": {"offset": {"noise": 0.003}}, "run.steps": 100, "learner.eta": 0.1}
    changes |= {"spec.weights": "learning"}
    study = STUDY.replace(changes | {"size.vary": {"chip.neuron.offset.noise": [1e-4, 0.1]}})
    sized = vs.size(study, lambda each: 1 / each.chip.neuron.offset.noise, 0.5)
    assert (sized.confirmed, sized.runs, sized.fresh.eta_max > 0.1) == (True, 0, True)
    assert 0.5 < sized.fresh.fraction < 0.9


def test_exact_theory_stands_in_for_long_runs_of_mismatched_dies():
    changes = {"chip.driver.gain.mismatch": 0.1, "learner.eta": 0.01, "run.dies": 100}
    study = STUDY.replace(changes | {"task.teacher_weights": None, "run.initial_weights": None})
    study = study.replace({"chip.inputs": 8, "chip.outputs": 4, "task.shared_teacher": True})
    assert not trials.is_quicker_by_theory(study.replace({"run.steps": 1_000_000}))
    study = study.replace({"spec.weights": "learning"})
    assert not trials.is_quicker_by_theory(study.replace({"run.steps": 100}))
    assert trials.is_quicker_by_theory(study.replace({"run.steps": 1_000_000}))


def test_a_faulty_objective_is_refused_before_any_work(monkeypatch):
    monkeypatch.setattr(question, "resolve", lambda *_: pytest.fail("work began"))
    with pytest.raises(vs.InputError, match="must return a finite number"):
        vs.size(STUDY, lambda each: None)


def test_a_rare_rate_matches_its_law_and_names_its_cause(tmp_path):
    study = STUDY.replace({WIDTH: 35, "chip.synapse.gain.mismatch": 1e-6})
    options = ("--rare", "--dies-per-level", 1000, "--json", "--plot", tmp_path / "tail.png")
    found = json.loads(command(tmp_path, study, "yield", *options).stdout)
    # Twice the 95% interval is about four standard errors.
    reach = (found["failure_high"] / found["failure"]) ** 2
    assert 1 / reach < found["failure"] / failure_at(35) < reach < 5
    assert found["drivers"][0]["name"] == "chip.neuron.offset.mismatch"
    assert found["drivers"][0]["cured"] > 0.9 > 0.2 > found["drivers"][1]["cured"]


def test_a_narrow_interval_gets_the_decimals_that_tell_its_ends_apart():
    low, high = binomial.interval(998_980, 1_000_000)
    count = SimpleNamespace(fraction=0.99898, low=low, high=high, confidence=0.95)
    assert with_interval(count).startswith("99.898% (99.892% to 99.904%")


def test_a_dies_own_noise_counts_toward_the_rate():
    def score(normals, numbers):
        noise = stats.norm.ppf((numbers % 2**30 + 0.5) / 2**30)
        return 0.8 * normals[:, 0] + 0.6 * noise - stats.norm.isf(1e-3)

    ratios = []
    for seed in range(30):
        levels = Subsets(score, 3, 500, np.random.default_rng(seed)).levels()
        ratios.append(1e3 * rate_above(next(e for e in levels if e.share_above(0) >= 0.1)).value)
    assert abs(np.mean(ratios) - 1) < 4 * stats.sem(ratios) < 0.5


def test_a_count_in_parts_on_an_executor_keeps_all_verdicts_and_the_first_curves(monkeypatch):
    study = STUDY.replace({"run.steps": 20, "learner.eta": 0.1})
    whole = vs.die_yield(study)
    monkeypatch.setattr(counting, "KEPT_DIES", 16)
    monkeypatch.setattr(counting, "MOST_PER_PART", 10)
    with ThreadPoolExecutor(2) as executor:
        parts = vs.die_yield(study, executor=executor)
    assert (parts.dies, parts.measured.dies, parts.passed) == (30, 16, whole.passed)
    assert (str(parts), parts.to_dict()["study"]) == (str(whole), whole.to_dict()["study"])
    np.testing.assert_array_equal(parts.die_residuals, whole.die_residuals)
    np.testing.assert_array_equal(parts.measured.curves, whole.measured.curves[:16])


def test_a_search_is_the_same_on_an_executor(monkeypatch):
    monkeypatch.setattr(counting, "KEPT_DIES", 16)
    sized = vs.size(STUDY, target_yield=0.5)
    with ThreadPoolExecutor(2) as executor:
        assert vs.size(STUDY, target_yield=0.5, executor=executor).to_dict() == sized.to_dict()
    fresh = sized.fresh
    np.testing.assert_array_equal(fresh.measured.die_residuals, fresh.die_residuals[:16])
    assert "learner.eta" not in str(fresh)
