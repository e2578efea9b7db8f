"""`bd assign`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE, means_empty, needs
from beadlog.cli.render.issue_line import titled


@parsing.command("assign")
@click.argument("issue_id", type=ISSUE)
@click.argument("name")
@click.option("--force", is_flag=True, help="Even if someone else is working on it.")
@means_empty("name")
@needs("writing")
def command(app: App, issue_id: str, name: str, force: bool) -> None:
    """Assign an issue; an empty name unassigns it."""
    tracker = app.tracker
    issue, changed = tracker.outcome(lambda: tracker.update(issue_id, assignee=name, force=force))
    app.touch(issue["id"])
    named = titled(app, issue)
    done = f"✓ Assigned {named} to {name}" if name else f"✓ Unassigned {named}"
    app.output.change(changed, issue, done, f"{named} is assigned to {name or 'nobody'}")
