"""A text file gives the clean file's table, or a message that says where it is wrong."""

import bz2
import csv
import gzip
import io
import lzma
import math
import os
import threading
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evtools as ev
from evtools.files.encoding import LONGEST_LINE
from evtools.files.grid import HEAD_ROWS, MOST_COLUMNS

CLEAN = (
    "id,region,won,p,gift\n007,Zoë,1,0.30000000000000004,1200.5\n008,NA,0,0.75,-95\n009,Nord,1,1e-3,2275\n"
)
TABLE = {
    "id": ["007", "008", "009"],
    "region": ["Zoë", "NA", "Nord"],
    "won": [1, 0, 1],
    "p": [0.1 + 0.2, 0.75, 0.001],
    "gift": [1200.5, -95, 2275],
}
HEADER, BODY = CLEAN.split("\n", 1)
#: Enough ordinary rows to push what follows out of the head of the file.
FILLER = "".join(f"0{row},West,0,0.{row}1,{row}.5\n" for row in range(HEAD_ROWS + 100))


def read(content, *columns, **options):
    stream = io.BytesIO(content if isinstance(content, bytes) else content.encode())
    return ev.read_table(stream, *columns, **options)


def zipped(**members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return stream.getvalue()


FORMS = {
    "clean": CLEAN,
    **{f"delimiter {each!r}": CLEAN.replace(",", each) for each in (";", "\t", "|", ", ", " | ")},
    **{f"line end {each!r}": CLEAN.replace("\n", each) for each in ("\r\n", "\r", "\n\n", "\r\r\n", "\n \n")},
    **{each: CLEAN.encode(each) for each in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")},
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "zip": zipped(**{"export/": "", "export/gifts.csv": CLEAN, "__MACOSX/export/._gifts.csv": "x"}),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "title": "Gifts, by region\n\n" + CLEAN,
    "padded title": '"The ""best"" donors",,,,\nExported,2024-03-01,,,\n,,,,\n' + CLEAN,
    "group names above": "Who,,What,,\n" + CLEAN,
    "bare separators": CLEAN.replace("\n", "\n,,,,\n"),
    "too few bare separators": CLEAN + ",\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing in the header": f"{HEADER},\n{BODY}",
    "trailing in the rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "indented quotes": CLEAN.replace("Nord,1,1e-3", '  "Nord",1,   "1e-3"'),
    "end-of-file mark": CLEAN + "\x1a",
    "wide title": "Gifts,by region,,,March\n" + CLEAN,
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
}


@pytest.mark.parametrize("columns", [None, list(TABLE)], ids=["all", "named"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(form, columns):
    frame = read(FORMS[form], columns)
    assert frame.to_dict("list") == TABLE
    assert (frame["won"].dtype, frame["p"].dtype) == ("int64", "float64")


def test_names_match_in_any_case_and_spacing_and_come_as_asked():
    content = CLEAN.replace("gift", " Gift  Size ").replace(",p,", ",P,")
    assert read(content, ["gift_size", "p"]).to_dict("list") == {"gift_size": TABLE["gift"], "p": TABLE["p"]}


def test_an_exact_name_beats_a_loose_one():
    assert read("p,P\n1,2\n", ["P"])["P"].tolist() == [2]
    with pytest.raises(ev.InputError, match="2 columns have that name"):
        read("p,P\n1,2\n", [" p"])


def test_a_wrong_name_lists_the_real_ones_below_a_title():
    for wanted in (["score"], ["won", "score"]):
        with pytest.raises(ev.InputError, match="The columns are 'id', 'region', 'won', 'p' and 'gift'"):
            read("Gifts\n" + CLEAN.replace(",", ";"), wanted)


def test_a_title_that_is_a_columns_name_is_not_the_header():
    assert read("Won,,,,\n" + CLEAN, ["won"])["won"].tolist() == TABLE["won"]


def test_an_address_that_starts_with_a_number_is_no_open_quote():
    assert len(read('id,address,p\n1,"Unit 2, Block A\n14, High St",0.5\n2,x,0.6\n')) == 2


def test_a_late_subtotal_is_found_beside_a_gap():
    content = f"{CLEAN}{FILLER}010,Lee,1,,7\nNorth Total,,1,300,1\n{FILLER}"
    with pytest.raises(ev.InputError, match="'North Total' starts"):
        read(content, ["p"], drop_missing=True)


@pytest.mark.parametrize("name", ["All", "Average", "Total Wine"])
def test_a_segment_or_a_customer_may_have_a_totals_name(name):
    assert len(read(f"segment,note,p\nRetail,a,0.1\nSME,b,0.9\n{name},,0.5\nRetail,c,0.5\n")) == 4


def test_a_name_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ev.write_table(read(CLEAN), "~gifts.csv")
    assert ev.read_table("~gifts.csv").to_dict("list") == TABLE


def test_a_single_column_keeps_its_decimal_commas():
    assert read("p\n0,5\n\n12,25\n")["p"].tolist() == [0.5, 12.25]


def test_an_index_without_a_name_is_kept():
    assert read(",p\n0,0.5\n1,0.7\n").to_dict("list") == {"column 1": [0, 1], "p": [0.5, 0.7]}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_first_accent_may_come_late(encoding):
    content = HEADER + "\n" + FILLER * 30 + BODY
    assert read(content.encode(encoding))["region"].tolist()[-3:] == TABLE["region"]


def test_another_encoding_is_named():
    assert read("who,p\nŁódź,1\n".encode("cp1250"), encoding="cp1250")["who"].tolist() == ["Łódź"]
    with pytest.raises(ev.InputError, match=r"line 2, is not utf-8 text.*encoding="):
        read(CLEAN.encode("cp1252"), encoding="utf8")
    for name in ("klingon", "hex"):
        with pytest.raises(ev.InputError, match="no such encoding"):
            read(CLEAN, encoding=name)


def test_a_cell_may_hold_lines_separators_and_quotes():
    address = '12 Main St, Apt 4, "B",\nSpringfield, IL'
    quoted = '"' + address.replace('"', '""') + '"'
    content = CLEAN.replace("Nord", quoted).replace("region", '"home\naddress"')
    assert read(content, ["home address"])["home address"].tolist() == ["Zoë", "NA", address]
    with pytest.raises(ev.InputError, match="line 8, column 'p'"):
        read(content + "\n010,Sud,1,,5\n", ["p"])


FAULTS = {
    "010,Lee, Jr,1,0.5,7\n": "column 6: '7' lies beyond the last column. It has 6 cells",
    "010,Lee, Jr,1,0.5,\n": "column 6: '' lies beyond",
    "010,1,0.5,7\n": "column 'gift': the row ends early, after '7'",
    '010,"Lee,1,0.5,7\n011,Kim,0,0.2,3\n': "column 2: '\"Lee' has an open quote",
    '010,"Lee,1,0.5,7\n011,"Kim",0,0.2,3\n': "column 2: '\"Lee' has an open quote",
    '010,",1,0.5,7\n011,",0,0.2,3\n': "column 2: '\"' has an open quote",
    '010,"Lee,1,0.5,7\n011,Kim,0,NA,\n,,\n012,TV 32",0,0.2,3\n': "column 2: '\"Lee' has an open quote",
    '010,  "Lee, Jr",0.5,7\n': "column 'gift': the row ends early",
    '010,Lee,1,0.5,"7\n': "column 5: '\"7' has an open quote",
    "010,Lee,1,,7\n": "column 'p': the cell is empty.*drop_missing=True",
    "010,Lee,1,#DIV/0!,7\n": "column 'p': it has '#DIV/0!'",
    "010,Lee,1,NULL,7\n": "column 'p': it has 'NULL'",
    "010,Lee,1,.,7\n": "column 'p': it has '.', so a value is missing",
    "010,Lee,1,.A,7\n": "column 'p': it has '.A', so a value is missing",
    "#N/A,Lee,1,0.5,7\n": "column 'id': it has '#N/A'",
    "010,Lee,1,high,7\n": "column 'p': 'high' is not a finite number",
    "010,Lee,1,1e999,7\n": "column 'p': '1e999' is not a finite number",
    "010,Lee,1,2024_01,7\n": "column 'p': '2024_01' is not a finite number",
    "010,Lee,1,+-1,7\n": r"column 'p': '\+-1' is not a finite number",
    "010,Lee,1,9007199254740993,7\n": r"column 'p': '9007199254740993' is beyond 2\*\*53",
    '010,Lee,1,"0,5",7\n': "column 'p': '0,5' has another decimal mark",
    "010,Lee,1,50%,7\n": "column 'p': '50%' has another unit",
    HEADER + "\n": "column 'p': 'p' is not a finite number",
}


@pytest.mark.parametrize("filler", ["", "\n,,,,\n" + FILLER], ids=["early", "late"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_by_file_line_column_and_value(tmp_path, fault, filler):
    before = CLEAN + filler
    (tmp_path / "in.csv").write_text(before + fault, encoding="utf-8")
    with pytest.raises(
        ev.InputError, match=rf"in\.csv, line {len(before.splitlines()) + 1}, {FAULTS[fault]}"
    ):
        ev.read_table(tmp_path / "in.csv", ["id", "p"], numbers=["p"])


@pytest.mark.parametrize("filler", ["", FILLER], ids=["early", "late"])
def test_a_shifted_row_cannot_hide_among_trailing_separators(filler):
    rows = (BODY + filler).replace("\n", ",\n")
    with pytest.raises(ev.InputError, match="'7' lies beyond the last column"):
        read(f"{HEADER}\n{rows}010,Lee, Jr,1,0.5,7\n")


def test_dropped_rows_are_counted_and_other_columns_may_have_gaps():
    frame = read(
        CLEAN + "010,,1,0.5,7\n011,Lee,1,#N/A,7\n,,,,\n012,Kim,1,,7\n", ["id", "p"], drop_missing=True
    )
    assert (frame["id"].tolist(), frame.attrs["dropped"]) == (["007", "008", "009", "010"], 2)


def test_without_named_columns_a_gap_stays_in_place():
    frame = read(CLEAN + "010,,1,#N/A,7\n")
    assert frame.isna().to_numpy()[-1].tolist() == [False, True, False, True, False]
    with pytest.raises(ev.InputError, match="missing in row 3"):
        ev.rank("won", "p", data=frame)


@pytest.mark.parametrize(
    "late", ["007", "A7", "12E3", "PEN0071", "CAD12", "+4915112345678", "1234567890123456789"]
)
def test_one_late_identifier_keeps_its_column_text(late):
    frame = read("id,p\n" + "".join(f"{row},1\n" for row in range(1, 2000)) + f"{late},1\n")
    assert frame["id"].tolist() == [*map(str, range(1, 2000)), late]


def test_infinity_is_a_number_unless_numbers_are_demanded():
    assert read("x\ninf\n0.5\n-Inf\n")["x"].tolist() == [math.inf, 0.5, -math.inf]
    with pytest.raises(ev.InputError, match="line 2, column 'x': 'inf' is not a finite number"):
        read("x\ninf\n0.5\n", numbers=["x"])


def test_types_can_be_stated():
    frame = read("a,b,c\n007,1.10,TRUE\n008,1.20,false\n", numbers=["a"], text=["b"])
    assert frame.to_dict("list") == {"a": [7, 8], "b": ["1.10", "1.20"], "c": [True, False]}


@pytest.mark.parametrize("filler", ["", FILLER], ids=["early", "late"])
@pytest.mark.parametrize(
    "row",
    [
        "Total,,{won},{p},{gift}",
        "Grand Total,All,1,0.4,{gift}",
        ",Summe:,1,0.4,0",
        ",,1,0.4,{gift}",
        "Total 2024,x,1,0.4,{gift}",
        "24,,{won},{p},{gift}",
        "Average,x,1,{mean},1",
    ],
)
def test_a_totals_row_is_refused(row, filler):
    frame = pd.read_csv(io.StringIO(CLEAN + filler))
    totals = row.format(**frame[["won", "p", "gift"]].sum(), mean=round(frame["p"].mean(), 2)) + "\n"
    for content, line in [
        (CLEAN + filler + totals, len(frame) + 2),
        (f"{HEADER}\n{totals}{BODY}{filler}", 2),
    ]:
        with pytest.raises(ev.InputError, match=f"line {line}, .* totals row"):
            read(content, ["won", "p", "gift"])


def test_a_totals_row_is_found_among_the_others_and_above_a_dropped_note():
    with pytest.raises(ev.InputError, match=r"line 5, .* totals row"):
        read(CLEAN + "Total,,1,0.4,3387.5\n010,Lee,1,0.5,7\n", ["p", "gift"])
    with pytest.raises(ev.InputError, match=r"line 5, .* totals row"):
        read(CLEAN + "Total,,1,0.4,0\nSource: ours,,,,\n", ["p"], drop_missing=True)


@pytest.mark.parametrize("row", ["Total,Sud,1,0.9,7", "010,Total,1,0.9,3380.5", "010,,1,0.9,3380.5"])
def test_one_sign_of_a_totals_row_is_not_enough(row):
    assert len(read(f"{CLEAN}{row}\n")) == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n ,\n", "is empty"),
        (HEADER, "a header but no rows"),
        ("p,x,s\ne,x,y\ne,b,s\np,x,y\n", "no line that names its columns"),
        (BODY, "no line that names its columns"),
        (HEADER.removeprefix("id,") + "\n" + BODY, "no line that names its columns"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "is not text"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged or incomplete gzip"),
        (zipped(a=CLEAN, b=CLEAN), "a zip file that holds 'a' and 'b'"),
        (zipped(), "a zip file with nothing in it"),
        (zipped(c=CLEAN)[:-9], "a zip file: it is damaged"),
        ("x" * (LONGEST_LINE + 1), "line 1, is longer than the limit"),
        (CLEAN + FILLER + "x" * (3 * LONGEST_LINE), f"line {HEAD_ROWS + 105}, is longer than the limit"),
        (",".join(["a"] * (MOST_COLUMNS + 1)), "the limit is 16,384"),
        (gzip.compress(bytes(10**7)) * 100, "unpacks to over 250 MB"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_what_is_no_table_is_refused(content, message):
    with pytest.raises(ev.InputError, match=message):
        read(content)


def test_rows_sorted_above_the_header_are_not_taken_for_a_title():
    first, rest = BODY.split("\n", 1)
    with pytest.raises(ev.InputError, match=r"line 1: .* looks like data"):
        read(f"{first}\n{HEADER}\n{rest}", ["p"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sheet": "Data"}, "sheet is for a workbook"),
        ({"decimal": ";"}, "decimal must be"),
        ({"columns": []}, "columns is empty"),
        ({"columns": [3]}, "must be names"),
        ({"columns": ["p"], "text": ["id"]}, "not among the columns"),
        ({"numbers": ["p"], "text": ["p"]}, "also among numbers"),
    ],
)
def test_an_argument_that_could_have_no_effect_is_refused(options, message):
    with pytest.raises(ev.InputError, match=message):
        read(CLEAN, **options)


def test_what_is_no_file_is_refused(tmp_path):
    sources = [
        (tmp_path / "absent.csv", "Cannot read"),
        (tmp_path, "has no file with anything in it"),
        (io.StringIO(CLEAN), "binary mode"),
    ]
    for source, message in sources:
        with pytest.raises(ev.InputError, match=message):
            ev.read_table(source)


def test_a_file_name_is_neither_a_pattern_nor_sql(tmp_path):
    (tmp_path / "a1 'x'{0}.csv").write_text("p\n7\n")
    (tmp_path / "a[1] 'x'{0}.csv").write_text("p\n8\n")
    assert ev.read_table(tmp_path / "a[1] 'x'{0}.csv")["p"].tolist() == [8]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_and_no_copy_of_it_remains(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert ev.read_table(pipe).to_dict("list") == TABLE
    assert list(tmp_path.iterdir()) == [pipe]


@given(
    rows=st.lists(
        st.tuples(st.text("ab ,;|\t\"'\n=é", max_size=6), st.floats(-1e15, 1e15)), min_size=1, max_size=6
    ),
    delimiter=st.sampled_from(",;|\t"),
    end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_what_the_csv_module_writes_comes_back(rows, delimiter, end, encoding):
    written = io.StringIO()
    cells = [(f"<{text}>", repr(number)) for text, number in rows]
    csv.writer(written, delimiter=delimiter, lineterminator=end).writerows([("note", "x"), *cells])
    frame = read(written.getvalue().encode(encoding), ["note", "x"], numbers=["x"], decimal=".")
    assert list(zip(frame["note"], frame["x"], strict=True)) == [
        (text, float(number)) for text, number in cells
    ]


@given(st.lists(st.tuples(st.integers(0, len(BODY)), st.sampled_from([*',"\n\r ;1.', ""])), max_size=3))
def test_a_damaged_file_is_refused_or_keeps_every_row(edits):
    body = BODY
    for place, new in edits:
        body = body[:place] + new + body[place + (not new) :]
    try:
        frame = read(f"{HEADER}\n{body}", list(TABLE), text=list(TABLE))
    except ev.InputError:
        return
    lines = io.StringIO(body, newline=None)
    rows = [[cell.strip() for cell in row] for row in csv.reader(lines, skipinitialspace=True)]
    assert frame.replace("\r\n?", "\n", regex=True).to_numpy().tolist() == [
        row[:5] for row in rows if any(row)
    ]
