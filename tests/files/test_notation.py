"""Numbers as people write them."""

import io
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evtools as ev
from evtools.files.grid import HEAD_ROWS
from evtools.files.table import open_table


def read(cells, delimiter="\t", beside="1", **options):
    lines = [f"x{delimiter}other", *(f'"{cell}"{delimiter}"{beside}"' for cell in cells)]
    frame = ev.read_table(io.BytesIO("\n".join(lines).encode()), numbers=["x"], **options)
    return frame["x"].tolist()


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        *[(cell, 1234567.5) for cell in ("1,234,567.5", "1.234.567,5", "1 234 567,5", "1'234'567.50")],
        *[(cell, 1234567.5) for cell in ("1\xa0234\xa0567,5", "12,34,567.5")],
        *[
            (cell, 95.5)
            for cell in ("$95.50", "95,50 €", "R$ 95,5", "CHF 95.50", "95,5 kr.", "Rs.95.5", "+95.5")
        ],
        *[
            (cell, -95.5)
            for cell in ("(95.50)", "($95.50)", "$ (95.50)", "-$95.5", "$-95.5", "95,50-", "\u221295.5")
        ],
        *[(cell, 0.007) for cell in ("0.7%", "0,7 %", "%0,7", ".007", "0,007", "7E-3", "7,0e-03")],
        ("(7%)", -0.07),
        ("57%", 0.57),
        ("57¢", 0.57),
        (" $ -  ", 0),
        ("1234.567", 1234.567),
        ("1,234,567", 1234567),
        ("12.", 12),
        ("12,- €", 12),
        ("Fr. 12.-", 12),
        ("\u201312,5 €", -12.5),
    ],
)
def test_a_cell_has_the_value_of_its_plain_form(cell, number):
    assert read([cell]) == [number]


@pytest.mark.parametrize(
    "cell",
    [
        "1,23.5",
        "1.2.3",
        "12 34",
        "1,2345.6",
        "-(5)",
        "(5",
        "5k",
        "$5%",
        "-",
        "1/2",
        "2024-01",
        "0x10",
        "$",
        "¢50",
    ],
)
def test_what_is_not_surely_a_number_is_refused(cell):
    with pytest.raises(ev.InputError, match=r"line 2, column 'x': .* is not a finite number"):
        read([cell])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2,5"], "'2,5' has another decimal mark than '1.5'"),
        (["$5", "6 €"], r"'6 €' has another unit than '\$5'"),
        (["5%", "7"], "'7' has another unit than '5%'"),
        (["5¢", "7"], "'7' has another unit than '5¢'"),
    ],
)
def test_a_column_has_one_convention(cells, message):
    with pytest.raises(ev.InputError, match=f"line 3, column 'x': {message}"):
        read(cells)


@pytest.mark.parametrize("cell", ["1.5e999", "9" * 20])
def test_a_first_cell_that_is_too_large_is_the_one_blamed(cell):
    with pytest.raises(ev.InputError, match=f"line 2, column 'x': '{cell}' is"):
        read([cell, "5", "NA"])


def test_a_first_zero_does_not_let_a_late_percentage_in():
    with pytest.raises(ev.InputError, match="'45%' has another unit"):
        read(["0.0", *["12.5"] * HEAD_ROWS, "45%"])


def test_zero_needs_no_percent_sign_and_an_amount_no_currency():
    assert (read(["5%", "0"]), read(["$5", "7"])) == ([0.05, 0], [5, 7])


@pytest.mark.parametrize("filler", [[], ["5"] * HEAD_ROWS], ids=["early", "late"])
def test_one_cell_anywhere_settles_the_column(filler):
    for cells, numbers in [(["1.200", "0,5"], [1200, 0.5]), (["1.200", "0.5"], [1.2, 0.5])]:
        assert read(filler + cells)[-2:] == numbers
        assert read([cells[0], *filler, cells[1]])[0] == numbers[0]
        assert read([cells[1], *filler, cells[0]])[-1] == numbers[0]


@pytest.mark.parametrize(
    ("cell", "delimiter", "beside", "number"),
    [
        ("1.200", ",", "1", 1.2),
        ("1,200", ",", "0.5", 1200),
        ("1.200", ";", "0,5", 1200),
        ("1,200", ";", "0,5", 1.2),
        ("1.200", "\t", "0.5", 1.2),
        ("1.200", "\t", "0,5", 1200),
    ],
)
def test_the_other_columns_settle_it_where_the_delimiter_agrees(cell, delimiter, beside, number):
    assert read([cell], delimiter, beside) == [number]


@pytest.mark.parametrize("filler", [[], ["5"] * HEAD_ROWS], ids=["early", "late"])
@pytest.mark.parametrize(
    ("cell", "delimiter", "beside"),
    [
        ("1.200", ";", "1"),
        ("1.200", "\t", "1"),
        ("1,200", ",", "1"),
        ("1.200", ";", "0.5"),
        ("1.200", ",", "0,5"),
    ],
)
def test_true_ambiguity_names_the_option_that_settles_it(cell, delimiter, beside, filler):
    with pytest.raises(ev.InputError, match=f"line {len(filler) + 2}, .* is ambiguous: .*decimal=','"):
        read([*filler, cell], delimiter, beside)
    for mark in ".,":
        assert read([*filler, cell], delimiter, beside, decimal=mark)[-1] == (1.2 if mark in cell else 1200)


@pytest.mark.parametrize("filler", [0, HEAD_ROWS], ids=["early", "late"])
@pytest.mark.parametrize(
    ("cells", "delimiter", "beside"),
    [
        (["950 €", "1.200 €", "12.000 €"], ",", "1"),
        (["950 €", "1.200 €", "12.000 €"], ",", "0.5"),
        (["950", "1.200", "12.000"], ",", "0.5"),
        (["$950", "$1,200", "$12,000"], ";", "0,5"),
    ],
)
def test_what_looks_like_thousands_is_not_taken_for_decimals(cells, delimiter, beside, filler):
    cells = cells[:1] * filler + cells
    with pytest.raises(ev.InputError, match=f"line {filler + 3}, .* is ambiguous"):
        read(cells, delimiter, beside)
    assert read(cells, delimiter, beside, decimal="." if delimiter == ";" else ",")[-3:] == [950, 1200, 12000]


def test_three_decimals_need_no_option_where_nothing_speaks_against_them():
    assert read(["1.200", "950.000", "0"], ",") == [1.2, 950, 0]
    assert read(["1.234", "2"], ",") == [1.234, 2]
    assert read(["$1,200", "$950"], ",", "0.5") == [1200, 950]
    assert read(["$1.659", "$1.7"], ",") == [1.659, 1.7]


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("filler", [[], ["5"] * HEAD_ROWS], ids=["early", "late"])
def test_a_stated_mark_is_not_overruled_in_silence(filler, delimiter):
    with pytest.raises(ev.InputError, match=r"'1.200' cannot be read with decimal=','"):
        read(["3.5", *filler, "1.200"], delimiter, decimal=",")


@given(
    cents=st.lists(st.integers(-(10**14), 10**14), min_size=1, max_size=5),
    marks=st.sampled_from([(".", ","), (".", ""), (".", "'"), (",", "."), (",", "\xa0"), (",", "")]),
    unit=st.sampled_from(["{}", "${}", "{} €", "EUR {}", "{}%"]),
    minus=st.sampled_from(["-{}", "({})", "{}-"]),
)
def test_any_convention_rounds_as_the_exact_decimal_does(cents, marks, unit, minus):
    amounts = [Decimal(each).scaleb(-2) for each in cents]
    digits = [f"{abs(each):,.2f}".translate({ord("."): marks[0], ord(","): marks[1]}) for each in amounts]
    cells = [
        (minus if each < 0 else "{}").format(unit.format(text))
        for each, text in zip(amounts, digits, strict=True)
    ]
    assert read(cells) == [float(each.scaleb(-2 * ("%" in unit))) for each in amounts]


FIRST_CELLS = ["0.5", "0,5", "5", "$1.9", "1,9%", "9%", "$9", "1 999", "(9)", "1,999.9"]


@given(st.text("019.,eE+-_ ()%$nNaf'", min_size=1, max_size=7), st.sampled_from(FIRST_CELLS))
def test_a_cell_means_the_same_early_and_late(cell, first):
    """Late cells may be read by DuckDB's cast, and early ones never are."""

    def outcome(filler):
        try:
            return repr(float(read([first, *filler, cell])[-1]) + 0.0)
        except ev.InputError as error:
            return str(error).partition("column")[2]

    assert outcome([]) == outcome([first] * HEAD_ROWS)


@pytest.mark.parametrize(
    "form", ["${:,.2f}", "{:,.2f} €", "EUR {:,.0f}", "{:.2f}%", "{:.2f}¢", "{:,.2f} kr."]
)
@pytest.mark.parametrize("marks", [".,", ",."])
def test_a_long_decorated_column_is_read_exactly(form, marks):
    amounts = [
        Decimal(row * 7919 % 10 ** (row % 9) * (-1) ** (row % 50 == 0)) for row in range(2 * HEAD_ROWS)
    ]
    amounts = [each.scaleb(-2 * (".2f" in form)) for each in [*amounts, Decimal(10**12)]]
    cells = [
        form.format(each).translate(str.maketrans(".,", marks)).replace("kr,", "kr.") for each in amounts
    ]
    assert read(cells) == [float(each.scaleb(-2 * (form[-1] in "%¢"))) for each in amounts]


def test_negative_numbers_beside_three_decimals_are_read_in_the_engine(tmp_path):
    (tmp_path / "in.csv").write_text("x,y\n0.5,1\n1.272,1\n-0.25,1\n-1.109,1\n")
    with open_table(tmp_path / "in.csv", ["x"]) as table:
        (cells,) = table.grid.fetch([(0, "number")])
    assert (cells.values.tolist(), len(cells.texts)) == ([0.5, 1.272, -0.25, -1.109], 0)
