"""The number formats that make a code of a number: customers' numbers, postcodes, phone numbers.

Other formats only dress or round an amount, and its stored value is the better one to have.
"""

import re
from functools import lru_cache

#: A text in quotes; an escaped letter; a colour, a language or a padding; or any other character.
_PART = re.compile(r'"([^"]*)"|\\(.)|\[[^]]*\]|[_*].|(.)')
#: Two formats, for short and for long numbers, as Excel has for phone numbers and postcodes.
_BY_SIZE = re.compile(r"\[<=(\d+)\]([^;]*);([^;]*)")


@lru_cache(maxsize=256)
def _pieces(code: str) -> list[str] | None:
    """A code's format as "0" or "#" for each digit, and other text behind a quote; None for other formats."""
    pieces = []
    for in_quotes, escaped, plain in _PART.findall(code.partition(";")[0]):
        if plain in ("0", "#"):
            pieces.append(plain)
        elif plain and plain in ".,%?@dmyhsDMYHSeE":
            return None
        elif text := in_quotes + escaped + plain:
            pieces.append(f"'{text}")
    # A code has leading zeros, letters in front, or signs between its digits. Spaces may group thousands.
    outline = "".join("".join(pieces).replace("'", "").split())
    return pieces if re.search(r"00|[^\W\d]\W?[0#]|[0#][^0#]+[0#]", outline) else None


def is_code_format(code: str) -> bool:
    by_size = _BY_SIZE.fullmatch(code)
    return _pieces(by_size[3] if by_size else code) is not None


def shown_as(number: float, code: str, with_decimals: bool = False) -> str | None:
    """A number as a code's format shows it; None for another format, or where digits would be lost.

    >>> shown_as(71, "00000"), shown_as(71, '"C-"000'), shown_as(71, "#,##0"), shown_as(1001.1, "0.00", True)
    ('00071', 'C-071', None, '1001.10')
    """
    if with_decimals and (fixed := re.fullmatch(r"0+\.(0+)", code)):
        text = f"{number:0{len(code)}.{len(fixed[1])}f}"
        return text if float(text) == number else None
    if by_size := _BY_SIZE.fullmatch(code):
        code = by_size[2] if number <= int(by_size[1]) else by_size[3]
    pieces = _pieces(code)
    if pieces is None or number < 0 or number % 1:
        return None
    places = [place for place, piece in enumerate(pieces) if piece in ("0", "#")]
    shown, digits = [piece[1:] for piece in pieces], f"{number:.0f}"
    for place in reversed(places):
        shown[place], digits = digits[-1:] or pieces[place].strip("#"), digits[:-1]
    # The first place takes the digits that are left over.
    shown[places[0]] = digits + shown[places[0]]
    return "".join(shown).strip()
