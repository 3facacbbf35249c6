"""How large a chip the general solver takes, and how many dies. All from sizes, never the clock."""

import math

from vlsi_sim.theory.affine.step import is_diagonal_die
from vlsi_sim.theory.die import LinearDie, is_zero
from vlsi_sim.theory.subspace import WHOLE_SPACE
from vlsi_sim.theory.uniform.inputs import Inputs
from vlsi_sim.theory.uniform.outputs import outputs_of

MOST_LINES = 512
"""The most inputs or outputs."""
MOST_COORDINATES = 300_000
MOST_BASIS_MATRICES = 1600
MOST_BASIS_NUMBERS = 4_200_000

MOST_CLOSED_FORM_DIES = 50_000
MOST_DRAWN_NUMBERS = 20_000_000
"""The most numbers of mismatch that are drawn, over all the dies solved."""


def block_count(die: LinearDie) -> int:
    return die.outputs * (die.outputs + 1) // 2 if die.couples_outputs else die.outputs


def affine_cost(die: LinearDie) -> float:
    """Roughly the seconds that the affine recursion spends on a die; inf if it is too large."""
    numbers = block_count(die) * die.shape[1] ** 2
    if numbers > MOST_COORDINATES:
        return math.inf
    # With a leak the bound is a root to search for, and each η has its own mean step.
    searches = 1 if is_zero(die.leak) else 3
    if is_diagonal_die(die):
        return searches * (0.015 + 5e-6 * numbers)
    # Outputs that hardly interact have slowest modes that take long to tell apart.
    return searches * (0.02 + 3e-5 * numbers * (2.5 if die.serial or die.rule == "gradient" else 1))


def cost(die: LinearDie) -> float:
    """Roughly the seconds that the general solver spends on such a die; inf if it is too large."""
    if max(die.shape) > MOST_LINES:
        return math.inf
    if not die.is_uniform:
        return affine_cost(die)
    if die.rule == "weight":  # The affine recursion needs few iterations where weights are alike.
        coordinates, setup = block_count(die) * die.inputs**2, 0.0
    else:
        plans = outputs_of(die).plan, Inputs(die).plan
        numbers = [plan.size * len(plan.matrix) ** 2 for plan in plans]
        if max(numbers) > MOST_BASIS_NUMBERS or plans[1].size > MOST_BASIS_MATRICES:
            return math.inf
        coordinates = plans[0].size * plans[1].size
        setup = sum(
            held * (1e-7 + 2e-9 * plan.size) for held, plan in zip(numbers, plans, strict=True)
        )
    if coordinates > MOST_COORDINATES:
        return math.inf
    # Fitted to timings, but only ever used to choose a number of dies, the same on any machine.
    if coordinates <= WHOLE_SPACE:
        return 0.005 + setup + 2e-4 * coordinates
    return (0.04 + 6e-6 * coordinates) * (3 if die.serial else 1) + setup
