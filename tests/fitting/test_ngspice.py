import math
import runpy
import shutil
import sys

import pytest

import vlsi_sim as vs
from tests.fitting.support import ROOT

EXAMPLE = str(ROOT / "examples" / "ngspice" / "monte_carlo.py")


@pytest.fixture(autouse=True)
def _quick(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [EXAMPLE, "--quick"])


@pytest.mark.skipif(shutil.which("ngspice") is None, reason="needs ngspice")
def test_real_transistors_follow_pelgrom_and_reach_the_chip():
    example = runpy.run_path(EXAMPLE)
    mirror, pair, law = example["mirror"], example["pair"], example["law"]
    assert (mirror.count, pair.count, pair.failed) == (200, 200, 0)
    # The square law, for 10 µA in 200 µA/V² at W/L = 2.
    assert example["gm_id"] == pytest.approx(math.sqrt(2 * 400e-6 / 10e-6), rel=0.02)
    allowed = 4 / math.sqrt(2 * 199)
    assert mirror.relative_std == pytest.approx(law.mirror_spread(), rel=allowed)
    assert pair.std == pytest.approx(law.pair_offset(), rel=allowed)
    chip = vs.load("fitted_study.toml").chip
    assert chip.neuron.offset.mismatch == pytest.approx(pair.std_interval.high / 0.5, rel=1e-3)
    assert chip.synapse.gain.mismatch == pytest.approx(mirror.std_interval.high / 10e-6, rel=1e-3)


def test_without_ngspice_the_example_says_so(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(EXAMPLE)
    assert stop.value.code == 0
    assert "needs ngspice" in capsys.readouterr().out
