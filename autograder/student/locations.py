"""Finding the workspace and its lessons from any directory in or above them."""

from collections.abc import Iterator
from pathlib import Path

from autograder.evaluation.key import KEY_FILE
from autograder.exercise.spec import CHECKS_FILE
from autograder.installation import PROJECT_PACKAGES
from autograder.student.lesson_directory import LessonDirectory, find_installed_lesson
from autograder.student.manifest import MANIFEST_FILE

DEFAULT_WORKSPACE = "my-course"
MAX_SEARCH_DEPTH = 4


def find_enclosing_workspace(path: Path) -> Path | None:
    """Return the nearest workspace that is or contains the absolute `path`."""
    return next(filter(_is_workspace, [path, *path.parents]), None)


def find_workspace() -> Path:
    """Return the workspace in or around the working directory, or else where a new one belongs."""
    cwd = Path.cwd()
    default = cwd / DEFAULT_WORKSPACE
    if default.is_dir() and not _is_workspace(cwd):
        return default
    return find_enclosing_workspace(cwd) or default


def find_enclosing_lesson(path: Path) -> LessonDirectory | None:
    """Return the nearest lesson whose directory is or contains the absolute `path`."""
    directory = next(filter(_is_lesson_directory, [path, *path.parents]), None)
    return LessonDirectory(directory) if directory else None


def find_course_root(directory: Path) -> Path:
    """Return the workspace around `directory`, or else the parent of its lesson, or else itself."""
    if workspace := find_enclosing_workspace(directory):
        return workspace
    lesson = find_enclosing_lesson(directory)
    return lesson.path.parent if lesson else directory


def find_current_course() -> Path:
    """Return the directory of the lessons that a command in the working directory refers to."""
    workspace = find_workspace()
    return workspace if workspace.is_dir() else find_course_root(Path.cwd())


def list_lessons(course_root: Path) -> list[LessonDirectory]:
    """Return the lessons in `course_root` in order. In a workspace they may be nested."""
    is_workspace = _is_workspace(course_root)
    directories = walk_directories(course_root) if is_workspace else course_root.glob("[!.]*/")
    lessons = map(LessonDirectory, filter(_is_lesson_directory, directories))
    return sorted(lessons, key=lambda lesson: (lesson.name, lesson.is_update, lesson.path))


def iterate_nearby_lessons(directory: Path) -> Iterator[LessonDirectory]:
    """Yield the lesson around `directory`, then all lessons of its course."""
    if lesson := find_enclosing_lesson(directory):
        yield lesson
    yield from list_lessons(find_course_root(directory))


def find_lesson_by_name(name: str, directory: Path) -> LessonDirectory | None:
    """Return the copy of the lesson `name` that a notebook running in `directory` belongs to."""

    def iterate_candidates() -> Iterator[LessonDirectory]:
        yield from iterate_nearby_lessons(directory)
        # Some editors start the kernel in the opened directory, above the course.
        yield from map(LessonDirectory, filter(_is_lesson_directory, directory.glob(f"*/{name}")))

    return next((c for c in iterate_candidates() if name in (c.path.name, c.name)), None)


def walk_directories(root: Path, max_depth: int = MAX_SEARCH_DEPTH) -> Iterator[Path]:
    """Yield `root` and its subdirectories, except hidden ones, environments and workspaces."""
    yield root
    for child in sorted(root.glob("[!.]*/")) if max_depth else []:
        if not (_has_file(child, "pyvenv.cfg") or _is_workspace(child)):
            yield from walk_directories(child, max_depth - 1)


def _is_workspace(directory: Path) -> bool:
    return directory.name == DEFAULT_WORKSPACE or _has_file(directory, MANIFEST_FILE)


def _is_lesson_directory(directory: Path) -> bool:
    """A lesson may have lost its key or its checks, and a lesson without exercises has neither."""
    support_files = [name for name in (KEY_FILE, CHECKS_FILE) if _has_file(directory, name)]
    is_handout = all(_has_file(directory, package) for package in PROJECT_PACKAGES)
    if support_files == [KEY_FILE, CHECKS_FILE] or is_handout:
        return True
    lesson = LessonDirectory(directory)
    if support_files and (lesson.has_valid_key or lesson.has_valid_checks):
        return True
    is_nested = find_enclosing_workspace(directory) not in (None, directory.parent)
    return bool(directory.name and not is_nested and find_installed_lesson(lesson.name))


def _has_file(directory: Path, name: str) -> bool:
    try:
        return (directory / name).exists()
    except PermissionError:  # raised before Python 3.14
        return False
