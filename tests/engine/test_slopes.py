"""Gradient descent behind an ADC whose levels lie beyond the activation's asymptotes."""

import math

import numpy as np
import pytest

from tests.engine.bench import first_errors, one_pattern, residuals, study, trained


@pytest.mark.parametrize(("activation", "weight"), [("tanh", 5), ("tanh", -5), ("sigmoid", 5)])
def test_a_saturated_neuron_is_not_pushed_away_from_its_target(activation, weight):
    neuron = {"activation": activation, "bits": 4, "range": 4}  # A level is at ±8/7.
    run = {"initial_weights": [[[weight]]]}
    described = study(1, 1, neuron=neuron, task=one_pattern([1.0], [0.5]), run=run)
    assert trained(described, 10).weights[0].item() == weight


def test_tanh_learns_as_a_table_of_it_does():
    """The table takes its slope from the sum, and so never sees the ADC."""
    built_in, table = (
        study(6, 4, eta=0.05, neuron={"activation": activation, "bits": 4, "range": 4})
        for activation in ("tanh", math.tanh)
    )
    # Perfect weights leave the error of rounding, which is spacing²/12 on each output.
    rounding = 4 * (4 / 7) ** 2 / 12 / 2
    assert first_errors(built_in, 32).mean() > 10 * rounding
    errors = [np.median(residuals(each, 500, dies=32, span=4)) for each in (built_in, table)]
    # The built-in tanh learns nothing from saturated patterns, so it is a little the worse.
    assert max(errors) < 2 * min(errors) < 4 * rounding
