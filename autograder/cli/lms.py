"""Commands that exchange files between a class and its LMS."""

from pathlib import Path

import click

from autograder.cli.framework import PATH, CommandSection, make_assignment_argument
from autograder.cli.output import escape_unprintable, format_path, print_list, print_reasons
from autograder.errors import UserError
lazy from autograder.assignments.prepare import open_assignment
lazy from autograder.classroom.directory import Classroom
lazy from autograder.lms.collect import CollectOptions, CollectResult, collect_download
lazy from autograder.lms.datetimes import format_datetime
lazy from autograder.lms.deadlines import extend_deadline, update_deadline
lazy from autograder.lms.export import GradeFileOptions, export_grades
lazy from autograder.lms.feedback_archive import write_feedback_archive
lazy from autograder.lms.sheet_export import write_sheet
lazy from autograder.lms.sheet_import import import_sheet
lazy from autograder.lms.student_scores import get_student_scores
lazy from autograder.lms.submission_import import ImportOutcome

MAX_LISTED_STUDENTS = 20  # in a list that reports no problem
ALLOW_NEGATIVE_OFFSETS = {"ignore_unknown_options": True}  # -05:00 is not an option

commands = CommandSection("Commands for instructors with an LMS")
output_option = click.option("--output", "-o", metavar="FILE", type=PATH, help="Where to write.")


@commands.command("collect")
@make_assignment_argument()
@click.argument("download", metavar="ZIP_OR_DIR", type=PATH)
@click.option("--roster", metavar="FILE", type=PATH, help="The LMS's grade file, or a plain list.")
@click.option("--groups", metavar="FILE", type=PATH, help="A list of students and their groups.")
@click.option("--older", is_flag=True, help="Also accept earlier versions of a submission.")
def collect_submissions(
    name: str, download: Path, roster: Path | None, groups: Path | None, older: bool
) -> None:
    """Import an LMS download into submitted/."""
    with open_assignment(Classroom(Path.cwd()), name) as assignment:
        result = collect_download(assignment, download, CollectOptions(roster, groups, older))
    _print_collect_result(name, result, assignment.classroom.paths.get_rejections_file(name))
    if not any(result.outcomes.values()):
        raise UserError(f"{download} contains no notebook whose student is certain.")


@commands.command("deadline", context_settings=ALLOW_NEGATIVE_OFFSETS)
@make_assignment_argument()
@click.argument("when", nargs=-1)
def set_deadline(name: str, when: tuple[str, ...]) -> None:
    """Set or show an assignment's deadline. WHEN is a time such as 2027-01-31 17:00, or none."""
    with open_assignment(Classroom(Path.cwd()), name) as assignment:
        zone = assignment.classroom.settings.load_time_zone()
        schedule = update_deadline(assignment, " ".join(when))
    if not schedule.deadline:
        print(f"{name} has no deadline.")
        return
    print(f"{name} is due {format_datetime(schedule.deadline, zone)}.")
    extended = schedule.extended_deadlines.items()
    print_reasons("Extensions", {s: f"until {format_datetime(time, zone)}" for s, time in extended})
    print_list("Late", schedule.late_students)
    print(
        "It applies to submissions with a timestamp.txt. For downloads, the LMS handles lateness."
    )


@commands.command("extend", context_settings=ALLOW_NEGATIVE_OFFSETS)
@make_assignment_argument()
@click.argument("student")
@click.argument("until", nargs=-1, required=True)
@click.option("--new", is_flag=True, help="Add STUDENT to the class, as a new id.")
def set_extension(name: str, student: str, until: tuple[str, ...], new: bool) -> None:
    """Give one student an extension.

    STUDENT is an id, an email or a name. UNTIL is 2d, 36h, a date and time, or none.
    """
    with open_assignment(Classroom(Path.cwd()), name) as assignment:
        result = extend_deadline(assignment, student, " ".join(until), new)
    deadline = format_datetime(result.deadline, assignment.classroom.settings.load_time_zone())
    print(escape_unprintable(f"For {result.student}, {name} is due {deadline}."))


@commands.command("sheet")
@make_assignment_argument()
@click.argument("question", required=False)
@output_option
def export_sheet(name: str, question: str | None, output: Path | None) -> None:
    """Write a marking sheet for one written question. QUESTION is its id."""
    with open_assignment(Classroom(Path.cwd()), name) as assignment:
        sheet = write_sheet(assignment, question, output)
    print_reasons("Omitted", sheet.omitted)
    print(
        f"Answers in {format_path(sheet.path)}: {sheet.answer_count}. Fill in mark and comment, "
        "then run `rnn-course marks`."
    )


@commands.command("marks")
@click.argument("file", type=PATH)
def import_marks(file: Path) -> int:
    """Import the marks and comments of a marking sheet."""
    result = import_sheet(Classroom(Path.cwd()), file)
    print(
        f"Marks: {result.score_count}. Comments: {result.comment_count}. "
        f"Still to grade: {result.pending_count}."
    )
    print_list("Rejected", result.rejections)
    return 1 if result.rejections else 0


@commands.command("export")
@make_assignment_argument(required=False)
@output_option
@click.option("--into", metavar="LMS_FILE", type=PATH, help="Fill in a copy of this grade file.")
@click.option("--column", metavar="TITLE", help="The column of LMS_FILE to fill.")
@click.option("--scale/--no-scale", default=None, help="Convert to the points of LMS_FILE.")
def export_scores(
    name: str | None, output: Path | None, into: Path | None, column: str | None, scale: bool | None
) -> None:
    """Write the final scores for the LMS. By default, those of all assignments."""
    if not into and (column or scale is not None):
        raise UserError("--column and --scale require --into.")
    grade_file = GradeFileOptions(into, column, scale) if into else None
    result = export_grades(Classroom(Path.cwd()), name, grade_file, output)
    format_student = result.registry.format_student
    for status in result.statuses:
        name, scores = status.assignment.name, get_student_scores(status)
        if filled := result.columns.get(name):
            summary = f"{name}: {filled.score_count} scores, in the column {filled.title!r}."
            print(escape_unprintable(summary))
            print_list("To check", filled.warnings)
        elif name in result.column_errors:
            print(f"{name} is not exported. {result.column_errors[name]}")
        else:
            print(f"{name}: {len(scores.final)} final scores.")
            absent = map(format_student, result.list_absent_students(status))
            print_list(f"{name}, no submission, so left empty", absent)
        withheld = {format_student(student): reason for student, reason in scores.withheld.items()}
        print_reasons(f"{name}, not exported", withheld)
    print(f"Grades are in {format_path(result.path)}.")


@commands.command("return")
@make_assignment_argument()
@output_option
def pack_feedback(name: str, output: Path | None) -> None:
    """Write the feedback pages as one zip for the LMS."""
    with open_assignment(Classroom(Path.cwd()), name) as assignment:
        archive = write_feedback_archive(assignment, output)
    print_reasons("Omitted", archive.status.stale)
    print_reasons("Included, but not final", archive.status.pending_reasons)
    print(f"Feedback pages in {format_path(archive.path)}: {archive.page_count}.")
    for platform in archive.platforms:
        print(platform.feedback_instructions)
    if archive.platforms:
        heading = "The LMS cannot deliver these, so send them yourself"
        print_list(heading, archive.students_without_platform)


def _print_collect_result(name: str, result: CollectResult, rejections_file: Path) -> None:
    registry, outcomes = result.registry, result.outcomes
    counted = (ImportOutcome.NEW, ImportOutcome.RESUBMITTED, ImportOutcome.UNCHANGED)
    print(f"{name}: {', '.join(f'{len(outcomes[kind])} {kind.value}' for kind in counted)}.")
    print(f"Format: {result.platform.name}.")
    if len(outcomes[ImportOutcome.NEW]) <= MAX_LISTED_STUDENTS:
        print_list("New", map(registry.format_student, outcomes[ImportOutcome.NEW]))
    print_list(
        "Resubmitted; the earlier files are in replaced/", outcomes[ImportOutcome.RESUBMITTED]
    )
    print_reasons("Groups", {group: ", ".join(ids) for group, ids in result.members.items()})
    late = map(registry.format_student, result.late)
    print_list("Late by the LMS, which applies its own penalty", late)
    print_list("Missing", map(registry.format_student, result.missing))
    rejected = [f"{file}: {file.rejection}" for file in result.rejected if not file.is_ignored]
    print_list("Not collected", rejected)
    if ignored_count := len(result.rejected) - len(rejected):
        print(
            f"Hidden and system files: {ignored_count}, listed in {format_path(rejections_file)}."
        )
    print_list("To check", dict.fromkeys(registry.warnings))
    if not result.platform.is_linked_by_name and (students := sorted(registry.matched_by_name)):
        is_short = len(students) <= MAX_LISTED_STUDENTS
        names = escape_unprintable(", ".join(students)) if is_short else f"{len(students)} students"
        print(f"Matched by name only: {names}. A --roster with emails confirms such matches.")
