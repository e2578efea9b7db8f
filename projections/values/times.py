"""Times are whole microseconds since 1970 in the log, and RFC 3339 text outside it."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache

SECOND_US = 1_000_000
HOUR_US = 3600 * SECOND_US
DAY_US = 24 * HOUR_US
EARLIEST_US = -62_135_596_800 * SECOND_US
LATEST_US = 253_402_300_799 * SECOND_US

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def in_local_zone(moment: datetime) -> datetime:
    """As `astimezone`, but Windows knows no offset before 1970 or after 3000, so 2000's serves."""
    try:
        return moment.astimezone()
    except OSError:
        zone = datetime(2000, 1, 1).astimezone().tzinfo
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def from_datetime(moment: datetime) -> int:
    """A datetime without a zone is taken as local time."""
    return ((moment if moment.tzinfo else in_local_zone(moment)) - _EPOCH) // _MICROSECOND


def to_datetime(time_us: int) -> datetime:
    return _EPOCH + _MICROSECOND * min(max(time_us, EARLIEST_US), LATEST_US)


def whole_seconds(time_us: int) -> int:
    return time_us - time_us % SECOND_US


def format_time(time_us: int) -> str:
    """UTC in whole seconds, as bd prints times."""
    return _format_second(time_us // SECOND_US)


@lru_cache  # A record's times are often the same.
def _format_second(second: int) -> str:
    return to_datetime(second * SECOND_US).isoformat()[:19] + "Z"


def format_precisely(time_us: int) -> str:
    return to_datetime(time_us).isoformat(timespec="microseconds")[:26] + "Z"
