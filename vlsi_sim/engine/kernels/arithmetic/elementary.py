"""Branch-free logarithm, sine, cosine and exponential. Calls to libm would not vectorise."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from vlsi_sim.engine.machine.lanes import multiply_add, polynomial
from vlsi_sim.engine.machine.options import inlined

_LN2 = math.log(2)
_ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))


def _series(coefficients: list[float], precision: type) -> tuple[np.floating, ...]:
    return tuple(precision(coefficient) for coefficient in reversed(coefficients))


def _fit32(function: Callable[[Any], Any], degree: int, *span: float) -> tuple[np.floating, ...]:
    """A polynomial through Chebyshev points, which takes fewer terms than a Taylor series."""
    fit = Chebyshev.interpolate(function, degree, span)
    return _series(list(fit.convert(kind=Polynomial).coef), np.float32)


_LOG = _fit32(lambda f: np.log1p(f) / f, 8, 0.5**0.5 - 1, 2**0.5 - 1)
_SINE = _fit32(lambda square: np.sinc(np.sqrt(square) / math.pi), 4, 0, math.pi**2 / 4)
_COSINE = _fit32(lambda square: np.cos(np.sqrt(square)), 4, 0, math.pi**2 / 4)
_PADE = [math.comb(6, n) / math.perm(12, n) for n in range(7)]
"""P(r), where eʳ = P(r)/P(−r) to 10⁻¹⁸ for r within ±½·ln 2."""
_EVEN, _ODD = _series(_PADE[::2], np.float64), _series(_PADE[1::2], np.float64)


@inlined
def log32(x: np.float32) -> np.floating:
    """ln x to single precision, from x = 2^exponent·(1 + f) with 1 + f between √½ and √2."""
    bits = np.float32(x).view(np.int32)
    exponent = np.int32(np.int32(bits - _ROOT_HALF_BITS) >> 23)
    f = np.int32(bits - (exponent << 23)).view(np.float32) - np.float32(1)
    return np.float32(multiply_add(f, polynomial(_LOG, f), np.float32(exponent) * np.float32(_LN2)))


@inlined
def sine_cosine32(angle: np.float32) -> tuple[np.floating, np.floating]:
    """The sine and cosine to single precision, for an angle within ±π/2."""
    square = angle * angle
    return angle * polynomial(_SINE, square), polynomial(_COSINE, square)


@inlined
def exponential(x: float) -> tuple[float, float, float]:
    """eˣ as power·(even + odd)/(even − odd), to double precision, for |x| up to 700.

    The caller has a division of its own to make, which then serves both.
    """
    doublings = np.floor(multiply_add(x, 1 / _LN2, 0.5))
    rest = multiply_add(doublings, -_LN2, x)
    power = np.int64((np.int64(np.int32(doublings)) + 1023) << 52).view(np.float64)
    return float(power), polynomial(_EVEN, rest * rest), rest * polynomial(_ODD, rest * rest)
