"""Reading the original files of a lesson, from the installed course or from a handout's zip."""

import json
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath

from autograder.errors import UserError
from autograder.evaluation.key import KEY_FILE
from autograder.installation import is_hidden_path
from autograder.notebook.lesson import Role, filter_by_role, parse_lesson
from autograder.student.lesson_directory import LessonDirectory
from autograder.student.manifest import MALFORMED_DOCUMENT_ERRORS, read_optional_file

Files = dict[str, bytes]  # contents by relative POSIX path
STUB_STATEMENT = "raise NotImplementedError()"


def read_files(entry: Path) -> Files:
    """Read the files in the directory `entry`. If `entry` is a file, its name is "."."""
    return {
        path.relative_to(entry).as_posix(): path.read_bytes()
        for path in [entry, *entry.rglob("[!.]*")]
        if path.is_file() and not is_hidden_path(path.relative_to(entry))
    }


def read_handout_files(lesson: LessonDirectory) -> Files:
    """Read the newest handout zip of `lesson` in or beside its directory. Empty if none matches."""
    paths = [*lesson.path.glob("*.zip"), *lesson.path.parent.glob("*.zip")]
    key_content = read_optional_file(lesson.path / KEY_FILE) if lesson.has_valid_key else None
    for path in sorted(filter(Path.is_file, paths), key=lambda p: p.stat().st_mtime, reverse=True):
        errors = (OSError, RuntimeError, UserError, zipfile.BadZipFile, zlib.error)
        with suppress(*errors, *MALFORMED_DOCUMENT_ERRORS):
            files = _read_zip_directory(path, {lesson.name, lesson.path.name})
            if key_content in (None, files[KEY_FILE]) and _is_unanswered(files):
                return files
    return {}


def _read_zip_directory(path: Path, directory_names: set[str]) -> Files:
    with zipfile.ZipFile(path) as archive:
        entries = {PurePosixPath(i.filename): i for i in archive.infolist() if not i.is_dir()}
        return {
            "/".join(name.parts[1:]): archive.read(entry)
            for name, entry in entries.items()
            if name.parts[0] in directory_names and not is_hidden_path(Path(name))
        }


def _is_unanswered(files: Files) -> bool:
    """Distinguish the handout from a zip that the student made of their own work."""
    [name] = (name for name in files if name.endswith(".ipynb"))
    answers = filter_by_role(parse_lesson(json.loads(files[name])), Role.ANSWER)
    return all(STUB_STATEMENT in cell.source for cell in answers)
