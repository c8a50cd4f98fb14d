"""The notebook in autograded/, which the formgrader shows during manual grading."""

import re
from typing import Any

from autograder.classroom.results import ResultItem, SubmissionResult
from autograder.evaluation.formatting import format_html, format_text
from autograder.notebook.lesson import Cell, Notebook, Role, make_cell
from autograder.notebook.reconstruction import ReconstructedCell
from autograder.reports.rendering import render_template
lazy from autograder.reports.markdown import render_markdown

PLOT_LABEL = "Plot as submitted. It was not regenerated in grading.\n"
ADDED_TEXT_LABEL = "<p><b>Text that the student added or changed:</b></p>"
FIGURE = re.compile(r"!\[([^\]]*)\]\(figures/[^)]*\)")
# As character references, these look the same in a browser and mean nothing to Markdown.
MARKDOWN_ESCAPES = {ord(character): f"&#{ord(character)};" for character in "\n\r$\\`*_[]~|"}


def build_autograded_notebook(
    blank_notebook: Notebook, reconstructed: list[ReconstructedCell], result: SubmissionResult
) -> Notebook:
    """Return the `reconstructed` cells, with the verdicts of `result` as the checks' outputs."""
    items = {item.grade_id: item for item in result.items}
    cells = []
    if notes := [*result.review_notes, *result.repairs]:
        html = render_template("formgrader_notes.html", notes=notes)
        cells.append(make_cell(_escape_for_formgrader(html), is_code=False))
    for cell in reconstructed:
        item = items.get(cell.lesson_cell.grade_id) if cell.lesson_cell else None
        cells.append(_convert_cell(cell, item))
    for index, raw in enumerate(cells):
        raw["id"] = f"cell-{index}"
    return blank_notebook | {"cells": cells, "nbformat_minor": 5}


def _convert_cell(cell: ReconstructedCell, item: ResultItem | None) -> Cell:
    """Return `cell` as JSON."""
    raw = make_cell(cell.source, cell.is_code)
    if cell.lesson_cell:
        raw["metadata"] = cell.lesson_cell.raw["metadata"]
    if cell.role is Role.TEXT:
        raw["source"] = FIGURE.sub(r"*Figure: \1*", cell.source)
        if cell.lesson_cell and "attachments" in cell.lesson_cell.raw:
            raw["attachments"] = cell.lesson_cell.raw["attachments"]
    elif not cell.is_code:
        label = "" if cell.lesson_cell else ADDED_TEXT_LABEL
        raw["source"] = _escape_for_formgrader(label + render_markdown(cell.source, cell.images))
    if item and (verdict := item.verdict):
        data = {"text/html": format_html(verdict), "text/plain": format_text(verdict)}
        raw["outputs"] = [_make_display_output(data)]
        if not verdict.passed:  # nbgrader reads a test cell's result as partial credit
            score = _make_display_output({"text/plain": str(item.score or 0.0)})
            raw["outputs"].append(
                score | {"output_type": "execute_result", "execution_count": None}
            )
    elif cell.is_code and (plots := [image for image in cell.images if image.name is None]):
        raw["outputs"] = [
            {"output_type": "stream", "name": "stdout", "text": PLOT_LABEL},
            *(_make_display_output({plot.mime_type: plot.base64_data}) for plot in plots),
        ]
    return raw


def _escape_for_formgrader(html: str) -> str:
    """Return safe `html` as one line of Markdown that renders unchanged.

    The formgrader renders Markdown without sanitizing it, then runs MathJax on the page. Student
    text therefore reaches it already rendered and sanitized, in a form that both ignore.
    """
    style = "overflow:auto;overflow-wrap:break-word"
    attributes = f'class="tex2jax_ignore mathjax_ignore" style="{style}"'
    html = html.replace("<table>", '<table class="table">')  # or Bootstrap gives cells no padding
    return f"<div {attributes}>{html.translate(MARKDOWN_ESCAPES)}</div>"


def _make_display_output(data: dict[str, str]) -> dict[str, Any]:
    return {"output_type": "display_data", "metadata": {}, "data": data}
