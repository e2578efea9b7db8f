"""`bd search`."""

from __future__ import annotations

from typing import Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags import filters
from beadlog.cli.needs import needs
from beadlog.cli.shared import listings


@parsing.command("search")
@click.argument("words", nargs=-1)
@click.option("--query", help="The text, instead of the arguments.")
@filters.filter_flags(
    *("statuses", "issue_type", "exclude_types", "assignee", "no_assignee", *filters.RANGE_FLAGS),
    *(*filters.LABEL_FLAGS, "no_labels", *filters.METADATA_FLAGS, *filters.TEXT_FLAGS),
    *filters.HISTORY_FLAGS,
)
@listings.limit_flag(50)
@listings.sort_flags
@click.option("--long", is_flag=True, help="Several lines for each issue.")
@needs("issues")
def command(app: App, words: tuple[str, ...], query: str | None, **flags: Any) -> None:
    """Find issues by a part of their title or id. For descriptions, use `list --desc-contains`."""
    if words and query:
        app.output.warn("--query has no effect beside words to search for")
    text, wanted, output = " ".join(words) or query or "", filters.given_filter(flags), app.output
    order = {"sort": flags["sort"], "reverse": flags["reverse"]}
    page = listings.fetch_page(
        lambda n: app.tracker.search(text, wanted, limit=n, **order), flags["limit"]
    )
    if output.is_json:
        output.json(page.rows)
        page.note_if_cut(app)
    elif not page.rows:
        output.text(f"No issues found matching '{text}'")
    else:
        from beadlog.cli.render.listing import flat_lines, long_lines

        found = f"{'more than ' * page.is_cut}{len(page.rows)}"
        lines = (long_lines if flags["long"] else flat_lines)(output, page.rows)
        output.text(
            f"Found {found} issues matching '{text}':", *lines, *[page.notice] * page.is_cut
        )
