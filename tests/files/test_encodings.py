"""Names come out of a text file as they went in, or the reader asks."""

import io

import pytest

import evtools as ev

NAMES = {
    "cp1250": "Łukasz Wałęsa|Małgorzata Dąbrowska|Paweł Wiśniewski|Żaneta Kołodziej",
    "cp1251": "Иван Петров|Ольга Смирнова|Віктор Шевченко",
    **dict.fromkeys(("cp866", "koi8_r", "iso8859_5"), "Иван Петров|Ольга Смирнова|Виктор Шевченко"),
    "cp1253": "Γιώργος Παπαδόπουλος|Μαρία Νικολάου",
    "cp932": "山田 太郎|佐藤 花子|鈴木 一郎|高橋 さくら",
    "gb18030": "王伟|李娜|张秀英|刘洋|陈静|杨丽",
}
WESTERN = [
    "Müller|José|Søren",
    "Müller|José|Søren|Zoë|François|Åsa|Muñoz",
    "Hélène",
    "Niccolò|Nicolò",
    "João|Inês|Gonçalves",
    "Guðrún Þórsdóttir|Sigurður Jónsson",
    "€€|€€€|£5|50¢|¥|5\xa0£",
    "O\u2019Brien|JOSÉ\u2019S|«\xa0café\xa0»",
]


def csv(names):
    return "id,name,p\n" + "".join(f"{row},{name},0.5\n" for row, name in enumerate(names))


def read(content, *columns, **options):
    return ev.read_table(io.BytesIO(content), *columns, **options)


@pytest.mark.parametrize(("encoding", "names"), [*NAMES.items(), *(("cp1252", each) for each in WESTERN)])
@pytest.mark.parametrize("before", [0, 30_000], ids=["early", "late"])
def test_names_are_read_as_they_were_saved(encoding, names, before):
    names = ["Smith"] * before + names.split("|")
    assert read(csv(names).encode(encoding))["name"].tolist() == names


@pytest.mark.parametrize(
    "names",
    [["Müller"] * 3, ["Müller", *["Smith"] * 30_000], ["Иван Петров", "Ольга"], ["山田", "佐藤", "鈴木"]],
    ids=["near", "far", "Russian", "Japanese"],
)
@pytest.mark.parametrize("first", [True, False])
def test_a_stray_byte_in_utf8_is_located(names, first):
    header, body = csv(names).encode().split(b"\n", 1)
    stray = "99,Café,0.5\n".encode("latin-1")
    content = header + b"\n" + (stray + body if first else body + stray)
    with pytest.raises(ev.InputError, match=rf"(?i)line {2 if first else len(names) + 2}, is not UTF-8"):
        read(content)


def test_one_late_line_of_utf8_is_not_garbled():
    content = csv(["Müller"] * 30_000).encode("cp1252") + "0,Jürgen,0.5\n".encode()
    with pytest.raises(ev.InputError, match="'Jürgen' would be read as 'JÃ¼rgen'"):
        read(content)


def test_turkish_is_not_taken_for_icelandic():
    with pytest.raises(ev.InputError, match="'Tunguç Erdoğan' with encoding='cp1254'"):
        read(csv(["Tunguç Erdoğan", "Ünal Öncel", "Över Durmuş"]).encode("cp1254"))


def test_latin_2_is_not_taken_for_windows_1250():
    with pytest.raises(ev.InputError, match="'Olaf Kościesza' with encoding='iso8859-2'"):
        read(csv(["Olaf Kościesza", *NAMES["cp1250"].split("|")]).encode("iso8859_2"))


def test_too_few_letters_to_tell_are_shown_both_ways():
    content = csv(["Иван"]).encode("cp1251")
    with pytest.raises(
        ev.InputError, match="'Иван' with encoding='cp1251' and 'Èâàí' with encoding='cp1252'"
    ):
        read(content)
    assert read(content, encoding="cp1251")["name"].tolist() == ["Иван"]


@pytest.mark.parametrize(
    "content", [csv(["Иван"]).encode("cp1251"), csv(["Müller"]).encode() + b"1,Caf\xe9,0.5"]
)
def test_a_doubt_about_a_column_that_is_not_read_costs_nothing(content):
    assert set(read(content, ["id", "p"])["p"]) == {0.5}
