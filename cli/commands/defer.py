"""`bd defer`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.times import parse_time
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.shared.outcomes import apply_to_each


@parsing.command("defer")
@click.argument("ids", type=ISSUE, nargs=-1, required=True)
@click.option("--until", metavar="TIME", help="When it comes back by itself: +2d, next monday, ...")
@click.option("--reason", default="", help="Why; it is added to the notes.")
@needs("writing")
def command(app: App, ids: tuple[str, ...], until: str | None, reason: str) -> None:
    """Put issues aside, until a time or until `bd undefer`."""
    moment = parse_time(until, "--until") if until else None
    apply_to_each(
        app,
        "defer",
        ids,
        lambda each: app.tracker.defer(each, moment, reason),
        lambda issue: f"* Deferred {issue['id']}",
        state="is deferred already",
    )
