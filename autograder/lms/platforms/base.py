"""The interface that each LMS platform implements."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime

from autograder.assignments.prepare import Assignment
from autograder.lms.download import DownloadedFile
from autograder.lms.download_context import DownloadContext
from autograder.lms.identity import IdentityRecord, Student
from autograder.lms.platforms.columns import GradeColumn, read_email
from autograder.lms.spreadsheet import Row, Table

MISSING_GROUP_DOUBT = "{!r} looks like a group: give its members with --groups, or give --roster"
OTHER_NAME_DOUBT = (
    "its number belongs to a student who is not called {!r}: give a current --roster or, for a "
    "group, --groups"
)


@dataclass
class AttributedFile:
    """A downloaded file, and the student or group and the upload that its path identifies."""

    file: DownloadedFile
    identity: IdentityRecord | None  # None if the path names only a group
    original_name: str  # the file's name as the student uploaded it
    platform: str | None = None
    feedback_prefix: str = ""  # the LMS delivers a file whose name starts with this
    is_late: bool = False
    upload_id: int = 0  # increases with the time of the upload; 0 if the platform gives none
    is_whole_attempt: bool = False  # the upload supersedes all earlier ones, whatever their names
    group_label: str | None = None  # the name of a known group, as the path spells it
    group_number: str | None = None  # the LMS's id for that group
    former_identifier: str | None = None  # of the anonymous id that may hold the group's work
    doubt: str | None = None  # why the owner is uncertain, so that the file is not collected
    warning: str | None = None
    depth: int = 0  # the index of the path component that identifies the owner


class Platform(ABC):
    """The file formats of one LMS: its downloads, its roster or grade file, and its feedback."""

    name: str  # stored in upload receipts
    grade_file_name: str  # what the platform calls its grade file
    header_description: str  # the columns that `is_header` looks for
    feedback_instructions: str
    user_kind: str  # the kind of identifier that a groups file's `id` column may hold
    has_distinctive_file_names = True  # False if a student's own file name can match by chance
    has_column_per_assignment = True  # False if a grade file is for one assignment
    accepts_scores_above_maximum = True
    is_linked_by_name = False  # True if its downloads and its grade file share no identifier

    @abstractmethod
    def attribute_files(
        self, files: list[DownloadedFile], context: DownloadContext
    ) -> list[AttributedFile]:
        """Parse the paths of those `files` that this platform may have named."""

    @abstractmethod
    def is_header(self, row: Row, rows_below: list[Row]) -> bool:
        """Return whether `row` is the header of this platform's grade file."""

    @abstractmethod
    def parse_roster_row(self, table: Table, row: Row, assignment: str) -> IdentityRecord | None:
        """Return the student in `row` of a grade file, or None if the row is not a student's."""

    @abstractmethod
    def find_grade_column(
        self, table: Table, student_rows: list[Row], assignment: Assignment, title: str | None
    ) -> GradeColumn:
        """Find the column `title`, or else that of `assignment`. Raises ColumnNotFoundError."""

    def read_email(self, table: Table, row: Row) -> str | None:
        """Return the student's own email address in `row` of a grade file."""
        return read_email(table, row)

    def read_group(self, table: Table, row: Row) -> str | None:
        """Return the group that the student in `row` submits with, if the grade file has it."""
        return None

    def validate_roster(  # noqa: B027
        self, table: Table, assignment: str, listed: set[str], collected: set[str]
    ) -> None:
        """Raise UserError if the `listed` identifiers show that `table` is another assignment's."""

    def make_feedback_prefix(
        self, upload: AttributedFile, member: Student, assignment: str
    ) -> str | None:
        """Return the prefix that delivers feedback on a group's `upload` to `member`, if any."""
        return upload.feedback_prefix if upload.group_label else None


def convert_to_upload_id(time: datetime) -> int:
    """Return an `upload_id` for a platform whose file names have a time, and no upload number."""
    return int(f"{time:%Y%m%d%H%M%S}")
