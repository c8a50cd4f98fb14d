"""Applying the directory settings of `c.CourseDirectory`."""

import itertools
import os
import re
from pathlib import Path

from traitlets.config import Config

from autograder.classroom.paths import CONFIGURABLE_DIRECTORIES, FIXED_DIRECTORIES, ClassPaths
from autograder.errors import UserError

DIRECTORY_STRUCTURE = "{nbgrader_step}/{student_id}/{assignment_id}"
# nbgrader puts a directory's name into glob patterns and regular expressions without escaping it.
DIRECTORY_NAME = re.compile(r"[\w./ -]+")


def parse_layout(root: Path, config: Config) -> ClassPaths:
    """Return the paths of the class at `root`. Raises UserError on an unsupported setting."""
    section = config.CourseDirectory
    if Path(section.get("root", root)).resolve() != root:
        raise UserError(f"c.CourseDirectory.root must be the class, {root}; it is {section.root}.")
    if section.get("directory_structure", DIRECTORY_STRUCTURE) != DIRECTORY_STRUCTURE:
        raise UserError(
            f"c.CourseDirectory.directory_structure must be {DIRECTORY_STRUCTURE!r}; it is "
            f"{section.directory_structure!r}. Remove the setting."
        )
    directories = {
        name: _parse_directory(root, name, section.get(f"{name}_directory", name))
        for name in CONFIGURABLE_DIRECTORIES
    }
    _require_disjoint_directories(directories)
    return ClassPaths(root, directories)


def _parse_directory(root: Path, name: str, value: object) -> Path:
    """Return `value` relative to `root`."""
    setting = f"c.CourseDirectory.{name}_directory is {value!r}"
    if not (isinstance(value, str) and DIRECTORY_NAME.fullmatch(value)):
        raise UserError(f"{setting}. Use a string of letters, digits, spaces and . _ - / only.")
    path = Path(os.path.normpath(root / value))
    if root not in path.parents:  # only the class is closed to other users and to graded code
        raise UserError(f"{setting}. It must be a directory inside the class, {root}.")
    return path.relative_to(root)


def _require_disjoint_directories(directories: dict[str, Path]) -> None:
    """Generating one directory would otherwise delete or publish the files of another."""
    labelled = {f"c.CourseDirectory.{name}_directory": path for name, path in directories.items()}
    labelled |= {f"rnn-course's {name}/": Path(name) for name in FIXED_DIRECTORIES}
    for (label, path), (other_label, other) in itertools.combinations(labelled.items(), 2):
        if path.is_relative_to(other) or other.is_relative_to(path):
            raise UserError(f"{label} is '{path}', which overlaps {other_label}. Change it.")
