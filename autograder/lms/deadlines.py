"""Setting deadlines and extensions from an instructor's input."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from autograder.assignments.prepare import Assignment
from autograder.errors import UserError
from autograder.gradebook.deadlines import (
    read_deadline,
    read_extensions,
    write_deadline,
    write_extension,
)
from autograder.gradebook.late_penalties import update_late_penalties
from autograder.lms.datetimes import parse_datetime, parse_extension
from autograder.lms.identity import IdentityRecord
from autograder.lms.names import sanitize_id
from autograder.lms.student_registry import load_registry, save_registry

CLEAR_KEYWORD = "none"


@dataclass
class Schedule:
    """An assignment's deadline, each student's extended deadline, and the late students."""

    deadline: datetime | None
    extended_deadlines: dict[str, datetime]
    late_students: list[str]


@dataclass
class StudentDeadline:
    """One student, formatted for display, and their deadline."""

    student: str
    deadline: datetime


def update_deadline(assignment: Assignment, text: str | None) -> Schedule:
    """Set the deadline to `text` if given, and update the late penalties."""
    classroom, name = assignment.classroom, assignment.name
    if text:
        zone = classroom.settings.load_time_zone()
        is_cleared = text.lower() == CLEAR_KEYWORD
        write_deadline(classroom, name, None if is_cleared else parse_datetime(text, zone))
    grades, deadline = update_late_penalties(classroom, name), read_deadline(classroom, name)
    extensions = read_extensions(classroom, name).items()
    return Schedule(
        deadline,
        {student: deadline + extension for student, extension in extensions} if deadline else {},
        sorted(student for student in grades if grades[student].seconds_late),
    )


def extend_deadline(
    assignment: Assignment, student_query: str, text: str, add_student: bool
) -> StudentDeadline:
    """Give the student the extension `text`. With `add_student`, the query is a new id."""
    classroom, name = assignment.classroom, assignment.name
    zone = classroom.settings.load_time_zone()
    if not (deadline := read_deadline(classroom, name)):
        raise UserError(f"{name} has no deadline. Set one with `rnn-course deadline`.")
    extension = None if text.lower() == CLEAR_KEYWORD else parse_extension(text, deadline, zone)
    registry = load_registry(classroom)
    if add_student:
        if sanitize_id(student_query) != student_query:
            raise UserError(f"{student_query!r} is not an id: use letters, digits and . _ - only.")
        registry.identify([IdentityRecord([f"login:{student_query}"], student_query)])
    student = registry.find_student(student_query)
    save_registry(classroom, registry)
    write_extension(classroom, name, student, extension)
    update_late_penalties(classroom, name, student)
    return StudentDeadline(registry.format_student(student), deadline + (extension or timedelta()))
