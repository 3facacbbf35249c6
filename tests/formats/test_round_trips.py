"""Random tables, written as each tool writes them, are read back."""

import gzip
import io
import shutil
import struct
import subprocess
import zipfile

import numpy as np
import pytest
from scipy.io import savemat

import vlsi_sim as vs
from vlsi_sim.errors import InputError
from vlsi_sim.tables import TableOptions, large, limits, parse_table, read_table
from vlsi_sim.tables.reader import parse_content


def lines(rows, mark, form="{:.6e}"):
    return [mark.join(map(form.format, row)) for row in rows]


def wrapped(cells, width):
    return [" ".join(cells[start : start + width]) for start in range(0, len(cells), width)]


def hspice(names, values, wrap):
    rows = [["index", *names, "temper", "alter#"]]
    rows += [[str(i), *row.split(), "25.0", "1"] for i, row in enumerate(lines(values, " "), 1)]
    return [
        "$DATA1 SOURCE='HSPICE'",
        ".TITLE '1 2'",
        *(x for row in rows for x in wrapped(row, wrap)),
    ]


def ltspice_log(names, values, wrap):
    text = ["Circuit: * a.asc", *(f".step k={k}" for k in range(len(values)))]
    for name, column in zip(names, values.T, strict=True):
        text += [f"Measurement: {name}", "  step\tMAX(v(a,b))\tFROM\tTO"]
        text += [f"     {k}\t{value:.6e}\t0\t0.001" for k, value in enumerate(column, 1)]
    return [*text, "Total elapsed time: 1 seconds.", "tnom = 27"]


def ltspice_export(names, values, wrap):
    text = ["\t".join(["time", *names])]
    for k, row in enumerate(lines(values, "\t"), 1):
        text += [f"Step Information: K={k}  (Step: {k}/{len(values)})"]
        text += [f"{time}\t{row}" for time in range(wrap)]
    return text


def xyce(names, values, wrap):
    rows = [f"{i}  {i}.0e-3  {row}" for row in lines(values, "  ") for i in range(wrap)]
    return ["  ".join(["Index", "TIME", *names]), *rows, "End of Xyce(TM) Parameter Sweep"]


def ngspice(names, values, wrap):
    text = []
    for start in range(0, len(names), wrap):
        for index, row in enumerate(lines(values[:, start : start + wrap], "\t")):
            if index % (wrap + 1) == 0:
                text += ["\f", "   ".join(["Index", *names[start : start + wrap]]), "-" * 80]
            text.append(f"{index}\t{row}\t")
    return [*text, "ngspice-39 done"]


def cadence(names, values, wrap):
    text = [",,Parameter,Nominal,,,", "Point,Test,Output,Nominal,Spec,Weight,Pass/Fail"]
    for k, row in enumerate(values, 1):
        text += [f'"Parameters: vdd=1.2, mc_iteration={k}",,,,,,']
        text += [f"{k},tb,{name},{x:.6e},< 1,,pass" for name, x in zip(names, row, strict=True)]
    return text


def b1500(names, values, wrap):
    text = []
    for row in lines(values, ", "):
        text += ["SetupTitle, IV", f"Dimension1, {wrap + 1}", ", ".join(["DataName", "Vg", *names])]
        text += [f"DataValue, {v}, {row}" for v in range(wrap + 1)]
    return text


def raw_header(names, points, flags="real", extra=()):
    text = ["Title: t", "Date: now", "Plotname: Transient Analysis", f"Flags: {flags}", *extra]
    text += [f"No. Variables: {len(names) + 1}", f"No. Points: {points}", "Variables:"]
    return [*text, "\t0\ttime\ttime", *(f"\t{i}\t{n}\tvoltage" for i, n in enumerate(names, 1))]


def raw_text(names, values, wrap):
    text = []
    for row in lines(values, "\n\t"):
        text += [*raw_header(names, wrap), "Values:", *(f" {i}\t{i}\n\t{row}" for i in range(wrap))]
    return text


def raw_binary(names, values, wrap):
    header = "\n".join([*raw_header(names, wrap), "Binary:\n"]).encode()
    return b"".join(header + np.array([[i, *r] for i in range(wrap)]).tobytes() for r in values)


def raw_ltspice(names, values, wrap):
    flags = "real forward stepped" + " FastAccess" * (wrap % 2)
    header = raw_header(names, wrap * len(values), flags, ["Command: Linear Technology LTspice"])
    times = np.tile(np.arange(wrap) * (-1.0) ** np.arange(wrap), len(values))
    points = np.repeat(values, wrap, axis=0).astype("<f4")
    body = b"".join(t.tobytes() + point.tobytes() for t, point in zip(times, points, strict=True))
    body = times.tobytes() + points.T.tobytes() if wrap % 2 else body
    return "\n".join([*header, "Binary:\n"]).encode("utf-16le") + body


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def matlab(names, values, wrap):
    found = dict(zip(names, values.T, strict=True))
    return saved(lambda file: savemat(file, found, do_compression=wrap % 2))


def npz(names, values, wrap):
    return saved(lambda file: np.savez(file, **dict(zip(names, values.T, strict=True))))


def npy(names, values, wrap):
    return saved(lambda file: np.save(file, np.rec.fromarrays(values.T, names=names)))


def book(sheets):
    from openpyxl import Workbook

    made = Workbook()
    for name, rows in sheets.items():
        sheet = made.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(made.save)


def workbook(names, values, wrap):
    return book({"data": [*[[]] * wrap, names, *values.tolist()]})


WRITERS = [hspice, ltspice_log, ltspice_export, xyce, ngspice, cadence, b1500]
WRITERS += [raw_text, raw_binary, raw_ltspice, matlab, npz, npy, workbook]


@pytest.mark.parametrize("write", WRITERS)
def test_any_number_of_measures_at_any_wrap(write, tmp_path):
    rng, path = np.random.default_rng(1), tmp_path / "results"
    for _ in range(3 if write is workbook else 12):
        count, runs, wrap = rng.integers((1, 2, 1), (10, 8, 8)).tolist()
        names = [f"m{index}x" for index in range(count)]
        values = rng.normal(size=(runs, count)) * 10.0 ** rng.integers(-12, 6, count)
        content = write(names, values, wrap)
        path.write_bytes(content if isinstance(content, bytes) else "\n".join(content).encode())
        assert [column.name for column in read_table(path).measured] == names
        where = "step=all" if write in (xyce, raw_ltspice) else None
        found = vs.fit_samples(path, names[pick := rng.integers(count)], where=where).values
        np.testing.assert_allclose(found, values[:, pick], rtol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_tables_of_a_fixed_shape(seed):
    rng = np.random.default_rng(seed)
    values = np.sort(rng.normal(size=(rng.integers(5, 9), rng.integers(5, 8))), axis=0)
    axes = lines([np.arange(1, values.shape[1] + 1), np.linspace(0, 1, len(values))], ", ")
    steps = parse_table("\n".join(["title", *axes, "", *lines(values, ",")]))
    np.testing.assert_allclose(steps.column("step").numbers().values, values.ravel(), rtol=1e-6)

    top = ["Style,Standard", f"Count,{len(values)}", "Reading,Unit,Range Digits,Value,Unit"]
    buffer = parse_table("\n".join(top + [f"{a},Amp DC,1e-6,{b},Volt DC" for a, b, *_ in values]))
    found = [(c.numbers().unit, c.numbers().values.tolist()) for c in buffer.measured]
    assert found == [("A", values[:, 0].tolist()), ("V", values[:, 1].tolist())]

    idx = b"\0\0\x0e\x02" + struct.pack(">2I", *values.shape) + values.astype(">f8").tobytes()
    for content in (idx, saved(lambda file: np.save(file, np.asfortranarray(values)))):
        found = [column.numbers().values for column in parse_content(content, None, "a").columns]
        np.testing.assert_array_equal(np.transpose(found), values)


NETLIST = """* low-pass
v1 in 0 dc 1 ac 1
r1 in out 1k
c1 out 0 1u
.control
set appendwrite
set height=20
foreach r 1k 2k 3k
alter r1 $r
ac lin 30 100 3000
print v(in) v(out)
set filetype=binary
write binary.raw
set filetype=ascii
write text.raw
end
op
let own=vector(3)
write text.raw own v(out)
quit
.endc
.end
"""


@pytest.mark.skipif(not shutil.which("ngspice"), reason="ngspice is not installed")
def test_what_ngspice_really_writes(tmp_path):
    printed = subprocess.check_output(["ngspice", "-b"], input=NETLIST.encode(), cwd=tmp_path)
    (tmp_path / "printed.txt").write_bytes(printed)
    gain = 1 / (1 + 2j * np.pi * 1000 * np.array([1e3, 2e3, 3e3]) * 1e-6)
    for name, sheet in (("binary.raw", None), ("text.raw", "ac analysis"), ("printed.txt", None)):
        for part, right in (("mag", np.abs(gain)), ("ph", np.angle(gain, deg=True))):
            found = vs.fit_samples(tmp_path / name, f"{part}(v(out))", at="1kHz", sheet=sheet)
            np.testing.assert_allclose(found.values, right, rtol=1e-5)
    with pytest.raises(InputError, match="'AC Analysis', 'Operating Point'"):
        read_table(tmp_path / "text.raw")
    padded = read_table(tmp_path / "text.raw", TableOptions(sheet=2))
    assert padded.column("v(out)").numbers().valid.tolist() == [1]


def test_sheets_are_chosen_and_formulas_are_not_run():
    content = book({"first": [["v"], [1.5], [2.5]], "second": [["v"], [3.5], ["=1+1"], [4.5]]})
    with pytest.raises(InputError, match="'first', 'second'"):
        parse_content(content, None, "a.xlsx")
    table = parse_content(content, TableOptions(sheet="Second"), "a.xlsx")
    assert table.column().numbers().valid.tolist() == [3.5, 4.5]


def test_matlab_7_3_and_a_data_set_of_x_and_y(tmp_path):
    import h5py

    x, path = np.arange(6.0).reshape(3, 2) ** 2, tmp_path / "data.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in {"X": x.T, "y": [[0.5], [2], [4]]}.items():
            file.create_dataset(name, data=values).attrs["MATLAB_class"] = np.bytes_("double")
    path.write_bytes(b"MATLAB 7.3 MAT-file" + path.read_bytes()[19:])
    train = vs.Task(data=path).dataset(vs.Chip(inputs=2, outputs=1)).train
    assert (train.x.tolist(), train.y.ravel().tolist()) == (x.tolist(), [0.5, 2, 4])


def test_a_header_is_not_believed():
    raw = "\n".join([*raw_header(["a"], 10**15), "Binary:", ""]).encode() + bytes(32)
    array = saved(lambda file: np.save(file, np.ones(2))).replace(
        b"(2,), }" + b" " * 11, b"(999999999999,), }"
    )
    for content in (raw, array, b"\0\0\x08\x02" + b"\xff" * 8 + bytes(9)):
        with pytest.raises(InputError, match=r"claims [\d,]{15}"):
            parse_content(content, None, "a")
    with pytest.raises(InputError, match="never unpickled"):
        parse_content(saved(lambda file: np.save(file, np.array([1, None]))), None, "a")
    with pytest.raises(InputError, match="limit of 5,000,000 cells"):
        parse_content(book({"far": [[1], *[[]] * 600, {"XFD": 1}]}), None, "a")


def test_compressed_input_counts_by_its_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10**6)
    zeros = np.zeros(200_000)

    def sheet(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("xl/worksheets/sheet1.xml", zeros.tobytes())

    for content in (
        gzip.compress(zeros.tobytes()),
        saved(lambda file: np.savez_compressed(file, a=zeros)),
        saved(lambda file: savemat(file, {"a": zeros}, do_compression=True)),
        saved(sheet),
    ):
        (tmp_path / "packed").write_bytes(content)
        with pytest.raises(InputError, match="unpacks to more than the limit of 1 MB"):
            read_table(tmp_path / "packed")


@pytest.mark.parametrize(("mark", "decimal"), [",.", ";,", "\t.", " ."])
def test_the_quick_way_gives_what_the_careful_one_does(monkeypatch, mark, decimal):
    rows = lines(np.random.default_rng(0).normal(size=(150, 2)), mark, "{:.4f}")
    rows = [
        f"{i}{mark}{row.replace('.', decimal)}{mark}k{'abc'[i % 3]}x" for i, row in enumerate(rows)
    ]
    text = "\n".join(["Title", mark.join(["id", "a", "b_mV", "kind"]), *rows])
    careful = parse_table(text)
    monkeypatch.setattr(large, "WORTH_IT", 0)
    monkeypatch.setattr(limits, "MAX_CELLS", 500)
    quick = parse_table(text)
    assert quick.column("kind").cells == careful.column("kind").cells
    for one, other in zip(quick.measured, careful.measured, strict=True):
        assert (one.heading, one.lines) == (other.heading, other.lines)
        np.testing.assert_allclose(one.numbers().values, other.numbers().values, rtol=1e-15)
    for fault in (f"70{mark}?{mark}1{mark}kax", f"70{mark}1"):
        with pytest.raises(InputError, match="line 73: is not a full row of plain numbers"):
            parse_table(text.replace(rows[70], fault))


@pytest.mark.parametrize("fault", ["1.5,x", "1.5", "1.5,2.5,3.5", ",,"])
@pytest.mark.parametrize("row", [55, 56, 100, 127, 140])
def test_a_large_table_names_its_first_faulty_line(monkeypatch, fault, row):
    monkeypatch.setattr(large, "WORTH_IT", 0)
    monkeypatch.setattr(limits, "MAX_CELLS", 300)
    rows = ["0.5,1.5"] * 200
    rows[row] = rows[row + 7] = fault
    with pytest.raises(InputError, match=f"line {row + 2}:"):
        parse_table("\n".join(["a,b", *rows]))
