"""A whole chip: its size, its periphery and its layers."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self, cast

from pydantic import (
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from vlsi_sim.devices.catalogue import catalogue_files, read_chip_table
from vlsi_sim.devices.components.array import Array
from vlsi_sim.devices.components.backward import OptionalBackward
from vlsi_sim.devices.components.converter import Driver
from vlsi_sim.devices.components.convolution import Convolution
from vlsi_sim.devices.components.cost import Cost
from vlsi_sim.devices.components.curve import Curve
from vlsi_sim.devices.components.learning_circuit import (
    Eligibility,
    Perturbation,
    Readout,
    Stimulus,
)
from vlsi_sim.devices.components.neuron import Neuron
from vlsi_sim.devices.components.synapse import Synapse
from vlsi_sim.devices.components.update import Pulse, Update
from vlsi_sim.devices.layer import Layer, Mask, as_in_a_layer
from vlsi_sim.devices.layer_curves import with_layer_curves, without_layer_curves
from vlsi_sim.devices.layer_tables import LAST, LayerTables, by_name
from vlsi_sim.devices.recorded import RESOLVED, as_designed, holds_capacitor_effects
from vlsi_sim.devices.schema.array_files import names_a_file
from vlsi_sim.devices.schema.component import ABSENT, Component, overlay
from vlsi_sim.devices.schema.physics import Plain
from vlsi_sim.devices.schema.refusal import explain
from vlsi_sim.devices.schema.values import Count, Flag, is_list, located
from vlsi_sim.devices.shape import LayerShape, NetworkShape
from vlsi_sim.errors import FieldError, InputError, suggest

MOST_BASES = 20
MOST_HIDDEN = 1000


def _inputs(given: Any) -> Any:
    """A number, or a shape. The union's own faults would name both kinds for one slip."""
    sizes = [_COUNT.validate_python(each) for each in (given if is_list(given) else [given])]
    if len(sizes) not in (1, 2, 3):
        raise ValueError("must be a number, or the channels and one or two axes, as in [1, 28, 28]")
    return tuple(sizes) if len(sizes) > 1 else sizes[0]


_COUNT = TypeAdapter(Count)
Inputs = Annotated[Count | tuple[Count, ...], BeforeValidator(_inputs)]


class Chip(Component):
    """A network of imperfect devices. With no imperfection given, it is ideal."""

    inputs: Plain[Inputs] = Field(
        description="N: the number of inputs, or [channels, one or two axes]"
    )
    outputs: Plain[Count] = Field(description="M: the number of outputs")
    hidden: Plain[tuple[Count, ...]] = Field(
        (), max_length=MOST_HIDDEN, description="The neurons, or channels, of each hidden layer"
    )
    bias: Plain[Flag] = Field(
        False,
        description="Gives each neuron one more synapse, the last column of the weights, on an "
        "input of exactly 1 that passes no driver",
    )
    base: Plain[str | None] = Field(
        None,
        description="Catalogue name or chip file to start from, relative to the file that names "
        "it. A base can have a base",
    )
    stimulus: Stimulus = Field(Stimulus(), description="Tensors a and c")
    driver: Driver = Field(Driver(), description="Presents the inputs")
    synapse: Synapse = as_in_a_layer("synapse")
    array: Array = as_in_a_layer("array")
    neuron: Neuron = as_in_a_layer("neuron")
    perturbation: Perturbation = as_in_a_layer("perturbation")
    readout: Readout = Field(Readout(), description="Measures the error difference; tensor d")
    eligibility: Eligibility = as_in_a_layer("eligibility")
    backward: OptionalBackward = as_in_a_layer("backward")
    convolution: Convolution | None = as_in_a_layer("convolution")
    recurrent: Plain[Flag] = as_in_a_layer("recurrent")
    mask: Plain[Mask | None] = as_in_a_layer("mask")
    cost: Cost = Field(Cost(), description="Time, energy and area")
    layers: tuple[Layer, ...] = Field(
        (),
        description="Overrides for single layers: from 0, or `last`, which lies over the same "
        "layer's number",
    )

    # The fields hold what results from `base` and `layers`. A change starts from what was
    # written instead, so that it reaches whatever inherits it.
    _written: dict[str, Any] = PrivateAttr()
    _base_layers: LayerTables = PrivateAttr(LayerTables())
    _shapes: NetworkShape | None = PrivateAttr(None)

    @model_validator(mode="wrap")
    @classmethod
    def _inherit(
        cls, given: Any, validate: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        if not isinstance(given, Mapping):
            return validate(given)
        written = as_designed(given)
        if written.get("layers"):
            written["layers"] = without_layer_curves(by_name(written["layers"]))
        if written.get("base") in (None, ABSENT):
            chip = validate(written)
        else:
            name, path = _find_base(written["base"], info)
            written["base"] = name or path
            settings, inherited = _load_base(path, info)
            layers = inherited.under(written.get("layers", {}))
            chip = validate(overlay(settings, written) | {"base": name, "layers": layers})
            chip._base_layers = inherited
        inherits = "base" in written or "layers" in written
        may_misfit = any(each.convolution or each.mask for each in chip.layers or (chip,))
        if may_misfit and "bases" not in (info.context or {}):  # A base may leave its size open.
            chip._shapes = chip._find_shapes()
        chip._written = _snapshot(written, chip) if inherits else Component.written(chip)
        return chip

    @field_validator("layers", mode="before")
    @classmethod
    def _apply_overrides(cls, given: Any, info: ValidationInfo) -> Any:
        if not {"hidden", *Layer.model_fields} <= info.data.keys():
            return ()
        tables = given if isinstance(given, LayerTables) else LayerTables().under(given)
        common = {name: info.data[name] for name in Layer.model_fields}
        return tables.applied(common, len(info.data["hidden"]) + 1)

    @model_serializer(mode="wrap")
    def _mark(self, dump: SerializerFunctionWrapHandler) -> Any:
        synapses = (self.synapse, *(layer.synapse for layer in self.layers))
        return dump(self) | (
            {RESOLVED: True} if any(map(holds_capacitor_effects, synapses)) else {}
        )

    def written(self) -> dict[str, Any]:
        return with_layer_curves(dict(self._written), self.synapse, self.layers)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        copy._written, copy._shapes = copy._written | dict(update or {}), None
        return copy

    @property
    def depth(self) -> int:
        return len(self.hidden) + 1

    @property
    def layer_tables(self) -> LayerTables:
        """What it and its bases say of single layers, as that was written."""
        return self._base_layers.under(self.written().get("layers", {}))

    @property
    def shapes(self) -> NetworkShape:
        """Each layer's cells, signals and uses in a pass."""
        kept = self._kept
        if kept.get("_shapes") is None:
            kept["_shapes"] = self._find_shapes()
        return cast(NetworkShape, kept["_shapes"])

    def _find_shapes(self) -> NetworkShape:
        shapes, inputs = [], self.inputs if isinstance(self.inputs, tuple) else (self.inputs,)
        for index, neurons in enumerate((*self.hidden, self.outputs)):
            layer = self.layer(index)
            shape = LayerShape.of(
                index, inputs, neurons, self.bias, layer.convolution, layer.recurrent
            )
            shapes.append(shape.masked(index, layer.mask))
            inputs = shape.outputs
        return NetworkShape(shapes)

    @property
    def weight_shapes(self) -> list[tuple[int, int]]:
        """The (neurons, inputs) of each layer's weights. A bias is one more column, the last."""
        return [shape.matrix for shape in self.shapes]

    @property
    def backward_layers(self) -> list[int]:
        """The layers whose own array takes δ back. The first needs none, unless recurrent."""
        if not any(each.backward for each in self.layers or (self,)):
            return []
        is_fed_back = self.shapes[0].recurrent
        return [k for k in range(not is_fed_back, self.depth) if self.layer(k).backward]

    def layer(self, index: int) -> "Layer | Chip":
        """What holds the fields that each layer has its own of, such as its synapse."""
        return self.layers[index] if self.layers else self


def _snapshot(written: Any, checked: Any = None) -> Any:
    """A copy that the caller's later changes to its dictionaries and arrays cannot reach.

    A Python function, which no file can hold, gives way to the curve that it last became,
    and the name of an array's file to its numbers.
    """
    if isinstance(written, Update | Pulse):  # These hold a function until a synapse takes them.
        written = written.written()
    if names_a_file(written) and isinstance(numbers := getattr(checked, "mean", checked), tuple):
        return numbers
    if isinstance(written, Mapping):
        fields = getattr(checked, "__dict__", {})
        if isinstance(checked, tuple) and checked:
            fields = by_name(checked) | {LAST: checked[-1]}
        return {name: _snapshot(value, fields.get(name)) for name, value in written.items()}
    if isinstance(written, list):
        return [_snapshot(value) for value in written]
    if (callable(written) or isinstance(written, Curve)) and checked is not None:
        return checked
    return written.tolist() if hasattr(written, "tolist") else written


def _find_base(base: Any, info: ValidationInfo) -> tuple[str | None, Path]:
    """The catalogue's name for a base, if it has one, and its file."""
    designs = catalogue_files()
    if isinstance(base, str) and base in designs:
        return base, designs[base]
    with suppress(ValueError):
        if isinstance(base, str | Path) and located(base, info).is_file():
            return None, located(base, info)
    problem = f"is neither a file nor in the catalogue. {suggest(base, designs)}"
    raise FieldError("base", base, problem)


def _load_base(path: Path, info: ValidationInfo) -> tuple[dict[str, Any], LayerTables]:
    """A base's settings, checked on their own so that a fault is laid at the right file."""
    chain = (info.context or {}).get("bases", ())
    if path in chain:
        raise FieldError("base", str(path), "leads back to itself")
    if len(chain) >= MOST_BASES:
        raise InputError(f"{path}: is past the limit of {MOST_BASES} `base` files in a chain")
    table = read_chip_table(path)
    sized = {"inputs": 1, "outputs": 1} | table
    try:
        base = Chip.model_validate(sized, context={"folder": path.parent, "bases": (*chain, path)})
    except ValidationError as error:
        raise FieldError("base", str(path), explain(error, "chip")) from None
    settings = Component.written(base)
    for name in {"inputs", "outputs"} - table.keys():
        del settings[name]
    return settings, base.layer_tables
