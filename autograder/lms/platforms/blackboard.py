"""Blackboard Learn: the "Assignment File Download" zip, and the Grade Center's offline file."""

import re
from collections import Counter
from datetime import datetime
from typing import NamedTuple

from autograder.assignments.prepare import Assignment
from autograder.errors import UserError
from autograder.lms.download import DownloadedFile
from autograder.lms.download_context import DownloadContext
from autograder.lms.identity import IdentityRecord
from autograder.lms.names import is_group_name
from autograder.lms.platforms.base import (
    MISSING_GROUP_DOUBT,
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
from autograder.lms.platforms.labels import is_generic_label
from autograder.lms.spreadsheet import Row, Table

# The stem is `<title>_<username or group>`, and both parts can hold underscores.
FILE_NAME = re.compile(
    r"(?P<stem>.+?_.+?)_attempt_(?P<time>[0-9]{4}(?:-[0-9]{2}){5})(?:_(?P<file>.+)|\.txt)"
)
RECEIPT_LINE = re.compile(r"[^:]*:\s*(?P<name>.*?)\s*\((?P<user>[^()]+)\)\s*")  # "Name: A B (ab)"
# "Homework 4 [Total Pts: 24 Score] |501"
ASSIGNMENT_TITLE = re.compile(
    r"(?P<name>.*?)\s*\[[^\[\]:]*:[^\d\[\]]*(?P<points>\d[\d.,]*)\s*(?P<display>[^\[\]]*)\]"
    r"\s*(?:\|(?P<number>\d+))?"
)
OTHER_DISPLAYS = ("letter", "percentage", "text", "complete/incomplete")
USERNAME_TITLES = ("Username", "Benutzername", "Nombre de usuario", "Nom d'utilisateur")


class Attempt(NamedTuple):
    """The component `depth` of the path of `file`, parsed by `FILE_NAME`."""

    file: DownloadedFile
    depth: int
    match: re.Match[str]
    time: datetime


class Blackboard(Platform):
    """Identifies students by their username. Each attempt is a whole submission."""

    name = "Blackboard"
    grade_file_name = "Blackboard Grade Center file"
    header_description = "Blackboard's Username and [Total Pts]"
    feedback_instructions = (
        "Blackboard imports no feedback files: attach each page to the student's attempt."
    )
    user_kind = "blackboard"

    def attribute_files(
        self, files: list[DownloadedFile], context: DownloadContext
    ) -> list[AttributedFile]:
        """Parse `title_user_attempt_time_file`, as the name of the file or of its zip."""
        attempts = list(filter(None, map(_parse_path, files)))
        receipts = {
            attempt.match["stem"]: receipt
            for attempt in attempts
            if not attempt.match["file"]
            and (receipt := RECEIPT_LINE.fullmatch(attempt.file.first_line))
            and attempt.match["stem"].endswith(f"_{receipt['user']}")
        }
        users = _find_users({attempt.match["stem"] for attempt in attempts}, receipts, context)
        results = []
        for file, depth, match, time in attempts:
            user, receipt = users[match["stem"]], receipts.get(match["stem"])
            identity = _make_identity(user, receipt["name"] if receipt else "")
            # Stored, since one file alone does not show where the title ends.
            identity.identifiers.append(f"{context.assignment}/blackboard:{match['stem']}")
            is_last = depth == len(file.parts) - 1
            result = AttributedFile(
                file=file,
                identity=identity,
                original_name=(match["file"] or match[0]) if is_last else file.parts[-1],
                platform=self.name,
                upload_id=convert_to_upload_id(time),
                is_whole_attempt=True,
                depth=depth,
            )
            if context.find_groups(user) and not receipt:
                result.group_label, result.identity = user, None
            elif (" " in user or is_group_name(user)) and not (
                receipt or context.is_known(f"login:{user}")
            ):
                result.doubt = MISSING_GROUP_DOUBT.format(user)
            elif not receipt and _is_split_uncertain(match["stem"], users, context):
                result.doubt = f"the username may be longer than {user!r}: give --roster"
            file.is_ignored = not match["file"]  # Blackboard's receipt
            results.append(result)
        return results

    def is_header(self, row: Row, rows_below: list[Row]) -> bool:
        """Require a username, with an assignment or one of the Grade Center's fixed columns."""
        return row.has_column(*USERNAME_TITLES) and (
            row.has_column("Last Access")
            or any(ASSIGNMENT_TITLE.fullmatch(title.strip()) for title in row.cells)
        )

    def parse_roster_row(self, table: Table, row: Row, assignment: str) -> IdentityRecord | None:
        """Skip the account of an instructor's Student Preview."""
        user = read_id(table, row, *USERNAME_TITLES)
        if not user or user.endswith("_previewuser"):
            return None
        identity = _make_identity(user, read_student_name(table, row))
        identity.identifiers += read_logins(table, row)
        return identity

    def find_grade_column(
        self, table: Table, student_rows: list[Row], assignment: Assignment, title: str | None
    ) -> GradeColumn:
        """`title` is a column's name or its Blackboard number."""
        index = find_assignment_column(table.header, ASSIGNMENT_TITLE, assignment, title)
        match = ASSIGNMENT_TITLE.fullmatch(table.header[index])
        if match and match["display"].casefold() in OTHER_DISPLAYS:
            raise UserError(
                f"{match['name']!r} is displayed as {match['display']}. In Blackboard, set its "
                "primary display to Score, and download the file again."
            )
        return GradeColumn(index, match["points"] if match else "")


def _make_identity(user: str, name: str) -> IdentityRecord:
    identifiers = [f"blackboard:{user}", f"login:{user}"]
    return IdentityRecord(identifiers, user, name, has_permanent_id=True)


def _parse_path(file: DownloadedFile) -> Attempt | None:
    for depth, part in enumerate(file.parts):
        if match := FILE_NAME.fullmatch(part):
            try:
                time = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
            except ValueError:
                return None
            return Attempt(file, depth, match, time)
    return None


def _is_split_uncertain(stem: str, users: dict[str, str], context: DownloadContext) -> bool:
    """In a lone "HW 4_j_smith", nothing shows whether "j" ends the title or starts the user."""
    title = stem.removesuffix(f"_{users[stem]}")
    stems = {*users, *context.list_values(f"{context.assignment}/blackboard")} - {stem}
    if context.is_listed(f"login:{users[stem]}") or any(s.startswith(f"{title}_") for s in stems):
        return False
    _, separator, last_word = title.rpartition("_")
    return bool(separator) and not (last_word.isdigit() or is_generic_label(last_word, context))


def _find_users(
    stems: set[str], receipts: dict[str, re.Match[str]], context: DownloadContext
) -> dict[str, str]:
    """Split each stem after the title that leaves most known users, or else that most share."""
    splits = {
        stem: {stem[: m.start()]: stem[m.end() :] for m in re.finditer("(?<=.)_(?=.)", stem)}
        for stem in stems.union(context.list_values(f"{context.assignment}/blackboard"))
    }
    stem_counts, known_counts = Counter[str](), Counter[str]()
    for stem, users in splits.items():
        for title, user in users.items():
            stem_counts[title] += 1
            if stem in receipts:
                known_counts[title] += int(receipts[stem]["user"] == user)
            elif context.is_listed(f"login:{user}") or context.find_groups(user):
                known_counts[title] += 1

    def compute_rank(title: str) -> tuple[int, int, int]:
        # If "smith" and "j_smith" are both known, "j" is hardly part of the title.
        length = -len(title) if known_counts[title] else len(title)
        return known_counts[title], stem_counts[title], length

    def select_user(stem: str) -> str:
        title = max(splits[stem], key=compute_rank)
        return receipts[stem]["user"] if stem in receipts else splits[stem][title]

    return {stem: select_user(stem) for stem in stems}
