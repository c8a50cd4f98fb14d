"""The steps that match the records of one download or roster to known students.

Each step is a pure function. It takes `matches`, the student ids found so far by record index, and
considers only the other records. `StudentRegistry.identify` runs the steps in this file's order.
"""

from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass

from autograder.lms.identity import IdentityRecord, Student, get_kind
from autograder.lms.names import join_words, list_joined_forms, normalize_name

Matches = dict[int, str]


@dataclass
class NameIndex:
    """Student ids by normalized name, and by each joined form of the name."""

    by_name: dict[str, set[str]]
    by_joined_name: dict[str, set[str]]


@dataclass
class NameLookup:
    """The result of looking up one record by its name."""

    student: str | None  # set only if the name identifies exactly one student
    namesakes: list[str]  # the known students with that name
    is_shared: bool  # another student or record has the name, so a new id needs a suffix
    is_ambiguous: bool  # the record may be one of `namesakes`, so the instructor must check


def find_unshared_identifiers(records: list[IdentityRecord]) -> set[str]:
    """Return the identifiers that occur in exactly one of `records`."""
    counts = Counter(identifier for record in records for identifier in set(record.identifiers))
    return {identifier for identifier, count in counts.items() if count == 1}


def build_name_index(students: dict[str, Student]) -> NameIndex:
    """Index `students` under their current name, or else their id, and their earlier names."""
    index = NameIndex(defaultdict(set), defaultdict(set))
    for student_id, student in students.items():
        names = {normalize_name(student.name or student_id), *student.known_names} - {""}
        for name in () if student.is_group else names:
            index.by_name[name].add(student_id)
            for joined_name in list_joined_forms(name):
                index.by_joined_name[joined_name].add(student_id)
    return index


def match_primary_identifiers(records: list[IdentityRecord], owners: dict[str, str]) -> Matches:
    """Step 1: match by the identifiers that the LMS issued, or else by the record's first one."""
    matches = {}
    for index, record in enumerate(records):
        issued = [i for i in record.identifiers if get_kind(i) not in ("email", "login")]
        identifiers = [record.alias, *(issued or record.identifiers[:1])]
        if known := [owners[i] for i in identifiers if i in owners]:
            matches[index] = known[0]
    return matches


def match_secondary_identifiers(
    records: list[IdentityRecord],
    matches: Matches,
    owners: dict[str, str],
    students: dict[str, Student],
) -> Matches:
    """Step 2: match by any identifier that no other record has, such as an email address."""
    unshared, matched = find_unshared_identifiers(records), set(matches.values())
    new_matches = {}
    for index, record in enumerate(records):
        candidates = [owners[i] for i in record.identifiers if i in owners and i in unshared]
        available = _filter_available(candidates, record, matched, students)
        if index not in matches and available:
            new_matches[index] = available[0]
            matched.add(available[0])
    return new_matches


def match_names(
    records: list[IdentityRecord], matches: Matches, students: dict[str, Student]
) -> dict[int, NameLookup]:
    """Step 3: look up each remaining record by name. A name that is not unique never matches."""
    name_index, matched = build_name_index(students), set(matches.values())
    name_counts = Counter(record.normalized_name for record in records)
    lookups = {}
    for index, record in enumerate(records):
        if index in matches:
            continue
        name = record.normalized_name
        namesakes = sorted(name_index.by_name[name])
        if record.has_permanent_id and not namesakes:
            namesakes = sorted(name_index.by_joined_name[join_words(name)])
        available = _filter_available(namesakes, record, matched, students)
        if len(available) == len(namesakes) == name_counts[name] == 1:
            lookups[index] = NameLookup(available[0], namesakes, False, False)
            matched.add(available[0])
        else:
            is_shared = bool(name and (namesakes or name_counts[name] > 1))
            is_ambiguous = is_shared and (bool(available) or not record.has_permanent_id)
            lookups[index] = NameLookup(None, namesakes, is_shared, is_ambiguous)
    return lookups


def _filter_available(
    candidates: list[str],
    record: IdentityRecord,
    matched: Container[str],
    students: dict[str, Student],
) -> list[str]:
    return [
        student_id
        for student_id in candidates
        if student_id not in matched and not students[student_id].has_conflict(*record.identifiers)
    ]
