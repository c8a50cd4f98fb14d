"""Pasted images, from a cell's JSON to HTML."""

import base64

import pytest
from bs4 import BeautifulSoup

from autograder.notebook.reader import parse_cells
from autograder.reports.markdown import MAX_RENDERED_CHARACTERS, render_markdown
from support.images import encode_image, format_inline_image, read_image_widths

ATTACHMENTS = {"my plot (1).png": {"image/png": encode_image(31)}}


def render_cell(source, attachments=None):
    raw = {"cell_type": "markdown", "source": source, "attachments": attachments}
    [cell] = parse_cells({"cells": [raw]}, "sample.ipynb")
    return render_markdown(cell.source, cell.images)


@pytest.mark.parametrize(
    ("reference", "attachments"),
    [
        ("![](attachment:my%20plot%20(1).png)", ATTACHMENTS),
        ('![a](<attachment:my plot (1).png> "title")', ATTACHMENTS),
        ('<img width=300 src="attachment:my plot (1).png"/>', ATTACHMENTS),
        ("![](attachment:a)", {"a": {"image/png": [encode_image(31)[:8], encode_image(31)[8:]]}}),
        ("![](attachment:a)", {"a": {"image/png": encode_image(31, image_format="jpeg")}}),
        ("![](attachment:a)", {"a": {"image/gif": encode_image(31, image_format="gif")}}),
        (format_inline_image(31), None),
        (f"<img src='data:image/webp;base64,{encode_image(31, image_format='webp')}'>", None),
        ("![][image1]", None),
    ],
)
def test_image_is_embedded_at_its_reference(reference, attachments):
    definition = f"[image1]: <data:image/png;base64,{encode_image(31)}>" * ("image1" in reference)
    html = render_cell(f"before {reference} after\n\n{definition}", attachments)
    assert read_image_widths(html) == [31]
    [image] = BeautifulSoup(html, "html.parser")("img")
    assert (image.previous_sibling, image.next_sibling) == ("before ", " after")


def test_images_keep_their_order_and_unreferenced_ones_follow():
    source = f"{format_inline_image(1)} ![](attachment:b) {format_inline_image(3)}"
    attachments = {"a": {"image/png": encode_image(4)}, "b": {"image/png": encode_image(2)}}
    assert read_image_widths(render_cell(source, attachments)) == [1, 2, 3, 4]


def test_text_too_long_to_render_keeps_its_image():
    html = render_cell("x" * MAX_RENDERED_CHARACTERS + format_inline_image(31))
    assert read_image_widths(html) == [31]


def test_repeated_reference_embeds_the_image_once():
    html = render_cell("![](attachment:a)" * 3, {"a": {"image/png": encode_image(31)}})
    assert read_image_widths(html) == [31] and html.count("is shown above") == 2


def test_svg_is_embedded_only_as_an_image():
    svg = base64.b64encode(b'<svg xmlns="http://www.w3.org/2000/svg"/>').decode()
    html = render_cell("![](attachment:a)", {"a": {"image/svg+xml": svg}})
    assert BeautifulSoup(html, "html.parser").img["src"] == f"data:image/svg+xml;base64,{svg}"


@pytest.mark.parametrize(
    ("url", "bundle", "expected_reason"),
    [
        ("plot.png", {}, "plot.png is not in the notebook"),
        ("https://x.test/a.png", {}, "https://x.test/a.png is not in the notebook"),
        ("attachment:a", {}, "attachment:a is not in the notebook"),
        ("attachment:a", {"image/png": "QUJD"}, "it is damaged"),
        ("attachment:a", {"image/png": encode_image(31)[:21]}, "it is damaged"),
        ("attachment:a", {"image/tiff": encode_image(31, image_format="tiff")}, "is not a PNG"),
    ],
)
def test_image_that_cannot_be_shown_says_why(url, bundle, expected_reason):
    page = BeautifulSoup(render_cell(f"![my <proof>]({url})", {"a": bundle}), "html.parser")
    assert [tag.name for tag in page.find_all()] == ["p", "i"]
    assert page.text.startswith("[The image “my <proof>” cannot be shown: ")
    assert expected_reason in page.text
