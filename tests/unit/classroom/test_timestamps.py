from datetime import UTC, datetime
from zoneinfo import available_timezones

import pytest
from dateutil.tz import gettz

from autograder.classroom.timestamps import DEFAULT_FORMAT, TimestampParser

UNRELATED_FILE_TIME = 0
# Winter, summer, and both sides of the hour that New York and Berlin repeat.
INSTANTS = [
    datetime(*fields, tzinfo=UTC)
    for fields in [
        *((2027, 1, 31, 22), (2027, 7, 1, 3)),
        *((2027, 11, 7, 5, 30), (2027, 11, 7, 6, 30)),
        *((2027, 10, 31, 0, 30), (2027, 10, 31, 1, 30)),
    ]
]


def format_timestamp(instant, zone, timestamp_format=DEFAULT_FORMAT):
    """Format `instant` as nbgrader's exchange does."""
    return instant.astimezone(gettz(zone)).strftime(timestamp_format)


def test_a_student_in_any_zone_is_read_with_the_time_of_the_file():
    parser = TimestampParser(exchange_zone="America/Chicago")
    for instant in INSTANTS:
        zones = available_timezones() - {"localtime"}
        for text in {format_timestamp(instant, zone) for zone in zones}:
            actual = parser.parse_timestamp(text, instant.timestamp() + 2)
            assert actual == instant.replace(tzinfo=None), text


@pytest.mark.parametrize(
    "zone",
    ["America/New_York", "America/Chicago", "Asia/Shanghai", "Europe/Dublin", "Asia/Kolkata"]
    + ["America/Sao_Paulo", "Asia/Kathmandu", "Europe/Berlin", "GMT-3"],
)
def test_the_zone_of_the_exchange_is_read_after_file_times_are_lost(zone):
    parser = TimestampParser(exchange_zone=zone)
    for instant in INSTANTS:
        actual = parser.parse_timestamp(format_timestamp(instant, zone), UNRELATED_FILE_TIME)
        assert actual == instant.replace(tzinfo=None)


@pytest.mark.parametrize(
    "timestamp_format",
    ["%Y-%m-%d %H:%M:%S %z", "%d %b %Y %I:%M %p %Z", "%Y-%m-%d %H:%M:%S", "%Y%m%dT%H%M%S%z"],
)
def test_a_configured_format_is_read(timestamp_format):
    parser = TimestampParser("America/St_Johns", timestamp_format)
    text = format_timestamp(INSTANTS[0], "America/St_Johns", timestamp_format)
    assert parser.parse_timestamp(text, UNRELATED_FILE_TIME) == datetime(2027, 1, 31, 22)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2027-01-31 17:00:00 CST", "several possible UTC offsets"),
        ("2027-01-31 17:00:00 QQQ", "QQQ is not a time zone"),
        ("2027-01-31 17:00:00 Mars/Olympus", "Mars/Olympus is not a time zone"),
        ("31/01/2027 EST", "not a date and time"),
    ],
)
def test_an_uncertain_time_is_rejected(text, expected):
    with pytest.raises(ValueError, match=expected):
        TimestampParser().parse_timestamp(text, UNRELATED_FILE_TIME)
