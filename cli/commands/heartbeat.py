"""`bd heartbeat`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.times import parse_duration
from beadlog.cli.needs import ISSUE
from beadlog.cli.render.issue_line import titled


@parsing.command("heartbeat")
@click.argument("issue_id", type=ISSUE)
@click.option("--ttl", help="How long the lease lasts from now; 5m by default.")
def command(app: App, issue_id: str, ttl: str | None) -> None:
    """Say that you are still working on an issue, so that `bd reclaim` leaves it."""
    lasts = None if ttl is None else parse_duration(ttl, "--ttl")
    issue = app.tracker.heartbeat(issue_id, lasts)
    app.touch(issue["id"])
    app.output.result(
        {"id": issue["id"], "status": "heartbeat", "owner": issue["assignee"]},
        f"✓ Heartbeat {titled(app, issue)} (lease refreshed)",
    )
