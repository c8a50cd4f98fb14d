"""`NbGraderAPI`, and so the formgrader's tables, with the totals of `rnn-course export`."""

import copy
from datetime import datetime
from functools import cached_property
from statistics import fmean
from typing import Any, Self

from nbgrader.apps import NbGraderAPI

from autograder.assignments.prepare import inspect_assignment
from autograder.assignments.status import (
    AssignmentStatus,
    GradedSubmission,
    refresh_assignment_status,
)
from autograder.classroom.directory import Classroom
from autograder.errors import UserError
from autograder.nbgrader_plugins.context import load_classroom

Row = dict[str, Any]


class FinalScoreAPI(NbGraderAPI):
    """Answers one query. A `score` includes the late penalty, and is None unless it is final."""

    _statuses: dict[str, AssignmentStatus | None]

    @classmethod
    def wrap_api(cls, api: NbGraderAPI) -> Self:
        """Return a copy of `api` with these methods, and an empty cache of statuses."""
        wrapped = copy.copy(api)
        wrapped.__class__ = cls
        wrapped._statuses = {}
        return wrapped

    def get_submitted_timestamp(self, assignment_id: str, student_id: str) -> datetime | None:
        """Return the submission time, or None if it is missing or invalid."""
        try:
            return self._classroom.get_submission(student_id, assignment_id).read_timestamp()
        except UserError:
            return None

    def get_autograded_students(self, assignment_id: str) -> set[str]:
        """Return the students whose result is valid for the current submission and master."""
        return set(self._get_graded(assignment_id))

    def get_assignment(self, assignment_id: str, released: Any = None) -> Row | None:
        """Return the assignment, with the average of its final scores."""
        row = super().get_assignment(assignment_id, released)
        return row and row | self._compute_averages(assignment_id)

    def get_notebooks(self, assignment_id: str) -> list[Row]:
        """Return the assignment's notebook, with the average of its final scores."""
        averages = self._compute_averages(assignment_id)
        return [row | averages for row in super().get_notebooks(assignment_id)]

    def get_submission(self, assignment_id: str, student_id: str, *args: Any, **kwargs: Any) -> Any:
        """Return one submission."""
        row = super().get_submission(assignment_id, student_id, *args, **kwargs)
        return row and self._replace_scores(row, assignment_id)

    def get_submissions(self, assignment_id: str) -> list[Row]:
        """Return the submissions of an assignment."""
        rows = super().get_submissions(assignment_id)
        return [self._replace_scores(row, assignment_id) for row in rows]

    def get_notebook_submissions(self, assignment_id: str, notebook_id: str) -> list[Row]:
        """Return the submissions of a notebook."""
        rows = super().get_notebook_submissions(assignment_id, notebook_id)
        return [self._replace_scores(row, assignment_id) for row in rows]

    def get_student_notebook_submissions(self, student_id: str, assignment_id: str) -> list[Row]:
        """Return a student's submitted notebooks."""
        rows = super().get_student_notebook_submissions(student_id, assignment_id)
        return [self._replace_scores(row, assignment_id) for row in rows]

    def get_student(self, student_id: str, submitted: Any = None) -> Row | None:
        """Return one student, with the total of all assignments."""
        row = super().get_student(student_id, submitted)
        return row and row | {"score": self._compute_term_total(student_id)}

    def get_students(self) -> list[Row]:
        """Return every student, with the total of all assignments."""
        rows = super().get_students()
        return [row | {"score": self._compute_term_total(row["id"])} for row in rows]

    @cached_property
    def _classroom(self) -> Classroom:
        return load_classroom(self)

    def _get_graded(self, name: str) -> dict[str, GradedSubmission]:
        """A table must load while a command runs, so this neither locks nor prepares the class."""
        if name not in self._statuses:
            self._statuses[name] = None
            try:
                if self.get_submitted_students(name):
                    assignment = inspect_assignment(self._classroom, name)
                    self._statuses[name] = refresh_assignment_status(assignment)
            except UserError as error:  # the buttons show it
                self.log.warning("%s has no final scores. %s", name, error)
        return status.graded if (status := self._statuses[name]) else {}

    def _replace_scores(self, row: Row, name: str) -> Row:
        if not (graded := self._get_graded(name).get(row["student"])):
            return row | dict.fromkeys(("score", "code_score", "written_score"))
        return row | _compute_scores(graded) | {"needs_manual_grade": bool(graded.pending_reason)}

    def _compute_averages(self, name: str) -> Row:
        final = [g for g in self._get_graded(name).values() if not g.pending_reason]
        rows = list(map(_compute_scores, final))
        return {
            f"average_{key}": fmean(row[key] for row in rows) if rows else None
            for key in ("score", "code_score", "written_score")
        }

    @cached_property
    def _students_by_assignment(self) -> dict[str, set[str]]:
        return {name: self.get_submitted_students(name) for name in self.get_source_assignments()}

    def _compute_term_total(self, student: str) -> float | None:
        """Return None unless the student has submissions, and each has a final score."""
        names = [n for n, students in self._students_by_assignment.items() if student in students]
        submissions = [self._get_graded(name).get(student) for name in names]
        scores = [g.grades.score for g in submissions if g and not g.pending_reason]
        return round(sum(scores), 6) if scores and len(scores) == len(names) else None


def _compute_scores(graded: GradedSubmission) -> Row:
    """Return the total, and its two parts before the late penalty."""
    grades = graded.grades
    if graded.is_unscored:
        return dict.fromkeys(("score", "code_score", "written_score"))
    question_ids = {item.grade_id for item in graded.result.items if not item.verdict}
    code_score = sum(g.score for name, g in grades.cells.items() if name not in question_ids)
    return {
        "score": None if graded.pending_reason else grades.score,
        "code_score": code_score,
        "written_score": round(grades.raw_score - code_score, 6),
    }
