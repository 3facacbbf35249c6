"""The engine with every bound tested. A process has one mode, so these run in another."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.engine.bench import study
from vlsi_sim.engine.kernels.arithmetic.rows import SignalRows
from vlsi_sim.engine.lot import Lot
from vlsi_sim.engine.machine.blocks import Packed
from vlsi_sim.engine.machine.options import CHECKED

PART = (
    "engine/test_checked.py",
    "engine/test_transcription.py",
    "engine/test_lanes.py",
    "extending/test_steps.py",
)


@pytest.mark.skipif(CHECKED, reason="this is that process")
@pytest.mark.slow
def test_the_random_chips_stay_within_their_bounds():
    tests = Path(__file__).parent.parent
    command = [sys.executable, "-m", "pytest", "-x", "-p", "no:cacheprovider", *PART]
    environment = os.environ | {"VLSI_SIM_CHECKED": "1"}
    done = subprocess.run(command, cwd=tests, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def without_its_last(array):
    if isinstance(array, SignalRows):
        return replace(array, values=array.values[:, :-1])
    return array[:, :-1]


def with_first_layer(die, name):
    layer = die.layers[0]
    shortened = replace(layer, **{name: without_its_last(getattr(layer, name))})
    return replace(die, layers=[shortened, *die.layers[1:]])


@pytest.mark.skipif(not CHECKED, reason="needs VLSI_SIM_CHECKED=1")
@pytest.mark.parametrize(
    "miswire",
    [
        lambda die: with_first_layer(die, "weights"),
        lambda die: with_first_layer(die, "presynaptic"),
        lambda die: replace(die, step=without_its_last(die.step)),
        lambda die: replace(die, network=replace(die.network, layers=die.network.layers[:1])),
    ],
    ids=["part", "lanes", "element", "list"],
)
def test_an_access_out_of_bounds_raises(miswire):
    # With f on, the inputs are copied to `presynaptic`.
    lot = Lot(study(8, 4, hidden=[4], eligibility={"input": {"noise": 0.01}}), [0])
    lot.advance(1)
    lot.wiring.packed = Packed(miswire(lot.wiring.die), 1)
    with pytest.raises(IndexError):
        lot.advance(2)
