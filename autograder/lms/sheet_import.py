"""Importing a marking sheet. A value that changed after the export is never overwritten."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from autograder.assignments.prepare import prepare_assignments
from autograder.assignments.status import AssignmentStatus, refresh_assignment_status
from autograder.classroom.directory import Classroom
from autograder.errors import UserError
from autograder.gradebook.grades import ManualGrade, write_manual_grades
from autograder.gradebook.late_penalties import update_late_penalties
from autograder.lms.sheet_export import RowKey, get_written_answer, hash_cell
from autograder.lms.spreadsheet import Row, Table, parse_number, read_table, unescape_formulas
from autograder.lms.spreadsheet_file import EXCEL_ENCODING

REQUIRED_COLUMNS = ("mark", "comment", "key")


@dataclass
class SheetImportResult:
    """The numbers of values imported and of answers still ungraded, and the rejected rows."""

    score_count: int = 0
    comment_count: int = 0
    pending_count: int = 0
    rejections: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class RowEdit:
    """The values entered in one row. A value that is as exported is None."""

    score: float | None
    comment: str | None


NO_EDIT = RowEdit(None, None)


def import_sheet(classroom: Classroom, path: Path) -> SheetImportResult:
    """Write the valid rows of the sheet at `path` to the gradebook."""
    table = read_table(
        path,
        lambda row, _: all(map(row.has_column, REQUIRED_COLUMNS)),
        "the columns mark, comment and key, as `rnn-course sheet` writes them",
    )
    result = SheetImportResult()
    edits = _parse_edits(table, result.rejections)
    with classroom.lock():
        names = {key.assignment for key in edits}.intersection(classroom.assignments)
        assignments = prepare_assignments(classroom, sorted(names))
        statuses = {a.name: refresh_assignment_status(a) for a in assignments}
        changes = []
        for key, rows in edits.items():
            try:
                if distinct_edits := set(rows.values()) - {NO_EDIT}:
                    changes.append(_validate_edits(key, distinct_edits, statuses))
            except UserError as error:
                result.rejections.append(
                    f"row {', '.join(map(str, rows))}, {key.student}: {error}."
                )
        write_manual_grades(classroom, changes)
        for name in statuses:
            questions = {key.question for key in edits if key.assignment == name}
            for grades in update_late_penalties(classroom, name).values():
                result.pending_count += len(questions.intersection(grades.pending_cells))
    result.score_count = len([change for change in changes if change.score is not None])
    result.comment_count = len([change for change in changes if change.comment is not None])
    return result


def _parse_edits(table: Table, rejections: list[str]) -> dict[RowKey, dict[int, RowEdit]]:
    """Group the edits by key and row number, since concatenated sheets can repeat a student."""
    edits: dict[RowKey, dict[int, RowEdit]] = defaultdict(dict)
    first_keys: dict[tuple[str, ...], RowKey] = {}
    for row in table.rows:
        try:
            if parsed := _parse_row(table, row):
                key, edit = parsed
                answer_id = (key.assignment, key.question, key.student)
                if edit != NO_EDIT and first_keys.setdefault(answer_id, key) != key:
                    raise UserError("an earlier row, from another sheet, grades this answer too")
                edits[key][row.number] = edit
        except UserError as error:
            rejections.append(f"row {row.number}, {table.get_cell(row, 'student')[:60]}: {error}.")
    return edits


def _parse_row(table: Table, row: Row) -> tuple[RowKey, RowEdit] | None:
    score_text, comment, key_text, student = (
        unescape_formulas(table.get_cell(row, title)) for title in (*REQUIRED_COLUMNS, "student")
    )
    if not (key := RowKey.deserialize(key_text)):
        if score_text or comment:
            raise UserError("its key is missing or changed")
        return None
    if student and not _is_same_id(student, key.student):
        raise UserError(f"its key is {key.student}'s. Were only some of the columns sorted?")
    score = parse_number(score_text)
    if score_text and score is None:
        raise UserError(f"the mark {score_text[:40]!r} is not a number")
    comment = re.sub(r"\r\n?", "\n", comment)
    return key, RowEdit(
        None if hash_cell(score) == key.score_digest else score,
        comment if comment and hash_cell(comment) != key.comment_digest else None,
    )


def _is_same_id(cell: str, student: str) -> bool:
    """A spreadsheet reformats a numeric id: 00123 becomes 123, and a long one 1.23E+08."""
    is_reformatted = "E+" in cell.upper() or parse_number(cell) == parse_number(student)
    return cell.casefold() == student.casefold() or (student.isdigit() and is_reformatted)


def _validate_edits(
    key: RowKey, edits: set[RowEdit], statuses: dict[str, AssignmentStatus]
) -> ManualGrade:
    if not (status := statuses.get(key.assignment)):
        raise UserError(f"this class has no assignment {key.assignment}")
    if not (graded := status.graded.get(key.student)):
        raise UserError(f"the submission is {status.stale.get(key.student, 'not in this class')}")
    if len(edits) > 1:
        raise UserError("these rows give different marks or comments")
    [edit], answer = edits, get_written_answer(graded, key.question)
    # The key of an older sheet covers only the text.
    if not answer or key.answer_digest not in map(hash_cell, (answer.signature, answer.text)):
        raise UserError("the answer has changed since the sheet was exported")
    if edit.score is not None and not 0 <= edit.score <= answer.max_score:
        raise UserError(f"the mark {edit.score:g} is not between 0 and {answer.max_score:g}")
    # Excel's plain CSV turns the letters that its code page lacks into question marks.
    degraded_comment = answer.comment.encode(EXCEL_ENCODING, "replace").decode(EXCEL_ENCODING)
    comment = None if hash_cell(edit.comment) == hash_cell(degraded_comment) else edit.comment
    return ManualGrade(
        graded.grades.notebook_id,
        key.question,
        _merge_value("mark", edit.score, answer.score, key.score_digest),
        _merge_value("comment", comment, answer.comment, key.comment_digest),
    )


def _merge_value[T: (str, float)](
    column: str, entered: T | None, stored: T | None, exported_digest: str
) -> T | None:
    """A three-way merge. Returns the value to write, or None if there is no change."""
    if entered is None or hash_cell(entered) == hash_cell(stored):
        return None
    if hash_cell(stored) != exported_digest:
        raise UserError(f"the {column} here is {entered!r}, but {stored!r} was entered meanwhile")
    return entered
