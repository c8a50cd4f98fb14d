"""The columns of nbgrader's tables that this package uses. nbgrader creates the tables.

nbgrader's own ORM is not used, because it takes a second to import and queries row by row.
"""

import uuid
from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    DateTime,
    Float,
    ForeignKey,
    Interval,
    MetaData,
    String,
    Table,
)

_METADATA = MetaData()


def generate_id() -> str:
    """Return a new primary key, in nbgrader's format."""
    return uuid.uuid4().hex


def _define_table(name: str, *columns: Column[Any]) -> Table:
    primary_key = Column("id", String, primary_key=True, default=generate_id)
    return Table(name, _METADATA, primary_key, *columns)


STUDENT = _define_table(
    "student",
    Column("first_name", String),
    Column("last_name", String),
    Column("email", String),
    Column("lms_user_id", String),
)
ASSIGNMENT = _define_table("assignment", Column("name", String), Column("duedate", DateTime))
NOTEBOOK = _define_table("notebook", Column("assignment_id", ForeignKey(ASSIGNMENT.c.id)))
SOURCE_CELL = _define_table(
    "source_cell", Column("name", String), Column("notebook_id", ForeignKey(NOTEBOOK.c.id))
)
BASE_CELL = _define_table(
    "base_cell", Column("name", String), Column("notebook_id", ForeignKey(NOTEBOOK.c.id))
)
# Subtypes of BASE_CELL, which share its ids.
GRADE_CELL = _define_table("grade_cells", Column("max_score", Float))
TASK_CELL = _define_table("task_cells", Column("max_score", Float))
SOLUTION_CELL = _define_table("solution_cells")
SUBMITTED_ASSIGNMENT = _define_table(
    "submitted_assignment",
    Column("assignment_id", ForeignKey(ASSIGNMENT.c.id)),
    Column("student_id", ForeignKey(STUDENT.c.id)),
    Column("timestamp", DateTime),
    Column("extension", Interval),
)
SUBMITTED_NOTEBOOK = _define_table(
    "submitted_notebook",
    Column("assignment_id", ForeignKey(SUBMITTED_ASSIGNMENT.c.id)),
    Column("notebook_id", ForeignKey(NOTEBOOK.c.id)),
    Column("flagged", Boolean, default=False),
    Column("late_submission_penalty", Float),
)
GRADE = _define_table(
    "grade",
    Column("notebook_id", ForeignKey(SUBMITTED_NOTEBOOK.c.id)),
    Column("cell_id", ForeignKey(BASE_CELL.c.id)),
    Column("auto_score", Float),
    Column("manual_score", Float),
    Column("extra_credit", Float),
    Column("needs_manual_grade", Boolean, default=True),
)
COMMENT = _define_table(
    "comment",
    Column("notebook_id", ForeignKey(SUBMITTED_NOTEBOOK.c.id)),
    Column("cell_id", ForeignKey(BASE_CELL.c.id)),
    Column("auto_comment", String),
    Column("manual_comment", String),
)
