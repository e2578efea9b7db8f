"""`bd children`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE
from beadlog.cli.shared import listings
from beadlog.projections.tracker.filters import Filter


@parsing.command("children")
@click.argument("parent", type=ISSUE)
@click.option("--pretty", is_flag=True, expose_value=False, help="Accepted; text is a tree.")
def command(app: App, parent: str) -> None:
    """List an issue's children, closed ones included."""
    output, wanted = app.output, Filter(parent=parent, include_closed=True)
    page = listings.fetch_page(
        lambda n: app.tracker.list(wanted, limit=n, descendants=not output.is_json),
        listings.default_limit(app, wants_all=True),
    )
    if output.is_json:
        output.json(page.rows)
    else:
        from beadlog.cli.render.listing import page_lines

        output.text(*page_lines(output, page, is_tree=True))
