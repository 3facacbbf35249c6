"""A file as people save it gives what the clean one gives, or a message."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vlsi_sim.errors import InputError
from vlsi_sim.tables import TableOptions, limits, parse_table, read_table

ROWS = "0.5,1.25\n-2,3.5\n4,0.125\n"
VALUES = [[0.5, -2, 4], [1.25, 3.5, 0.125]]


def values(text, **options):
    table = parse_table(text, TableOptions(**options))
    return [column.numbers().valid.tolist() for column in table.measured]


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "x,y\n" + ROWS,
        "Bench run\n\nx,y\n" + ROWS,
        "Bench run\n" + ROWS,
        "Bench run,\n,\nx,y\n" + ROWS + ",\n,\n",
        "Operator,Ada\nTemperature,25\nx,y\n" + ROWS,
        "Temperature:,25\n" + ROWS,
        "temp = 25\nvdd = 1.8\nx,y\n" + ROWS,
        "in,out\nx,y\n" + ROWS,
        "x,y\n-,-\n" + ROWS,
        "# x,y\n0.5,1.25\n# 9,9\n-2,3.5\n \n4,0.125",
        "```csv\nx,y\n" + ROWS + "```\n",
        "sep=;\nx;y\n0,5;1,25\n-2;3,5\n4;0,125\n",
        "x\ty\r\n0,5\t1,25\r\n−2\t3,5\r\n4\t0,125\r\n",
        "x y\r 0,5  1,25\r-2 3,5\r4 0,125\r",
        "Sweep of run 5\nfirst in   first out\n0.5 1.25\n-2 3.5\n4 0.125\nEnd\n",
        'x,y\n"0,5","1,25"\n"-2","3,5"\n"4","0,125"\n',
        '"x, raw","y\nraw",,\n"0.5", "1.25",,\n-2, 3.5,,\n4,.125,,\n',
        ",x,y\n2,0.5,1.25\n0,-2,3.5\n1,4,0.125\n",
        "x,y\n0.5,1.25\nx,y\n-2,3.5\n4,0.125\nEnd of data\n",
        "die,x,y\na,0.5,1.25\nb,-2,3.5\nc,4,0.125\nMean,0.83,1.6\nStd dev,3,1.7\n",
        "Index   x    y\n------\n0\t0.5\t1.25\t\n1\t-2\t3.5\t\n2\t4\t0.125\t\n",
    ],
)
def test_layouts_give_the_same_numbers(text):
    assert values(text) == VALUES
    assert not any(column.numbers().failed.any() for column in parse_table(text).measured)


def test_an_empty_first_cell_does_not_make_the_commas_decimal():
    assert values("x,y\n1,2\n3,4\n,7\n") == [[1, 3], [2, 4, 7]]


def test_classes_named_like_summaries_stay():
    assert values("kind,v\nmin,1\nmax,2\nmin,3\nmax,4\n") == [[1, 2, 3, 4]]


def test_lines_left_out_are_listed():
    assert parse_table("Title\nx,y\n# 9,9\n" + ROWS + "Mean,1\n").skipped == (1, 3, 7)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    cells=st.integers(2, 4).flatmap(
        lambda width: st.lists(
            st.lists(st.floats(-1e6, 1e6), min_size=width, max_size=width), min_size=1, max_size=6
        )
    ),
    style=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    form=st.sampled_from(["{:.6e}", "{:.2f}", '"{:.4f}"']),
    top=st.sampled_from(["", "Measured on the bench\n\n", "# note\n"]),
    named=st.booleans(),
    ending=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_any_mix_of_habits(cells, style, form, top, named, ending):
    delimiter, decimal = style
    written = [[form.format(cell) for cell in row] for row in cells]
    expected = np.array([[float(cell.strip('"')) for cell in row] for row in written])
    rows = [[cell.replace(".", decimal) for cell in row] for row in written]
    rows = [[f"x{index}" for index in range(len(rows[0]))]] * named + rows
    text = top + ending.join(delimiter.join(row) for row in rows)
    found = [column.numbers().values.tolist() for column in parse_table(text).columns]
    assert found == expected.T.tolist()


@pytest.mark.parametrize(
    ("text", "line", "advice", "options", "expected"),
    [
        ("1,234\n2,5\n", 1, 'delimiter = ","', {"delimiter": ","}, [[1, 2], [234, 5]]),
        ("v\n1,234\n2,5\n", 2, 'decimal = ","', {"decimal": ","}, [[1.234, 2.5]]),
        ("v, mV\n1,5\n2,5\n", 2, 'decimal = ","', {"decimal": ","}, [[1.5e-3, 2.5e-3]]),
        ("a;b\n1,234;2\n5;3\n", 2, 'decimal = "."', {"decimal": "."}, [[1234, 5], [2, 3]]),
        ("a;b\n1.234;2\n5;3\n", 2, 'decimal = ","', {"decimal": ","}, [[1234, 5], [2, 3]]),
        ("0,1\n" + ROWS, 1, "header = True", {"header": True}, VALUES),
        ("vg,1.8\n" + ROWS, 1, "header = True", {"header": True}, VALUES),
        ("Temperature,25\n" + ROWS, 1, "skip = 1", {"skip": 1}, VALUES),
        ("3,2\nx,y\n" + ROWS, 2, "skip = 1", {"skip": 1}, VALUES),
        ("crashed,2.5\n1.5,3\n2,4\n", 1, "header = False", {"header": False},
         [[1.5, 2], [2.5, 3, 4]]),
        ("Wafer,7\ndie,v\na,0.5\nb,2\n", 2, "skip = 1", {"skip": 1}, [[0.5, 2]]),
        ("v (mV)\ncrashed\n2\n", 1, "skip = 0", {"header": True, "skip": 0}, [[0.002]]),
        ("r\n1k\n2M\n", 3, 'suffixes = "spice"', {"suffixes": "spice"}, [[1e3, 2e-3]]),
        ("r\n1K\n2M\n", 2, 'suffixes = "cadence"', {"suffixes": "cadence"}, [[1e3, 2e6]]),
        ("t = 1\n5 6\nt = 2\n7 8\n", 2, 'layout = "assignments"', {"layout": "assignments"},
         [[1, 2]]),
    ],
)  # fmt: skip
def test_doubt_names_the_line_and_the_option_that_settles_it(text, line, advice, options, expected):
    with pytest.raises(InputError, match=rf"line {line}\b") as refusal:
        values(text)
    assert advice in str(refusal.value)
    assert values(text, **options) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no rows of numbers"),
        ("x,y\n", "holds no rows of numbers"),
        ("x,y\n\n1,234.5,2\n3.5,4\n", "line 3: has 3 cells, but the header on line 1 has 2"),
        ("1,234.5,2\n3.5,4\n5.5,6\n", "line 1: has 3 cells, but other rows have 2"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 1: .* has 2 cells over rows of 4"),
        ("1.5 2 3\n4 5\n6 7 8\n", "line 2: .* do not show which are missing"),
        ('x,y\n1.5,"2\n3,4\n5,6"\n', "line 2: opens a quotation mark"),
        ("x,y\n1.5,2\n\nu,v\n3,4\n", "line 4: .* looks like a header"),
        ("x;y\n1.5;2\n2,5;3\n", r"line 3, column 1 \('x'\): '2,5' has another decimal mark"),
        ("x,y\n1.5,2\n2,(3)\n1,1\n", r"line 3, column 2 \('y'\): '\(3\)' is not a number"),
        ("x,y\n(1.5),2\n(2),3\n", r"line 2, column 1 \('x'\): '\(1.5\)' is not a number"),
        ("x,y\n1.5,2\n3,4\nMean,3\nCpk,1.3\n", "line 4: .* looks like a summary"),
        ("~1.5\n2.5\n3.5\n", "line 1: '~1.5' is not a number"),
        ("1st,2nd\n1.5,2\n3,4\n", "line 1: .* may be a title, a header or data"),
        ("v\n1mV\n2uA\n", "line 3, .* is in A, but the column in V"),
        ("v\n1mV\n2\n", "line 3, .* has no unit"),
        ("v (mV)\n1m\n", "line 2, .* may or may not be in the header's unit"),
        ("V (MV)\n1\n", "the unit 'MV' is ambiguous"),
    ],
)
def test_faults_are_placed(text, message):
    with pytest.raises(InputError, match=message):
        values(text)


@pytest.mark.parametrize("cell", ["(0.07)", "0.07-", "(70mV)", "<0.07"])
@pytest.mark.parametrize(
    "text",
    [
        "@\n0.1\n0.2\n",
        "@\n@\n0.1\n0.2\n0.3\n",
        "x\n@\n0.1\n0.2\n",
        "1,@\n" + ROWS,
        "Title\n@,@\n" + ROWS,
        "@ @\n" + ROWS.replace(",", " "),
        "a,@\nb,@\nc,0.1\nd,0.2\ne,0.3\n",
    ],
)
def test_a_damaged_number_at_the_top_is_neither_dropped_nor_offered_for_skipping(text, cell):
    with pytest.raises(InputError, match="is not a number") as refusal:
        values(text.replace("@", cell))
    assert cell in str(refusal.value)
    assert "skip" not in str(refusal.value)


def test_a_byte_order_mark_does_not_turn_the_first_row_into_a_header(tmp_path):
    path = tmp_path / "excel.csv"
    path.write_text(ROWS, encoding="utf-8-sig")
    assert read_table(path).column(1).numbers().values.tolist() == VALUES[0]


def test_files_that_cannot_be_read(tmp_path):
    path = tmp_path / "data.csv"
    with pytest.raises(InputError, match=r"data\.csv: cannot be read"):
        read_table(path)
    path.write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    with pytest.raises(InputError, match="no text or known format"):
        read_table(path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16le", "utf-8"])
def test_text_as_excel_saves_it(tmp_path, encoding):
    (tmp_path / "data.csv").write_text("Messung\tI (µA)\r\nä\t2\r\nö\t3\r\n", encoding=encoding)
    assert read_table(tmp_path / "data.csv").column().numbers().values.tolist() == [2e-6, 3e-6]


@pytest.mark.slow
def test_size_limits(tmp_path, monkeypatch):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 500 MB"):
        read_table(path)
    with pytest.raises(InputError, match="limit of 500,000 lines"):
        parse_table("1\n" * (limits.MAX_LINES + 1))
    with pytest.raises(InputError, match="limit of 250,000 characters"):
        parse_table("1," * limits.MAX_LINE_LENGTH)
    with pytest.raises(InputError, match="limit of 10,000 columns"):
        parse_table("1.5," * (limits.MAX_COLUMNS + 1))
    monkeypatch.setattr(limits, "MAX_CELLS", 5)
    with pytest.raises(InputError, match="limit of 5 cells"):
        parse_table(ROWS)


def test_messages_spell_options_as_the_caller_does():
    with pytest.raises(InputError, match='--decimal ","'):
        values("1,5\n2,5\n", spelling="--{name} {value}")
