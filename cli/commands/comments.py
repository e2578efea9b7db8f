"""`bd comments`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.inputs import words_or_source
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.render.issue import comment_lines
from beadlog.cli.shared.outcomes import refuse_word_for_id
from beadlog.eventstore.errors import Refusal

_file_flag = click.option("-f", "--file", "path", help="Read the text from a file.")
_stdin_flag = click.option("--stdin", is_flag=True, help="Read the text from standard input.")


@click.group("comments", cls=parsing.Group, default="show", aliases={"rm": "delete"})
def command() -> None:
    """Read, add, edit and delete comments. `bd comments ID` lists an issue's."""


@command.command()
@click.argument("issue_ids", type=ISSUE, metavar="ID", nargs=-1)
@click.option("--local-time", is_flag=True, help="Show times in the local zone.")
@click.pass_obj
def show(app: App, issue_ids: tuple[str, ...], local_time: bool) -> None:
    """List an issue's comments, oldest first. The word `show` can be left out."""
    if len(issue_ids) != 1 or issue_ids[0] == "list":
        raise Refusal("`bd comments` takes one issue's id", hint="for example: bd comments bd-a3f")
    issue_id = app.tracker.get(issue_ids[0])["id"]
    comments = app.tracker.comments(issue_id)

    heading = f"Comments on {issue_id}:" if comments else f"No comments on {issue_id}"
    app.output.answer(
        comments, heading, *comment_lines(app.output, comments, local_time=local_time)
    )


@command.command()
@click.argument("issue_id", type=ISSUE)
@click.argument("text", nargs=-1)
@_file_flag
@_stdin_flag
@click.option("-a", "--author", help="Who says so, if not the actor.")
@needs("writing")
@click.pass_obj
def add(
    app: App,
    /,
    issue_id: str,
    text: tuple[str, ...],
    author: str | None,
    *,
    path: str | None,
    stdin: bool,
) -> None:
    """Add a comment."""
    refuse_word_for_id(app, issue_id, text)
    said = words_or_source("comment", text, path, stdin)
    comment = app.tracker.comment(issue_id, said, author=author)
    app.output.result(comment, f"Comment added to {comment['issue_id']}")


@command.command()
@click.argument("issue_id", type=ISSUE)
@click.argument("comment_id")
@click.argument("text", nargs=-1)
@_file_flag
@_stdin_flag
@needs("writing")
@click.pass_obj
def edit(
    app: App,
    /,
    issue_id: str,
    comment_id: str,
    text: tuple[str, ...],
    *,
    path: str | None,
    stdin: bool,
) -> None:
    """Replace a comment's text. The old text stays in history until `bd redact` removes it."""
    _change(app, "edited", issue_id, comment_id, words_or_source("comment", text, path, stdin))


@command.command()
@click.argument("issue_id", type=ISSUE)
@click.argument("comment_id")
@needs("writing")
@click.pass_obj
def delete(app: App, issue_id: str, comment_id: str) -> None:
    """Delete a comment. Its text stays in history until `bd redact` removes it."""
    _change(app, "deleted", issue_id, comment_id, None)


def _change(app: App, verb: str, issue_id: str, comment_id: str, text: str | None) -> None:
    comment, holders = app.tracker.edit_comment(issue_id, comment_id, text)
    app.output.result(
        {**comment, "status": verb, "old_text_in_events": holders},
        f"✓ Comment {verb} on {comment['issue_id']}",
    )
    if holders:
        app.output.note(
            "The old text stays in history, here and on every clone that has synced. To remove it:",
            *(f"  bd redact {event} --reason WHY" for event in holders),
        )
