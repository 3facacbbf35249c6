"""Jumps a linear recursion to any step by repeated squaring."""

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.theory.die import Array, Numbers

Steps = NDArray[np.int64]


def advance(change: Array, state: Array, steps: Steps, rate: Numbers) -> Array:
    """(I + change)ᵗ·state, with one column for each t. Leading axes hold separate recursions.

    Until the slowest mode, of the given rate, has had time to decay, only the difference from I
    is squared, since I + change would round the change away. After that the power itself is
    squared, since the difference would round away what is left.
    """
    states = np.repeat(state[..., None], len(steps), axis=-1)
    identity = np.eye(state.shape[-1])
    rates = np.abs(np.asarray(rate))[..., None, None]
    power, has_decayed = change, np.zeros(rates.shape, dtype=bool)
    with np.errstate(over="ignore", invalid="ignore"):
        for bit in range(int(steps.max(initial=0)).bit_length()):
            decays_now = ~has_decayed & (rates * 2.0**bit >= 1)
            power, has_decayed = power + decays_now * identity, has_decayed | decays_now
            chosen = (steps >> bit) & 1 == 1
            before = states[..., chosen]
            states[..., chosen] = power @ before + np.where(has_decayed, 0.0, before)
            power = power @ power + np.where(has_decayed, 0.0, 2 * power)
    return states


def overflow_as_infinity(errors: Array) -> Array:
    """Divergence overflows to NaN or either infinity, and full decay may round to below 0."""
    return np.where(np.isfinite(errors), np.maximum(errors, 0.0), np.inf)
