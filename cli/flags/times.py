"""The ways in which a time may be given on the command line."""

import re
from datetime import datetime, timedelta

import click

from beadlog.cli.app import App
from beadlog.eventstore.errors import Refusal
from beadlog.projections.values.durations import is_offset, parse_duration, shifted
from beadlog.projections.values.times import in_local_zone

_HINT = "use 2026-03-01, 2026-03-01T09:00:00Z, -90min, +6h, -2d, +3mo, tomorrow or next monday"


def parse_time(text: str, flag: str = "time", now: datetime | None = None) -> datetime:
    """An aware datetime. One given without a zone is local, and a date alone is its midnight."""
    now, spelling = now or datetime.now(), text.strip()
    try:
        if is_offset(spelling):
            moment = shifted(now, spelling)
        elif re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", spelling):
            moment = datetime.fromisoformat(spelling.upper())
        else:
            moment = _english(spelling, now)
        moment = moment if moment.tzinfo else in_local_zone(moment)
    except (ValueError, OverflowError, OSError):
        raise Refusal(f"invalid {flag} {text[:80]!r}", hint=_HINT) from None
    if re.fullmatch("[+-]?[0-9]+m", spelling):
        _warn(f"{flag} {spelling} counts months; write {spelling}in or {spelling}o to be clear")
    return moment


def parse_past_time(text: str, flag: str) -> datetime:
    """For a flag about what has happened, whose writer hardly means the future by `2d`."""
    moment = parse_time(text, flag)
    if is_offset(text) and text[0] not in "+-":
        _warn(f"{flag} {text} lies in the future; for that long ago, write -{text}")
    return moment


def parse_point(text: str, flag: str = "--at") -> datetime | str:
    """A point in history: the start of an event's hash, or a time."""
    return text.lower() if re.fullmatch(r"[0-9a-fA-F]{6,64}", text) else parse_past_time(text, flag)


class Duration(click.ParamType):  # type: ignore[type-arg]
    """The type of every flag that takes a duration."""

    name = "duration"

    def __init__(self, bare_unit: str = "") -> None:
        self._bare_unit = bare_unit

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> timedelta:
        flag = max(param.opts, key=len) if param else self.name
        return parse_duration(value, flag, bare_unit=self._bare_unit)


def _warn(message: str) -> None:
    context = click.get_current_context(silent=True)
    if app := context and context.find_object(App):
        app.output.warn(message)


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
