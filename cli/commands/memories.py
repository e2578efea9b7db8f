"""`bd memories`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.output import shortened
from beadlog.projections.tracker.memories import memories


@parsing.command("memories")
@click.argument("words", nargs=-1)
def command(app: App, words: tuple[str, ...]) -> None:
    """List memories, or those that contain some text."""
    text = " ".join(words)
    found = memories(app.tracker, text)
    if not found:
        none = "No memories stored. Use 'bd remember \"insight\"' to add one."
        app.output.answer(found, f'No memories matching "{text}"' if text else none)
        return
    heading = f'Memories matching "{text}":' if text else f"Memories ({len(found)}):"
    entries = (f"\n  {shortened(key, 255)}\n    {shortened(value)}" for key, value in found.items())
    app.output.answer(found, heading, *entries)
