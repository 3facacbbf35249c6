"""Matches named tensors to a chip's layers, and names a chip's weights in turn."""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vlsi_sim.devices.shape import LayerShape, NetworkShape
from vlsi_sim.errors import brief, plural
from vlsi_sim.support.statistics import Array
from vlsi_sim.weights.names import LayerKeys, bias_name, is_pytorchs, layer_keys, series_of
from vlsi_sim.weights.scaling import InputScale
from vlsi_sim.weights.state_dict import StateDict, Tensors

_RENAME = (
    "Name them '0.weight', '1.weight' and so on from the inputs, each as (neurons, inputs), "
    "with any biases named alike"
)
_AS_STORED = "For weights that act on the scaled inputs, give a list of matrices"


class Arrangement(NamedTuple):
    """One way in which tensors fit the layers of a chip."""

    tensors: Tensors
    keys: list[LayerKeys]
    """From the inputs on."""
    is_transposed: bool
    """Whether every matrix is (inputs, neurons), as in Keras."""

    def weights(self, layer: int) -> Array:
        """One layer's weights, as (neurons, inputs)."""
        matrix = self.tensors[self.keys[layer].weight]
        return matrix.T if self.is_transposed else matrix.reshape(len(matrix), -1)

    def holds_its_bias(self, layer: int, shape: LayerShape) -> bool:
        return len(self.weights(layer).T) > shape.fan_in

    def matrices(self, shapes: NetworkShape, scale: InputScale | None = None) -> list[Array]:
        """The chip's (neurons, inputs) matrices, with any bias as the last column."""
        matrices = [self._with_bias(layer, shape) for layer, shape in enumerate(shapes)]
        if scale is not None and scale.changes_inputs:
            if self.holds_its_bias(0, shapes[0]):
                raise ValueError(
                    f"{brief(self.keys[0].weight)} has its bias as a last column, as a chip stores "
                    "it, so it may act on the scaled inputs or on the data's own. For the data's "
                    f"own, give each bias apart, under a name. {_AS_STORED}"
                )
            had_a_bias = matrices[0][:, -1] != 0
            matrices[0] = scale.of_columns(shapes[0]).onto_chip(matrices[0])
            lacks_a_cell = shapes[0].bias & ~shapes[0].present[:, -1]
            if matrices[0][lacks_a_cell & ~had_a_bias, -1].any():
                raise ValueError(self._needs_a_bias(0, "Take the mask off layer 0's bias"))
        for layer, shape in enumerate(shapes):
            if not shape.bias and matrices[layer][:, -1].any():
                raise ValueError(self._needs_a_bias(layer))
        return [
            each[:, : shape.columns].copy() for each, shape in zip(matrices, shapes, strict=True)
        ]

    def _with_bias(self, layer: int, shape: LayerShape) -> Array:
        weights, bias = self.weights(layer), self.keys[layer].bias
        if self.holds_its_bias(layer, shape):
            return weights
        biases = np.zeros(shape.neurons) if bias is None else self.tensors[bias].ravel()
        return np.column_stack([weights, biases])

    def _needs_a_bias(self, layer: int, remedy: str = "Set chip.bias = true") -> str:
        name, bias = self.keys[layer]
        if bias is not None and self.tensors[bias].any():
            problem = f"{brief(bias)} is a bias, but layer {layer} of the chip has none"
            return f"{problem}. {remedy}"
        return (
            f"{brief(name)} acts on the data's own units, but the task centres the chip's inputs, "
            f"which only a bias can undo. {remedy}. {_AS_STORED}"
        )


def arranged(state: StateDict, shapes: NetworkShape) -> Arrangement:
    """The way in which the tensors fit. Where they do not say which of several, it is refused."""
    found, *others = arrangements(state, shapes)
    _check_order_is_known(state, found)
    if others and not _says_its_layout(found, *others):
        raise ValueError(
            f"{brief(found.keys[0].weight)} and any other matrices fit both as (neurons, inputs) "
            "and as (inputs, neurons), which Keras, Flax and scikit-learn's networks keep. "
            f"{_RENAME}"
        )
    return found


def arrangements(state: StateDict, shapes: NetworkShape) -> list[Arrangement]:
    """How the tensors fit as they are, or else all transposed, or both."""
    tensors, keys = state.tensors, layer_keys(state.tensors)
    if len(keys) != len(shapes):
        raise ValueError(
            f"has {plural(len(keys), 'layer')} ({_listed(tensors, keys) or 'no matrix'}), but the "
            f"chip has {len(shapes)}, of shapes {_needed(shapes)}. Check chip.hidden"
        )
    tried = (_fitted(tensors, keys, shapes, is_transposed) for is_transposed in (False, True))
    found = [each for each in tried if each is not None]
    if not found:
        raise ValueError(_misfit(tensors, keys, shapes))
    return found


def _fitted(
    tensors: Tensors, keys: list[LayerKeys], shapes: NetworkShape, is_transposed: bool
) -> Arrangement | None:
    """The arrangement in which each layer has the first tensors that fit, by their numbers."""
    places = {own: place for place, own in enumerate(keys)}
    waiting: dict[str, deque[LayerKeys]] = {}
    for own in keys:
        waiting.setdefault(series_of(own.weight), deque()).append(own)
    order = []
    for shape in shapes:
        heads = (queue[0] for queue in waiting.values() if queue)
        fitting = [own for own in heads if _fits(tensors, own, shape, is_transposed)]
        if not fitting:
            return None
        first = min(fitting, key=places.__getitem__)
        order.append(waiting[series_of(first.weight)].popleft())
    return Arrangement(tensors, order, is_transposed)


def _fits(tensors: Tensors, keys: LayerKeys, shape: LayerShape, is_transposed: bool) -> bool:
    if keys.bias is not None and tensors[keys.bias].size != shape.neurons:
        return False
    size = tensors[keys.weight].shape
    if len(size) > 2:  # Keras has a kernel's channels last, and flattens in another order too.
        may_be_keras = size == (*size[2:], size[1], size[0]) and not is_pytorchs(keys.weight)
        return size == shape.tensor and not (is_transposed or may_be_keras)
    if is_transposed:
        return size == (shape.fan_in, shape.neurons) and shape.window is None
    # A result's own matrices have the bias as a last column. PyTorch's never do.
    may_hold_its_bias = keys.bias is None and not is_pytorchs(keys.weight)
    return size == (shape.neurons, shape.fan_in) or (may_hold_its_bias and size == shape.matrix)


def _check_order_is_known(state: StateDict, found: Arrangement) -> None:
    """Refuse two layers that could change places, unless the tensors' own order fits as it is."""
    if state.ordered and found.keys == layer_keys(state.tensors):
        return
    cause = "they are not in the layers' order" if state.ordered else "safetensors keeps no order"
    first_of_shape: dict[tuple[int, ...], str] = {}
    for second, _ in found.keys:
        first = first_of_shape.setdefault(state.tensors[second].shape, second)
        if series_of(first) != series_of(second):
            raise ValueError(
                f"nothing says which of {brief(first)} and {brief(second)} comes first, since "
                f"they have one shape and {cause}. {_RENAME}"
            )


def _says_its_layout(found: Arrangement, transposed: Arrangement) -> bool:
    """Whether the names are PyTorch's, or the two ways give the same network."""
    if all(is_pytorchs(name) for name, _ in found.keys):
        return True
    layers = range(len(found.keys))
    return found.keys == transposed.keys and all(
        np.array_equal(found.weights(layer), transposed.weights(layer)) for layer in layers
    )


def _misfit(tensors: Tensors, keys: list[LayerKeys], shapes: NetworkShape) -> str:
    names = [name for own in keys for name in own if name is not None]
    found = ", ".join(f"{brief(name)} {tensors[name].shape}" for name in names[:16])
    return (
        f"has {found}, but the chip's layers need {_needed(shapes)} as (neurons, inputs), or all "
        "of these transposed, and one bias for each neuron. Check chip.inputs, chip.hidden and "
        "chip.outputs"
    )


def _listed(tensors: Tensors, keys: list[LayerKeys]) -> str:
    return ", ".join(f"{brief(name)} {tensors[name].shape}" for name, _ in keys[:8])


def _needed(shapes: NetworkShape) -> list[tuple[int, ...]]:
    return [shape.tensor for shape in shapes]


def own_shapes(state: StateDict) -> NetworkShape:
    """The layers that the tensors form in their stated order, where no chip says."""
    keys = layer_keys(state.tensors)
    sizes = [state.tensors[name].shape for name, _ in keys]
    for layout in (sizes, [size[::-1] for size in sizes]):
        if layout and all(before[0] == after[1] for before, after in pairwise(layout)):
            return NetworkShape.dense((layout[0][1], *(size[0] for size in layout)))
    found = _listed(state.tensors, keys) or "no matrix"
    raise ValueError(f"has {found}, and these do not connect in that order. {_RENAME}")


def in_own_units(matrices: Sequence[Array], shapes: NetworkShape, scale: InputScale) -> list[Array]:
    """A chip's matrices as they act on the data's own units, each with a bias."""
    whole = [
        np.pad(stored, [(0, 0), (0, int(not shape.bias))])
        for stored, shape in zip(matrices, shapes, strict=True)
    ]
    return [scale.of_columns(shapes[0]).off_chip(whole[0]), *whole[1:]]


def named(matrices: Sequence[Array], shapes: NetworkShape, like: Arrangement | None) -> Tensors:
    """Matrices that are `in_own_units`, as named tensors.

    They have the names and layout of `like`, or else those of a Sequential with activations.
    """
    tensors: Tensors = {}
    for layer, (matrix, shape) in enumerate(zip(matrices, shapes, strict=True)):
        name, bias_key = like.keys[layer] if like else (f"{2 * layer}.weight", None)
        if like and like.holds_its_bias(layer, shape):
            tensors[name] = matrix
            continue
        weights, bias = matrix[:, :-1], matrix[:, -1].copy()
        weights = weights.T if like and like.is_transposed else weights
        layout = like.tensors[name].shape if like else shape.tensor
        tensors[name] = np.array(weights.reshape(layout), order="C")
        has_cells = shape.bias and shape.present[:, -1].any()
        if like and bias_key is not None:
            tensors[bias_key] = bias.reshape(like.tensors[bias_key].shape)
        elif bias.any() or (has_cells and not like):  # Learning or centring may have made one.
            tensors[bias_name(name)] = bias
    return tensors
