"""Writing a marking sheet: one written question's answers, as a CSV for manual grading."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from autograder.assignments.prepare import Assignment
from autograder.assignments.status import (
    GradedSubmission,
    NoGradedSubmissionsError,
    refresh_assignment_status,
)
from autograder.atomic_write import write_atomically
from autograder.errors import UserError
from autograder.lms.spreadsheet import CellValue, format_csv, format_number
from autograder.notebook.lesson import LessonCell, Role, filter_by_role

HEADER = ("student", "answer", "mark", "out of", "comment", "note", "question", "rubric", "key")
MAX_ANSWER_LENGTH = 30_000  # an Excel cell holds 32,767 characters, and overflows into new rows
RUBRIC_DELIMITER = re.compile(r"^.*(BEGIN|END) (SOLUTION|MARK SCHEME).*\n?", re.MULTILINE)


class RowKey(NamedTuple):
    """The state that a row was exported from, which lets a sheet be sorted and split."""

    assignment: str
    question: str
    student: str
    answer_digest: str
    score_digest: str
    comment_digest: str

    def serialize(self) -> str:
        """Return the `key` cell. Exported sheets contain this format."""
        fields = (self.assignment, self.question, self.student)
        return "/".join((*fields, self.answer_digest, self.score_digest, self.comment_digest))

    @classmethod
    def deserialize(cls, text: str) -> RowKey | None:
        """Invert `serialize`, or return None if `text` is not a key."""
        match text.split("/"):
            case [assignment, question, student, answer, score, comment]:
                return cls(assignment, question, student, answer, score, comment)
        return None


@dataclass
class WrittenAnswer:
    """One student's answer to a question, and its state in the gradebook."""

    question: str
    text: str
    signature: str  # `text`, with the digests of the answer's images
    score: float | None  # the manual score, if it was given for this version of the answer
    max_score: float
    comment: str
    note: str


@dataclass
class SheetResult:
    """The sheet at `path`, and the reason for each submission that it omits."""

    path: Path
    answer_count: int
    omitted: dict[str, str]


def hash_cell(value: CellValue) -> str:
    """Return a short digest of `value` that does not depend on its whitespace."""
    text = format_number(value) if isinstance(value, float) else " ".join((value or "").split())
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def get_written_answer(graded: GradedSubmission, grade_id: str) -> WrittenAnswer | None:
    """Return the answer to the question `grade_id`, or None if the submission was unreadable."""
    item = next((item for item in graded.result.items if item.grade_id == grade_id), None)
    if not item:
        return None
    grade, note = graded.grades.cells[grade_id], ""
    if grade.is_outdated:
        note = f"The answer changed after it was given {grade.manual_score:g}."
    elif not item.answered and grade.is_pending:
        note = "Look in the formgrader: the answer may be in another cell."
    elif not item.answered:
        note = "Not answered. It scores 0 unless you enter a mark."
    if item.images:
        note = f"{note} The answer has an image: see the formgrader.".strip()
    return WrittenAnswer(
        question=item.question,
        text=item.answer if item.answered else "",
        signature=item.answer_signature if item.answered else "",
        score=None if grade.is_pending else grade.manual_score,
        max_score=grade.max_score,
        comment=graded.grades.comments.get(grade_id, ""),
        note=note,
    )


def write_sheet(assignment: Assignment, grade_id: str | None, output: Path | None) -> SheetResult:
    """Write the sheet of the question `grade_id`, which may be omitted if there is only one."""
    question = _find_question(assignment, grade_id)
    status = refresh_assignment_status(assignment)
    rubric = RUBRIC_DELIMITER.sub("", question.source)
    rows, omitted = [], dict(status.stale)
    for student, graded in status.graded.items():
        if answer := get_written_answer(graded, question.grade_id):
            digests = map(hash_cell, (answer.signature, answer.score, answer.comment))
            key = RowKey(assignment.name, question.grade_id, student, *digests)
            rows.append(_build_row(key, answer, rubric))
        else:
            omitted[student] = str(graded.result.error)
    if not rows:
        raise NoGradedSubmissionsError(assignment.name, omitted)
    path = output or assignment.classroom.paths.get_sheet_file(assignment.name, question.grade_id)
    content = format_csv([HEADER, *rows]).encode()
    if path.exists() and path.read_bytes() != content:
        raise UserError(f"{path} exists, and may contain marks. Remove it, or use --output.")
    write_atomically(path, content)
    return SheetResult(path, len(rows), omitted)


def _find_question(assignment: Assignment, grade_id: str | None) -> LessonCell:
    master = assignment.classroom.load_master(assignment.name)
    questions = filter_by_role(master.cells, Role.WRITTEN)
    matches = [cell for cell in questions if grade_id in (None, cell.grade_id)]
    if len(matches) != 1:
        ids = ", ".join(cell.grade_id for cell in questions) or "none"
        raise UserError(f"Name one of the written questions of {assignment.name}. It has: {ids}.")
    return matches[0]


def _build_row(key: RowKey, answer: WrittenAnswer, rubric: str) -> list[CellValue]:
    note = answer.note
    if len(answer.text) > MAX_ANSWER_LENGTH:
        note = f"{note} Truncated: the formgrader has the rest.".strip()
    return [
        *(key.student, answer.text[:MAX_ANSWER_LENGTH], answer.score, answer.max_score),
        *(answer.comment, note, answer.question, rubric, key.serialize()),
    ]
