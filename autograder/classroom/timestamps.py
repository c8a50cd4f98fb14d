"""Parsing the submission times that nbgrader's exchange writes, in any student's time zone."""

import functools
import re
import zoneinfo
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

lazy from dateutil.tz import gettz

DEFAULT_FORMAT = "%Y-%m-%d %H:%M:%S.%f %Z"
ZONE_SUFFIX = re.compile(r"(.*?) +([A-Za-z][\w/+-]{2,}|[+-]\d\d(?::?\d\d)?)")
# Less than half of the smallest difference between two zones that share an abbreviation.
FILE_TIME_TOLERANCE = timedelta(minutes=10)


@dataclass(frozen=True)
class TimestampParser:
    """Reads timestamps, given the class's `c.Exchange` settings and `c.Grading.time_zone`."""

    exchange_zone: str = "UTC"
    exchange_format: str = DEFAULT_FORMAT
    class_zone: str = "UTC"

    def parse_timestamp(self, text: str, file_time: float) -> datetime:
        """Return `text` as naive UTC, or raise ValueError with the cause.

        An abbreviation such as CST can have several offsets. The one that agrees with `file_time`,
        the modification time of the stamped file, is used; failing that, the class's own.
        """
        match = ZONE_SUFFIX.fullmatch(text)
        wall_time = self._parse_wall_time(match[1] if match else text)
        if wall_time.tzinfo:
            return wall_time.astimezone(UTC).replace(tzinfo=None)
        zone_name = match[2] if match else None
        if zone_name and zone_name[0] in "+-":
            return wall_time - _parse_offset(zone_name)
        if zone_name is None or "/" in zone_name:
            offsets = own_offsets = self._list_zone_offsets(wall_time, zone_name)
        else:
            own_zones = filter(None, map(gettz, (self.exchange_zone, self.class_zone)))
            own_offsets = _list_offsets(wall_time, own_zones, zone_name)
            zones = [UTC] if zone_name == "UTC" else _load_all_zones()
            offsets = own_offsets | _list_offsets(wall_time, zones, zone_name)
        file_offset = wall_time - datetime.fromtimestamp(file_time, UTC).replace(tzinfo=None)
        confirmed = {o for o in offsets if abs(o - file_offset) < FILE_TIME_TOLERANCE}
        match list(confirmed or own_offsets or offsets):
            case [offset]:
                return wall_time - offset
            case []:
                raise ValueError(f"{zone_name} is not a time zone on that date")
        raise ValueError("that time has several possible UTC offsets")

    def _parse_wall_time(self, text: str) -> datetime:
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
        try:
            return datetime.strptime(text, re.sub(" %[Zz]$", "", self.exchange_format))
        except ValueError:
            raise ValueError("it is not a date and time") from None

    def _list_zone_offsets(self, wall_time: datetime, zone_name: str | None) -> set[timedelta]:
        """Without a name, the time is in UTC, unless the exchange's format omits the zone."""
        if zone_name is None:
            zone_name = "UTC" if "%z" in self.exchange_format.lower() else self.exchange_zone
        return _list_offsets(wall_time, filter(None, [gettz(zone_name)]), abbreviation=None)


def _parse_offset(text: str) -> timedelta:
    """Parse a UTC offset such as -03, +0545 or -05:00."""
    digits = text[1:].replace(":", "")
    offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:] or 0))
    return -offset if text.startswith("-") else offset


def _list_offsets(
    wall_time: datetime, zones: Iterable[tzinfo], abbreviation: str | None
) -> set[timedelta]:
    """Return the offsets at `wall_time` of `zones`; with `abbreviation`, of those that use it."""
    times = (wall_time.replace(tzinfo=zone, fold=fold) for zone in zones for fold in (0, 1))
    return {t.utcoffset() or timedelta() for t in times if abbreviation in (None, t.tzname())}


@functools.cache
def _load_all_zones() -> list[tzinfo]:
    return [zoneinfo.ZoneInfo(name) for name in zoneinfo.available_timezones()]
