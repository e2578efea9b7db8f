"""`bd forget`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.cli.output import shortened
from beadlog.projections.tracker.memories import forget


@parsing.command("forget")
@click.argument("key")
@needs("writing")
def command(app: App, key: str) -> None:
    """Remove a memory. Its text stays in history until `bd redact` erases it."""
    text = forget(app.tracker, key)
    if text is None:
        app.output.result({"key": key, "found": "false"})
        app.output.note(f'No memory with key "{key}"; `bd memories` lists them')
        raise click.exceptions.Exit(1)
    app.output.result({"key": key, "deleted": "true"}, f"Forgot [{key}]: {shortened(text)}")
