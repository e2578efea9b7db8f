"""`bd todo`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.closing import force_flag
from beadlog.cli.needs import ISSUE
from beadlog.cli.render.issue_line import row_line, titled
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.people import finish_todos
from beadlog.projections.tracker.vocabulary import checked_priority


@click.group("todo", cls=parsing.Group, default="list")
def command() -> None:
    """Keep a to-do list of plain tasks."""


@command.command("list")
@click.option("--all", "include_closed", is_flag=True, help="Finished ones too.")
@click.pass_obj
def list_(app: App, include_closed: bool) -> None:
    """List the tasks."""
    rows = app.tracker.list(Filter(issue_type="task", include_closed=include_closed))
    total = f"Total: {len(rows)} TODOs" if rows else "No TODOs found"
    app.output.answer(rows, *(row_line(row, app.output) for row in rows), total)


@command.command()
@click.argument("words", nargs=-1, required=True)
@click.option("-p", "--priority", default="2", help="0 (most urgent) to 4.")
@click.option("-d", "--description", default="", help="More about it.")
@click.pass_obj
def add(app: App, words: tuple[str, ...], priority: str, description: str) -> None:
    """Add a task."""
    issue = app.tracker.create(
        " ".join(words),
        priority=checked_priority(priority),
        description=description,
        validation="warn",
    )
    app.output.result(issue, f"Created {titled(app, issue)}")


@command.command()
@click.argument("ids", type=ISSUE, nargs=-1, required=True)
@click.option("--reason", default="Completed", help="Why it is finished.")
@force_flag
@click.pass_obj
def done(app: App, ids: tuple[str, ...], reason: str, force: bool) -> None:
    """Close tasks."""
    closed = finish_todos(app.tracker, ids, reason, force=force)
    app.output.result({"closed": closed, "reason": reason}, *(f"Closed {id}" for id in closed))
