"""`bd duplicate`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.closing import force_flag, reason_flag
from beadlog.cli.needs import ISSUE, needs
from beadlog.projections.tracker.duplicates import mark_duplicate


@parsing.command("duplicate")
@click.argument("issue_id", type=ISSUE)
@click.option("--of", "canonical", required=True, metavar="ID", help="The issue that stays.")
@reason_flag
@force_flag
@needs("writing")
def command(app: App, issue_id: str, canonical: str, reason: str, force: bool) -> None:
    """Close an issue as a duplicate of another."""
    (duplicate, canonical), changed = app.tracker.outcome(
        lambda: mark_duplicate(app.tracker, issue_id, canonical, reason=reason, force=force)
    )
    app.output.change(
        changed,
        {"duplicate": duplicate, "canonical": canonical, "status": "closed"},
        f"✓ Marked {duplicate} as duplicate of {canonical} (closed)",
        f"{duplicate} is closed as a duplicate of {canonical} already",
    )
