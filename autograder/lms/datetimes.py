"""Parsing dates, times and durations as an instructor types them. Ambiguous input is an error."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from dateutil import parser

from autograder.errors import UserError

FORMAT_ADVICE = 'Write it like "2027-01-31 17:00"'
# dateutil takes omitted fields from a default, so two different defaults reveal the omissions.
DEFAULT, OTHER_DEFAULT = datetime(2000, 1, 1, 0, 0, 0), datetime(2004, 3, 3, 1, 0, 0)
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
DURATION = re.compile(r"\+?(\d{1,4}(?:[.,]\d\d?)?) ?(?:(d)(?:ays?)?|h(?:ours?)?)", re.IGNORECASE)


def parse_datetime(text: str, zone: ZoneInfo) -> datetime:
    """Parse `text` to naive UTC. It is in `zone` unless it has an offset. A date means its end."""
    # dateutil follows POSIX, where UTC+3 is west of Greenwich.
    cleaned = re.sub(r"(?i)(UTC|GMT)\s*(?=[+-])", "", text.strip())
    is_year_first = bool(re.match(r"\d{4}", cleaned))
    try:
        parsed = parser.parse(cleaned, default=DEFAULT, tzinfos=_resolve_offset)
        other = parser.parse(cleaned, default=OTHER_DEFAULT, tzinfos=_resolve_offset)
        day_first = parser.parse(
            cleaned, default=DEFAULT, dayfirst=not is_year_first, tzinfos=_resolve_offset
        )
    except ValueError, OverflowError:
        raise UserError(f"{text!r} is not a date and time. {FORMAT_ADVICE}.") from None
    if parsed.date() != other.date() or str(parsed.year) not in cleaned:
        raise UserError(f"{text!r} needs a day, a month and a four-digit year. {FORMAT_ADVICE}.")
    if parsed != day_first:
        raise UserError(f"{text!r} could be {parsed:%d %B} or {day_first:%d %B}. {FORMAT_ADVICE}.")
    weekdays = [day for day in WEEKDAYS if re.search(rf"(?i)\b{day}", cleaned)]
    if weekdays and weekdays != [WEEKDAYS[parsed.weekday()]]:
        raise UserError(f"{parsed:%Y-%m-%d} is a {parsed:%A}, and {text!r} names another day.")
    if parsed.hour != other.hour:
        parsed = parsed.replace(hour=23, minute=59, second=59)
    return _to_naive_utc(parsed if parsed.tzinfo else _localize_wall_time(parsed, zone))


def parse_extension(text: str, deadline: datetime, zone: ZoneInfo) -> timedelta:
    """Parse a duration, such as 2d or 36h, or the student's own deadline."""
    if match := DURATION.fullmatch(text):
        amount = float(match[1].replace(",", "."))
        if not match[2]:
            return timedelta(hours=amount)
        # Days keep the wall-clock time, even across a daylight saving transition.
        return _to_naive_utc(_to_local(deadline, zone) + timedelta(days=amount)) - deadline
    if re.fullmatch(r"[-+]?[\d.]{1,4} ?[a-zA-Z]*", text):
        raise UserError(f"{text!r} is not an extension. Write 2d, 36h, a date and time, or none.")
    if (extended_deadline := parse_datetime(text, zone)) < deadline:
        raise UserError(f"{text!r} is before the deadline, {format_datetime(deadline, zone)}.")
    return extended_deadline - deadline


def format_datetime(naive_utc: datetime, zone: ZoneInfo) -> str:
    """Format a time in `zone`, with its weekday and offset."""
    local = _to_local(naive_utc, zone)
    return f"{local:%A %Y-%m-%d %H:%M:%S} in {zone} (UTC{local:%z})"


def _resolve_offset(name: str | None, seconds: int | None) -> tzinfo | None:
    if name and seconds is None:
        raise UserError(f"{name} names several zones. Omit it, or give an offset such as -05:00.")
    return None if seconds is None else timezone(timedelta(seconds=seconds))


def _localize_wall_time(wall_time: datetime, zone: ZoneInfo) -> datetime:
    first, second = (wall_time.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if first.utcoffset() == second.utcoffset():
        return first
    if _to_naive_utc(first) > _to_naive_utc(second):
        raise UserError(f"{wall_time:%Y-%m-%d %H:%M} does not exist in {zone}: the clocks skip it.")
    raise UserError(
        f"{wall_time:%Y-%m-%d %H:%M} occurs twice in {zone}, as the clocks go back. Write "
        f"{first.isoformat(timespec='minutes')} or {second.isoformat(timespec='minutes')}."
    )


def _to_naive_utc(aware: datetime) -> datetime:
    return aware.astimezone(UTC).replace(tzinfo=None)


def _to_local(naive_utc: datetime, zone: ZoneInfo) -> datetime:
    return naive_utc.replace(tzinfo=UTC).astimezone(zone)
