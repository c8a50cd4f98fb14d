"""The assignments and cells recorded in the gradebook."""

from sqlalchemy import inspect, select

from autograder.classroom.directory import Classroom
from autograder.gradebook.connection import begin_transaction
from autograder.gradebook.schema import ASSIGNMENT, NOTEBOOK, SOURCE_CELL, SUBMITTED_NOTEBOOK


def read_assignment_names(classroom: Classroom) -> set[str]:
    """Return the assignments that `generate_assignment` has recorded."""
    with begin_transaction(classroom) as connection:
        if not inspect(connection).has_table(NOTEBOOK.name):
            return set()
        return set(connection.scalars(select(ASSIGNMENT.c.name).join(NOTEBOOK)))


def read_graded_cell_ids(classroom: Classroom, assignment: str) -> set[str]:
    """Return the recorded grade ids of `assignment`, or none if no submission is graded yet."""
    query = (
        select(SOURCE_CELL.c.name)
        .select_from(SOURCE_CELL.join(NOTEBOOK).join(ASSIGNMENT))
        .where(ASSIGNMENT.c.name == assignment)
        .where(NOTEBOOK.c.id.in_(select(SUBMITTED_NOTEBOOK.c.notebook_id)))
    )
    with begin_transaction(classroom) as connection:
        return set(connection.scalars(query))
