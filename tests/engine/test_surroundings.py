"""What the engine does where Numba or SciPy is not as it expects."""

import ctypes
import subprocess
import sys

import numpy as np
import pytest
from numba.core import config

import vlsi_sim as vs
from tests.engine.bench import flat, study, trained
from vlsi_sim.engine import entry
from vlsi_sim.engine.assembly import signals
from vlsi_sim.engine.machine.apart import PARTS

LONG, DOUBLE = ctypes.POINTER(ctypes.c_int64), ctypes.POINTER(ctypes.c_double)


@ctypes.CFUNCTYPE(None, LONG, DOUBLE, DOUBLE, LONG)
def dscal_of_64_bits(length, factor, values, step):
    for k in range(length[0]):
        values[k * step[0]] *= factor[0]


def test_a_blas_of_64_bit_integers_is_never_called(monkeypatch):
    described, calls = study(50, 40, learner={"batch": 8}), []
    dgemm = ctypes.CFUNCTYPE(None)(lambda: calls.append("dgemm"))
    expected = flat(trained(described, 3).weights)
    assert signals.patterns_at_a_time(described, 8) == 8

    def address(module, name):
        return ctypes.cast({"dscal": dscal_of_64_bits, "dgemm": dgemm}[name], ctypes.c_void_p).value

    monkeypatch.setattr(signals, "get_cython_function_address", address)
    monkeypatch.setattr(signals, "_dgemm", signals._dgemm.__wrapped__)
    np.testing.assert_allclose(flat(trained(described, 3).weights), expected, atol=1e-13)
    assert not calls


@pytest.mark.slow
def test_with_numba_switched_off_the_command_says_so(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    command = [sys.executable, "-m", "vlsi_sim", "simulate", "examples/small.toml"]
    done = subprocess.run(command, capture_output=True, text=True)
    monkeypatch.undo()
    config.reload_config()
    assert done.returncode == 2
    assert "NUMBA_DISABLE_JIT" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_part_that_fails_to_load_raises_why_and_is_tried_again(monkeypatch):
    described = study(3, 2, run={"steps": 5, "dies": 1})
    expected, load = vs.simulate(described).error, entry._loaded

    def without_parts(function, *others):
        if any(function is each.function for each in PARTS.values()):
            raise MemoryError
        return load(function, *others)

    for part in PARTS.values():
        part.code.value = None
    dies = vs.fabricate(described)
    monkeypatch.setattr(entry, "_loaded", without_parts)
    with pytest.raises(MemoryError):
        vs.simulate(described)
    with pytest.raises(MemoryError):
        dies.train(5)
    monkeypatch.undo()
    with pytest.raises(vs.InputError, match="Fabricate them again"):
        dies.train(5)
    np.testing.assert_array_equal(vs.simulate(described).error, expected)
