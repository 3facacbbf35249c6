"""A budget removes one imperfection, and leaves programming as it was."""

import pytest

import vlsi_sim as vs
from tests.signoff.chips import study
from vlsi_sim.analysis.signoff.imperfections import imperfections, without

WEIGHTS = [[0.9, -0.5, 0.3, 0.1]] * 3


@pytest.mark.parametrize(
    "update", [{"pulse": {"step": 0.002, "max_pulses": 100}}, {"gain": {"mean": 0.5}}]
)
def test_lifting_rails_that_are_never_reached_changes_nothing(update):
    """The default window is a share of the range, and neither write gets there in one round."""
    chip = study(
        chip__synapse={"range": 2, "update": update},
        task__teacher_weights=[WEIGHTS],
        run={"initial_weights": [WEIGHTS], "steps": 0, "dies": 2},
    )
    lifted = without(chip, [e for e in imperfections(chip) if e.path == "chip.synapse.range"])
    assert lifted.chip.synapse.range != chip.chip.synapse.range
    after, before = (vs.simulate(each).weights[0].to_numpy() for each in (lifted, chip))
    assert after == pytest.approx(before)
