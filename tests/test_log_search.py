"""The search on a logarithmic axis, on functions whose answers are known."""

import math
import operator
from functools import cache

import numpy as np
import pytest

from vlsi_sim.support import log_search as search

REAL = search.Spacing(math.log, math.exp)
WHOLE = search.Spacing(math.log, lambda log: round(math.exp(log)))
SHAPES = {
    "smooth": (math.expm1, 7),
    "steep": (lambda log: math.expm1(20 * log), 16),
    "yes or no": (lambda log: log > 0, 8),
    "infinite": (lambda log: math.inf if log > 0 else -math.inf, 8),
}
"""Each with the most trials that narrowing may take. Bisecting a factor of 4 to 1% takes 8."""


def both_ways(start, stride):
    return range(start - stride, -999, -stride), range(start + stride, 999, stride)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("name", SHAPES)
def test_a_boundary_is_enclosed_to_the_resolution_in_few_trials(name, sign):
    shape, most = SHAPES[name]
    for root in np.exp(sign * np.random.default_rng(0).uniform(0, 12, 50)).tolist():
        excess = cache(lambda x, root=root: shape(sign * math.log(x / root)))
        ends = search.bracket_boundary(excess, 1.0, (4.0 ** (sign * k) for k in range(12)))
        before = excess.cache_info().misses
        good, bad = search.narrow_boundary(excess, *ends, REAL, lambda _: 0.01)
        assert sign * good <= sign * root < sign * bad
        assert abs(math.log(bad / good)) <= 0.01
        assert excess.cache_info().misses - before <= most


@pytest.mark.parametrize("axis", [search.GRID, WHOLE])
def test_a_boundary_among_whole_numbers_is_exact(axis):
    for last in range(1, 64):
        ends = search.narrow_boundary(lambda n, last=last: n - last - 0.1, 1, 64, axis, lambda _: 0)
        assert ends == (last, last + 1)


def test_a_boundary_out_of_reach_has_no_far_side():
    assert search.bracket_boundary(lambda n: n > 9, 0, range(5)) == (4, None)


def test_a_minimum_is_found_beside_a_cliff_wherever_it_lies():
    for lowest in range(-3, 100):

        def score(n, lowest=lowest):
            return math.inf if n > lowest else lowest - n

        tried = search.bracket_minimum(score, -3, both_ways(-3, 16), operator.ge)
        assert search.narrow_minimum(score, tried, search.GRID, 4) == lowest


@pytest.mark.parametrize(
    ("rules", "tried"),
    [
        ({}, [0, -1, -2]),
        ({"patience": 2}, [0, -1, -2, -3, -4, -5, 1, 2]),
        ({"patience": 2, "wall": 1.5}, [0, -1, -2, 1]),
        ({"patience": 2, "goal": 1}, [0, -1, -2, -3]),
        ({"goal": 5}, [0]),
    ],
)
def test_patience_crosses_a_ripple_and_a_wall_or_the_goal_ends_the_walk(rules, tried):
    def score(n):
        return {0: 5, -1: 4, -2: 6, -3: 1}.get(n, 9)

    assert search.bracket_minimum(score, 0, both_ways(0, 1), operator.ge, **rules) == tried


def test_narrowing_stays_among_the_points_tried_and_stops_when_told():
    assert search.narrow_minimum(operator.neg, [0, 8], search.GRID, 3) == 8
    assert search.narrow_minimum(abs, [-6, 2, 10], search.GRID, 3) == 0
    assert search.narrow_minimum(abs, [-6, 2, 10], search.GRID, 3, lambda *_: False) == 2
