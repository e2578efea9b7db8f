"""`bd comment`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.inputs import words_or_source
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.render.issue_line import titled
from beadlog.cli.shared.outcomes import refuse_word_for_id


@parsing.command("comment")
@click.argument("issue_id", type=ISSUE)
@click.argument("text", nargs=-1)
@click.option("--stdin", is_flag=True, help="Read the text from standard input.")
@click.option("-f", "--file", "path", help="Read the text from a file.")
@click.option("-a", "--author", help="Who says so, if not the actor.")
@needs("writing")
def command(
    app: App,
    issue_id: str,
    text: tuple[str, ...],
    stdin: bool,
    path: str | None,
    author: str | None,
) -> None:
    """Add a comment to an issue."""
    refuse_word_for_id(app, issue_id, text)
    said = words_or_source("comment", text, path, stdin)
    comment = app.tracker.comment(issue_id, said, author=author)
    app.touch(comment["issue_id"])
    if app.output.is_json:
        app.output.json(comment)
    else:
        issue = app.tracker.get(comment["issue_id"])
        app.output.result(comment, f"✓ Comment added to {titled(app, issue)}")
