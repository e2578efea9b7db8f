"""`bd remember`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.cli.output import shortened
from beadlog.projections.tracker.memories import remember


@parsing.command("remember")
@click.argument("text")
@click.option("--key", help="Its name; the first words of the text unless given.")
@needs("writing")
def command(app: App, text: str, key: str | None) -> None:
    """Store a memory, which `bd prime` shows to every later session."""
    memory, changed = app.tracker.outcome(lambda: remember(app.tracker, text, key))
    if memory["action"] == "recalled":
        app.output.answer(memory, memory["value"])
    else:
        line = f"{memory['action'].capitalize()} [{memory['key']}]: {shortened(memory['value'])}"
        app.output.change(changed, memory, line, f"[{memory['key']}] says so already")
