"""`bd reopen`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App


@parsing.command("reopen")
@click.argument("ids", nargs=-1, required=True)
@click.option("-r", "--reason", default="", help="Why; kept in the history.")
def command(app: App, ids: tuple[str, ...], reason: str) -> None:
    """Set issues back to open."""
    tracker = app.tracker
    done, refused = tracker.each(ids, lambda id: tracker.reopen(id, reason))
    if done:
        because = f": {reason}" if reason else ""
        app.output.result(done, *(f"↻ Reopened {issue['id']}{because}" for issue in done))
    app.output.refusals("reopen", len(ids), refused)
