import pytest

from autograder.lms.platforms.brightspace import Brightspace
from support.downloads import make_context, make_files


def attribute_uploads(*names, **context):
    files = make_files(f"10001-500001 - {name}/gru.ipynb" for name in names)
    return Brightspace().attribute_files(files, make_context(**context))


@pytest.mark.parametrize(
    "time, expected",
    [
        ("Jan 30, 2027 1022 AM", 20270130102200),
        ("Jan 30, 2027 905 PM", 20270130210500),
        ("Feb 1, 2027 1201 AM", 20270201000100),
        ("Sept. 3, 2027 10_22\u202fp.m.", 20270903222200),
        ("30 January, 2027 2105", 20270130210500),
    ],
)
def test_time_orders_the_uploads(time, expected):
    [result] = attribute_uploads(f"Ada Sample - {time}")
    assert (result.identity.name, result.upload_id) == ("Ada Sample", expected)


def test_unreadable_date_matters_only_with_several_uploads():
    first, second = "Ada Sample - 30 janvier 2027 1022", "Ada Sample - 2 février 2027 1022"
    assert attribute_uploads(first)[0].doubt is None
    assert all("not in English" in result.doubt for result in attribute_uploads(first, second))


def test_username_before_the_name_is_a_login():
    [result] = attribute_uploads("asample1 Ada Sample - Jan 30, 2027 1022 AM")
    assert result.identity.identifiers == ["brightspace:10001", "login:asample1"]
    assert result.identity.name == "Ada Sample"


@pytest.mark.parametrize("label", ["Group 1", "Group 1 - Ada Sample"])
def test_group_needs_its_members(label):
    name = f"{label} - Jan 30, 2027 1022 AM"
    assert "give its members with --groups" in attribute_uploads(name)[0].doubt
    assert attribute_uploads(name, groups=["Group 1"])[0].group_label == "Group 1"
