import pytest

from autograder.classroom.directory import Classroom
from autograder.classroom.results import ResultItem, SubmissionResult


@pytest.fixture
def classroom(toy):
    toy.configure(late_percent_per_day=10)
    return Classroom(toy.root)


@pytest.fixture
def result():
    """Ann has 5 of 10 points in the toy lesson. Her written answer needs manual grading."""
    items = [
        ResultItem("layer", "layer-answer", "code", answered=True, score=2),
        ResultItem("layer_backward", "layer_backward-answer", "code", answered=True, score=3),
        ResultItem("running_total", "running_total-answer", "", answered=False, score=0),
        ResultItem("why", "why", "Because.", answered=True, score=None),
    ]
    return SubmissionResult("ann", "toy", None, items)
