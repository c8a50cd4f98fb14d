"""Running this package's code on behalf of an nbgrader command."""

import copy
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from autograder.classroom.directory import Classroom
from autograder.errors import UserError


def load_classroom(component: Any) -> Classroom:
    """Open the class of an nbgrader `component`, whose `coursedir` may override its config."""
    config, coursedir = copy.deepcopy(component.config), component.coursedir
    config.CourseDirectory.update(coursedir.trait_values(config=True))
    return Classroom(Path(coursedir.root), config)


@contextmanager
def open_classroom(component: Any, error_class: type[Exception]) -> Iterator[Classroom]:
    """Yield the class of `component`, and report warnings and errors as nbgrader does.

    The formgrader's dialog shows the log of `component`. A failure is raised as `error_class`.
    """
    package_logger, handler = logging.getLogger("autograder"), _ForwardingHandler(component.log)
    package_logger.addHandler(handler)
    try:
        yield load_classroom(component)
    except (UserError, OSError) as error:
        component.log.error("%s", error)
        raise error_class(str(error)) from None
    finally:
        package_logger.removeHandler(handler)


def select_assignments(classroom: Classroom, coursedir: Any) -> list[str]:
    """Return the assignments that `coursedir` selects. Raises UserError if there are none."""
    if not (names := _filter_names(classroom.assignments, coursedir.assignment_id)):
        classroom.require_assignment(coursedir.assignment_id)
    return names


def select_students(classroom: Classroom, coursedir: Any, assignment: str) -> list[str]:
    """Return the students who have submitted `assignment`, and whom `coursedir` selects."""
    students = _filter_names(classroom.list_students(assignment), coursedir.student_id or "*")
    excluded = coursedir.student_id_exclude.split(",")
    return [student for student in students if student not in excluded]


def select_submissions(classroom: Classroom, coursedir: Any) -> dict[str, list[str]]:
    """Return the selected students of each selected assignment, or raise UserError if none."""
    names = select_assignments(classroom, coursedir)
    selected = {
        n: students for n in names if (students := select_students(classroom, coursedir, n))
    }
    if not selected:
        raise UserError(
            f"{coursedir.assignment_id} has no submission by a student who matches "
            f"{coursedir.student_id!r}."
        )
    return selected


def _filter_names(names: list[str], pattern: str) -> list[str]:
    return [pattern] if pattern in names else [n for n in names if fnmatchcase(n, pattern)]


class _ForwardingHandler(logging.Handler):
    def __init__(self, target: logging.Logger) -> None:
        super().__init__(logging.WARNING)
        self._target = target

    def emit(self, record: logging.LogRecord) -> None:
        self._target.handle(record)
