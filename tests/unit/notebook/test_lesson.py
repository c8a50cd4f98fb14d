import pytest

from autograder.errors import UserError
from autograder.notebook.lesson import Role, parse_lesson
from support.tiny_lesson import LESSON, make_graded_cell


def test_each_cell_has_its_role_exercise_and_points():
    assert [(cell.role, cell.exercise, cell.points) for cell in LESSON] == [
        (Role.TEXT, "", 0),
        (Role.GIVEN, "", 0),
        (Role.ANSWER, "double", 0),
        (Role.CHECK, "double", 2),
        (Role.EXPERIMENT, "", 0),
        (Role.ANSWER, "negate", 0),
        (Role.CHECK, "negate", 1),
        (Role.TEXT, "", 0),
        (Role.WRITTEN, "", 3),
    ]


@pytest.mark.parametrize("source", ["assert f(1) == 2", 'check("f", f)\nf(1)', "check(f, f)", "("])
def test_check_cell_must_be_one_call(source):
    with pytest.raises(UserError, match="A test cell must be one line"):
        parse_lesson({"cells": [make_graded_cell(source, "f", grade=True)]})
