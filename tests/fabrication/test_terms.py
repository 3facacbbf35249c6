"""Terms of a variation: their draws, and what each question makes of them."""

import numpy as np
import pytest

import vlsi_sim as vs
from tests.studies import study
from vlsi_sim.fabrication import Wafer

GAIN, OFFSET = "chip.synapse.gain", "chip.neuron.offset"
DIES = 20_000


def term(size, shared=None):
    return {"size": size} | ({"shared": shared} if shared else {})


def drawn(changes, *names, dies=DIES):
    wafer = Wafer(study(changes, outputs=2, inputs=3), range(dies))
    values = (wafer.static(name) for name in names)
    return np.hstack([np.resize(each, (dies, each[0].size)) for each in values])


def test_draws_have_the_covariance_that_their_terms_give():
    terms = {
        "own": term(0.2),
        "rows": term(0.3, "row"),
        "columns": term(0.25, "column"),
        "vth": term(0.4, "die"),
        "tilt": term(0.35, "gradient"),
    }
    changes = {
        GAIN: {"mismatch": 0.15, "terms": terms, "lognormal": True},
        f"{OFFSET}.terms": {"own": term(0.3), "vth": term(-0.5, "die"), "tilt": terms["tilt"]},
        "chip.driver.offset.terms.tilt": term(0.3, "gradient"),
    }
    values = drawn(changes, "synapse.gain", "neuron.offset", "driver.offset")
    values[:, :6] = np.log(values[:, :6])
    # Each row says how far the six gains, two neurons and three drivers move with one draw.
    row, column, x, y = np.repeat([0, 1], 3), np.tile([0, 1, 2], 2), [-1, 0, 1], [-1, 1]
    moves = [np.hypot(0.15, 0.2) * np.eye(11)[:6], 0.3 * np.eye(11)[6:8]]
    moves += [np.r_[0.3 * (row == k), [0] * 5] for k in range(2)]
    moves += [np.r_[0.25 * (column == k), [0] * 5] for k in range(3)]
    moves += [np.r_[[0.4] * 6, [-0.5] * 2, [0] * 3]]
    moves += [np.r_[0.35 * np.tile(x, 2), 0, 0, 0.3 * np.array(x)]]
    moves += [np.r_[0.35 * np.repeat(y, 3), 0.35 * np.array(y), 0, 0, 0]]
    expected = np.vstack(moves).T @ np.vstack(moves)
    variances = np.diag(expected)
    errors = np.sqrt((np.outer(variances, variances) + expected**2) / DIES)
    assert np.all(np.abs(values.T @ values / DIES - expected) <= 4.5 * errors)


def test_a_term_leaves_every_other_draw_as_it_was():
    before = {f"{GAIN}.mismatch": 0.1, f"{OFFSET}.terms.a": term(0.1), f"{OFFSET}.mismatch": 0.2}
    added = {f"{OFFSET}.terms.b": term(0.3, "die")}
    names = "synapse.gain", "neuron.offset"
    one, both, alone = (drawn(each, *names, dies=5) for each in (before, before | added, added))
    assert np.array_equal(one[:, :6], both[:, :6])
    assert both[:, 6:] == pytest.approx(one[:, 6:] + alone[:, 6:], abs=1e-15)


def test_terms_take_volts_layers_and_corners_and_are_recorded(tmp_path):
    chip = {"chip.hidden": [2], "chip.neuron.full_scale": "0.5V"}
    given = study(chip | {OFFSET: "1mV", f"{OFFSET}.terms.vth": term("-5mV", "die")})
    given = given.replace({"sweep.corners.hot": {f"{OFFSET}.terms.vth.size": "10mV"}})
    given.save(tmp_path / "study.toml")
    assert vs.load(tmp_path / "study.toml") == given
    first, last = vs.fabricate(given, [3]).drawn[OFFSET]
    hot = vs.fabricate(given.at_corner("hot"), [3]).drawn[OFFSET][0]
    assert first[0, 0] == last[0, 2] != 0.002
    assert hot - 0.002 == pytest.approx(-2 * (first - 0.002))
    result = vs.simulate(given.replace({"run.steps": 0, "run.dies": 2})).to_dict()
    assert result["physical"][f"{OFFSET}.terms.vth.size"] == "-5 mV"
    assert vs.Study.model_validate(result["study"]).chip.neuron.offset.terms["vth"].size == -0.01


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({f"{GAIN}.terms.vth": term(0.1, "die"), f"{OFFSET}.terms.vth": term(0.1)}, "vth"),
        ({f"{OFFSET}.terms.vth": term(0.1, "row")}, "terms.vth.shared"),
        ({"chip.readout.offset.terms.tilt": term(0.1, "gradient")}, "terms.tilt.shared"),
        ({f"{GAIN}.terms.vth": term([1, 2])}, "terms.vth.size"),
        ({f"{GAIN}.terms.vth": term("2mV")}, "terms.vth.size"),
        ({f"{GAIN}.terms": {"a.b": term(0.1)}}, "a.b"),
    ],
)
def test_a_bad_term_is_refused_by_name(changes, named):
    with pytest.raises(vs.InputError, match=named):
        study(changes)


@pytest.mark.parametrize(
    "changes",
    [
        {f"{GAIN}.terms.vth": term(0.1, "die"), f"{OFFSET}.terms.vth": term(-0.1, "die")},
        {"chip.synapse.offset.terms.own": term(1.0), "task.label_noise": 0.1},
        {"chip.synapse.offset.terms.tilt": term(1.0, "gradient"), f"{OFFSET}.terms.a": term(0.1)},
    ],
)
def test_theory_agrees_with_simulation(changes):
    given = study(changes | {"run.dies": 60, "run.steps": 1500}, eta=0.01, sigma=0.05)
    theory, run = vs.predict(given), vs.simulate(given)
    assert theory.exact
    assert theory.dies_solved == 60
    for misses in (
        run.die_residuals - theory.outcome.residual,
        run.trained.errors[:, 10] - theory.theory.curve(0.01, run.step[10:11])[:, 0],
    ):
        assert abs(misses.mean()) < 4 * misses.std() / np.sqrt(60)


def test_budget_ranks_a_term_over_all_blocks():
    changes = {
        f"{OFFSET}.terms.vth": term(0.1, "die"),
        "chip.neuron.output_offset.terms.vth": term(0.1, "die"),
        "chip.driver.offset": {"mismatch": 0.01, "terms": {"heat": term(0)}},
    }
    given = study(changes | {"run.steps": 300, "run.dies": 20}, rule="gradient", eta=0.05)
    result = vs.budget(given, advise=False)
    assert [each.path for each in result.sources] == ["terms.vth", "chip.driver.offset.mismatch"]
    assert result.sources[0].share > 0.98
    assert "terms.vth" in repr(result)


def test_tolerance_and_rare_failures_find_what_a_shift_of_the_die_gives():
    """With the teacher's weights, E = 3·(size·n)²/2, so a die fails beyond |n| = 0.1/size."""
    weights = [np.ones((3, 4)).tolist()]
    given = {"task.teacher_weights": weights, "run.initial_weights": weights, "run.steps": 0}
    given |= {f"{OFFSET}.terms.vth": term(0.025, "die"), "spec.error": 0.015, "run.dies": 2000}
    limit = vs.tolerance(study(given), f"{OFFSET}.terms.vth", target_yield=0.9)
    assert limit.value == pytest.approx(0.1 / 1.645, rel=0.09)
    rare = vs.rare_failures(study(given), 0.999).to_dict()
    assert (1 - rare["high"]) / 1.5 < 6.33e-5 < 1.5 * (1 - rare["low"])
    assert rare["drivers"][0]["name"] == "terms.vth"


@pytest.mark.sampled
@pytest.mark.filterwarnings("ignore::vlsi_sim.StudyWarning")
@pytest.mark.parametrize("way", ["as written", "corners", "one corner", "conditions"])
def test_tolerance_scales_a_term_in_all_blocks_and_at_all_corners(way):
    """The two shifts add to 0.025·n, as above."""
    weights = [np.ones((3, 4)).tolist()]
    given = {"task.teacher_weights": weights, "run.initial_weights": weights, "run.steps": 16}
    given |= {"spec.error": 0.015, "run.dies": 1000, "chip.neuron.unit": "1V"}
    sizes = {f"{OFFSET}.terms.vth": term("35mV", "die")}
    sizes["chip.neuron.output_offset.terms.vth"] = term(-0.01, "die")
    given |= sizes if way == "as written" else {"sweep.corners": {"room": {}, "hot": sizes}}
    given |= {"run.conditions": [[8, "room"], [9, "hot"]]} if way == "conditions" else {}
    given = study(given, rule="gradient", eta=1e-12)
    given = given.at_corner("hot") if way == "one corner" else given
    limit = vs.tolerance(given, "terms.vth", target_yield=0.9)
    assert limit.value == pytest.approx(0.1 / 1.645 / 0.025, rel=0.09)
    assert given.replace(limit.written) == limit.study
    assert "× its sizes" in repr(limit)
    with pytest.raises(vs.InputError, match=r"terms\.vt:.*terms\.vth"):
        vs.tolerance(given, "terms.vt")
