import tomllib
from pathlib import Path

import vlsi_sim as vs

ROOT = Path(__file__).parent.parent


def test_the_wheel_lists_every_package_and_kind_of_data_file():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    files = [path for path in (ROOT / "vlsi_sim").rglob("*.*") if "__pycache__" not in path.parts]
    packages = {".".join(path.parent.relative_to(ROOT).parts) for path in files}
    assert set(settings["packages"]) == packages | {"vlsi_sim_devices"}
    patterns = ["*.py", *settings["package-data"]["*"]]
    assert [path for path in files if not any(map(path.match, patterns))] == []


def test_every_public_name_is_documented():
    assert [
        name for name in vs.__all__ if name != "__version__" and not getattr(vs, name).__doc__
    ] == []
