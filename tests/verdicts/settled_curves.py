"""Curves of dies that have settled, with noise as slow as a twentieth of the run."""

from functools import cache

import numpy as np

SLOWEST = 0.05
POLES = 4.0 ** -np.arange(6)
"""The time constants of a flicker noise, in run lengths."""


def _smoothed(lag, pole):
    return pole * (pole * np.exp(-lag / pole) - SLOWEST * np.exp(-lag / SLOWEST)) / (pole - SLOWEST)


CORRELATIONS = {
    "slow": lambda lag: np.exp(-lag / SLOWEST),
    "momentum": lambda lag: (1 + 2 * lag / SLOWEST) * np.exp(-2 * lag / SLOWEST),
    "flicker": lambda lag: sum(np.exp(-lag / pole) for pole in POLES),
    "smoothed flicker": lambda lag: sum(_smoothed(lag, pole) / (pole + SLOWEST) for pole in POLES),
}
# Each gives the error from a noise x of unit variance, at shares t of the run.
KINDS = {
    "many outputs": ("slow", lambda x, t: np.exp(0.3 * x)),
    "one output": ("slow", lambda x, t: x**2),
    "one output with a bias": ("slow", lambda x, t: (x + 3) ** 2),
    "quantised": ("slow", lambda x, t: np.round(0.6 * x + 0.3) ** 2 + 0.1),
    "plateau": ("slow", lambda x, t: np.expm1(-t / SLOWEST) ** 2 * np.exp(0.02 * x)),
    "cyclic": ("slow", lambda x, t: np.exp(0.05 * x + 0.3 * np.sin(2 * np.pi * 5.3 * t))),
    "momentum": ("momentum", lambda x, t: np.exp(0.3 * x)),
    "flicker": ("flicker", lambda x, t: np.exp(0.3 * x)),
    "smoothed flicker": ("smoothed flicker", lambda x, t: np.exp(0.3 * x)),
}


@cache
def _mixing(noise, points):
    shares = np.linspace(0, 1, points)
    correlation = CORRELATIONS[noise]
    return np.linalg.cholesky(correlation(np.abs(shares[:, None] - shares)) / correlation(0)).T


def settled_curves(kind, dies, random, intervals=48):
    """The steps, and each die's error at them."""
    noise, error = KINDS[kind]
    x = random.standard_normal((dies, intervals + 1)) @ _mixing(noise, intervals + 1)
    return 100 * np.arange(intervals + 1), error(x, np.linspace(0, 1, intervals + 1))
