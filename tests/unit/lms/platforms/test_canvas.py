import pytest

from autograder.lms.platforms.canvas import Canvas
from autograder.lms.spreadsheet import Row
from support.downloads import make_context, make_files

ROSTER = {"canvas:1": "Sample, Cy", "canvas:11": "Lee, Ann", "canvas:14": "Sample, Bo"}


def attribute_path(path, **context):
    [result] = Canvas().attribute_files(make_files([path]), make_context(**context))
    return result


@pytest.mark.parametrize(
    "path, original_name, prefix, is_late, upload_id",
    [
        ("leeann_11_501_gru.ipynb", "gru.ipynb", "leeann_11_501_", False, 501),
        ("leeann_LATE_11_501_gru.ipynb", "gru.ipynb", "leeann_LATE_11_501_", True, 501),
        ("leeann_11_501_hw_1_2_a.ipynb", "hw_1_2_a.ipynb", "leeann_11_501_", False, 501),
        ("leeann_11_501_2027_10_15.ipynb", "2027_10_15.ipynb", "leeann_11_501_", False, 501),
        ("leeann_11_501_a.zip/b/gru.ipynb", "gru.ipynb", "leeann_11_501_", False, 501),
        ("leeann_11_text.html", "text.html", "leeann_11_", False, 0),
    ],
)
def test_path_is_parsed(path, original_name, prefix, is_late, upload_id):
    result = attribute_path(path)
    assert (result.identity.identifiers, result.identity.name_hint) == (["canvas:11"], "leeann")
    assert (result.original_name, result.feedback_prefix) == (original_name, prefix)
    assert (result.is_late, result.upload_id) == (is_late, upload_id)


def test_anonymous_upload_is_identified_within_the_assignment():
    identifiers = attribute_path("LATE_anon_x7_501_gru.ipynb").identity.identifiers
    assert identifiers == ["04-gru/anon:x7", "04-gru/upload:501"]


@pytest.mark.parametrize("roster", [{}, ROSTER], ids=["no roster", "roster"])
@pytest.mark.parametrize(
    "path, user", [("1_11_501_gru.ipynb", 11), ("group_1_14_505_gru.ipynb", 14)]
)
def test_number_in_a_group_name_is_not_the_user_id(path, user, roster):
    result = attribute_path(path, roster=roster)
    assert result.identity.identifiers == [f"canvas:{user}"]
    assert "Give the members with --groups" in result.warning


def test_name_with_two_listed_users_is_doubted_until_the_group_is_known():
    path = "apollo_1_14_505_gru.ipynb"
    assert "user 1 or 14" in attribute_path(path, roster=ROSTER).doubt
    result = attribute_path(path, roster=ROSTER, groups=["Apollo 1"])
    assert (result.doubt, result.identity.identifiers) == (None, ["canvas:14"])


def test_student_view_account_is_not_a_student():
    assert "Test Student" in attribute_path("studenttest_99_501_gru.ipynb").doubt


@pytest.mark.parametrize("path", ["gru.ipynb", "ann_11_gru.ipynb", "ann_11_501_a/gru.ipynb"])
def test_other_paths_are_not_attributed(path):
    assert Canvas().attribute_files(make_files([path]), make_context()) == []


@pytest.mark.parametrize(
    "header, expected",
    [
        ("Student,ID,Section", True),
        ("LastName,FirstName,ID,Homework 4 (501)", True),
        ("Student,ID,Email", False),
        ("Student,Section,Homework 4 (501)", False),
    ],
)
def test_is_header(header, expected):
    assert Canvas().is_header(Row(1, header, header.split(",")), []) is expected
