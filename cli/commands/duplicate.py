"""`bd duplicate`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.projections.tracker.duplicates import mark_duplicate


@parsing.command("duplicate")
@click.argument("issue_id")
@click.option("--of", "canonical", required=True, metavar="ID", help="The issue that stays.")
def command(app: App, issue_id: str, canonical: str) -> None:
    """Close an issue as a duplicate of another."""
    duplicate, canonical = mark_duplicate(app.tracker, issue_id, canonical)
    app.output.result(
        {"duplicate": duplicate, "canonical": canonical, "status": "closed"},
        f"✓ Marked {duplicate} as duplicate of {canonical} (closed)",
    )
