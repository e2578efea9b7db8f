"""`bd note`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.inputs import words_or_source
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.render.issue_line import titled
from beadlog.cli.shared.outcomes import refuse_word_for_id


@parsing.command("note")
@click.argument("issue_id", type=ISSUE)
@click.argument("text", nargs=-1)
@click.option("--stdin", is_flag=True, help="Read the text from standard input.")
@click.option("--file", "path", help="Read the text from a file.")
@needs("writing")
def command(app: App, issue_id: str, text: tuple[str, ...], stdin: bool, path: str | None) -> None:
    """Add a line to an issue's notes."""
    refuse_word_for_id(app, issue_id, text)
    issue = app.tracker.note(issue_id, words_or_source("note", text, path, stdin))
    app.touch(issue["id"])
    app.output.result(issue, f"✓ Note added to {titled(app, issue)}")
