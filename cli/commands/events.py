"""`bd events`."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import click
from msgspec import json

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.cli.shared.audit import source_of, waiting_tail
from beadlog.projections.audit import journal
from beadlog.projections.streams import TRACKER
from beadlog.projections.values.arguments import checked_limit


@click.group("events", cls=parsing.Group)
def command() -> None:
    """Read every change to an issue as JSON lines, numbered in the order this clone got them."""


@command.command()
@click.option("--since", type=int, default=0, help="Start after this seq.")
@click.option("--limit", type=int, default=0, help="Stop after N rows; 0 for all.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing new rows as they come.")
@click.pass_obj
@needs("fresh_logs")
def tail(app: App, since: int, limit: int, follow: bool) -> None:
    """Print the rows after a given one."""
    if follow:
        rows = journal.follow_journal(waiting_tail(app, [TRACKER]), since)
    else:
        rows = journal.journal(source_of(app), since)
    _print(app, islice(rows, checked_limit(limit)))


@command.command()
@click.option("--limit", type=int, default=0, help="Stop after N rows; 0 for all.")
@click.pass_obj
@needs("fresh_logs")
def export(app: App, limit: int) -> None:
    """Print the rows from the first on."""
    _print(app, islice(journal.journal(source_of(app)), checked_limit(limit)))


@command.command()
@click.option("--before", type=int, default=0, help="The first seq to keep.")
@click.pass_obj
def prune(app: App, before: int) -> None:
    """Accepted for bd's sake: the rows are the log itself, so there is nothing to remove."""
    message = "Nothing to prune: the journal is read from the log, which keeps every event"
    app.output.result(
        {"pruned": 0, "head": journal.newest_seq(source_of(app)), "message": message}, message
    )


def _print(app: App, rows: Iterator[dict[str, Any]]) -> None:
    for row in rows:
        app.output.raw(json.encode(row).decode() + "\n")
