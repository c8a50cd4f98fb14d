import pytest

from autograder.lms.identity import IdentityRecord
from autograder.lms.platforms.base import AttributedFile
from autograder.lms.platforms.moodle import Moodle
from autograder.lms.spreadsheet import Row
from support.downloads import make_context, make_files

GERMAN_HEADER = "ID;Name;Bewertung;Bestwertung;Zuletzt geändert (Bewertung)"


@pytest.mark.parametrize(
    "path",
    [
        "Ann Lee_52_assignsubmission_file/gru.ipynb",
        "Ann Lee_52_assignsubmission_file_gru.ipynb",
        "course/Ann_Lee_52_assignsubmission_file_/a.zip/gru.ipynb",
    ],
)
def test_path_is_parsed(path):
    [file] = make_files([path])
    identity = IdentityRecord(["04-gru/moodle:52"], "ann-lee", "Ann Lee", id_suffix="52")
    prefix, depth = "Ann Lee_52_assignsubmission_file_", int(path.startswith("course"))
    expected = AttributedFile(file, identity, "gru.ipynb", "Moodle", prefix, depth=depth)
    assert Moodle().attribute_files([file], make_context()) == [expected]


def attribute_directory(name, **context):
    files = make_files([f"{name}_assignsubmission_file/gru.ipynb"])
    return Moodle().attribute_files(files, make_context(**context))[0]


def test_anonymous_participant_has_no_name():
    expected = IdentityRecord(["04-gru/moodle:52"], "participant", id_suffix="52")
    assert attribute_directory("Participant_52").identity == expected


@pytest.mark.parametrize("name", ["Team Red_1", "Default group"])
def test_group_needs_the_worksheet(name):
    assert "give the worksheet as --roster" in attribute_directory(name).doubt
    result = attribute_directory(name, groups=["Team Red", "Default group"])
    assert (result.group_label, result.identity, result.doubt) == (name.split("_")[0], None, None)


def test_number_of_a_participant_with_another_name_is_doubted():
    result = attribute_directory("Bo Sample_1", roster={"04-gru/moodle:1": "Ada Sample"})
    assert "not called 'Bo Sample'" in result.doubt


@pytest.mark.parametrize(
    "lines, expected",
    [
        (["Identifier;Full name"], True),
        ([GERMAN_HEADER, "Teilnehmer/in52;Ann;;10,00;-", "Teilnehmer/in53;Bo;;10,00;-"], True),
        ([GERMAN_HEADER, "Teilnehmer/in52;Ann;;10,00;-", "Teilnehmer/in53;Bo;;7,00;-"], False),
        ([GERMAN_HEADER, "52;Ann;;10,00;-"], False),
        (["id;name;grade;year;group", "student52;Ann;;2027;-"], False),
    ],
    ids=["English", "German", "no maximum grade", "no participant", "plain roster"],
)
def test_is_header(lines, expected):
    header, *rows = (Row(number, line, line.split(";")) for number, line in enumerate(lines, 1))
    assert Moodle().is_header(header, rows) is expected
