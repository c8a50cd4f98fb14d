"""What `record_result` writes, as nbgrader's own API reads it."""

import copy
from datetime import datetime

import pytest

from autograder.gradebook.recording import record_result


def test_first_result_creates_the_student_grades_and_comments(toy, classroom, result):
    record_result(classroom, result, datetime(2027, 1, 31, 17), previous=None)
    with toy.open_gradebook() as gradebook:
        submission = gradebook.find_submission("toy", "ann")
        [notebook] = submission.notebooks
        assert submission.timestamp == datetime(2027, 1, 31, 17)
        assert (notebook.score, notebook.max_score, notebook.flagged) == (5, 10, False)
        assert {g.name: (g.auto_score, g.needs_manual_grade) for g in notebook.grades} == {
            "layer": (2, False),
            "layer_backward": (3, False),
            "running_total": (0, False),
            "why": (None, True),
        }
        assert {comment.name: comment.comment for comment in notebook.comments} == {
            "layer-answer": None,
            "layer_backward-answer": None,
            "running_total-answer": "No response.",
            "why": None,
        }


@pytest.mark.parametrize("answer, needs_manual_grade", [("Because.", False), ("Edited.", True)])
def test_regrading_keeps_the_manual_score(toy, classroom, result, answer, needs_manual_grade):
    previous = copy.deepcopy(result)
    record_result(classroom, previous, None, previous=None)
    toy.set_manual_score("ann", "why", 2.5)
    result.items[1].score, result.items[3].answer = 4, answer
    record_result(classroom, result, None, previous)
    with toy.open_gradebook() as gradebook:
        grade = gradebook.find_grade("why", "toy", "toy", "ann")
        assert (grade.manual_score, grade.needs_manual_grade) == (2.5, needs_manual_grade)
        assert gradebook.find_submission("toy", "ann").score == 8.5


def test_failed_regrade_clears_the_scores_and_flags_the_notebook(toy, classroom, result):
    previous = copy.deepcopy(result)
    record_result(classroom, previous, None, previous=None)
    result.items, result.error = [], "The notebook is empty."
    record_result(classroom, result, None, previous)
    with toy.open_gradebook() as gradebook:
        notebook = gradebook.find_submission_notebook("toy", "toy", "ann")
        assert notebook.flagged
        assert [(g.auto_score, g.needs_manual_grade) for g in notebook.grades] == [(None, True)] * 4
