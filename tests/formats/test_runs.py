"""What counts as a run, in the less usual files that each tool writes."""

import numpy as np
import pytest

import vlsi_sim as vs
from tests.formats.test_cases import CASES
from tests.formats.test_round_trips import book, raw_header
from vlsi_sim.errors import InputError

HSPICE = "$DATA1 SOURCE='HSPICE' PARAM_COUNT={}\n.TITLE 'x'\n"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "a").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "a"

    return save


def xyce_plots(name, values):
    plots = []
    for k, value in enumerate(values, 1):
        step = f"Step Analysis: Step {k} of {len(values)} params:  name = {name} value = {value}  "
        header = "\n".join([*raw_header(["a"], 1), "Binary:\n"]).replace("Trans", step + "Trans")
        plots.append(header.encode() + np.array([0.0, k]).tobytes())
    return plots


def test_xyce_steps_are_settings_and_are_counted(saved):
    path = saved(b"".join(xyce_plots("TEMP", [27, 27, 85])))
    with pytest.raises(InputError, match='where = "TEMP=27"'):
        vs.fit_samples(path)
    assert vs.fit_samples(path, where="TEMP=27").values.tolist() == [1, 2]
    plots = xyce_plots("k", [1, 2, 3])
    assert vs.fit_samples(saved(b"".join(plots) + b"TIME,V(A)\n0.0e+00,1.0e-01\n")).count == 3
    with pytest.raises(InputError, match=r'1 short of its steps.* format = "raw"'):
        vs.fit_samples(saved(b"".join(plots[:2])))
    assert vs.fit_samples(path, format="raw").count == 2


@pytest.mark.parametrize("times", [[0, 0, 2, 0, -1, 2], [0, 1, 2, 0.1, 1, 2]])
def test_ltspice_steps_start_where_time_goes_back(saved, times):
    header = raw_header(["a"], 6, "real forward stepped", ["Command: LTspice"])
    points = np.rec.fromarrays([times, [5, 5, 5, 7, 7, 7]], formats="<f8,<f4")
    path = saved("\n".join([*header, "Binary:\n"]).encode("utf-16le") + points.tobytes())
    assert vs.fit_samples(path).values.tolist() == [5, 7]


def test_ltspice_logs(saved):
    log = (CASES / "stepped.log").read_text()
    assert vs.fit_samples(saved(log.replace("\n", "\n.step param k 1 12 1\n", 1))).failed == 0
    with pytest.raises(InputError, match="measures 'vend' again"):
        vs.fit_samples(saved(log + log))


def test_a_setting_is_chosen_in_its_tools_suffixes(saved):
    steps = enumerate(["1", "1", "1K", "1K"], 1)
    runs = "".join(f"Step Information: R={r}  (Run: {k}/4)\n0\t{k}\n" for k, r in steps)
    for where, right in (("R=1", [1, 2]), ("R=1000", [3, 4])):
        assert vs.fit_samples(saved("time\tV(a)\n" + runs), where=where).values.tolist() == right


@pytest.mark.parametrize("options", [{"skip": 2}, {"header": True}])
def test_no_option_interleaves_wrapped_measures(options):
    assert vs.fit_samples(CASES / "wrapped8.mt0", "iout", **options).count == 20


def test_hspice_writes_mega_as_x(saved):
    path = saved(HSPICE.format(0) + "index f alter#\n1 1.2x 1\n2 900k 1\n")
    assert vs.fit_samples(path).values.tolist() == [1.2e6, 9e5]


@pytest.mark.parametrize("format", ["hspice", "xyce"])
def test_a_format_is_not_forced_on_another_file(format):
    with pytest.raises(InputError, match="names"):
        vs.fit_samples(CASES / "polarity_column.csv", 2, format=format)


def test_a_sweep_is_not_taken_for_a_monte_carlo(saved):
    def stepped(*steps):
        rows = "".join(f"{step} {k} 1\n" for k, step in enumerate(steps))
        return saved(HSPICE.format(1) + "vdd a alter#\n" + rows)

    assert vs.fit_samples(stepped(1, 2, 3)).count == vs.fit_samples(stepped(1, 1.1, 0.9)).count == 3
    with pytest.raises(InputError, match='where = "vdd=all"'):
        vs.fit_samples(stepped(0.9, 1, 1.1))


@pytest.mark.parametrize(
    ("header", "key"), [("temp a\n", "temp"), ("output a\n", "output"), ("", 1)]
)
def test_a_general_table_is_not_pooled_in_silence(saved, header, key):
    path = saved(header + "25 1.5\n85 7.5\n25 2.5\n85 8.5\n")
    with pytest.raises(InputError, match=f'where = "{key}=25"'):
        vs.fit_samples(path, 2)
    assert vs.fit_samples(path, 2, where=f"{key}=25").values.tolist() == [1.5, 2.5]


@pytest.mark.parametrize(
    "content",
    [
        "Test,Output,Nominal\ntb,g,9\ntb,g_iter1,1\ntb,g_iter2,2\n",
        "Index,Reading,Unit\n1,1,V\n2,2,V\nMean,1.5,V\n# cooled\n",
        "STEPNUM Index TIME V(A)\n0 0 0 1\n0 1 1 1\n1 0 0 2\n1 1 1 2\nEnd of Xyce(TM)\n",
    ],
)
def test_rows_that_are_no_runs(saved, content):
    assert vs.fit_samples(saved(content)).values.tolist() == [1, 2]


def test_an_error_in_a_sheet_is_a_failed_run(saved):
    path = saved(book({"a": [["v"], [1.5], ["#DIV/0!"], [2.5]]}))
    assert vs.fit_samples(path, drop_missing=True).failed == 1


def record(bias, rows, sweeps=1):
    top = f"SetupTitle, IV\nTestParameter, Bias, {bias}, 0\nDimension1, {len(rows) // sweeps}\n"
    values = "".join(f"DataValue, {v}, {i}\n" for v, i in rows)
    return f"{top}Dimension2, {sweeps}\nDataName, V1, I1\n{values}"


def test_b1500_biases_are_not_pooled(saved):
    path = saved("".join(record(1, [(0, 0), (1, k), (0, 0), (1, 9)], 2) for k in (1, 2)))
    with pytest.raises(InputError, match='where = "VAR2=1"'):
        vs.fit_samples(path, at=1)
    assert vs.fit_samples(path, at=1, where="VAR2=1").values.tolist() == [1, 2]
    saved("".join(record(k // 2, [(0, 0), (1, k)]) for k in range(4)))
    with pytest.raises(InputError, match='where = "Bias=0 0"'):
        vs.fit_samples(path, at=1)
    assert vs.fit_samples(path, at=1, where="Bias=0 0").values.tolist() == [0, 1]


def test_a_rising_amplitude_is_refused_where_it_is_the_scale(saved):
    path = saved(2 * record(1, [(1 + k / 4, k**2) for k in range(9)]))
    with pytest.raises(InputError, match="amplitude runs from 1 to 3"):
        vs.fit_pulses(path)
