"""The second tutorial's commands run and tell its story, on fewer samples, dies and steps."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from vlsi_sim.cli.app import app

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "tutorials" / "netlist.md").read_text("utf-8")
BLOCKS = re.findall(r"^```sh\n(.*?)^```(?:\s+```text\n(.*?)^```)?", PAGE, re.S | re.M)
NUMBER = r"\d+(?:\.\d+)?"
# For each command in turn, what makes it quick, and its exit status. So few samples leave a yield
# less certain, which takes a limit further from the dies' errors.
QUICK = [
    ("characterise", ["cell.samples=25", "cell.points=11"], 0),
    ("verify", ["run.steps=8", "task.test_patterns=1", "cell.points=11"], 0),
    ("budget", ["run.dies=10"], 0),
    ("yield", ["run.dies=40", "spec.error=0.1"], 0),
    ("yield", ["run.dies=40", "spec.error=0.0005"], 1),
    ("report", ["run.dies=40", "run.steps=6000", "task.test_patterns=10"], 0),
]


def figures(corner, text):
    """The full scale, gain, nonlinearity and mismatch in its row."""
    row = re.search(rf"{corner} +±({NUMBER}) µA +({NUMBER}) +({NUMBER})% +({NUMBER})%", text)
    return [float(each) for each in row.groups()]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ngspice"), reason="ngspice is not installed")
def test_the_page_runs_as_it_is(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "gilbert", tmp_path / "my copy"))
    printed = {}
    for (command, quoted), (expected, changes, status) in zip(BLOCKS, QUICK, strict=True):
        _, name, *arguments = shlex.split(command.replace("\\\n", ""))
        assert name == expected
        arguments += [word for change in changes for word in ("--set", change)]
        if name == "report":  # Its verdict is the yield's, and its page takes ten seconds more.
            arguments = [word for word in arguments if word not in ("--out", "review.html")]
        result = CliRunner().invoke(app, [name.replace("report", "yield"), *arguments])
        assert result.exit_code == status, result.output
        assert name not in ("yield", "report") or "warning" not in result.stderr
        printed[name] = " ".join(result.stdout.split())
        for passage in quoted.split("…"):
            words = re.split(NUMBER, " ".join(passage.split()))
            assert re.search(NUMBER.join(map(re.escape, words)), printed[name]), passage
    for corner in ("typical", "slow_hot"):
        ours, quoted = (figures(corner, text) for text in (printed["characterise"], PAGE))
        # Four standard errors of 25 samples, in a mean with a spread of 2% and in a spread.
        assert ours[:2] == pytest.approx(quoted[:2], rel=4 * 0.02 / 5)
        assert ours[2:] == pytest.approx(quoted[2:], rel=4 / 48**0.5)
    assert printed["budget"].index(".mismatch") < printed["budget"].index(".nonlinearity")
    assert "is demonstrated" in printed["report"]
    assert Path("cell.png").stat().st_size * Path("verify.png").stat().st_size > 0
