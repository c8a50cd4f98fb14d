"""A student's progress over all lessons."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from autograder.errors import UserError
from autograder.student.dry_run import DryRun, grade_saved_notebook
from autograder.student.full_path import find_full_path_tasks, is_full_path_lesson
from autograder.student.lesson_directory import LessonDirectory
from autograder.student.locations import list_lessons
from autograder.student.notebook_lookup import NotebookSelection, select_notebook

MAX_CONCURRENT_RUNS = 2  # each dry run imports torch


@dataclass
class LessonProgress:
    """The dry run of the lesson in `directory`, or the `error` that prevented it."""

    directory: Path
    selection: NotebookSelection | None = None
    dry_run: DryRun | None = None
    full_path_tasks: set[str] = field(default_factory=set)
    error: str | None = None

    @property
    def is_started(self) -> bool:
        """Whether any exercise is answered."""
        return bool(self.dry_run and self.dry_run.is_started)

    @property
    def open_tasks(self) -> list[str]:
        """The unsolved exercises, then the unanswered questions."""
        run = self.dry_run
        return [*run.unsolved_exercises, *run.unanswered_questions] if run else []


@dataclass
class NextTask:
    """An exercise or written question, and the notebook that contains it."""

    name: str
    notebook: Path
    skipped_lesson: Path | None  # a blank lesson directly before it, which the short path omits


def measure_progress(course_directory: Path) -> list[LessonProgress]:
    """Dry-run every lesson in `course_directory`, reusing cached verdicts."""
    lessons = [lesson for lesson in list_lessons(course_directory.resolve()) if lesson.is_graded]
    if not lessons:
        raise UserError(
            f"There are no lessons in {course_directory.resolve()}. Run this in your course "
            "directory, name a notebook, or get the course with `rnn-course start`."
        )
    with ThreadPoolExecutor(MAX_CONCURRENT_RUNS) as pool:
        results = list(pool.map(_measure_lesson, lessons))
    # An update of an edited lesson is not a task, unless the student has started it.
    return [
        progress
        for lesson, progress in zip(lessons, results, strict=True)
        if not lesson.is_update or progress.is_started or progress.error
    ]


def find_next_task(lessons: list[LessonProgress]) -> NextTask | None:
    """Return the first open task of the last started lesson, or else of the first lesson.

    Tasks of the full path count only where the student is following it.
    """
    next_task, skipped_lesson = None, None
    for index, lesson in enumerate(lessons):
        omitted = set() if _is_on_full_path(lessons, index) else lesson.full_path_tasks
        names = [name for name in lesson.open_tasks if name not in omitted]
        if names and lesson.selection and (lesson.is_started or next_task is None):
            skipped_lesson = None if lesson.is_started else skipped_lesson
            next_task = NextTask(names[0], lesson.selection.path, skipped_lesson)
        is_skipped = lesson.open_tasks and not (names or lesson.is_started)
        skipped_lesson = lesson.directory if is_skipped else None
    return next_task


def _is_on_full_path(lessons: list[LessonProgress], index: int) -> bool:
    """The student completed the full path before `lessons[index]`, or is attempting it there."""
    earlier = [lesson for lesson in lessons[:index] if lesson.full_path_tasks]
    runs = [(lesson.full_path_tasks, lesson.dry_run) for lesson in earlier]
    if runs and all(run and tasks.isdisjoint(run.unsolved_exercises) for tasks, run in runs):
        return True
    lesson = lessons[index]
    verdicts = lesson.dry_run.verdicts.values() if lesson.dry_run else []
    is_attempted = any(v.answered and v.exercise in lesson.full_path_tasks for v in verdicts)
    return is_attempted and not any(later.is_started for later in lessons[index + 1 :])


def _measure_lesson(lesson: LessonDirectory) -> LessonProgress:
    try:
        lesson.validate_support_files()
        selection = select_notebook(lesson)
        dry_run = grade_saved_notebook(selection.path, lesson.path, use_cache=True)
    except (UserError, OSError) as error:
        return LessonProgress(lesson.path, error=str(error))
    progress = LessonProgress(lesson.path, selection, dry_run, find_full_path_tasks(lesson.cells))
    if is_full_path_lesson(lesson.cells):
        progress.full_path_tasks = {*dry_run.verdicts, *dry_run.unanswered_questions}
    return progress
