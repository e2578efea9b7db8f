"""`bd purge`."""

import math
from datetime import timedelta

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.times import Duration
from beadlog.cli.flags.workflows import dry_run_flag, workflows
from beadlog.cli.needs import refuses_empty
from beadlog.eventstore.errors import Refusal


@parsing.command("purge")
@click.option("-f", "--force", is_flag=True, help="Really delete them.")
@dry_run_flag
@click.option(
    "--older-than", type=Duration("d"), default="0", help="Closed this long ago, in whole days."
)
@click.option("--pattern", default="", help="Only ids that match this glob.")
@refuses_empty("pattern")
def command(app: App, force: bool, dry_run: bool, older_than: timedelta, pattern: str) -> None:
    """Delete closed wisps, and free their space."""
    # Rounded up, so that nothing younger than was asked for is deleted.
    days = math.ceil(older_than / timedelta(days=1))
    if older_than != timedelta(days=days):
        app.output.warn(f"--older-than counts whole days, so it is taken as {days}d")
    found = workflows(app).wisps.purge(
        older_than_days=days, pattern=pattern, dry_run=dry_run or not force
    )
    count = len(found.ids)
    details = {"dependencies": found.dependencies, "labels": found.labels, "events": found.events}
    pinned = {"pinned_skipped": found.pinned_skipped} if found.pinned_skipped else {}
    notes = [f"  Pinned (skipped): {found.pinned_skipped}"] if pinned else []
    if not count:
        message = "No closed ephemeral beads to purge"
        app.output.result({"purged_count": 0, "message": message, **pinned}, message, *notes)
    elif dry_run:
        shape = {"dry_run": True, "purge_count": count, **details, **pinned}
        app.output.answer(shape, f"Would purge {count} closed ephemeral bead(s)", *notes)
    elif not force:
        raise Refusal(f"would purge {count} bead(s)", hint="add --force, or --dry-run to preview")
    else:
        shape = {"purged_count": count, **details, **pinned}
        app.output.result(shape, f"✓ Purged {count} closed ephemeral bead(s)", *notes)
