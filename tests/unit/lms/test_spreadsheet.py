import csv
import io

import openpyxl
import pytest

from autograder.errors import UserError
from autograder.lms.spreadsheet import (
    format_csv,
    format_number,
    parse_number,
    read_table,
    unescape_formulas,
)


@pytest.fixture
def read_content(tmp_path):
    def read(content, encoding="utf-8"):
        path = tmp_path / "roster.csv"
        path.write_bytes(content.encode(encoding))
        return read_table(path, lambda row, _: row.has_column("id"), "an id column")

    return read


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_delimiter_is_detected(read_content, delimiter):
    table = read_content(f'id{delimiter}name\n1{delimiter}"Lee, Ann"\n')
    assert (table.delimiter, table.rows[0].cells) == (delimiter, ["1", "Lee, Ann"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_encoding_is_read_and_preserved(read_content, encoding):
    content = "id\tname\r\n1\tJosé O’Müller\r\n"
    table = read_content(content, encoding)
    assert table.rows[0].cells == ["1", "José O’Müller"]
    assert table.serialize() == content.encode(encoding)


def test_long_cell_is_read(read_content):
    assert read_content(f"id,note\n1,{'x' * 140_000}\n").rows[0][1] == "x" * 140_000


def test_workbook_is_read_from_the_sheet_with_the_header(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet()
    for row in (["Spring term"], [], ["ID", "Name", "Mark"], [123456789, "José_x000D_\nA", 2.5]):
        sheet.append(row)
    workbook.save(tmp_path / "roster.xlsx")
    table = read_table(tmp_path / "roster.xlsx", lambda row, _: row.has_column("id"), "an id")
    assert [(row.number, row.cells) for row in table.rows] == [
        (4, ["123456789", "José\r\nA", "2.5"])
    ]


def test_titles_blank_rows_and_repeated_headers_are_skipped(read_content):
    table = read_content("Spring term\n\nID,Full Name\n1, Ann \n,\nID,Full Name\n2\n")
    assert [(r.number, table.get_cell(r, "full_name")) for r in table.rows] == [(4, "Ann"), (7, "")]


def test_set_cell_preserves_all_other_text(read_content):
    table = read_content('\ufeffid,name,score\r\n01,"A ""B"",\nC",""\r\n\r\n2,Bo\r\n3,Cy,0')
    for row, score in zip(table.rows, ["1.5", "2", "2,5"], strict=True):
        table.set_cell(row, 2, score)
    expected = '\ufeffid,name,score\r\n01,"A ""B"",\nC","1.5"\r\n\r\n2,Bo,2\r\n3,Cy,"2,5"'
    assert table.serialize() == expected.encode()


@pytest.mark.parametrize(
    "content, encoding, message",
    [
        ("\xd0\xcf\x11\xe0", "latin-1", "Save it as .xlsx or CSV"),
        ("PK\x03\x04", "latin-1", "is neither text nor an .xlsx workbook"),
        ("", "utf-8", "has no header row with an id column"),
        ("a,b\n1,2", "utf-8", "has no header row with an id column"),
        ('id,name\n1,Ann\n2,"Bo\n', "utf-8", "line 3: a quote is misplaced"),
    ],
)
def test_invalid_file_is_rejected(read_content, content, encoding, message):
    with pytest.raises(UserError, match=message):
        read_content(content, encoding)


@pytest.mark.parametrize(
    "text, expected",
    [
        *[("2.5", 2.5), ("2,5", 2.5), ("-.5", -0.5), ("１２", 12), ("1E+02", 100)],
        *[("1,000.50", 1000.5), ("1.000,50", 1000.5), ("1 000,50", 1000.5)],
        *[("", None), ("nan", None), ("inf", None), ("2/3", None)],
    ],
)
def test_parse_number(text, expected):
    assert parse_number(text) == expected


@pytest.mark.parametrize("value, expected", [(100.0, "100"), (0, "0"), (0.1 + 0.2, "0.3")])
def test_format_number(value, expected):
    assert format_number(value) == expected


def test_format_csv():
    assert format_csv([["a,b", None, -1.5, "c\x00"]]) == '\ufeff"a,b",,-1.5,c\r\n'


@pytest.mark.parametrize(
    "text, escaped", [("=A1", "'=A1"), (" @a", "' @a"), ("a;+1", "a;'+1"), ("a=b", "a=b")]
)
def test_formulas_are_escaped_reversibly(text, escaped):
    content = format_csv([[text]]).removeprefix("\ufeff")
    assert list(csv.reader(io.StringIO(content))) == [[escaped]]
    assert unescape_formulas(escaped) == text
