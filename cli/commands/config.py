"""`bd config`."""

from collections.abc import Mapping
from typing import Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.inputs import by_key
from beadlog.cli.needs import means_empty, needs
from beadlog.cli.output import told
from beadlog.cli.render import terminal
from beadlog.eventstore.errors import Refusal
from beadlog.projections.setup import config
from beadlog.projections.setup.config_keys import doubt_about, likely_meant, place_of

_SOURCES = ("config.yaml", "database", "env", "git", "default", "metadata")
_force_git_tracked = click.option(
    "--force-git-tracked",
    is_flag=True,
    expose_value=False,
    help="Not needed: a credential goes to config.local.yaml, which git ignores.",
)


@click.group("config", cls=parsing.Group)
def command() -> None:
    """Read and change settings."""


@command.command("set")
@click.argument("key")
@click.argument("value")
@_force_git_tracked
@means_empty("value")
@needs("writing")
@click.pass_obj
def set_one(app: App, key: str, value: str) -> None:
    """Set a key, in the log, config.yaml or git's config as the key requires."""
    record, line = _set(app, {key: value})[0]
    app.output.result(_without_database(record), line)


@command.command("set-many")
@click.argument("pairs", nargs=-1, required=True, metavar="KEY=VALUE...")
@_force_git_tracked
@needs("writing")
@click.pass_obj
def set_many(app: App, pairs: tuple[str, ...]) -> None:
    """Set several keys; one bad value stops them all."""
    if bad := [pair for pair in pairs if "=" not in pair]:
        raise Refusal(f'invalid argument "{bad[0]}"', hint="write each as key=value")
    app.output.changes(_set(app, by_key([pair.partition("=")[::2] for pair in pairs], "set-many")))


@command.command()
@click.argument("key")
@click.pass_obj
def get(app: App, key: str) -> None:
    """Print a key's value."""
    value = config.get_config(app.workspace, key, app.tracker)
    if not value and (meant := likely_meant(key)):
        app.output.warn(f"nothing reads the key {key} (did you mean {meant}?)")
    record = {"key": key, "value": value, "location": place_of(key)}
    if value and not app.output.is_json:
        app.output.raw(value + "\n")
    else:
        app.output.answer(_without_database(record), f"{key} (not set)")


@command.command()
@click.argument("key")
@needs("writing")
@click.pass_obj
def unset(app: App, key: str) -> None:
    """Remove a key."""
    record, line = _set(app, {key: None})[0]
    app.output.result(_without_database(record), line)


@command.command("list")
@click.pass_obj
def list_shared(app: App) -> None:
    """List the keys that are kept in the log, and so sync."""
    values = config.shared_config(app.tracker)
    app.output.answer(values, "Configuration:", *(f"  {k} = {v}" for k, v in values.items()))


@command.command()
@click.option("--source", "kind", type=click.Choice(_SOURCES), help="Only those from there.")
@click.pass_obj
def show(app: App, kind: str | None) -> None:
    """List every key that is set, and where its value comes from."""
    entries = [e for e in config.effective_config(app.workspace) if not kind or e.is_from(kind)]
    rows = [(key, f"= {value}", app.output.paint(source, "dim")) for key, value, source in entries]
    app.output.answer([entry._asdict() for entry in entries], *terminal.aligned(rows))


@command.command()
@click.pass_obj
def validate(app: App) -> None:
    """Check the values in force; exit 1 if one is invalid."""
    faults = config.config_faults(app.workspace)
    app.output.answer(
        {"valid": not faults, "issues": faults},
        "Configuration validation found issues:" if faults else "✓ The configuration is valid",
        *(f"  {fault}" for fault in faults),
    )
    if faults:
        raise click.exceptions.Exit(1)


def _set(app: App, values: Mapping[str, str | None]) -> list[tuple[Mapping[str, Any], str]]:
    before = {key: _stored(app, key) for key in values}
    heads = app.tracker.heads() if "database" in map(place_of, values) else None
    places, reports = config.set_config(app.workspace, values), []
    after = {key: _stored(app, key) for key in values}
    # Saying a contested value again is news too: it settles the conflict.
    has_settled = before == after and heads is not None and heads != app.tracker.heads()
    for key, value in values.items():
        if value and (doubt := doubt_about(key)):
            app.output.warn(doubt)
        if config.get_config(app.workspace, key) != (value or ""):
            app.output.warn(
                f"{key} is set elsewhere too, which counts; `bd config show` says where"
            )
        changed, where = has_settled or after[key] != before[key], _suffix(places[key])
        record = {"key": key, "location": places[key]}
        if value is None:
            reports.append(told(changed, record, f"Unset {key}{where}", f"{key} is not set{where}"))
        else:
            pair = f"{key} = {value}{where}"
            reports.append(
                told(changed, record | {"value": value}, f"Set {pair}", f"{pair} already")
            )
    return reports


def _stored(app: App, key: str) -> object:
    """The value in force, and those in the files, which a variable may hide."""
    files = [(path, dict(held).get(key)) for path, held in app.workspace.config.by_file()]
    return config.get_config(app.workspace, key), [each for each in files if each[1] is not None]


def _without_database(record: Mapping[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in record.items() if (k, v) != ("location", "database")}


def _suffix(place: str) -> str:
    return "" if place == "database" else f" (in {place})"
