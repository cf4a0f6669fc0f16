import datetime
import os
import random
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_equal

from islands import InputError
from islands.inputs.table import Reading, delimited, from_mapping, read_table

CLEAN = {"t": [1.5, 2, 30], "v": [-0.25, 1200.5, 7]}


def read(content, **reading):
    Path("t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table("t.csv", Reading(**reading))


def numbers(table):
    return {c.heading: c.numbers().tolist() for c in table.columns if c.values is not None}


@pytest.mark.parametrize(
    "text",
    [
        "t,v\n1.5,-0.25\n2,1200.5\n30,7",
        "t,v\r\n1.5,-.25\r\n\r\n2.,1.2005E3\r\n  \r\n+30,7\r\n,\r\n",
        "t,v\r1.5,-0.25\r2,1200.5\r30,7\r",
        "t; v\n1,5;-0,25\n2;1.200,5\n30;7\n",
        "sep=;\nt;v;;\n1,5;−0,25;;\n2;1\xa0200,5;;\n30;7;;\n",
        '"t","v"\n"1,5","-0,25"\n"2","1200,5"\n"30","7"\n',
        "t,v\n1.5 s,-0.25\n2 s,1200.5\n30s,7\n",
        "t;v\n1,5;-0,25 m/s\n2;1,2005e3 m/s\n30;7 m/s\n",
        't,v\n1.5,(0.25)\n2,"$1,200.50"\n30,700%\n',
        "t\tv\n(s)\t(m/s)\n\n1.5\t-0.25\n2\t1200.5\n30\t7\n",
        "t\t\tv\n1.5\t\t-0.25\n2.0000000\t1200.5\n30\t\t7\n",
        "t,\tv\n1.5,\t-0.25\n2,\t1200.5\n30,\t7\n",
        "t v\n1,5 -0,25\n2,0 1200,5\n30,0 7,0\n",
        "Run 4\n   t        v\n   s      m/s\n 1.5    -0.25\n   2   1200.5*\n  30  0.7D+01 ok\n",
        "# made on 2024-01-05\n# t v\n1.5 -0.25\n# 9 9\n2 1200.5\n30 7 # 2 tries\n",
        "# t v\n1.5,-0.25\n2,1200.5\n#4,4\n30,7\n",
        "% columns: t, v\n% s, mV\n1.5 -0.25\n2 1200.5\n30 7\n",
        "t,v\n# taken at noon\n1.5,-0.25\n2,1200.5\n30,7\n",
        "Rate,50\nOperator,Kim\nt,v\ns,mV\n1.5,-0.25\n2,1200.5\n30,7\nEnd of file\n",
        "Range,0,10\nname,t,v\na,1.5,-0.25\nb,2,1200.5\nc,30,7\nTotal,33.5,1207.25\n",
        "By,Kim\nt,v\ns,mV\n1.5,-0.25\nBy,Kim\nt,v\ns,mV\n2,1200.5\n30,7\n",
        "Probe,Probe\nt,v\n1.5,-0.25\nt,v\n2,1200.5\n30,7\n",
        'day,t,note,v\n2024-01-05,1.5,"a, b",-0.25\n6/1/24,2,"c\nd",1200.5\n7 Jan,30,,7\n',
        'place,t,v\n5" pipe,1.5,-0.25\nb,2,1200.5\nc,30,7\n',
        "| t | v |\n|---|---|\n| 1.5 | -0.25 |\n| 2 | 1200.5 |\n| 30 | 7 |\n",
        '"t" "v"\n"a" 1.5 -0.25\n"b" 2 1200.5\n"c" 30 7\n',
        "city         t       v\nOslo       1.5   -0.25\nSan Jose     2  1200.5\n"
        "Lima        30       7\n",
        "t\tv\r\n\0s\t( mV )\r\n\x001,5\t-0,25\r\n2\t1200,5\r\n30\t7\r\n\0\0\0\0",
        " k = 1 2 2.5\n\nData:  t       v\n      1.5   -0.25\n        2  1200.5\n       30    7\n",
        "*name ramp\n*gain 0.25  # by hand, to 2%\n\n#  t  v\n1.5 -0.25\n2 1200.5\n30 7\n",
        "Gain,1,2,3,4,5\nOffset,5,6,7,8,9\nt,v\n1.5,-0.25\n2,1200.5\n30,7\n",
        "Starting and certified values\n  b1 =  1  100  213.8  12.3\n  b2 =  1  0.75  0.54  0.1\n"
        "\nObservations: 3\n\nData:  t  v\n  1.5  -0.25\n  2  1200.5\n  30  7\n",
        "name,t,v\na,1.5,-0.25\nname,t,v\nb,2,1200.5\nc,30,7\n",
        "sample,t,v\n#1,1.5,-0.25\n# spilt\n#2,2,1200.5\n#3,30,7\n",
        "colour,t,v\n#f00,1.5,-0.25\n#0f0,2,1200.5\n#00f,30,7\n",
        "sample,t,v\nblank,1.5,-0.25\n#2 Bob,2,1200.5\n#off,9,9\nlast,30,7\n",
        "day,t,v\n2024-01-05,1.5,-0.25\n#2024-01-06,9,9\n2024-01-07,2,1200.5\n2024-01-08,30,7\n",
    ],
)
def test_a_table_as_people_save_it_is_the_clean_table(text):
    assert numbers(read(text)) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings(encoding):
    table = read("Größe (µm);T (°C)\n1,5;2\n3;4\n".encode(encoding))
    assert numbers(table) == {"Größe (µm)": [1.5, 3], "T (°C)": [2, 4]}


@pytest.mark.parametrize(
    ("headings", "encoding"),
    [
        *[(text, "cp1252") for text in ("Höhe,Größe", "année,durée", "año,y", "m²,prix €")],
        *[("Время,Масса", "cp1251"), ("時間,温度", "cp932")],
    ],
)
def test_short_headings_over_many_numbers_keep_their_letters(headings, encoding):
    table = read((headings + "\n1.5,2.5" * 300).encode(encoding))
    assert [column.heading for column in table.columns] == headings.split(",")
    assert f"Reading the text as {encoding}" in table.notes[0]


def test_a_missing_heading_that_may_be_the_first_or_the_last_is_asked_for():
    with pytest.raises(InputError, match="3 headings for 4 columns"):
        read("n,x,y\n1,0.5,7,ok\n2,0.25,8,ok\n")
    from_r = read('"x"\t"y"\t"kind"\n"1"\t0.5\t7\t"a"\n"2"\t0.25\t8\t"b"\n')
    assert [column.heading for column in from_r.columns][1:] == ["x", "y", "kind"]


def test_a_unit_in_the_cells_must_be_the_same_throughout():
    long = read("n,v\n" + "".join(f"{n},{n / 4} °C\n" for n in range(60_000)))
    assert numbers(long)["v"] == [n / 4 for n in range(60_000)] and "unit, °C" in long.notes[0]
    with pytest.raises(InputError, match="line 4: '900 mV' in 'v' is not a number"):
        numbers(read("n,v\n1,1.2 V\n2,1.1 V\n3,900 mV\n"))
    assert list(numbers(read("well,n,v\n1A,1,5\n1B,2,6\n2A,3,7\n2B,4,8\n"))) == ["n", "v"]


def test_an_encoding_can_be_named():
    table = read("Prędkość,y\n1,2\n3,4\n".encode("cp1250"), encoding="cp1250")
    assert list(numbers(table)) == ["Prędkość", "y"]


@pytest.mark.parametrize("above", ["", "Bench test\n", "# just two columns here\n"])
def test_without_a_header_no_row_is_lost(above):
    table = read(above + "1.5,2.5\n3.5,4.5\n")
    assert numbers(table) == {"x1": [1.5, 3.5], "x2": [2.5, 4.5]}


def test_headings_may_be_numbers_or_hold_spaces():
    assert list(numbers(read("0,1\n1.5,2.5\n3.5,4.5\n"))) == ["0", "1"]
    assert list(numbers(read("nm,400,500\n1,2,3\n4,5,6\n"))) == ["nm", "400", "500"]
    assert list(numbers(read("t (s) v (m/s)\n1 2\n3 4\n"))) == ["t (s)", "v (m/s)"]
    assert list(numbers(read("air speed  net lift\n1 2\n3 4\n"))) == ["air speed", "net lift"]


@pytest.mark.parametrize(
    "mark",
    ["", "NA", "n/a", "NaN", "null", "-", "---", "***", "?", "#N/A", "#DIV/0!", "-999", "lost"],
)
def test_marks_for_a_missing_value(mark):
    table = read(f"x,y\n{mark},1\n2,{mark}\n3,4\n5,6\n")
    assert_equal(numbers(table), {"x": [nan, 2, 3, 5], "y": [1, nan, 4, 6]})


def test_more_marks_can_be_named():
    text = "x;y\n1;-200,0\n<0,1;4\n3;err\n4;ERR\n-999;Err\n"
    expected = {"x": [1, nan, 3, 4, nan], "y": [nan, 4, nan, nan, nan]}
    assert_equal(numbers(read(text, missing=[-200, "<0,1", "ERR"])), expected)
    assert numbers(read("x,y\n1,2\n-999,3\n", missing="none"))["x"] == [1, -999]
    frame = pd.DataFrame({"x": [1.0, -200.0], "y": ["<5", "7"]})
    table = from_mapping(frame, Reading(missing="-200, <5"))
    assert_equal(numbers(table), {"x": [1, nan], "y": [nan, 7]})
    assert frame["x"][1] == -200


def test_minus_999_among_its_like_is_a_number():
    assert numbers(read("x,y\n9,-728\n10,-999\n"))["y"] == [-728, -999]


def test_an_empty_cell_between_spaces_shifts_nothing():
    aligned = read("  a    b    c\n1.0  2.0  3.0\n4.0       6.0\n7.0  8.0  9.0\n")
    assert_equal(numbers(aligned), {"a": [1, 4, 7], "b": [2, nan, 8], "c": [3, 6, 9]})
    ragged = read("a b c\n1 22.5 3\n4 6\n777.5 8 9\n")
    assert_equal(numbers(ragged), {"a": [1, 777.5], "b": [22.5, 8], "c": [3, 9]})
    assert "too few cells to tell which is missing: line 3" in ragged.notes[0]


@pytest.mark.parametrize("slip", ["4.4 4.5,13.4,", "4.44.5,13.4", "4.4,4.5 13.4", "4,4,4.5,13.4"])
def test_a_mistyped_row_is_skipped_and_named(slip):
    rows = [f"{n}.5,2,{n + 4}.5" for n in range(20)]
    table = read("\n".join(["a,b,y", *rows[:7], slip, *rows[7:]]))
    assert numbers(table)["a"] == [n + 0.5 for n in range(20)]
    assert "line 9" in table.notes[0]


def test_settings_beside_the_readings_are_text():
    side = ["Points,12", "Step,0.01", "Channel,CH1", "Scale,0.5", *"," * 8]
    table = read("".join(f"{setting},,{n},{n / 2},\n" for n, setting in enumerate(side)))
    assert numbers(table) == {"x4": [*range(12)], "x5": [n / 2 for n in range(12)]}


def test_an_ambiguous_comma_is_settled_by_other_cells_or_by_the_user():
    text = "x;y\n1;1,234\n2;5,678\n"
    with pytest.raises(InputError, match=r"line 2: '1,234' in 'y'.*--decimal comma"):
        numbers(read(text))
    assert numbers(read(text, decimal="comma"))["y"] == [1.234, 5.678]
    assert numbers(read(text, decimal="point"))["y"] == [1234, 5678]
    assert numbers(read(text + "3,5;9\n"))["y"] == [1.234, 5.678, 9]
    assert numbers(read(text + "3.5;9\n"))["y"] == [1234, 5678, 9]
    assert numbers(read("x;y\n0,5;1.234\n2;1.234e1\n"))["y"] == [1.234, 12.34]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows of numbers"),
        ("x,y\n", "no rows of numbers"),
        ("x,y\n1,2\n<0.1,3\n4,5\n", "line 3: '<0.1' in 'x' is not a number"),
        ("x,y\n1,2\n2020_01,3\n4,5\n", "'2020_01'"),
        ("x,y\n1,2\n3,1,200\n4,5\n", "line 3 .* more cells than the 2 columns"),
        ("x,y\n1,2\n3,4\n\nu,v\n10,20\n", "line 5 heads a second table"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 2 .* more cells than the 2 columns"),
        ("x,y\n1,(1+1j)\n2,4.5 - 8e3i\n", "line 2: .* complex numbers are not supported"),
        ('x,y,note\n1,2,a\n2,3,"open\n3,4,b\n4,5,c\n', "quote that opens on line 3"),
        ("x" * 2_000_000, "longer than the limit"),
        (bytes(range(256)) * 9, "not text"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (b"\x93NUMPY\x01", "NumPy"),
        (b"PAR1 and no more", "Parquet"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_rightly_is_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        numbers(read(content))


def test_what_is_passed_over_is_reported():
    notes = read("Title\nx,y\n1,2*\noff,3\n4,5\nThe end\n").notes
    for expected in ["line 1 ('Title')", "line 6 ('The end')", "'off' on line 4", "footnote"]:
        assert expected in "\n".join(notes)


def test_workbooks():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet, other = book.create_sheet("Data"), book.create_sheet("Other")
    for row in [["Trial 3"], [], [None, "day", "t", "v"]]:
        sheet.append(row)
    for t, v in zip(*CLEAN.values(), strict=True):
        sheet.append([None, datetime.date(2024, 1, 5), t, str(v)])
    for row in [["a", "b"], [1, 2], [3, "#DIV/0!"]]:
        other.append(row)
    book.save("t.xlsx")
    table = read_table("t.xlsx")
    assert numbers(table) == CLEAN
    assert "'Data'" in table.notes[0]
    assert_equal(
        numbers(read_table("t.xlsx", Reading(sheet="Other"))), {"a": [1, 3], "b": [2, nan]}
    )


def test_a_stray_cell_far_below_a_table_is_passed_over():
    book = openpyxl.Workbook()
    for row in [[], list(CLEAN), *zip(*CLEAN.values(), strict=True)]:
        book.active.append(row)
    book.active["A200000"] = "checked"
    book.save("t.xlsx")
    table = read_table("t.xlsx")
    assert numbers(table) == CLEAN and "line 200000" in table.notes[0]


def test_arrays_and_parquet():
    frame = pd.DataFrame(CLEAN)
    np.save("plain.npy", frame.to_numpy())
    np.save("named.npy", frame.to_records(index=False))
    np.save("pickled.npy", np.array([{}], object))
    frame.assign(day=pd.Timestamp(0), note="a").set_index("t").to_parquet("t.parquet")
    assert numbers(read_table("plain.npy")) == {"x1": CLEAN["t"], "x2": CLEAN["v"]}
    assert numbers(read_table("named.npy")) == numbers(read_table("t.parquet")) == CLEAN
    with pytest.raises(InputError, match="allow_pickle"):
        read_table("pickled.npy")


def test_a_data_frame_may_have_gaps_and_numbers_as_text():
    frame = pd.DataFrame({"n": pd.array([1, None, 3], "Int64"), "s": ["1.5", None, "2"], "w": "a"})
    assert_equal(numbers(from_mapping(frame)), {"n": [1, nan, 3], "s": [1.5, nan, 2]})


def test_a_pipe():
    reader, writer = os.pipe()
    os.write(writer, b"t,v\n1.5,-0.25\n2,1200.5\n30,7")
    os.close(writer)
    assert numbers(read_table(f"/dev/fd/{reader}")) == CLEAN
    os.close(reader)


@pytest.mark.parametrize("seed", range(12))
def test_long_tables_are_read_exactly_whichever_way_a_block_goes(seed, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 4096)
    monkeypatch.setattr(delimited, "_LONG", 512)
    chance, rng = random.Random(seed), np.random.default_rng(seed)
    values = rng.normal(size=(3000, 3)) * 10.0 ** rng.integers(-30, 30, (3000, 3))
    values[rng.random(values.shape) < 0.002] = nan
    separator, decimal = [(",", "."), (";", ","), ("\t", ","), (" ", ".")][seed % 4]
    lines = [separator.join(["name", "a", "b", "c"])]
    for row in values.tolist():
        cells = [
            repr(v).replace(".", decimal) if v == v else chance.choice(["NA", "n.d."]) for v in row
        ]
        lines.append(separator.join([chance.choice(["on", '"a b"']), *cells]))
        if chance.random() < 0.003:
            lines.append(chance.choice(["", "#" + separator.join("a234"), lines[0]]))
    table = read("\n".join([*lines, separator.join(["Total", *"123"])]), keep_text=True)
    assert_equal([column.numbers() for column in table.columns[1:]], list(values.T))
    assert len(table.columns[0].text) == len(values)

    lines[2500] = separator.join(["on", "1", "2x", "3"])
    with pytest.raises(InputError, match="line 2501: '2x' in 'b'"):
        numbers(read("\n".join(lines)))


@pytest.mark.parametrize("title", ["", "Title\n\n", '# a,"b\n', "one\rtwo\n"])
@pytest.mark.parametrize("end", ["", "#off,1,2\n", "Total,1,2\n", "short 1\n"])
def test_a_long_regular_table_is_read_at_once_and_loses_no_row(title, end, monkeypatch):
    monkeypatch.setattr(delimited, "_LONG", 512)
    rows = "".join(f"r{n},{n},{n / 7!r}\n" for n in range(1200))
    table = read(f"{title}name,n,v\n{rows}{end}".replace(",", " " if "short" in end else ","))
    found = np.transpose(list(numbers(table).values()))
    assert_equal(found[np.isfinite(found).all(axis=1)], [[n, n / 7] for n in range(1200)])
    assert np.isnan(found[1200:, 1]).all()


@pytest.mark.parametrize("separator", [",", " "])
def test_every_row_of_a_long_table_keeps_its_place(separator, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 2048)
    monkeypatch.setattr(delimited, "_LONG", 512)
    rows = [[f"r{n}", f"+{n}", "1E5"] for n in range(3000)]
    rows[1200][0], rows[1500], rows[2100][1] = "Mean", [], "\0+2100"
    table = read("\n".join(map(separator.join, [["id", "n", "v"], *rows])), every_row=True)
    assert_equal(table.columns[1].values, [nan if n == 1500 else n for n in range(3000)])
    rows[1500], rows[2100][1] = ["", "", ""], "+2100"
    assert [list(row) for block in table.written[1] for row in zip(*block, strict=True)] == rows


def test_any_text_gives_a_table_or_a_message():
    chance = random.Random(0)
    pieces = ["1", "2.5", "1,234", "x", "m", "NA", "#", '"', "\0", "(", *",,;\t  ||\n\n\n\n"]
    tables = 0
    for turn in range(1500):
        try:
            text = "".join(chance.choices(pieces, k=chance.randrange(40)))
            table = read(text, every_row=bool(turn % 2))
        except InputError:
            continue
        tables += 1
        lengths = {len(c.values) for c in table.columns if c.values is not None}
        lengths |= {sum(len(block[0]) for block in table.written[1])} if turn % 2 else set()
        assert len(lengths) <= 1
    assert tables > 100


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("day,x,y\nmon,,\ntue,1,2\nwed,3,4\n", {"x": [nan, 1, 3], "y": [nan, 2, 4]}),
        (
            '"x" "y" "g"\n"2" 1.5 3 "a"\n"5" 2.5 4 "b"\n',
            {"x1": [2, 5], "x": [1.5, 2.5], "y": [3, 4]},
        ),
        ("n,x,y\nMax,1,2\nb,3,4\nc,5,6\nMean,3,4\nSD,2,2\n", {"x": [1, 3, 5], "y": [2, 4, 6]}),
        (",0,1\n0,1.5,2.5\n1,3.5,4.5\n", {"x1": [0, 1], "0": [1.5, 3.5], "1": [2.5, 4.5]}),
        ("# Newton second law\nm,a,F\n1,2,2\n3,2,6\n", {"m": [1, 3], "a": [2, 2], "F": [2, 6]}),
        (
            "X,CH1,Start,Step,\nSequence,Volt,-2e-3,1e-3\n0,1.5,\n1,2.5,\n",
            {"X": [0, 1], "CH1": [1.5, 2.5], "Start": [nan, nan], "Step": [nan, nan]},
        ),
        (
            "By,Kim,,\nx,y,Gain,5\n1,2,,\n3,4,,\n",
            {"x": [1, 3], "y": [2, 4], "Gain": [nan, nan], "5": [nan, nan]},
        ),
        (
            'MAX=9\t20\nDEF="Time" t / s\t"Way" s / m\n1\t2\n3\t4\n',
            {"t / s": [1, 3], "s / m": [2, 4]},
        ),
        ("nm,400\n(s),(m)\n1,2\n3,4\n", {"nm": [1, 3], "400": [2, 4]}),
        ("2019,2020\n1,lost\n3,4\n5,6\n", {"2019": [1, 3, 5], "2020": [nan, 4, 6]}),
        (",x,y\n0,lost,3\n1,2,4\n2,3,5\n", {"x1": [0, 1, 2], "x": [nan, 2, 3], "y": [3, 4, 5]}),
        ("m,a,F\nkg,m/s2,N\n1,2,2\n3,2,6\n", {"m": [1, 3], "a": [2, 2], "F": [2, 6]}),
        ("t: v:\n1 2\n3 4\n", {"t:": [1, 3], "v:": [2, 4]}),
        ("id,2019,2020\na,1,2\nb,3,4\n", {"2019": [1, 3], "2020": [2, 4]}),
    ],
)
def test_what_stands_above_and_below_the_numbers_is_told_from_them(text, expected):
    assert_equal(numbers(read(text)), expected)


def test_a_named_encoding_passes_over_a_byte_order_mark_or_says_that_it_needs_one():
    assert numbers(read(b"\xef\xbb\xbf1,2\n3,4\n", encoding="utf-8")) == {
        "x1": [1, 3],
        "x2": [2, 4],
    }
    with pytest.raises(InputError, match="not in that encoding"):
        read("a,b\n1,2\n".encode("utf-16-le"), encoding="utf-16")
