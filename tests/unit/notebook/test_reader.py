import io
import json

import pytest

from autograder.errors import UserError
from autograder.notebook import reader
from autograder.notebook.handout_markup import format_embedded_figure, format_setup_cell
from autograder.notebook.images import Image
from autograder.notebook.reader import is_notebook, parse_cells, read_cells


def parse_cell(**fields):
    [cell] = parse_cells({"cells": [fields]}, "a.ipynb")
    return cell


@pytest.mark.parametrize(
    "source, expected",
    [
        (["a\n", 1, "b"], "a\nb"),
        ("a\r\nb\rc", "a\nb\nc"),
        ("a\ud800", "a?"),
        (None, ""),
        (format_setup_cell("toy") + "\nimport math", "\nimport math"),
        ("![]" + format_embedded_figure("figures/a.png", "image/png", "QQ"), "![](figures/a.png)"),
    ],
    ids=["lines", "line endings", "surrogate", "null", "handout setup", "handout figure"],
)
def test_source_is_normalized(source, expected):
    assert parse_cell(source=source).source == expected


def test_ids_are_read_from_colab_and_nbgrader_metadata():
    cell = parse_cell(metadata={"id": "abc", "nbgrader": {"grade_id": "layer"}})
    assert (cell.id, cell.grade_id) == ("abc", "layer")


def test_fields_of_the_wrong_type_are_empty():
    cell = parse_cell(cell_type="code", id=1, metadata=[], outputs=[None, {"data": 1}])
    assert (cell.is_code, cell.id, cell.grade_id, cell.images) == (True, "", "", [])


def test_only_raster_images_in_base64_are_kept():
    bundles = [{"image/png": ["QU", "JD"]}, {"image/svg+xml": "QUJD"}, {"image/jpeg": '"><b>'}]
    cell = parse_cell(cell_type="code", outputs=[{"data": bundle} for bundle in bundles])
    assert cell.images == [Image("image/png", "QUJD")]


def test_markdown_has_attached_and_inline_images():
    attachments = {"a.jpg": {"image/jpeg": "REVG"}}
    cell = parse_cell(source="![](data:image/png;base64,QUJD)", attachments=attachments)
    assert cell.images == [
        Image("image/jpeg", "REVG", "a.jpg"),
        Image("image/png", "QUJD", "picture"),
    ]
    assert cell.source == "![](attachment:picture)"


@pytest.mark.parametrize(
    "content, message",
    [
        (b" \n", "it is empty"),
        (b'{"cells": [', "it is not valid JSON"),
        (b"%PDF\xff", "it is not valid JSON"),
        (b"[]", "it has no cells"),
        (b'{"cells": "text"}', "it has no cells"),
    ],
)
def test_unreadable_notebook_is_rejected(tmp_path, content, message):
    (tmp_path / "a.ipynb").write_bytes(content)
    with pytest.raises(UserError, match=f"a.ipynb cannot be read as a notebook: {message}"):
        read_cells(tmp_path / "a.ipynb")


def test_cell_count_limit():
    assert len(parse_cells({"cells": [{}] * 2000}, "a.ipynb")) == 2000
    with pytest.raises(UserError, match="has 2001 cells, past the limit of 2000"):
        parse_cells({"cells": [{}] * 2001}, "a.ipynb")


def test_source_length_limit_applies_to_all_cells_together():
    with pytest.raises(UserError, match="limit of 1,000,000 characters"):
        parse_cells({"cells": [{"source": "x" * 500_001}] * 2}, "a.ipynb")


def test_file_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_NOTEBOOK_MEGABYTES", 1)
    (tmp_path / "a.ipynb").write_bytes(b" " * (2**20 + 1))
    with pytest.raises(UserError, match="a.ipynb is larger than the limit of 1 MB"):
        read_cells(tmp_path / "a.ipynb")


NOTEBOOK_JSON = json.dumps({"cells": [{"cell_type": "code", "source": "1"}], "nbformat": 4})


@pytest.mark.parametrize(
    "name, content, expected",
    [
        ("gru.ipynb", b"", True),
        ("GRU.IPYNB.txt", b"damaged", True),
        ("gru.json", NOTEBOOK_JSON.encode(), True),
        ("gru", NOTEBOOK_JSON.encode("utf-16"), True),
        ("gru.txt", NOTEBOOK_JSON.encode("utf-8-sig")[:40], True),
        ("gru.json", b'{"metadata": {}, "cells": [{"id": "a", "cell_type": "code"}]}', True),
        ("gru.ipynb - Colab.pdf", b"%PDF-1.7", False),
        ("gru.ipynb:Zone.Identifier", b"[ZoneTransfer]", False),
        ("config.json", b'{"cells": ["gru", {"size": 3}]}', False),
        ("key.json", b'{"blank_notebook": %s}' % NOTEBOOK_JSON.encode(), False),
        ("notes.rtf", b"{\\rtf1", False),
    ],
)
def test_is_notebook(name, content, expected):
    assert is_notebook(name, lambda: io.BytesIO(content)) is expected
