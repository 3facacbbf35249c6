"""Small files of the shapes that simulators and instruments write, with their right values."""

import gzip
import pickle
import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pytest

import vlsi_sim as vs
from tests.fitting.support import answer, refusal, run
from vlsi_sim.errors import InputError
from vlsi_sim.tables import parse_quantity

CASES = Path(__file__).parent / "cases"
VECTOR, STEPS = (12, 0.500184, 3.9197e-3), (12, 1.2054, 8.739e-3)
SAMPLES = {
    "wrapped8.mt0 --column iout": (20, 5.0109e-5, 7.950e-7),
    "long_table.csv --unit V --column hi": (15, 0.50027, 1.969e-3),
    "stepped_export.txt --column V(out)": STEPS,
    "stepped_export_ac.txt --column 2": (12, 24.108, 0.1748),
    "stepped.log": STEPS,
    "footer.prn --where time=all": STEPS,
    "printed_vector.txt --unit V": VECTOR,
    "vector.raw": VECTOR,
    "vector_ascii.raw": VECTOR,
    "samples.mat": (20, -6.586e-5, 1.7404e-3),
    "one_row.csv": (12, 1.2054e-8, 8.739e-11),
    "analyser.csv --column Ir": (12, 1.2054e-6, 8.738e-9),
    "analyser.csv --column Ir --skip 6": (12, 1.2054e-6, 8.738e-9),
    "unit_column.csv": (12, 1.8385e-4, 1.163e-3),
}
TEXT = [command for command in SAMPLES if not re.match(r"vector\.|samples\.|.*--skip", command)]


@pytest.fixture(autouse=True)
def _among_the_cases(monkeypatch):
    monkeypatch.chdir(CASES)


def fit(command, path=None):
    name, *flags = command.split()
    keywords = {flag[2:]: value for flag, value in zip(flags[::2], flags[1::2], strict=True)}
    found = vs.fit_samples(path or name, **keywords)
    return found.count, found.mean, found.std


@pytest.mark.parametrize("command", SAMPLES)
def test_samples(command):
    found = answer("samples", *command.split())
    assert (found["count"], found["mean"], found["std"]) == pytest.approx(SAMPLES[command], 3e-4)


@pytest.mark.parametrize(
    ("command", "unit"),
    [
        ("unit_column.csv", "V"),
        ("stepped_export.txt --column V(out)", "V"),
        ("stepped_export_ac.txt --column 2", "dB"),
    ],
)
def test_units(command, unit):
    assert answer("samples", *command.split())["unit"] == unit


RESAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank rows": lambda text: text.replace("\n", "\n\n"),
    "upper": str.upper,
    "lower": str.lower,
    "tabs": lambda text: re.sub(r",(?!.*\)) ?|  +", "\t", text),
    "semicolons": lambda text: re.sub(r"[,\t](?!.*°) ?|\t|  +", ";", text),
    "commas": lambda text: re.sub(r"\t|  +", ",", text),
    "decimal commas": lambda text: re.sub(r"(?<=\d)\.", ",", RESAVED["semicolons"](text)),
}


@pytest.mark.parametrize("command", TEXT)
def test_a_file_saved_again_reads_the_same(command, tmp_path):
    text, path = Path(command.split()[0]).read_text("latin-1"), tmp_path / "again"
    for how, change in RESAVED.items():
        path.write_text(change(text), "latin-1", newline="")
        try:
            assert fit(command, path) == pytest.approx(fit(command), 1e-12), how
        except InputError:
            assert "raw" in command, how
    path.write_bytes(gzip.compress(text.encode("utf-16le" if "stepped" in command else "utf-8")))
    assert fit(command, path) == fit(command)


@pytest.mark.parametrize(
    ("name", "kept", "message"),
    [
        ("wrapped8.mt0", -75, "HSPICE measure file: line 43: the last run has 4 of 8"),
        ("wrapped8.mt0", -30, "HSPICE measure file: line 44"),
        ("stepped.log", 300, "LTspice log: line 2"),
        ("stepped_export.txt", 1000, "LTspice export: line 2"),
        ("stepped_export.txt", -39, "LTspice export: line 60: ends at"),
        ("footer.prn", -33, "Xyce print file: line 13"),
        ("printed_vector.txt", -85, "ngspice listing: line .* ends within a row"),
        ("vector.raw", -1, "SPICE raw file: .* claims 12 points, but holds 11"),
        ("vector_ascii.raw", -8, "SPICE raw file: the plot at byte 0"),
        ("long_table.csv", -7, "Cadence table: line 31"),
        ("analyser.csv", -30, "B1500 export: line 7: has 11 rows"),
        ("analyser.csv", -2, "B1500 export: line 19: ends in '1.20439E-0'"),
        ("stepped_export.txt", -6, "LTspice export: line 61: ends in"),
        ("unit_column.csv", -13, "Keithley export: line 13"),
        ("step_table.txt", -78, "CrossSim step table: line 33"),
        ("samples.mat", -9, "MATLAB file: the variable at byte 128"),
        ("ramp.xlsx", -99, r"workbook: cannot be opened: it ends at byte \d"),
        ("images.idx3.gz", -9, "gzip file: is damaged before byte 85"),
    ],
)
def test_a_file_cut_short_is_refused_by_its_format_and_the_place(name, kept, message, tmp_path):
    (tmp_path / name).write_bytes(Path(name).read_bytes()[:kept])
    with pytest.raises(InputError, match=message):
        vs.fit_samples(tmp_path / name)


def advised(message, flag):
    return shlex.split(re.search(rf'--{flag} (?:"[^"]*"|\S+)', message)[0])


def test_columns_in_another_order(tmp_path):
    for command in ("long_table.csv --column hi", "unit_column.csv --into neuron.offset"):
        rows = [row.split(",") for row in Path(command.split()[0]).read_text().splitlines()]
        (path := tmp_path / "a.csv").write_text(
            "".join(f"{','.join(r[::-1])},note\n" for r in rows)
        )
        assert fit(command, path) == fit(command)
    assert vs.fit_samples(path).unit == "V"


def test_outputs_are_not_pooled():
    assert "('hi'), column 2 ('lo')" in refusal("samples", "long_table.csv", "--unit", "V")


def test_a_value_that_varies_within_a_run_needs_a_time(tmp_path):
    path = tmp_path / "export.txt"
    runs = [
        f"Step Information: K={k}  (Run: {k}/3)\n0\t0\n{k}e-4\t9\n1e-3\t{k}\n" for k in (1, 2, 3)
    ]
    path.write_text("time\tV(out)\n" + "".join(runs))
    found = answer("samples", path, *advised(refusal("samples", path), "at"))
    assert (found["count"], found["mean"], found["std"]) == pytest.approx((3, 2, 1))
    assert vs.fit_samples(path, at="50us").values == pytest.approx([4.5, 2.25, 1.5])
    assert "does not reach it" in refusal("samples", path, "--at", "2ms")


def test_corners_are_chosen_as_advised(tmp_path):
    path = tmp_path / "mc.mt0"
    rows = [f"{i} {i + t / 100} {t} 1\n" for t in (25, 85) for i in (1, 2, 3)]
    path.write_text("$DATA1 SOURCE='HSPICE'\n.TITLE 'x'\nindex vos temper alter#\n" + "".join(rows))
    message = refusal("samples", path)
    assert "'25', '85'" in message
    assert answer("samples", path, *advised(message, "where"))["mean"] == pytest.approx(2.25)
    assert answer("samples", path, "--where", "temper=all")["count"] == 6


def test_cadence_corners_are_chosen_as_advised(tmp_path):
    rows = [f"{k},tb,vos,,{k},{k + 10}\n" for k in (1, 2, 3)]
    (path := tmp_path / "a.csv").write_text("Point,Test,Output,Spec,tt,ss\n" + "".join(rows))
    assert answer("samples", path, *advised(refusal("samples", path), "where"))["mean"] == 2
    assert answer("samples", path, "--corner", "ss")["mean"] == 12


def test_a_listing_beside_printed_values_is_asked_about(tmp_path):
    (path := tmp_path / "a.txt").write_text(
        Path("printed_vector.txt").read_text() + "a = 1\na = 2\n"
    )
    with pytest.raises(InputError, match=r'layout = "columns" .* layout = "assignments"'):
        vs.fit_samples(path)
    assert vs.fit_samples(path, layout="columns").mean == pytest.approx(VECTOR[1], 1e-5)
    assert vs.fit_samples(path, layout="assignments").mean == 1.5


def test_xyce_without_its_closing_line_is_read_as_advised(tmp_path):
    path = tmp_path / "open.prn"
    path.write_text(Path("footer.prn").read_text().partition("End")[0])
    found = answer("samples", path, *advised(refusal("samples", path), "format"), "--part", "noise")
    assert found["std"] == pytest.approx(STEPS[2], 1e-4)


def test_a_reused_seed():
    found = answer("samples", "repeated_seed.csv")
    assert (found["count"], len(found["warnings"])) == (10, 1)


def test_spice_suffixes():
    found = answer("samples", "giga.txt", *advised(refusal("samples", "giga.txt"), "suffixes"))
    assert found["mean"] == pytest.approx((900e3 + 950e3 + 1.1e9 + 980e3) / 4)
    found = [parse_quantity(text, "spice") for text in ("2NS", "2FF", "2mil", "2gohm", "2nS")]
    assert found == [(2e-9, "s"), (2e-15, "F"), (50.8e-6, ""), (2e9, "Ohm"), (2e-9, "S")]


@pytest.mark.parametrize("name", ["run_column_last.csv", "run_column_floats.csv"])
def test_a_counter_is_seen_as_one(name):
    assert vs.fit_samples(name).column == "offset"


def test_text_stays_text(tmp_path):
    result = run("samples", "escape_in_header.csv", "--out", tmp_path / "x.toml")
    assert r"e\x1b[31m" in result.output
    assert "\x1b" not in result.output
    assert "chip" in tomllib.loads((tmp_path / "x.toml").read_text("utf-8"))


@pytest.mark.parametrize("name", ["polarity_column.csv", "ramp.xlsx"])
def test_the_sign_of_the_pulses_gives_the_ramps(name):
    found = vs.fit_pulses(name)
    assert [each.pulses for each in found.directions] == [59, 59]
    assert [each.softness.value for each in found.directions] == pytest.approx(
        [0.996] * 2, abs=0.005
    )


def test_a_read_voltage_is_not_the_stimulus(tmp_path):
    rows = [
        ",".join(row.split(",")[::-1]) for row in Path("polarity_column.csv").read_text().split()
    ]
    (tmp_path / "a.csv").write_text("\n".join(["read (V),G (S),drive (V)", *rows]))
    assert "('drive') gives the pulses' sign" in vs.fit_pulses(tmp_path / "a.csv").notes[0]


def test_without_the_pulses_no_length_of_ramp_is_guessed():
    with pytest.raises(InputError, match=r"near index (59|60)\. .* as the pulses were applied"):
        vs.fit_pulses(np.loadtxt("polarity_column.csv", delimiter=",")[:, 1])


@pytest.mark.parametrize("flags", ["", "--column G --ramp 41"])
def test_unequal_pulses_are_refused(flags):
    assert "runs from 1 to 3 V" in refusal("pulses", "rising_amplitude.csv", *flags.split())


@pytest.mark.parametrize("form", ["soft-bounds", "table"])
def test_a_step_table(form):
    found = vs.fit_pulses("step_table.txt", form=form)
    assert found.up.mean[[0, -1]] == pytest.approx([3e-6, 1e-6], 1e-4)
    pulse = found.synapse.update.pulse
    assert (pulse.step, pulse.cycle_spread) == pytest.approx((2e-6 / 5e-5, 0.3), 1e-3)
    if form == "table":
        assert (
            [*pulse.up.y] == [*pulse.down.y][::-1] == pytest.approx(np.linspace(1.5, 0.5, 6), 1e-4)
        )
    else:
        assert pulse.up.softness == pytest.approx(0.5, 1e-4)
        assert answer("pulses", "step_table.txt")["up"]["cycle_spread"] == pytest.approx(0.3, 1e-3)
    assert "mean step at 100 µS" in str(found)
    assert "only fit pulses" in refusal("samples", "step_table.txt")


def dataset(name, **changes):
    study = vs.load(name).replace({key.replace("__", "."): own for key, own in changes.items()})
    return study.task.dataset(study.chip)


def test_labels_in_the_first_column():
    with pytest.raises(InputError, match=r"task.target_columns = \[1\]"):
        dataset("label_first.toml")
    assert dataset("label_first.toml", task__target_columns=[1]).classes == ("0", "1", "2")


def test_a_counter_among_the_inputs():
    assert "only counts the rows" in dataset("counter_first.toml", chip__inputs=3).warnings[0]


def test_rows_with_a_missing_value():
    with pytest.raises(InputError, match=r"line 6.* task.drop_missing = true"):
        dataset("question_mark.toml")
    found = dataset("question_mark.toml", task__drop_missing=True)
    assert len(found.train.x) == 11
    assert "11 of 12 rows remain" in found.warnings[0]


def test_images_load_with_their_labels(tmp_path):
    with pytest.raises(InputError, match=r"needs the labels' file too.* task.labels"):
        dataset("images.toml")
    labels = tmp_path / "labels.gz"
    labels.write_bytes(gzip.compress(b"\0\0\x08\x01\0\0\0\x0c" + bytes([0, 1, 2] * 4)))
    study = vs.load("images.toml").replace({"task.labels": labels, "task.scale": None})
    sent = pickle.dumps(study.task.self_contained().model_dump())
    labels.unlink()
    found = vs.Task(**pickle.loads(sent)).dataset(study.chip)
    assert (
        found.train.x.ravel().tolist()
        == [*gzip.decompress(Path("images.idx3.gz").read_bytes())][16:]
    )
    assert found.train.y.argmax(axis=1).tolist() == [0, 1, 2] * 4
