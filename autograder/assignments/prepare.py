"""Keeping an assignment's release, gradebook entry and keys up to date with its master."""

import copy
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from autograder.atomic_write import write_atomically
from autograder.authoring.keys import generate_class_keys
from autograder.authoring.master import AUDIT_FILE, find_master_file
from autograder.authoring.process_pool import run_lesson_tasks
from autograder.authoring.release import generate_release, read_released_notebook
from autograder.authoring.support_files import describe_unreleased_files
from autograder.classroom.directory import Classroom
from autograder.classroom.lesson_history import update_lesson_history
from autograder.classroom.paths import ClassPaths
from autograder.errors import UserError
from autograder.evaluation.key import KEY_FILE
from autograder.gradebook.assignments import read_assignment_names, read_graded_cell_ids
from autograder.gradebook.connection import create_gradebook
from autograder.installation import compute_code_fingerprint, hash_files, list_visible_files

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assignment:
    """An assignment whose release and keys are up to date."""

    classroom: Classroom
    name: str
    source_fingerprint: str
    notebook_stem: str
    preload_modules: list[str]


@contextmanager
def open_assignment(classroom: Classroom, name: str) -> Iterator[Assignment]:
    """Lock the class, and prepare the assignment `name`."""
    with classroom.lock():
        yield prepare_assignments(classroom, [name])[0]


@contextmanager
def open_release(classroom: Classroom, name: str, force: bool = False) -> Iterator[Assignment]:
    """Like `open_assignment`, for publishing: the release has exactly the generated files."""
    paths = classroom.paths
    classroom.require_assignment(name)
    with classroom.lock():
        record = _read_preparation(paths, name)
        is_modified = record and record.get("release") != _hash_release(paths, name)
        if is_modified:
            logger.warning(
                "Regenerating %s, which was modified.", paths.get_release_directory(name)
            )
        if is_modified or force:
            paths.get_preparation_file(name).unlink(missing_ok=True)
        [assignment] = prepare_assignments(classroom, [name])
        directories = paths.get_source_directory(name), paths.get_release_directory(name)
        if notice := describe_unreleased_files(*directories):
            logger.warning(notice)
        yield assignment


def inspect_assignment(classroom: Classroom, name: str) -> Assignment:
    """Describe the current master without preparing it, which suffices to read a status."""
    fingerprint = _compute_source_fingerprint(classroom, name)
    master_file = find_master_file(classroom.paths.get_source_directory(name))
    return Assignment(classroom, name, fingerprint, master_file.stem, preload_modules=[])


def prepare_assignments(classroom: Classroom, names: list[str]) -> list[Assignment]:
    """Regenerate the release and keys of each of `names` whose source or grader code changed."""
    fingerprints = {name: _compute_source_fingerprint(classroom, name) for name in names}
    prepared = {
        name: assignment
        for name in read_assignment_names(classroom) & fingerprints.keys()
        if (assignment := _load_if_current(classroom, name, fingerprints[name]))
    }
    if stale := {name: value for name, value in fingerprints.items() if name not in prepared}:
        logger.debug("Generating the release and keys of %s", ", ".join(stale))
        prepared |= _regenerate_assignments(classroom, stale)
    return [prepared[name] for name in names]


def _compute_source_fingerprint(classroom: Classroom, name: str) -> str:
    """Stored results hold this value, so a change to the formula makes them all stale."""
    classroom.require_assignment(name)
    directory = classroom.paths.get_source_directory(name)
    inputs = [p for p in list_visible_files(directory) if p.name not in (KEY_FILE, AUDIT_FILE)]
    salt = f"{classroom.seed} {classroom.settings.grade_written_answers}"
    return hash_files(directory, (directory / path for path in inputs), salt)


def _read_preparation(paths: ClassPaths, name: str) -> dict[str, Any]:
    """The record is a cache that only the code which wrote it uses, so it needs no migrations."""
    try:
        record = json.loads(paths.get_preparation_file(name).read_bytes())
    except FileNotFoundError, ValueError:
        return {}
    is_usable = isinstance(record, dict) and record.get("code") == compute_code_fingerprint()
    return record if is_usable else {}


def _load_if_current(classroom: Classroom, name: str, fingerprint: str) -> Assignment | None:
    paths = classroom.paths
    record = _read_preparation(paths, name)
    if (record.get("source"), record.get("keys")) != (fingerprint, _hash_keys(paths, name)):
        return None
    return Assignment(classroom, name, fingerprint, record["notebook"], record["modules"])


def _save_preparation(assignment: Assignment) -> None:
    paths, name = assignment.classroom.paths, assignment.name
    record = {
        "source": assignment.source_fingerprint,
        "code": compute_code_fingerprint(),
        "keys": _hash_keys(paths, name),
        "release": _hash_release(paths, name),
        "notebook": assignment.notebook_stem,
        "modules": assignment.preload_modules,
    }
    write_atomically(paths.get_preparation_file(name), json.dumps(record))


def _hash_keys(paths: ClassPaths, name: str) -> str:
    files = [paths.get_hidden_key_file(name), *paths.get_public_key_files(name)]
    return hash_files(paths.root, filter(Path.is_file, files))


def _hash_release(paths: ClassPaths, name: str) -> str:
    directory = paths.get_release_directory(name)
    entries = (path for path in directory.rglob("*") if "__pycache__" not in path.parts)
    # The exchange follows a link to a directory, and `rglob` does not.
    links = sorted(path.name for path in directory.rglob("*") if path.is_symlink())
    return hash_files(directory, filter(Path.is_file, entries), salt=repr(links))


def _require_same_cells(classroom: Classroom, name: str) -> None:
    """nbgrader also rejects added or removed cells, but without naming them."""
    graded_ids = read_graded_cell_ids(classroom, name)
    current_ids = {cell.grade_id for cell in classroom.load_master(name).cells if cell.grade_id}
    if graded_ids and graded_ids != current_ids:
        raise UserError(
            f"{name} has been graded, so cells cannot be added or removed. Revert the cells "
            f"{', '.join(sorted(graded_ids ^ current_ids))}. To drop an exercise, give it 0 points."
        )


def _regenerate_assignments(
    classroom: Classroom, fingerprints: dict[str, str]
) -> dict[str, Assignment]:
    paths = classroom.paths
    create_gradebook(classroom)
    for name in fingerprints:
        _require_same_cells(classroom, name)
    config = copy.deepcopy(classroom.config)
    config.CourseDirectory.db_url = classroom.db_url
    tasks = {}
    for name in fingerprints:
        update_lesson_history(paths, name)  # the keys may be from a release that kept no history
        paths.get_preparation_file(name).unlink(missing_ok=True)
        source, release = paths.get_source_directory(name), paths.get_release_directory(name)
        generate_release(config, paths.root, source, release)
        blank_notebook = read_released_notebook(release)
        tasks[name] = partial(generate_class_keys, source, blank_notebook, classroom.seed)
    assignments = {}
    for name, keys in zip(tasks, run_lesson_tasks(tasks), strict=True):
        for path in paths.get_public_key_files(name):
            keys.public.write(path)
        update_lesson_history(paths, name)
        keys.hidden.write(paths.get_hidden_key_file(name))
        stem = Path(keys.public.notebook_name).stem
        assignments[name] = Assignment(
            classroom, name, fingerprints[name], stem, keys.preload_modules
        )
        _save_preparation(assignments[name])
    return assignments
