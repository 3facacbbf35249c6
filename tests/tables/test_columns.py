"""Units, failed runs, and the files that simulators and benches write."""

from pathlib import Path

import numpy as np
import pytest

from vlsi_sim.errors import InputError
from vlsi_sim.tables import TableOptions, large, parse_table, read_table

MEASURED = Path(__file__).resolve().parents[3] / "shared" / "data"

CADENCE = """\
Point,Corner,mc_iteration,Pass/Fail,vos,gain
1,nominal,1,fail,eval err,40
2,nominal,2,pass,800e-3,41
3,nominal,3,pass,,42
4,nominal,4,fail,1.2m,did not converge
"""

NGSPICE = """\
Circuit: * inverter
Doing analysis at TEMP = 27.000000 and TNOM = 27.000000
Node                                   Voltage
----                                   -------
out                                        1.8
No. of Data Rows : 59
delay               =  1.500000e-09 targ=  2.5e-09 trig=  1.0e-09
delay = 1.500000e-09
v(a,b) = 2.5e-01
Error: measure  delay  trig(TARG) : out of interval
 meas tran delay trig v(in) val=0.9 rise=1 targ v(out) val=0.9 fall=1 failed!
delay = 1.500000e-09
v(a,b) = -3.5e-01
delay               =  1.700000e-09 targ=  2.7e-09 trig=  1.0e-09
delay = 1.700000e-09
Warning from checkvalid: vector v(a,b) is not available or has zero length.
Stack = 0 bytes.
"""


@pytest.mark.parametrize(
    ("text", "name", "unit", "expected"),
    [
        ("I (uA)\n2\n350", "I", "A", [2e-6, 350e-6]),
        ("R [kOhm]\n2\n1megOhm", "R", "Ohm", [2e3, 1e6]),
        ("I(µA)\n2\n3nA", "I", "A", [2e-6, 3e-9]),
        ("Vth_mV\n2\n3", "Vth", "V", [2e-3, 3e-3]),
        ("V_fs\n2\n3", "V_fs", "", [2, 3]),
        ("v(na)\n2\n3", "v(na)", "", [2, 3]),
        ("gain (dB)\n2\n3", "gain", "dB", [2, 3]),
        ("error (%)\n2\n3", "error", "", [0.02, 0.03]),
        ("R (Ohm)\n2K\n900", "R", "Ohm", [2000, 900]),
        ("# Offset (mV)\n2\n3", "Offset", "V", [2e-3, 3e-3]),
        ("Run 5\nInput offset (mV)\n2\n3", "Input offset", "V", [2e-3, 3e-3]),
        ("t,I\ns,uA\n1.5,2\n2,3", "I", "A", [2e-6, 3e-6]),
        ("t,I\n,(uA)\n1.5,2\n2,3", "I", "A", [2e-6, 3e-6]),
        ("t (s) I (uA)\n1.5 2\n2 3", "I", "A", [2e-6, 3e-6]),
        ("t v\n1 5 mV\n2 6 mV", "v", "V", [5e-3, 6e-3]),
        ("v\n1.2m\n350u\n0\n1meg", "v", "", [1.2e-3, 350e-6, 0, 1e6]),
        ('v\n"1,234.5"\n"2,000"', "v", "", [1234.5, 2000]),
        ("a;v\n1;1\u00a0234,5\n2;3", "v", "", [1234.5, 3]),
    ],
)
def test_values_come_in_si_units(text, name, unit, expected):
    column = parse_table(text).column(name.swapcase())
    numbers = column.numbers()
    assert (column.name, numbers.unit, numbers.values.tolist()) == (name, unit, expected)


def test_values_can_stay_in_the_headers_unit():
    numbers = parse_table("v (mV)\n2\n0.5V\n").column().numbers(si=False)
    assert (numbers.values.tolist(), numbers.unit) == ([2, 500], "mV")


@pytest.mark.parametrize("failure", ["nan", "#N/A", "#DIV/0!", "failed", "-inf", "9.91E37", "--"])
@pytest.mark.parametrize("rest", ["", ",7"])
def test_a_failed_first_run_is_neither_header_nor_comment(failure, rest):
    numbers = parse_table(f"{failure}{rest}\n1.5{rest}\n2.5{rest}\n").column(1).numbers()
    assert numbers.failed.tolist() == [True, False, False]
    assert numbers.valid.tolist() == [1.5, 2.5]


def test_cadence_monte_carlo():
    table = parse_table(CADENCE)
    assert [column.name for column in table.measured] == ["vos", "gain"]
    offsets = table.column("VOS").numbers()
    np.testing.assert_array_equal(offsets.values, [np.nan, 0.8, np.nan, 1.2e-3])
    assert offsets.failed.tolist() == [True, False, False, False]
    assert offsets.empty.tolist() == [False, False, True, False]
    assert table.column("gain").numbers().valid.tolist() == [40, 41, 42]


def test_ngspice_output_counts_each_run_once():
    table = parse_table(NGSPICE)
    assert [column.name for column in table.columns] == ["delay", "v(a,b)"]
    delay, voltage = table.columns
    np.testing.assert_array_equal(delay.numbers().values, [1.5e-9, np.nan, 1.7e-9])
    assert delay.lines == (7, 11, 14)
    np.testing.assert_array_equal(voltage.numbers().values, [0.25, -0.35, np.nan])


def test_wrdata_repeats_its_scale():
    table = parse_table(" 0.0e+00  1.0e+00  0.0e+00 -3.0e+00 \n 1.0e-09  2.0e+00  1.0e-09 -4e0 \n")
    assert [column.role for column in table.columns] == ["scale", "data", "repeat", "data"]
    assert [column.numbers().valid.tolist() for column in table.measured] == [[1, 2], [-3, -4]]


@pytest.mark.parametrize("padding", ["", ","])
@pytest.mark.parametrize("header", ["", "a,b\n"])
def test_ragged_columns(header, padding):
    table = parse_table(header + "1.5,2\n3,4\n" + f"5{padding}\n" * 100)
    assert [column.numbers().valid.sum() for column in table.columns] == [504.5, 6]
    assert not table.column(2).numbers().failed.any()


def test_picking_a_column():
    table = parse_table("Title\nId,gain,gain\n1.5,2,3\n")
    assert table.skipped == (1,)
    assert table.column("3").cells == ("3",)
    assert table.column("id").role == "data"
    for key, message in [
        (None, "has 3 columns of numbers"),
        ("gain", "Give one by its number"),
        ("gian", "Did you mean 'gain'"),
        (0, "has no column 0"),
    ]:
        with pytest.raises(InputError, match=message):
            table.column(key)


@pytest.mark.skipif(not MEASURED.is_dir(), reason="the measured files are not distributed")
class TestMeasuredFiles:
    def test_current_mirror(self):
        currents = read_table(MEASURED / "ngspice_mirror_mc.txt").column().numbers().values
        assert len(currents) == 500
        assert currents.mean() == pytest.approx(48.8776e-6, abs=1e-10)
        assert currents.std(ddof=1) == pytest.approx(0.20570e-6, abs=1e-11)

    @pytest.mark.parametrize(
        ("name", "header"),
        [("aihwkit_gong_reram.csv", 0), ("crosssim_set.csv", 1), ("crosssim_reset.csv", 1)],
    )
    def test_pulse_traces(self, name, header):
        found = [column.numbers().values for column in read_table(MEASURED / name).measured]
        expected = np.genfromtxt(MEASURED / name, delimiter=",", skip_header=header)
        np.testing.assert_array_equal(np.transpose(found), expected)


def test_an_overload_in_a_large_table_is_a_failed_run_in_any_unit(monkeypatch):
    monkeypatch.setattr(large, "WORTH_IT", 0)
    found = parse_table("I (nA)\n" + "1.5\n" * 100 + "9.91E37\n" + "1.5\n" * 100).column().numbers()
    assert np.flatnonzero(found.failed).tolist() == [100]
    assert found.valid == pytest.approx(1.5e-9, abs=0, rel=1e-12)


@pytest.mark.parametrize("option", [{"header": "false"}, {"skip": 1.5}, {"where": 3}])
def test_an_option_of_another_type_is_refused(option):
    with pytest.raises(InputError, match="must be of type"):
        TableOptions(**option)
