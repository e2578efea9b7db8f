"""`bd heartbeat`."""

from __future__ import annotations

from datetime import timedelta

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.times import Duration
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.render.issue_line import titled


@parsing.command("heartbeat")
@click.argument("issue_id", type=ISSUE)
@click.option(
    "--ttl",
    type=Duration(),
    help="How long the lease lasts from now; by default as before, and at least 5m.",
)
@needs("writing")
def command(app: App, issue_id: str, ttl: timedelta | None) -> None:
    """Say that you are still working on an issue, so that `bd reclaim` leaves it."""
    issue = app.tracker.heartbeat(issue_id, ttl)
    app.touch(issue["id"])
    app.output.result(
        {"id": issue["id"], "status": "heartbeat", "owner": issue["assignee"]},
        f"✓ Heartbeat {titled(app, issue)} (lease refreshed)",
    )
