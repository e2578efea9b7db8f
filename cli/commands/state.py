"""`bd state`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE
from beadlog.projections.tracker.dimensions import states


@click.group("state", cls=parsing.Group, default="get")
def command() -> None:
    """Read an issue's DIMENSION:VALUE labels, as in `bd state ID DIMENSION`."""


@command.command()
@click.argument("issue_id", type=ISSUE)
@click.argument("dimension")
@click.pass_obj
def get(app: App, issue_id: str, dimension: str) -> None:
    """Print one dimension's value. The word `get` may be left out."""
    issue_id, values = states(app.tracker, issue_id)
    app.output.answer(
        {"issue_id": issue_id, "dimension": dimension, "value": values.get(dimension)},
        values.get(dimension, f"(no {dimension} state set)"),
    )


@command.command("list")
@click.argument("issue_id", type=ISSUE)
@click.pass_obj
def list_(app: App, issue_id: str) -> None:
    """List every dimension that is set."""
    issue_id, values = states(app.tracker, issue_id)
    app.output.answer(
        {"issue_id": issue_id, "states": values},
        f"📊 State for {issue_id}:" if values else f"{issue_id} has no state labels",
        *(f"  {dimension}: {value}" for dimension, value in values.items()),
    )
