"""Recording the autograder's scores. Manual scores and comments are never modified."""

from datetime import datetime

from sqlalchemy import Connection, Table, or_, select

from autograder.classroom.directory import Classroom
from autograder.classroom.results import SubmissionResult
from autograder.gradebook.connection import begin_transaction, insert_rows, update_rows
from autograder.gradebook.schema import (
    BASE_CELL,
    COMMENT,
    GRADE,
    GRADE_CELL,
    NOTEBOOK,
    SOLUTION_CELL,
    SUBMITTED_ASSIGNMENT,
    SUBMITTED_NOTEBOOK,
    TASK_CELL,
    generate_id,
)
from autograder.gradebook.submissions import upsert_submission

NO_RESPONSE = "No response."  # nbgrader's automatic comment on a blank answer


def record_result(
    classroom: Classroom,
    result: SubmissionResult,
    timestamp: datetime | None,
    previous: SubmissionResult | None,
) -> None:
    """Record `result` in one transaction. `previous` shows which answers have changed."""
    with begin_transaction(classroom) as connection:
        submission_id = upsert_submission(
            connection, result.assignment, result.student, timestamp=timestamp
        )
        existing_id = connection.scalar(
            select(SUBMITTED_NOTEBOOK.c.id).filter_by(assignment_id=submission_id)
        )
        notebook_id = existing_id or _insert_notebook(connection, submission_id)
        _update_grades(connection, notebook_id, result, previous)
        _update_comments(connection, notebook_id, result)
        _update_flag(connection, notebook_id, result, previous if existing_id else None)


def _insert_notebook(connection: Connection, submission_id: str) -> str:
    """Insert the submitted notebook with its empty grades and comments, and return its id."""
    master_id = connection.execute(
        select(NOTEBOOK.c.id).where(
            NOTEBOOK.c.assignment_id == SUBMITTED_ASSIGNMENT.c.assignment_id,
            SUBMITTED_ASSIGNMENT.c.id == submission_id,
        )
    ).scalar_one()
    notebook_id = generate_id()
    notebook = {"id": notebook_id, "assignment_id": submission_id, "notebook_id": master_id}
    insert_rows(connection, SUBMITTED_NOTEBOOK, [notebook])
    for table, cell_table in ((GRADE, GRADE_CELL), (COMMENT, SOLUTION_CELL)):
        cell_ids = _read_cell_ids(connection, master_id, cell_table, TASK_CELL)
        insert_rows(
            connection, table, [{"notebook_id": notebook_id, "cell_id": c} for c in cell_ids]
        )
    return notebook_id


def _read_cell_ids(connection: Connection, master_id: str, *subtypes: Table) -> list[str]:
    has_subtype = or_(*(BASE_CELL.c.id.in_(select(subtype.c.id)) for subtype in subtypes))
    query = select(BASE_CELL.c.id).where(BASE_CELL.c.notebook_id == master_id, has_subtype)
    return list(connection.scalars(query))


def _update_grades(
    connection: Connection,
    notebook_id: str,
    result: SubmissionResult,
    previous: SubmissionResult | None,
) -> None:
    items = {item.grade_id: item for item in result.items}
    query = (
        select(GRADE.c.id, GRADE.c.manual_score, GRADE.c.needs_manual_grade, BASE_CELL.c.name)
        .join(BASE_CELL)
        .where(GRADE.c.notebook_id == notebook_id)
    )
    rows = {}
    for row_id, manual_score, needs_manual_grade, grade_id in connection.execute(query):
        item = items.get(grade_id)
        auto_score = item.score if item else None
        if manual_score is None:
            needs_manual_grade = auto_score is None
        elif item and previous and result.has_answer_changed(item, previous):
            needs_manual_grade = True  # the manual score was for another answer
        rows[row_id] = {"auto_score": auto_score, "needs_manual_grade": needs_manual_grade}
    update_rows(connection, GRADE, rows)


def _update_flag(
    connection: Connection,
    notebook_id: str,
    result: SubmissionResult,
    previous: SubmissionResult | None,
) -> None:
    """Flag new review notes, and unflag once none remain. Otherwise the instructor's flag stays."""
    notes, previous_notes = result.review_notes, previous.review_notes if previous else []
    is_resubmitted = previous and not result.has_same_submission(previous)
    if notes != previous_notes or (notes and is_resubmitted):
        update_rows(connection, SUBMITTED_NOTEBOOK, {notebook_id: {"flagged": bool(notes)}})


def _update_comments(connection: Connection, notebook_id: str, result: SubmissionResult) -> None:
    unanswered = {item.answer_id for item in result.items if not item.answered}
    query = (
        select(COMMENT.c.id, BASE_CELL.c.name)
        .join(BASE_CELL)
        .where(COMMENT.c.notebook_id == notebook_id)
    )
    rows = {
        row_id: {"auto_comment": NO_RESPONSE if answer_id in unanswered else None}
        for row_id, answer_id in connection.execute(query)
    }
    update_rows(connection, COMMENT, rows)
