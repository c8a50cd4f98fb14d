"""Restoring a lesson's blank notebook and support files. Each edited file is kept as a backup."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from autograder.atomic_write import write_atomically
from autograder.errors import UserError
from autograder.evaluation.key import KEY_FILE
from autograder.exercise.spec import CHECKS_FILE
from autograder.installation import PROJECT_PACKAGES
from autograder.student.backups import is_backup, rename_to_backup
from autograder.student.lesson_directory import LessonDirectory, find_installed_lesson
from autograder.student.locations import find_enclosing_workspace
from autograder.student.manifest import Manifest, read_optional_file
from autograder.student.notebook_lookup import find_copies
from autograder.student.originals import Files, read_files, read_handout_files

GRADING_FILES = (KEY_FILE, CHECKS_FILE)  # they must come from the same version of the lesson

# Takes a lesson's code, and returns the package files that its handout carries, by name.
PackageLister = Callable[[str], dict[str, Path]]


@dataclass
class RestoreResult:
    """The files that were written, and those that hold the student's earlier work."""

    notebook: Path | None = None  # None if the notebook was kept
    support_files: list[Path] = field(default_factory=list)
    backups: dict[Path, Path] = field(default_factory=dict)  # by original path
    other_notebooks: list[Path] = field(default_factory=list)
    unrepaired_files: list[Path] = field(default_factory=list)


def restore_lesson(
    lesson: LessonDirectory, keep_notebook: bool, list_package_files: PackageLister
) -> RestoreResult:
    """Repair the support files of `lesson`, and write its blank notebook unless `keep_notebook`."""
    workspace = find_enclosing_workspace(lesson.path)
    manifest, result = Manifest.read(workspace or lesson.path), RestoreResult()
    handout_files = read_handout_files(lesson) if _is_handout(lesson) or not workspace else {}
    originals = handout_files or _read_installed_files(lesson, list_package_files)
    # An instructor's version of a lesson must not be replaced by the installed course's.
    may_upgrade = bool(handout_files) or (workspace is not None and not _is_handout(lesson))
    for name in _select_files_to_replace(lesson, originals, manifest, may_upgrade):
        _replace_file(lesson.path / name, originals[name], manifest, result)
        result.support_files.append(lesson.path / name)
        manifest.record_content(lesson.path / name, originals[name])
    lesson = LessonDirectory(lesson.path)  # its key may have been replaced
    result.unrepaired_files = _list_unusable_files(lesson)
    if not keep_notebook:
        _restore_notebook(lesson, originals, manifest, result)
    if workspace and not (manifest.is_damaged or _is_handout(lesson)):
        manifest.write()
    return result


def _is_handout(lesson: LessonDirectory) -> bool:
    return any((lesson.path / package).is_dir() for package in PROJECT_PACKAGES)


def _read_installed_files(lesson: LessonDirectory, list_package_files: PackageLister) -> Files:
    installed = find_installed_lesson(lesson.name)
    files = read_files(installed) if installed and installed.resolve() != lesson.path else {}
    if _is_handout(lesson) and (files or lesson.has_valid_key):
        # labkit keeps its released names. The modules of autograder cannot mix between versions.
        code = "\n".join(cell.source for cell in lesson.cells if cell.raw["cell_type"] == "code")
        paths = list_package_files(code).items()
        files |= {name: path.read_bytes() for name, path in paths if name.startswith("labkit/")}
    return files


def _select_files_to_replace(
    lesson: LessonDirectory, originals: Files, manifest: Manifest, may_upgrade: bool
) -> list[str]:
    """Return the names of the damaged support files, or of all if that needs another version."""

    def is_original(name: str) -> bool:
        return read_optional_file(lesson.path / name) == originals.get(name)

    def is_damaged(name: str) -> bool:
        path = lesson.path / name
        if manifest.has_entry(path):
            return not manifest.matches_content(path, read_optional_file(path))
        return is_original(KEY_FILE) or path in unusable_files or not read_optional_file(path)

    unusable_files = _list_unusable_files(lesson)
    differing = [n for n in originals if not (n.endswith(".ipynb") or is_original(n))]
    damaged = list(filter(is_damaged, differing))
    damaged_grading_files = [name for name in GRADING_FILES if name in damaged]
    is_same_version = all(
        manifest.matches_content(lesson.path / name, originals[name])
        if manifest.has_entry(lesson.path / name)
        else any(map(is_original, GRADING_FILES))
        for name in damaged_grading_files
    )
    if is_same_version:
        return damaged
    return differing if may_upgrade else [name for name in damaged if name not in GRADING_FILES]


def _list_unusable_files(lesson: LessonDirectory) -> list[Path]:
    validity = {KEY_FILE: lesson.has_valid_key, CHECKS_FILE: lesson.has_valid_checks}
    return [lesson.path / name for name in validity if lesson.is_graded and not validity[name]]


def _restore_notebook(
    lesson: LessonDirectory, originals: Files, manifest: Manifest, result: RestoreResult
) -> None:
    original = next((originals[name] for name in originals if name.endswith(".ipynb")), None)
    if original and read_optional_file(lesson.path / KEY_FILE) == originals.get(KEY_FILE):
        content = original
    elif lesson.has_valid_key:
        text = json.dumps(lesson.key.blank_notebook, indent=1, ensure_ascii=False)
        content = f"{text}\n".encode()
    else:
        raise UserError(
            f"There is no original of {lesson.path} to restore from. Put the handout's zip beside "
            "that directory, and run this again."
        )
    result.notebook = path = lesson.released_path
    _replace_file(path, content, manifest, result)
    if content == original:
        manifest.record_content(path, content)
    paths = (copy.path for copy in find_copies(lesson) if copy.reconstruction.answered_sources)
    result.other_notebooks = [other for other in paths if not is_backup(other)]


def _replace_file(path: Path, content: bytes, manifest: Manifest, result: RestoreResult) -> None:
    if read_optional_file(path) == content:
        return
    if manifest.is_edited(path):
        result.backups[path] = rename_to_backup(path)
    write_atomically(path, content)
