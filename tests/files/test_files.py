import math

import pytest

from evtools import InputError
from evtools.files.output import replacing
from evtools.files.table import CsvFile

CLEAN = b"y,name,p\n1,Lee,0.30000000000000004\n0,NA,1e-3\n"


def read(tmp_path, content, name="in.csv"):
    (tmp_path / name).write_bytes(content)
    columns = CsvFile(tmp_path / name).read("y", ["p"])
    return [columns["y"].texts[code] for code in columns["y"].codes], columns["p"].tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\n\n"),
        CLEAN.replace(b"\n", b",\n"),
        CLEAN.replace(b"Lee", b'"Lee, ""Jr""\nMD"'),
        CLEAN.replace(b"name", b'"full\nname"'),
        CLEAN.replace(b"\n1,", b'\n"1",').rstrip(),
    ],
)
def test_every_digit_is_read(tmp_path, content):
    assert read(tmp_path, content) == (["1", "0"], [0.1 + 0.2, 0.001])


def test_a_file_name_is_not_a_pattern(tmp_path):
    (tmp_path / "a1 x.csv").write_text("y,name,p\n1,a,7\n")
    assert read(tmp_path, CLEAN, "a[1] x.csv")[0] == ["1", "0"]


def test_an_empty_cell_stays_in_place(tmp_path):
    labels, numbers = read(tmp_path, b"y,p\n,1\n0,\n")
    assert (labels, numbers[0], math.isnan(numbers[1])) == (["", "0"], 1, True)


def test_lines_are_counted_as_an_editor_does(tmp_path):
    (tmp_path / "in.csv").write_bytes(b'y,p\n\n"a\nb",1\n0,2\n')
    assert CsvFile(tmp_path / "in.csv").lines([0, 1]) == [3, 5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"y,p\n", "a header but no rows"),
        (b"\n" + CLEAN, "line 1 is empty"),
        (CLEAN.replace(b",", b";"), "with commas between them"),
        (CLEAN + b"1,Lee, Jr,0.5\n", "line 4: 4 cells where the header has 3"),
        (CLEAN + b"1,7,0.5,\n", "line 4: 4 cells where the header has 3"),
        (CLEAN + b"1,0.5\n", "line 4: 2 cells where the header has 3"),
        (CLEAN + b'1,"Lee,0.5\n0,Kim,0.2\n', "line 4: check its quotes"),
        (CLEAN + b"1,Kim,#N/A\n", "line 4, column 'p': '#N/A' is not a finite number"),
        (CLEAN + b'1,Kim,"0,5"\n', "'0,5' is not a finite number"),
        (CLEAN + b"1,Kim,inf\n", "'inf' is not a finite number"),
        (CLEAN + b"1,Kim,9007199254740993\n", r"beyond 2\*\*53"),
        (CLEAN.decode().encode("utf-16"), "not UTF-8"),
        (b"y,p\n" + b"".join(b"%d,1\n" % row for row in range(200)), "over 100 different values"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    for path, message in [(tmp_path / "absent.csv", "Cannot read"), (tmp_path, "is a folder")]:
        with pytest.raises(InputError, match=message):
            _ = CsvFile(path).header


def test_an_interrupted_write_leaves_the_old_file_whole(tmp_path):
    def write(path):
        with replacing(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    (tmp_path / "out.png").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "out.png")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
