"""`bd closes`."""

from collections.abc import Iterator
from itertools import groupby

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.table import csv_flag
from beadlog.cli.needs import needs
from beadlog.cli.render.history import brief, local_time
from beadlog.cli.shared.audit import source_of
from beadlog.projections.audit.closes import STANDINGS, Close, closes


@parsing.command("closes")
@click.option(
    "--said",
    multiple=True,
    callback=parsing.comma_list,
    help=f"Only these, of {', '.join(STANDINGS)}.",
)
@csv_flag(list(Close.__annotations__))
@needs("fresh_logs", "issues")
def command(app: App, said: list[str]) -> None:
    """List closed issues by what the bookbag said when they were closed."""
    found = closes(source_of(app), said)
    app.output.answer(found, *(_lines(found) if found else ["No closed issues found."]))


def _lines(found: list[Close]) -> Iterator[str]:
    for said, group in groupby(found, key=lambda close: close["said"]):
        lines = [_line(close) for close in group]
        yield f"{said.replace('_', ' ').capitalize()} ({len(lines)}):"
        yield from lines


def _line(close: Close) -> str:
    who = "(imported)" if close["is_imported"] else brief(close["closed_by"], 40)
    forced = " (forced)" if close["is_forced"] else ""
    since = f" [now {close['says_now']}]" if close["says_now"] != close["said"] else ""
    title = brief(close["title"], 80)
    return f"  {close['id']} {local_time(close['closed_at'])} {who}{forced} {title}{since}"
