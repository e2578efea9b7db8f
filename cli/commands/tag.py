"""`bd tag`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.render.issue_line import titled
from beadlog.cli.shared.outcomes import split_labels


@parsing.command("tag")
@click.argument("issue_id", type=ISSUE)
@click.argument("label")
@needs("writing")
def command(app: App, issue_id: str, label: str) -> None:
    """Add a label to an issue, or several with commas between them."""
    labels, tracker = split_labels(label), app.tracker
    issue, changed = tracker.outcome(lambda: tracker.label(issue_id, add=labels))
    app.touch(issue["id"])
    named, quoted = titled(app, issue), ", ".join(f'"{each}"' for each in labels)
    done = f"✓ Added label {quoted} to {named}"
    app.output.change(changed, issue, done, f"{named} has the label {quoted} already")
