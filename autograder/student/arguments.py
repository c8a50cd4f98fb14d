"""Resolving the path and lesson arguments of the students' commands."""

from pathlib import Path

from autograder.errors import UserError
from autograder.student import locations
from autograder.student.lesson_directory import LessonDirectory, find_installed_lesson
from autograder.student.notebook_lookup import find_notebook_lesson


def resolve_path_argument(argument: Path) -> Path:
    """Resolve a path in the working directory or the course, or a lesson's id. Raises UserError.

    The released name of a notebook that was renamed resolves to the directory of its lesson.
    """
    course_root = locations.find_current_course()
    candidates = [argument.resolve(), (course_root / argument).resolve()]
    if path := next(filter(Path.exists, candidates), None):
        return path
    for lesson in locations.list_lessons(course_root):
        is_released_path = lesson.has_valid_key and lesson.released_path in candidates
        if is_released_path or lesson.name == str(argument):
            return lesson.path
    raise UserError(f"{argument} does not exist here or in {course_root}.")


def find_path_lesson(path: Path) -> LessonDirectory | None:
    """Return the lesson of the notebook or the directory at the absolute `path`."""
    return find_notebook_lesson(path) if path.is_file() else locations.find_enclosing_lesson(path)


def resolve_lesson_argument(argument: Path | None = None) -> LessonDirectory:
    """Return the lesson of `argument`, by default the working directory. Raises UserError.

    For a lesson that was deleted from the workspace, the directory does not exist.
    """
    try:
        path = resolve_path_argument(argument or Path())
    except UserError:
        workspace = locations.find_workspace()
        if argument and find_installed_lesson(argument.name) and workspace.is_dir():
            return LessonDirectory(workspace / argument.name)
        raise
    if lesson := find_path_lesson(path):
        return lesson
    raise UserError(f"{path} is not in a lesson's directory. Name one as LESSON.")
