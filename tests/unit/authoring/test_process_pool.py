import os
from functools import partial

import pytest

from autograder.authoring.process_pool import run_lesson_tasks
from autograder.errors import UserError


def test_results_are_in_order_whatever_the_tasks_print():
    tasks = {"a": partial(print, "text"), "b": partial(os.getenv, "MPLBACKEND")}
    assert list(run_lesson_tasks(tasks)) == [None, "agg"]


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        (partial(int, "x"), "(?s)toy: its code raised.*ValueError"),
        (partial(os._exit, 3), "status 3"),
    ],
)
def test_a_failed_task_is_a_user_error(task, expected):
    with pytest.raises(UserError, match=expected):
        list(run_lesson_tasks({"toy": task}))
