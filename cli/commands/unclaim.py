"""`bd unclaim`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.shared.outcomes import apply_to_each


@parsing.command("unclaim")
@click.argument("ids", type=ISSUE, nargs=-1, required=True)
@click.option("-r", "--reason", default="", help="Why; added as a comment.")
@click.option("--force", is_flag=True, help="Even if someone else holds it.")
@click.option("--if-assignee", metavar="NAME", help="Only if this is who holds it; else exit 13.")
@needs("writing")
def command(
    app: App, ids: tuple[str, ...], reason: str, *, force: bool, if_assignee: str | None
) -> None:
    """Give issues back: open, unassigned and not started."""
    apply_to_each(
        app,
        "unclaim",
        ids,
        lambda each: app.tracker.unclaim(each, reason, force=force, if_assignee=if_assignee),
        lambda issue: f"✓ Unclaimed {issue['id']}" + (f": {reason}" if reason else ""),
    )
