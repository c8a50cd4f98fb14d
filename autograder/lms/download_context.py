"""What the class, the roster and the groups file say about the names in a download."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from autograder.lms.identity import IdentityRecord, get_kind, get_value, normalize_identifier
from autograder.lms.names import join_words, list_joined_forms, normalize_name
from autograder.lms.student_registry import StudentRegistry

NamesByIdentifier = dict[str, set[str]]


@dataclass
class DownloadContext:
    """The evidence with which a platform parses the file names of `assignment`."""

    assignment: str
    notebook_stem: str
    download_name: str = ""
    registry: StudentRegistry = field(default_factory=lambda: StudentRegistry({}))
    roster: list[IdentityRecord] = field(default_factory=list)
    roster_platform: str | None = None  # None without a roster, or with a plain one
    group_names: Iterable[str] = ()

    @cached_property
    def lesson_names(self) -> set[str]:
        """The normalized names of the assignment and its notebook."""
        return {normalize_name(self.assignment), normalize_name(self.notebook_stem)}

    def is_listed(self, identifier: str) -> bool:
        """Return whether the roster has `identifier`."""
        return normalize_identifier(identifier) in self._listed_names

    def is_known(self, identifier: str) -> bool:
        """Return whether the roster or the class has `identifier`."""
        return self.is_listed(identifier) or normalize_identifier(identifier) in self._stored_names

    def get_names(self, identifier: str) -> set[str]:
        """Return the names of the owner of `identifier`: from the roster, or else the class."""
        key = normalize_identifier(identifier)
        return self._listed_names.get(key) or self._stored_names.get(key, set())

    def list_values(self, kind: str) -> list[str]:
        """List the values of the class's identifiers of `kind`."""
        return [get_value(i) for i in self.registry.owners if get_kind(i) == kind]

    def is_student_or_group(self, label: str) -> bool:
        """Return whether `label` is a known login, email address, name or group."""
        return (
            self.is_known(f"login:{label}")
            or self.is_known(f"email:{label}")
            or join_words(label) in self._joined_names
            or bool(self.find_groups(label))
        )

    def find_groups(self, label: str) -> list[str]:
        """List the groups that `label` names, under the strictest comparison that matches any."""
        matches = (
            groups.get(simplify(label), []) for simplify, groups in self._group_indexes.items()
        )
        return next(filter(None, matches), [])

    @cached_property
    def _group_indexes(self) -> dict[Callable[[str], str], dict[str, list[str]]]:
        indexes: dict[Callable[[str], str], dict[str, list[str]]] = {}
        for simplify in (str.casefold, normalize_name, join_words):
            indexes[simplify] = defaultdict(list)
            for name in filter(simplify, self.group_names):
                indexes[simplify][simplify(name)].append(name)
        return indexes

    @cached_property
    def _listed_names(self) -> NamesByIdentifier:
        return {
            normalize_identifier(identifier): {record.normalized_name} - {""}
            for record in self.roster
            for identifier in record.identifiers
        }

    @cached_property
    def _stored_names(self) -> NamesByIdentifier:
        students = self.registry.students
        return {
            normalize_identifier(identifier): students[student].known_names
            for identifier, student in self.registry.owners.items()
        }

    @cached_property
    def _joined_names(self) -> set[str]:
        names = {record.normalized_name for record in self.roster}
        names.update(*(student.known_names for student in self.registry.students.values()))
        return set().union(*map(list_joined_forms, names))
