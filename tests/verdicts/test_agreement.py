"""On random studies near their limits, the commands never contradict each other."""

import numpy as np
import pytest

import vlsi_sim as vs
from vlsi_sim.analysis.signoff.review import review_of, review_plan
from vlsi_sim.support.resources import Resources

STUDIES = 16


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
    errors = np.nan_to_num(vs.simulate(study).die_residuals, nan=1.0)
    limit = np.quantile(errors, rng.choice([0.6, 0.9, 1])) * rng.choice([1, 5])
    weights = rng.choice(["learning", "frozen", "none"])
    return study.replace({"spec": {"error": limit, "weights": str(weights)}})


@pytest.fixture(scope="module")
def decisions():
    found = []
    for study in map(random_study, range(STUDIES)):
        own = {
            each.__name__: each(study).decision for each in (vs.evaluate, vs.die_yield, vs.sweep)
        }
        own["report"] = review_of(review_plan(study, None), None, Resources(1)).decision
        found.append((study, own))
    return found


def test_no_command_passes_what_another_fails(decisions):
    for study, own in decisions:
        assert not {"pass", "fail"} <= set(own.values()), (own, study)
    assert {own["die_yield"] for _, own in decisions} == {"pass", "fail", "undecided"}


@pytest.mark.parametrize("question", [vs.evaluate, vs.die_yield, vs.sweep])
def test_unstated_weights_pass_only_where_both_values_do(decisions, question):
    for study, _ in decisions:
        open_, *stated = (
            question(study.replace({"spec.weights": each})).decision
            for each in (None, "learning", "frozen")
        )
        assert open_ != "pass" or stated == ["pass", "pass"], study
        assert open_ == "fail" or "fail" not in stated, study
