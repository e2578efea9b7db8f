"""`bd q`."""

from __future__ import annotations

from typing import Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.projections.tracker.rules.values import checked_priority


@parsing.command("q")
@click.argument("words", nargs=-1, required=True)
@click.option("-p", "--priority", default="2", help="0 to 4, or P0 to P4.")
@click.option("-t", "--type", "issue_type", default="task", help="task, bug, feature, epic, ...")
@click.option(
    "-l", "--labels", "--label", multiple=True, callback=parsing.comma_list, help="Labels."
)
@click.option("--parent", help="Make it a child of this issue.")
def command(app: App, words: tuple[str, ...], priority: str, **fields: Any) -> None:
    """Create an issue and print only its id."""
    issue = app.tracker.create(" ".join(words), priority=checked_priority(priority), **fields)
    app.output.text(issue["id"])
