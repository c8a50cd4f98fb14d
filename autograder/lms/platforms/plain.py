"""The fallback without an LMS: one directory or file per student, and a plain roster."""

import re
from collections import defaultdict
from datetime import datetime

from autograder.assignments.prepare import Assignment
from autograder.errors import UserError
from autograder.lms.download import DownloadedFile, PathParts
from autograder.lms.download_context import DownloadContext
from autograder.lms.identity import ROSTER_KIND, IdentityRecord
from autograder.lms.names import format_full_name, normalize_name
from autograder.lms.platforms.base import AttributedFile, Platform, convert_to_upload_id
from autograder.lms.platforms.columns import (
    LAST_NAME_TITLES,
    LOGIN_TITLES,
    NAME_TITLES,
    GradeColumn,
    list_email_columns,
    read_id,
    read_logins,
    read_student_name,
)
from autograder.lms.platforms.labels import (
    DATE,
    extract_label,
    is_generic_label,
    remove_file_suffix,
)
from autograder.lms.platforms.plain_layout import NodeKind, find_owner_paths
from autograder.lms.spreadsheet import Row, Table


class Plain(Platform):
    """Identifies students by the name of their directory or file."""

    name = "plain"
    header_description = "a column called id, name or email"
    user_kind = "login"

    def attribute_files(
        self, files: list[DownloadedFile], context: DownloadContext
    ) -> list[AttributedFile]:
        """Attribute each of `files` to the outermost path component that names a student."""
        kinds = find_owner_paths([file.parts for file in files if file.extracted_path], context)
        labels = _assign_labels([p for p in kinds if kinds[p] is NodeKind.STUDENT], context)
        owner_paths, results = defaultdict(set), []
        for owner_path, owner_label in labels.items():
            owner_paths[owner_label].add(owner_path[:-1])
        for file in files:
            prefixes = (file.parts[:length] for length in range(1, len(file.parts) + 1))
            if not (path := next((prefix for prefix in prefixes if prefix in kinds), ())):
                continue
            label = labels.get(path)
            result = AttributedFile(file, None, file.parts[-1])
            if kinds[path] is NodeKind.UNCERTAIN:
                result.doubt = f"{path[-1]!r} may be one student or several: give --roster"
            elif not label:
                continue
            elif len(owner_paths[label]) > 1:
                result.doubt = f"several directories have a {label!r}: rename or remove one"
            elif context.find_groups(label):
                result.group_label = label
            else:
                identifiers = [f"login:{label}", *[f"email:{label.casefold()}"] * ("@" in label)]
                result.identity = IdentityRecord(identifiers, label, name_hint=label)
            result.upload_id = _parse_upload_id(path[-1])
            result.is_whole_attempt = bool(result.upload_id)
            results.append(result)
        return results

    def is_header(self, row: Row, rows_below: list[Row]) -> bool:
        """Require a column that identifies students."""
        has_id_or_name = row.has_column(*LOGIN_TITLES, *NAME_TITLES, *LAST_NAME_TITLES)
        return has_id_or_name or bool(list_email_columns(row))

    def parse_roster_row(self, table: Table, row: Row, assignment: str) -> IdentityRecord | None:
        """The student's id is the login, the email's local part or the name."""
        name, login = read_student_name(table, row), read_id(table, row, *LOGIN_TITLES)
        proposed_id = login or (self.read_email(table, row) or "").split("@")[0]
        if not (proposed_id or name):
            return None
        proposed_id = proposed_id or normalize_name(format_full_name(name)).replace(" ", "-")
        # Unlike a login, a student has only one of these, so namesakes in two rosters stay apart.
        identifiers = [f"{ROSTER_KIND}:{login}"] if login else []
        return IdentityRecord([*identifiers, *read_logins(table, row)], proposed_id, name)

    def find_grade_column(
        self, table: Table, student_rows: list[Row], assignment: Assignment, title: str | None
    ) -> GradeColumn:
        """A plain list has no column for scores."""
        raise UserError(f"{table.path} is not the grade file of a supported LMS.")


def _assign_labels(paths: list[PathParts], context: DownloadContext) -> dict[PathParts, str]:
    """Shorten "ada_2027_10_15" to "ada", unless that makes two unknown students one."""
    full_names = {path: remove_file_suffix(path[-1]) for path in paths}
    labels = {path: extract_label(path[-1], context) for path in paths}
    spellings = defaultdict(set)
    for path, label in labels.items():
        spellings[label].add(full_names[path])
    for path, full_name in full_names.items():
        label = labels[path]
        if context.is_student_or_group(full_name):
            labels[path] = full_name
        elif context.is_student_or_group(label):
            continue
        elif len(numbers := _find_student_numbers(label, context)) == 1:
            labels[path] = numbers[0]
        elif not normalize_name(label) or (
            full_name != path[-1] and is_generic_label(full_name, context)  # a file's name
        ):
            del labels[path]
        elif len(spellings[label]) > 1:
            labels[path] = full_name
    return labels


def _find_student_numbers(label: str, context: DownloadContext) -> list[str]:
    """A long number from the roster identifies a student wherever it is in the name."""
    return [n for n in re.findall("[0-9]{5,}", label) if context.is_listed(f"login:{n}")]


def _parse_upload_id(part: str) -> int:
    """Only a date that starts with the year has a certain order."""
    if not ((match := DATE.search(part)) and match["year"]):
        return 0
    try:
        year, month, day = map(int, match.groups())
        return convert_to_upload_id(datetime(year, month, day))
    except ValueError:
        return 0
