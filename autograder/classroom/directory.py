"""An open class directory."""

import glob
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout
from traitlets.config import Config

from autograder.atomic_write import write_atomically
from autograder.authoring.master import Master, find_lesson_directories
from autograder.classroom.gradebook_location import format_gradebook_url
from autograder.classroom.layout import parse_layout
from autograder.classroom.paths import ClassPaths, Step
from autograder.classroom.settings import parse_settings, read_config
from autograder.classroom.submission import Submission
from autograder.classroom.timestamps import DEFAULT_FORMAT, TimestampParser
from autograder.errors import UserError
from autograder.formats.documents import require_supported_version
from autograder.formats.migrations import FORMAT_VERSION

logger = logging.getLogger(__name__)


class Classroom:
    """The class at `root`. nbgrader's plugins pass the `config` that nbgrader has loaded."""

    def __init__(self, root: Path, config: Config | None = None) -> None:
        self.paths = ClassPaths(root.resolve())
        if not self.paths.is_class:
            raise UserError(
                f"{self.paths.root} is not a class directory. Change to one, or create one with "
                "`rnn-course init`."
            )
        require_supported_version(self.format_version, self.paths.root)
        self.config = read_config(self.paths.config_file) if config is None else config
        self.settings = parse_settings(self.config)
        self.paths = parse_layout(self.paths.root, self.config)
        self._file_lock = FileLock(self.paths.lock_file)

    @property
    def format_version(self) -> int:
        """The highest format version that the class has been written with."""
        return int(self.paths.format_file.read_text())

    @property
    def seed(self) -> int:
        """The seed of the hidden cases."""
        return int(self.paths.seed_file.read_text())

    @property
    def course_id(self) -> str:
        """nbgrader's id for the class."""
        return str(self.config.CourseDirectory.get("course_id", "default_course"))

    @property
    def db_url(self) -> str:
        """The SQLAlchemy URL of the gradebook."""
        return str(self.config.CourseDirectory.get("db_url", format_gradebook_url(self.paths)))

    @cached_property
    def timestamp_parser(self) -> TimestampParser:
        """The parser of submission times."""
        return TimestampParser(
            exchange_zone=self.config.Exchange.get("timezone", "UTC"),
            exchange_format=self.config.Exchange.get("timestamp_format", DEFAULT_FORMAT),
            class_zone=self.settings.time_zone,
        )

    @cached_property
    def assignments(self) -> list[str]:
        """The name of every assignment."""
        return [directory.name for directory in find_lesson_directories(self.paths.source_root)]

    def require_assignment(self, assignment: str) -> None:
        """Raise UserError unless the class has `assignment`."""
        if assignment not in self.assignments:
            directory = self.paths.get_source_directory(assignment)
            if directory in self.paths.source_root.glob("[!.]*/"):  # as the formgrader creates it
                raise UserError(f"{directory} contains no master notebook. Add one.")
            names = ", ".join(self.assignments)
            raise UserError(f"There is no assignment {assignment}. This class has: {names}.")

    def load_master(self, assignment: str) -> Master:
        """Read the master of `assignment`."""
        self.require_assignment(assignment)
        return Master(self.paths.get_source_directory(assignment))

    def get_submission(self, student: str, assignment: str) -> Submission:
        """Return the student's submission, whose directory need not exist."""
        directory = self.paths.get_student_directory(Step.SUBMITTED, student, assignment)
        return Submission(directory, self.timestamp_parser)

    def archive_submission(self, student: str, assignment: str) -> Path | None:
        """Move the student's submission, if there is one, to replaced/, and return its new path."""
        directory = self.paths.get_student_directory(Step.SUBMITTED, student, assignment)
        if not directory.exists():
            return None
        archive = self.paths.find_unused_archive_directory(student, assignment)
        archive.parent.mkdir(parents=True, exist_ok=True)
        return directory.rename(archive)

    def list_students(self, assignment: str) -> list[str]:
        """List the students who have submitted `assignment`."""
        pattern = f"[!.]*/{glob.escape(assignment)}"
        directories = self.paths.get_step_root(Step.SUBMITTED).glob(pattern)
        return sorted(d.parent.name for d in directories if d.parent.name.isprintable())

    def list_submitted_assignments(self, assignment: str | None) -> list[str]:
        """List the assignments that have submissions: of all, or only `assignment`."""
        if assignment:
            self.require_assignment(assignment)
        return list(filter(self.list_students, [assignment] if assignment else self.assignments))

    def find_ignored_submissions(self) -> dict[Path, str]:
        """Return the paths in submitted/ that no command reads, each with the reason."""
        ignored = {}
        for path in sorted(self.paths.get_step_root(Step.SUBMITTED).glob("[!.]*/[!.]*")):
            if not path.parent.name.isprintable():
                ignored[path.parent] = "Its name has unprintable characters; rename it."
            elif path.name not in self.assignments:
                ignored[path] = f"There is no assignment {path.name}."
        default_root = ClassPaths(self.paths.root).get_step_root(Step.SUBMITTED)
        configured_roots = (self.paths.root / path for path in self.paths.directories.values())
        is_configured = any(root.is_relative_to(default_root) for root in configured_roots)
        if not is_configured and any(default_root.glob("*/*")):
            ignored[default_root] = "c.CourseDirectory.submitted_directory names another directory."
        return ignored

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the class's write lock, which is released when the process ends."""
        try:
            self._file_lock.acquire(timeout=0)
        except Timeout:
            logger.warning("Waiting for another command that has locked this class.")
            self._file_lock.acquire()
        try:
            # Documents are written in the current format, which an earlier release must not read.
            if self.format_version < FORMAT_VERSION:
                write_format_version(self.paths)
            yield
        finally:
            self._file_lock.release()


def write_format_version(paths: ClassPaths) -> None:
    """Record that the class may contain documents of the current format version."""
    write_atomically(paths.format_file, f"{FORMAT_VERSION}\n")
