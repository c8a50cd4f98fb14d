"""Copying the course to a student's workspace. No edited file is overwritten or deleted."""

from dataclasses import dataclass, field
from pathlib import Path

from autograder.atomic_write import write_atomically
from autograder.errors import UserError
from autograder.student.backups import is_backup, rename_to_backup
from autograder.student.lesson_directory import LessonDirectory
from autograder.student.locations import list_lessons
from autograder.student.manifest import MANIFEST_FILE, Manifest, hash_bytes, read_optional_file
from autograder.student.notebook_lookup import find_copies
from autograder.student.originals import read_files


@dataclass
class CopyResult:
    """`new_versions` maps each edited lesson to the name that its update was copied to."""

    new_versions: dict[str, str] = field(default_factory=dict)
    manifest_backup: Path | None = None  # of a damaged manifest


def copy_course(course: Path, workspace: Path) -> CopyResult:
    """Add the missing files of `course` to `workspace`, and update the unedited lessons."""
    course, workspace = course.resolve(), workspace.resolve()
    if workspace.is_relative_to(course):
        raise UserError(f"{course} is the original. Choose another directory for your copy.")
    manifest, result = Manifest.read(workspace), CopyResult()
    if manifest.is_damaged:
        result.manifest_backup = rename_to_backup(workspace / MANIFEST_FILE)
    manifest.write()  # the searches below recognize a workspace by this file
    lessons = [lesson for lesson in list_lessons(workspace) if not lesson.is_update]
    for entry in sorted(course.glob("[!.]*")):
        if entry.name == "labkit":
            continue
        target = workspace / entry.name
        is_relocated = not target.exists() and any(lesson.name == entry.name for lesson in lessons)
        if new_version := _copy_entry(entry, target, manifest, is_relocated):
            result.new_versions[entry.name] = new_version.name
    manifest.write()
    return result


def _copy_entry(entry: Path, target: Path, manifest: Manifest, is_relocated: bool) -> Path | None:
    """Copy a lesson or a file to `target`. Returns the path of a new version written beside it."""
    originals = read_files(entry)
    files = {target / name: content for name, content in originals.items()}
    if all(_is_current(path, content, manifest) for path, content in files.items()):
        if not is_relocated:
            _add_missing_files(target, files, manifest)
        return None
    if not (is_relocated or any(map(manifest.is_edited, files)) or _has_renamed_notebook(target)):
        for path, content in files.items():
            write_atomically(path, content)
            manifest.record_content(path, content)
        return None
    # A notebook, its checks and its key must match, so the new set gets its own directory.
    version = hash_bytes(b"".join(originals.values()))[:6]
    target = target.with_stem(f"{target.stem}-new-{version}")
    files = {target / name: content for name, content in originals.items()}
    if all(map(manifest.has_entry, files)):
        return None
    _add_missing_files(target, files, manifest)
    return target


def _is_current(path: Path, content: bytes, manifest: Manifest) -> bool:
    """Return whether `path` was copied from the version that has `content`, or is missing."""
    if manifest.has_entry(path):
        return manifest.matches_content(path, content)
    # An edited notebook tells nothing, and the key beside it contains its blank version.
    return path.suffix == ".ipynb" or read_optional_file(path) in (None, content)


def _add_missing_files(target: Path, files: dict[Path, bytes], manifest: Manifest) -> None:
    for path, content in files.items():
        if not (path.exists() or (path.suffix == ".ipynb" and _has_renamed_notebook(target))):
            write_atomically(path, content)
        manifest.record_content(path, content)


def _has_renamed_notebook(directory: Path) -> bool:
    """Return whether the student has the lesson's notebook under another name or elsewhere."""
    lesson = LessonDirectory(directory)
    paths = [copy.path for copy in find_copies(lesson) if copy.is_complete]
    return any(path != lesson.released_path and not is_backup(path) for path in paths)
