"""The ways in which a time may be given on the command line."""

import re
from datetime import datetime, timedelta

import click

from beadlog.cli.app import App
from beadlog.projections.values.durations import is_offset, parse_duration
from beadlog.projections.values.time_phrases import moment_of


def parse_time(text: str, flag: str = "time", now: datetime | None = None) -> datetime:
    """As `moment_of`, with a warning where `m` may have been meant as minutes."""
    moment, spelling = moment_of(text, now or datetime.now(), flag), text.strip()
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
    """A point in history: the start of an event's hash, `HEAD~N`, or a time."""
    from beadlog.projections.history import is_counted_back

    if is_counted_back(text):
        return text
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
