"""A sheet is read as its user sees it, or the reader asks."""

import io
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

import evtools as ev

ROWS = [["id", "region", "p"], [71, "North", 0.9], [72, None, 0.8], [1234567, "South", 0.7]]


def workbook(change, rows=ROWS, **others):
    """The table starts in cell B2 of the last sheet."""
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, cells in others.items():
        other = book.create_sheet(name)
        for row in cells:
            other.append(row)
    sheet = book.create_sheet("Data")
    for row in [[], *rows]:
        sheet.append([None, *row])
    change(sheet)
    book.save(stream)
    return io.BytesIO(stream.getvalue())


def formatted(code):
    def change(sheet):
        for cell in sheet["B"][2:]:
            cell.number_format = code

    return change


@pytest.mark.parametrize("engine", ["xlsxwriter", "openpyxl"])
@pytest.mark.parametrize("costs", [["=2+3", "=1+4"], [5, "=2+3"]])
def test_a_formula_without_a_result_is_neither_zero_nor_a_gap(engine, costs):
    stream = io.BytesIO()
    pd.DataFrame({"id": ["a", "b"], "cost": costs}).to_excel(stream, index=False, engine=engine)
    row = 2 + costs.index("=2+3")
    for options in ({}, {"columns": ["cost"], "drop_missing": True}):
        with pytest.raises(ev.InputError, match=f"row {row}, column 'cost': the cell is a formula that no"):
            ev.read_table(io.BytesIO(stream.getvalue()), **options)
    assert ev.read_table(io.BytesIO(stream.getvalue()), ["id"])["id"].tolist() == ["a", "b"]


def test_a_formula_that_came_to_zero_is_zero():
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["cost"])
        sheet.write_formula(1, 0, "=2+3", None, 5)
        sheet.write_formula(2, 0, "=2-2", None, 0)
    assert ev.read_table(io.BytesIO(stream.getvalue()))["cost"].tolist() == [5, 0]


@pytest.mark.parametrize("how", [b'hidden="1"', b'hidden="true"', b'ht="0"'])
def test_hidden_rows_are_the_users_choice(how):
    stream = io.BytesIO()
    with zipfile.ZipFile(workbook(lambda sheet: None)) as old, zipfile.ZipFile(stream, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'<row r="3"', b'<row r="3" ' + how))
    content = stream.getvalue()
    with pytest.raises(ev.InputError, match=r"row 3 is hidden .*hidden_rows='skip'.*hidden_rows='read'"):
        ev.read_table(io.BytesIO(content))
    assert ev.read_table(io.BytesIO(content), hidden_rows="skip")["id"].tolist() == [72, 1234567]
    assert ev.read_table(io.BytesIO(content), hidden_rows="read")["id"].tolist() == [71, 72, 1234567]
    with pytest.raises(ev.InputError, match="row 4, column 'region': the cell is empty"):
        ev.read_table(io.BytesIO(content), ["region"], hidden_rows="skip")


def test_what_hides_no_customer_is_no_reason_to_ask():
    def change(sheet):
        sheet.row_dimensions[1].hidden = sheet.row_dimensions[9].hidden = True
        sheet.column_dimensions["C"].hidden = True
        sheet.auto_filter.ref = "B2:D5"
        sheet.parent["Other"].row_dimensions[3].hidden = True

    assert len(ev.read_table(workbook(change, Other=[["x"], [1], [2]]), ["id", "p"])) == 3


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("00000", ["00071", "00072", "1234567"]),
        ('"C-"0000', ["C-0071", "C-0072", "C-1234567"]),
        (r"000\-000", ["000-071", "000-072", "1234-567"]),
        (r"[<=99999]00000;00000\-0000", ["00071", "00072", "00123-4567"]),
        *[
            (code, ["71", "72", "1234567"])
            for code in ("0", "#,##0", r"#\ ##0", "0.00", '0" kg"', "0%", "0.00E+00")
        ],
    ],
)
def test_a_code_is_read_as_its_format_shows_it(code, shown):
    for options in ({}, {"text": ["id"]}):
        assert list(map(str, ev.read_table(workbook(formatted(code)), **options)["id"])) == shown
    assert ev.read_table(workbook(formatted(code)), numbers=["id"])["id"].tolist() == [71, 72, 1234567]


def test_an_identifier_with_decimals_keeps_the_zero_that_is_shown():
    book = workbook(formatted("0.00"), [["id", "p"], [1001.1, 0.5], [1001.11, 0.6]])
    assert ev.read_table(book)["id"].tolist() == ["1001.10", "1001.11"]


def test_a_merged_cell_holds_for_each_of_its_rows():
    book = workbook(lambda sheet: sheet.merge_cells("C3:C4"))
    assert ev.read_table(book, ["region"])["region"].tolist() == ["North", "North", "South"]


def test_a_header_may_be_merged_over_two_rows():
    def change(sheet):
        sheet.merge_cells("B2:B3")
        sheet.merge_cells("C2:D2")

    book = workbook(change, [["id", "Scores"], [None, "a", "b"], [7, 0.1, 0.2]])
    assert ev.read_table(book, ["id", "b"]).to_dict("list") == {"id": [7], "b": [0.2]}


def test_a_plain_workbook_is_not_parsed_twice(monkeypatch):
    book = workbook(formatted("#,##0.00"))
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert ev.read_table(book, text=["id"])["id"].tolist() == ["71", "72", "1234567"]


GLOSSARY = [
    ["column", "meaning", "since"],
    ["id", "Customer", 2020],
    ["region", "Area", 2020],
    ["p", "Score", 2024],
]


@pytest.mark.parametrize("columns", [None, ["p"]])
def test_a_glossary_is_not_the_data(columns):
    book = workbook(lambda sheet: None, Glossary=GLOSSARY)
    assert ev.read_table(book, columns)["p"].tolist() == [0.9, 0.8, 0.7]
    with pytest.raises(ev.InputError, match="The columns are 'id', 'region' and 'p'"):
        ev.read_table(workbook(lambda sheet: None, Glossary=GLOSSARY), ["p", "score"])


def test_a_hint_proposes_only_sheets_of_data():
    book = workbook(
        lambda sheet: None, Key=[ROWS[0], ["Customer", "Area", "Score"]], Glossary=GLOSSARY, Old=ROWS
    )
    with pytest.raises(ev.InputError, match=r"with sheet='Old' or sheet='Data'\.$"):
        ev.read_table(book, ["id", "p"])


def test_an_opendocument_sheet_is_read_as_it_is_seen_too():
    def cell(text, value=None, more=""):
        kind = (
            'office:value-type="string"'
            if value is None
            else f'office:value-type="float" office:value="{value}"'
        )
        return f"<table:table-cell {kind} {more}><text:p>{text}</text:p></table:table-cell>"

    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = f"""<office:document-content {spaces}><office:body><office:spreadsheet>
        <table:table table:name="Data">
        <table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>
        <table:table-row>{cell("id")}{cell("region")}</table:table-row>
        <table:table-row>{cell("00071", 71)}
            {cell("North", more='table:number-rows-spanned="2"')}</table:table-row>
        <table:table-row>{cell("00072", 72)}<table:covered-table-cell/></table:table-row>
        <table:table-row table:visibility="filter">{cell("00073", 73)}{cell("South")}</table:table-row>
        </table:table></office:spreadsheet></office:body></office:document-content>"""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", "".join(line.strip() for line in content.splitlines()))
    with pytest.raises(ev.InputError, match="row 6 is hidden"):
        ev.read_table(io.BytesIO(stream.getvalue()), ["id"])
    frame = ev.read_table(io.BytesIO(stream.getvalue()), ["id", "region"], hidden_rows="skip")
    assert frame.to_dict("list") == {"id": ["00071", "00072"], "region": ["North", "North"]}
