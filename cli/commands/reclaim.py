"""`bd reclaim`."""

from __future__ import annotations

from datetime import timedelta
from typing import Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.claims import confirm_claims, confirm_flag
from beadlog.cli.flags.times import Duration
from beadlog.cli.needs import ISSUE, needs, refuses_empty
from beadlog.projections.tracker.filters import Filter

_SCOPE: dict[str, Any] = {"multiple": True, "callback": parsing.comma_list, "metavar": "A,B"}


@parsing.command("reclaim")
@click.option(
    "--older-than", type=Duration(), default="10m", help="How long ago its lease ran out."
)
@click.option(
    "--idle",
    type=Duration(),
    help="Also claims with no lease here, if idle this long. Spares work that awaits judges.",
)
@click.option("--id", "ids", type=ISSUE, **_SCOPE, help="Only these issues.")
@click.option("-a", "--assignee", "holders", **_SCOPE, help="Only those held by these actors.")
@click.option("-l", "--label", "labels", **_SCOPE, help="With all of these labels.")
@click.option("--label-any", "labels_any", **_SCOPE, help="With any of these labels.")
@click.option("--exclude-label", "exclude_labels", **_SCOPE, help="With none of these labels.")
@click.option("--any-replica", is_flag=True, help="Also leases that another node granted.")
@click.option("--dry-run", is_flag=True, help="Only say what would be reclaimed.")
@confirm_flag
@refuses_empty("ids", "holders", "labels", "labels_any", "exclude_labels")
@needs("writing")
def command(
    app: App,
    *,
    older_than: timedelta,
    idle: timedelta | None,
    ids: list[str],
    holders: list[str],
    labels: list[str],
    labels_any: list[str],
    exclude_labels: list[str],
    any_replica: bool,
    dry_run: bool,
    confirm: bool | None,
) -> None:
    """Reopen issues whose holder has stopped sending heartbeats."""
    confirm_claims(app, confirm)
    wanted = Filter(
        ids=ids,
        labels=labels,
        labels_any=labels_any,
        exclude_labels=exclude_labels,
        where=lambda bead: not holders or bead.assignee in holders,
    )
    issues = app.tracker.reclaim(
        wanted, older_than=older_than, any_replica=any_replica, idle=idle, dry_run=dry_run
    )
    freed = [{"id": issue["id"], "previous_owner": issue.get("assignee", "")} for issue in issues]
    is_scoped = any((holders, ids, labels, labels_any, exclude_labels))
    report = {"reclaimed": freed, "count": len(freed), "scoped": is_scoped}
    verb = "Would reclaim" if dry_run else "✓ Reclaimed"
    app.output.result(
        report | {"dry_run": True} if dry_run else report,
        f"{verb} {len(freed)} stale-lease issue(s):" if freed else "✓ No stale leases to reclaim",
        *(f"  {each['id']} (was held by {each['previous_owner'] or 'nobody'})" for each in freed),
    )
