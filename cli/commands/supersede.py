"""`bd supersede`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.closing import force_flag, reason_flag
from beadlog.cli.needs import ISSUE, needs
from beadlog.projections.tracker.duplicates import supersede


@parsing.command("supersede")
@click.argument("issue_id", type=ISSUE)
@click.option("--with", "replacement", required=True, metavar="ID", help="The newer issue.")
@reason_flag
@force_flag
@needs("writing")
def command(app: App, issue_id: str, replacement: str, reason: str, force: bool) -> None:
    """Close an issue that a newer one replaces."""
    (old, new), changed = app.tracker.outcome(
        lambda: supersede(app.tracker, issue_id, replacement, reason=reason, force=force)
    )
    app.output.change(
        changed,
        {"superseded": old, "replacement": new, "status": "closed"},
        f"✓ Marked {old} as superseded by {new} (closed)",
        f"{old} is closed as superseded by {new} already",
    )
