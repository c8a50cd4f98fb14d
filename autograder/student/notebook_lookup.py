"""Finding a lesson's notebooks by content, since students rename, copy and move them."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import UserError
from autograder.notebook.reader import SubmittedCell, is_notebook, read_cells
from autograder.notebook.reconstruction import CellMatcher, Reconstruction, reconstruct_notebook
from autograder.student import locations
from autograder.student.backups import is_backup
from autograder.student.lesson_directory import LessonDirectory, find_lesson_names

MAX_CACHED_NOTEBOOKS = 64


@dataclass
class NotebookCopy:
    """A saved notebook of a lesson. `is_complete` means that it has most of the lesson's cells."""

    path: Path
    cells: list[SubmittedCell]
    reconstruction: Reconstruction
    is_complete: bool
    modified_ns: int


@dataclass
class NotebookSelection:
    """The notebook to grade, and notes about the copies that were not selected."""

    path: Path
    notes: list[str]


def find_copies(lesson: LessonDirectory, extra_paths: Iterable[Path] = ()) -> list[NotebookCopy]:
    """Return the notebooks of `lesson` in its directory, its workspace and `extra_paths`.

    Outside a workspace, the parent directory is searched only if the lesson's has no copy.
    """
    workspace = locations.find_enclosing_workspace(lesson.path)
    paths = list_notebooks(locations.walk_directories(lesson.path))
    if workspace and not lesson.is_update:  # it may hold data sets, so other files are not opened
        paths += list_notebooks(locations.walk_directories(workspace), "[!.]*.ipynb")
    copies = _read_copies(lesson, [*paths, *extra_paths])
    if copies or workspace:
        return copies
    return _read_copies(lesson, list_notebooks([lesson.path.parent]))


def list_notebooks(directories: Iterable[Path], pattern: str = "[!.]*") -> list[Path]:
    """Return the notebooks among the files in `directories` that match the glob `pattern`."""
    paths = (path for directory in directories for path in sorted(directory.glob(pattern)))
    return list(filter(_is_notebook_file, paths))


def rank_copy(copy: NotebookCopy) -> tuple[int, ...]:
    """Return a sort key that is greatest for the answered notebook that was saved last."""
    answer_count = len(copy.reconstruction.answered_sources)
    kind = (not is_backup(copy.path), answer_count > 0, copy.is_complete)
    return (*kind, copy.path.suffix == ".ipynb", copy.modified_ns, answer_count)


def select_notebook(lesson: LessonDirectory) -> NotebookSelection:
    """Select the notebook that the student is working in. Raises UserError if there is none."""
    copies, released_path = find_copies(lesson), lesson.released_path
    selected = max(copies, key=rank_copy, default=None)
    advice = f"`rnn-course restore {lesson.path.name}` gives a blank one."
    if released_path.exists() and released_path not in [copy.path for copy in copies]:
        error = describe_unusable_notebook(released_path, lesson)
        if selected is None or is_backup(selected.path):
            raise UserError(f"{error} {advice}")
        notes = [error]
    elif selected is None:
        raise UserError(f"There is no notebook of {lesson.name} in {lesson.path}. {advice}")
    else:
        notes = []
    return NotebookSelection(selected.path, notes + describe_other_copies(lesson, selected, copies))


def describe_unusable_notebook(path: Path, lesson: LessonDirectory) -> str:
    """Return why the file at `path` is not a notebook of `lesson`."""
    try:
        read_cells(path)
    except (UserError, OSError) as error:
        return str(error)
    return f"{path.name} is not a notebook of {lesson.name}."


def describe_other_copies(
    lesson: LessonDirectory, selected: NotebookCopy, copies: list[NotebookCopy]
) -> list[str]:
    """Return a note if other `copies` have different answers. Older backups do not count."""
    names = [
        format_notebook_path(copy.path, lesson)
        for copy in copies
        if copy.reconstruction.answered_sources
        not in ([], selected.reconstruction.answered_sources)
        and not (is_backup(copy.path) and copy.modified_ns <= selected.modified_ns)
    ]
    graded = format_notebook_path(selected.path, lesson)
    return [f"{graded} was graded. Other answers are in {', '.join(names)}."] if names else []


def format_notebook_path(path: Path, lesson: LessonDirectory) -> str:
    """Return `path` relative to the directory of `lesson`, unless it is outside the course."""
    if path.is_relative_to(locations.find_course_root(lesson.path)):
        path = path.relative_to(lesson.path, walk_up=True)
    return str(path)


def find_notebook_lesson(path: Path) -> LessonDirectory:
    """Return the lesson of the notebook at `path`, or else the one whose directory contains it."""
    for directory in (path.parent, locations.find_current_course()):
        for lesson in locations.iterate_nearby_lessons(directory):
            if _read_copies(lesson, [path]):
                return lesson
    if enclosing_lesson := locations.find_enclosing_lesson(path):
        return enclosing_lesson
    read_cells(path)  # raises the cause if it is not a notebook
    raise UserError(f"No lesson here matches {path.name}. Put it in its lesson's directory.")


def _is_notebook_file(path: Path) -> bool:
    try:
        return path.is_file() and is_notebook(path.name, lambda: path.open("rb"))
    except OSError:
        return False


def _read_copies(lesson: LessonDirectory, paths: list[Path]) -> list[NotebookCopy]:
    try:
        matcher = CellMatcher(lesson.cells)
    except UserError:  # without the released cells, no file can be recognized
        return []
    copies = (_read_copy(lesson, matcher, path) for path in dict.fromkeys(paths))
    return list(filter(None, copies))


def _read_copy(lesson: LessonDirectory, matcher: CellMatcher, path: Path) -> NotebookCopy | None:
    try:
        status = path.stat()
        cells = _read_cached_cells(path, status.st_mtime_ns, status.st_size)
    except (UserError, OSError):
        return None
    names = find_lesson_names(cell.source for cell in cells if cell.is_code)
    if names and lesson.name not in names:
        return None
    is_complete = 2 * len(set(matcher.align(cells).lesson_indices.values())) > len(lesson.cells)
    if not path.is_relative_to(lesson.path):
        owner = locations.find_enclosing_lesson(path.parent)
        if not (names or is_complete) or (owner and owner.name == lesson.name):
            return None
    reconstruction = reconstruct_notebook(matcher, cells)
    if not (is_complete or reconstruction.matches_lesson):
        return None
    return NotebookCopy(path, cells, reconstruction, is_complete, status.st_mtime_ns)


@functools.lru_cache(MAX_CACHED_NOTEBOOKS)
def _read_cached_cells(path: Path, _modified_ns: int, _size: int) -> list[SubmittedCell]:
    """Every lesson searches the whole workspace, so each version of a file is parsed once."""
    return read_cells(path)
