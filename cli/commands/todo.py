"""`bd todo`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.closing import force_flag
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.render.issue_line import row_line, titled
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.people import finish_todos
from beadlog.projections.tracker.vocabulary import CLOSED, checked_priority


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
@needs("writing")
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
@needs("writing")
@click.pass_obj
def done(app: App, ids: tuple[str, ...], reason: str, force: bool) -> None:
    """Close tasks."""
    tracker = app.tracker

    def finish() -> tuple[set[str], list[str]]:
        before = {issue["id"] for issue in map(tracker.get, ids) if issue["status"] == CLOSED}
        return before, finish_todos(tracker, ids, reason, force=force)

    (before, closed), changed = tracker.outcome(finish)
    record = {"closed": closed, "reason": reason}
    lines = "\n".join(f"Closed {id}" for id in closed if id not in before)
    app.output.change(changed, record, lines, f"already closed: {', '.join(closed)}")
