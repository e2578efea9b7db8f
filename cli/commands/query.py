"""`bd query`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.table import ISSUE_COLUMNS, csv_flag
from beadlog.cli.flags.times import parse_time
from beadlog.cli.output import shortened
from beadlog.cli.render.issue_line import row_line
from beadlog.cli.shared import listings
from beadlog.projections.tracker.queries.syntax import parse_query
from beadlog.projections.tracker.query import run_query
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.values.nouns import counted


@parsing.command("query")
@click.argument("expression", nargs=-1, required=True)
@listings.limit_flag()
@listings.offset_flag
@click.option("-a", "--all", "include_closed", is_flag=True, help="Closed issues too.")
@listings.sort_flags
@click.option("--long", "is_long", is_flag=True, help="With assignee, labels and description.")
@click.option("--parse-only", is_flag=True, help="Show how the query is read, and stop.")
@csv_flag(ISSUE_COLUMNS, not_with=("parse_only",))
def command(
    app: App,
    expression: tuple[str, ...],
    *,
    limit: int | None,
    offset: int,
    include_closed: bool,
    sort: str | None,
    reverse: bool,
    is_long: bool,
    parse_only: bool,
) -> None:
    """List the issues that match an expression.

    Terms are FIELD OP VALUE with = != < <= > >=, joined by NOT, AND, OR and parentheses.
    Fields: status priority type assignee owner label title description notes created updated
    started closed id spec pinned ephemeral template parent mol_type metadata.KEY.

    \b
    Examples:
      bd query 'type=bug AND priority<2 AND assignee=none'
      bd query 'updated>7d AND NOT (label=docs OR title="work in progress")'
    """
    text = " ".join(expression)
    if parse_only:
        parsed = str(parse_query(text))
        app.output.answer({"query": parsed}, f"Parsed query: {parsed}")
        return
    page = listings.fetch_page(
        lambda most: run_query(
            app.tracker,
            text,
            include_closed=include_closed,
            sort=sort,
            reverse=reverse,
            limit=most,
            read_time=lambda spelling, now: parse_time(spelling, "time", now),
        ),
        listings.default_limit(app) if limit is None else limit,
        offset=offset,
    )
    if app.output.is_json:
        app.output.json(page.rows)
        page.note_if_cut(app)
    elif not page.rows:
        app.output.text(f"No issues found matching query: {text}")
    else:
        app.output.text(
            page.notice if page.is_cut else f"Found {counted(len(page.rows), 'issue')}:"
        )
        for row in page.rows:
            app.output.text(row_line(row, app.output), *(_details(row) if is_long else ()))


def _details(row: Issue) -> list[str]:
    details = {
        "Assignee": row.get("assignee"),
        "Labels": ", ".join(row.get("labels", ())),
        "Description": row.get("description"),
    }
    return [f"  {name}: {shortened(text)}" for name, text in details.items() if text]
