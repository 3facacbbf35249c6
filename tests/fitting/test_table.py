"""A table describes the cell, however long it was recorded."""

import numpy as np
import pytest

import vlsi_sim as vs
from tests.fitting.synthetic import Device

RNG = np.random.default_rng()
WEIGHTS = np.linspace(-0.8, 0.8, 17)
SHAPES = {
    "soft": lambda n: 1 - 2 * 0.93**n,
    "sigmoid": lambda n: np.tanh(n / 15 - 2),
    "hard": lambda n: np.minimum(n / 25, 2) - 1,
}


def table_of(shape, pulses, noise=0.0):
    up = SHAPES[shape](np.arange(pulses)) + noise * RNG.normal(size=pulses)
    return vs.fit_pulses(up, form="table", window=(-1, 1)).synapse.update.pulse


def moves(pulse):
    return pulse.step * np.interp(WEIGHTS, pulse.up.x, pulse.up.y)


@pytest.mark.parametrize("shape", SHAPES)
def test_more_saturated_readings_leave_the_synapse_unchanged(shape):
    short, long = table_of(shape, 250), table_of(shape, 2000)
    assert long.step == pytest.approx(short.step, rel=1e-3)
    assert moves(long) == pytest.approx(moves(short), rel=5e-3)


@pytest.mark.parametrize("pulses", [60, 150, 400])
def test_the_step_of_a_table_is_that_in_the_middle(pulses):
    assert table_of("soft", pulses, noise=0.004).step == pytest.approx(0.07, rel=0.02)


def test_both_forms_learn_alike():
    dies, n = 100, np.arange(400)
    up, down = np.array([60 - 50 * 0.93**n, 10 + 50 * 0.93**n]) + 0.1 * RNG.normal(size=(2, 400))
    study = vs.Study(
        chip=vs.Chip(inputs=4, outputs=3),
        learner=vs.GradientDescent(eta=0.1),
        task=vs.Task(teacher_std=0.2),
        run=vs.Run(dies=dies, steps=400, initial_std=0.2),
    )
    soft, table = (
        vs.simulate(study.replace(vs.fit_pulses(up, down, form=form).changes), threads=1)
        for form in ("soft-bounds", "table")
    )
    allowed = 4 * np.hypot(soft.residual_sem, table.residual_sem)
    assert abs(table.residual - soft.residual) < allowed < 0.3 * soft.residual


def test_the_interval_of_a_tables_step_follows_the_devices():
    from scipy.special import ndtri

    speeds = 1 + 0.1 * ndtri((np.arange(10) + 0.5) / 10)
    traces = np.hstack([Device(0.02 * speed, 1.0).traces(RNG, pulses=300) for speed in speeds])
    step = vs.fit_pulses(traces, form="table", window=(-1, 1)).up.step
    margin = 2.262 * 0.02 * speeds.std(ddof=1) / np.sqrt(10)
    assert step.high - step.value == pytest.approx(margin, rel=0.1)
