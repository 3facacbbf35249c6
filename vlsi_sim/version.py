"""The release that every result records, and the build that stored work and workers must match."""

import hashlib
from functools import cache
from importlib import resources
from pathlib import Path

__version__ = "0.2.0"

_PACKAGES = ("vlsi_sim", "vlsi_sim_devices")
_SOURCES = (".py", ".toml", ".html")


@cache
def build() -> str:
    """The version with a digest of the source and the catalogue, such as `0.2.0+3fa85f6457b1`.

    Code changes between releases while the version does not. A wheel and a clone of the same code
    give the same digest, whatever their line endings.
    """
    digest = hashlib.sha256()
    for package in _PACKAGES:
        for name, text in sorted(_sources(Path(str(resources.files(package)))).items()):
            digest.update(f"{package}/{name}\0".encode() + text + b"\0")
    return f"{__version__}+{digest.hexdigest()[:12]}"


def _sources(folder: Path) -> dict[str, bytes]:
    """The text of each source file, by its path in the folder. Editors' hidden files are none."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.suffix in _SOURCES)
    return {
        path.as_posix(): (folder / path).read_bytes().replace(b"\r\n", b"\n")
        for path in paths
        if not any(part.startswith(".") for part in path.parts)
    }
