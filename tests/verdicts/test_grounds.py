"""Which corner is called the worst, and how the grounds of a verdict read."""

import pytest

import vlsi_sim as vs
from tests.studies import study


@pytest.mark.parametrize("spec", [{"accuracy": 0.9}, {"accuracy": 0.9, "error": 0.1}])
def test_where_all_dies_pass_the_worst_corner_has_the_larger_error(spec):
    counted = vs.die_yield(
        vs.Study(
            chip={"inputs": 2, "outputs": 1, "bias": True},
            learner={"rule": "gradient", "eta": 0.1},
            task={"data": ([[0, 0], [1, 1]], [0, 1]), "test_fraction": 0},
            run={"steps": 400, "dies": 40},
            sweep={"corners": {"quiet": {}, "noisy": {"chip.neuron.offset.noise": 0.02}}},
            spec=spec,
        )
    )
    assert (counted.passed, counted.corner) == (40, "noisy")


@pytest.mark.parametrize("question", [vs.predict, vs.simulate, vs.evaluate, vs.sweep])
def test_an_undecided_mean_points_to_yield_once(question):
    changes = {"chip.neuron.offset.mean": 0.2, "spec.error": 0.01, "run.steps": 400, "run.dies": 1}
    changes["sweep"] = {"run.seed": [0, 1]} if question is vs.sweep else {}
    result = question(study(changes, rule="gradient", eta=0.05))
    assert result.decision == "undecided"
    assert " ".join(str(result).split()).count("`yield` counts") == 1
