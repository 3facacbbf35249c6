"""A move keeps the state of every effect, and takes every number of the new corner."""

import os

import numpy as np
import pytest

from tests.engine.bench import SEED, study
from tests.engine.random_studies import layered_study, modern_study, random_study, sequence_study
from vlsi_sim.devices.effects import FIELDS
from vlsi_sim.devices.schema.bare import Bare
from vlsi_sim.engine.lot import Lot
from vlsi_sim.engine.rerun import RerunLot
from vlsi_sim.study.editing import document

KINDS = (random_study, modern_study, layered_study, sequence_study)
OF_THE_WEIGHTS = ("range", "stuck", "bound_spread", "mask")
"""A move to other values of these changes the weights themselves."""
DIES = range(4)
REFILLED = {k: field for k, field in FIELDS.items() if field.physics and field.physics.refilled}


def scaled(value, name=""):
    if isinstance(value, dict):
        return {k: v if k in OF_THE_WEIGHTS else scaled(v, k) for k, v in value.items()}
    if isinstance(value, list):
        return [scaled(each, name) for each in value]
    is_number = type(value) in (float, Bare) and name != "x"
    return 0.9 * value if is_number else value


def resized(value, path=""):
    """With another value for each field that is `refilled`, if it is on."""
    if isinstance(value, dict):
        return {k: resized(v, f"{path}.{k}") for k, v in value.items()}
    if path == ".layers":
        return [resized(each) for each in value]
    if not (value and any(path.endswith(f".{each}") for each in REFILLED)):
        return value
    if path.endswith("bits"):
        return value + (value > 1)
    return np.multiply(0.8, value).tolist() if not isinstance(value, str) else value


def course(lot, *steps):
    return np.hstack([lot.train_to(steps).errors, *(w.reshape(4, -1) for w in lot.weights)])


@pytest.mark.sampled
@pytest.mark.parametrize("number", range(16))
def test_random_chips(number):
    room = KINDS[number % 4](1000 * SEED + number, 0.6).replace({"run.program": "exact"})
    hot = room.replace({"chip": scaled(document(room.chip)), "task.label_noise": 0.05})
    stays, returns, built_hot, moved = (Lot(e, DIES, None, [hot]) for e in (room, room, hot, room))
    stays.train_to([9])
    returns.train_to([9])
    returns.move_to(hot)
    returns.move_to(room)
    assert np.array_equal(course(stays, 9, 20), course(returns, 9, 20), equal_nan=True)
    moved.move_to(hot)
    for own, theirs in zip(moved.weights, built_hot.weights, strict=True):
        own[:] = theirs
    assert np.array_equal(course(built_hot, 0, 9), course(moved, 0, 9), equal_nan=True)


@pytest.mark.slow
def test_other_amounts_need_no_new_wiring_and_give_the_dies_that_are_built_with_them():
    served = 0
    for number in range(int(os.environ.get("VLSI_SIM_RANDOM_STUDIES", 24))):
        one = KINDS[number % 4](1000 * SEED + number, 0.4).replace({"run.program": "exact"})
        other, lot = one.replace({"chip": resized(document(one.chip))}), RerunLot(one, DIES)
        if other == one or not lot.serves(other):
            continue
        served += 1
        lot.train_to([9])
        rewired = Lot(one, DIES)
        rewired.train_to([9])
        lot.move_to(other)
        rewired._rewire(other)
        assert np.array_equal(course(lot, 9, 20), course(rewired, 9, 20), equal_nan=True), number
        for each in (other, one):
            lot.restart(each, lot.stop)
            again, new = course(lot, 0, 9), course(Lot(each, DIES), 0, 9)
            assert np.array_equal(again, new, equal_nan=True), number
    assert served >= 8


@pytest.mark.parametrize("name", REFILLED)
def test_each_field_that_says_so_can_be_refilled(name):
    sizes = {f"chip.{k}": field.physics.first_try or 0.3 for k, field in REFILLED.items()}
    sizes |= {"chip.cost": {"read_time": 1e-9, "write_time": 0}}
    sizes |= {"chip.synapse.update.pulse.step": 0.01, "chip.synapse.range": 0.5}
    rule = "gradient" if name.startswith("backward") else "node"
    data = np.random.default_rng(SEED).normal(size=(20, 3)), np.arange(20) % 2
    task, learner = {"data": data, "kind": "classes"}, {"sigma": 0.5} if rule == "node" else {}
    one = study(3, 2, rule, learner=learner, task=task, hidden=[3], eta=0.05).replace(sizes)
    size = sizes[f"chip.{name}"]
    other = one.replace({f"chip.{name}": size // 2 if REFILLED[name].is_whole else size / 4})
    lot = RerunLot(one, DIES)
    first = course(lot, 0, 30)
    assert lot.serves(other)
    lot.restart(other, lot.stop)
    again = course(lot, 0, 30)
    assert np.array_equal(again, course(Lot(other, DIES), 0, 30))
    assert not np.array_equal(again, first)
