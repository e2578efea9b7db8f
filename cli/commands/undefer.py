"""`bd undefer`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.shared.outcomes import apply_to_each


@parsing.command("undefer")
@click.argument("ids", type=ISSUE, nargs=-1, required=True)
@needs("writing")
def command(app: App, ids: tuple[str, ...]) -> None:
    """Bring deferred issues back."""
    apply_to_each(
        app, "undefer", ids, app.tracker.undefer, lambda i: f"* Undeferred {i['id']} (now open)"
    )
