"""The layout of a class directory. Other modules only name files inside a lesson or submission."""

import itertools
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from autograder.evaluation.key import KEY_FILE

CONFIG_FILE = "nbgrader_config.py"
# Each has the setting `c.CourseDirectory.<name>_directory`. Only nbgrader uses the last two.
CONFIGURABLE_DIRECTORIES = (
    *("source", "release", "submitted", "autograded", "feedback"),
    *("solution", "source_with_tests"),
)
FIXED_DIRECTORIES = ("private", "replaced", "handouts", "reports", "sheets", "exports")


class Step(Enum):
    """The top-level directories with the layout `<step>/<student>/<assignment>/`."""

    SUBMITTED = "submitted"
    AUTOGRADED = "autograded"
    FEEDBACK = "feedback"
    REPLACED = "replaced"


@dataclass(frozen=True)
class ClassPaths:
    """The layout of the class at `root`: nbgrader's course directory, plus `private/`."""

    root: Path
    # The configured path of any of `CONFIGURABLE_DIRECTORIES`, relative to `root`.
    directories: dict[str, Path] = field(default_factory=dict, hash=False)

    @property
    def is_class(self) -> bool:
        """Whether `init` has created a class at `root`."""
        return self.seed_file.is_file() and self.config_file.is_file()

    @property
    def config_file(self) -> Path:
        """nbgrader's configuration, with the `c.Grading` settings."""
        return self.root / CONFIG_FILE

    @property
    def gitignore_file(self) -> Path:
        """Keeps the class out of an enclosing git repository."""
        return self.root / ".gitignore"

    @property
    def gradebook_file(self) -> Path:
        """The SQLite gradebook, unless `c.CourseDirectory.db_url` names another."""
        return self.root / "gradebook.db"

    @property
    def gradebook_recovery_file(self) -> Path:
        """Records that a gradebook outside the class has been considered for recovery."""
        return self.private_root / "external-gradebook.txt"

    @property
    def gradebook_backup_file(self) -> Path:
        """The gradebook that a recovered one replaced."""
        return self.private_root / "replaced-gradebook.db"

    @property
    def source_root(self) -> Path:
        """The masters, one directory per assignment."""
        return self._get_directory("source")

    @property
    def private_root(self) -> Path:
        """The files that nbgrader does not use, and that no student may read."""
        return self.root / "private"

    @property
    def format_file(self) -> Path:
        """The highest format version that the class has been written with."""
        return self.private_root / "format"

    @property
    def seed_file(self) -> Path:
        """The seed of the hidden cases."""
        return self.private_root / "seed"

    @property
    def lock_file(self) -> Path:
        """Locked by the command that is modifying the class."""
        return self.private_root / "lock"

    @property
    def identities_file(self) -> Path:
        """Each student's LMS identifiers."""
        return self.private_root / "lms" / "people.json"

    @property
    def extraction_directory(self) -> Path:
        """Scratch space for `collect`, on the same file system as the submissions."""
        return self.private_root / "lms" / ".unpacking"

    def get_source_directory(self, assignment: str) -> Path:
        """Return the directory of the master."""
        return self.source_root / assignment

    def get_release_directory(self, assignment: str) -> Path:
        """Return the directory of the student version."""
        return self._get_directory("release") / assignment

    def get_public_key_files(self, assignment: str) -> list[Path]:
        """Return both copies of the public key: beside the master, and in the release."""
        directories = (
            self.get_source_directory(assignment),
            self.get_release_directory(assignment),
        )
        return [directory / KEY_FILE for directory in directories]

    def get_hidden_key_file(self, assignment: str) -> Path:
        """Return the key with the class's hidden cases."""
        return self.private_root / "keys" / assignment / KEY_FILE

    def get_preparation_file(self, assignment: str) -> Path:
        """Return the record of what the release and keys were generated from."""
        return self.private_root / "keys" / assignment / "prepared.json"

    def get_lesson_history_file(self, assignment: str) -> Path:
        """Return the record of every source that the released cells have had."""
        return self.private_root / "history" / f"{assignment}.json"

    def get_result_file(self, student: str, assignment: str) -> Path:
        """Return the stored result of grading one submission."""
        return self.private_root / "results" / assignment / f"{student}.json"

    def get_receipts_file(self, assignment: str) -> Path:
        """Return the record of each student's collected upload."""
        return self.private_root / "lms" / assignment / "receipts.json"

    def get_rejections_file(self, assignment: str) -> Path:
        """Return the list of files that the last `collect` rejected."""
        return self.private_root / "lms" / assignment / "not-placed.txt"

    def get_step_root(self, step: Step) -> Path:
        """Return the directory of `step`, which has one directory per student."""
        return self._get_directory(step.value)

    def get_student_directory(self, step: Step, student: str, assignment: str) -> Path:
        """Return one student's directory for one assignment in `step`."""
        return self.get_step_root(step) / student / assignment

    def find_unused_archive_directory(self, student: str, assignment: str) -> Path:
        """Return the next numbered directory for a submission that is being replaced."""
        parent = self.get_student_directory(Step.REPLACED, student, assignment)
        return next(path for n in itertools.count(1) if not (path := parent / str(n)).exists())

    def get_autograded_file(self, student: str, assignment: str, notebook: str) -> Path:
        """Return the notebook that the formgrader shows. `notebook` has no suffix."""
        return (
            self.get_student_directory(Step.AUTOGRADED, student, assignment) / f"{notebook}.ipynb"
        )

    def get_feedback_file(self, student: str, assignment: str, notebook: str) -> Path:
        """Return the student's feedback page. `notebook` has no suffix."""
        return self.get_student_directory(Step.FEEDBACK, student, assignment) / f"{notebook}.html"

    def get_handout_file(self, assignment: str) -> Path:
        """Return the output of `handout`."""
        return self.root / "handouts" / f"{assignment}.zip"

    def get_report_file(self, assignment: str | None) -> Path:
        """Return the output of `report`, for one assignment or for all."""
        return self.root / "reports" / f"{assignment or 'class'}.html"

    def get_sheet_file(self, assignment: str, question: str) -> Path:
        """Return the default output of `sheet`."""
        return self.root / "sheets" / f"{assignment}-{question}.csv"

    def get_grades_file(self, assignment: str | None, lms_file: Path | None) -> Path:
        """Return the default output of `export`, which is named after `lms_file` if given."""
        name = f"{lms_file.stem}-filled.csv" if lms_file else "grades.csv"
        return self.root / "exports" / (f"{assignment}-{name}" if assignment else name)

    def get_feedback_archive_file(self, assignment: str) -> Path:
        """Return the default output of `return`."""
        return self.root / "exports" / f"{assignment}-feedback.zip"

    def _get_directory(self, name: str) -> Path:
        return self.root / self.directories.get(name, name)
