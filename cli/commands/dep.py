"""`bd dep`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App


@click.group("dep", cls=parsing.Group, aliases={"rm": "remove"})
def command() -> None:
    """Add, remove and look at dependencies."""


@command.command()
@click.argument("issue_id")
@click.argument("depends_on")
@click.option("-t", "--type", "edge_type", default="blocks", help="The kind of dependency.")
@click.pass_obj
def add(app: App, issue_id: str, depends_on: str, edge_type: str) -> None:
    """Make the first issue depend on the second."""
    edge = app.tracker.link(issue_id, depends_on, edge_type)
    source, target = edge["issue_id"], edge["depends_on_id"]
    app.output.result(
        {"status": "added", "issue_id": source, "depends_on_id": target, "type": edge_type},
        f"✓ Added dependency: {source} depends on {target} ({edge_type})",
    )


@command.command()
@click.argument("issue_id")
@click.argument("depends_on")
@click.pass_obj
def remove(app: App, issue_id: str, depends_on: str) -> None:
    """Remove a dependency."""
    source, target = app.tracker.unlink(issue_id, depends_on)
    app.output.result(
        {"status": "removed", "issue_id": source, "depends_on_id": target},
        f"✓ Removed dependency: {source} no longer depends on {target}",
    )
