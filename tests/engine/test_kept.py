"""What is kept from one study to the next never changes an answer, nor outlives its chip."""

import gc
import weakref

import numpy as np

import vlsi_sim as vs
from tests.engine.bench import study
from vlsi_sim.fabrication import Wafer
from vlsi_sim.fabrication.seeds import generator
from vlsi_sim.study import notes
from vlsi_sim.study.costs import chip_area


def test_a_kept_draw_is_each_dies_own_whatever_was_done_to_the_last():
    for seed, dies in [(1, range(5)), (1, range(5)), (2, range(5)), (1, [4, 3, 2, 1, 0])]:
        wafer = Wafer(study(3, 2, run={"seed": seed}), dies)
        for method, layer in [("random", 0), ("standard_normal", 0), ("random", 1)]:
            draws = wafer.draw(method, "any", (2, 3), layer)
            alone = [getattr(generator(seed, die, "any", layer), method)((2, 3)) for die in dies]
            np.testing.assert_array_equal(draws, alone)
            draws[:] = 0


def test_studies_that_share_a_chip_each_get_their_own_answers():
    chip = vs.Chip(inputs=3, outputs=2, perturbation={"error": {"noise": 0.1}})
    for rule, shapes in [("node", [(2,)]), ("weight", [(2, 3)]), ("gradient", [])]:
        learner = {"rule": rule} | ({"sigma": 0.1} if shapes else {})
        for spread in (1, 2):
            each = vs.Study(chip=chip, learner=learner, task={"input_std": spread})
            assert each.chip is chip
            assert [placed.shape for placed in each.placements()] == shapes
            assert len(list(each.effects())) == len(shapes)
            assert each.source.gaussian.std == spread


def test_notes_go_with_their_chip():
    described = study(3, 2, neuron={"offset": {"mismatch": 0.1}}, cost={"cell_area": 1})
    assert chip_area(described) == 6
    vs.simulate(described.replace({"run.steps": 2}))
    chip, key = weakref.ref(described.chip), id(described.chip)
    assert key in notes._notes
    del described
    vs.theory.problem._remembered.clear()
    gc.collect()
    assert chip() is None
    assert key not in notes._notes
