"""Generating the student version of a lesson: its notebook, and the files that it needs."""

import json
import shutil
from pathlib import Path
from typing import Any

from autograder.atomic_write import write_atomically
from autograder.authoring.master import find_master_file
from autograder.authoring.support_files import select_support_files
from autograder.errors import UserError
from autograder.notebook.lesson import Notebook

# Not released even if a lesson refers to them. Editors' backups contain solutions.
UNRELEASED_PATTERNS = [
    *(".*", "*.pyc", "__pycache__", "feedback", "*mistakes*.toml*", "*audit*.toml*"),
    *("*~", "#*", "*.bak", "*.orig", "*.ipynb.*"),
]


def configure_release(c: Any) -> None:
    """Add the settings for releasing a lesson to the nbgrader config `c`."""
    c.CourseDirectory.ignore = list(UNRELEASED_PATTERNS)
    c.GenerateAssignment.preprocessors.prepend(["autograder.authoring.preprocessor.TagExperiments"])
    c.GenerateAssignment.preprocessors.append("autograder.authoring.preprocessor.ClearSolutionData")


def generate_release(config: Any, root: Path, directory: Path, release_directory: Path) -> None:
    """Replace `release_directory` with the release of the lesson in `directory`, without its key.

    `root` is nbgrader's course directory. After an error, `release_directory` is unchanged.
    """
    from autograder.authoring.converter import convert_master  # importing nbgrader takes a second

    master_file = find_master_file(directory)
    notebook = convert_master(config, root, master_file)
    names = select_support_files(directory, json.loads(notebook), config.CourseDirectory.ignore)
    files = {Path(master_file.name): notebook} | {n: (directory / n).read_bytes() for n in names}
    # nbgrader removes solutions only from the notebook, not from a copy such as jupytext's.
    if leaks := [name for name, content in files.items() if b"BEGIN SOLUTION" in content]:
        raise UserError(
            f"{directory.name}: {leaks[0]} contains solutions, so it cannot be released."
        )
    if release_directory.exists():
        shutil.rmtree(release_directory)
    for name, content in files.items():
        write_atomically(release_directory / name, content)


def read_released_notebook(release_directory: Path) -> Notebook:
    """Read the notebook that `generate_release` wrote to `release_directory`."""
    return json.loads(next(release_directory.glob("*.ipynb")).read_bytes())
