"""`bd list`."""

from typing import Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.filter_flags import LABEL_FLAGS, filter_flags, given_filter
from beadlog.cli.lines import row_line


@parsing.command("list")
@filter_flags("statuses", "include_closed", "issue_type", "priority", "assignee", "parent")
@filter_flags(*LABEL_FLAGS, "include_ephemeral")
@click.option("-n", "--limit", type=click.IntRange(0), help="At most this many; 0 for all.")
def command(app: App, limit: int | None, **flags: Any) -> None:
    """List issues, the most urgent and newest first."""
    rows = app.tracker.list(given_filter(flags), limit=limit)
    app.output.result(rows, *(map(row_line, rows) if rows else ["No issues found."]))
