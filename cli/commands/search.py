"""`bd search`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags import filters
from beadlog.cli.needs import needs
from beadlog.cli.shared import listings
from beadlog.projections.values.nouns import counted

if TYPE_CHECKING:
    from beadlog.cli.flags.shapes import FilterFlags


@parsing.command("search")
@click.argument("words", nargs=-1)
@click.option("--query", help="The text, instead of the arguments.")
@click.option(
    "--full-text",
    is_flag=True,
    help="Find the words, in any order, in all texts and comments; the best first.",
)
@filters.filter_flags("statuses", "issue_type", "exclude_types", "assignee", "no_assignee")
@filters.filter_flags(*filters.RANGE_FLAGS, *filters.LABEL_FLAGS, "no_labels")
@filters.filter_flags(*filters.METADATA_FLAGS, *filters.TEXT_FLAGS, *filters.HISTORY_FLAGS)
@listings.limit_flag(50)
@listings.sort_flags
@click.option("--long", is_flag=True, help="Several lines for each issue.")
@needs("issues")
def command(
    app: App,
    words: tuple[str, ...],
    query: str | None,
    *,
    full_text: bool,
    limit: int,
    sort: str | None,
    reverse: bool,
    long: bool,
    **flags: Unpack[FilterFlags],
) -> None:
    """Find issues by a part of their title or id, or with --full-text by any of their words."""
    if words and query:
        app.output.no_effect("--query", "beside words to search for")
    text, wanted, output = " ".join(words) or query or "", filters.given_filter(flags), app.output
    page = listings.fetch_page(
        lambda n: app.tracker.search(
            text, wanted, limit=n, sort=sort, reverse=reverse, full_text=full_text
        ),
        limit,
    )
    if output.is_json:
        output.json(page.rows)
        page.note_if_cut(app)
    elif not page.rows:
        output.text(f"No issues found matching '{text}'")
    else:
        from beadlog.cli.render.listing import flat_lines, long_lines
        from beadlog.cli.render.matches import match_lines

        found = ("more than " if page.is_cut else "") + counted(len(page.rows), "issue")
        render = long_lines if long else flat_lines
        lines = match_lines(output, page.rows, render) if full_text else render(output, page.rows)
        output.text(f"Found {found} matching '{text}':", *lines)
        if page.is_cut:
            output.text(page.notice)
