"""`bd supersede`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.projections.tracker.duplicates import supersede


@parsing.command("supersede")
@click.argument("issue_id")
@click.option("--with", "replacement", required=True, metavar="ID", help="The newer issue.")
def command(app: App, issue_id: str, replacement: str) -> None:
    """Close an issue that a newer one replaces."""
    old, new = supersede(app.tracker, issue_id, replacement)
    app.output.result(
        {"superseded": old, "replacement": new, "status": "closed"},
        f"✓ Marked {old} as superseded by {new} (closed)",
    )
