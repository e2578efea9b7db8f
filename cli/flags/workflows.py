"""What the workflow commands share."""

import os
from collections.abc import Sequence

import click

from beadlog.cli.app import App
from beadlog.cli.flags.inputs import by_key
from beadlog.eventstore.errors import Refusal
from beadlog.projections.workflows.service import Workflows


def workflows(app: App) -> Workflows:
    return Workflows(app.workspace, app.tracker)


def path_from(app: App, name: str) -> str:
    """A formula's name as it is, or its path as seen from the folder of `-C`."""
    moved = os.path.join(app.directory, name)
    return moved if app.flags.get("directory") and os.path.isfile(moved) else name


def _pairs(context: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    values = []
    for pair in given:
        name, equals, value = pair.partition("=")
        if not name or not equals:
            raise Refusal(f"invalid variable format '{pair}'", hint="use --var key=value")
        values.append((name, value))
    return by_key(values, "--var")


var_flag = click.option(
    "--var", "values", multiple=True, callback=_pairs, help="A variable, as key=value."
)
dry_run_flag = click.option("--dry-run", is_flag=True, help="Say what would happen, and stop.")
