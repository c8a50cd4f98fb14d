"""Exporting final scores, as a plain CSV or into a copy of the LMS's grade file."""

from dataclasses import dataclass, field
from pathlib import Path

from autograder.assignments.status import AssignmentStatus, open_submitted_assignments
from autograder.atomic_write import write_atomically
from autograder.classroom.directory import Classroom
from autograder.errors import UserError
from autograder.lms.grade_csv import format_assignment_csv, format_term_csv
from autograder.lms.grade_file import FilledColumn, fill_grade_column
from autograder.lms.platforms import PLAIN, PLATFORMS
from autograder.lms.platforms.columns import ColumnNotFoundError
from autograder.lms.roster import Roster, read_roster
from autograder.lms.student_registry import StudentRegistry, load_registry
from autograder.lms.student_scores import get_student_scores


@dataclass
class GradeFileOptions:
    """The LMS's grade file, and the arguments `title` and `scale` of `fill_grade_column`."""

    path: Path
    column_title: str | None = None
    scale: bool | None = None


@dataclass
class ExportResult:
    """The file that was written. With a grade file, each assignment has a column or an error."""

    path: Path
    registry: StudentRegistry
    statuses: list[AssignmentStatus]
    columns: dict[str, FilledColumn] = field(default_factory=dict)
    column_errors: dict[str, str] = field(default_factory=dict)

    def list_absent_students(self, status: AssignmentStatus) -> list[str]:
        """List the students of the class who have not submitted the assignment of `status`."""
        submitters = get_student_scores(status).submitters
        return [s for s in self.registry.list_students() if s not in submitters]


def export_grades(
    classroom: Classroom,
    assignment: str | None,
    grade_file: GradeFileOptions | None,
    output: Path | None,
) -> ExportResult:
    """Export `assignment`, or every assignment with submissions, to `output` or to exports/."""
    lms_file = grade_file.path if grade_file else None
    if lms_file and output and output.exists() and output.samefile(lms_file):
        raise UserError(f"`--output` must differ from `--into`; both are {lms_file}.")
    with open_submitted_assignments(classroom, assignment) as statuses:
        path = output or classroom.paths.get_grades_file(assignment, lms_file)
        result = ExportResult(path, load_registry(classroom), statuses)
        if grade_file:
            roster = read_roster(grade_file.path)
            content = _fill_grade_file(roster, grade_file, result)
            if roster.table.delimiter == "\t" and not output:  # an LMS reads a .csv with commas
                result.path = path.with_suffix(grade_file.path.suffix)
        elif assignment:
            content = format_assignment_csv(result.registry, statuses[0]).encode()
        else:
            content = format_term_csv(result.registry, statuses).encode()
        write_atomically(result.path, content)
    return result


def _fill_grade_file(roster: Roster, options: GradeFileOptions, result: ExportResult) -> bytes:
    """Return the filled file's content, and record each assignment's column in `result`."""
    if roster.platform is PLAIN:
        kinds = " or a ".join(platform.grade_file_name for platform in PLATFORMS.values())
        raise UserError(f"{options.path} is not a {kinds}.")
    is_single_column = options.column_title or not roster.platform.has_column_per_assignment
    if is_single_column and len(result.statuses) > 1:
        subject = "--column" if options.column_title else f"A {roster.platform.grade_file_name}"
        raise UserError(f"{subject} applies to one assignment. Pass ASSIGNMENT to `export`.")
    assignments_by_title: dict[str, str] = {}
    for status in result.statuses:
        name = status.assignment.name
        try:
            column = fill_grade_column(roster, status, options.column_title, options.scale)
        except ColumnNotFoundError as error:
            result.column_errors[name] = str(error)
            continue
        if (other := assignments_by_title.setdefault(column.title, name)) != name:
            raise UserError(
                f"{column.title!r} matches both {other} and {name}. Export each by itself, with "
                "--column."
            )
        result.columns[name] = column
    if not result.columns:
        raise UserError("\n".join(result.column_errors.values()))
    return roster.table.serialize()
