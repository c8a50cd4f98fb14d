"""A list of students: an LMS's grade file, or a plain spreadsheet."""

from dataclasses import dataclass
from pathlib import Path

from autograder.errors import UserError
from autograder.lms.identity import IdentityRecord
from autograder.lms.names import is_same_name
from autograder.lms.platforms import PLAIN, PLATFORMS
from autograder.lms.platforms.base import Platform
from autograder.lms.spreadsheet import Row, Table, read_table


@dataclass
class RosterEntry:
    """One student, the `rows` that list them, and the group that they submit with."""

    rows: list[Row]
    identity: IdentityRecord
    group: str | None


@dataclass
class Roster:
    """A table of students, in the format of `platform`."""

    table: Table
    platform: Platform

    def parse_entries(self, assignment: str) -> list[RosterEntry]:
        """Parse the students' rows. Rows with the same first identifier are one student's."""
        entries: dict[str | int, RosterEntry] = {}
        for row in self.table.rows:
            if not (identity := parse_student_row(self.platform, self.table, row, assignment)):
                continue
            new_entry = RosterEntry([], identity, self.platform.read_group(self.table, row))
            entry = entries.setdefault(next(iter(identity.identifiers), row.number), new_entry)
            if not is_same_name(entry.identity.name, identity.name):
                raise UserError(
                    f"{self.table.path}: rows {entry.rows[0].number} and {row.number} give one id "
                    f"to {entry.identity.name!r} and {identity.name!r}."
                )
            entry.rows.append(row)
        if not entries:
            raise UserError(f"{self.table.path} lists no students below its header.")
        add_email_logins([entry.identity for entry in entries.values()])
        return list(entries.values())

    def validate(self, entries: list[RosterEntry], assignment: str, collected: set[str]) -> None:
        """Raise UserError if `entries` do not belong with the `collected` identifiers."""
        listed = {identifier for entry in entries for identifier in entry.identity.identifiers}
        self.platform.validate_roster(self.table, assignment, listed, collected)


def parse_student_row(
    platform: Platform, table: Table, row: Row, assignment: str
) -> IdentityRecord | None:
    """Return the student in `row`, with their email address."""
    identity = platform.parse_roster_row(table, row, assignment)
    if identity and (email := platform.read_email(table, row)):
        identity.identifiers.append(f"email:{email.casefold()}")
    return identity


def add_email_logins(records: list[IdentityRecord]) -> None:
    """Add each address's local part as a login, unless it is another student's."""
    logins = {identifier.casefold() for record in records for identifier in record.identifiers}
    for record in records:
        emails = [i.removeprefix("email:") for i in record.identifiers if i.startswith("email:")]
        new_logins = (f"login:{email.split('@')[0]}" for email in emails)
        record.identifiers += [login for login in new_logins if login not in logins]


def read_roster(path: Path) -> Roster:
    """Read the spreadsheet at `path`, and detect its platform from the header."""
    descriptions = ", ".join(platform.header_description for platform in PLATFORMS.values())
    table = read_table(
        path,
        lambda row, rows_below: bool(_detect_platform(row, rows_below)),
        f"{descriptions}, or {PLAIN.header_description}",
    )
    return Roster(table, _detect_platform(table.header, table.rows) or PLAIN)


def _detect_platform(header: Row, rows: list[Row]) -> Platform | None:
    return next((p for p in (*PLATFORMS.values(), PLAIN) if p.is_header(header, rows)), None)
