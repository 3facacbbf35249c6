"""Reads and writes a network's tensors as NPZ or safetensors. Neither can hold code."""

import io
import json
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from vlsi_sim.errors import InputError, brief, suggest
from vlsi_sim.support.memory import require_memory
from vlsi_sim.support.outputs import check_output, write_output
from vlsi_sim.support.reading import current_content, npz_archive, npz_member
from vlsi_sim.weights.state_dict import StateDict, Tensors

ENDINGS = (".npz", ".safetensors")
EXPORT = (
    "Export the weights with safetensors.torch.save_file(model.state_dict(), 'net.safetensors') "
    "or numpy.savez('net.npz', **model.state_dict())"
)
NEVER_UNPICKLED = f"A pickled checkpoint is never loaded, since it could run code. {EXPORT}"
_ORDER, _CHECKSUM = "vlsi-sim order", "vlsi-sim checksum"
"""Notes in the files written here: in safetensors' metadata, or as an NPZ archive's comment."""
_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "I8": "i1"}


def read_weights(path: Path) -> StateDict:
    """What the file holds now."""
    return current_content(path, _read)


def _read(path: Path) -> StateDict:
    """The tensors, which must match the checksum where `write_weights` left one."""
    try:
        state, notes = _read_npz(path) if _is_npz(path) else _read_safetensors(path)
    except ValidationError as error:
        raise InputError(f"{path}: {error.errors()[0]['ctx']['error']}") from None
    if _CHECKSUM in notes and notes[_CHECKSUM] != state.digest:
        problem = "is damaged, or was changed after it was written: its checksum fails"
        raise InputError(f"{path}: {problem}. Restore it from a copy, or export it again")
    return state


def _read_npz(path: Path) -> tuple[StateDict, dict[str, str]]:
    with npz_archive(path, NEVER_UNPICKLED, "Use a smaller network") as archive:
        if any(name.endswith(".pkl") for name in archive.files):
            raise InputError(f"{path}: was written by torch.save. {NEVER_UNPICKLED}")
        assert archive.zip is not None
        key, _, value = archive.zip.comment.decode(errors="replace").partition("=")
        tensors = {name: npz_member(archive, name, path, EXPORT) for name in archive.files}
    return StateDict(tensors=tensors), {key: value}


def _read_safetensors(path: Path) -> tuple[StateDict, dict[str, str]]:
    from safetensors import SafetensorError, deserialize

    # Twice as bytes, and then 16-bit numbers twice more, in float32 and float64.
    require_memory(8 * path.stat().st_size, f"{path}: its data", "Use a smaller network")
    content = path.read_bytes()
    try:
        found = dict(deserialize(content))  # type: ignore[no-untyped-call]
    except SafetensorError:
        raise InputError(f"{path}: is not a sound safetensors file. {NEVER_UNPICKLED}") from None
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    notes = header.get("__metadata__") or {}
    order = notes.get(_ORDER, "").split("\n")
    is_ordered = sorted(order) == sorted(found)
    names = order if is_ordered else sorted(found)
    tensors = {name: _decoded(found[name], f"{path}: {brief(name)}") for name in names}
    return StateDict(tensors=tensors, ordered=is_ordered), notes


def _decoded(tensor: Mapping[str, Any], what: str) -> NDArray[Any]:
    kind, content = tensor["dtype"], tensor["data"]
    if kind == "BF16":  # NumPy lacks it, but it is the upper half of a float32.
        flat = (np.frombuffer(content, "<u2").astype(np.uint32) << 16).view(np.float32)
    elif kind in _TYPES:
        flat = np.frombuffer(content, _TYPES[kind])
    else:
        raise InputError(f"{what} has the type {kind}. Export it again after model.float()")
    return flat.reshape(tensor["shape"])


def check_weights_path(path: Path, force: bool = True, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that weights cannot be written to, before a long run as well as after it."""
    if path.suffix.lower() not in ENDINGS:
        raise InputError(f"{path}: the ending must name a format. {suggest(path.suffix, ENDINGS)}")
    check_output(path, force, inputs, holds="weights")


def write_weights(
    path: Path, tensors: Tensors, force: bool = True, inputs: Iterable[Path] = ()
) -> None:
    check_weights_path(path, force, inputs)
    checksum = StateDict(tensors=tensors).digest
    if _is_npz(path):
        np.savez(content := io.BytesIO(), **tensors)  # type: ignore[arg-type]
        with zipfile.ZipFile(content, "a") as archive:
            archive.comment = f"{_CHECKSUM}={checksum}".encode()
        write_output(path, content.getbuffer(), force)
    else:
        from safetensors.numpy import save

        notes = {_ORDER: "\n".join(tensors), _CHECKSUM: checksum}
        write_output(path, save(tensors, notes), force)


def _is_npz(path: Path) -> bool:
    return path.suffix.lower() == ".npz"
