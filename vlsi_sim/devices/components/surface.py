"""What a real multiplier gives for each weight and input, and how that varies from cell to cell."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.physics import Effect, Plain
from vlsi_sim.devices.schema.values import Matrix, NonNegative, Number, matrices
from vlsi_sim.errors import FieldError, plural
from vlsi_sim.support.statistics import Array

HIGHEST_DEGREE = 15
MEASURED = ("source", "library", "output_scale", "fit_error", "mean", "components", "samples")
"""The fields that a fit fills in."""
SURFACE = Effect("forward", worse=None, why="is a measured multiplier, and is not linear")


def _some_matrices(given: Any) -> Any:
    return () if isinstance(given, list | tuple) and not given else matrices(given)


def _some_rows(given: Any) -> Any:
    return _some_matrices(given)[0] if _some_matrices(given) else ()


Rows = tuple[tuple[float, ...], ...]


class Surface(Component):
    """A multiplier's measured output for each weight and input, and its spread over cells.

    S(ŵ, u) = Σ c[i][j]·Tᵢ(ŵ)·Tⱼ(u), with both arguments held within ±1.

    Sample k has c = mean + Σ samples[k][n]·components[n]. Each cell is one of the samples,
    with its departure from their mean stretched at random, so that the tails go on beyond them.
    """

    indivisible: ClassVar[bool] = True
    is_table = False
    shown_whole = True

    mean: Plain[Matrix] = Field(
        description="The mean cell's Chebyshev coefficients, as a square of 2 to 16 rows; [[0, "
        "0], [0, 1]] is the ideal product"
    )
    components: Plain[Annotated[tuple[Rows, ...], BeforeValidator(_some_matrices)]] = Field(
        (), description="The ways in which cells differ, each shaped like `mean`"
    )
    samples: Plain[Annotated[Rows, BeforeValidator(_some_rows)]] = Field(
        (), description="For each Monte Carlo sample, how much of each component it has"
    )
    nonlinearity: Annotated[NonNegative, Effect(ideal=0.0, first_try=1.0)] = Field(
        1.0, description="Multiplies what a gain and offsets leave unexplained of the mean cell"
    )
    mismatch: Annotated[NonNegative, Effect(ideal=0.0, first_try=1.0)] = Field(
        1.0,
        description="Multiplies each sample's departure from the mean cell; four times the area "
        "is about 0.5",
    )
    order: Plain[Literal["random", "given"]] = Field(
        "random",
        description="Whether cells draw their samples, or take them unstretched, row by row, on "
        "every die",
    )
    output_scale: Plain[Number | None] = Field(
        None,
        description="The measured output, such as amperes, that S = 1 stands for; negative if it "
        "inverts",
    )
    fit_error: Plain[NonNegative] = Field(
        0.0,
        description="The rms by which S misses the measured cell. It is not simulated, so "
        "sign-off doubts a poor fit",
    )
    source: Plain[str] = Field("", description="Where the samples came from")
    library: Plain[str] = Field(
        "", description="The transistor models behind them. A die stays among corners that share it"
    )

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        shape = np.shape(self.mean)
        if shape[0] != shape[1] or not 1 <= self.degree <= HIGHEST_DEGREE:
            problem = f"must be square, with 2 to {HIGHEST_DEGREE + 1} rows, but has shape {shape}"
            raise FieldError("mean", self.mean, problem)
        if any((len(each), len(each[0])) != shape for each in self.components):
            raise FieldError("components", self.components, f"must each have the shape {shape}")
        if (len(self.samples[0]) if self.samples else 0) != len(self.components):
            problem = f"must have rows of {plural(len(self.components), 'number')}, one a component"
            raise FieldError("samples", self.samples, problem)
        if self.output_scale == 0:
            raise FieldError("output_scale", self.output_scale, "cannot be 0")
        return self

    @property
    def degree(self) -> int:
        return len(self.mean) - 1

    @property
    def sample_count(self) -> int:
        return len(self.samples) or 1

    @property
    def is_drawn(self) -> bool:
        """Whether the samples stand for a population, from which each die draws other cells."""
        return self.order == "random" and self.sample_count > 1 and self.mismatch > 0

    def coefficients(self) -> Array:
        """The scaled Chebyshev coefficients, by sample, weight's order and input's order."""
        mean = np.array(self.mean)
        plane = bilinear_part(mean)
        cell = plane + self.nonlinearity * (mean - plane)
        if not self.samples:
            return np.asarray(cell[None])
        return np.asarray(cell + self.mismatch * np.tensordot(self.samples, self.components, 1))

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        yield from (("degree", self.degree), ("sample_count", self.sample_count))
        tables = ("mean", "components", "samples", "output_scale", "fit_error")
        yield from ((name, value) for name, value in super().__repr_args__() if name not in tables)

    def __str__(self) -> str:
        factors = {"nonlinearity": self.nonlinearity, "mismatch": self.mismatch}
        scaled = [f", {name} × {factor:g}" for name, factor in factors.items() if factor != 1]
        return f"{plural(self.sample_count, 'sample')} of degree {self.degree}{''.join(scaled)}"


def bilinear_part(coefficients: Array) -> Array:
    """The nearest a + b·ŵ + c·u + gain·ŵ·u over the whole square, as coefficients of that shape."""
    from numpy.polynomial import chebyshev, legendre

    terms = coefficients.shape[-1]
    x, weights = legendre.leggauss(terms)
    projection = np.zeros((terms, terms))
    projection[:2] = np.array([weights / 2, 1.5 * weights * x]) @ chebyshev.chebvander(x, terms - 1)
    return np.asarray(projection @ coefficients @ projection.T)
