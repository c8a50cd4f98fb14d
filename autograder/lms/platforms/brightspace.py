"""D2L Brightspace: an assignment's download, and the Grades export."""

import re
from collections import defaultdict

from dateutil import parser

from autograder.assignments.prepare import Assignment
from autograder.lms.download import DownloadedFile
from autograder.lms.download_context import DownloadContext
from autograder.lms.identity import IdentityRecord
from autograder.lms.names import is_group_name, is_similar_name, normalize_name
from autograder.lms.platforms.base import (
    MISSING_GROUP_DOUBT,
    OTHER_NAME_DOUBT,
    AttributedFile,
    Platform,
    convert_to_upload_id,
)
from autograder.lms.platforms.columns import (
    GradeColumn,
    find_assignment_column,
    read_id,
    read_logins,
    read_student_name,
)
from autograder.lms.spreadsheet import Row, Table

# "10001-500001 - Ada Sample - Jan 30, 2027 1022 AM". The site's locale spells the date.
FILE_NAME = re.compile(
    r"(?P<prefix>(?P<user>[0-9]+)-[0-9]+ - (?P<label>.+?) ?- "
    r"(?P<date>(?:[^\W\d]+\.? [0-9]{1,2},?|[0-9]{1,2}\.? [^\d-]+?) [0-9]{4}),? "
    r"(?P<hour>[0-9]{1,2})(?:[:_.]| h )?(?P<minute>[0-9]{2})(?P<period>\s?[AaPp]\.?[Mm]\.?)?)"
    r"(?: - (?P<file>.+)|\.zip)?"
)
# "Homework 4 Points Grade <Numeric MaxPoints:24 Weight:10>"
ASSIGNMENT_TITLE = re.compile(r"(?P<name>.*?)\s*Points Grade\s*(?:<.*>)?", re.IGNORECASE)
END_TITLE = "End-of-Line Indicator"
KEY_KINDS = {"Username": "brightspace-username", "OrgDefinedId": "brightspace-org"}


class Brightspace(Platform):
    """Its downloads have a permanent user id that its grade file lacks, so names link the two."""

    name = "Brightspace"
    grade_file_name = "Brightspace grades export"
    header_description = "Brightspace's End-of-Line Indicator"
    feedback_instructions = 'In Brightspace, use "Add Feedback Files".'
    user_kind = "brightspace"
    is_linked_by_name = True

    def attribute_files(
        self, files: list[DownloadedFile], context: DownloadContext
    ) -> list[AttributedFile]:
        """Parse `user-assignment - name - time[ - file]`, as a directory or a file name."""
        results, uploads = [], defaultdict(list)
        for file in files:
            for depth, part in enumerate(file.parts):
                if match := FILE_NAME.fullmatch(part):
                    results.append(self._attribute_file(file, depth, match, context))
                    uploads[match["user"]].append(results[-1])
                    break
        for user_files in uploads.values():
            has_several_uploads = len({result.feedback_prefix for result in user_files}) > 1
            if has_several_uploads and not all(result.upload_id for result in user_files):
                for result in user_files:
                    result.doubt = "its date is not in English: remove the earlier uploads"
        return results

    def _attribute_file(
        self, file: DownloadedFile, depth: int, match: re.Match[str], context: DownloadContext
    ) -> AttributedFile:
        label, identity = match["label"], _make_identity(match["user"], match["label"], context)
        is_last = depth == len(file.parts) - 1
        result = AttributedFile(
            file=file,
            identity=identity,
            original_name=(match["file"] or match[0]) if is_last else file.parts[-1],
            platform=self.name,
            feedback_prefix=f"{match['prefix']} - ",
            upload_id=_parse_upload_id(match),
            is_whole_attempt=True,
            depth=depth,
        )
        known_names = context.get_names(identity.identifiers[0])
        # The submitter's name may follow a group's.
        if group := next(filter(context.find_groups, (label, label.rpartition(" - ")[0])), None):
            result.group_label, result.group_number, result.identity = group, match["user"], None
        elif " - " in identity.name or (
            is_group_name(label) and not context.is_student_or_group(label)
        ):
            result.doubt = MISSING_GROUP_DOUBT.format(label)
        elif known_names and not (
            any(is_similar_name(identity.name, name) for name in known_names)
            or context.is_student_or_group(identity.name)
        ):
            result.doubt = OTHER_NAME_DOUBT.format(label)
        return result

    def is_header(self, row: Row, rows_below: list[Row]) -> bool:
        """Require a key column, with the last column or an assignment."""
        return row.has_column(*KEY_KINDS) and (
            row.has_column(END_TITLE)
            or any(ASSIGNMENT_TITLE.fullmatch(title.strip()) for title in row.cells)
        )

    def parse_roster_row(self, table: Table, row: Row, assignment: str) -> IdentityRecord | None:
        """An export has either of the key columns, or both."""
        keys = {kind: read_id(table, row, title) for title, kind in KEY_KINDS.items()}
        if not (identifiers := [f"{kind}:{value}" for kind, value in keys.items() if value]):
            return None
        proposed_id, name = next(filter(None, keys.values())), read_student_name(table, row)
        if table.header.has_column(END_TITLE) and not (name or table.get_cell(row, END_TITLE)):
            return None  # a row that someone added, such as a total
        identifiers += read_logins(table, row)
        return IdentityRecord(identifiers, proposed_id, name, has_permanent_id=True)

    def find_grade_column(
        self, table: Table, student_rows: list[Row], assignment: Assignment, title: str | None
    ) -> GradeColumn:
        """`title` is a grade item's name."""
        index = find_assignment_column(table.header, ASSIGNMENT_TITLE, assignment, title)
        match = re.search(r"MaxPoints:([^\s>]+)", table.header[index], re.IGNORECASE)
        return GradeColumn(index, match[1] if match else "")


def _make_identity(user: str, label: str, context: DownloadContext) -> IdentityRecord:
    """Some sites put the username before the name."""
    identifiers, name = [f"brightspace:{user}"], label
    login, _, rest = label.partition(" ")
    if re.search(r"\S \S", rest) and not context.is_student_or_group(label):
        has_separator = rest.startswith("- ")
        is_login = any(is_similar_name(rest, n) for n in context.get_names(f"login:{login}"))
        if is_login or (re.search("[0-9]", login) and not has_separator):
            identifiers, name = [*identifiers, f"login:{login}"], rest.removeprefix("- ")
    proposed_id = normalize_name(name).replace(" ", "-")
    return IdentityRecord(identifiers, proposed_id, name, id_suffix=user, has_permanent_id=True)


def _parse_upload_id(match: re.Match[str]) -> int:
    period = (match["period"] or "").replace(".", "").strip()
    try:
        time = parser.parse(f"{match['date']} {match['hour']}:{match['minute']} {period}")
    except ValueError:
        return 0
    return convert_to_upload_id(time)
