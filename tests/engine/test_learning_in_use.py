"""How annealing, codes, readings and cross-entropy meet the searches, warnings and printed text."""

import json

import numpy as np
import pytest

import vlsi_sim as vs
from tests.engine.bench import study
from vlsi_sim.analysis.stability.learning_limit import _constant_errors
from vlsi_sim.checks.concerns import findings_of
from vlsi_sim.search import pilot
from vlsi_sim.search.guesses import learning_steps
from vlsi_sim.search.planning import planned


def test_a_short_trial_chooses_an_eta_that_is_stable_at_the_peak(monkeypatch):
    anneal = [[0, 1e-3], [20_000, 1e-3], [30_000, 1]]
    monkeypatch.setattr(pilot, "TRIAL_WORK", 4e4)
    learner, run = {"anneal": vs.Anneal(eta=anneal)}, {"steps": 40_000, "dies": 4}
    described = study(8, 1, eta=None, learner=learner, run=run, neuron={"output_gain": 4})
    assert 0 < planned(described).study.learner.eta < 2 / (4 * (8 + 2))


def test_steps_that_are_left_out_reach_the_end_of_the_annealing():
    assert learning_steps(study(2, 1, learner={"anneal": {"eta": [[70_000, 0.1]]}})) == 70_000
    assert learning_steps(study(2, 1, learner={"anneal": {"sigma": [[70_000, 0.1]]}})) < 70_000


@pytest.mark.parametrize(("outputs", "classes"), [(1, 2), (2, 2), (10, 10)])
def test_the_best_constant_output_leaves_the_entropy_of_the_classes(outputs, classes):
    task = {"data": (np.eye(classes), np.arange(classes)), "loss": "cross-entropy"}
    (error,) = _constant_errors(study(classes, outputs, task=task))
    assert error == pytest.approx(np.log(classes))


@pytest.mark.filterwarnings("ignore::vlsi_sim.StudyWarning")
@pytest.mark.parametrize(
    ("rows", "order", "repeat", "stalls"),
    [(4, "cyclic", 1, True), (4, "cyclic", 4, False), (3, "cyclic", 1, False)],
)
def test_a_code_in_step_with_the_data_stalls_and_says_so(rows, order, repeat, stalls):
    data = (np.eye(rows), np.random.default_rng(0).normal(size=(rows, 3)))
    task = {"data": data, "kind": "regression", "order": order, "repeat": repeat}
    learner = {"distribution": "walsh", "readings": "pattern", "batch": 4, "sigma": 1e-6}
    run = {"steps": 300, "dies": 1}
    result = vs.simulate(study(rows, 3, "node", eta=0.3, learner=learner, task=task, run=run))
    assert (result.residual > 1e-3) == stalls
    assert any("in step with" in each for each in result.warnings) == stalls


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learner.rule": "node", "learner.readings": "pattern"}, "readings has no effect"),
        ({"learner.anneal.eta": [[20, 0.01]]}, "ends at 10 with a factor of 0.1"),
        ({"chip.neuron.output_gain": 1.7}, "output_gain: rule 'gradient' takes the slope"),
        ({"chip.neuron.output_offset": -1}, "output_offset: rule 'gradient' takes the slope"),
    ],
)
def test_settings_that_miss_their_aim_draw_a_warning(changes, message):
    plain = study(2, 1, neuron={"activation": "tanh"}, run={"steps": 10})
    assert not findings_of(plain)
    assert [message in each.message for each in findings_of(plain.replace(changes))] == [True]


@pytest.mark.filterwarnings("ignore::vlsi_sim.StudyWarning")
def test_the_printed_result_states_the_period_the_schedule_and_the_angle():
    learner = {"distribution": "walsh", "anneal": {"eta": [[2, 1], [4, 1e-3]]}}
    run = {"steps": 5, "dies": 2, "record": ["angle"]}
    result = vs.simulate(study(2, 2, "node", learner=learner, run=run))
    text = " ".join(result.describe(verbose=True).split())
    assert "walsh, with a period of 4" in text
    assert "×1 at step 2, ×0.001 at step 4" in text
    assert f"{result.trained.angles[:, 0].mean():.1f}° at the start" in text
    assert "η ends at 0.001 of its largest value" in text


@pytest.mark.filterwarnings("ignore::vlsi_sim.StudyWarning")
def test_gradient_descent_has_no_angle_at_a_corner_that_switches_an_effect_on():
    run = {"steps": 8, "dies": 2, "record": ["angle"], "conditions": [[3, "room"], [4, "hot"]]}
    corners = {"room": {}, "hot": {"chip.synapse.leak": 1e-3}}
    changes = {"sweep.corners": corners} | {f"run.{name}": value for name, value in run.items()}
    result = vs.simulate(study(3, 2, hidden=[4]).replace(changes))
    assert result.trained.angles == pytest.approx(0, abs=1e-6)


def test_more_steps_are_not_advised_once_every_class_is_right():
    task = {"data": (np.eye(2), np.arange(2)), "loss": "cross-entropy"}
    result = vs.simulate(study(2, 2, eta=0.5, task=task, run={"steps": 200, "dies": 2}))
    assert result.status == "still falling"
    assert "weight_decay" in str(result)
    assert "more run.steps" not in str(result)


def test_a_users_own_field_named_anneal_is_refused_by_name():
    with pytest.raises(TypeError, match=r"Cooling\.anneal"):

        class Cooling(vs.Learner):
            anneal: float = 0.5


def test_trial_runs_record_no_angle(monkeypatch):
    monkeypatch.setattr("vlsi_sim.runs.lots.AngleProbe", lambda lot: pytest.fail("recorded"))
    run = {"dies": 5, "record": ["angle"]}
    chosen = planned(study(2, 1, eta=None, learner={"momentum": 0.5}, run=run)).study
    assert chosen.run.record == ("angle",)


def test_a_results_study_comes_back_whole():
    learner = {"momentum": 0.3, "anneal": {"eta": [[3, 0.5]], "sigma": 0.1}, "weight_decay": 0.1}
    result = vs.simulate(study(2, 1, "node", learner=learner, run={"steps": 4, "dies": 1}))
    assert vs.Study(**json.loads(result.to_json())["study"]) == result.study
