"""Student identifiers.

An identifier is "kind:value". `canvas:1001`, `email:…`, `login:…` and `name:…` hold for the whole
term. A kind that starts with an assignment, as in `04-gru/moodle:52`, holds for that one. Each
platform defines its own kinds.
"""

import re
from dataclasses import dataclass, field

from autograder.lms.names import format_full_name, normalize_name

REPEATABLE_KINDS = ("login", "name", "upload")  # a student has at most one of any other kind
GROUP_KIND = "group"
ROSTER_KIND = "roster"  # the id in a plain roster


def get_kind(identifier: str) -> str:
    """Return the part of `identifier` before the colon, with its assignment if it has one."""
    return identifier.partition(":")[0]


def get_value(identifier: str) -> str:
    """Return the part of `identifier` after the colon."""
    return identifier.partition(":")[2]


def is_scoped(identifier: str) -> bool:
    """Return whether `identifier`, or its kind, holds for only one assignment."""
    return "/" in get_kind(identifier)


def normalize_identifier(identifier: str) -> str:
    """Ignore letter case, and the leading zeros and decimals that a spreadsheet changes."""
    if is_scoped(identifier):
        return identifier
    return re.sub(r"^([^:]*:)0*([0-9]+)(?:[.,]0+)?$", r"\1\2", identifier.casefold())


@dataclass
class IdentityRecord:
    """Student identifiers parsed from a file name or roster row."""

    identifiers: list[str]  # the most reliable first
    proposed_id: str  # the student id to create if no existing student matches
    name: str = ""
    name_hint: str = ""  # the name as a file name spells it: for matching, not for display
    id_suffix: str = ""  # appended to `proposed_id` if the name is missing or not unique
    has_permanent_id: bool = False  # an identifier tells namesakes apart for the whole term
    alias: str | None = None  # tried before `identifiers`, and not stored
    is_revealed: bool = False  # the upload was collected before, under an anonymous id

    @property
    def normalized_name(self) -> str:
        """The name or else the hint, for comparison."""
        return normalize_name(format_full_name(self.name) or self.name_hint)


@dataclass
class Student:
    """The name and identifiers that are known for one student id."""

    name: str = ""
    identifiers: list[str] = field(default_factory=list)

    @property
    def is_anonymous(self) -> bool:
        """Whether the id stands for one anonymous submission, so that no other is expected."""
        kinds = [kind for kind in map(get_kind, self.identifiers) if kind != "name"]
        return bool(kinds) and not self.name and all(map(is_scoped, kinds))

    @property
    def is_group(self) -> bool:
        """Whether the id holds a group's submissions, whose scores go to its members."""
        return GROUP_KIND in map(get_kind, self.identifiers)

    @property
    def known_names(self) -> set[str]:
        """The current and earlier names, normalized."""
        earlier_names = (get_value(i) for i in self.identifiers if get_kind(i) == "name")
        return {normalize_name(self.name), *earlier_names} - {""}

    def get_identifier(self, kind: str) -> str:
        """Return the value of the first identifier of `kind`, or an empty string."""
        return next((get_value(i) for i in self.identifiers if get_kind(i) == kind), "")

    def has_conflict(self, *identifiers: str) -> bool:
        """Return whether the student has another value for a unique kind in `identifiers`."""
        return any(
            get_kind(identifier).rpartition("/")[2] not in REPEATABLE_KINDS
            and self.get_identifier(get_kind(identifier)) not in ("", get_value(identifier))
            for identifier in identifiers
        )
