"""`bd recall`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.shared.lookups import show_value
from beadlog.projections.tracker.memories import recall


@parsing.command("recall")
@click.argument("key")
def command(app: App, key: str) -> None:
    """Print one memory in full."""
    missing = f'No memory with key "{key}"; `bd memories` lists them'
    show_value(app, key, recall(app.tracker, key), missing)
