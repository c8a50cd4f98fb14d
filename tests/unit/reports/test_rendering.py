import pytest
from bs4 import BeautifulSoup
from jinja2 import UndefinedError

from autograder.reports.rendering import render_template

MARKUP = '</td><script>alert("&amp;")</script>'


def parse_template(name, **context):
    return BeautifulSoup(render_template(name, **context), "html.parser")


def test_formgrader_notes_allow_only_inline_code():
    page = parse_template("formgrader_notes.html", notes=[f"{MARKUP} in `{MARKUP}`"])
    assert page.li.text == f"{MARKUP} in {MARKUP}"
    assert [(tag.name, tag.text) for tag in page.li.find_all()] == [("code", MARKUP)]


def test_class_report_escapes_student_names_and_review_notes():
    section = {"name": "toy", "submission_count": 1, "scored_count": 0}
    section |= {"review_groups": {(MARKUP, MARKUP): ["ann"]}, "pending_grades": {}}
    section |= {"exercises": [], "questions": [], "mistakes": []}
    page = parse_template(
        "class_report.html",
        course_id="class",
        sections=[section],
        format_student=lambda student: f"{student} ({MARKUP})",
    )
    student, notes = page.select(".review td")
    assert student.contents == [f"ann ({MARKUP})"]
    assert notes.contents == [MARKUP, page.new_tag("br"), MARKUP]


def test_missing_variable_is_an_error():
    with pytest.raises(UndefinedError, match="'notes' is undefined"):
        render_template("formgrader_notes.html")
