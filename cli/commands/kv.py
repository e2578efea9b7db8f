"""`bd kv`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import means_empty, needs
from beadlog.cli.shared.lookups import show_value
from beadlog.projections.tracker import memories


@click.group("kv", cls=parsing.Group)
def command() -> None:
    """Keep key-value pairs that sync with the issues."""


@command.command("set")
@click.argument("key")
@click.argument("value")
@means_empty("value")
@needs("writing")
@click.pass_obj
def set_(app: App, key: str, value: str) -> None:
    """Give a key a value."""
    changed = app.tracker.outcome(lambda: memories.set_value(app.tracker, key, value)).changed
    pair = f"{key} = {value}"
    app.output.change(changed, {"key": key, "value": value}, f"Set {pair}", f"{pair} already")


@command.command()
@click.argument("key")
@click.pass_obj
def get(app: App, key: str) -> None:
    """Print a key's value; exit 1 if it has none."""
    show_value(app, key, memories.get_value(app.tracker, key), f"{key} (not set)")


@command.command()
@click.argument("key")
@needs("writing")
@click.pass_obj
def clear(app: App, key: str) -> None:
    """Remove a key."""
    changed = app.tracker.outcome(lambda: memories.set_value(app.tracker, key, None)).changed
    record = {"key": key, "deleted": "true"}
    app.output.change(changed, record, f"Cleared {key}", f"{key} is not set")


@command.command("list")
@click.pass_obj
def list_(app: App) -> None:
    """List every pair."""
    pairs = memories.pairs(app.tracker)
    heading = "Key-Value Store:" if pairs else "No key-value pairs set"
    app.output.answer(pairs, heading, *(f"  {key} = {value}" for key, value in pairs.items()))
