"""The one grammar of durations, for every flag and key, and of times counted from now."""

import re
from datetime import datetime, timedelta

from beadlog.eventstore.errors import Refusal

_SECOND_NS = 10**9
_UNITS_NS = {
    "ns": 1,
    "us": 10**3,
    "µs": 10**3,
    "ms": 10**6,
    "s": _SECOND_NS,
    "min": 60 * _SECOND_NS,
    "m": 60 * _SECOND_NS,
    "h": 3600 * _SECOND_NS,
    "d": 86_400 * _SECOND_NS,
    "w": 7 * 86_400 * _SECOND_NS,
}
_NUMBER = r"[0-9]{1,18}(?:\.[0-9]*)?|\.[0-9]+"
_PART = f"({_NUMBER})({'|'.join(_UNITS_NS)})"
_DURATION = f"(?:{_PART})+"
_MONTHS = {"m": 1, "mo": 1, "y": 12}


def parse_duration_ns(text: str, flag: str = "duration", *, bare_unit: str = "") -> int:
    """A duration such as `90s`, `1h30m` or `2d`. A number alone needs a `bare_unit`, unless 0."""
    spelling = text.strip()
    if "M" not in spelling:  # Many programs take that for months.
        spelling = spelling.lower()
    if re.fullmatch(_NUMBER, spelling):
        spelling += bare_unit if float(spelling) else "s"
    if not re.fullmatch(_DURATION, spelling):
        hint = "use a duration such as 90s, 1h30m, 2d or 1w"
        raise Refusal(f"invalid {flag} {text[:80]!r}", hint=hint)
    total = sum(round(float(n) * _UNITS_NS[unit]) for n, unit in re.findall(_PART, spelling))
    if total >= 1 << 63:
        raise Refusal(f"invalid {flag} {text[:80]!r}: too long", hint="the most is 292 years")
    return total


def parse_duration(text: str, flag: str = "duration", *, bare_unit: str = "") -> timedelta:
    return timedelta(microseconds=parse_duration_ns(text, flag, bare_unit=bare_unit) // 1000)


def is_offset(text: str) -> bool:
    """Whether this is a time counted from now: a duration, months or years, with any sign."""
    return bool(re.fullmatch(f"[+-]?(?:{_DURATION}|[0-9]+(?:mo|y))", text))


def shifted(now: datetime, offset: str) -> datetime:
    """As in bd, `3m` alone is months here, and whole days keep the time of day."""
    if calendar := re.fullmatch(r"([+-]?[0-9]+)(d|w|m|mo|y)", offset):
        amount, unit = int(calendar[1]), calendar[2]
        if unit not in _MONTHS:
            return now + timedelta(days=amount * 7 if unit == "w" else amount)
        year, month = divmod(now.year * 12 + now.month - 1 + amount * _MONTHS[unit], 12)
        # As in Go, a day that the month lacks runs over into the next.
        return now.replace(year=year, month=month + 1, day=1) + timedelta(days=now.day - 1)
    span = parse_duration(offset.lstrip("+-"), "time")
    return now.astimezone() + (-span if offset.startswith("-") else span)
