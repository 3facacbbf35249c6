"""On random studies near their limits, the commands never contradict each other."""

import numpy as np
import pytest

import vlsi_sim as vs
from vlsi_sim.analysis.signoff.review import review_of, review_plan
from vlsi_sim.support.resources import Resources

STUDIES = 16
QUESTIONS = (vs.evaluate, vs.die_yield, vs.sweep)
WEIGHTS = (None, "learning", "frozen")


def random_study(seed):
    """Its limit is one of its dies' own errors, so that all three decisions occur."""
    rng = np.random.default_rng(seed)
    chip = {
        "inputs": int(rng.integers(1, 4)),
        "outputs": int(rng.integers(1, 3)),
        "neuron": {"offset": {"mismatch": rng.uniform(0, 0.05), "noise": rng.uniform(0, 0.02)}},
        "synapse": {"update": {"gain": {"mismatch": rng.choice([0, 0.2, 0.5])}}},
    }
    shift = rng.uniform(0, 0.03)
    corners = {
        "cold": {"chip.neuron.offset.mean": -shift},
        "hot": {"chip.neuron.offset.mean": shift},
    }
    study = vs.Study(
        chip=chip,
        learner={"rule": rng.choice(["gradient", "node"]), "eta": rng.uniform(0.02, 0.06)},
        task={"label_noise": rng.choice([0, 0.05])},
        run={"dies": 60, "steps": int(rng.choice([200, 600])), "seed": seed},
        sweep={"corners": corners} if rng.random() < 0.5 else {"run.seed": [seed]},
    )
    errors = np.nan_to_num(vs.simulate(study, threads=1).die_residuals, nan=1.0)
    limit = np.quantile(errors, rng.choice([0.6, 0.9, 1])) * rng.choice([1, 5])
    weights = WEIGHTS[rng.integers(len(WEIGHTS))]
    return study.replace({"spec": {"error": limit, "weights": weights}})


@pytest.fixture(scope="module")
def decisions():
    """For each study: each question's decision, by what `spec.weights` says."""
    found = []
    for study in map(random_study, range(STUDIES)):
        stated = {each: study.replace({"spec.weights": each}) for each in WEIGHTS}
        own = {
            weights: {question: question(each, threads=1).decision for question in QUESTIONS}
            for weights, each in stated.items()
        }
        review = review_of(review_plan(study, None), None, Resources(1))
        own[study.spec.weights]["report"] = review.decision
        found.append((study, own))
    return found


@pytest.mark.slow
def test_no_command_passes_what_another_fails(decisions):
    for study, own in decisions:
        for weights, made in own.items():
            assert not {"pass", "fail"} <= set(made.values()), (made, weights, study)
    counted = {own[study.spec.weights][vs.die_yield] for study, own in decisions}
    assert counted == {"pass", "fail", "undecided"}


@pytest.mark.parametrize("question", QUESTIONS)
def test_unstated_weights_pass_only_where_both_values_do(decisions, question):
    for study, own in decisions:
        open_, *stated = (own[each][question] for each in WEIGHTS)
        assert open_ != "pass" or stated == ["pass", "pass"], study
        assert open_ == "fail" or "fail" not in stated, study
