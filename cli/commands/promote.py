"""`bd promote`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.workflows import workflows
from beadlog.cli.needs import ISSUE, needs


@parsing.command("promote")
@click.argument("issue_id", type=ISSUE)
@click.option("-r", "--reason", default="", help="Why it is worth keeping.")
@needs("writing")
def command(app: App, issue_id: str, reason: str) -> None:
    """Make a wisp a permanent issue, which syncs."""
    issue = workflows(app).wisps.promote(issue_id, reason)
    app.output.result(issue, f"✓ Promoted {issue['id']} to permanent bead")
