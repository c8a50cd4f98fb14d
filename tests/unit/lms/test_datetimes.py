"""Parsing the dates, times and durations that an instructor types."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from autograder.errors import UserError
from autograder.lms.datetimes import parse_datetime, parse_extension

ZONE = ZoneInfo("America/New_York")


@pytest.mark.parametrize(
    ("text", "expected_utc"),
    [
        ("2027-02-01 17:00", "2027-02-01 22:00"),
        ("1 July 2027 5pm", "2027-07-01 21:00"),
        ("31/01/2027 17:00", "2027-01-31 22:00"),
        ("2027-01-31", "2027-02-01 04:59:59"),
        ("2027-01-31 17:00 -0800", "2027-02-01 01:00"),
        ("2027-01-31 17:00 UTC+3", "2027-01-31 14:00"),
        ("2027-01-31T17:00Z", "2027-01-31 17:00"),
        ("2027-11-07T01:30-05:00", "2027-11-07 06:30"),
    ],
)
def test_datetime_is_parsed_to_naive_utc(text, expected_utc):
    assert parse_datetime(text, ZONE) == datetime.fromisoformat(expected_utc)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("01/02/2027 17:00", "could be 02 January or 01 February"),
        ("2027-11-07 01:30", "occurs twice"),
        ("2027-03-14 02:30", "does not exist"),
        ("2027-01-31 17:00 CST", "several zones"),
        ("Jan 31 17:00", "four-digit year"),
        ("Friday 2027-01-31", "is a Sunday"),
        ("soon", "not a date"),
    ],
)
def test_ambiguous_or_invalid_datetime_is_rejected(text, expected_message):
    with pytest.raises(UserError, match=expected_message):
        parse_datetime(text, ZONE)


def test_extension_in_days_keeps_wall_clock_time_across_daylight_saving():
    deadline = parse_datetime("2027-03-13 17:00", ZONE)
    extension = parse_extension("2 days", deadline, ZONE)
    assert deadline + extension == parse_datetime("2027-03-15 17:00", ZONE)
