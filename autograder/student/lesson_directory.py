"""A student's copy of one lesson, whose files may be renamed, missing or damaged."""

import json
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from autograder.errors import UserError
from autograder.evaluation.key import KEY_FILE, LessonKey
from autograder.exercise.spec import CHECKS_FILE
from autograder.formats.documents import UnreadableDocumentError
from autograder.installation import find_course_directory
from autograder.notebook.code_analysis import analyze_code
from autograder.notebook.lesson import LessonCell, parse_lesson
from autograder.student.manifest import MALFORMED_DOCUMENT_ERRORS

NEW_VERSION_SUFFIX = re.compile(r"-new-[0-9a-f]{6}$")  # as `copy_course` names a lesson's update
CHECKER_CALL = re.compile(r"""^\w+ *= *Checker\(\s*["']([^"']+)["']\s*\)""", re.MULTILINE)


class SupportFileError(UserError):
    """A lesson's key or checks are missing or damaged."""

    def __init__(self, path: Path) -> None:
        lesson = path.parent.name
        advice = (
            "For a master, `rnn-course build` generates the key."
            if path.parent.parent.name == "source"
            else f"Run `rnn-course restore {lesson} --keep-notebook`, or copy the file from the "
            "handout's zip."
        )
        state = "damaged" if path.exists() else "missing"
        super().__init__(f"{lesson}/{path.name} is {state}. {advice}")


class LessonDirectory:
    """The lesson at the absolute `path`. Each file is read once, on first use."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def name(self) -> str:
        """The lesson's id, which differs from the directory's name after a rename or an update."""
        names = find_lesson_names(c.source for c in self.cells) if self.has_valid_key else []
        return names[0] if names else NEW_VERSION_SUFFIX.sub("", self.path.name)

    @property
    def is_update(self) -> bool:
        """Whether this is the new version of a lesson that the student had edited."""
        return bool(NEW_VERSION_SUFFIX.search(self.path.name))

    @property
    def is_graded(self) -> bool:
        """Whether the lesson has exercises, and so needs a key and checks."""
        installed = find_installed_lesson(self.name)
        return self.has_valid_key or installed is None or (installed / KEY_FILE).exists()

    @cached_property
    def key(self) -> LessonKey:
        """The public key. Raises UserError."""
        try:
            key = LessonKey.read(self.path / KEY_FILE)
            if parse_lesson(key.blank_notebook) and Path(key.notebook_name).name:
                return key
        except (UnreadableDocumentError, OSError, *MALFORMED_DOCUMENT_ERRORS):
            pass
        raise SupportFileError(self.path / KEY_FILE)

    @property
    def has_valid_key(self) -> bool:
        """Whether the key can be read."""
        try:
            return bool(self.key)
        except UserError:
            return False

    @property
    def has_valid_checks(self) -> bool:
        """Whether checks.py parses and defines `EXERCISES`."""
        try:
            source = (self.path / CHECKS_FILE).read_text("utf-8")
        except (OSError, ValueError):
            return False
        return "EXERCISES" in analyze_code(source).definitions

    @cached_property
    def cells(self) -> list[LessonCell]:
        """The cells as released: from the key, or else from the installed course."""
        if self.has_valid_key:
            return parse_lesson(self.key.blank_notebook)
        return parse_lesson(json.loads(self._find_installed_notebook().read_bytes()))

    @property
    def released_path(self) -> Path:
        """The path that the notebook was released under. The file may not exist."""
        name = self.key.notebook_name if self.has_valid_key else self._find_installed_notebook()
        return self.path / Path(name).name

    def validate_support_files(self) -> None:
        """Raise UserError unless the key and the checks are usable."""
        if self.key and not self.has_valid_checks:
            raise SupportFileError(self.path / CHECKS_FILE)

    def _find_installed_notebook(self) -> Path:
        if installed := find_installed_lesson(self.name):
            return min(installed.glob("*.ipynb"))
        raise SupportFileError(self.path / KEY_FILE)


def find_lesson_names(sources: Iterable[str]) -> list[str]:
    """Return the argument of each `Checker(...)` call in the cell `sources`."""
    return [name for source in sources for name in CHECKER_CALL.findall(source)]


def find_installed_lesson(name: str) -> Path | None:
    """Return the directory of the lesson `name` in the installed course. A handout has none."""
    directory = find_course_directory() / name
    return directory if any(directory.glob("*.ipynb")) else None
