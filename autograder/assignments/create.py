"""Creating a class directory."""

import re
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from autograder.assignments.prepare import prepare_assignments
from autograder.authoring.master import filter_graded_lessons, find_lesson_directories
from autograder.classroom.directory import Classroom, write_format_version
from autograder.classroom.paths import ClassPaths, Step
from autograder.classroom.settings import Grading
from autograder.errors import UserError
from autograder.evaluation.key import KEY_FILE
from autograder.installation import CHECKOUT_DIRECTORY

CONFIG_TEMPLATE = """\
from pathlib import Path

from autograder.config import configure_class

c = get_config()  # noqa: F821
c.CourseDirectory.root = str(Path(__file__).resolve().parent)
c.CourseDirectory.course_id = "{course_id}"
configure_class(c)

# These are the defaults. Uncomment a line to change one.
{settings}"""


def create_class(root: Path, origin: str | None, lessons: Sequence[str]) -> Classroom:
    """Create a class with `lessons` (by default all) from the checkout or git URL `origin`."""
    if root.exists() and (root.is_file() or any(root.iterdir())):
        raise UserError(f"{root} already exists and is not an empty directory. Use another name.")
    with _open_source_directory(origin) as source:
        directories = filter_graded_lessons(find_lesson_directories(source, lessons))
        if not directories:
            raise UserError(f"There is no exercise to grade in {', '.join(lessons) or source}.")
        with _delete_on_error(root):
            return _populate_class(ClassPaths(root), directories)


@contextmanager
def _delete_on_error(root: Path) -> Iterator[None]:
    """Restore `root`, which is empty or absent, if the block raises."""
    missing = [path for path in (root, *root.parents) if not path.exists()]
    try:
        yield
    except BaseException:
        for path in list(root.glob("*")):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for path in missing:
            with suppress(OSError):
                path.rmdir()
        raise


def _populate_class(paths: ClassPaths, lesson_directories: list[Path]) -> Classroom:
    paths.private_root.mkdir(mode=0o700, parents=True)
    paths.root.chmod(0o700)  # on a shared machine, students could otherwise read the masters
    write_format_version(paths)
    paths.seed_file.write_text(f"{1 + secrets.randbits(127)}\n")
    paths.gitignore_file.write_text("# Students' data and the seed stay out of git.\n*\n")
    paths.gradebook_file.touch()  # so that no other class's gradebook is recovered into this one
    paths.config_file.write_text(_format_config(paths.root.resolve().name))
    classroom = Classroom(paths.root)
    for directory in lesson_directories:
        _copy_lesson(directory, classroom.paths.get_source_directory(directory.name))
    classroom.paths.get_step_root(Step.SUBMITTED).mkdir(parents=True)
    prepare_assignments(classroom, classroom.assignments)
    return classroom


def _copy_lesson(source: Path, destination: Path) -> None:
    """`shutil.copytree` would also copy the permissions of a read-only checkout."""
    destination.mkdir(parents=True)
    for path in source.iterdir():
        if not path.name.startswith(".") and path.name not in ("__pycache__", KEY_FILE):
            (_copy_lesson if path.is_dir() else shutil.copyfile)(path, destination / path.name)


def _format_config(directory_name: str) -> str:
    course_id = re.sub(r"[^A-Za-z0-9_-]+", "-", directory_name).strip("-") or "class"
    settings = "".join(
        f"\n# {trait.help}\n# c.Grading.{name} = {trait.default_value!r}\n"
        for name, trait in Grading.class_traits(config=True).items()
    )
    return CONFIG_TEMPLATE.format(course_id=course_id, settings=settings)


@contextmanager
def _open_source_directory(origin: str | None) -> Iterator[Path]:
    checkout = Path(origin).expanduser() if origin else CHECKOUT_DIRECTORY
    if (checkout / "source").is_dir():
        yield checkout / "source"
        return
    if origin is None:
        raise UserError(
            "An installed rnn-course contains no solutions. Pass --from with a checkout or a git "
            "URL that has the masters."
        )
    with tempfile.TemporaryDirectory() as clone:
        command = ["git", "clone", "--quiet", "--depth=1", "--", origin, clone]
        process = subprocess.run(command, capture_output=True, text=True)
        if process.returncode:
            cause = next(iter(process.stderr.splitlines()), "")
            raise UserError(f"{origin} is neither a checkout nor a URL that git can clone. {cause}")
        yield Path(clone) / "source"
