"""The columns that the platforms' rosters and grade files have in common."""

import re
from dataclasses import dataclass

from autograder.assignments.prepare import Assignment
from autograder.errors import UserError
from autograder.lms.names import join_words, normalize_name
from autograder.lms.spreadsheet import Row, Table

LOGIN_TITLES = (
    *("student id", "id", "username", "login", "login id", "student number", "netid"),
    *("SIS Login ID", "SIS User ID", "ID number", "OrgDefinedId"),
)
NAME_TITLES = ("name", "full name", "student name", "student")
FIRST_NAME_TITLES = ("first name", "given name")
LAST_NAME_TITLES = ("last name", "surname", "family name")
# Not any title with "email" in it: "Advisor email" is another person's.
EMAIL_TITLE = re.compile(
    "(students?|primary|preferred|campus|university|school|institutional|official|adresse)*"
    "(e?mail|courriel|correo(electrónico)?)(address|adresse?|id)?"
)
EMAIL = re.compile(r"[^@\s]+@[^@\s]+")
ROUNDED_NUMBER = re.compile(r"[0-9]([.,][0-9]+)?E\+[0-9]+", re.IGNORECASE)


@dataclass
class GradeColumn:
    """The column of a grade file to fill, and its points possible as written there."""

    index: int
    points_possible: str


class ColumnNotFoundError(UserError):
    """A grade file has no single column for the assignment."""


def read_student_name(table: Table, row: Row) -> str:
    """Return the name in `row`, from one column or from separate first and last names."""
    first, last = table.get_cell(row, *FIRST_NAME_TITLES), table.get_cell(row, *LAST_NAME_TITLES)
    if first and last:
        return f"{last}, {first}"
    return table.get_cell(row, *NAME_TITLES) or last or first


def read_id(table: Table, row: Row, *titles: str) -> str:
    """Return the id in the first of the columns `titles`. Raises UserError if it lost digits."""
    value = table.get_cell(row, *titles).removeprefix("#")  # Brightspace's guard against rounding
    if ROUNDED_NUMBER.fullmatch(value):
        raise UserError(
            f"{table.path}, row {row.number}: a spreadsheet has rounded the id to {value}. Export "
            "the file again, and use it as it is or format the ids as text."
        )
    return value


def read_logins(table: Table, row: Row, titles: tuple[str, ...] = LOGIN_TITLES) -> list[str]:
    """Return an identifier for each of the columns `titles` that has an intact value."""
    values = (table.get_cell(row, title).removeprefix("#") for title in titles)
    return [f"login:{value}" for value in values if value and not ROUNDED_NUMBER.fullmatch(value)]


def list_email_columns(header: Row) -> list[int]:
    """List the indices of the columns whose titles mean the student's email address."""
    return [i for i, title in enumerate(header.cells) if EMAIL_TITLE.fullmatch(join_words(title))]


def read_email(table: Table, row: Row) -> str | None:
    """Return the address in an email column, or else a login that is an address."""
    cells = [row[index] for index in list_email_columns(table.header)]
    cells += [table.get_cell(row, title) for title in LOGIN_TITLES]
    return next(filter(EMAIL.fullmatch, cells), None)


def find_assignment_column(
    header: Row, pattern: re.Pattern[str], assignment: Assignment, title: str | None
) -> int:
    """Return the index of the column `title`, or else the one named after `assignment`.

    `pattern` matches an assignment's column, with its `name` and optionally the LMS's `number`. The
    rules are tried in order of precision, and the first that matches must match only one column.
    """
    all_titles = {index: normalize_name(header[index]) for index in range(len(header.cells))}
    matches = {i: match.groupdict() for i in all_titles if (match := pattern.fullmatch(header[i]))}
    if title:
        name = normalize_name(title)
        rule_matches = [
            [i for i, m in matches.items() if name in (normalize_name(m["name"]), m.get("number"))],
            [i for i, text in all_titles.items() if text == name],
        ]
    else:
        titles = {i: normalize_name(match["name"]) for i, match in matches.items()} or all_titles
        names = [normalize_name(assignment.name), normalize_name(assignment.notebook_stem)]
        rule_matches = [[i for i, text in titles.items() if text == name] for name in names]
        rule_matches += [[i for i, t in titles.items() if f" {n} " in f" {t} "] for n in names]
    indices = next(filter(None, rule_matches), [])
    if len(indices) != 1:
        choices = ", ".join(repr(header[index]) for index in indices or matches) or "none"
        raise ColumnNotFoundError(
            f"{'Several columns match' if indices else 'No column matches'} "
            f"{title or assignment.name}. Name one with --column. There are: {choices}."
        )
    return indices[0]
