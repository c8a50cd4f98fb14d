import pytest

from autograder.lms.platforms.blackboard import Blackboard
from support.downloads import make_context, make_files


def list_users(stems, roster=(), receipt=""):
    files = make_files(
        f"{stem}_attempt_2027-01-31-09-12-44{suffix}"
        for stem in stems
        for suffix in ("_gru.ipynb", ".txt")
    )
    files[1].first_line = receipt
    results = Blackboard().attribute_files(files, make_context(roster))
    return [result.doubt or result.identity.proposed_id for result in results[::2]]


@pytest.mark.parametrize(
    "stems, expected",
    [
        (["HW_4_20231001", "HW_4_20231002"], ["20231001", "20231002"]),
        (["HW_4_a_sample", "HW_4_b_sample", "HW_4_sample"], ["a_sample", "b_sample", "sample"]),
        (["Homework 4_ada@example.org"], ["ada@example.org"]),
    ],
)
def test_title_is_what_the_names_share(stems, expected):
    assert list_users(stems) == expected


def test_roster_or_receipt_shows_where_the_title_of_one_file_ends():
    roster = {"login:a_sample": "", "login:sample": ""}
    assert list_users(["HW_4_a_sample"], roster) == ["a_sample"]
    assert list_users(["HW_4_a_sample"], receipt="Name: Ada Sample (a_sample)\r\n") == ["a_sample"]


def test_group_needs_its_members():
    assert "give its members with --groups" in list_users(["HW_4_Team Red"])[0]


def test_lone_file_with_two_possible_usernames_is_doubted():
    assert "may be longer than 'sample'" in list_users(["HW 4_a_sample"])[0]
    assert list_users(["HW_4_sample"]) == ["sample"]
