"""Which encoding a text file is in, and which of its cells that may have garbled."""

import re
from collections.abc import Iterable
from itertools import filterfalse, islice
from typing import NamedTuple

WESTERN = "cp1252"

_USUAL = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", WESTERN)
#: chardet expects one language, and takes a table of names from several for Hungarian or Greek. So its
#: confidence in each of these counts for only a part of that in the usual ones.
_WEIGHTS = {
    **dict.fromkeys(("cp1250", "cp1254", "cp1257", "cp850", "mac-roman"), 0.45),
    **dict.fromkeys(("iso8859-2", "cp852"), 0.22),
    **dict.fromkeys(("cp1251", "cp866", "koi8-r", "iso8859-5", "cp1253", "cp1255", "cp1256", "cp874"), 0.15),
    **dict.fromkeys(("cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs"), 0.15),
}
_MOST_WORDS = 2000
#: An encoding with this part of the best score cannot be ruled out.
_CLOSE = 0.5
#: The second byte of a Japanese or Chinese character may be any of these.
_WORD = re.compile(rb"[@-~\x80-\xff]+")
#: A sign such as a currency's says nothing about the language: alone, repeated, or by a no-break space.
_TELLING = re.compile(rb"([^\0-\x7f\xa0])(?!\1|\xa0)[A-Za-z\x80-\xff]|[A-Za-z][\x80-\xff]")
#: What only UTF-8 has: an accented letter or an apostrophe beside a plain letter; a Greek or Cyrillic word.
_ACCENT = rb"(?:[\xc3-\xc5][\x80-\xbf]|\xe2\x80\x99)"
_ONLY_UTF8 = re.compile(rb"[A-Za-z]%s|%s[a-z]|(?:[\xce-\xd1][\x80-\xbf]){4}" % (_ACCENT, _ACCENT))


class Guess(NamedTuple):
    """The likeliest encoding, and another that is too likely to rule out."""

    encoding: str
    rival: str | None = None

    def doubt(self, cells: Iterable[str]) -> tuple[str, str] | None:
        """The first cell that may be garbled, and the encoding that it may really be in."""
        if self.encoding.startswith("utf"):
            return None
        for cell in dict.fromkeys(filterfalse(str.isascii, cells)):
            saved = cell.encode(self.encoding, "replace")
            if _ONLY_UTF8.search(saved) and _is_utf8(saved):
                return cell, "utf-8"
            if self.rival and saved.decode(self.rival, "replace") != cell:
                return cell, self.rival
        return None


def guess_encoding(sample: bytes, is_cut: bool) -> Guess | None:
    """Judge by a part of the file that is not ASCII. None if that is no text."""
    import chardet

    words = _telling_words(sample, is_cut)
    results = chardet.detect_all(
        b",".join(words) + b"," if words else sample,
        max_bytes=len(sample) + 1,
        include_encodings=(*_USUAL, *_WEIGHTS) if words else _USUAL,
        ignore_threshold=True,
        compat_names=False,
    )
    scores = {
        name: result["confidence"] * _WEIGHTS.get(name, 1)
        for result in results
        if (name := result["encoding"])
    }
    if not scores:
        return None
    best = max(scores, key=scores.__getitem__)
    if best.startswith("utf"):
        return Guess(best)
    if 2 * sum(map(_is_utf8, words)) > len(words):
        return Guess(best, "utf-8")
    if best == WESTERN:
        # Turkish differs only in the places of ð, þ and ý, and chardet settles a tie against it.
        is_tie = scores.get("cp1254", 0) > 0.9 * _WEIGHTS["cp1254"] * scores[best]
        return Guess(best, "cp1254" if is_tie else None)
    # A word or two cannot tell: the same bytes are äöü and a Russian word.
    if len(set(words)) < 3:
        return Guess(best, WESTERN)
    close = [name for name, score in scores.items() if name != best and score > _CLOSE * scores[best]]
    return Guess(best, max(close, key=scores.__getitem__, default=None))


def _telling_words(sample: bytes, is_cut: bool) -> list[bytes]:
    """The words in which encodings differ. Among digits and plain words, chardet would barely notice them."""
    # Only UTF-16 has zero bytes, and its words cannot be picked out.
    if b"\0" in sample:
        return []
    whole = (match[0] for match in _WORD.finditer(sample) if not is_cut or match.end() < len(sample))
    return list(islice(filter(_TELLING.search, whole), _MOST_WORDS))


def _is_utf8(saved: bytes) -> bool:
    return saved.decode("utf-8", "ignore").encode() == saved
