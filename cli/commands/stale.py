"""`bd stale`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.filters import LABEL_FLAGS, filter_flags, given_filter
from beadlog.cli.render.issue_line import row_line
from beadlog.cli.shared import listings
from beadlog.projections.tracker.upkeep import stale

if TYPE_CHECKING:
    from beadlog.cli.flags.shapes import FilterFlags


@parsing.command("stale")
@click.option("-d", "--days", type=click.IntRange(0), default=30, help="Quiet for this long (30).")
@filter_flags("statuses", *LABEL_FLAGS)
@listings.limit_flag(50)
def command(app: App, days: int, limit: int, **flags: Unpack[FilterFlags]) -> None:
    """List open and in-progress issues that have not been updated lately."""
    wanted = given_filter(flags)
    page = listings.fetch_page(
        lambda most: stale(app.tracker, wanted, days=days, limit=most), limit
    )
    if app.output.is_json:
        app.output.json(page.rows)
    elif not page.rows:
        app.output.text("✨ No stale issues found (all active)")
    else:
        app.output.text(f"⏰ Stale issues ({len(page.rows)} not updated in {days}+ days):")
        app.output.text(
            *(f"{row['updated_at'][:10]}  {row_line(row, app.output)}" for row in page.rows)
        )
    page.note_if_cut(app)
