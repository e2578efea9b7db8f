"""`bd init`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.projections.workspace import Workspace


@parsing.command("init")
@click.option("-p", "--prefix", help="What ids start with. The default is the folder's name.")
@click.option("--non-interactive", is_flag=True, expose_value=False, help="init never asks.")
@click.option("--skip-hooks", is_flag=True, expose_value=False, help="init installs no hooks.")
@click.option("--skip-agents", is_flag=True, expose_value=False, help="init edits no AGENTS.md.")
def command(app: App, prefix: str | None) -> None:
    """Create a workspace in the current folder."""
    with Workspace.init(
        app.directory,
        prefix=prefix,
        actor=app.flags.get("actor"),
        database=app.flags.get("db"),
        surroundings=app.surroundings,
    ) as workspace:
        chosen = workspace.tracker.read(lambda board: board.prefix)
    app.output.result(
        {"path": workspace.beads_dir, "prefix": chosen},
        "✓ bd initialized successfully!",
        f"  Issue prefix: {chosen}",
    )
