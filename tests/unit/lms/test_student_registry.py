import pytest

from autograder.errors import UserError
from autograder.lms.identity import IdentityRecord, Student
from autograder.lms.student_registry import StudentRegistry


@pytest.fixture
def registry():
    identifiers = ["canvas:1", "email:ann@example.edu", "name:ann lee"]
    return StudentRegistry({"ann": Student("Ann Lee", identifiers)})


def make_moodle_record(participant, name, *identifiers):
    identifiers = [f"hw/moodle:{participant}", *identifiers]
    return IdentityRecord(identifiers, name.lower(), name, id_suffix=str(participant))


def test_new_student_is_added_once(registry):
    records = [make_moodle_record(5, "Bo Chen")]
    assert registry.identify(records) == registry.identify(records) == ["bo-chen"]
    assert registry.students["bo-chen"] == Student("Bo Chen", ["hw/moodle:5", "name:bo chen"])
    assert (registry.warnings, registry.matched_by_name) == ([], set())


def test_match_by_name_is_recorded(registry):
    assert registry.identify([make_moodle_record(5, "Ann Lee")]) == ["ann"]
    assert registry.matched_by_name == {"ann"}
    assert registry.owners["hw/moodle:5"] == "ann"


def test_email_takes_precedence_over_an_earlier_record_with_the_name(registry):
    records = [
        make_moodle_record(5, "Ann Lee"),
        make_moodle_record(6, "Ann Wu", "email:ann@example.edu"),
    ]
    assert registry.identify(records) == ["ann-lee-5", "ann"]
    assert registry.students["ann"].name == "Ann Wu"


def test_namesakes_get_separate_ids_and_a_warning(registry):
    records = [make_moodle_record(5, "Bo"), make_moodle_record(6, "Bo")]
    assert registry.identify(records) == ["bo-5", "bo-6"]
    assert registry.warnings == ["Bo is the name of several ids, which stay separate: bo-5, bo-6."]


def test_conflicting_email_gives_a_warning_and_is_not_stored(registry):
    assert registry.identify([IdentityRecord(["canvas:1", "email:al@example.edu"], "")]) == ["ann"]
    assert registry.students["ann"].identifiers == [
        "canvas:1",
        "email:ann@example.edu",
        "name:ann lee",
    ]
    assert registry.warnings == [
        "ann has the email ann@example.edu, and here it is al@example.edu. "
        "Check that they are the same student."
    ]


def test_corrected_name_is_not_overwritten(registry):
    registry.students["ann"].name = "Anne Lee"
    registry.identify([IdentityRecord(["canvas:1"], "", "Lee, Ann")])
    assert registry.students["ann"].name == "Anne Lee"


@pytest.mark.parametrize(
    "proposed_id, expected",
    [("ANN", "ANN-2"), ("../a*b", "a-b"), ("?", "student"), ("李明", "李明")],
)
def test_new_id_is_a_unique_file_name(registry, proposed_id, expected):
    assert registry.identify([IdentityRecord(["canvas:2"], proposed_id)]) == [expected]


def test_anonymous_id_is_listed_only_with_a_submission(registry):
    assert registry.identify([IdentityRecord(["hw/anon:x7"], "anon", id_suffix="x7")]) == [
        "anon-x7"
    ]
    assert registry.list_students() == ["ann"]
    assert registry.list_students({"anon-x7"}) == ["ann", "anon-x7"]


@pytest.mark.parametrize("query", ["ann", "Ann@Example.edu", "1", "lee, ann"])
def test_find_student(registry, query):
    assert registry.find_student(query) == "ann"


def test_unknown_student_gets_a_suggestion(registry):
    with pytest.raises(UserError, match=r"There is no student 'anne'\. Did you mean ann\?"):
        registry.find_student("anne")


def test_ambiguous_name_is_rejected():
    with pytest.raises(UserError, match="'Bo' could be b1 or b2"):
        StudentRegistry({"b1": Student("Bo"), "b2": Student("Bo")}).find_student("Bo")
