"""Commands for students."""

from pathlib import Path

import click

from autograder.cli.framework import PATH, CommandSection
from autograder.cli.output import format_path, format_table, print_error
from autograder.errors import UserError
from autograder.installation import CHECKOUT_DIRECTORY, find_course_directory
lazy from autograder.assignments.bundle import list_package_files
lazy from autograder.authoring.solutions import read_solution
lazy from autograder.evaluation.formatting import format_heading, format_text, get_status_symbol
lazy from autograder.student import locations, restore
lazy from autograder.student.arguments import (
    find_path_lesson,
    resolve_lesson_argument,
    resolve_path_argument,
)
lazy from autograder.student.dry_run import grade_saved_notebook
lazy from autograder.student.jupyterlab import launch_jupyterlab
lazy from autograder.student.lesson_directory import LessonDirectory
lazy from autograder.student.notebook_lookup import NotebookSelection, select_notebook
lazy from autograder.student.progress import LessonProgress, find_next_task, measure_progress
lazy from autograder.student.workspace import copy_course

commands = CommandSection("Commands for students")


@commands.command("start")
@click.argument("directory", metavar="[DIR]", type=PATH, required=False)
@click.option("--no-launch", is_flag=True, help="Only copy the course.")
def start_course(directory: Path | None, no_launch: bool) -> int:
    """Copy or update the course, and open JupyterLab. DIR is my-course by default."""
    directory = directory or locations.find_workspace()
    result = copy_course(find_course_directory(), directory)
    if result.manifest_backup:
        backup = format_path(result.manifest_backup)
        print(f"The course manifest was damaged, and is rebuilt. The old one is {backup}.")
    for lesson, new_name in result.new_versions.items():
        print(f"{lesson} has a new version, in {new_name}. Yours is unchanged.")
    print(f"Your course is in {directory.resolve()}. Begin with README.md.", flush=True)
    return 0 if no_launch else launch_jupyterlab(directory)


@commands.command("check")
@click.argument("argument", metavar="[PATH]", type=PATH, required=False)
def check_notebook(argument: Path | None) -> int:
    """Grade a saved notebook, or show your progress. PATH is a notebook, a lesson or a course."""
    path = resolve_path_argument(argument or Path())
    lesson = find_path_lesson(path)
    if lesson and lesson.is_graded:
        return _print_dry_run(lesson, path if path.is_file() else None)
    if lesson:
        print(f"{lesson.name} has no exercises. This is your progress in the course.\n")
    course = locations.find_course_root(path) if argument else locations.find_current_course()
    _print_progress(measure_progress(course))
    return 0


@commands.command("restore")
@click.argument("argument", metavar="[LESSON]", type=PATH, required=False)
@click.option("--keep-notebook", is_flag=True, help="Only repair the lesson's other files.")
def restore_lesson(argument: Path | None, keep_notebook: bool) -> int:
    """Write a blank notebook, keep the old one beside it, and repair the lesson's other files.

    LESSON is the lesson's directory. It is optional inside that directory.
    """
    lesson = resolve_lesson_argument(argument)
    result = restore.restore_lesson(lesson, keep_notebook, list_package_files)
    restored_files = [*result.support_files, *filter(None, [result.notebook])]
    for path in restored_files:
        backup = result.backups.get(path)
        backup_notice = f" Your old file is {format_path(backup)}." if backup else ""
        print(f"{format_path(path)} is restored.{backup_notice}")
    for path in result.other_notebooks:
        print(f"Your notebook {format_path(path)} is unchanged.")
    if result.notebook:
        print(
            "If the notebook is open, reload its tab (File > Reload Notebook from Disk) and "
            "restart its kernel. Otherwise the tab saves the old notebook again."
        )
    elif restored_files:
        print("If the notebook is open, save it, reload its tab and restart its kernel.")
    elif not result.unrepaired_files:
        print("No file is missing or damaged.")
    for path in result.unrepaired_files:
        print_error(
            f"there is no original of {format_path(path)}. Put the handout's zip beside the "
            "lesson's directory, and run this again with --keep-notebook."
        )
    return 1 if result.unrepaired_files else 0


@commands.command("reveal")
@click.argument("arguments", metavar="[LESSON]", type=PATH, nargs=-1)
@click.argument("exercise")
@click.option("--from", "checkout", type=PATH, help="A checkout. Default: this one.")
def reveal_solution(arguments: tuple[Path, ...], exercise: str, checkout: Path | None) -> None:
    """Print one solution from a checkout. EXERCISE is a name such as gru_step or question-1.

    LESSON is optional inside the lesson's directory.
    """
    if len(arguments) > 1:
        raise click.UsageError("Expected one EXERCISE, after at most one LESSON.")
    try:
        lesson_name = resolve_lesson_argument(*arguments).name
    except UserError:
        if not arguments:
            raise click.UsageError("Give LESSON and EXERCISE, as in `04-gru gru_step`.") from None
        lesson_name = arguments[0].name  # a checkout has the lesson even if no workspace does
    print(read_solution(checkout or CHECKOUT_DIRECTORY, lesson_name, exercise))


def _print_dry_run(lesson: LessonDirectory, notebook: Path | None) -> int:
    lesson.validate_support_files()
    selection = NotebookSelection(notebook, []) if notebook else select_notebook(lesson)
    dry_run = grade_saved_notebook(selection.path, lesson.path)
    dry_run.notes[:0] = selection.notes
    print(f"The saved {format_path(selection.path)}, as grading will run it:")
    for verdict in dry_run.verdicts.values():
        print(format_heading(verdict) if verdict.passed else format_text(verdict))
    print(dry_run.format_summary())
    return 1 if dry_run.unsolved_exercises else 0


def _print_progress(lessons: list[LessonProgress]) -> None:
    header = ["lesson", "exercises", "correct", "points", ""]
    print(format_table([header, *map(_format_progress_row, lessons)]))
    for lesson in lessons:
        for note in lesson.selection.notes if lesson.selection else []:
            print(f"Note on {lesson.directory.name}: {note}")
    if task := find_next_task(lessons):
        print(f"\nNext: `{task.name}` in {format_path(task.notebook)}")
        if task.skipped_lesson:
            print(f"That is the short path. The full path includes {task.skipped_lesson.name}.")
    elif not any(lesson.error for lesson in lessons):
        is_short_path = any(lesson.open_tasks for lesson in lessons)
        print(f"\nYou have finished the {'short path' if is_short_path else 'course'}.")


def _format_progress_row(lesson: LessonProgress) -> list[str]:
    if not (run := lesson.dry_run):
        return [lesson.directory.name, "", "", "", str(lesson.error)]
    remarks = []
    if run.is_started and run.unanswered_questions:
        remarks.append(f"{len(run.unanswered_questions)} to write")
    if full_path_count := len(lesson.full_path_tasks.intersection(run.unsolved_exercises)):
        remarks.append(f"{full_path_count} on the full path only")
    return [
        lesson.directory.name,
        "".join(map(get_status_symbol, run.verdicts.values())),
        f"{run.passed_count}/{len(run.verdicts)}",
        f"{run.score:g}/{run.max_score:g}",
        ", ".join(remarks),
    ]
