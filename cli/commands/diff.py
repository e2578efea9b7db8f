"""`bd diff`."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.times import parse_point
from beadlog.cli.needs import needs
from beadlog.cli.render.history import brief
from beadlog.eventstore.errors import Refusal
from beadlog.projections.audit.diff import diff
from beadlog.projections.values.nouns import counted

_MARKS = {"added": "+", "modified": "~", "removed": "-"}


@parsing.command("diff", context_settings={"ignore_unknown_options": True})
@click.argument("start", metavar="FROM")
@click.argument("end", metavar="TO", required=False)
@needs("fresh_logs")
def command(app: App, start: str, end: str | None) -> None:
    """Show the issues that differ between two points in history.

    A point is a time (2026-03-01, -2d), an event's hash, or HEAD~N for N commands ago.
    TO is HEAD, the present, unless it is given.
    """
    end = end or app.flags.get("at") or "HEAD"
    entries = diff(app.workspace, _point(start), _point(end))
    lines = [line for entry in entries for line in _lines(entry)]
    heading = f"Changes from {start} to {end} ({counted(len(entries), 'issue')} affected)"
    app.output.result(
        entries, *([heading, "", *lines] if entries else [f"No changes between {start} and {end}"])
    )


def _point(text: str) -> datetime | str:
    try:
        return parse_point(text, "the point")
    except Refusal:
        hint = "give a time such as 2026-03-01 or -2d, a hash from `bd log`, or HEAD~N"
        raise Refusal(f"{text[:80]!r} is not a point in history", hint=hint) from None


def _lines(entry: dict[str, Any]) -> Iterator[str]:
    issue = entry["NewValue"] or entry["OldValue"]
    yield f"{_MARKS[entry['DiffType']]} {entry['IssueID']}: {brief(issue['title'])}"
    for change in entry.get("Changes", ()):
        yield f"    {brief(change['field'])}: {brief(change['old'])} → {brief(change['new'])}"
