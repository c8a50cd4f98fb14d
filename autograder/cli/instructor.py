"""Commands that create a class, grade it and report on it."""

import shlex
import sys
from pathlib import Path

import click

from autograder.cli.framework import PATH, CommandSection, make_assignment_argument
from autograder.cli.output import escape_unprintable, format_path, format_table, print_error
lazy from autograder.assignments.create import create_class
lazy from autograder.assignments.demo import create_demo_class, get_example_feedback_file
lazy from autograder.assignments.handout import write_handout
lazy from autograder.assignments.prepare import open_release
lazy from autograder.assignments.status import GradedSubmission, open_submitted_assignments
lazy from autograder.classroom.directory import Classroom
lazy from autograder.classroom.paths import Step
lazy from autograder.grading.batch import BatchResult, grade_class
lazy from autograder.grading.submission_grader import describe_confinement_error
lazy from autograder.lms.student_registry import load_registry
lazy from autograder.reports.class_report import write_class_report

commands = CommandSection("Commands for instructors")
origin_option = click.option(
    "--from",
    "origin",
    metavar="SOURCE",
    help="A checkout or git URL with the masters. Default: this checkout.",
)


@commands.command("demo")
@click.argument("directory", metavar="[DIR]", type=PATH, default="demo-class")
@origin_option
def run_demo(directory: Path, origin: str | None) -> int:
    """Create a sample class and grade it. DIR is demo-class by default."""
    print(f"Creating a sample class in {directory}...", flush=True)
    classroom = create_demo_class(directory, origin)
    batch = grade_class(classroom, assignment=None)
    _print_batch(classroom, batch)
    if not batch.is_complete:
        return 1
    print(f"Open this one in a browser: {format_path(get_example_feedback_file(classroom))}")
    return 0


@commands.command("init")
@click.argument("directory", metavar="DIR", type=PATH)
@origin_option
@click.option("--lessons", metavar="LESSON...", multiple=True, help="Only these lessons.")
def init_class(directory: Path, origin: str | None, lessons: tuple[str, ...]) -> None:
    """Create a class directory."""
    if error := describe_confinement_error():
        print(f"Warning: {error}", file=sys.stderr)
    print("Generating this class's notebooks and keys...", flush=True)
    classroom = create_class(directory, origin, lessons)
    print(f"{classroom.paths.root} is ready, with {', '.join(classroom.assignments)}.")
    argument = shlex.quote(str(directory))
    print(f"Next: cd {argument}, then `rnn-course handout {classroom.assignments[0]}`.")


@commands.command("handout")
@make_assignment_argument()
def make_handout(name: str) -> None:
    """Write the zip of one assignment, to post on the LMS."""
    with open_release(Classroom(Path.cwd()), name) as assignment:
        path = format_path(write_handout(assignment))
    print(f"Post {path} for your students. They submit {assignment.notebook_stem}.ipynb.")


@commands.command("grade")
@make_assignment_argument(required=False)
@click.option("--force", is_flag=True, help="Also grade unchanged submissions.")
@click.option("--jobs", metavar="N", type=click.IntRange(min=1), help="Default: one per processor.")
@click.option(
    "--unconfined",
    is_flag=True,
    help="Where code cannot be confined, run it with all of your own access.",
)
def grade_submissions(name: str | None, force: bool, jobs: int | None, unconfined: bool) -> int:
    """Grade the new and changed submissions. By default, those of all assignments."""
    classroom = Classroom(Path.cwd())
    classroom.settings.unconfined |= unconfined
    batch = grade_class(classroom, name, force, jobs)
    _print_batch(classroom, batch)
    return 0 if batch.is_complete else 1


@commands.command("report")
@make_assignment_argument(required=False)
def make_report(name: str | None) -> None:
    """Write a page on how the class did. By default, on all assignments."""
    classroom = Classroom(Path.cwd())
    path = classroom.paths.get_report_file(name)
    with open_submitted_assignments(classroom, name) as statuses:
        format_student = load_registry(classroom).format_student
        write_class_report(path, classroom.course_id, statuses, format_student)
    print(f"Open {format_path(path)} in a browser.")


def _print_batch(classroom: Classroom, batch: BatchResult) -> None:
    for summary in batch.summaries:
        unchanged_count = len(summary.submissions) - summary.graded_count
        print(f"{summary.name}: {summary.graded_count} graded, {unchanged_count} unchanged")
        header = ["student", "score", "of", "correct", ""]
        print(format_table([header, *map(_format_score_row, summary.submissions.values())]) + "\n")
    for summary in batch.summaries:
        for student, graded in summary.submissions.items():
            for note in graded.open_review_notes:
                print(escape_unprintable(f"{student}, {summary.name}: {note}"))
    for path, reason in classroom.find_ignored_submissions().items():
        print(escape_unprintable(f"{format_path(path)}: not graded. {reason}"))
    for error in dict.fromkeys(batch.errors):
        print_error(error)
    if batch.summaries:
        print(f"Feedback is in {classroom.paths.get_step_root(Step.FEEDBACK)}.")
    elif not batch.errors:
        submitted = format_path(classroom.paths.get_step_root(Step.SUBMITTED))
        print(f"Nothing to grade. Notebooks go in {submitted}/<student>/<assignment>/.")


def _format_score_row(graded: GradedSubmission) -> list[object]:
    result, grades = graded.result, graded.grades
    student = escape_unprintable(result.student)
    if graded.is_unscored:
        return [student, "-", grades.max_score, "", "not graded"]
    verdicts = [item.verdict for item in result.items if item.verdict]
    correct = f"{len([verdict for verdict in verdicts if verdict.passed])}/{len(verdicts)}"
    notes = [f"{len(grades.pending_cells)} to grade manually"] if grades.pending_cells else []
    if grades.seconds_late:
        notes.append(f"late, -{grades.late_penalty:g}" if grades.late_penalty else "late")
    notes += ["see below"] if graded.open_review_notes else []
    return [student, float(grades.score), grades.max_score, correct, "; ".join(notes)]
