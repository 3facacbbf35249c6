"""Reads the file that a task names, and notices when it changes."""

from pathlib import Path
from typing import Any

from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from vlsi_sim.errors import InputError, brief
from vlsi_sim.findings import Finding, announce
from vlsi_sim.support.archives import npz_archive, npz_member, unpacked_size
from vlsi_sim.support.memory import require_memory
from vlsi_sim.support.rereading import current_content
from vlsi_sim.tables.messages import about
from vlsi_sim.tasks.arrays import Arrays
from vlsi_sim.tasks.contents import TableText, file_content

DATA_FIELDS = ("data", "labels", "test_data", "test_labels")
"""The fields of a task that may name a file."""
_WRITE = "Write it with numpy.savez(file, x=x, y=y)"


def is_npz(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def read_data(path: Path) -> Arrays | TableText:
    """What the file holds now."""
    return current_content(path, _read)


def _read(path: Path) -> Arrays | TableText:
    return _read_npz(path) if is_npz(path) else file_content(path)


def _read_npz(path: Path) -> Arrays:
    with npz_archive(path, _WRITE, "Use fewer patterns") as archive:
        x, y = _member(archive, "x", path), _member(archive, "y", path)
        # In float64, both as it was read and as it is split and scaled.
        size = unpacked_size(archive) + 16 * (x.size + y.size)
        require_memory(size, f"{path}: its data", "Use fewer patterns")
        if tests := [name for name in archive.files if "test" in name.lower()]:
            advice = "Only x and y are read. Give task.test_fraction, or a file as task.test_data"
            message = f"{path}: {', '.join(tests)} not used. {advice}"
            announce([Finding("unused-arrays", "task.data", message)])
    with about(str(path)):
        return Arrays.of_file(x, y, path)


def _member(archive: NpzFile[Any], name: str, path: Path) -> NDArray[Any]:
    found = [member for member in archive.files if member.lower() == name]
    if len(found) != 1:
        raise InputError(
            f"{path}: needs one array named '{name}', but holds {brief(archive.files)}. {_WRITE}"
        )
    advice = "Save it again after astype(float), or astype(str) for the names of classes"
    return npz_member(archive, found[0], path, advice)
