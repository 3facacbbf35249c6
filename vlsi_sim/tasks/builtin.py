"""The data sets that have names."""

from typing import Literal

import numpy as np

from vlsi_sim.errors import InputError
from vlsi_sim.tasks.samples import Samples

Builtin = Literal["digits", "xor", "parity"]

MAX_PARITY_BITS = 16
_BRIGHTEST_PIXEL = 16


def builtin_samples(name: Builtin, inputs: int) -> Samples:
    source = f"task.data = '{name}'"
    needed = {"digits": 64, "xor": 2}.get(name, inputs)
    if inputs != needed:
        raise InputError(f"{source}: has {needed} inputs, but chip.inputs = {inputs}")
    return _digits(source) if name == "digits" else _parity(source, inputs)


def _digits(source: str) -> Samples:
    """Not yet centred, since the mean has to come from the training part."""
    try:
        from sklearn.datasets import load_digits
    except ImportError:
        advice = "Install it with: pip install scikit-learn"
        raise InputError(f"{source}: needs scikit-learn. {advice}") from None
    pixels, digits = load_digits(return_X_y=True)
    labels = digits[:, None].astype(float)
    return Samples(source, pixels / _BRIGHTEST_PIXEL, labels, lambda row, column: source)


def _parity(source: str, bits: int) -> Samples:
    """Every pattern of ±1, in class 1 if it has an odd number of +1."""
    if bits > MAX_PARITY_BITS:
        problem = f"has 2^inputs patterns and takes at most {MAX_PARITY_BITS} inputs"
        raise InputError(f"{source}: {problem}, but chip.inputs = {bits}")
    ones = (np.arange(2**bits)[:, None] >> np.arange(bits)[::-1]) & 1
    labels = ones.sum(axis=1, keepdims=True) % 2.0
    return Samples(source, 2.0 * ones - 1, labels, lambda row, column: source)
