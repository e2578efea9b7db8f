"""`bd create`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.field_flags import field_flags, given_fields
from beadlog.cli.lines import titled
from beadlog.eventstore.errors import Refusal

if TYPE_CHECKING:
    from beadlog.projections.tracker.shapes import Issue


@parsing.command("create")
@click.argument("words", metavar="[TITLE]", required=False)
@click.option("--title", help="The title, instead of the argument.")
@field_flags
@click.option(
    "-l", "--labels", "--label", multiple=True, callback=parsing.comma_list, help="Labels."
)
@click.option("--id", "issue_id", help="Choose the id.")
@click.option("--force", is_flag=True, help="Allow an id with another prefix.")
@click.option("--parent", help="Make it a child of this issue.")
@click.option("--no-inherit-labels", is_flag=True, help="Leave out the parent's labels.")
@click.option(
    "--deps",
    multiple=True,
    callback=parsing.comma_list,
    help="ID, TYPE:ID, or blocks:ID (reversed).",
)
@click.option("--ephemeral", is_flag=True, help="A wisp: kept on this clone, and never synced.")
@click.option("--silent", is_flag=True, help="Print only the id.")
def command(app: App, words: str | None, title: str | None, **flags: Any) -> None:
    """Create an issue."""
    if words is not None and title is not None and words != title:
        raise Refusal("cannot give two different titles", hint="use the argument or --title")
    fields, tracker = given_fields(flags), app.tracker

    def create() -> Issue:
        issue = tracker.create(
            words or title or "",
            id=flags["issue_id"],
            parent=flags["parent"],
            labels=flags["labels"],
            inherit_labels=not flags["no_inherit_labels"],
            force=flags["force"],
            ephemeral=flags["ephemeral"],
            **fields,
        )
        for dependency in flags["deps"]:
            kind, _, other = dependency.rpartition(":")
            if kind == "blocks":
                tracker.link(other, issue["id"])
            else:
                is_plain = kind in ("", "depends-on", "blocked-by")
                tracker.link(issue["id"], other, "blocks" if is_plain else kind)
        return issue

    issue = tracker.batch(create)
    app.touch(issue["id"])
    if flags["silent"] and not app.output.is_json:
        app.output.text(issue["id"])
        return
    app.output.result(
        issue,
        f"✓ Created issue: {titled(app, issue)}",
        f"  Priority: P{issue['priority']}",
        f"  Status: {issue['status']}",
    )
