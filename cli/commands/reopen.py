"""`bd reopen`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE, needs
from beadlog.projections.tracker.vocabulary import OPEN


@parsing.command("reopen")
@click.argument("ids", type=ISSUE, nargs=-1, required=True)
@click.option("-r", "--reason", default="", help="Why; kept in the history.")
@needs("writing")
def command(app: App, ids: tuple[str, ...], reason: str) -> None:
    """Set issues back to open."""
    tracker = app.tracker
    done, refused = tracker.each(
        ids, lambda each: (tracker.get(each)["status"] == OPEN, tracker.reopen(each, reason))
    )
    app.output.note(*(f"{issue['id']} is already open" for was_open, issue in done if was_open))
    if done:
        because = f": {reason}" if reason else ""
        lines = (f"↻ Reopened {issue['id']}{because}" for was_open, issue in done if not was_open)
        app.output.result([issue for _, issue in done], *lines)
    app.output.refusals("reopen", len(ids), refused)
