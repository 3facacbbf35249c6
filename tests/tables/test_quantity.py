import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vlsi_sim.errors import InputError
from vlsi_sim.tables import parse_quantity


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2mV", (0.002, "V")),
        (" −2 mV ", (-0.002, "V")),
        ("350u", (350e-6, "")),
        ("1.2m", (1.2e-3, "")),
        ("1meg", (1e6, "")),
        ("1MEG", (1e6, "")),
        ("2.2 MOhm", (2.2e6, "Ohm")),
        ("4.7k\u2126", (4700, "Ohm")),
        ("4.7 k\u03a9", (4700, "Ohm")),
        ("3\u00b5A", (3e-6, "A")),
        ("3\u03bcS", (3e-6, "S")),
        ("3us", (3e-6, "s")),
        ("10fF", (1e-14, "F")),
        ("1F", (1, "F")),
        ("1f", (1e-15, "")),
        ("0.5fC", (5e-16, "C")),
        ("300 K", (300, "K")),
        ("2um", (2e-6, "m")),
        ("1e3pJ", (1e-9, "J")),
        ("5%", (0.05, "")),
        ("800e-3", (0.8, "")),
    ],
)
def test_quantities(text, expected):
    assert parse_quantity(text) == expected


@pytest.mark.parametrize("text", ["", "mV", "2 mX", "1,5V", "nan", "1e999", "2mV3", "10³", "1_0"])
def test_what_is_no_quantity_is_refused(text):
    with pytest.raises(InputError):
        parse_quantity(text)


@pytest.mark.parametrize("text", ["1M", "1MV", "1MOHM"])
def test_capital_m_needs_a_convention(text):
    with pytest.raises(InputError, match="milli in SPICE and mega elsewhere"):
        parse_quantity(text)
    assert parse_quantity(text, "spice")[0] == 1e-3
    assert parse_quantity(text, "si")[0] == 1e6


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(-9999, 9999), st.sampled_from(["V", "A", "F", "s", "Ohm", "m"]))
def test_a_prefix_costs_no_rounding(digits, unit):
    assert parse_quantity(f"{digits}n{unit}") == (float(f"{digits}e-9"), unit)


def test_importing_tables_stays_light():
    code = "import sys, vlsi_sim.tables; print({'pandas', 'scipy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
