"""CSV files as spreadsheet programs save them: reading, editing single cells, and writing."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from autograder.errors import UserError
from autograder.lms.spreadsheet_file import BOM, MAX_TABLE_MEGABYTES, TableText, read_table_texts

csv.field_size_limit(MAX_TABLE_MEGABYTES * 2**20)

MAX_TITLE_ROWS = 30
DELIMITERS = ",;\t|"
FORMULA_START = r"\s*[=+\-@＝＋－＠]"
# Where the list separator is a semicolon, Excel starts a new cell at one, even inside quotes.
CELL_START = "(?:^|(?<=[;\t]))"
NUMBER = re.compile(
    r"[+-]?(?:\d{1,3}(?:[., ]\d{3})+[.,]\d{1,2}|\d*[.,]?\d+|\d+[.,])([eE][+-]\d\d)?"
)

CellValue = str | float | None


@dataclass
class Row:
    """One CSV record. Indexing gives a stripped cell, or "" for a missing column or None."""

    number: int  # from 1, as in a spreadsheet
    raw: str
    cells: list[str]

    def __getitem__(self, column: int | None) -> str:
        return "" if column is None or column >= len(self.cells) else self.cells[column].strip()

    def find_column(self, *titles: str) -> int | None:
        """In a header, return the index of the first of `titles`, ignoring case and punctuation."""
        normalized = map(_normalize_title, titles)
        return next((self._columns[title] for title in normalized if title in self._columns), None)

    def has_column(self, *titles: str) -> bool:
        """In a header, return whether any of `titles` is present."""
        return self.find_column(*titles) is not None

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {_normalize_title(cell): i for i, cell in reversed(list(enumerate(self.cells)))}


@dataclass
class Table:
    """A CSV file that can be written back byte for byte, except for the edited cells."""

    path: Path
    source: TableText
    delimiter: str
    records: list[Row]  # every row of the file
    header: Row
    rows: list[Row]  # the non-empty rows below the header

    def get_cell(self, row: Row, *titles: str) -> str:
        """Return the cell of `row` in the first of the columns `titles` that exists."""
        return row[self.header.find_column(*titles)]

    def set_cell(self, row: Row, column: int, value: str) -> None:
        """Edit `row.raw` directly, since rewriting the row would change its quoting."""
        delimiter, body = re.escape(self.delimiter), row.raw.rstrip("\r\n")
        fields = re.findall(f'{delimiter}( *"(?:[^"]|"")*"|[^{delimiter}]*)', self.delimiter + body)
        fields += [""] * (column + 1 - len(fields))
        needs_quotes = self.delimiter in value or fields[column].startswith('"')
        fields[column] = f'"{value}"' if needs_quotes else value
        row.raw = self.delimiter.join(fields) + row.raw[len(body) :]

    def serialize(self) -> bytes:
        """Return the content of the file, in its own encoding. A workbook becomes a CSV file."""
        text = (BOM if self.source.has_bom else "") + "".join(row.raw for row in self.records)
        return text.encode(self.source.encoding, errors="replace")


def read_table(
    path: Path, is_header: Callable[[Row, list[Row]], bool], expected_columns: str
) -> Table:
    """Read the first table in the file at `path` in which `is_header(row, rows_below)` is true.

    `expected_columns` describes the header in the error message.
    """
    for source in read_table_texts(path):
        if table := _parse_table(path, source, is_header):
            return table
    raise UserError(f"{path} has no header row with {expected_columns}.")


def _parse_table(
    path: Path, source: TableText, is_header: Callable[[Row, list[Row]], bool]
) -> Table | None:
    lines = io.StringIO(source.text, newline="").readlines()
    candidates = []
    for delimiter in DELIMITERS:
        non_empty = filter(_count_filled_cells, _iter_rows(path, lines, delimiter, strict=False))
        first_rows = list(itertools.islice(non_empty, 2 * MAX_TITLE_ROWS))
        for index, row in enumerate(first_rows[:MAX_TITLE_ROWS]):
            if is_header(row, first_rows[index + 1 :]):
                candidates.append((delimiter, row))
    if not candidates:
        return None
    delimiter, header = max(candidates, key=lambda candidate: _count_filled_cells(candidate[1]))
    records = list(_iter_rows(path, lines, delimiter, strict=True))
    rows = filter(_count_filled_cells, records[header.number :])
    data_rows = [row for row in rows if row.cells != header.cells]  # files may be concatenated
    return Table(path, source, delimiter, records, header, data_rows)


def parse_number(text: str) -> float | None:
    """Parse a number with a decimal point or a decimal comma. Returns None for other text."""
    if not NUMBER.fullmatch(text := unicodedata.normalize("NFKC", text)):
        return None
    return float(re.sub(r"[., ](?=.*[.,])", "", text).replace(",", "."))


def format_number(value: float, decimals: int = 6) -> str:
    """Format `value` with a decimal point, and without trailing zeros."""
    return f"{value:.{decimals}f}".rstrip("0").rstrip(".")


def format_csv(rows: Iterable[Sequence[CellValue]]) -> str:
    """Return CSV text in which no cell is a formula. It has a BOM, which Excel needs for UTF-8."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_format_cell, row) for row in rows)
    return BOM + buffer.getvalue()


def unescape_formulas(text: str) -> str:
    """Remove the apostrophes that `format_csv` put before text that looks like a formula."""
    return re.sub(f"{CELL_START}'(?={FORMULA_START})", "", text)


def _format_cell(value: CellValue) -> str:
    if not isinstance(value, str):
        return "" if value is None else format_number(value)
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]", "", value)
    return re.sub(f"{CELL_START}(?={FORMULA_START})", "'", text)


def _iter_rows(path: Path, lines: list[str], delimiter: str, strict: bool) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    start = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield Row(number, "".join(lines[start : reader.line_num]), cells)
            start = reader.line_num
    except csv.Error as error:
        if strict:
            raise UserError(f"{path}, line {start + 1}: a quote is misplaced ({error}).") from None


def _count_filled_cells(row: Row) -> int:
    return len([cell for cell in row.cells if cell.strip()])


def _normalize_title(title: str) -> str:
    return re.sub(r"[\W_]", "", title).casefold()
