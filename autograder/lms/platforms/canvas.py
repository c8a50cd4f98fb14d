"""Canvas: the "Download Submissions" zip, and the gradebook CSV."""

import re
from collections import Counter, defaultdict

from autograder.assignments.prepare import Assignment
from autograder.errors import UserError
from autograder.lms.download import DownloadedFile
from autograder.lms.download_context import DownloadContext
from autograder.lms.identity import IdentityRecord, Student
from autograder.lms.names import join_words, normalize_name
from autograder.lms.platforms.base import OTHER_NAME_DOUBT, AttributedFile, Platform
from autograder.lms.platforms.canvas_names import CanvasName, parse_path
from autograder.lms.platforms.columns import (
    LOGIN_TITLES,
    GradeColumn,
    find_assignment_column,
    read_id,
    read_logins,
    read_student_name,
)
from autograder.lms.platforms.labels import is_generic_label
from autograder.lms.spreadsheet import Row, Table

ASSIGNMENT_TITLE = re.compile(r"(?P<name>.*?)\s*\((?P<number>\d+)\)")  # "Homework 4 (501)"
TEST_STUDENT_NAMES = ("studenttest", "teststudent")  # the account of Canvas's Student View


class Canvas(Platform):
    """Identifies students by their permanent user id."""

    name = "Canvas"
    grade_file_name = "Canvas gradebook"
    header_description = "Canvas's Student and ID"
    feedback_instructions = (
        'In Canvas, use "Re-Upload Submissions". Canvas shows each page under the name of the '
        "student's own file: tell them to rename it to end in .html."
    )
    user_kind = "canvas"
    has_distinctive_file_names = False

    def attribute_files(
        self, files: list[DownloadedFile], context: DownloadContext
    ) -> list[AttributedFile]:
        """Parse `name[_LATE]_user_attachment_file`, unless most such names only look like it."""
        names = [name for file in files if (name := parse_path(file, context))]
        coincidences = _find_coincidences(names, context)
        notebooks = [name for name in names if name.file.extracted_path] or names
        coincidence_count = len([name for name in notebooks if name.file.parts in coincidences])
        if context.roster_platform not in (None, self.name) or (
            2 * coincidence_count > len(notebooks)
        ):
            return []
        is_certain = 2 * len([name for name in names if name.is_confirmed(context)]) > len(names)
        results = [self._attribute_file(name, context, is_certain) for name in names]
        for result in results:
            result.doubt = coincidences.get(result.file.parts, result.doubt)
        return results

    def _attribute_file(
        self, name: CanvasName, context: DownloadContext, is_certainly_canvas: bool
    ) -> AttributedFile:
        identity = _make_upload_identity(name, context)
        result = AttributedFile(
            file=name.file,
            identity=identity,
            original_name=name.original_name,
            platform=self.name,
            feedback_prefix=name.prefix,
            is_late=name.is_late,
            upload_id=name.attachment,
            doubt=name.doubt,
            depth=name.depth,
        )
        if name.is_anonymous or name.is_confirmed(context):
            return result
        if context.find_groups(name.label):
            result.group_label = name.label
            result.former_identifier = _make_upload_identifier(name, context)
            result.identity = IdentityRecord([name.identifier], "student", id_suffix=name.user)
        elif join_words(name.label) in TEST_STUDENT_NAMES:
            result.doubt = "it is from Canvas's Test Student"
        elif name.is_contradicted(context) and not (
            is_certainly_canvas or context.is_listed(name.identifier)
        ):
            result.doubt = OTHER_NAME_DOUBT.format(name.label)
        elif name.is_contradicted(context) or name.is_group_name:
            identity.name_hint = ""
            result.warning = (
                f"{name.label!r} may be a group, and only user {name.user} gets its score. "
                "Give the members with --groups."
            )
        return result

    def is_header(self, row: Row, rows_below: list[Row]) -> bool:
        """Require an ID and a name, with a section or a numbered assignment."""
        has_assignment = any(re.search(r"\(\d+\)\s*$", title) for title in row.cells)
        has_student = row.has_column("ID") and row.has_column("Student", "LastName")
        return has_student and (row.has_column("Section") or has_assignment)

    def parse_roster_row(self, table: Table, row: Row, assignment: str) -> IdentityRecord | None:
        """Read the user id, which a spreadsheet may have padded or given decimals."""
        user, name = read_id(table, row, "ID"), read_student_name(table, row)
        if not user or join_words(name) in TEST_STUDENT_NAMES:
            return None
        if not (match := re.fullmatch(r"0*([0-9]+)(?:[.,]0+)?", user)):
            raise UserError(
                f"{table.path}, row {row.number}: {user!r} is not a Canvas ID. A spreadsheet may "
                "have changed it: use the file as Canvas exported it."
            )
        logins = read_logins(table, row, tuple(title for title in LOGIN_TITLES if title != "id"))
        return IdentityRecord(
            identifiers=[f"canvas:{match[1]}", *logins],
            proposed_id=f"{join_words(name)[:28]}-{match[1]}",
            name=name,
            has_permanent_id=True,
            alias=_make_alias(assignment, match[1]),
        )

    def find_grade_column(
        self, table: Table, student_rows: list[Row], assignment: Assignment, title: str | None
    ) -> GradeColumn:
        """`title` is a column's title or its Canvas number."""
        index = find_assignment_column(table.header, ASSIGNMENT_TITLE, assignment, title)
        # Rows without an ID hold the points possible, or text such as "Manual Posting".
        cells = (row[index] for row in table.rows if not table.get_cell(row, "ID"))
        return GradeColumn(index, next((cell for cell in cells if re.search(r"\d", cell)), ""))

    def make_feedback_prefix(
        self, upload: AttributedFile, member: Student, assignment: str
    ) -> str | None:
        """Canvas needs the member's own attachment, and takes a number in the name for an id."""
        if not (upload.group_label and (user := member.get_identifier("canvas"))):
            return None
        return f"group-{join_words(upload.group_label)}_{user}_{upload.upload_id}_"


def _make_alias(assignment: str, user: str) -> str:
    """Return the identifier that links a user to the id of their anonymous submission."""
    return f"{assignment}/canvas:{user}"


def _make_upload_identifier(name: CanvasName, context: DownloadContext) -> str:
    """Attachment ids persist when Canvas reveals the names, and so link to the graded work."""
    return f"{context.assignment}/upload:{name.attachment}"


def _make_upload_identity(name: CanvasName, context: DownloadContext) -> IdentityRecord:
    upload = _make_upload_identifier(name, context)
    if name.is_anonymous:
        identifiers = [f"{context.assignment}/anon:{name.user}", *[upload] * bool(name.attachment)]
        return IdentityRecord(identifiers, "anon", id_suffix=name.user)
    alias, is_revealed = _make_alias(context.assignment, name.user), context.is_known(upload)
    return IdentityRecord(
        identifiers=[alias, upload, name.identifier] if is_revealed else [name.identifier],
        proposed_id=name.label,
        name_hint=name.label,
        id_suffix=name.user,
        has_permanent_id=True,
        alias=alias,
        is_revealed=is_revealed,
    )


def _find_coincidences(
    names: list[CanvasName], context: DownloadContext
) -> dict[tuple[str, ...], str]:
    """Return the paths whose numbers cannot be trusted as Canvas's ids, each with the reason."""
    labels, digests = defaultdict(set), defaultdict(set)
    for name in names:
        labels[name.user].add(normalize_name(name.label))
        if name.file.digest and not name.is_in_zip:
            digests[name.attachment].add(name.file.digest)
    # Canvas numbers a repeated file name, so "cs_101_<student number>_gru" is not its doing.
    repetitions = Counter(
        (n.user, n.file.parts[: n.depth], n.original_name) for n in names if not n.is_in_zip
    )
    reasons = {}
    for name in names:
        if name.is_anonymous or name.is_confirmed(context) or context.find_groups(name.label):
            continue
        parent = name.file.parts[name.depth - 1] if name.depth else ""
        if name.has_date:
            reasons[name.file.parts] = "its numbers are a date, and not Canvas's ids"
        elif len(labels[name.user]) > 1:
            reasons[name.file.parts] = f"files with different names have the user id {name.user}"
        elif len(digests[name.attachment]) > 1:
            reasons[name.file.parts] = f"different files have the upload id {name.attachment}"
        elif repetitions[name.user, name.file.parts[: name.depth], name.original_name] > 2:
            reasons[name.file.parts] = f"user {name.user} has many files with one name"
        elif not context.is_listed(name.identifier) and (
            (name.label and not name.is_group_name and is_generic_label(name.label, context))
            or context.is_listed(f"login:{name.attachment}")
            or (parent and context.is_student_or_group(parent))
        ):
            reasons[name.file.parts] = "its name does not start with a student's"
    return reasons
