"""Reading the text of a table from a CSV, Unicode text or .xlsx file."""

import csv
import io
import logging
import warnings
import zipfile
from dataclasses import dataclass
from pathlib import Path

lazy import openpyxl
lazy from bs4 import UnicodeDammit
lazy from openpyxl.utils.escape import unescape

from autograder.errors import UserError

logger = logging.getLogger(__name__)

MAX_TABLE_MEGABYTES = 200
BOM = "\ufeff"
EXCEL_ENCODING = "windows-1252"  # of Excel's plain "CSV" in Western Europe and the Americas
ZIP_SIGNATURE, XLS_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@dataclass
class TableText:
    """Delimited `text`, and how to encode it as it was."""

    text: str
    encoding: str = "utf-8"
    has_bom: bool = True


def read_table_texts(path: Path) -> list[TableText]:
    """Return the text of the file at `path`, or of each sheet of a workbook."""
    _require_size(path, path.stat().st_size)
    content = path.read_bytes()
    if content.startswith(XLS_SIGNATURE):
        raise UserError(f"{path} is an old or encrypted workbook. Save it as .xlsx or CSV.")
    if content.startswith(ZIP_SIGNATURE):
        return _read_workbook(path, content)
    decoded = UnicodeDammit(content, user_encodings=["utf-8", EXCEL_ENCODING])
    encoding = decoded.original_encoding or "utf-8"
    if not encoding.startswith("utf"):
        logger.warning(
            '%s was read as %s. If its letters look wrong, save it as "CSV UTF-8".', path, encoding
        )
    return [TableText(decoded.unicode_markup or "", encoding, len(decoded.markup) < len(content))]


def _require_size(path: Path, byte_count: int) -> None:
    if byte_count > MAX_TABLE_MEGABYTES * 2**20:
        raise UserError(f"{path} is larger than the limit of {MAX_TABLE_MEGABYTES} MB.")


def _read_workbook(path: Path, content: bytes) -> list[TableText]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _require_size(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheets = sorted(workbook.worksheets, key=lambda sheet: sheet is not workbook.active)
            return [TableText(_format_sheet(sheet)) for sheet in sheets]
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise UserError(f"{path} is neither text nor an .xlsx workbook ({error}).") from None


def _format_sheet(sheet: openpyxl.worksheet.worksheet.Worksheet) -> str:
    sheet.reset_dimensions()  # other programs declare too few cells, or a million empty rows
    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        [unescape(value) if isinstance(value, str) else value for value in row]
        for row in sheet.iter_rows(values_only=True)
    )
    return buffer.getvalue()
