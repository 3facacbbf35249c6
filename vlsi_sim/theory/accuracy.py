"""How the theory gives up on a number that is beyond float64, rather than give a wrong one."""

import numpy as np


class UnsolvedError(ArithmeticError):
    """An answer could not be brought to full accuracy, so there is none."""


FAILURES = (ArithmeticError, np.linalg.LinAlgError)
"""What a solver raises when it has no answer."""


def strictly() -> np.errstate:
    """Makes an overflow one of the `FAILURES`. Left alone, it would pass for divergence."""
    return np.errstate(over="raise", invalid="raise", divide="raise", under="ignore")
