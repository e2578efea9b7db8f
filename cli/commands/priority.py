"""`bd priority`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.render.issue_line import titled
from beadlog.projections.tracker.vocabulary import checked_priority


@parsing.command("priority")
@click.argument("issue_id", type=ISSUE)
@click.argument("priority")
@needs("writing")
def command(app: App, issue_id: str, priority: str) -> None:
    """Set an issue's priority: 0 (most urgent) to 4."""
    number, tracker = checked_priority(priority), app.tracker
    issue, changed = tracker.outcome(lambda: tracker.update(issue_id, priority=number))
    app.touch(issue["id"])
    named = titled(app, issue)
    done = f"✓ Set priority of {named} to P{number}"
    app.output.change(changed, issue, done, f"{named} is P{number} already")
