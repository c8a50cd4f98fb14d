"""Reading a whole class's grades in three queries, and writing manual grades."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import func, select

from autograder.classroom.directory import Classroom
from autograder.gradebook.connection import begin_transaction
from autograder.gradebook.schema import (
    ASSIGNMENT,
    BASE_CELL,
    COMMENT,
    GRADE,
    GRADE_CELL,
    SUBMITTED_ASSIGNMENT,
    SUBMITTED_NOTEBOOK,
    TASK_CELL,
)


@dataclass
class Grade:
    """The scores of one exercise or question."""

    max_score: float
    auto_score: float | None
    manual_score: float | None
    extra_credit: float | None
    needs_manual_grade: bool

    @property
    def has_score(self) -> bool:
        """Whether there is an automatic or a manual score."""
        return self.auto_score is not None or self.manual_score is not None

    @property
    def score(self) -> float:
        """The manual or else the automatic score, plus extra credit. It is 0 while pending."""
        if self.is_pending:
            return 0
        base_score = self.auto_score if self.manual_score is None else self.manual_score
        # An exercise with 0 points was dropped, so an earlier manual score no longer counts.
        return ((base_score or 0) if self.max_score else 0) + (self.extra_credit or 0)

    @property
    def is_pending(self) -> bool:
        """Whether it awaits manual grading: it has no score, or one for an earlier answer."""
        return bool(self.max_score and (self.needs_manual_grade or not self.has_score))

    @property
    def is_outdated(self) -> bool:
        """Whether the answer changed after it was graded manually."""
        return self.is_pending and self.manual_score is not None


@dataclass
class SubmissionGrades:
    """One student's grades and manual comments in one assignment, by cell id."""

    notebook_id: str
    seconds_late: float
    late_penalty: float
    cells: dict[str, Grade] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    is_flagged: bool = False

    @property
    def raw_score(self) -> float:
        """The score before the late penalty."""
        return round(sum(grade.score for grade in self.cells.values()), 6)

    @property
    def score(self) -> float:
        """The score after the late penalty."""
        return round(self.raw_score - self.late_penalty, 6)

    @property
    def max_score(self) -> float:
        """The points possible."""
        return round(sum(grade.max_score for grade in self.cells.values()), 6)

    @property
    def pending_cells(self) -> list[str]:
        """The ids of the cells that await manual grading."""
        return [name for name, grade in self.cells.items() if grade.is_pending]


class ManualGrade(NamedTuple):
    """A score and a comment for one cell of a submitted notebook. None leaves a value unchanged."""

    notebook_id: str
    grade_id: str
    score: float | None
    comment: str | None


def read_grades(
    classroom: Classroom, assignment: str, student: str | None = None
) -> dict[str, SubmissionGrades]:
    """Return the grades of every student in `assignment`, or only those of `student`."""
    submission, notebook = SUBMITTED_ASSIGNMENT.c, SUBMITTED_NOTEBOOK.c
    base_query = (
        select(submission.student_id)
        .select_from(SUBMITTED_NOTEBOOK.join(SUBMITTED_ASSIGNMENT).join(ASSIGNMENT))
        .where(ASSIGNMENT.c.name == assignment)
    )
    if student:
        base_query = base_query.where(submission.student_id == student)
    notebook_query = base_query.add_columns(
        notebook.id,
        notebook.late_submission_penalty,
        notebook.flagged,
        submission.timestamp,
        ASSIGNMENT.c.duedate,
        submission.extension,
    )
    grade_query = (
        base_query.add_columns(
            BASE_CELL.c.name,
            func.coalesce(GRADE_CELL.c.max_score, TASK_CELL.c.max_score),
            GRADE.c.auto_score,
            GRADE.c.manual_score,
            GRADE.c.extra_credit,
            GRADE.c.needs_manual_grade,
        )
        .join(GRADE, GRADE.c.notebook_id == notebook.id)
        .join(BASE_CELL, BASE_CELL.c.id == GRADE.c.cell_id)
        .outerjoin(GRADE_CELL, GRADE_CELL.c.id == BASE_CELL.c.id)
        .outerjoin(TASK_CELL, TASK_CELL.c.id == BASE_CELL.c.id)
        .order_by(BASE_CELL.c.name)
    )
    comment_query = (
        base_query.add_columns(BASE_CELL.c.name, COMMENT.c.manual_comment)
        .join(COMMENT, COMMENT.c.notebook_id == notebook.id)
        .join(BASE_CELL, BASE_CELL.c.id == COMMENT.c.cell_id)
        .where(COMMENT.c.manual_comment != "")
        .order_by(BASE_CELL.c.name)
    )
    with begin_transaction(classroom) as connection:
        grades = {
            student_id: SubmissionGrades(
                notebook_id, _compute_seconds_late(*times), penalty or 0, is_flagged=bool(flagged)
            )
            for student_id, notebook_id, penalty, flagged, *times in connection.execute(
                notebook_query
            )
        }
        for student_id, grade_id, *values in connection.execute(grade_query):
            grades[student_id].cells[grade_id] = Grade(*values)
        for student_id, grade_id, comment in connection.execute(comment_query):
            grades[student_id].comments[grade_id] = comment
    return grades


def write_manual_grades(classroom: Classroom, grades: list[ManualGrade]) -> None:
    """Write `grades` in one transaction, as the formgrader would."""
    with begin_transaction(classroom) as connection:
        for grade in grades:
            cell_ids = select(BASE_CELL.c.id).where(BASE_CELL.c.name == grade.grade_id)
            for table, value, columns in (
                (GRADE, grade.score, {"manual_score": grade.score, "needs_manual_grade": False}),
                (COMMENT, grade.comment, {"manual_comment": grade.comment}),
            ):
                if value is not None:
                    row = (table.c.notebook_id == grade.notebook_id, table.c.cell_id.in_(cell_ids))
                    connection.execute(table.update().where(*row).values(columns))


def _compute_seconds_late(
    timestamp: datetime | None, deadline: datetime | None, extension: timedelta | None
) -> float:
    if timestamp is None or deadline is None:
        return 0
    return max(0, (timestamp - deadline - (extension or timedelta())).total_seconds())
