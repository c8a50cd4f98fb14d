import pytest

from autograder.lms.identity import IdentityRecord, Student
from autograder.lms.identity_matching import (
    NameLookup,
    build_name_index,
    find_unshared_identifiers,
    match_names,
    match_primary_identifiers,
    match_secondary_identifiers,
)

STUDENTS = {
    "ann": Student("Ann Lee", ["canvas:1", "email:ann@example.edu"]),
    "bo": Student("Bo Chen", ["login:bo", "email:bo@example.edu"]),
}
OWNERS = {i: student_id for student_id, s in STUDENTS.items() for i in s.identifiers}


def make_record(*identifiers, name="", name_hint=""):
    is_canvas_user = any(identifier.startswith("canvas:") for identifier in identifiers)
    return IdentityRecord(
        list(identifiers), "new", name, name_hint, has_permanent_id=is_canvas_user
    )


def test_identifier_is_shared_only_between_records():
    records = [make_record("login:a", "login:a", "login:b"), make_record("login:b", "login:c")]
    assert find_unshared_identifiers(records) == {"login:a", "login:c"}


def test_name_index_has_current_names_earlier_names_and_ids():
    index = build_name_index({"ann": Student("Ann Lee", ["name:ann wu"]), "Bo": Student()})
    assert index.by_name == {"ann lee": {"ann"}, "ann wu": {"ann"}, "bo": {"Bo"}}
    joined_forms = dict.fromkeys(["annlee", "leeann", "annwu", "wuann"], {"ann"})
    assert index.by_joined_name == joined_forms | {"bo": {"Bo"}}


@pytest.mark.parametrize(
    "identifiers, expected",
    [
        (["login:bo", "canvas:1"], {0: "ann"}),
        (["canvas:9", "login:bo"], {}),
        (["login:bo", "email:ann@example.edu"], {0: "bo"}),
        (["login:unknown", "email:ann@example.edu"], {}),
        ([], {}),
    ],
)
def test_primary_identifier_is_the_issued_one_or_else_the_first(identifiers, expected):
    assert match_primary_identifiers([make_record(*identifiers)], OWNERS) == expected


@pytest.mark.parametrize(
    "records, matches, expected",
    [
        ([make_record("hw/moodle:5", "email:ann@example.edu")], {}, {0: "ann"}),
        ([make_record("canvas:9", "email:ann@example.edu")], {}, {}),
        ([make_record("login:bo"), make_record("login:bo")], {}, {}),
        ([make_record("login:bo")], {0: "ann"}, {}),
        ([make_record(), make_record("login:bo")], {0: "bo"}, {}),
        ([make_record("login:bo"), make_record("email:bo@example.edu")], {}, {0: "bo"}),
    ],
    ids=[
        "email",
        "conflicting Canvas id",
        "shared identifier",
        "record already matched",
        "student already matched",
        "one record per student",
    ],
)
def test_match_secondary_identifiers(records, matches, expected):
    assert match_secondary_identifiers(records, matches, OWNERS, STUDENTS) == expected


@pytest.mark.parametrize(
    "record, expected",
    [
        (make_record(name="LEE, Ann"), NameLookup("ann", ["ann"], False, False)),
        (make_record("canvas:2", name_hint="chenbo"), NameLookup("bo", ["bo"], False, False)),
        (make_record("login:chenbo", name_hint="chenbo"), NameLookup(None, [], False, False)),
        (make_record("canvas:9", name="Ann Lee"), NameLookup(None, ["ann"], True, False)),
        (make_record("email:a@example.org", name="Ann Lee"), NameLookup(None, ["ann"], True, True)),
    ],
    ids=["name", "joined name", "joined name outside Canvas", "other Canvas id", "other email"],
)
def test_match_names(record, expected):
    assert match_names([record], {}, STUDENTS) == {0: expected}


def test_name_of_two_records_does_not_match():
    lookups = match_names([make_record(name="Ann Lee")] * 2, {}, STUDENTS)
    assert lookups == dict.fromkeys([0, 1], NameLookup(None, ["ann"], True, True))


def test_name_of_two_students_does_not_match():
    lookups = match_names([make_record(name="Ann Lee")], {}, STUDENTS | {"al": Student("Ann Lee")})
    assert lookups == {0: NameLookup(None, ["al", "ann"], True, True)}


def test_name_of_a_matched_student_does_not_match():
    records = [make_record("canvas:1"), make_record(name="Ann Lee")]
    assert match_names(records, {0: "ann"}, STUDENTS) == {1: NameLookup(None, ["ann"], True, True)}
