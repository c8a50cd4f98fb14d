"""Deadlines and extensions. Times are naive UTC, as nbgrader stores them."""

from datetime import datetime, timedelta

from sqlalchemy import select

from autograder.classroom.directory import Classroom
from autograder.gradebook.connection import begin_transaction
from autograder.gradebook.schema import ASSIGNMENT, SUBMITTED_ASSIGNMENT
from autograder.gradebook.submissions import upsert_submission


def read_deadline(classroom: Classroom, assignment: str) -> datetime | None:
    """Return the deadline of `assignment`, if it has one."""
    with begin_transaction(classroom) as connection:
        return connection.scalar(select(ASSIGNMENT.c.duedate).filter_by(name=assignment))


def write_deadline(classroom: Classroom, assignment: str, deadline: datetime | None) -> None:
    """Set the deadline of `assignment`. None clears it."""
    with begin_transaction(classroom) as connection:
        connection.execute(ASSIGNMENT.update().filter_by(name=assignment).values(duedate=deadline))


def read_extensions(classroom: Classroom, assignment: str) -> dict[str, timedelta]:
    """Return the extension of each student who has one, sorted by student."""
    query = (
        select(SUBMITTED_ASSIGNMENT.c.student_id, SUBMITTED_ASSIGNMENT.c.extension)
        .join(ASSIGNMENT)
        .where(ASSIGNMENT.c.name == assignment)
        .order_by(SUBMITTED_ASSIGNMENT.c.student_id)
    )
    with begin_transaction(classroom) as connection:
        return {student: extension for student, extension in connection.execute(query) if extension}


def write_extension(
    classroom: Classroom, assignment: str, student: str, extension: timedelta | None
) -> None:
    """Set or clear an extension. Until grading, the row has no notebook that could score zero."""
    if extension or student in read_extensions(classroom, assignment):
        with begin_transaction(classroom) as connection:
            upsert_submission(connection, assignment, student, extension=extension)
