"""Feedback pages and the class report fit a phone, whatever they contain."""

from dataclasses import replace

import pytest

from autograder.assignments.status import open_submitted_assignments
from autograder.classroom.directory import Classroom
from autograder.reports.class_report import write_class_report
from support.classes import REFERENCE_ANSWERS
from support.images import format_inline_image
from support.notebooks import find_cell

PHONE = {"width": 390, "height": 844}
LONG_WORD = "sample" * 25
LONG_FORMULA = " + ".join(f"x_{{{index}}}" for index in range(40))
WRAPPABLE_MARKDOWN = "\n\n".join(
    [
        f"https://x.test/{LONG_WORD} `{LONG_WORD}` {LONG_WORD}",
        f"${LONG_FORMULA}$ $${LONG_FORMULA}$$",
        f"```\n{LONG_WORD}\n```",
        f"| a | b |\n|--|--|\n| {'word ' * 40} | `{LONG_WORD}` |",
        format_inline_image(3000, 1500),
    ]
)
WIDE_TABLE = "\n".join("|" + f"{cell}|" * 20 for cell in ("column", "--", "0.1234"))
WIDE_MATRIX = "$$\\begin{pmatrix}" + " & ".join(["0.125"] * 20) + "\\end{pmatrix}$$"
LIST_SCROLLING_ELEMENTS = """() => [...document.querySelectorAll("*")]
  .filter(e => e == document.documentElement || getComputedStyle(e).overflowX != "visible")
  .filter(e => e.scrollWidth > e.clientWidth)
  .map(e => e.localName)"""


@pytest.fixture(scope="module")
def graded_class(pristine_toy, tmp_path_factory):
    toy = pristine_toy.copy(tmp_path_factory.mktemp("layout") / "class")
    notebook = toy.make_solved_notebook(
        layer=f"def layer(x, W):\n    print({LONG_WORD!r})\n    raise ValueError({LONG_WORD!r})",
        running_total=REFERENCE_ANSWERS["running_total"].replace("axis=1", "axis=0"),
    )
    find_cell(notebook, "why")["source"] = WRAPPABLE_MARKDOWN
    toy.submit(LONG_WORD, notebook, name=f"{LONG_WORD}.ipynb")
    find_cell(notebook, "why")["source"] = f"{WIDE_TABLE}\n\n{WIDE_MATRIX}"
    toy.submit("wide", notebook)
    toy.submit("unreadable", b"{", name=f"{LONG_WORD}.ipynb")
    toy.run_cli("grade", status=1)
    toy.set_comment(LONG_WORD, "why", WRAPPABLE_MARKDOWN)
    toy.run_cli("return", "toy")
    toy.run_cli("report", "toy")
    return toy


def test_nothing_scrolls_sideways(graded_class, page):
    report_path = graded_class.root / "reports" / "toy.html"
    feedback_paths = map(graded_class.get_feedback_path, ["unreadable", LONG_WORD])
    for path in (report_path, *feedback_paths):
        page.goto(path.as_uri())
        for width in (PHONE["width"], 600, 800, 1200):
            page.set_viewport_size(PHONE | {"width": width})
            assert page.evaluate(LIST_SCROLLING_ELEMENTS) == [], (path, width)
    image = page.locator(".answer img")
    box = image.bounding_box()
    assert image.evaluate("image => image.naturalWidth") == 3000
    assert box["width"] == pytest.approx(2 * box["height"], abs=1)


def test_table_or_matrix_that_cannot_wrap_scrolls_inside_the_page(graded_class, page):
    page.set_viewport_size(PHONE)
    page.goto(graded_class.get_feedback_path("wide").as_uri())
    assert page.evaluate(LIST_SCROLLING_ELEMENTS) == ["table", "math"]
    assert page.locator(".answer mn").first.bounding_box()["width"] > 30  # all five characters


def test_report_on_300_students_is_short_and_names_each_on_request(graded_class, page, tmp_path):
    students = [f"sample-{index:03}" for index in range(300)]
    with open_submitted_assignments(Classroom(graded_class.root), "toy") as [status]:
        graded = status.graded["wide"]
    status.graded = {s: replace(graded, result=replace(graded.result, student=s)) for s in students}
    status.stale = {f"new-{student}": "not graded yet" for student in students}
    write_class_report(tmp_path / "report.html", "class", [status], str)
    page.set_viewport_size(PHONE)
    page.goto((tmp_path / "report.html").as_uri())
    assert page.evaluate("document.body.scrollHeight") < 2 * PHONE["height"]
    page.get_by_text("why: 300 students").click()
    assert page.inner_text(".awaiting ul").split() == students
    assert page.evaluate(LIST_SCROLLING_ELEMENTS) == []
