"""Reads an ONNX file as data: only known operators are run, and only its own folder is read."""

from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import external_data_helper, numpy_helper

from vlsi_sim.devices.components.convolution import Sizes
from vlsi_sim.errors import InputError, brief
from vlsi_sim.support.memory import require_memory
from vlsi_sim.support.outputs import is_file, note_input
from vlsi_sim.weights.networks.network import ImportedNetwork, probes
from vlsi_sim.weights.networks.onnx_nodes import (
    LAYING_OUT,
    LEFT_OUT,
    ON_SHAPES,
    READERS,
    Node,
    widened,
)
from vlsi_sim.weights.networks.operations import (
    BRANCHES,
    JOINS,
    NO_CHIP_HAS_IT,
    UnsupportedError,
    at,
)

PATTERNS = 2
"""Where the file leaves the batch open. ONNX's own pooling is a loop in Python."""
MOST_IN_A_SHAPE = 64
_STANDARD = ("", "ai.onnx")
_KNOWN = {*READERS, *LEFT_OUT, *LAYING_OUT, *ON_SHAPES}
_SMALLER = "Use a smaller network"


def read(path: Path, inputs: Sizes | None) -> ImportedNetwork:
    """The file's layers, on patterns of this shape, or of the one that it states."""
    model = _parsed(path)
    graph = model.graph
    _join_swishes(graph)
    opset = max(
        (each.version for each in model.opset_import if each.domain in _STANDARD), default=0
    )
    values: dict[str, Any] = {each.name: _array(each, path) for each in graph.initializer}
    values[""] = None  # An input that is left out.
    sources = [each for each in graph.input if each.name not in values]
    if len(sources) != 1 or len(graph.output) != 1:
        counts = f"{len(sources)} inputs and {len(graph.output)} outputs"
        raise InputError(f"has {counts}, and a chip has one of each")
    network = ImportedNetwork(_probes(sources[0], inputs))
    values[sources[0].name] = network.inputs
    # How many operations lie behind each signal.
    signals, done = {sources[0].name: 0}, 0
    for index, proto in enumerate(graph.node):
        with at(place := _place(index, proto)):
            taken = _signals_of(proto, values, signals)
            node, name = Node(proto, values, opset, taken), proto.output[0]
            if not taken:
                values[name] = _constant(node, path)
            elif node.kind in LEFT_OUT:
                values[name], signals[name] = node.unchanged(), signals[taken]
            elif node.kind not in READERS:
                raise UnsupportedError(NO_CHIP_HAS_IT)
            elif signals[taken] != done:
                raise UnsupportedError(BRANCHES)
            else:
                operation, values[name] = node.operation(), node.result()
                network.take(place, operation, values[name])
                signals[name] = done = done + 1
    if signals.get(graph.output[0].name) != done:
        raise InputError(f"its output {brief(graph.output[0].name)} is not that of its last node")
    network.finish()
    return network


def _parsed(path: Path) -> Any:
    note_input(path)
    if not is_file(path):
        raise InputError("cannot be read: there is no such file")
    try:
        require_memory(8 * path.stat().st_size, "Its data", _SMALLER)
        model = onnx.load_model_from_string(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    except DecodeError:
        model = None
    if model is None or not model.graph.node:
        advice = "Write one with torch.onnx.export. A pickled checkpoint is never loaded"
        raise InputError(f"is not a sound ONNX file. {advice}, since it could run code")
    return model


def _join_swishes(graph: Any) -> None:
    """Exporters write x·sigmoid(x) as two nodes, which would seem to join two signals."""
    uses = Counter(name for node in graph.node for name in node.input)
    uses.update(each.name for each in graph.output)
    for first, second in pairwise(graph.node):
        is_pair = (first.op_type, second.op_type, len(first.output)) == ("Sigmoid", "Mul", 1)
        ends = Counter([*first.input, *first.output])
        if is_pair and Counter(second.input) == ends and uses[first.output[0]] == 1:
            first.op_type, second.op_type, second.input[:] = "Swish", "Identity", first.output


def _place(index: int, node: Any) -> str:
    name = f" ({brief(node.name)})" if node.name else ""
    return f"{brief(node.op_type)[1:-1]} at node {index}{name}"


def _signals_of(node: Any, values: dict[str, Any], signals: dict[str, int]) -> str:
    """The name of the signal that a sound node takes, or "" if it works on constants."""
    if node.domain not in _STANDARD or node.op_type not in _KNOWN:
        raise UnsupportedError(NO_CHIP_HAS_IT)
    if missing := [name for name in node.input if name not in values]:
        raise UnsupportedError(f"takes {brief(missing[0])}, which no earlier node gives")
    if not node.output or node.output[0] in values:
        raise UnsupportedError("has no result of its own")
    taken = [name for name in node.input if name in signals and node.op_type != "Shape"]
    if len(taken) > 1:
        raise UnsupportedError(JOINS)
    return taken[0] if taken else ""


def _constant(node: Node, path: Path) -> Any:
    tensor = node.option("value")
    value = _array(tensor, path) if isinstance(tensor, onnx.TensorProto) else np.zeros(1)
    if node.kind == "Constant" and isinstance(tensor, onnx.TensorProto):
        return value
    # Those that can make more than they are given get little, so that no file fills the memory.
    is_small = all(np.size(each) <= MOST_IN_A_SHAPE for each in node.given)
    if node.kind == "ConstantOfShape":
        sizes = np.ravel(node.input(0)).tolist()
        if value.size == 1 and len(sizes) == 1 and sizes[0] in range(MOST_IN_A_SHAPE):
            return np.full(int(sizes[0]), value.item())
        is_small = False
    if node.kind not in LAYING_OUT and not (node.kind in ON_SHAPES and is_small):
        raise UnsupportedError("works on constants alone. Export with constant folding")
    return node.result()


def _array(tensor: Any, path: Path) -> Any:
    """A tensor's values, which may lie in a file beside the model."""
    try:
        if external_data_helper.uses_external_data(tensor):
            folder = path.absolute().parent.resolve()
            for name in (each.value for each in tensor.external_data if each.key == "location"):
                if not (folder / name).resolve().is_relative_to(folder):
                    raise InputError(f"names {brief(name)}, outside its folder, which is not read")
                if not is_file(folder / name):
                    raise InputError(f"keeps its weights in {brief(name)}. Copy that beside it")
                note_input(folder / name)
                require_memory(8 * (folder / name).stat().st_size, "Its data", _SMALLER)
            external_data_helper.load_external_data_for_tensor(tensor, str(folder))
            tensor.data_location = onnx.TensorProto.DEFAULT
        return widened(numpy_helper.to_array(tensor))
    except InputError:
        raise
    except Exception as error:  # ONNX meets damage with errors of every kind.
        raise InputError(f"the tensor {brief(tensor.name)} cannot be read: {error}") from None


def _probes(source: Any, inputs: Sizes | None) -> Any:
    batch, *stated = [each.dim_value for each in source.type.tensor_type.shape.dim] or [0]
    if inputs is None and (not stated or min(stated) < 1):
        raise InputError("does not state the shape of a batch. Give the inputs, as in [1, 28, 28]")
    shape = inputs or tuple(stated)
    fits = len(stated) == len(shape) and all(
        a < 1 or a == b for a, b in zip(stated, shape, strict=True)
    )
    if stated and not fits:
        raise InputError(f"takes inputs of shape {tuple(stated)}, but was given {shape}")
    return probes(batch if stated and batch > 0 else PATTERNS, shape)
