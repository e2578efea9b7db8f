"""The ways in which a time may be given on the command line."""

import re
from datetime import datetime, timedelta

from beadlog.eventstore.errors import Refusal
from beadlog.projections.values.durations import parse_duration_ns

_HINT = "use 2026-03-01, 2026-03-01T09:00:00Z, +6h, -2d, +1w, +3m (months), tomorrow or next monday"


def parse_time(text: str, flag: str = "time", now: datetime | None = None) -> datetime:
    """An aware datetime. One given without a zone is local, and a date alone is its midnight."""
    now, spelling = now or datetime.now(), text.strip()
    try:
        if relative := re.fullmatch(r"([+-]?[0-9]+)([hdwmy])", spelling):
            moment = _shifted(now, int(relative[1]), relative[2])
        elif re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", spelling):
            moment = datetime.fromisoformat(spelling.upper())
        else:
            moment = _english(spelling, now)
        return moment if moment.tzinfo else moment.astimezone()
    except (ValueError, OverflowError, OSError):
        raise Refusal(f"invalid {flag} {text[:80]!r}", hint=_HINT) from None


def parse_point(text: str) -> datetime | str:
    """A point in history: the start of an event's hash, or a time."""
    return text.lower() if re.fullmatch(r"[0-9a-fA-F]{6,64}", text) else parse_time(text, "--at")


def parse_duration(text: str, flag: str = "duration") -> timedelta:
    return timedelta(microseconds=parse_duration_ns(text, flag) // 1000)


def _shifted(now: datetime, amount: int, unit: str) -> datetime:
    if unit == "h":
        return now.astimezone() + timedelta(hours=amount)
    if unit in "dw":
        return now + timedelta(days=amount * (7 if unit == "w" else 1))
    year, month = divmod(now.year * 12 + now.month - 1 + amount * (12 if unit == "y" else 1), 12)
    # As in Go, a day that the month lacks runs over into the next.
    return now.replace(year=year, month=month + 1, day=1) + timedelta(days=now.day - 1)


def _english(text: str, now: datetime) -> datetime:
    import parsedatetime

    # 01/02/2026 means two things, and a phrase that is only partly a time means none.
    if len(text) > 80 or not re.search("[a-zA-Z]", text) or re.search("[0-9][/.][0-9]+[/.]", text):
        raise ValueError(text)
    calendar = parsedatetime.Calendar(version=parsedatetime.VERSION_CONTEXT_STYLE)
    calendar.ptc.StartTimeFromSourceTime = True  # As in bd, `tomorrow` is this time tomorrow.
    found = calendar.nlp(text, sourceTime=now.timetuple()) or []
    if (
        len(found) != 1
        or text[: found[0][2]].strip() not in ("", "in")
        or text[found[0][3] :].strip()
    ):
        raise ValueError(text)
    moment: datetime = found[0][0]
    return moment
