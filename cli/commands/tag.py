"""`bd tag`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE
from beadlog.cli.render.issue_line import titled
from beadlog.cli.shared.outcomes import warn_of_spaces


@parsing.command("tag")
@click.argument("issue_id", type=ISSUE)
@click.argument("label")
def command(app: App, issue_id: str, label: str) -> None:
    """Add a label to an issue."""
    issue = app.tracker.label(issue_id, add=[label])
    warn_of_spaces(app, [label])
    app.touch(issue["id"])
    app.output.result(issue, f'✓ Added label "{label.strip()}" to {titled(app, issue)}')
