import pytest
from bs4 import BeautifulSoup

from autograder.assignments.status import GradedSubmission
from autograder.classroom.results import ResultItem, SubmissionResult
from autograder.evaluation.verdict import ArrayDiff, OutputVerdict, Verdict
from autograder.gradebook.grades import Grade, SubmissionGrades
from autograder.reports.feedback import render_feedback

MARKUP = '</title></pre><script>alert("&amp;")</script>'


@pytest.fixture(scope="module")
def page():
    """A feedback page in which every value that a student controls is MARKUP."""
    verdict = Verdict(
        "layer",
        outputs=[OutputVerdict("h", correct=False, note=MARKUP)],
        error=MARKUP,
        diff=ArrayDiff("h[0:1]", [["1"]], [[MARKUP]], [[True]]),
        stdout=MARKUP,
    )
    items = [
        ResultItem("layer", "layer-answer", MARKUP, True, 0, verdict),
        ResultItem("why", "why", "<script>alert(1)</script>", True, None, question="Why?"),
    ]
    result = SubmissionResult(
        MARKUP, "toy", None, items, MARKUP, [MARKUP], [f"`{MARKUP}`"], [MARKUP]
    )
    cells = {"layer": Grade(2, 0, None, None, False), "why": Grade(3, None, None, None, True)}
    grades = SubmissionGrades("id", 0, 0, cells, comments={"why": MARKUP})
    return BeautifulSoup(render_feedback(GradedSubmission(result, grades)), "html.parser")


@pytest.mark.parametrize(
    "selector, expected_texts",
    [
        ("title, h1", [f"toy: feedback for {MARKUP}"] * 2),
        (".error", [f"This could not be graded automatically. {MARKUP}"]),
        (".repairs li", [MARKUP, MARKUP]),
        (".cell-errors li", [MARKUP]),
        ("pre.code span", [MARKUP]),
        (".mathjax_ignore > div:nth-child(2)", [MARKUP]),
        (".mathjax_ignore > div:nth-child(3)", [f"✗\xa0h {MARKUP}"]),
        (".mathjax_ignore td", ["1", MARKUP]),
        (".mathjax_ignore pre", [MARKUP]),
        (".answer", ["<script>alert(1)</script>"]),
        (".comment", [f"Grader's comment: {MARKUP}"]),
    ],
)
def test_markup_is_shown_as_text(page, selector, expected_texts):
    assert [element.text.strip() for element in page.select(selector)] == expected_texts
