"""The ways in which a person may give a time: a date, an offset from now, or English."""

import re
from datetime import datetime

from beadlog.eventstore.errors import Refusal
from beadlog.projections.values.durations import is_offset, shifted
from beadlog.projections.values.times import in_local_zone

_HINT = "use 2026-03-01, 2026-03-01T09:00:00Z, -90min, +6h, -2d, +3mo, tomorrow or next monday"


def moment_of(text: str, now: datetime, name: str = "time") -> datetime:
    """An aware datetime. One given without a zone is local, and a date alone is its midnight."""
    spelling = text.strip()
    try:
        if is_offset(spelling):
            moment = shifted(now, spelling)
        elif re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", spelling):
            moment = datetime.fromisoformat(spelling.upper())
        else:
            moment = _english(spelling, now)
        return moment if moment.tzinfo else in_local_zone(moment)
    except (ValueError, OverflowError, OSError):
        raise Refusal(f"invalid {name} {text[:80]!r}", hint=_HINT) from None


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
