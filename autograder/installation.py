"""The locations of the installed packages, and a fingerprint of their code."""

import functools
import hashlib
import importlib.util
from collections.abc import Iterable
from pathlib import Path

PROJECT_PACKAGES = ("autograder", "labkit")
CODE_SUFFIXES = (".py", ".html", ".css")
AUTOGRADER_DIRECTORY = Path(__file__).parent
CHECKOUT_DIRECTORY = AUTOGRADER_DIRECTORY.parent  # has source/ only in an editable install
WHEEL_COURSE_DIRECTORY = AUTOGRADER_DIRECTORY / "course"


def find_package_directories() -> dict[str, Path]:
    """Return the directory of each of `PROJECT_PACKAGES` that can be imported."""
    specs = filter(None, map(importlib.util.find_spec, PROJECT_PACKAGES))
    return {spec.name: Path(spec.origin).parent for spec in specs if spec.origin}


def find_course_directory() -> Path:
    """Return the directory of the students' lessons, in the wheel or in the checkout."""
    is_wheel = WHEEL_COURSE_DIRECTORY.is_dir()
    return WHEEL_COURSE_DIRECTORY if is_wheel else CHECKOUT_DIRECTORY / "course"


def is_hidden_path(relative_path: Path) -> bool:
    """Return whether `relative_path` has a dot file or a bytecode cache among its components."""
    return any(part.startswith((".", "__pycache__")) for part in relative_path.parts)


def list_visible_files(directory: Path) -> list[Path]:
    """List the files below `directory` that are not hidden, as sorted relative paths."""
    paths = (path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
    return sorted(path for path in paths if not is_hidden_path(path))


def hash_files(directory: Path, paths: Iterable[Path], salt: str = "") -> str:
    """Hash `salt`, then the content of each of `paths` and its name relative to `directory`."""
    digest = hashlib.sha256(salt.encode())
    for path in sorted(paths):
        name = path.relative_to(directory)
        digest.update(f"{name}\0".encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


@functools.cache
def compute_code_fingerprint() -> str:
    """Hash the code and templates of `PROJECT_PACKAGES`, so that an upgrade invalidates caches."""
    fingerprint = ""
    for directory in find_package_directories().values():
        paths = (
            path
            for path in directory.rglob("[!.]*")
            if path.suffix in CODE_SUFFIXES and not path.is_relative_to(WHEEL_COURSE_DIRECTORY)
        )
        fingerprint = hash_files(directory, paths, salt=fingerprint)
    return fingerprint
