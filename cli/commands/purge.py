"""`bd purge`."""

from datetime import timedelta

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.times import Duration
from beadlog.cli.flags.workflows import dry_run_flag, workflows
from beadlog.cli.needs import needs, refuses_empty
from beadlog.eventstore.errors import Refusal
from beadlog.projections.workflows.wisps import Removal


@parsing.command("purge")
@click.option("-f", "--force", is_flag=True, help="Really delete them.")
@dry_run_flag
@click.option("--older-than", type=Duration("d"), default="0", help="Closed this long ago.")
@click.option("--pattern", default="", help="Only ids that match this glob.")
@click.option(
    "--wisps-plane", is_flag=True, help="Also --no-history issues; needs an age or a pattern."
)
@click.option("--limit", type=click.IntRange(0), help="At most this many, the first closed first.")
@refuses_empty("pattern")
@needs("writing")
def command(
    app: App,
    *,
    force: bool,
    dry_run: bool,
    older_than: timedelta,
    pattern: str,
    wisps_plane: bool,
    limit: int | None,
) -> None:
    """Delete closed wisps, and free their space."""
    found = workflows(app).wisps.purge(
        older_than_days=older_than / timedelta(days=1),
        pattern=pattern,
        include_no_history=wisps_plane,
        limit=limit or None,
        dry_run=dry_run or not force,
    )
    count = len(found.ids)
    details = {"dependencies": found.dependencies, "labels": found.labels, "events": found.events}
    left, notes = _left(found, is_limited=bool(limit))
    if not count:
        message = "No closed ephemeral beads to purge"
        app.output.result({"purged_count": 0, "message": message, **left}, message, *notes)
    elif dry_run:
        shape = {"dry_run": True, "purge_count": count, **details, **left}
        app.output.answer(shape, f"Would purge {count} closed ephemeral bead(s)", *notes)
    elif not force:
        raise Refusal(f"would purge {count} bead(s)", hint="add --force, or --dry-run to preview")
    else:
        shape = {"purged_count": count, **details, **left}
        app.output.result(shape, f"✓ Purged {count} closed ephemeral bead(s)", *notes)


def _left(found: Removal, *, is_limited: bool) -> tuple[dict[str, int], list[str]]:
    """What stays, as keys of the JSON and as lines."""
    counts = [
        ("pinned_skipped", "Pinned (skipped)", found.pinned_skipped),
        ("live_dependent_skipped", "Needed by live work (skipped)", len(found.spared)),
        ("remaining", "Remaining", found.remaining),
    ]
    keys = {key: count for key, _, count in counts if count}
    if is_limited:
        keys |= {"remaining": found.remaining, "has_more": found.remaining > 0}
    return keys, [f"  {words}: {count}" for _, words, count in counts if count]
