"""`bd stale`."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING, Unpack

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.filters import LABEL_FLAGS, filter_flags, given_filter
from beadlog.cli.flags.times import Duration
from beadlog.cli.render.issue_line import row_line
from beadlog.cli.shared import listings
from beadlog.projections.tracker.upkeep import stale

if TYPE_CHECKING:
    from beadlog.cli.flags.shapes import FilterFlags


@parsing.command("stale")
@click.option(
    "-d",
    "--days",
    "quiet",
    type=Duration("d"),
    default="30",
    help="Quiet for this long: 30 (days), or 12h.",
)
@filter_flags("statuses", *LABEL_FLAGS)
@listings.limit_flag(50)
def command(app: App, quiet: timedelta, limit: int, **flags: Unpack[FilterFlags]) -> None:
    """List open and in-progress issues that have not been updated lately."""
    days = quiet / timedelta(days=1)
    if not days:
        app.output.warn("with --days 0 every issue counts as stale")
    wanted = given_filter(flags)
    page = listings.fetch_page(
        lambda most: stale(app.tracker, wanted, days=days, limit=most), limit
    )
    if app.output.is_json:
        app.output.json(page.rows)
    elif not page.rows:
        app.output.text(app.all_clear("No stale issues found (all active)"))
    else:
        app.output.text(f"⏰ Stale issues ({len(page.rows)} not updated in {days:g}+ days):")
        app.output.text(
            *(f"{row['updated_at'][:10]}  {row_line(row, app.output)}" for row in page.rows)
        )
    page.note_if_cut(app)
