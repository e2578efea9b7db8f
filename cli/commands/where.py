"""`bd where`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.projections.project.discovery import NoWorkspace
from beadlog.projections.setup.info import whereabouts


@parsing.command("where")
@needs("own_clone")
def command(app: App) -> None:
    """Print the .beads folder that commands use from here."""
    try:
        found = whereabouts(app.workspace)
    except NoWorkspace as missing:
        if not app.output.is_json:
            raise
        app.output.json({"error": missing.code, "message": missing.message, "hint": missing.hint})
        app.output.note(f"Error: {missing.message}")
        raise click.exceptions.Exit(1) from None
    lines = [found["path"]]
    if app.output.is_terminal or app.flags.get("verbose"):
        lines += [f"  {k.replace('_', ' ')}: {v}" for k, v in found.items() if k != "path"]
    app.output.answer(found, *lines)
