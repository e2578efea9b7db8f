"""`bd link`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ID, ISSUE, needs
from beadlog.cli.render.issue_line import edge_sentence


@parsing.command("link")
@click.argument("issue_id", type=ISSUE)
@click.argument("depends_on", type=ID)
@click.option("-t", "--type", "edge_type", default="blocks", help="The kind of dependency.")
@needs("writing")
def command(app: App, issue_id: str, depends_on: str, edge_type: str) -> None:
    """Make the first issue depend on the second."""
    edge, changed = app.tracker.outcome(lambda: app.tracker.link(issue_id, depends_on, edge_type))
    source, target = edge["issue_id"], edge["depends_on_id"]
    app.touch(source)
    sentence = f"{edge_sentence(app, source, 'depends on', target)} ({edge_type})"
    app.output.change(
        changed,
        {"status": "added", "issue_id": source, "depends_on_id": target, "type": edge_type},
        f"✓ Linked: {sentence}",
        f"{sentence} already",
    )
