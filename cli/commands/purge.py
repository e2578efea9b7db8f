"""`bd purge`."""

import re

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.workflows import dry_run_flag, workflows
from beadlog.eventstore.errors import Refusal

_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "": 24}


@parsing.command("purge")
@click.option("-f", "--force", is_flag=True, help="Really delete them.")
@dry_run_flag
@click.option("--older-than", default="0", help="Closed this long ago: 7d, 2w, 48h or 30 (days).")
@click.option("--pattern", default="", help="Only ids that match this glob.")
def command(app: App, force: bool, dry_run: bool, older_than: str, pattern: str) -> None:
    """Delete closed wisps, and free their space."""
    found = workflows(app).wisps.purge(
        older_than_days=_days(older_than), pattern=pattern, dry_run=dry_run or not force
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


def _days(text: str) -> int:
    """Hours are rounded up, so that nothing younger than was asked for is deleted."""
    if not (match := re.fullmatch(r"([0-9]{1,6})([hdw]?)", text.strip().lower())):
        raise Refusal(f"invalid --older-than {text[:80]!r}", hint="use 7d, 2w, 48h or 30")
    return -(-int(match[1]) * _HOURS[match[2]] // 24)
