"""A tolerant reader for submitted notebooks, whose structure is untrusted."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from autograder.errors import UserError
from autograder.notebook.handout_markup import strip_handout_markup
from autograder.notebook.images import NOT_BASE64, Image, extract_inline_images

MAX_NOTEBOOK_MEGABYTES = 50
MAX_CELLS = 2000
MAX_SOURCE_CHARACTERS = 1_000_000
PLOT_TYPES = ("image/png", "image/jpeg")  # the formgrader would run scripts in an SVG output
NOTEBOOK_SUFFIXES = (".ipynb", ".ipynb.txt", ".ipynb.json")  # browsers append the last two
HEADER_BYTES = 256
# How Jupyter and Colab begin a file. It identifies a truncated notebook.
NOTEBOOK_HEADER = re.compile(r'\s*\{\s*"(nbformat|cells":\s*\[\s*\{\s*"(cell_type|attachments))"')


@dataclass(eq=False)
class SubmittedCell:
    """One cell of a submitted notebook. Cells compare by identity, since copies are distinct."""

    number: int  # its position in the notebook, from 1
    is_code: bool
    source: str
    id: str = ""
    grade_id: str = ""
    images: list[Image] = field(default_factory=list)
    output_headings: list[str] = field(default_factory=list)  # the first line of each display


def is_notebook(name: str, open_file: Callable[[], IO[bytes]]) -> bool:
    """Return whether the file `name` is meant as a notebook, even if it is damaged.

    `open_file` is called only if `name` has no notebook suffix, so that the content decides.
    """
    if name.lower().endswith(NOTEBOOK_SUFFIXES):
        return True
    with open_file() as file:
        content = file.read(HEADER_BYTES)
        header = content.decode(json.detect_encoding(content), errors="ignore")
        if not header.lstrip().startswith("{"):
            return False
        if NOTEBOOK_HEADER.match(header):
            return True
        content += file.read(MAX_NOTEBOOK_MEGABYTES * 2**20)
    try:
        cells = _get_field(json.loads(content), "cells", list)
    except (ValueError, RecursionError):
        return False
    return any(_get_field(cell, "cell_type", str) for cell in cells)


def read_notebook_bytes(path: Path) -> bytes:
    """Read `path`, or raise UserError without reading it if it exceeds the size limit."""
    if path.stat().st_size > MAX_NOTEBOOK_MEGABYTES * 2**20:
        raise UserError(f"{path.name} is larger than the limit of {MAX_NOTEBOOK_MEGABYTES} MB.")
    return path.read_bytes()


def read_cells(path: Path) -> list[SubmittedCell]:
    """Read the notebook at `path`. Raises UserError if it is unreadable or exceeds a limit."""
    content = read_notebook_bytes(path)
    try:
        notebook = json.loads(content)
    except (ValueError, RecursionError) as error:
        cause = f"it is not valid JSON ({error})" if content.strip() else "it is empty"
        raise UserError(f"{path.name} cannot be read as a notebook: {cause}.") from None
    return parse_cells(notebook, path.name)


def parse_cells(notebook: Any, file_name: str) -> list[SubmittedCell]:
    """Extract the cells from any JSON value. `file_name` is for error messages."""
    raw_cells = _get_field(notebook, "cells", list)
    if not raw_cells:
        raise UserError(
            f"{file_name} cannot be read as a notebook: it has no cells (nbformat 4). If it is in "
            "an older format, save it in a current Jupyter."
        )
    if len(raw_cells) > MAX_CELLS:
        raise UserError(f"{file_name} has {len(raw_cells)} cells, past the limit of {MAX_CELLS}.")
    objects = (raw for raw in raw_cells if isinstance(raw, dict))
    cells = [_parse_cell(raw, number) for number, raw in enumerate(objects, 1)]
    if sum(len(cell.source) for cell in cells) > MAX_SOURCE_CHARACTERS:
        raise UserError(
            f"{file_name} has more code and text than the limit of {MAX_SOURCE_CHARACTERS:,} "
            "characters."
        )
    return cells


def _get_field(container: Any, key: str, expected_type: type) -> Any:
    """Return `container[key]` if it has `expected_type`, and otherwise that type's empty value."""
    value = container.get(key) if isinstance(container, dict) else None
    return value if isinstance(value, expected_type) else expected_type()


def _get_text(container: Any, key: str) -> str:
    lines = [line for line in _get_field(container, key, list) if isinstance(line, str)]
    return _get_field(container, key, str) or "".join(lines)


def _parse_attachments(attachments: dict[str, Any]) -> list[Image]:
    """Return one image per attachment, whose bundle may hold it in several types."""
    images = []
    for name in attachments:
        bundle = _get_field(attachments, name, dict)
        mime_types = [mime for mime in (*PLOT_TYPES, *bundle) if mime in bundle]
        images += [Image(mime, _get_text(bundle, mime), name) for mime in mime_types[:1]]
    return images


def _parse_cell(raw: dict[str, Any], number: int) -> SubmittedCell:
    metadata, is_code = _get_field(raw, "metadata", dict), raw.get("cell_type") == "code"
    source = strip_handout_markup(re.sub(r"\r\n?", "\n", _get_text(raw, "source")))
    bundles = [_get_field(output, "data", dict) for output in _get_field(raw, "outputs", list)]
    images = [Image(mime, _get_text(bundle, mime)) for bundle in bundles for mime in PLOT_TYPES]
    if not is_code:
        source, inline_images = extract_inline_images(source)
        images += _parse_attachments(_get_field(raw, "attachments", dict)) + inline_images
    return SubmittedCell(
        number=number,
        is_code=is_code,
        source=source.encode(errors="replace").decode(),
        id=_get_field(raw, "id", str) or _get_field(metadata, "id", str),
        grade_id=_get_field(_get_field(metadata, "nbgrader", dict), "grade_id", str),
        output_headings=[_get_text(b, "text/plain").partition("\n")[0].strip() for b in bundles],
        images=[i for i in images if i.base64_data and not NOT_BASE64.search(i.base64_data)],
    )
