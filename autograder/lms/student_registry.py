"""One id per student for the whole term, whatever each download or roster calls them."""

import difflib
import itertools
from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import replace

from autograder.classroom.directory import Classroom
from autograder.classroom.paths import Step
from autograder.errors import UserError
from autograder.formats.documents import read_document, write_document
from autograder.formats.migrations import DocumentKind
from autograder.gradebook.students import StudentRow, read_students, write_students
from autograder.lms import identity_matching as matching
from autograder.lms.identity import (
    GROUP_KIND,
    ROSTER_KIND,
    IdentityRecord,
    Student,
    get_kind,
    get_value,
    is_scoped,
    normalize_identifier,
)
from autograder.lms.names import (
    format_full_name,
    is_same_name,
    is_similar_name,
    normalize_name,
    sanitize_id,
    split_name,
)


class StudentRegistry:
    """The known `students` by id, in memory. See `load_registry` and `save_registry`."""

    def __init__(self, students: dict[str, Student]) -> None:
        self.students = students
        self.owners = {f"login:{s}": s for s in students if not students[s].is_group}
        self.owners |= {i: s for s, student in students.items() for i in student.identifiers}
        self.warnings: list[str] = []
        self.matched_by_name: set[str] = set()
        self.new_names: dict[str, str] = {}  # as the record spelled them, by student id
        self._casefolded_ids = {student_id.casefold() for student_id in students}

    def list_students(self, submitters: Container[str] = ()) -> list[str]:
        """List the student ids, omitting the groups and anonymous ids not in `submitters`."""
        return sorted(
            student_id
            for student_id, student in self.students.items()
            if student_id in submitters or not (student.is_anonymous or student.is_group)
        )

    def format_student(self, student_id: str) -> str:
        """Return the id, followed by the name if that adds information."""
        name = self.students[student_id].name if student_id in self.students else ""
        is_informative = name and normalize_name(name) != normalize_name(student_id)
        return f"{student_id} ({name})" if is_informative else student_id

    def find_student(self, query: str) -> str:
        """Return the one student whose id, login, email, LMS id or name is `query`."""
        kinds = {get_kind(i) for i in self.owners if not is_scoped(i)} - {"name"}
        by_identifier = IdentityRecord([f"{kind}:{query}" for kind in kinds], query)
        owners, namesakes = self.find_matches([by_identifier, IdentityRecord([], query, query)])
        matches = owners or namesakes
        if len(matches) > 1:
            raise UserError(f"{query!r} could be {' or '.join(sorted(matches))}. Give the id.")
        if not matches:
            similar = " or ".join(difflib.get_close_matches(query, self.students))
            suggestion = f"Did you mean {similar}? " if similar else ""
            raise UserError(f"There is no student {query!r}. {suggestion}To add them, use --new.")
        return matches.pop()

    def find_matches(self, records: list[IdentityRecord]) -> list[set[str]]:
        """Return the students who have any of each record's identifiers, or else its name."""
        name_index, spellings = matching.build_name_index(self.students), self._index_spellings()
        matches = []
        for record in records:
            owners = {
                self.owners[known]
                for i in record.identifiers
                for known in ([i] if i in self.owners else spellings[normalize_identifier(i)])
            }
            namesakes = {
                student_id
                for student_id in name_index.by_name[record.normalized_name]
                if not self.students[student_id].has_conflict(*record.identifiers)
            }
            matches.append(owners or namesakes)
        return matches

    def identify_group(self, name: str) -> str:
        """Return the id that holds the submissions of the group `name`, adding it if it is new."""
        if (identifier := _make_group_identifier(name)) not in self.owners:
            record = IdentityRecord([], normalize_name(name).replace(" ", "-") or GROUP_KIND)
            group_id = self._add_student(record, is_name_shared=False)
            self._merge_identifiers(group_id, [identifier])
            self.students[group_id].name = self.new_names[group_id] = name
        return self.owners[identifier]

    def convert_named_students(self, group_names: dict[str, str]) -> None:
        """Find the groups that were collected as students, under the keys of `group_names`."""
        candidates = defaultdict(list)
        for student_id, student in self.students.items():
            if not (student.is_group or student.get_identifier("email")):
                names = student.known_names or {normalize_name(student_id)}
                candidates[frozenset(names)].append(student_id)
        for label, name in group_names.items():
            matches = candidates.pop(frozenset([normalize_name(label)]), [])
            if len(matches) == 1:
                self.convert_to_group(matches[0], name)

    def convert_to_group(self, student_id: str, name: str) -> None:
        """Make `student_id` the id of the group `name`, unless that group has one."""
        if (group := _make_group_identifier(name)) not in self.owners:
            self.owners = {i: s for i, s in self.owners.items() if s != student_id}
            self.students[student_id].identifiers, self.owners[group] = [group], student_id

    def identify(self, records: list[IdentityRecord]) -> list[str]:
        """Return the student id of each record of one download or roster, adding new students."""
        records = self._respell_identifiers(records)
        unshared = matching.find_unshared_identifiers(records)
        for record in records:
            self._require_same_student(record)
            self._drop_outdated_number(record, unshared)
        matches = matching.match_primary_identifiers(records, self.owners)
        matches |= matching.match_secondary_identifiers(
            records, matches, self.owners, self.students
        )
        lookups = matching.match_names(records, matches, self.students)
        matches |= self._resolve_name_lookups(records, lookups)
        for index, record in enumerate(records):
            self._merge_identifiers(
                matches[index], [i for i in record.identifiers if i in unshared]
            )
            self._merge_name(matches[index], record)
        return [matches[index] for index in range(len(records))]

    def _require_same_student(self, record: IdentityRecord) -> None:
        """A plain roster's ids can be row numbers, which another roster gives to other people."""
        identifier = next((i for i in record.identifiers if get_kind(i) == ROSTER_KIND), "")
        if not (record.name and (student_id := self.owners.get(identifier))):
            return
        student = self.students[student_id]
        emails = [i for i in record.identifiers if get_kind(i) == "email"]
        if any(self.owners.get(email) == student_id for email in emails):
            return
        is_match = is_same_name if student.has_conflict(*emails) else is_similar_name
        if student.name and not any(is_match(record.name, name) for name in student.known_names):
            raise UserError(
                f"The roster gives {student.name}'s id {get_value(identifier)} to {record.name}. "
                "If they are one student, change the name in the formgrader's Manage Students."
            )

    def _drop_outdated_number(self, record: IdentityRecord, unshared: set[str]) -> None:
        """An email address shows that an earlier roster had another assignment's numbers."""
        number = next(iter(record.identifiers), "")
        emails = (i for i in record.identifiers if get_kind(i) == "email" and i in unshared)
        student_id = next(filter(None, map(self.owners.get, emails)), None)
        if student_id and is_scoped(number) and number not in self.owners:
            identifiers = self.students[student_id].identifiers
            for outdated in [i for i in identifiers if get_kind(i) == get_kind(number)]:
                identifiers.remove(outdated)
                del self.owners[outdated]

    def _index_spellings(self) -> dict[str, list[str]]:
        spellings = defaultdict(list)
        for identifier in self.owners:
            spellings[normalize_identifier(identifier)].append(identifier)
        return spellings

    def _respell_identifiers(self, records: list[IdentityRecord]) -> list[IdentityRecord]:
        """Replace an unknown "ADA" or "123" by the known "ada" or "00123", if that is certain."""
        spellings = self._index_spellings()
        identifiers = {identifier for record in records for identifier in record.identifiers}
        counts = Counter(map(normalize_identifier, identifiers))

        def respell_identifier(identifier: str) -> str:
            known = spellings[key := normalize_identifier(identifier)]
            return known[0] if len(known) == counts[key] == 1 else identifier

        return [
            replace(record, identifiers=list(map(respell_identifier, record.identifiers)))
            for record in records
        ]

    def _resolve_name_lookups(
        self, records: list[IdentityRecord], lookups: dict[int, matching.NameLookup]
    ) -> matching.Matches:
        """Accept each match by name, and add a student for each record without one."""
        matches = {}
        ambiguous: dict[str, list[str]] = defaultdict(list)
        for index, lookup in lookups.items():
            record = records[index]
            matches[index] = lookup.student or self._add_student(record, lookup.is_shared)
            if lookup.student:
                self.matched_by_name.add(lookup.student)
            elif lookup.is_ambiguous:
                ambiguous[record.name or record.name_hint] += [*lookup.namesakes, matches[index]]
        for name, student_ids in ambiguous.items():
            ids = ", ".join(dict.fromkeys(student_ids))
            self.warnings.append(f"{name} is the name of several ids, which stay separate: {ids}.")
        return matches

    def _add_student(self, record: IdentityRecord, is_name_shared: bool) -> str:
        base = sanitize_id(record.proposed_id) or "student"
        if record.id_suffix and (is_name_shared or not record.name):
            base = f"{base}-{sanitize_id(record.id_suffix)}"
        candidates = itertools.chain([base], (f"{base}-{n}" for n in itertools.count(2)))
        student_id = next(c for c in candidates if c.casefold() not in self._casefolded_ids)
        self._casefolded_ids.add(student_id.casefold())
        self.students[student_id] = Student()
        return student_id

    def _merge_identifiers(self, student_id: str, identifiers: list[str]) -> None:
        student = self.students[student_id]
        for identifier in identifiers:
            if get_kind(identifier) == "email" and student.has_conflict(identifier):
                self.warnings.append(
                    f"{student_id} has the email {student.get_identifier('email')}, and here it is "
                    f"{get_value(identifier)}. Check that they are the same student."
                )
            elif identifier not in self.owners:
                self.owners[identifier] = student_id
                student.identifiers.append(identifier)

    def _merge_name(self, student_id: str, record: IdentityRecord) -> None:
        student, identifier = self.students[student_id], f"name:{record.normalized_name}"
        is_new = record.normalized_name and identifier not in student.identifiers
        if is_new:
            student.identifiers.append(identifier)
        # A name seen before is not applied again, so that a correction in the formgrader persists.
        if (name := format_full_name(record.name)) and (is_new or not student.name):
            student.name, self.new_names[student_id] = name, record.name


def _make_group_identifier(name: str) -> str:
    return f"{GROUP_KIND}:{name.casefold()}"


def load_registry(classroom: Classroom) -> StudentRegistry:
    """Load the students of the identities file, of submitted/ and of the gradebook."""
    path = classroom.paths.identities_file
    stored = read_document(path, DocumentKind.IDENTITIES)["students"] if path.exists() else {}
    students = {s: Student(identifiers=identifiers) for s, identifiers in stored.items()}
    for directory in classroom.paths.get_step_root(Step.SUBMITTED).glob("[!.]*/"):
        students.setdefault(directory.name, Student())
    for student_id, row in read_students(classroom).items():
        student = students.setdefault(student_id, Student())
        student.name = f"{row.first_name or ''} {row.last_name or ''}".strip()
        if row.email and not student.get_identifier("email"):
            student.identifiers.append(f"email:{row.email.casefold()}")
    return StudentRegistry(students)


def save_registry(classroom: Classroom, registry: StudentRegistry) -> None:
    """Store the identifiers. In the gradebook, set new names and fill in the empty columns."""
    identifiers = {s: student.identifiers for s, student in registry.students.items()}
    write_document(classroom.paths.identities_file, {"students": identifiers})
    rows = read_students(classroom)
    for student_id, student in registry.students.items():
        first_name, last_name, email, lms_user_id = rows.get(student_id, StudentRow())
        if student_id in registry.new_names:
            first_name, last_name = split_name(registry.new_names[student_id])
        email = email or student.get_identifier("email") or None
        lms_user_id = lms_user_id or student.get_identifier("canvas") or None
        rows[student_id] = StudentRow(first_name, last_name, email, lms_user_id)
    write_students(classroom, rows)
