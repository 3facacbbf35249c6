"""What a chip is asked to learn."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from vlsi_sim.devices import Chip
from vlsi_sim.devices.components.neuron import Activation
from vlsi_sim.devices.schema.array_files import FROM_FILE
from vlsi_sim.devices.schema.physics import Effect, Plain
from vlsi_sim.devices.schema.values import (
    Count,
    Flag,
    Index,
    Matrices,
    Matrix,
    NonNegative,
    Spreads,
    vector,
)
from vlsi_sim.devices.shape import NetworkShape
from vlsi_sim.errors import FieldError, InputError
from vlsi_sim.findings import doubt
from vlsi_sim.tasks.arrays import Arrays
from vlsi_sim.tasks.dataset import Dataset
from vlsi_sim.tasks.files import DATA_FIELDS, TableText, read_data
from vlsi_sim.tasks.loss import COST, LOSSES, Loss
from vlsi_sim.tasks.plant import AnyPlant
from vlsi_sim.tasks.preparation import prepare
from vlsi_sim.tasks.settings import DataSettings
from vlsi_sim.tasks.source import (
    SINGULAR,
    DataSource,
    Gaussian,
    PlantSource,
    Source,
    Teacher,
    TeacherSource,
)
from vlsi_sim.weights.given import TEACHER

_FOR_BOTH = ("label_noise", "output_weights", "repeat", "washout", "forcing")
"""The fields of `Task` itself that a data set uses as a teacher does."""


def _output_weights(given: Any) -> Any:
    weights = vector(given)
    if np.min(weights) < 0 or not np.any(weights):
        raise ValueError("must be 0 or more, and not all 0")
    return weights


OutputWeights = Annotated[tuple[float, ...], BeforeValidator(_output_weights)]


class Task(DataSettings):
    """What a chip learns: a teacher on Gaussian inputs, a data set, or a plant's cost."""

    plant: Plain[AnyPlant | None] = Field(
        None, description="A user's own inputs and cost, in place of a teacher or data"
    )
    teacher_std: Plain[NonNegative | None] = Field(
        None, description="Standard deviation of the teacher's weights; 1/√fan-in by default"
    )
    teacher_weights: Plain[Annotated[Matrices, TEACHER] | None] = Field(
        None,
        description="A given teacher, without biases: matrices, a state_dict, or an NPZ or "
        "safetensors file",
    )
    teacher_hidden: Plain[tuple[Count, ...] | None] = Field(
        None, description="The teacher's hidden widths; the chip's by default"
    )
    teacher_activation: Plain[Activation | None] = Field(
        None, description="The activation of every teacher layer; the chip's by default"
    )
    teacher_drift: Annotated[
        NonNegative, Effect("learning", linear=True, adds=True, first_try=1e-4)
    ] = Field(
        0.0,
        description="q: the rms step that each teacher weight takes after every update",
    )
    shared_teacher: Plain[Flag] = Field(False, description="Gives all dies one teacher")
    input_std: Plain[Annotated[Spreads, FROM_FILE]] = Field(
        1.0, description="Standard deviation of all inputs, or of each"
    )
    input_covariance: Plain[Annotated[Matrix, FROM_FILE] | None] = Field(
        None, description="Σ, in place of input_std"
    )
    label_noise: Annotated[NonNegative, Effect("learning", linear=True, adds=True)] = Field(
        0.0, description="Standard deviation of noise on the training targets, a data set's too"
    )
    output_weights: Annotated[
        OutputWeights | None, Effect(chosen=True, worse=None, linear=True)
    ] = Field(None, description="cᵢ: multiplies each output's share of E; 0 leaves an output free")
    washout: Plain[Index] = Field(0, description="The first time steps, which E leaves out")
    forcing: Plain[NonNegative] = Field(
        0.0, description="λ: adds λ·(target − output of the step before) to the last layer's sums"
    )
    repeat: Plain[Count] = Field(
        1, description="K: how many times in a row each pattern is shown, with new noise each time"
    )
    test_patterns: Plain[Annotated[Count, Field(le=10**6)]] = Field(
        100, description="Inputs per measurement, where the error has no formula"
    )

    @model_validator(mode="after")
    def _check_inputs(self) -> Self:
        if np.max(self.input_std) < 1e-15:
            raise FieldError("input_std", self.input_std, "must be above 0 for some input")
        if self.input_covariance is None:
            return self
        if self.input_std != 1:
            raise FieldError("input_std", self.input_std, "cannot be given with input_covariance")
        if not _is_covariance(np.array(self.input_covariance)):
            problem = "must be square, symmetric and positive semidefinite, and not all 0"
            raise FieldError("input_covariance", self.input_covariance, problem)
        return self

    @model_validator(mode="after")
    def _check_plant(self) -> Self:
        if self.plant is not None and self.data is not None:
            raise FieldError("plant", self.plant, "cannot be given with `data`. Leave one out")
        return self

    @model_validator(mode="after")
    def _check_time(self) -> Self:
        for name in ("washout", "forcing"):
            if (value := getattr(self, name)) and self.length is None:
                raise FieldError(name, value, "needs task.length: the time steps of a sequence")
            if value and self.plant is not None:
                raise FieldError(name, value, "needs targets, and task.plant has its own cost")
        if self.length and self.washout >= self.length:
            problem = f"leaves none of the {self.length:,} time steps of task.length to be judged"
            raise FieldError("washout", self.washout, problem)
        if self.length and self.drop_missing:
            raise FieldError("drop_missing", True, "would leave gaps in time. Fill the values in")
        return self

    @model_validator(mode="after")
    def _check_loss(self) -> Self:
        if not self.judged_by.takes_logits:
            return self
        if self.data is None or self.kind == "regression":
            cause = "a teacher" if self.data is None else "kind 'regression'"
            raise FieldError(
                "loss", self.loss, f"needs a data set with classes, and {cause} has none"
            )
        if self.label_noise:
            problem = (
                "is added to a target's value, which a class under cross-entropy does not have"
            )
            raise FieldError("label_noise", self.label_noise, problem)
        if self.output_weights:
            problem = "needs a sum over the outputs, which cross-entropy is not"
            raise FieldError("output_weights", self.output_weights, problem)
        return self

    @property
    def judged_by(self) -> Loss:
        """What E is: the `loss`, or a plant's cost."""
        return LOSSES[self.loss] if self.plant is None else COST

    def judged_targets(self, targets: NDArray[np.float64]) -> NDArray[np.float64]:
        """The targets of some patterns that count in E, one a row."""
        in_time = targets.ndim > 2
        return targets[:, self.washout :].reshape(-1, targets.shape[-1]) if in_time else targets

    def covariance(self, inputs: int) -> NDArray[np.float64]:
        """Σ, the covariance of a teacher's inputs."""
        return Gaussian(inputs, self.input_std, self.input_covariance).covariance

    def teacher_shapes(self, chip: Chip) -> NetworkShape:
        """The chip's layers without their biases, unless the teacher has widths of its own."""
        if self.teacher_hidden is None:
            return chip.shapes.without_bias
        inputs, outputs = chip.shapes[0].input_size, chip.shapes[-1].output_size
        return NetworkShape.dense((inputs, *self.teacher_hidden, outputs))

    def teacher_activations(self, chip: Chip) -> list[Activation]:
        """Each teacher layer's φ. At another depth, the chip's first repeats before its last."""
        depth = len(self.teacher_shapes(chip))
        if self.teacher_activation is not None:
            return [self.teacher_activation] * depth
        own = [chip.layer(index).neuron.activation for index in range(chip.depth)]
        return own if depth == chip.depth else [own[0]] * (depth - 1) + [own[-1]]

    def source(self, chip: Chip, is_pretrained: bool = False) -> Source:
        """What it offers this chip: patterns, targets and a loss.

        Weights that were trained on `dataset(chip).train` keep that split, since any other would
        test them on patterns that they have learnt.
        """
        loss = self.judged_by
        if self.plant is not None:
            return PlantSource(loss, self.plant, chip.shapes[0].input_size)
        if self.data is not None:
            return DataSource(loss, partial(self._prepared, chip), is_pretrained)
        teacher = Teacher(
            self.teacher_shapes(chip),
            self.teacher_activations(chip),
            self.teacher_weights,
            self.teacher_std,
            is_shared=self.shared_teacher or self.teacher_weights is not None,
        )
        inputs = Gaussian(chip.shapes[0].input_size, self.input_std, self.input_covariance)
        return TeacherSource(loss, inputs, teacher)

    def dataset(self, chip: Chip) -> Dataset | None:
        """The patterns to learn, or None for a teacher. The arrays are read-only.

        Where each die has its own split, this is the one that `split_seed = 0` gives.
        """
        return None if self.data is None else self._prepared(chip)

    def _prepared(self, chip: Chip) -> Dataset:
        neuron = chip.layer(chip.depth - 1).neuron
        inputs, outputs = chip.shapes[0].input_size, chip.shapes[-1].output_size
        task = self.self_contained()
        if isinstance(task.data, Arrays):
            task.data.check_fits(chip.shapes, self.length)
        if isinstance(task.test_data, Arrays):
            task.test_data.as_test_data().check_fits(chip.shapes, self.length)
        channels = chip.shapes[0].inputs[0] if chip.shapes[0].window else None
        dataset = prepare(task, inputs, outputs, neuron.activation, neuron.range, channels)
        if self.forcing and dataset.train.y.ndim == 2:
            raise InputError(
                f"task.forcing = {self.forcing:g}: needs a target for every time step, and "
                "task.data has one for each pattern"
            )
        unread = task.data._unread_tests if isinstance(task.data, Arrays) else ()
        if unread and self.test_data is None and self.test_fraction is None:
            message = (
                f"task.data: {', '.join(unread)} not used, so the training set is judged. Only x "
                "and y are read. Give a file as task.test_data, or task.test_fraction"
            )
            found = doubt("unused-arrays", "task.data", message)
            return replace(dataset, findings=(*dataset.findings, found))
        return dataset

    def self_contained(self) -> Self:
        """An equivalent task that holds what its file holds now, for use on another machine."""
        files = {name: getattr(self, name) for name in DATA_FIELDS}
        read = {name: read_data(path) for name, path in files.items() if isinstance(path, Path)}
        for labels, data in (("labels", "data"), ("test_labels", "test_data")):
            if isinstance(read.get(labels), Arrays):
                raise InputError(f"{files[labels]}: holds inputs too, so give it as task.{data}")
        return self.model_copy(update=read) if read else self

    def data_digest(self) -> str | None:
        """A digest of the data's content, wherever it lies. A named data set gives its name."""
        task = self.self_contained()
        sources = filter(None, (getattr(task, name) for name in DATA_FIELDS))
        return "".join(each if isinstance(each, str) else each.digest for each in sources) or None

    def unused_settings(self) -> dict[str, str]:
        """Paths that have no effect, each with the choice that makes it so."""
        for_data = DataSettings.model_fields
        if self.plant is not None:
            used = ("plant", "test_patterns", "length")
            return {f"task.{name}": "a plant" for name in Task.model_fields if name not in used}
        if self.data is None:
            return {
                f"task.{name}": "a teacher"
                for name in for_data
                if name not in ("data", "loss", "length")
            }
        for_teacher = [name for name in Task.model_fields if name not in (*for_data, *_FOR_BOTH)]
        unused = dict.fromkeys(for_teacher, "a data set")
        if not self.reads_table:
            for_table = ("input_columns", "target_columns", "table", "labels", "drop_missing")
            unused |= dict.fromkeys(for_table, "data that is not a table")
        if not self.held_out:
            unused["split_seed"] = "test_fraction 0" if self.test_data is None else "test_data"
        if not isinstance(self.test_data, TableText | Path):
            unused["test_labels"] = "a test set that is not a table"
        if self.kind == "regression":
            unused["coding"] = "kind 'regression'"
        if LOSSES[self.loss].takes_logits:
            unused["coding"] = f"loss '{self.loss}'"
        return {f"task.{name}": cause for name, cause in unused.items()}


def _is_covariance(matrix: NDArray[np.float64]) -> bool:
    if matrix.shape[0] != matrix.shape[1]:
        return False
    symmetric = np.abs(matrix - matrix.T).max() <= 1e-12 * np.abs(matrix).max()
    eigenvalues = np.linalg.eigvalsh(matrix)
    return bool(symmetric and eigenvalues[0] > -SINGULAR * eigenvalues[-1] and eigenvalues[-1] > 0)
