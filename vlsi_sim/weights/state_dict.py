"""A network's tensors by name, as PyTorch's `state_dict` has them."""

import hashlib
import re
import sys
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainSerializer, PlainValidator

from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.physics import Plain
from vlsi_sim.devices.schema.values import LARGEST, Flag
from vlsi_sim.errors import brief
from vlsi_sim.support.packing import packed, unpacked

Tensors = dict[str, NDArray[np.float64]]


def is_module(value: Any) -> bool:
    """Whether it is a PyTorch module. Whoever has one has imported PyTorch already."""
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def from_framework(tensor: Any) -> Any:
    """A tensor of PyTorch's kind as NumPy's, by its methods alone. Anything else stays as it is."""
    for method in ("detach", "cpu"):
        tensor = getattr(tensor, method)() if hasattr(tensor, method) else tensor
    if hasattr(tensor, "float") and re.search("bfloat|float8", str(getattr(tensor, "dtype", ""))):
        tensor = tensor.float()  # NumPy has no such types.
    return tensor.numpy() if hasattr(tensor, "numpy") else tensor


def _tensors(given: Mapping[Any, Any]) -> Tensors:
    """Copies of the tensors, which later training of the user's network cannot reach."""
    if not isinstance(given, Mapping):
        raise ValueError("must be a table of arrays")
    for name, value in given.items():
        if isinstance(value, Mapping) and "zlib" not in value:
            raise ValueError(
                f"{brief(name)} is a table, not an array. Of a checkpoint, give only the "
                f"network's own state_dict, as in checkpoint[{brief(name)}]"
            )
    return {str(name): _array(str(name), value) for name, value in given.items()}


def _array(name: str, value: Any) -> NDArray[np.float64]:
    try:
        array = np.asarray(from_framework(unpacked(value)))
    except (TypeError, RuntimeError, ValueError) as error:
        raise ValueError(f"{brief(name)} cannot be read as an array: {error}") from None
    if array.dtype.kind not in "iuf":
        raise ValueError(f"{brief(name)} must hold real numbers, not {array.dtype}")
    array = np.array(array, np.float64, order="C")
    if not np.all(np.abs(array) <= LARGEST):
        raise ValueError(f"{brief(name)} must be finite, and at most {LARGEST:g} in size")
    array.flags.writeable = False
    return array


def _dumped(tensors: Tensors) -> dict[str, Any]:
    return {name: packed(array) for name, array in tensors.items()}


class StateDict(Component):
    """A `state_dict`, as a study file holds it. It is compared by a digest, which is taken once."""

    shown_whole = True

    tensors: Plain[Annotated[Tensors, PlainValidator(_tensors), PlainSerializer(_dumped)]] = Field(
        description="The arrays by name"
    )
    ordered: Plain[Flag] = Field(True, description="Whether their order is the network's own")

    @cached_property
    def digest(self) -> str:
        """The tensors' SHA-256. Saved files carry it as their checksum, so it must not change."""
        digest = hashlib.sha256(b"" if self.ordered else b"unordered")
        for name, array in self.tensors.items():
            digest.update(f"{name!r}{array.shape}".encode() + array.tobytes())
        return digest.hexdigest()

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        return ((name, array.shape) for name, array in self.tensors.items())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StateDict) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)
