"""`bd config`."""

from collections.abc import Mapping

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.render import terminal
from beadlog.eventstore.errors import Refusal
from beadlog.projections.setup import config
from beadlog.projections.setup.config_keys import likely_meant, place_of


@click.group("config", cls=parsing.Group)
def command() -> None:
    """Read and change settings."""


@command.command("set")
@click.argument("key")
@click.argument("value")
@click.pass_obj
def set_one(app: App, key: str, value: str) -> None:
    """Set a key, in the log, config.yaml or git's config as the key requires."""
    records, lines = _set(app, {key: value})
    app.output.result(_without_database(records[0]), *lines)


@command.command("set-many")
@click.argument("pairs", nargs=-1, required=True, metavar="KEY=VALUE...")
@click.pass_obj
def set_many(app: App, pairs: tuple[str, ...]) -> None:
    """Set several keys; one bad value stops them all."""
    if bad := [pair for pair in pairs if "=" not in pair]:
        raise Refusal(f'invalid argument "{bad[0]}"', hint="write each as key=value")
    records, lines = _set(app, dict(pair.split("=", 1) for pair in pairs))
    app.output.result(records, *lines)


@command.command()
@click.argument("key")
@click.pass_obj
def get(app: App, key: str) -> None:
    """Print a key's value."""
    value = config.get_config(app.workspace, key, app.tracker)
    record = {"key": key, "value": value, "location": place_of(key)}
    if value and not app.output.is_json:
        app.output.raw(value + "\n")
    else:
        app.output.answer(_without_database(record), f"{key} (not set)")


@command.command()
@click.argument("key")
@click.pass_obj
def unset(app: App, key: str) -> None:
    """Remove a key."""
    place = config.set_config(app.workspace, {key: None})[key]
    record = _without_database({"key": key, "location": place})
    app.output.result(record, f"Unset {key}{_suffix(place)}")


@command.command("list")
@click.pass_obj
def list_shared(app: App) -> None:
    """List the keys that are kept in the log, and so sync."""
    values = config.shared_config(app.tracker)
    app.output.answer(values, "Configuration:", *(f"  {k} = {v}" for k, v in values.items()))


@command.command()
@click.pass_obj
def show(app: App) -> None:
    """List every key that is set, and where its value comes from."""
    entries = config.effective_config(app.workspace)
    rows = [(key, f"= {value}", app.output.paint(source, "dim")) for key, value, source in entries]
    app.output.answer([entry._asdict() for entry in entries], *terminal.aligned(rows))


def _set(app: App, values: Mapping[str, str]) -> tuple[list[dict[str, str]], list[str]]:
    places = config.set_config(app.workspace, values)
    for key in values:
        if meant := likely_meant(key):
            app.output.warn(f"nothing reads the key {key} (did you mean {meant}?)")
    records = [{"key": k, "value": v, "location": places[k]} for k, v in values.items()]
    return records, [f"Set {k} = {v}{_suffix(places[k])}" for k, v in values.items()]


def _without_database(record: dict[str, str]) -> dict[str, str]:
    return {k: v for k, v in record.items() if (k, v) != ("location", "database")}


def _suffix(place: str) -> str:
    return "" if place == "database" else f" (in {place})"
