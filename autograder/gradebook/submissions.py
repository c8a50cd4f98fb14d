"""The row that links a student to an assignment."""

from typing import Any

from sqlalchemy import Connection, select

from autograder.gradebook.schema import ASSIGNMENT, STUDENT, SUBMITTED_ASSIGNMENT


def upsert_submission(connection: Connection, assignment: str, student: str, **values: Any) -> str:
    """Set `values` in the row, inserting it and the student if needed. Returns its id."""
    assignment_id = select(ASSIGNMENT.c.id).filter_by(name=assignment).scalar_subquery()
    row = {"assignment_id": assignment_id, "student_id": student}
    if not connection.execute(SUBMITTED_ASSIGNMENT.update().filter_by(**row), values).rowcount:
        if not connection.scalar(select(STUDENT.c.id).filter_by(id=student)):
            connection.execute(STUDENT.insert().values(id=student))
        connection.execute(SUBMITTED_ASSIGNMENT.insert().values(row | values))
    return str(connection.scalar(select(SUBMITTED_ASSIGNMENT.c.id).filter_by(**row)))
