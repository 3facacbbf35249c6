"""What a chip is asked to learn."""

from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from vlsi_sim.devices import Chip
from vlsi_sim.devices.component import Component
from vlsi_sim.devices.neuron import Activation
from vlsi_sim.devices.values import Count, Flag, Matrices, Matrix, NonNegative, Spreads
from vlsi_sim.errors import FieldError
from vlsi_sim.tasks.dataset import Dataset


class Task(Component):
    """Imitating a teacher network on Gaussian inputs, or fitting a data set."""

    teacher_std: NonNegative | None = Field(
        None, description="Standard deviation of the teacher's weights; 1/√fan-in by default"
    )
    teacher_weights: Matrices | None = Field(None, description="A given teacher, not a random one")
    teacher_hidden: tuple[Count, ...] | None = Field(
        None, description="The teacher's hidden widths; the chip's by default"
    )
    teacher_activation: Activation | None = Field(
        None, description="The activation of every teacher layer; the chip's by default"
    )
    shared_teacher: Flag = Field(False, description="Gives all dies one teacher")
    input_std: Spreads = Field(1.0, description="Standard deviation of all inputs, or of each")
    input_covariance: Matrix | None = Field(None, description="Σ, in place of input_std")
    label_noise: NonNegative = Field(0.0, description="Standard deviation of noise on the target")
    test_patterns: Count = Field(
        100, le=10**6, description="Inputs per measurement, where the error has no formula"
    )
    data: None = Field(None, description="A data set, in place of the teacher")
    order: Literal["random", "cyclic"] = Field("random", description="Of a data set's patterns")

    @model_validator(mode="after")
    def _check_inputs(self) -> Self:
        if (
            self.input_std if isinstance(self.input_std, float) else np.min(self.input_std)
        ) < 1e-15:
            raise FieldError("input_std", self.input_std, "must be above 0 (at least 1e-15)")
        if self.input_covariance is None:
            return self
        if self.input_std != 1:
            raise FieldError("input_std", self.input_std, "cannot be given with input_covariance")
        if not _is_covariance(np.array(self.input_covariance)):
            problem = "must be square, symmetric and positive definite"
            raise FieldError("input_covariance", self.input_covariance, problem)
        return self

    def covariance(self, inputs: int) -> NDArray[np.float64]:
        """Σ, the covariance of a teacher's inputs."""
        if self.input_covariance is not None:
            return np.array(self.input_covariance)
        return np.diag(np.broadcast_to(np.square(self.input_std), inputs))

    def teacher_widths(self, chip: Chip) -> tuple[int, ...]:
        hidden = chip.hidden if self.teacher_hidden is None else self.teacher_hidden
        return (chip.inputs, *hidden, chip.outputs)

    def teacher_activations(self, chip: Chip) -> list[Activation]:
        """A teacher of another depth repeats the chip's first activation before its last."""
        depth = len(self.teacher_widths(chip)) - 1
        if self.teacher_activation is not None:
            return [self.teacher_activation] * depth
        own = [chip.layer(index).neuron.activation for index in range(chip.depth)]
        return own if depth == chip.depth else [own[0]] * (depth - 1) + [own[-1]]

    def dataset(self, chip: Chip) -> Dataset | None:
        """The patterns to learn, or None for a teacher."""
        return None


def _is_covariance(matrix: NDArray[np.float64]) -> bool:
    if matrix.shape[0] != matrix.shape[1]:
        return False
    symmetric = np.abs(matrix - matrix.T).max() <= 1e-12 * np.abs(matrix).max()
    eigenvalues = np.linalg.eigvalsh(matrix)
    return bool(symmetric and eigenvalues[0] > 1e-14 * eigenvalues[-1])
