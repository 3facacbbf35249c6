"""Files that leave a question open: each is refused, and the advice then gives the right answer."""

import ast
import re
import shlex
import shutil

import numpy as np
import pytest

import vlsi_sim as vs
from tests.fitting.support import answer, refusal, run, saved
from tests.formats.test_cases import CASES, RESAVED
from vlsi_sim.analysis.catalogue import remarks_in
from vlsi_sim.errors import InputError

FLAG = re.compile(r'--[a-z-]+(?: "[^"]*")?')
KEYWORD = re.compile(r'(\w+) = ("[^"]*"|True|False|\{[^}]*\})')
HOT = 40, 2.231e-3


def deviation(name, pattern):
    return np.array(re.findall(pattern, (CASES / name).read_text()), float).std(ddof=1)


# A command, the place in each refusal of the option to follow, and then the count and deviation.
ROWS = [
    ("two_temps.raw", [0], HOT),
    ("two_temps.prn", [1], HOT),
    ("two_temps.csv --column vos", [0], HOT),
    ("two_temps_named.csv --column vos", [0], HOT),
    ("two_temps.csv --column vos", [1], (80, 1.716e-3)),
    ("stepnum.prn", [0, 0], (20, 1.83e-3)),
    ("waveform.prn", [0], (200, deviation("waveform.prn", r"(?m)(\S+e-0\d)$"))),
    ("failed.csv", [0], (159, 3.22e-3)),
    (
        "compliance.csv --column Reading",
        [0],
        (25, deviation("compliance.csv", r",(\S+),Amp.*2W,F")),
    ),
    ("data_unit.csv --column Vth", [], (12, deviation("data_unit.csv", r"E-09, (0\.\d+)"))),
    ("at_steps.txt --at 1ms", [], (30, 25.084e-3)),
    ("xyce_sampling.ES.prn --column {V(OUT)} --at 2ns", [], (8, 0.020455)),
    ("viva_runs.csv --column /out --at 2ns", [], (8, 0.0070418)),
    ("viva_runs.csv", [0], (8, 0.0070418)),
    ("viva.vcsv --column iout", [], (12, 112.58e-9)),
    ("ngspice_tagged_runs.raw --column v(out) --at 1ms", [], (3, 0.015275)),
    ("ltspice_spare_row.raw --at 2", [], (3, 0.030551)),
    ("qspice_ac.qraw --column mag(V(out))", [1], (8, 0.407995)),
]


@pytest.fixture(autouse=True)
def _among_the_cases(monkeypatch):
    monkeypatch.chdir(CASES)


def keyword_in(message, place):
    name, value = KEYWORD.findall(message)[place]
    return {name: ast.literal_eval(value)}


def followed(command, places, path=None):
    """The fit from Python, once the advice of each refusal has been taken."""
    name, *flags = command.split()
    keywords = {flag[2:]: value for flag, value in zip(flags[::2], flags[1::2], strict=True)}
    for place in places:
        with pytest.raises(InputError) as refused:
            vs.fit_samples(path or name, **keywords)
        keywords |= keyword_in(str(refused.value), place)
    return vs.fit_samples(path or name, **keywords)


@pytest.mark.parametrize(("command", "places", "right"), ROWS)
def test_the_advice_gives_the_right_answer(command, places, right):
    arguments = command.split()
    for place in places:
        arguments += shlex.split(FLAG.findall(refusal("samples", *arguments))[place])
    found = answer("samples", *arguments)
    assert (found["count"], found["std"]) == pytest.approx(right, rel=3e-3)
    assert followed(command, places).std == found["std"]


@pytest.mark.parametrize(("command", "places"), [r[:2] for r in ROWS if "raw" not in r[0]])
def test_a_file_saved_again_gives_the_same(command, places, tmp_path):
    text, path = (CASES / command.split()[0]).read_text(), tmp_path / "again"
    right = followed(command, places).std
    for how in ("crlf", "cr", "blank rows", "lower"):
        path.write_text(RESAVED[how](text), newline="")
        assert followed(command, places, path).std == pytest.approx(right), how


@pytest.mark.parametrize(
    ("command", "unit"),
    [
        ("data_unit.csv --column Vth", "V"),
        ("at_steps.txt --at 1ms", "V"),
        ("viva.vcsv --column iout", "A"),
        ("xyce_sampling.ES.prn --at 2ns", "V"),
    ],
)
def test_units_are_read_and_nothing_is_said_to_be_pooled(command, unit):
    found = answer("samples", *command.split(), "--nominal", "1")
    assert found["unit"] == unit
    assert not any("pool" in warning for warning in found["warnings"])


def test_a_raw_file_is_asked_about_without_its_own_log(tmp_path):
    path = shutil.copy("two_temps.raw", tmp_path)
    assert followed("two_temps.raw", [1], path).std == pytest.approx(HOT[1], 1e-3)
    saved(tmp_path, "Circuit: * other.asc\n.step run=1\n.step run=2\n", "two_temps.log")
    assert followed("two_temps.raw", [0], path).count == 80


@pytest.mark.parametrize("name", ["lot", "Vdd (V)", "f(a,b)", ""])
@pytest.mark.parametrize("levels", [("a", "b", "c"), ("1,1", "1,2", "1,3"), ("-40", "27", "1k")])
def test_a_column_of_a_few_values_is_a_condition_whatever_its_name(tmp_path, name, levels):
    rng = np.random.default_rng(0)
    kinds = rng.integers(3, size=90)
    values = rng.normal(size=90) * np.array([1, 5, 1])[kinds]
    rows = [
        f"{levels[k]};{value:.6f}\n".replace(".", ",")
        for k, value in zip(kinds, values, strict=True)
    ]
    path = saved(tmp_path, f"{name};vos\n" + "".join(rows))
    found = followed("a --column vos", [0], path)
    assert found.values == pytest.approx(values[kinds == 1], abs=1e-6)


def test_results_and_constants_are_no_conditions(tmp_path):
    values = np.random.default_rng(0).normal(size=400)
    rows = [
        f"{value},{'pass' if value < 1 else 'fail'},{value:.1f},"
        f"{1.8 + 1e-7 * (k % 2)},{27.0 if k % 2 else 27}\n"
        for k, value in enumerate(values)
    ]
    path = saved(tmp_path, "vos,spec,rounded,vdd,temp\n" + "".join(rows))
    assert vs.fit_samples(path, "vos").count == 400


def test_a_noise_leaves_out_the_offset_of_its_one_circuit():
    assert [*vs.fit_samples("waveform.prn", part="noise").changes] == ["chip.neuron.offset.noise"]


def test_a_waveform_in_a_plain_table_is_no_mismatch(tmp_path):
    rows = [f"{k},{v}\n" for k, v in enumerate(np.random.default_rng(0).normal(size=30))]
    path = saved(tmp_path, "elapsed (ms),vos (mV)\n" + "".join(rows))
    assert followed("a --column vos", [0], path).variation.noise


def test_readings_that_pile_up_at_a_limit_are_refused(tmp_path):
    values = np.random.default_rng(0).normal(100, 8, 200)
    path = saved(tmp_path, "I (uA)\n" + "".join(f"{min(value, 110):.4f}\n" for value in values))
    assert followed("a", [0], path).failed == (values > 110).sum()
    assert vs.fit_samples([*values[2:], np.nan, np.nan], unit="uA").count == 198
    assert vs.fit_samples(values.round(), unit="uA").count == 200


def test_a_unit_decides_what_is_a_resistance():
    gain = vs.fit_samples("res_is_current.log", nominal=2e-5).variation
    assert gain.mean == pytest.approx(1.09779)


@pytest.mark.parametrize("binary", [False, True])
def test_psf_is_named(tmp_path, binary):
    (path := tmp_path / "dc.dc").write_bytes(b"\0\0\x04\0\0\0\0\x15\0\0\0\nPSFversion\0\0")
    assert re.search("PSF.* ViVA", refusal("samples", path if binary else "spectre.dc"))


def test_a_plain_table_of_x_and_y_is_not_taken_for_waveforms(tmp_path):
    path = saved(tmp_path, "pos X,pos Y,pos Z\n1.5,2,3\n2.5,5,7\n")
    assert vs.fit_samples(path, "pos X").mean == 2


def test_a_reading_does_not_take_the_unit_of_the_source(tmp_path):
    path = saved(tmp_path, "Reading,Value,Unit\n1e-6,0.2,Volt DC\n2e-6,0.2,Volt DC\n")
    assert vs.fit_samples(path, "Reading").unit == ""


def test_a_square_step_table_is_known():
    name = "dG_square_increasing.txt"
    assert answer("pulses", name) == answer("pulses", name, "--format", "crosssim")


def test_a_stepped_weight_does_not_count_as_a_run(tmp_path):
    flags = ["--weight", "Vw", "--input", "vx", "--output", "I(Vout)"]
    right = answer("surface", "surface_steps.txt", *flags, "--run", "Mc")
    assert answer("surface", "surface_steps.txt", *flags) == right
    assert right["samples"] == 12
    text = re.sub(r"Mc=(\d+)", r"Mc=\1 seed=\1", (CASES / "surface_steps.txt").read_text())
    path = saved(tmp_path, text)
    advice = shlex.split(FLAG.findall(refusal("surface", path, *flags))[0])
    assert answer("surface", path, *flags, *advice)["corners"] == right["corners"]
    columns = {"weight": "Vw", "input": "vx", "output": "I(Vout)"}
    with pytest.raises(InputError) as refused:
        vs.fit_surface(path, columns=columns)
    columns |= keyword_in(str(refused.value), 0)["columns"]
    assert vs.fit_surface(path, columns=columns).samples == 12


def test_a_surface_without_mismatch_is_refused(tmp_path):
    run, w, x = np.mgrid[1:4, -1:1:5j, -1:1:5j].reshape(3, -1)
    np.savetxt(path := tmp_path / "a.csv", np.c_[run, w, x, w * x], delimiter=",")
    advice = shlex.split(FLAG.findall(refusal("surface", path))[0])
    assert answer("surface", path, *advice)["samples"] == 1


def test_a_first_column_of_classes_is_asked_about(tmp_path):
    inputs = np.random.default_rng(0).integers(40, 80, (40, 4))
    labels = inputs[:, 0] > 60
    np.savetxt(path := tmp_path / "a.csv", np.c_[labels, inputs], "%d", ",")
    chip = vs.Chip(inputs=4, outputs=1)
    with pytest.raises(InputError) as refused:
        vs.Task(data=path).dataset(chip)
    first, last = map(
        ast.literal_eval, re.findall(r"target_columns = (\[\d+\])", str(refused.value))
    )
    assert (vs.Task(data=path, target_columns=first).dataset(chip).train.x == inputs).all()
    targets = vs.Task(data=path, target_columns=last).dataset(chip).train.y
    assert (targets.ravel() == inputs[:, -1]).all()


def test_a_fit_that_is_no_variation_cannot_be_applied(tmp_path):
    fit = followed("viva_runs.csv --at 2ns", [])
    with pytest.raises(InputError) as refused:
        fit.changes  # noqa: B018
    advice = keyword_in(str(refused.value), 0)
    assert vs.fit_samples("viva_runs.csv", at="2ns", **advice).into == "chip.neuron.offset"
    out = tmp_path / "a.toml"
    assert run("samples", "viva_runs.csv", "--at", "2ns", "--out", out).exit_code == 2
    assert not out.exists()


def scattered(settings, by):
    return (settings + np.random.default_rng(1).normal(0, by, len(settings))).round(4)


LAST_THIRD = np.arange(90) >= 60


@pytest.mark.parametrize(
    ("labels", "is_worst"),
    [
        (scattered(np.repeat([-40, 40, 125], 30), 0.1), LAST_THIRD),
        (scattered(np.repeat([125, 40, -40], 30), 0.1), LAST_THIRD),
        (scattered(np.tile([1.62, 1.8, 1.98], 30), 1e-3), np.arange(90) % 3 == 0),
        (["tt", *[""] * 29, "ff", *[""] * 29, "ss", *[""] * 29], LAST_THIRD),
        (np.tile(np.arange(20) * 8, 10)[:-1], np.arange(199) % 20 == 3),
    ],
    ids=["read back", "read back below 0", "interleaved", "named once", "many, less a run"],
)
def test_a_condition_is_asked_about_however_it_was_logged(labels, is_worst, tmp_path):
    values = np.random.default_rng(0).normal(size=len(labels)) * np.where(is_worst, 9, 1)
    rows = "".join(f"{label},{value}\n" for label, value in zip(labels, values, strict=True))
    path = saved(tmp_path, f"setting,vos\n{rows}")
    fit = followed("any --column vos", [0], path)
    assert fit.values == pytest.approx(values[is_worst])
    assert followed("any --column vos", [1], path).count == len(values)


@pytest.mark.parametrize("count", [10, 30, 300])
def test_other_measurements_are_no_condition(count, tmp_path):
    random = np.random.default_rng(count)
    columns = [*random.normal(size=(20, count)), *random.lognormal(size=(20, count))]
    np.savetxt(tmp_path / "runs.csv", np.column_stack(columns), delimiter=",")
    assert vs.fit_samples(tmp_path / "runs.csv", 1).count == count


def test_failed_runs_that_were_written_as_0_do_not_narrow_the_spread():
    values = np.random.default_rng(0).normal(size=200)
    assert vs.fit_samples(values.round(1)).count == 200
    values[::4] = 0
    with pytest.raises(InputError, match="50 of 200"):
        vs.fit_samples(values)
    right = values[values != 0].std(ddof=1)
    assert vs.fit_samples(values, drop_missing=True).std == pytest.approx(right)


def test_a_spread_that_was_not_measured_is_marked_as_assumed(tmp_path):
    spread = "chip.synapse.update.pulse.device_spread"
    trace = 1e-5 * (2 - np.exp(-np.arange(60) / 20))
    for source in (trace, "dG_square_increasing.txt"):
        for changes, marked in (({}, {spread}), ({spread: 0.3}, set())):
            vs.fit_pulses(source, changes=changes).save(tmp_path / "cell.toml", force=True)
            assert remarks_in(tmp_path / "cell.toml").keys() & {spread} == marked
