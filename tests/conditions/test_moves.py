"""Dies that go to another corner: by hand, with frozen weights, or while they learn."""

import numpy as np
import pytest

import vlsi_sim as vs
from tests.studies import study
from vlsi_sim.engine.lot import Lot
from vlsi_sim.engine.wiring import Wiring

pytestmark = pytest.mark.filterwarnings("ignore::vlsi_sim.StudyWarning")

SHIFT = "chip.neuron.offset.mean"
HEAT = "chip.synapse.gain.terms.heat.size"
WARMING = {"room": {}, "hot": {SHIFT: 0.2}}
SHIFTED = 3 * 0.2**2 / 2
"""The error of three outputs that are each off by 0.2."""


def chip(changes=None, corners=WARMING, **learner):
    """It learns its teacher exactly, and its bias takes out any shift."""
    given = {"chip.bias": True, "run.dies": 8, "run.steps": 1600, "sweep.corners": corners}
    return study(given | (changes or {}), **({"rule": "gradient", "eta": 0.05} | learner))


BUSY = {
    "chip.hidden": [3],
    "chip.neuron.activation": "tanh",
    "chip.neuron.offset": {"mismatch": 0.05, "noise": 0.01, "flicker": 0.01},
    "chip.neuron.settling": "1us",
    "chip.cost": {"read_time": "2us", "write_time": 0},
    "chip.synapse.range": 2.0,
    "learner.momentum": 0.5,
    "learner.baseline": "running",
    "task.label_noise": 0.01,
    "task.repeat": 3,
    "run.steps": 200,
}
SURFACE = {"mean": [[0, 0, 0], [0, 1, 0.1], [0, 0.1, 0]]}
OTHERS = {
    "in lanes": ({"task.teacher_drift": 1e-3}, {"task.label_noise": 0.02}),
    "delayed": ({"learner.delay": 3}, {"chip.neuron.settling": "2us", "learner.sigma": 0.2}),
    "pulsed": ({"chip.synapse.update.pulse.step": 0.01}, {"chip.synapse.update.pulse.step": 0.02}),
    "surface": (
        {"chip.synapse.surface": SURFACE, "chip.hidden": []},
        {"chip.synapse.surface.nonlinearity": 2.0},
    ),
    "new effects": ({}, {HEAT: 0.1, "chip.stimulus.error.noise": 0.1, "chip.synapse.leak": 1e-4}),
    "amounts": ({}, {"chip.neuron.offset.flicker": 0.02, "chip.neuron.offset.terms.a.size": 0.1}),
}


@pytest.mark.parametrize(("own", "hot"), OTHERS.values(), ids=OTHERS)
def test_a_move_takes_all_state_along_and_leaves_no_number_behind(own, hot):
    given = chip(BUSY | own, {"room": {}, "hot": hot}, rule="node", eta=0.002, sigma=0.1)
    room, hot, dies = given.visit("room"), given.visit("hot"), range(5)
    stays, returns, built_hot, moved = (Lot(e, dies, None, [hot]) for e in (room, room, hot, room))
    for lot in (stays, returns):
        lot.train_to([100])
    returns.move_to(hot)
    returns.move_to(room)
    moved.train_to([0, 0])
    built_hot.train_to([0, 0])
    moved.move_to(hot)
    for one, other in ((stays, returns), (built_hot, moved)):
        errors = [each.train_to([200]).errors for each in (one, other)]
        assert np.array_equal(one.weights[0], other.weights[0])
        assert np.isfinite(errors).all()
    assert not np.array_equal(stays.weights[0], moved.weights[0])


def test_by_hand_the_weights_meet_the_new_corner():
    corners = {"room": {}, "hot": {HEAT: 0.1}, "narrow": {"chip.synapse.range": 0.1}}
    dies = vs.fabricate(chip({"chip.bias": False, "learner.eta": None}, corners))
    dies.train(1000)
    (weights,) = dies.weights
    dies.move_to("hot")
    misses = (dies.drawn["chip.synapse.gain"] - 1) * weights
    assert dies.error() == pytest.approx((misses**2).sum(axis=(1, 2)) / 2)
    dies.train(1000)
    assert dies.error().max() < 1e-12
    dies.move_to("narrow")
    assert np.abs(dies.weights[0]).max() == 0.1
    assert dies.steps == 2000


class Walk(vs.Plant):
    pace: float = 1.0

    def cost(self, dies, state, outputs):
        return np.full(len(dies), state.get("place", 0.0))

    def act(self, dies, state, outputs):
        state["place"] = state.get("place", 0.0) + self.pace


def test_a_plant_keeps_its_state_and_takes_its_new_numbers():
    changes = {"task.plant": Walk(), "run.steps": 6, "run.dies": 1}
    given = chip(changes, {"room": {}, "hot": {"task.plant.pace": 10.0}}, rule="node")
    run = vs.simulate(given.replace({"run.conditions": [[3, "room"], [4, "hot"]]}))
    assert run.error[-1] == 4 * 1 + 2 * 10
    assert vs.simulate(given.replace({"spec.trained_at": "room"}).at_corner("hot")).error[-1] == 6


@pytest.mark.parametrize("weights", [None, "frozen"])
def test_by_default_the_worse_of_each_and_the_first_corner_counts(weights):
    given = chip({"spec.error": 0.01, "spec.weights": weights, "run.dies": 40})
    counted = vs.die_yield(given)
    assert (counted.decision, counted.corner, counted.frozen_fraction) == ("fail", "hot", 0)
    assert counted.measured.judged()[0] == pytest.approx(SHIFTED)
    assert "spec.trained_at" in {each.path for each in counted.findings}
    assert vs.die_yield(given.replace({"spec.trained_at": "each"})).decision == "pass"
    assert vs.die_yield(given.replace({"spec.weights": "learning"})).decision == "pass"
    assert vs.die_yield(given.replace({"spec.error": 1.01 * SHIFTED})).decision == "pass"


def test_a_table_says_where_each_corner_is_trained():
    corners = WARMING | {"slow": {SHIFT: 1.0}, "slow_hot": {SHIFT: 1.1}}
    table = {"hot": "room", "slow_hot": "slow"}
    counted = vs.die_yield(chip({"spec.error": 1, "spec.trained_at": table}, corners))
    errors = [each.measured.residual for each in counted.by_corner.values()]
    assert errors == pytest.approx([0, SHIFTED, 0, SHIFTED / 4], abs=1e-12)


def test_only_corners_of_one_library_are_one_die():
    def cell(library, gain):
        return {"chip.synapse.surface": {"mean": [[0, 0], [0, gain]], "library": library}}

    corners = {"tt": cell("a", 1), "ss": cell("b", 0.8), "ss_hot": cell("b", 0.7)}
    given = chip({"spec.error": 1, "chip.synapse.range": 1}, corners)
    assert [[*given.at_corner(name).others] for name in corners] == [[], [], ["ss"]]
    weights = [np.full((3, 4), 0.4).tolist()]
    given = given.replace({"chip.bias": False, "task.teacher_weights": weights})
    given = given.replace({"task.input_std": 0.2, "learner.eta": 1.0})  # Within the cell's span.
    errors = [e.results.judged("moved")[0].mean() for e in vs.die_yield(given).by_corner.values()]
    assert errors == pytest.approx([0, 0, 12 * (0.2 * 0.4 / 8) ** 2 / 2], rel=0.05, abs=1e-9)
    assert vs.evaluate(given).decision == "pass"
    for move in ({"spec.trained_at": "tt"}, {"run.conditions": [[400, "tt"], [800, "ss"]]}):
        grounds = vs.evaluate(given.replace(move)).grounds
        assert {each.bearing for each in grounds if each.code == "other-process"} == {"doubt"}


@pytest.mark.slow
@pytest.mark.parametrize("trained_at", [None, "room"])
def test_every_question_judges_the_moved_weights(trained_at):
    given = chip({"spec.error": 0.015, "spec.trained_at": trained_at, "run.dies": 40})
    given, limit = given.replace({"run.steps": 400, "task.shared_teacher": True}), 0.1
    hot = given.at_corner("hot")
    rare = vs.rare_failures(given, 0.99, dies_per_level=100)
    for result in (vs.evaluate(given), vs.simulate(hot), rare):
        assert result.decision == "fail"
    assert vs.predict(hot).decision == "undecided"
    assert vs.predict(hot.replace({"spec.error": 0.07})).decision == "pass"
    assert vs.sweep(given)["outcome"].values.tolist() == ["pass", "fail"]
    assert vs.tolerance(hot, SHIFT).value == pytest.approx(limit, rel=0.02)
    shares = vs.budget(hot, advise=False)
    assert (shares.sources[0].path, shares.total) == (SHIFT, pytest.approx(SHIFTED))


def test_theory_follows_noisy_weights_to_another_corner():
    changes = {"task.label_noise": 0.3, "spec.trained_at": "room", "run.dies": 40}
    changes |= {"chip.synapse.gain.mismatch": 0.1, "run.steps": 1500}
    corners = {"room": {}, "hot": {HEAT: 0.1, "chip.driver.gain": 1.2}}
    hot = chip(changes, corners, rule="node", eta=0.005).at_corner("hot")
    theory, run = vs.predict(hot), vs.simulate(hot)
    misses = run.die_residuals - theory.outcome.residual
    assert abs(misses.mean()) < 4 * misses.std() / np.sqrt(40) < 0.15 * run.residual


@pytest.mark.parametrize("changes", [BUSY, {"learner.eta": None, "run.steps": None}])
def test_conditions_that_never_change_give_the_plain_run(changes):
    same = {"chip.driver.offset.noise": 0.1}
    given = chip(changes, {"room": same, "same": same}, rule="node", eta=0.002)
    plain = vs.simulate(given.at_corner("room"))
    run = vs.simulate(given.replace({"run.conditions": [[0, "room"], [77, "same"]]}))
    assert np.array_equal(run.trained.errors, plain.trained.errors)
    assert np.array_equal(run.trained.weights[0], plain.trained.weights[0])
    assert run.status == plain.status


def test_numbers_move_evenly_between_entries_and_the_last_holds():
    weights = [np.zeros((3, 4)).tolist()]
    still = {"chip.bias": False, "task.teacher_weights": weights, "run.initial_weights": weights}
    times = {"chip.cost.step_time": "1ms", "run.conditions": [["0.2s", "room"], ["1.2s", "hot"]]}
    volts = {"room": {}, "hot": {SHIFT: "100mV"}}
    run = vs.simulate(chip(still | times | {"chip.neuron.unit": "0.5V"}, volts, eta=1e-20))
    shifts, wanted = np.sqrt(2 * run.error / 3), np.interp(run.step, [200, 1200], [0, 0.2])
    assert np.abs(shifts - wanted).max() <= 0.2 / 64 * 1.001
    assert run.error[-1] == pytest.approx(SHIFTED)


def test_a_leakage_doubles_as_the_temperature_rises():
    capacitor = {"capacitance": "1pF", "swing": "1V", "leakage": "1fA", "temperature": 300}
    given = {"chip.synapse.range": 1, "chip.synapse.capacitor": capacitor}
    given |= {"chip.cost.step_time": "1us", "run.conditions": [[0, "room"], [64, "hot"]]}
    dies = vs.fabricate(
        chip(given, {"room": {}, "hot": {"chip.synapse.capacitor.temperature": 340}})
    )
    cold = dies.drawn["chip.synapse.drift"]
    dies.train(32)
    assert dies.drawn["chip.synapse.drift"] == pytest.approx(4 * cold)


def test_instalments_threads_and_a_rule_in_python_give_one_run():
    class Own(vs.GradientDescent):
        def step(self, dies, state):
            super().step(dies, state)

    route = {"run.conditions": [[10, "room"], [90, "hot"]], "run.steps": 100, "run.dies": 20}
    corners = {"room": {}, "hot": {HEAT: 0.1, "task.teacher_drift": 0.01}}
    given = chip(route, corners)
    (whole,) = vs.simulate(given, threads=2).trained.weights
    dies = vs.fabricate(given, [3, 19])
    for steps in (33, 1, 66):
        dies.train(steps)
    assert np.array_equal(dies.weights[0], whole[[3, 19]])
    in_python = vs.simulate(given.replace({"learner": Own(eta=0.05)}))
    assert in_python.trained.weights[0] == pytest.approx(whole)


@pytest.mark.parametrize("own", [{"chip.synapse.range": 0.5}, {"learner.sigma": 0.02}])
def test_stages_need_no_new_wiring_even_for_a_rule_in_python(own, monkeypatch):
    class Own(vs.NodePerturbation):
        def step(self, dies, state):
            super().step(dies, state)

    route = {"run.conditions": [[0, "room"], [40, "hot"]], "run.steps": 40}
    route |= {"chip.synapse.range": 2, "learner.sigma": 0.1}
    given = chip(route, {"room": {}, "hot": own}, rule="node", eta=0.01)
    with monkeypatch.context() as patch:
        patch.setattr(Wiring, "suits", lambda *_: False)
        (rewired,) = vs.simulate(given).trained.weights
    monkeypatch.setattr(Lot, "_rewire", None)
    for each in (given, given.replace({"learner": Own(eta=0.01, sigma=0.1)})):
        assert vs.simulate(each).trained.weights[0] == pytest.approx(rewired)


def test_the_worst_stretch_decides_however_short_it_is():
    blip = [[800, "room"], [801, "hot"], [802, "room"]]
    given = chip({"run.conditions": blip, "spec.error": 0.9 * SHIFTED, "run.dies": 40})
    counted = vs.die_yield(given)
    assert (counted.decision, counted.by_corner) == ("fail", {})
    assert counted.measured.worst_error == pytest.approx(SHIFTED)
    assert counted.measured.residual < 1e-12
    assert vs.budget(given, advise=False).sources[0].share == pytest.approx(1)


def test_a_chip_that_keeps_up_passes_and_is_not_called_unsettled():
    """Its bias lags by the shift of one step over η. Stages add to that."""
    ramp = {"run.conditions": [[0, "room"], [1600, "hot"]], "run.dies": 40}
    result = vs.evaluate(chip(ramp | {"spec.error": SHIFTED / 100}))
    run = result.measured
    assert (result.decision, run.status, run.settled) == ("pass", "following", True)
    assert 1 < run.worst_error / (3 * (0.2 / 1600 / 0.05) ** 2 / 2) < 100
    assert "tune" in result.advice[0]
    assert {"room", "hot"} <= {each.get_text() for each in run.plot().axes[0].texts}


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"run.conditions": [[0, "room"], [2000, "hot"]]}, "conditions-not-reached"),
        ({"run.conditions": [[0, "room"]]}, "corners-left-out"),
        ({"run.conditions": [[0, "room"], [5, "hot"], [10, "room"]]}, "corner-passed-by"),
        ({"run.conditions": [[0, "hot"], [5, "room"]]}, "corner-passed-by"),
    ],
)
def test_a_corner_that_is_not_judged_leaves_a_doubt(changes, code):
    counted = vs.die_yield(chip(changes | {"spec.error": 100, "run.dies": 40}))
    assert counted.decision == "undecided"
    assert code in {each.code for each in counted.findings}


LATCH = {"chip.readout": {"bits": 1, "range": 0.01}, "task.loss": "absolute", "run.steps": 8000}


def test_a_slow_start_is_not_taken_for_having_settled():
    """Fixed steps take under a tenth off the error at first."""
    route = {"run.conditions": [[0, "room"], [8000, "hot"]], "run.initial_std": 2.0}
    given = chip(LATCH | route, rule="weight")
    run = vs.simulate(given.replace({"learner.sigma": 0.01, "learner.eta": 0.008}))
    early = run.trained.errors[:, run.step <= 500]
    assert (early[:, -1] > 0.9 * early[:, 0]).any()
    assert run.while_learning[0].max() < 0.2 * run.initial_error


@pytest.mark.slow
def test_tune_gains_nothing_by_settling_after_the_first_corner():
    route = {"run.conditions": [[3000, "room"], [4000, "hot"]], "spec.error": 1.0}
    tuned = vs.tune(chip(LATCH | route, {"room": {}, "hot": {SHIFT: 0.01}}, rule="weight"))
    assert "corner-passed-by" not in {each.code for each in tuned.findings}
    assert "moves a weight by" in " ".join(repr(tuned).split())


def test_a_die_that_is_unstable_on_the_way_fails():
    corners = {"room": {}, "hot": {"chip.synapse.update.gain": 7.0}}
    route = [[1000, "room"], [1001, "hot"], [1002, "room"]]
    given = chip({"run.conditions": route, "spec.error": 1, "run.dies": 40}, corners)
    assert vs.die_yield(given).decision == "fail"


def test_a_trace_goes_where_the_die_learns():
    ramp = chip({"run.conditions": [[5, "room"], [15, "hot"]], "run.steps": 20})
    moved = chip({"spec.trained_at": "room", "run.steps": 20}).at_corner("hot")
    for given in (ramp, moved):
        final = vs.simulate(given).trained.weights[0][2]
        assert vs.trace(given, die=2).final_weights[0] == pytest.approx(final)


def test_programmed_weights_are_trimmed_at_the_first_corner_alone():
    weights = [np.ones((3, 4)).tolist()]
    given = {"chip.bias": False, "task.teacher_weights": weights, "run.initial_weights": weights}
    given |= {"run.steps": 0, "run.program": {"window": 1e-6, "trim": True}, "spec.error": 1e-3}
    counted = vs.die_yield(chip(given, {"room": {}, "hot": {"chip.synapse.gain.mean": 1.1}}))
    assert counted.by_corner["hot"].results.judged("frozen")[0].max() < 1e-9
    assert counted.measured.judged()[0] == pytest.approx(12 * 0.1**2 / 2, rel=1e-3)


def test_weights_that_are_programmed_by_default_are_moved_too():
    """A write that does half of what is asked leaves 1/64 after six rounds, inside the window."""
    weights = [np.ones((3, 4)).tolist()]
    given = {"chip.bias": False, "task.teacher_weights": weights, "run.initial_weights": weights}
    given |= {"run.steps": 0, "chip.synapse.range": 1.0, "spec.error": 1}
    corners = {"cold": {"chip.synapse.update.gain": 0.5}, "hot": {"chip.synapse.gain.mean": 0.9}}
    counted = vs.die_yield(chip(given, corners))
    assert counted.measured.judged()[0] == pytest.approx(12 * (1 - 0.9 * 63 / 64) ** 2 / 2)


@pytest.mark.parametrize(("trained_at", "gain"), [(None, 0.5), ("room", 0.5), ("each", 1.2)])
def test_size_keeps_the_moved_weights_within_the_limit(trained_at, gain):
    """A neuron's gain g leaves 3·(0.2·g)²/2, unless the hot corner trains its own weights."""
    given = {"spec.error": 0.015, "spec.trained_at": trained_at, "run.dies": 40, "run.steps": 400}
    given |= {"chip.neuron.gain": 1.0, "size.vary": {"chip.neuron.gain.mean": [0.3, 1.2]}}
    found = vs.size(chip(given), minimise=lambda design: -design.chip.neuron.gain.mean)
    assert found.study.chip.neuron.gain.mean == pytest.approx(gain, rel=0.02)


@pytest.mark.slow
def test_a_report_fails_moved_weights_and_a_bad_stretch():
    given = chip({"spec.error": 0.9 * SHIFTED, "run.dies": 40, "run.steps": 400})
    for changes in ({}, {"run.conditions": [[300, "room"], [301, "hot"]]}):
        assert vs.report(given.replace(changes)).decision == "fail"


def test_a_hold_comes_at_the_corner_that_judges_and_after_every_stretch():
    """Twelve weights of 1 each lose 1 − 0.999¹⁰⁰ when hot. Training makes up all but 0.001/η."""
    weights = [np.ones((3, 4)).tolist()]
    given = {"chip.bias": False, "task.teacher_weights": weights, "run.initial_weights": weights}
    given |= {"run.hold": "0.1s", "chip.cost.step_time": "1ms", "spec.error": 0.05}
    given = chip(given, {"room": {}, "hot": {"chip.synapse.leak.mean": 1e-3}})
    lost = 1 - 0.999**100
    moved = vs.die_yield(given.replace({"spec.trained_at": "room"}))
    assert moved.measured.judged()[0] == pytest.approx(6 * lost**2, rel=1e-3)
    visit = [[400, "room"], [401, "hot"], [1000, "hot"], [1001, "room"]]
    run = vs.simulate(given.replace({"run.conditions": visit}))
    assert run.worst_error == pytest.approx(6 * (lost + 0.02 * (1 - lost)) ** 2, rel=0.1)
    assert (run.decision, run.residual < 1e-9) == ("fail", True)


def test_conditions_are_swept_saved_and_recorded(tmp_path):
    routes = [[[800, "room"], [end, "hot"]] for end in (801, 1400)]
    given = chip(
        {"spec.error": SHIFTED / 10, "sweep": {"run.conditions": routes, "corners": WARMING}}
    )
    swept = vs.sweep(given)
    assert swept["outcome"].values.tolist() == ["fail", "pass"]
    assert swept["worst_error"][0] == pytest.approx(SHIFTED)
    assert swept["residual"][0] < swept["residual"][1]
    assert swept.best["worst_error"] == swept["worst_error"][1]
    assert repr(swept.summary).startswith("The least measured worst stretch")
    assert swept.plot().axes[0].get_ylabel() == "worst stretch"
    one = chip({"run.conditions": routes[0]})
    one.save(tmp_path / "study.toml")
    assert vs.load(tmp_path / "study.toml") == one
    run = vs.simulate(one)
    assert vs.Study.model_validate(run.to_dict()["study"]) == one
    run.save(tmp_path / "run.nc")
    assert vs.load_result(tmp_path / "run.nc")["worst_error"].values == pytest.approx(SHIFTED)


class Thrice(vs.GradientDescent):
    def step(self, dies, state):
        super().step(dies, state)
        for _ in range(2):
            dies.forward(np.zeros(4))


@pytest.mark.parametrize(
    ("changes", "step"),
    [
        ({"task.length": 4}, 30),
        ({"learner": Thrice(eta=0.05)}, 40),
        ({"learner": vs.NodePerturbation(eta=1e-20, baseline="held"), "task.repeat": 50}, 60),
    ],
)
def test_a_time_counts_all_that_a_step_takes_and_the_result_has_that_step(changes, step):
    """A held baseline is taken to spare no pass, which makes a change the faster."""
    times = {"run.conditions": [["0.12s", "room"], ["0.124s", "hot"]], "run.steps": 80}
    times["chip.cost"] = {"read_time": "1ms", "write_time": 0}
    run = vs.simulate(chip(changes | times, {"room": {}, "hot": {SHIFT: 100.0}}))
    ((first, last),) = run.course.changes
    assert first == step == run.step[run.error < 100][-1] < last


def test_a_limit_in_volts_holds_at_the_corner_where_it_is_tightest():
    """The noise alone is 25 mV at room, and 50 mV when hot."""
    given = {"chip.neuron.unit": "0.5V", "chip.neuron.offset.noise": 0.05, "spec.rms": "40mV"}
    given |= {"run.conditions": [[800, "room"], [900, "hot"]], "run.dies": 40}
    corners = {"room": {}, "hot": {"chip.neuron.unit": "1V"}}
    assert vs.die_yield(chip(given, corners, eta=0.01)).decision == "fail"


@pytest.mark.parametrize("changes", [{"chip.outputs": 2}, {"learner": {"rule": "node"}}])
def test_what_holds_for_a_whole_run_is_not_left_to_its_corners(changes):
    with pytest.raises(vs.InputError, match="Set it in the study itself"):
        chip({"run.conditions": [[0, "room"], [9, "hot"]]}, {"room": changes, "hot": changes})


BITS = {"chip.neuron.range": 4, "chip.neuron.bits": 8, HEAT: 0.1}
UNLIKE = {
    "terms.heat.shared": {"chip.synapse.gain.terms.heat.shared": "die"},
    "chip.outputs": {"chip.outputs": 2},
    "chip.neuron.bits": {"chip.neuron.bits": 6},
    "chip.neuron.activation": {"chip.neuron.activation": "tanh"},
}


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"run.conditions": [[0, "room"], [9, "hto"]]}, "run.conditions.*hto"),
        ({"spec.trained_at": "rom"}, "spec.trained_at.*rom"),
        ({"spec.trained_at": {"hott": "room"}}, "spec.trained_at.*hott"),
        ({"run.conditions": [[9, "room"], [9, "hot"]]}, "run.conditions.*after"),
        ({"run.conditions": [[0, "room"], ["2s", "hot"]]}, "run.conditions.*step_time"),
        ({"run.conditions": [0, "room"]}, "run.conditions"),
        ({"run.conditions": [[0, "room"], [9, "hot"]], "spec.trained_at": "room"}, "trained_at"),
        ({"run.conditions": [[0, "room"], [9, "hot"]], "spec.weights": "frozen"}, "spec.weights"),
        ({"run.conditions": [[0, "room"], [9, "hot"]], "run.steps": 0}, "run.steps"),
        *(
            ({"run.conditions": [[0, "room"], [9, "hot"]], "sweep.corners.hot": hot}, path)
            for path, hot in UNLIKE.items()
        ),
        *(
            ({"spec.trained_at": "room", "sweep.corners.hot": UNLIKE[path]}, path)
            for path in ("chip.outputs", "chip.neuron.bits", "terms.heat.shared")
        ),
    ],
)
def test_bad_input_is_refused_by_name_before_any_work(changes, named, monkeypatch):
    monkeypatch.setattr(Lot, "__init__", None)
    with pytest.raises(vs.InputError, match=named):
        vs.die_yield(chip(BITS | {"spec.error": 1} | changes))


def test_a_move_by_hand_is_refused_by_name():
    dies = vs.fabricate(chip(BITS, {"room": {}, **{k[5:]: v for k, v in UNLIKE.items()}}))
    for corner in ("nowhere", "outputs", "neuron.bits"):
        with pytest.raises(vs.InputError, match=corner):
            dies.move_to(corner)
