"""The gradebook's list of students."""

from typing import NamedTuple

from sqlalchemy import select

from autograder.classroom.directory import Classroom
from autograder.gradebook.connection import begin_transaction, insert_rows, update_rows
from autograder.gradebook.schema import STUDENT


class StudentRow(NamedTuple):
    """The columns of one student, other than the id."""

    first_name: str | None = None
    last_name: str | None = None
    email: str | None = None
    lms_user_id: str | None = None


def read_students(classroom: Classroom) -> dict[str, StudentRow]:
    """Return every student, by id."""
    query = select(STUDENT.c.id, *(STUDENT.c[name] for name in StudentRow._fields))
    with begin_transaction(classroom) as connection:
        return {student: StudentRow(*values) for student, *values in connection.execute(query)}


def write_students(classroom: Classroom, students: dict[str, StudentRow]) -> None:
    """Insert the new `students`, and update those whose row differs, in one transaction."""
    stored = read_students(classroom)
    changed = {s: row._asdict() for s, row in students.items() if row != stored.get(s)}
    with begin_transaction(classroom) as connection:
        insert_rows(connection, STUDENT, [{"id": s} for s in changed if s not in stored])
        update_rows(connection, STUDENT, changed)
