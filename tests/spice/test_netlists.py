"""Netlists as users have them: each is read rightly, or refused with advice that works."""

import re
import shutil
from pathlib import Path

import pytest

import vlsi_sim as vs
from tests.fitting.support import published

pytestmark = pytest.mark.skipif(not shutil.which("ngspice"), reason="ngspice is not installed")

MODELS = """.lib typical
.param k=1e-6 spread=0.01
.lib models.lib device
.endl
.lib slow
.param k=0.5e-6 spread=0.05
.lib models.lib device
.endl
.lib device
.subckt gm w u o
b1 0 o i={k*v(w)*v(u)*v(g) + 1e-6*v(f)}
vg g 0 {1 + mm*agauss(0, 0.02, 1)}
vf f 0 {mm*spread*agauss(0, 1, 1)}
.ends
.endl
"""
CELL = """* A transconductor, and a divider whose gain halves at 125 °C.
.param mm=1
.subckt cell w u o
.param error={agauss(0, 0.002, 1)}
x1 w u m gm
r1 m o 1k tc1=2e-2
r2 m 0 {1k*(1 + mm*error)}
vcm cm 0 1.5
rcm cm 0 1k
.ends
"""
BENCH = """[cell]
netlist = "cell.cir"
subcircuit = "cell"
weight = "1V"
input = "1V"
samples = 4
points = 5

[corners.typical]
library = ["models.lib", "typical"]

[corners.slow_hot]
library = ["models.lib", "slow"]
temperature = "125°C"
"""
HOT_GAIN = 0.5 * 2 / (2 + 2e-2 * 98)


def characterised(folder, netlist, models=MODELS, **changes):
    for name, text in (("cell.cir", netlist), ("models.lib", models), ("bench.toml", BENCH)):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return vs.characterise(folder / "bench.toml", changes=changes, threads=1)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return characterised(tmp_path_factory.mktemp("clean"), CELL)


def test_a_corner_has_its_library_and_its_temperature(clean):
    assert clean.corners[1].gain == pytest.approx(HOT_GAIN, rel=0.005)


def continued(text):
    return re.sub(r"(?m)^([^*\s]\S*) ", "\\1 ; a remark\n* another\n+ ", text)


SAVED_AS = {
    "plain": lambda text: text,
    "capitals": lambda text: text.upper().replace("MODELS.LIB", "models.lib"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "continued": continued,
    "marked utf-8": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "bare utf-16": lambda text: text.encode("utf-16le"),
    "cp1252": lambda text: text.encode("cp1252"),
}
HARMLESS = {
    "ltspice's tail": ".model NMOS NMOS\n.lib C:\\LTspice\\lib\\cmp\\standard.mos\n.backanno\n.end",
    "a temperature": ".temp 27",
    "an option": ".option temp=27",
    "a part of the library": ".lib models.lib device",
    "a shared supply": ".global vdd\nvdd vdd 0 3.3",
    "an unused subcircuit": ".subckt spare a k=2\nr1 a 0 {k} temp=27\n.ends",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_netlist_gives_the_same_however_it_is_saved(form, clean, tmp_path):
    assert characterised(tmp_path, SAVED_AS[form](CELL)).surfaces == clean.surfaces


@pytest.mark.parametrize("tail", HARMLESS)
def test_a_line_that_leaves_the_corners_alone_changes_nothing(tail, clean, tmp_path):
    assert characterised(tmp_path, f"{CELL}{HARMLESS[tail]}\n").surfaces == clean.surfaces


def test_a_whole_file_as_a_library_and_a_micro_sign_are_read_as_ltspice_does(clean, tmp_path):
    (tmp_path / "my part.sub").write_bytes(CELL.replace("0.002", "2000µ").encode("cp1252"))
    found = characterised(tmp_path, '.lib "my part.sub"\n')
    assert found.corners[1].mismatch == pytest.approx(clean.corners[1].mismatch)


# What is replaced, by what, the line to be named, and a word of the cause. The advice for each is
# to take that line out again, or to write what was there.
SLIPS = {
    "library": (".param mm", ".lib models.lib typical\n.param mm", 2, "slow_hot"),
    "library inside": ("x1", ".lib models.lib typical\nx1", 5, "slow_hot"),
    "parameter": ("mm=1", "mm=1 k=1u", 2, "'k'"),
    "local parameter": ("x1", ".param k=1u\nx1", 5, "'k'"),
    "default": ("cell w u o", "cell w u o k=1u", 3, "'k'"),
    "subcircuit": (".ends", ".ends\n.subckt gm w u o\nr1 w o 1k\n.ends", 11, "'gm'"),
    "control": (".ends", ".ends\n.control\nset temp=27\n.endc", 11, "commands"),
    "command": (".ends", ".ends\n*# set temp=27", 11, "commands"),
    "own temperature": ("tc1=2e-2", "tc1=2e-2 temp = 27", 6, "temperature"),
    "seed": (".ends", ".ends\n.options reltol=1e-4 seed = 3", 11, "seed"),
    "gauss": ("agauss(0, 0.002, 1)", "gauss(0.002)", 4, "agauss(0, 0.002, 1)"),
    "comment": (".subckt cell", "**.subckt cell", 3, "stars"),
    "global node": (".ends", ".ends\n.global cm", 11, "node 'cm'"),
    "driven twice": (".ends", ".ends\n.global cm\nrload cm 0 1k", 11, "node 'cm'"),
    "absent file": (".ends", ".ends\n.include absent.cir", 11, "not there"),
    "circle": (".ends", ".ends\n.include cell.cir", 11, "itself"),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_refused_by_its_line_however_it_is_saved(slip, tmp_path):
    old, new, line, cause = SLIPS[slip]
    text = CELL.replace(old, new)
    for form, saved in SAVED_AS.items():
        if form == "capitals" and slip == "circle":
            continue
        with pytest.raises(vs.InputError) as raised:
            characterised(tmp_path, saved(text))
        assert cause in str(raised.value).lower(), form
        assert f"cell.cir, line {line}:" in str(raised.value) or form == "continued"
    (tmp_path / "parts").mkdir(exist_ok=True)
    (tmp_path / "parts" / "inner.cir").write_text(text, "utf-8")
    if slip != "circle":
        with pytest.raises(vs.InputError, match=f"inner.cir, line {line}:"):
            characterised(tmp_path, ".inc 'parts/inner.cir'\n")


@pytest.mark.parametrize("slip", ["library", "library inside", "command", "global node"])
def test_removing_the_line_that_is_named_gives_the_right_cell(slip, clean, tmp_path):
    lines = CELL.replace(*SLIPS[slip][:2]).splitlines()
    with pytest.raises(vs.InputError) as raised:
        characterised(tmp_path, "\n".join(lines))
    del lines[int(re.search(r"line (\d+)", str(raised.value))[1]) - 1]
    assert characterised(tmp_path, "\n".join(lines)).surfaces == clean.surfaces


def test_writing_what_is_advised_for_gauss_gives_the_right_cell(clean, tmp_path):
    text = CELL.replace("agauss(0, 0.002, 1)", "gauss(0.002)")
    with pytest.raises(vs.InputError) as raised:
        characterised(tmp_path, text)
    advised = re.search(r"agauss\(.*\)", str(raised.value))[0]
    assert characterised(tmp_path, text.replace("gauss(0.002)", advised)).surfaces == clean.surfaces


def test_the_other_remedies_work(clean, tmp_path):
    def hot_gain(netlist, **changes):
        return characterised(tmp_path, netlist, **changes).corners[1].gain

    overridden = hot_gain(CELL.replace("mm=1", "mm=1 k=1u"), **{"cell.parameters.k": 1e-6})
    assert overridden == pytest.approx(2 * clean.corners[1].gain, rel=1e-4)
    warmer = hot_gain(CELL.replace("tc1=2e-2", "tc1=2e-2 dtemp=50"))
    assert warmer == pytest.approx(0.5 * 3 / (2 + 2e-2 * 148), rel=0.005)
    outside = CELL.replace("vcm cm 0 1.5\n", "") + ".global cm\nvcm cm 0 1.5\n"
    assert hot_gain(outside) == pytest.approx(clean.corners[1].gain)
    passed = CELL.replace("cell w u o", "core w u o k=1u")
    passed += ".subckt cell w u o\nx1 w u o core k={k}\n.ends\n"
    assert hot_gain(passed) == pytest.approx(HOT_GAIN, rel=0.005)


def test_no_mismatch_or_a_fixed_seed_is_refused_unless_one_sample_is_asked_for(tmp_path):
    for netlist, changes in ((CELL, {"cell.parameters.mm": 0}), (f"{CELL}.option seed=3\n", {})):
        with pytest.raises(vs.InputError):
            characterised(tmp_path, netlist, **changes)
        one = characterised(tmp_path, netlist, **changes, **{"cell.samples": 1})
        assert (one.samples, one.corners[1].gain) == (1, pytest.approx(HOT_GAIN, rel=0.005))
    with pytest.raises(vs.InputError, match="slow_hot"):
        characterised(tmp_path, CELL, **{"corners.slow_hot.parameters.mm": 0})


@pytest.mark.parametrize(
    ("commands", "words"),
    [("set temp=27", "used 27 °C"), ("alterparam k=1e-6\nreset", "used k = 1e-06")],
)
def test_ngspice_is_asked_what_it_really_used(commands, words, tmp_path):
    models = MODELS.replace("0.05\n", f"0.05\n.control\n{commands}\n.endc\n")
    with pytest.raises(vs.InputError, match=f"slow_hot.*{words}"):
        characterised(tmp_path, CELL, models)


def test_a_library_that_the_cell_does_not_use_is_refused(tmp_path):
    own = CELL.replace("x1 w u m gm", "b1 0 m i=1u*v(w)*v(u)")
    with pytest.raises(vs.InputError, match="uses nothing from section 'typical'"):
        characterised(tmp_path, own)


def test_a_library_in_utf_16_is_told_so(tmp_path):
    with pytest.raises(vs.InputError, match=r"models\.lib.*UTF-8"):
        characterised(tmp_path, CELL, MODELS.encode("utf-16"))


def test_the_settings_beside_the_netlist_count_before_the_users_own(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    for folder in (tmp_path, tmp_path / "home"):
        (folder / ".spiceinit").write_text(f"echo read >> {folder}/seen\n")
    monkeypatch.setenv("SPICE_USERINIT_DIR", str(tmp_path / "home"))
    characterised(tmp_path, CELL)
    assert [file.parent for file in tmp_path.rglob("seen")] == [tmp_path]
    (tmp_path / ".spiceinit").unlink()
    characterised(tmp_path, CELL)
    assert (tmp_path / "home" / "seen").exists()


def test_a_real_kit_draws_no_false_refusal(tmp_path):
    kit = published("gf180mcu")
    example = Path(__file__).parents[2] / "examples" / "gilbert"
    (tmp_path / "cell.cir").write_text(
        f'.include "{kit}/design.ngspice"\n.include "{example}/gilbert.cir"\n'
        ".subckt nfet d g s b w=1u l=1u\nx1 d g s b nmos_3p3 w={w} l={l}\n.ends\n"
    )
    changes = {"cell.netlist": str(tmp_path / "cell.cir"), "cell.samples": 3, "cell.points": 7}
    changes["cell.parameters"] = {"sw_stat_global": 0, "sw_stat_mismatch": 1}
    for corner, section in (("typical", "typical"), ("slow_hot", "ss")):
        changes[f"corners.{corner}.library"] = [str(kit / "sm141064.ngspice"), section]
    cell = vs.characterise(example / "bench.toml", changes=changes)
    assert cell.corners[0].full_scale == pytest.approx(3.85e-6, rel=0.05)
