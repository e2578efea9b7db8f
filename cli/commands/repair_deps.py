"""`bd repair-deps`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.projections.tracker.cleanup import dangling_edges


@parsing.command("repair-deps")
@click.option("--fix", is_flag=True, help="Remove them.")
def command(app: App, fix: bool) -> None:
    """Find dependencies on issues that do not exist."""
    orphans = dangling_edges(app.tracker, remove=fix)
    app.output.answer(
        {"orphans_found": len(orphans), "orphans": orphans, "fixed": len(orphans) if fix else 0},
        f"{'Removed' if fix else 'Found'} {len(orphans)} dangling dependencies",
        *(f"  {o['issue_id']} → {o['depends_on_id']} ({o['type']})" for o in orphans),
    )
