"""Who is in which group: from a groups file, a roster, or an earlier `collect`."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.classroom.receipts import Receipt
from autograder.errors import UserError
from autograder.lms.identity import GROUP_KIND, ROSTER_KIND, IdentityRecord, get_kind, get_value
from autograder.lms.platforms import PLAIN
from autograder.lms.platforms.base import Platform
from autograder.lms.platforms.columns import read_id
from autograder.lms.roster import parse_student_row
from autograder.lms.spreadsheet import Row, Table, read_table
from autograder.lms.student_registry import StudentRegistry

GROUP_TITLES = ("group name", "group", "team name", "team", "group code", "group id")
CANVAS_ID_TITLES = ("canvas user id", "canvas id")

MembersByGroup = dict[str, list[str]]  # student ids, by the group's name


@dataclass
class GroupRow:
    """One member of `group`, as the row `number` of a groups file describes them."""

    number: int
    group: str
    identity: IdentityRecord


@dataclass
class GroupsFile:
    """The rows of the groups file at `path` that have a group."""

    path: Path
    rows: list[GroupRow]

    @property
    def group_names(self) -> set[str]:
        """The name of each group."""
        return {row.group for row in self.rows}

    def identify_members(
        self, registry: StudentRegistry, platform: Platform, has_roster: bool
    ) -> MembersByGroup:
        """Find each row's student. Without a roster, an unknown one is added to `registry`."""
        records = [_add_user_id(row.identity, platform) for row in self.rows]
        if not any(
            record.identifiers[-1] in registry.owners for record in records if record.identifiers
        ):
            records = [row.identity for row in self.rows]
        matches = registry.find_matches(records)
        for row, candidates in zip(self.rows, matches, strict=True):
            if len(candidates) > 1:
                raise self._make_error(row, f"could be {' or '.join(sorted(candidates))}")
            if has_roster and not candidates:
                raise self._make_error(row, "is not on the roster")
        unknown = {_get_key(r): r for r, found in zip(records, matches, strict=True) if not found}
        added = dict(zip(unknown, registry.identify(list(unknown.values())), strict=True))
        if added:
            names = ", ".join(map(registry.format_student, added.values()))
            registry.warnings.append(f"New students from {self.path.name}: {names}.")
        first_rows: dict[str, GroupRow] = {}
        members: MembersByGroup = defaultdict(list)
        for row, record, candidates in zip(self.rows, records, matches, strict=True):
            student = candidates.pop() if candidates else added[_get_key(record)]
            if (first := first_rows.setdefault(student, row)) is row:
                members[row.group].append(student)
            elif first.group != row.group:
                raise self._make_error(row, f"is also in {first.group!r}, in row {first.number}")
        return members

    def _make_error(self, row: GroupRow, problem: str) -> UserError:
        name = row.identity.name or row.identity.proposed_id
        return UserError(f"{self.path}, row {row.number}: {name} {problem}.")


def read_groups_file(path: Path) -> GroupsFile:
    """Read a table with one row per student: a group, and an id, email address or name."""
    table = read_table(
        path,
        lambda row, rows_below: (
            row.has_column(*GROUP_TITLES)
            and (PLAIN.is_header(row, rows_below) or row.has_column(*CANVAS_ID_TITLES))
        ),
        f"a column called group, and {PLAIN.header_description}",
    )
    rows = []
    spellings: dict[str, str] = {}
    for row in table.rows:
        if group := " ".join(table.get_cell(row, *GROUP_TITLES).split()):
            group = spellings.setdefault(group.casefold(), group)
            if identity := _parse_member(table, row):
                rows.append(GroupRow(row.number, group, identity))
    return GroupsFile(path, rows)


def list_stored_groups(receipts: dict[str, Receipt], registry: StudentRegistry) -> MembersByGroup:
    """Return the groups that an earlier `collect` of the assignment was given."""
    members: MembersByGroup = defaultdict(list)
    for student, receipt in receipts.items():
        if receipt.group:
            members[registry.students[receipt.group].get_identifier(GROUP_KIND)].append(student)
    return members


def _parse_member(table: Table, row: Row) -> IdentityRecord | None:
    identity = parse_student_row(PLAIN, table, row, "")
    if identity and not identity.identifiers and " " not in (name := identity.name):
        # A column called "student" may hold ids or email addresses.
        identity = IdentityRecord([f"email:{name}" if "@" in name else f"login:{name}"], name)
        identity.name_hint = name
    if user := read_id(table, row, *CANVAS_ID_TITLES):
        identity = identity or IdentityRecord([], f"student-{user}")
        identity.identifiers.insert(0, f"canvas:{user}")
    if identity:  # its id column need not be the roster's
        identity.identifiers = [i for i in identity.identifiers if get_kind(i) != ROSTER_KIND]
    return identity


def _get_key(record: IdentityRecord) -> str:
    return next(iter(record.identifiers), record.normalized_name)


def _add_user_id(identity: IdentityRecord, platform: Platform) -> IdentityRecord:
    """An id may be a login, the LMS's number for the user, or the student's id in the class."""
    logins = [get_value(i) for i in identity.identifiers if get_kind(i) == "login"]
    identifiers = [
        *identity.identifiers,
        *(f"{platform.user_kind}:{login}" for login in logins[:1]),
    ]
    return replace(identity, identifiers=identifiers)
