"""`bd ready`."""

from typing import Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.filter_flags import LABEL_FLAGS, filter_flags, given_filter
from beadlog.cli.lines import row_line, titled


@parsing.command("ready")
@filter_flags("issue_type", "exclude_types", "priority", "assignee", "no_assignee", "parent")
@filter_flags(*LABEL_FLAGS, "include_deferred", "include_ephemeral")
@click.option(
    "-n", "--limit", type=click.IntRange(0), default=100, help="At most this many; 0 for all."
)
@click.option("-s", "--sort", default="priority", help="priority, oldest or hybrid.")
@click.option("--claim", is_flag=True, help="Take the first one that is unassigned.")
def command(app: App, limit: int, sort: str, claim: bool, **flags: Any) -> None:
    """Show open issues that nothing blocks."""
    wanted = given_filter(flags)
    if not claim:
        rows = app.tracker.ready(wanted, sort=sort, limit=limit)
        summary = f"Ready: {len(rows)} issues with no active blockers"
        app.output.result(rows, *map(row_line, rows), summary)
    elif claimed := app.tracker.claim_ready(wanted, sort=sort):
        app.touch(claimed["id"])
        app.output.result([claimed], f"✓ Claimed issue: {titled(app, claimed)}")
    else:
        app.output.result([], "○ No ready work to claim")
