"""Building course/ from source/ in a checkout."""

import logging
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from traitlets.config import Config

from autograder.atomic_write import write_atomically
from autograder.authoring.keys import generate_public_key
from autograder.authoring.master import Master, filter_graded_lessons, find_lesson_directories
from autograder.authoring.process_pool import run_lesson_tasks
from autograder.authoring.release import configure_release, generate_release, read_released_notebook
from autograder.authoring.support_files import describe_unreleased_files
from autograder.errors import UserError
from autograder.evaluation.key import KEY_FILE
from autograder.installation import list_visible_files
from autograder.serialization import decode_json

logger = logging.getLogger(__name__)


def build_course(checkout: Path, lessons: Sequence[str], dry_run: bool) -> dict[str, list[Path]]:
    """Return the stale files in course/ of each of `lessons`, and update them unless `dry_run`."""
    source, course = checkout / "source", checkout / "course"
    if not (source.is_dir() and course.is_dir()):
        raise UserError(f"{checkout} is not a checkout: it must contain source/ and course/.")
    config = Config({"GenerateAssignment": {"no_database": True}, "SaveCells": {"enabled": False}})
    configure_release(config)
    directories = find_lesson_directories(source, lessons)
    with tempfile.TemporaryDirectory() as scratch:
        release = Path(scratch, "release")
        for directory in directories:
            generate_release(config, checkout, directory, release / directory.name)
            if notice := describe_unreleased_files(directory, release / directory.name):
                logger.warning(notice)
        tasks = {
            directory.name: partial(_write_public_key, directory, release / directory.name, dry_run)
            for directory in filter_graded_lessons(directories)
        }
        list(run_lesson_tasks(tasks))
        stale = {d.name: _find_stale_files(release / d.name, course / d.name) for d in directories}
        if not dry_run:
            for lesson, names in stale.items():
                _synchronize_files(release / lesson, course / lesson, names)
    return stale


def _write_public_key(directory: Path, release_directory: Path, dry_run: bool) -> None:
    key = generate_public_key(Master(directory), read_released_notebook(release_directory))
    key.write(release_directory / KEY_FILE)
    if not dry_run:  # the master's own test cells read this copy
        key.write(directory / KEY_FILE)


def _find_stale_files(generated: Path, committed: Path) -> list[Path]:
    names = sorted({*list_visible_files(generated), *list_visible_files(committed)})
    return [name for name in names if not _is_same_file(generated / name, committed / name)]


def _synchronize_files(generated: Path, committed: Path, names: list[Path]) -> None:
    for name in names:
        if (generated / name).exists():
            write_atomically(committed / name, (generated / name).read_bytes())
        else:
            (committed / name).unlink()


def _is_same_file(generated: Path, committed: Path) -> bool:
    if not (generated.exists() and committed.exists()):
        return False
    new, old = generated.read_bytes(), committed.read_bytes()
    return (
        _is_close(decode_json(new), decode_json(old)) if generated.name == KEY_FILE else new == old
    )


def _is_close(new: Any, old: Any) -> bool:
    """Compare decoded keys, with a tolerance on floats because processors round differently."""
    if type(new) is not type(old):
        return False
    if isinstance(new, dict):
        return list(new) == list(old) and all(_is_close(new[name], old[name]) for name in new)
    if isinstance(new, list):
        return len(new) == len(old) and all(map(_is_close, new, old))
    if isinstance(new, np.ndarray):
        if (new.shape, new.dtype) != (old.shape, old.dtype) or new.dtype.kind != "f":
            return new.dtype == old.dtype and np.array_equal(new, old)
        tolerance = max(1e-9, 100 * float(np.finfo(new.dtype).eps))
        return np.allclose(new, old, rtol=10 * tolerance, atol=tolerance, equal_nan=True)
    return bool(new == old)
