"""Moodle: the "Download all submissions" zip, and the grading worksheet in any language."""

import re

from autograder.assignments.prepare import Assignment
from autograder.errors import UserError
from autograder.lms.download import DownloadedFile
from autograder.lms.download_context import DownloadContext
from autograder.lms.identity import IdentityRecord, Student, get_kind
from autograder.lms.names import is_group_name, is_same_name, is_similar_name, normalize_name
from autograder.lms.platforms.base import OTHER_NAME_DOUBT, AttributedFile, Platform
from autograder.lms.platforms.columns import (
    EMAIL,
    ColumnNotFoundError,
    GradeColumn,
    read_logins,
    read_student_name,
)
from autograder.lms.spreadsheet import Row, Table, parse_number

# The id is a participant's or a group's, and the two are unrelated. The default group has none.
FILE_NAME = re.compile(
    r"(?P<name>.*?)(?:_(?P<id>[0-9]+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?"
)
ANONYMOUS_NAME = re.compile(r"participant[ 0-9]*")
PARTICIPANT = re.compile(r"(\D{3,})([0-9]+)")  # "Participant 52", in the site's language
GROUP_TITLES = ("Group", "Gruppe", "Groupe", "Grupo", "Gruppo", "Groep")
MIN_WORKSHEET_COLUMNS = 5


class Moodle(Platform):
    """Identifies students by a participant number that differs in each assignment."""

    name = "Moodle"
    grade_file_name = "Moodle grading worksheet"
    header_description = "Moodle's Identifier"
    feedback_instructions = 'In Moodle, use "Upload multiple feedback files in a zip".'
    user_kind = "login"
    has_column_per_assignment = False
    accepts_scores_above_maximum = False

    def attribute_files(
        self, files: list[DownloadedFile], context: DownloadContext
    ) -> list[AttributedFile]:
        """Parse `name_id_assignsubmission_type[_file]`, as a directory or a file name."""
        results = []
        for file in files:
            for depth, part in enumerate(file.parts):
                if match := FILE_NAME.fullmatch(part):
                    results.append(self._attribute_file(file, depth, match, context))
                    break
        return results

    def _attribute_file(
        self, file: DownloadedFile, depth: int, match: re.Match[str], context: DownloadContext
    ) -> AttributedFile:
        name, number = match["name"].replace("_", " "), match["id"] or ""
        original_name = match["file"] if depth == len(file.parts) - 1 else file.parts[-1]
        identity = _make_identity(context.assignment, number, name)
        result = AttributedFile(
            file=file,
            identity=identity,
            original_name=original_name or match[0],
            platform=self.name,
            feedback_prefix=_format_feedback_prefix(name, number),
            depth=depth,
        )
        identifier = identity.identifiers[0]
        known_names, is_listed = context.get_names(identifier), context.is_listed(identifier)
        if is_listed and normalize_name(name) in known_names:
            return result
        if context.find_groups(name):
            result.group_label, result.group_number = name, number
            result.identity = None
        elif is_listed and any(is_same_name(name, known) for known in known_names):
            identity.name = ""  # the worksheet has the name, without an old Moodle's group prefix
        elif not number or is_group_name(name):
            result.doubt = f"{name!r} looks like a group: give the worksheet as --roster"
        elif (identity.name and known_names) and (
            is_listed or not any(is_similar_name(name, known) for known in known_names)
        ):
            result.doubt = OTHER_NAME_DOUBT.format(name)
        return result

    def is_header(self, row: Row, rows_below: list[Row]) -> bool:
        """Recognize an English worksheet by its title, and another by its structure."""
        return row.has_column("Identifier") or (
            any(re.search(r"[)）]\s*$", title) for title in row.cells)  # "Last modified (grade)"
            and len(list(filter(None, row.cells))) >= MIN_WORKSHEET_COLUMNS
            and _find_participant_column(row, rows_below) is not None
            and _find_maximum_column(row, rows_below) is not None
        )

    def parse_roster_row(self, table: Table, row: Row, assignment: str) -> IdentityRecord | None:
        """In a translated worksheet, the name follows the participant number."""
        column = _find_participant_column(table.header, table.rows) or 0
        if not (match := PARTICIPANT.fullmatch(row[column])):
            return None
        is_translated = not table.header.has_column("Identifier")
        name = read_student_name(table, row) or (row[column + 1] if is_translated else "")
        identity = _make_identity(assignment, match[2], name or "Participant")
        identity.identifiers += read_logins(table, row, ("Username", "ID number"))
        return identity

    def read_email(self, table: Table, row: Row) -> str | None:
        """A translated title may be unknown, but the student's details come first in a row."""
        if table.header.has_column("Identifier"):
            return super().read_email(table, row)
        return next(filter(EMAIL.fullmatch, map(str.strip, row.cells)), None)

    def read_group(self, table: Table, row: Row) -> str | None:
        """The worksheet has this column if students submit in groups."""
        return table.get_cell(row, *GROUP_TITLES) or None

    def find_grade_column(
        self, table: Table, student_rows: list[Row], assignment: Assignment, title: str | None
    ) -> GradeColumn:
        """In every language, the grade is the column before the maximum grade."""
        header = table.header
        if header.has_column("Scale"):
            raise UserError("This Moodle assignment is graded on a scale. Set it to use points.")
        maximum = _find_maximum_column(header, student_rows)
        index = header.find_column(title or "Grade")
        if index is None and maximum and not title:
            cells = filter(None, (row[maximum - 1] for row in student_rows))
            index = maximum - 1 if all(parse_number(cell) is not None for cell in cells) else None
        if index is None:
            choices = ", ".join(map(repr, header.cells))
            raise ColumnNotFoundError(f"Name the grade column with --column. There are: {choices}.")
        return GradeColumn(index, next(filter(None, (row[maximum] for row in student_rows)), ""))

    def validate_roster(
        self, table: Table, assignment: str, listed: set[str], collected: set[str]
    ) -> None:
        """With another assignment's participant numbers, scores would go to the wrong students."""
        participants = {i for i in collected if get_kind(i) == f"{assignment}/moodle"}
        if participants and participants.isdisjoint(listed):
            raise UserError(
                f"{table.path} has none of the participant numbers in {assignment}'s download. "
                "Moodle's numbers differ in each assignment: use this one's worksheet. If students "
                "submitted in groups, give it to `collect` as --roster."
            )

    def make_feedback_prefix(
        self, upload: AttributedFile, member: Student, assignment: str
    ) -> str | None:
        """Moodle delivers feedback by participant number, and never by a group's."""
        participant = member.get_identifier(f"{assignment}/moodle")
        return _format_feedback_prefix(member.name, participant) if participant else None


def _format_feedback_prefix(name: str, participant: str) -> str:
    name = re.sub(r"[_/\\]", " ", name or "Participant")  # Moodle splits the path at these
    return f"{name}_{participant}_assignsubmission_file_"


def _make_identity(assignment: str, participant: str, name: str) -> IdentityRecord:
    identifiers, normalized = [f"{assignment}/moodle:{participant}"], normalize_name(name)
    if ANONYMOUS_NAME.fullmatch(normalized):
        return IdentityRecord(identifiers, "participant", id_suffix=participant)
    return IdentityRecord(identifiers, normalized.replace(" ", "-"), name, id_suffix=participant)


def _find_participant_column(header: Row, rows: list[Row]) -> int | None:
    if (index := header.find_column("Identifier")) is not None:
        return index
    first = next(index for index in range(len(header.cells)) if header[index])
    has_participant = rows and PARTICIPANT.fullmatch(rows[0][first])
    return first if has_participant and not PARTICIPANT.fullmatch(header[first]) else None


def _find_maximum_column(header: Row, rows: list[Row]) -> int | None:
    """Find "Maximum grade", or else the last column with the same nonzero number in every row."""
    if (titled_index := header.find_column("Maximum grade")) is not None:
        return titled_index
    participant_column = _find_participant_column(header, rows)
    rows = [row for row in rows if PARTICIPANT.fullmatch(row[participant_column])]
    for index in reversed(range(2, len(header.cells))):
        values = {parse_number(row[index]) for row in rows}
        if len(values) == 1 and values.pop():
            return index
    return None
