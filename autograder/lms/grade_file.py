"""Filling one assignment's scores into a grade file that the instructor exported from the LMS."""

import re
from collections import Counter
from dataclasses import dataclass, field

from autograder.assignments.status import AssignmentStatus
from autograder.classroom.receipts import Receipt, load_receipts
from autograder.errors import UserError
from autograder.lms.identity import IdentityRecord, is_scoped
from autograder.lms.names import is_same_name, is_similar_name
from autograder.lms.roster import Roster, RosterEntry
from autograder.lms.spreadsheet import format_number, parse_number
from autograder.lms.student_registry import StudentRegistry, load_registry
from autograder.lms.student_scores import get_student_scores

# An LMS ignores a score that is written over one of these.
LOCKED_CELLS = dict.fromkeys(("ex", "excused", "exempt"), "excused") | {"n/a": "not assigned"}


@dataclass
class FilledColumn:
    """The column that was filled, the number of scores in it, and what to check."""

    title: str
    score_count: int = 0
    warnings: list[str] = field(default_factory=list)


def fill_grade_column(
    roster: Roster, status: AssignmentStatus, title: str | None, scale: bool | None
) -> FilledColumn:
    """Write the final scores into `roster.table`.

    `scale` says whether to convert them to the file's points possible. If it is None, different
    points are an error.
    """
    table, platform, assignment = roster.table, roster.platform, status.assignment
    scores = get_student_scores(status)
    final_grades, withheld = scores.final, scores.withheld
    registry = load_registry(assignment.classroom)  # updated from the file, and never saved
    entries = roster.parse_entries(assignment.name)
    roster.validate(entries, assignment.name, set(registry.owners))
    rows = [row for entry in entries for row in entry.rows]
    column = platform.find_grade_column(table, rows, assignment, title)
    result, points_text = FilledColumn(table.header[column.index]), column.points_possible
    file_points = _parse_points_possible(points_text, result.title)
    max_score = next((grades.max_score for grades in final_grades.values()), None)
    factor = _compute_scale_factor(max_score, file_points, result.title, scale)
    if not points_text:
        result.warnings.append("The file gives no points possible, so the scores are not scaled")
    separator = _detect_decimal_separator(
        [points_text, *(r[column.index] for r in rows)], table.delimiter
    )
    mismatches = [_find_other_owner(entry.identity, registry) for entry in entries]
    students = registry.identify([entry.identity for entry in entries])
    namesakes = _find_namesakes(entries, students, status) if platform.is_linked_by_name else set()
    rows_with_students = (
        (row, entry.identity.name or student, student, other_name)
        for entry, student, other_name in zip(entries, students, mismatches, strict=True)
        for row in entry.rows
    )
    for row, name, student, other_name in rows_with_students:
        old_value = row[column.index]
        if other_name:
            result.warnings.append(
                f"{name}: left unchanged, since the download has {other_name!r} under this row's "
                "number. Run `collect` again, with this file as --roster"
            )
            continue
        if student not in final_grades:
            if student not in withheld and not old_value:
                result.warnings.append(f"{name}: no submission, so left empty")
            continue
        if reason := LOCKED_CELLS.get(old_value.casefold()):
            result.warnings.append(f"{name}: {reason}, so left unchanged")
            continue
        value = format_number(final_grades[student].score * factor, decimals=2)
        if student in namesakes and scores.submitters[student] == student:
            result.warnings.append(
                f"{name}: left unchanged, since {student}'s score of {value} may be a namesake's"
            )
            continue
        if student in registry.matched_by_name and not platform.is_linked_by_name:
            result.warnings.append(f"{name}: matched to {student} by name only")
        if file_points and float(value) > file_points and not platform.accepts_scores_above_maximum:
            result.warnings.append(
                f"{name}: {value} is over the maximum, so {platform.name} will skip it"
            )
        if parse_number(old_value) != float(value):
            table.set_cell(row, column.index, value.replace(".", separator))
            if parse_number(old_value) is not None:  # and not a status such as "Needs Grading"
                result.warnings.append(f"{name}: {old_value} becomes {value}")
        result.score_count += 1
    for student in sorted(final_grades.keys() - students):
        name = registry.format_student(student)
        result.warnings.append(f"{name}: has a score, but no row in {table.path.name}")
    return result


def _find_namesakes(
    entries: list[RosterEntry], students: list[str], status: AssignmentStatus
) -> set[str]:
    """Return who shares a name, and was given an upload by that name before it was shared."""
    receipts = load_receipts(status.assignment.classroom.paths, status.assignment.name)
    name_counts = Counter(entry.identity.normalized_name for entry in entries)
    return {
        student
        for entry, student in zip(entries, students, strict=True)
        if name_counts[entry.identity.normalized_name] > 1
        and (words := receipts.get(student, Receipt()).feedback_prefix.split())
        and not any(f"login:{word}" in entry.identity.identifiers for word in words[2:3])
    }


def _find_other_owner(identity: IdentityRecord, registry: StudentRegistry) -> str | None:
    """Return the other name, such as a group's, under which a row's number was collected."""
    number, *other_identifiers = identity.identifiers
    if not (identity.name and (owner := registry.owners.get(number))):
        return None
    names = registry.students[owner].known_names
    is_match = is_same_name if is_scoped(number) else is_similar_name
    is_confirmed = owner in map(registry.owners.get, other_identifiers) or any(
        is_match(name, identity.name) for name in names
    )
    return None if is_confirmed else min(names, default=None)


def _parse_points_possible(text: str, title: str) -> float | None:
    points = parse_number(text)
    if text and (points is None or re.fullmatch(r"\d{1,2}[.,]000", text)):  # 1.000 is ambiguous
        raise UserError(f"The points of {title!r} are given as {text!r}. Write them like 20.00.")
    return points


def _compute_scale_factor(
    max_score: float | None, file_points: float | None, title: str, scale: bool | None
) -> float:
    if max_score is None or max_score == file_points or scale is False:
        return 1
    if scale:
        if not (max_score and file_points):
            raise UserError(f"Scores cannot be scaled: {title!r} or the assignment has no points.")
        return file_points / max_score
    if file_points is None:
        return 1
    raise UserError(
        f"{title!r} is out of {file_points:g}, and the scores are out of {max_score:g}. Add "
        "--scale to convert them, or --no-scale to enter them as they are."
    )


def _detect_decimal_separator(cells: list[str], delimiter: str) -> str:
    separators = (match[0] for cell in cells if (match := re.search(r"[.,](?=\d+$)", cell)))
    return next(separators, "," if delimiter == ";" else ".")
