"""The optimisers alone, on formulas whose best designs are known."""

import itertools
import math

import numpy as np
import pytest

from vlsi_sim.analysis.sizing.optimiser import optimise
from vlsi_sim.analysis.sizing.problem import WALL, DesignAxis, standing


class Formula:
    is_spent = False

    def __init__(self, axes, cost, error, limited=lambda design: []):
        self.axes, self.cost, self.error, self.limited = axes, cost, error, limited
        self.tried = set()

    def overruns(self, design):
        return np.log(self.limited(design))

    def shortfalls(self, designs):
        assert all(a.low <= x <= a.high for d in designs for a, x in zip(self.axes, d, strict=True))
        self.tried.update(designs)
        return np.minimum(np.log([[self.error(np.array(each))] for each in designs]), WALL)

    def solve(self, start):
        return optimise(self, tuple(start), range(len(start)))


@pytest.mark.parametrize("seed", range(3))
def test_the_least_area_is_found_from_far_away(seed):
    random = np.random.default_rng(seed)
    prices, errors = np.exp(random.normal(size=(2, 2 + seed % 4)))
    root = np.sqrt(prices * errors).sum()
    problem = Formula(
        [DesignAxis(1e-3, 1e4, better=1)] * len(prices),
        lambda x: prices @ x,
        lambda x: errors @ (1 / x),
    )
    best = root * np.sqrt(errors / prices)
    found = problem.solve(best * 10.0 ** random.choice([-1, 1], len(best)))
    assert problem.error(np.array(found)) <= 1
    assert problem.cost(found) == pytest.approx(root**2, rel=0.015)
    assert len(problem.tried) < 40 * len(best)


def test_a_free_axis_serves_the_priced_ones_even_from_beyond_a_cliff():
    def error(x):
        return math.inf if x[2] > 0.1 else 2 / (x[0] * x[1]) + 0.002 / x[2] + 20 * x[2]

    axes = [DesignAxis(0.1, 100, better=1), DesignAxis(0.1, 100, better=1), DesignAxis(1e-4, 10)]
    width, length, eta = Formula(axes, lambda x: x[0] * x[1], error).solve((1, 1, 5))
    assert width * length == pytest.approx(2 / 0.6, rel=0.015)
    assert eta == pytest.approx(0.01, rel=0.2)


def test_a_limit_on_another_cost_binds_and_a_cost_may_be_negative():
    axes = [DesignAxis(0.1, 100, better=1)] * 2
    problem = Formula(axes, lambda x: sum(x) - 4, lambda x: sum(1 / x), lambda x: [x[0] / 1.5])
    assert problem.solve((20, 20)) == pytest.approx((1.5, 3), rel=0.02)


def test_the_nearest_design_is_given_where_none_passes():
    axes = [DesignAxis(0.1, 2, better=1), DesignAxis(0.01, 10)]
    problem = Formula(axes, lambda x: x[0], lambda x: 1 / x[0] + x[1] + 0.25 / x[1])
    found = problem.solve((0.3, 0.02))
    assert found == pytest.approx((2, 0.5), rel=0.1)
    assert standing(problem, found).violation == pytest.approx(math.log(1.5), abs=0.005)


@pytest.mark.parametrize("seed", range(8))
def test_bits_equal_exhaustive_search_in_a_fifth_of_the_runs(seed):
    random = np.random.default_rng(seed)
    scales, bases = np.exp(random.uniform(2, 6, 3)), random.uniform(2.8, 5, 3)
    prices = random.uniform(1, 3, 3) if seed % 2 else np.ones(3)
    problem = Formula(
        [DesignAxis(3, 9, True, 1)] * 3, lambda x: prices @ x, lambda x: 0.2 + scales @ bases**-x
    )
    grid = np.array(list(itertools.product(range(3, 10), repeat=3)), float)
    least = min(problem.cost(each) for each in grid if problem.error(each) <= 1)
    assert problem.cost(problem.solve((9, 3, 5))) == pytest.approx(least)
    assert len(problem.tried) < len(grid) / 5


def test_bits_and_sizes_are_traded_against_each_other():
    axes = [DesignAxis(2, 12, True, 1), DesignAxis(0.1, 1000, better=1)]
    problem = Formula(axes, lambda x: 2 ** x[0] + x[1], lambda x: 50 * 4.0 ** -x[0] + 60 / x[1])
    least = min(2**bits + 60 / (1 - 50 * 4.0**-bits) for bits in range(3, 13))
    for start in ((12, 1), (2, 500)):
        assert problem.cost(problem.solve(start)) == pytest.approx(least, rel=0.01)
