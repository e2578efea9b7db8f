"""`bd q`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE, needs
from beadlog.projections.tracker.vocabulary import checked_priority


@parsing.command("q")
@click.argument("words", nargs=-1, required=True)
@click.option("-p", "--priority", default="2", help="0 to 4, or P0 to P4.")
@click.option("-t", "--type", "issue_type", default="task", help="task, bug, feature, epic, ...")
@click.option(
    "-l", "--labels", "--label", multiple=True, callback=parsing.comma_list, help="Labels."
)
@click.option("--parent", type=ISSUE, help="Make it a child of this issue.")
@needs("writing", "routing_keys")
def command(
    app: App,
    words: tuple[str, ...],
    priority: str,
    issue_type: str,
    labels: list[str],
    parent: str | None,
) -> None:
    """Create an issue and print only its id."""
    issue = app.tracker.create(
        " ".join(words),
        priority=checked_priority(priority),
        issue_type=issue_type,
        labels=labels,
        parent=parent,
        validation="warn",
    )
    app.output.text(issue["id"])
