"""The build names the code, wherever and however it was installed."""

import shutil
from pathlib import Path

import pytest

from vlsi_sim import version

ROOT = Path(__file__).parent.parent


@pytest.fixture
def build_of_copy(tmp_path, monkeypatch):
    """Gives the build of a part of the source, laid out in `tmp_path` as a wheel installs it."""
    shutil.copytree(ROOT / "vlsi_sim/reporting/templates", tmp_path / "vlsi_sim/templates")
    shutil.copy(ROOT / "vlsi_sim/errors.py", tmp_path / "vlsi_sim")
    shutil.copytree(ROOT / "devices", tmp_path / "vlsi_sim_devices")
    monkeypatch.setattr(version.resources, "files", lambda package: tmp_path / package)
    return version.build.__wrapped__


def test_line_endings_caches_and_editors_files_leave_the_build_alone(tmp_path, build_of_copy):
    before = build_of_copy()
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        path.write_bytes(b"\r\n".join(path.read_bytes().splitlines()) + b"\r\n")
    for name in ("errors.pyc", "errors.py~", "._errors.py", "kernel.nbi"):
        (tmp_path / "vlsi_sim" / name).write_text("x")
    assert build_of_copy() == before
    assert before.startswith(f"{version.__version__}+")


@pytest.mark.parametrize(
    "name", ["vlsi_sim/errors.py", "vlsi_sim/new.py", "vlsi_sim_devices/reram.toml"]
)
def test_a_change_to_the_source_or_the_catalogue_is_another_build(tmp_path, build_of_copy, name):
    before = build_of_copy()
    with (tmp_path / name).open("a") as file:
        file.write("x = 1\n")
    assert build_of_copy() != before
