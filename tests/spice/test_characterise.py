"""A Monte Carlo in real ngspice, of a cell whose surface is known."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import vlsi_sim as vs
from vlsi_sim.cli.app import app
from vlsi_sim.errors import ResourceError

HOT = "hot 3.0V"
SMALL = {"cell.samples": 4, "corners": {"only": {}}}


def test_the_scale_the_shape_and_the_spread_are_the_netlists(cell):
    amperes = cell.surface.coefficients() * cell.output_scale / 2e-6
    gains, offsets = amperes[:, 1, 1] / 0.925, amperes[:, 0, 0]  # w³ = (3·T₁ + T₃)/4
    assert (cell.samples, cell.degree, cell.warnings) == (60, 3, ())
    assert cell.fit_error < 1e-5
    assert amperes[:, 3, 1] == pytest.approx(-0.025 * gains, abs=1e-5)
    assert cell.output_scale == pytest.approx(2e-6 * 0.94 * gains.mean(), rel=1e-5)
    for drawn, mean in ((gains, 1), (offsets, 0)):
        assert drawn.mean() == pytest.approx(mean, abs=4 * 0.02 / np.sqrt(60))
        assert drawn.std(ddof=1) == pytest.approx(0.02, rel=4 / np.sqrt(118))
        assert len(set(drawn)) == 60


def test_a_corner_keeps_its_gain_error_and_its_transistors(cell, study):
    assert study.chip.synapse.surface == cell.surface
    assert study.learner.sigma == 0.005
    assert study.chip.driver.scale == (0.5, "V")
    cold, hot = (
        vs.fabricate(study.at_corner(name)).forward([0.5] * 4) for name in ("typical", HOT)
    )
    assert hot == pytest.approx(0.75 * cold, abs=1e-4)
    counted = vs.die_yield(study.replace({"spec.error": 1.0}))
    assert list(counted.by_corner) == ["typical", HOT]


def test_a_study_with_a_files_corners_round_trips(study, tmp_path):
    study.save(tmp_path / "again.toml")
    assert vs.load(tmp_path / "again.toml") == study
    (tmp_path / "plain.toml").write_text("[chip]")
    for name, words in (("absent.toml", "cannot be read"), ("plain.toml", "has no .sweep.corners")):
        with pytest.raises(vs.InputError, match=words):
            study.replace({"sweep.corners": str(tmp_path / name)})


def test_the_command_gives_the_same_on_one_thread_and_keeps_an_old_file(cell, folder, tmp_path):
    command = ["characterise", str(folder / "bench.toml"), "--threads", "1", "--json", "--out"]
    printed = json.loads(CliRunner().invoke(app, [*command, str(tmp_path / "cell.toml")]).stdout)
    assert (printed["samples"], printed["degree"]) == (60, 3)
    assert printed["bench"]["cell"]["subcircuit"] == "synapse"
    assert (tmp_path / "cell.toml").read_text("utf-8") == cell.toml
    assert CliRunner().invoke(app, [*command, str(tmp_path / "cell.toml")]).exit_code == 2


def test_any_path_works_and_finds_the_files_beside_it(bench):
    odd = bench.parent / "my kit; $HOME `x` é"
    odd.mkdir()
    inner = (bench.parent / "cell.cir").read_text()
    (odd / "Inner.cir").write_text(inner.replace("strength=2u", ""))
    (odd / 'a "cell"\n.cir').write_text(".include Inner.cir\n")
    (odd / "some models.lib").write_text(".lib tt\n.param strength=2u\n.endl\n")
    changes = {"cell.netlist": f'{odd}/a "cell"\n.cir'}
    changes["corners.only.library"] = [f"{odd}/some models.lib", "tt"]
    result = vs.characterise(bench, changes=SMALL | changes)
    result.save(odd / "cell.toml")
    changes["corners.only.library"][1] = "absent"
    with pytest.raises(vs.InputError, match=r"some models\.lib"):
        vs.characterise(bench, changes=SMALL | changes)
    assert vs.Chip(base=str(odd / "cell.toml"), inputs=1, outputs=1).synapse.surface.degree == 3


@pytest.mark.parametrize(
    ("parameters", "words"),
    [({"sprad": 0}, "parameter 'sprad'"), ({"own_gain": 2}, "line 3.*subcircuit 'synapse'")],
)
def test_a_parameter_that_reaches_nothing_is_refused(bench, parameters, words):
    with pytest.raises(vs.InputError, match=words):
        vs.characterise(bench, changes=SMALL | {"cell.parameters": parameters})


def test_samples_that_repeat_are_refused_whatever_sets_the_seed(bench):
    netlist, library = bench.with_name("cell.cir"), bench.with_name("kit.lib")
    netlist.write_text(netlist.read_text().replace("strength=2u", ""))
    library.write_text(".lib tt\n.param strength=2u\n.control\nsetseed 5\nreset\n.endc\n.endl\n")
    changes = {"cell.samples": 50, "corners.only.library": [str(library), "tt"]}
    with pytest.raises(vs.InputError, match="repeat"):
        vs.characterise(bench, changes=SMALL | changes)


def test_a_parameter_that_is_passed_down_to_one_of_its_own_name_is_not_idle(bench):
    netlist = bench.with_name("cell.cir")
    inner = netlist.read_text().replace(
        "synapse weight input output", "core weight input output strength=1u"
    )
    netlist.write_text(
        f"{inner}.subckt synapse w u o\nx1 w u o core strength={{strength}}\n.ends\n"
    )
    result = vs.characterise(bench, changes=SMALL | {"cell.parameters": {"strength": "5u"}})
    assert result.output_scale == pytest.approx(0.94 * 5e-6, rel=4 * 0.02 / 2)
    assert not any("strength" in each for each in result.warnings)


def test_global_variation_is_refused(bench):
    netlist = bench.with_name("cell.cir")
    shared = ".global wafer\nvwafer wafer 0 {agauss(0, 1, 1)}\n"
    netlist.write_text(
        shared + netlist.read_text().replace("+ own_offset", "+ own_offset + v(wafer)")
    )
    with pytest.raises(vs.InputError, match="global variation"):
        vs.characterise(bench, changes=SMALL | {"cell.samples": 100})


@pytest.mark.parametrize(
    ("ports", "body", "words"),
    [
        ("w u o", "m1 o w u 0 absent w=1u l=1u", "(?s)ngspice said.*absent"),
        ("w o", "r1 w o 1k", "(?s)ngspice said.*Too many parameters.*three ports"),
        ("w u o", "r1 w o {unheard}", "(?s)ngspice said.*unheard"),
        ("w u o", "v1 o 0 1", "(?s)did not converge.*ngspice said.*singular"),
        ("w u o", "i1 0 a 1\nb1 a 0 i=v(a)*v(a) + v(w)*10 + v(a)/9", "did not converge"),
        ("w u o", "r1 w o 1k", "hardly follows weight × input"),
        ("w u o", "r1 w u 1k\nr2 o 0 1k", "the same at every point"),
    ],
)
def test_a_faulty_netlist_is_reported_in_ngspices_words(bench, ports, body, words):
    bench.with_name("cell.cir").write_text(f".subckt synapse {ports}\n{body}\n.ends\n")
    with pytest.raises(vs.InputError, match=words) as raised:
        vs.characterise(bench, changes=SMALL | {"cell.samples": 1})
    assert not isinstance(raised.value, ResourceError)  # As waiting for an answer would end.


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("My multiplier\n", "", "Put a \\* before a title"),
        ("", ".control\nquit\n.endc\n", "own test bench"),
        ("", "vw w 0 1\n", "own test bench"),
    ],
)
def test_a_whole_deck_is_told_what_to_leave_out(bench, before, after, words):
    netlist = bench.with_name("cell.cir")
    netlist.write_text(before + netlist.read_text() + after)
    with pytest.raises(vs.InputError, match=words):
        vs.characterise(bench, changes=SMALL)


@pytest.mark.parametrize(
    "changes",
    [
        {"cell.subcircuit": "synapse\n.control"},
        {"cell.subcircuit": "synapse\n"},
        {"cell.parameters": {"a=1\n.end": 1}},
        {"cell.parameters": {"a": "1\n.end"}},
        {"corners.typical.library": ["cell.cir", "tt\n.end"]},
        {"corners.typical.temperature": 125},
        {"cell.netlist": "absent.cir"},
        {"cell.weight": "2uA"},
        {"cell.samples": 10**9},
    ],
    ids=str,
)
def test_a_bad_bench_is_refused_by_its_field(bench, changes):
    with pytest.raises(vs.InputError, match=rf"bench.toml: {next(iter(changes))}"):
        vs.characterise(bench, changes=changes)


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a script in the place of ngspice. It notes the processes that it is and starts."""

    def install(script):
        program, noted = tmp_path / "ngspice", tmp_path / "processes"
        program.write_text(
            f"#!/bin/sh\nsleep 60 >/dev/null 2>&1 &\necho $$ $! >>'{noted}'\n{script}\n"
        )
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
        return noted

    return install


def soon(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def have_ended(noted):
    def is_running(number):
        try:
            return " Z " not in Path(f"/proc/{number}/stat").read_text()
        except OSError:
            return False

    return soon(lambda: not any(map(is_running, noted.read_text().split())))


@pytest.mark.parametrize(
    ("script", "words"),
    [("echo stuck here; wait", "no answer in 0.5 s"), ("echo stuck here; kill -9 $$", "signal 9")],
)
def test_a_hung_or_killed_ngspice_is_a_failure_and_leaves_nothing(bench, stand_in, script, words):
    noted = stand_in(script)
    result = CliRunner().invoke(app, ["characterise", str(bench), "--set", "cell.timeout=0.5"])
    assert result.exit_code == 3
    assert words in result.stderr
    assert "stuck here" in result.stderr
    assert have_ended(noted)


def test_ctrl_c_ends_ngspice(bench, stand_in):
    noted = stand_in("wait")

    def interrupt(activity, fraction):
        if noted.exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        vs.characterise(bench, progress=interrupt)
    assert have_ended(noted)


def test_even_killing_the_command_leaves_no_process_and_no_file(bench, stand_in, tmp_path):
    noted = stand_in("wait")
    command = [sys.executable, "-m", "vlsi_sim", "characterise", str(bench), "--threads", "1"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        started = soon(noted.exists)
        process.send_signal(signal.SIGKILL)
    assert started
    assert have_ended(noted)
    assert not list(tmp_path.glob("vlsi-sim-*"))
    assert bench.exists()  # The folder held a link to the user's own.


def test_without_ngspice_the_command_says_how_to_get_it(bench, monkeypatch):
    monkeypatch.setenv("PATH", str(bench.parent))
    result = CliRunner().invoke(app, ["characterise", str(bench)])
    assert result.exit_code == 3
    assert "apt install ngspice" in result.stderr
    slip = CliRunner().invoke(
        app, ["characterise", str(bench), "--out", str(bench.parent / "c.txt")]
    )
    assert "must end in .toml" in slip.stderr  # Before any work.
