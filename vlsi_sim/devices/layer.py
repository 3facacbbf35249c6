"""The devices that every layer of a network has its own of."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from vlsi_sim.devices.components.array import Array
from vlsi_sim.devices.components.backward import OptionalBackward
from vlsi_sim.devices.components.convolution import Convolution
from vlsi_sim.devices.components.learning_circuit import Eligibility, Perturbation
from vlsi_sim.devices.components.neuron import Neuron
from vlsi_sim.devices.components.synapse import Synapse
from vlsi_sim.devices.schema.array_files import FROM_FILE
from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.physics import Plain
from vlsi_sim.devices.schema.values import Flag


def _mask(given: Any) -> tuple[Any, ...]:
    try:
        array = np.asarray(given)
    except ValueError:
        raise ValueError("must have rows of equal length") from None
    is_array = array.dtype.kind in "biuf" and array.ndim in (1, 2)
    if not (is_array and np.isin(array, (0, 1)).all()):
        raise ValueError("must hold 0 or 1 for each weight, as (neurons, inputs), or name a file")
    if not array.any():
        raise ValueError("leaves the layer no cell")
    rows = array.astype(int).tolist()
    return tuple(map(tuple, rows)) if array.ndim == 2 else tuple(rows)


Mask = Annotated[tuple[Any, ...], BeforeValidator(_mask), FROM_FILE]


class Layer(Component):
    """One array of synapses, its neurons and its learning circuits."""

    synapse: Synapse = Field(Synapse(), description="Stores and multiplies each weight")
    array: Array = Field(Array(), description="The synapses taken together")
    neuron: Neuron = Field(Neuron(), description="Sums each row")
    perturbation: Perturbation = Field(Perturbation(), description="Tensors b and e")
    eligibility: Eligibility = Field(Eligibility(), description="Tensors f and g")
    backward: OptionalBackward = Field(
        None,
        description="Takes δ back through the array; an empty table turns it on. Exact if left out",
    )
    convolution: Convolution | None = Field(None, description="Uses the array at every position")
    recurrent: Plain[Flag] = Field(
        False, description="Makes a layer's outputs of the time step before further inputs to it"
    )
    mask: Plain[Mask | None] = Field(
        None,
        description="0 or 1 for each weight, or each column, the bias included, or a file; 0 "
        "leaves the cell out",
    )


def as_in_a_layer(name: str) -> Any:
    """The default and the description of a layer's field, for the chip that it inherits from."""
    field = Layer.model_fields[name]
    return Field(field.default, description=field.description)


def common_layer(chip: Component) -> Layer:
    """The layer that overrides nothing of a chip."""
    return Layer(**{name: getattr(chip, name) for name in Layer.model_fields})
