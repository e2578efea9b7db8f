"""`bd rename`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ID, ISSUE, needs
from beadlog.projections.tracker.renaming import rename


@parsing.command("rename")
@click.argument("old_id", type=ISSUE)
@click.argument("new_id", type=ID)
@needs("writing")
def command(app: App, old_id: str, new_id: str) -> None:
    """Give an issue a new id; its edges and its mentions in other issues follow."""
    old_id = rename(app.tracker, old_id, new_id)
    app.output.result({"old_id": old_id, "new_id": new_id}, f"Renamed {old_id} -> {new_id}")
