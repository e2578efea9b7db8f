"""The answer to a look-up by key, which exits 1 if there is none."""

import click

from beadlog.cli.app import App


def show_value(app: App, key: str, value: str | None, missing: str) -> None:
    if app.output.is_json:
        app.output.json({"key": key, "value": value or "", "found": value is not None})
    elif value is not None:
        app.output.raw(value + "\n")
    if value is None:
        app.output.note(missing)
        raise click.exceptions.Exit(1)
