"""Matches named tensors to a chip's layers, and names a chip's weights in turn."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vlsi_sim.devices import Chip
from vlsi_sim.devices.shape import LayerShape
from vlsi_sim.errors import InputError, brief, plural
from vlsi_sim.support.statistics import Array
from vlsi_sim.weights.state_dict import Tensors

_BIAS = re.compile(r"bias(es)?|intercepts?|(?<![a-z])b(?![a-z])", re.IGNORECASE)
_WEIGHT = re.compile(r"weights?|kernel|coefs?|(?<![a-z])w(?![a-z])", re.IGNORECASE)
_UNNAMED = re.compile(r"arr_\d+")
"""What `numpy.savez` calls arrays that were given no names."""


class LayerKeys(NamedTuple):
    weight: str
    bias: str | None


def layer_matrices(tensors: Tensors, chip: Chip, source: str) -> list[Array]:
    """One (neurons, inputs) matrix a layer, with the bias as a last column if the chip has one."""
    try:
        keys = layer_keys(tensors)
        if len(keys) != chip.depth:
            found = ", ".join(f"{brief(key)} {tensors[key].shape}" for key, _ in keys[:8])
            needed = [(shape.neurons, shape.fan_in) for shape in chip.shapes]
            raise ValueError(
                f"has {plural(len(keys), 'layer')} ({found or 'no matrix'}), but the chip has "
                f"{chip.depth}, of shapes {needed}. Check chip.hidden"
            )
        return [_matrix(tensors, keys, layer, shape) for layer, shape in enumerate(chip.shapes)]
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None


def layer_keys(tensors: Tensors) -> list[LayerKeys]:
    """The matrices in their order, each with the bias that is named like it."""
    biases = [name for name, array in tensors.items() if _is_bias(name, array)]
    weights = [name for name, array in tensors.items() if not _is_bias(name, array)]
    for name in weights:
        if tensors[name].ndim != 2:
            raise ValueError(
                f"{brief(name)}, of shape {tensors[name].shape}, is neither the weights nor the "
                "bias of a linear layer, and a chip has no other kind. Fold any normalisation "
                "into the layer before it, and leave out the rest"
            )
    by_stem = {_stem(name, _BIAS): name for name in biases}
    keys = [LayerKeys(name, by_stem.get(_stem(name, _WEIGHT))) for name in weights]
    if sorted(bias for _, bias in keys if bias) == sorted(biases):
        return keys
    if len(biases) != len(weights):
        raise ValueError(
            f"the names do not show which of {brief(weights)} the biases {brief(biases)} belong "
            "to. Name them alike, as in 'fc1.weight' and 'fc1.bias'"
        )
    return list(map(LayerKeys, weights, biases))


def _is_bias(name: str, array: Array) -> bool:
    if array.ndim == 1 and _UNNAMED.fullmatch(name):
        return True
    own = name.rpartition(".")[2] if _WEIGHT.search(name) else name
    is_vector = array.ndim == 1 or (array.ndim == 2 and 1 in array.shape)
    return is_vector and bool(_BIAS.search(own)) and not _WEIGHT.search(own)


def _stem(name: str, role: re.Pattern[str]) -> str:
    return role.sub("", name).lower()


def _matrix(tensors: Tensors, keys: Sequence[LayerKeys], layer: int, shape: LayerShape) -> Array:
    name, bias_name = keys[layer]
    weights, rows, inputs = tensors[name], shape.neurons, shape.fan_in
    if _holds_its_bias(keys[layer], weights, shape):
        return weights
    if weights.shape != (rows, inputs):
        raise ValueError(
            f"{brief(name)} has shape {weights.shape}, but layer {layer} of the chip needs "
            f"{(rows, inputs)}, as (neurons, inputs){_hint(tensors, keys, name, (rows, inputs))}"
        )
    if bias_name is None:
        return np.column_stack([weights, np.zeros((rows, int(shape.bias)))])
    bias = tensors[bias_name]
    if not shape.bias:
        raise ValueError(
            f"{brief(bias_name)} is a bias, but layer {layer} of the chip has none. "
            "Set chip.bias = true"
        )
    if bias.size != rows:
        raise ValueError(
            f"{brief(bias_name)} has shape {bias.shape}, but layer {layer} of the chip needs "
            f"{(rows,)}"
        )
    return np.column_stack([weights, bias.ravel()])


def _holds_its_bias(keys: LayerKeys, weights: Array, shape: LayerShape) -> bool:
    """Whether a matrix has the bias as its last column.

    A result's own matrices do. One that PyTorch named never does, and is just too wide.
    """
    is_bare = keys.bias is None and not keys.weight.endswith("weight")
    return shape.bias and is_bare and weights.shape == shape.matrix


def _hint(tensors: Tensors, keys: Sequence[LayerKeys], name: str, shape: tuple[int, int]) -> str:
    if tensors[name].shape[::-1] == shape and (len(keys) == 1 or _is_transposed(tensors, keys)):
        return ". Transpose it"
    if any(tensors[key].shape == shape for key, _ in keys):
        order = brief([key for key, _ in keys])
        return f". Names are taken in natural order, {order}, so number them in the layers' order"
    return ""


def _is_transposed(tensors: Tensors, keys: Sequence[LayerKeys]) -> bool:
    """Whether the first two layers would connect if their matrices were (inputs, neurons)."""
    return bool(tensors[keys[0].weight].shape[1] == tensors[keys[1].weight].shape[0])


def doubts(tensors: Tensors) -> Iterator[tuple[str, str]]:
    """A code and a message for each other way in which the tensors would also fit the chip."""
    names = [name for name, _ in layer_keys(tensors)]
    latest_of_shape: dict[tuple[int, ...], str] = {}
    for second in names:
        first = latest_of_shape.get(tensors[second].shape, second)
        latest_of_shape[tensors[second].shape] = second
        if re.split(r"\d", first)[0] != re.split(r"\d", second)[0]:
            yield (
                "order-by-alphabet",
                f"{brief(first)} is taken to come before {brief(second)} by the alphabet alone. "
                "Number the names in the layers' order",
            )
    is_square = all(len(set(tensors[name].shape)) == 1 for name in names)
    if is_square and re.search("kernel|coef", names[0], re.IGNORECASE):
        yield (
            "maybe-transposed",
            f"{brief(names[0])} is taken as (neurons, inputs), but Keras, Flax and "
            "scikit-learn's networks keep (inputs, neurons). Transpose theirs",
        )


def named(matrices: Sequence[Array], chip: Chip, like: Tensors | None) -> Tensors:
    """A chip's weights as named tensors.

    They have the names and shapes of `like`, or else those of a Sequential with activations.
    """
    if like is None:
        like, keys = {}, [LayerKeys(f"{2 * layer}.weight", None) for layer in range(chip.depth)]
    else:
        keys = layer_keys(like)
    tensors: Tensors = {}
    for matrix, shape, (name, bias_name) in zip(matrices, chip.shapes, keys, strict=True):
        is_whole = not shape.bias or (name in like and like[name].shape == matrix.shape)
        tensors[name] = np.array(matrix if is_whole else matrix[:, :-1], order="C")
        if is_whole:
            continue
        bias = matrix[:, -1].copy()
        if bias_name is not None:
            tensors[bias_name] = bias.reshape(like[bias_name].shape)
        elif bias.any() or not like:  # A layer that came without one may have learnt one.
            renamed, count = _WEIGHT.subn("bias", name, 1)
            tensors[renamed if count else f"{name}bias"] = bias
    return tensors
