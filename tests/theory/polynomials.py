"""Polynomials in independent random variables, whose means and products are taken exactly."""

import math
from collections import defaultdict
from functools import cache
from itertools import count, groupby, product

Variable = tuple[str, int]
"""A kind ("normal", "sign" or "weight") and an index. A weight is a symbol, not random."""
Monomial = tuple[Variable, ...]

# Powers of a variable in its orthonormal polynomials, as {degree: coefficient}.
ORTHONORMAL = {
    "normal": {1: {1: 1.0}, 2: {0: 1.0, 2: math.sqrt(2)}, 3: {1: 3.0, 3: math.sqrt(6)}},
    "sign": {1: {1: 1.0}, 2: {0: 1.0}, 3: {1: 1.0}},
}


class Polynomial:
    """Has the arithmetic that NumPy needs to hold it in arrays and multiply them as matrices."""

    def __init__(self, terms: dict[Monomial, float]) -> None:
        self.terms = {monomial: factor for monomial, factor in terms.items() if factor != 0}

    @staticmethod
    def of(value: "Polynomial | float") -> "Polynomial":
        return value if isinstance(value, Polynomial) else Polynomial({(): float(value)})

    def __add__(self, other: "Polynomial | float") -> "Polynomial":
        terms = defaultdict(float, self.terms)
        for monomial, factor in Polynomial.of(other).terms.items():
            terms[monomial] += factor
        return Polynomial(terms)

    def __mul__(self, other: "Polynomial | float") -> "Polynomial":
        terms: dict[Monomial, float] = defaultdict(float)
        for right, right_factor in Polynomial.of(other).terms.items():
            for left, left_factor in self.terms.items():
                terms[tuple(sorted(left + right))] += left_factor * right_factor
        return Polynomial(terms)

    def __sub__(self, other: "Polynomial | float") -> "Polynomial":
        return self + other * -1

    __radd__, __rmul__ = __add__, __mul__

    def orthonormal(self) -> dict[tuple[tuple[int, ...], Monomial], float]:
        """Coefficients by (weights, basis polynomial).

        In this basis the mean is the coefficient of (), and the mean of a product is a dot product.
        """
        terms: dict[tuple[tuple[int, ...], Monomial], float] = defaultdict(float)
        for monomial, factor in self.terms.items():
            weights = tuple(index for kind, index in monomial if kind == "weight")
            for basis, share in _expand(monomial[: len(monomial) - len(weights)]):
                terms[weights, basis] += factor * share
        return terms


@cache
def _expand(monomial: Monomial) -> list[tuple[Monomial, float]]:
    choices = [
        [((name,) * degree, share) for degree, share in ORTHONORMAL[name[0]][len([*run])].items()]
        for name, run in groupby(monomial)
    ]
    return [
        (sum((basis for basis, _ in parts), ()), math.prod(share for _, share in parts))
        for parts in product(*choices)
    ]


class Variables:
    """Hands out variables that are independent of all earlier ones."""

    def __init__(self) -> None:
        self._indices = count()

    def fresh(self, kind: str) -> Polynomial:
        return Polynomial({((kind, next(self._indices)),): 1.0})


def weight(index: int) -> Polynomial:
    return Polynomial({(("weight", index),): 1.0})
