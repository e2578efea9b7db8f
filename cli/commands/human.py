"""`bd human`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.closing import force_flag
from beadlog.cli.flags.inputs import one_source
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.render.issue_line import row_line
from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker import people


@click.group("human", cls=parsing.Group, default="list")
def command() -> None:
    """See and answer the issues labelled `human`, which wait for a person."""


@command.command("list")
@click.option(
    "-s", "--status", multiple=True, callback=parsing.comma_list, help="With this status, or `all`."
)
@click.pass_obj
def list_(app: App, status: list[str]) -> None:
    """List those that are waiting."""
    is_all = "all" in status
    rows = people.questions(app.tracker, () if is_all else status, closed=is_all)
    heading = f"Human-needed beads ({len(rows)} found)" if rows else "No human-needed beads found."
    app.output.answer(rows, heading, *(row_line(row, app.output) for row in rows))


@command.command()
@click.argument("issue_id", type=ISSUE)
@click.argument("words", metavar="[TEXT]...", nargs=-1)
@click.option("-r", "--response", help="The answer, instead of TEXT. It becomes a comment.")
@click.option("-f", "--file", "path", help="Read the answer from a file.")
@click.option("--stdin", is_flag=True, help="Read the answer from standard input.")
@force_flag
@needs("writing")
@click.pass_obj
def respond(
    app: App,
    /,
    issue_id: str,
    words: tuple[str, ...],
    *,
    response: str | None,
    path: str | None,
    stdin: bool,
    force: bool,
) -> None:
    """Answer an issue and close it."""
    answer = one_source("response", _given("--response", response, words), path, stdin)
    issue = people.respond(app.tracker, issue_id, answer or "", force=force)
    app.output.result(issue, f"✓ Bead {issue['id']} closed with response.")


@command.command()
@click.argument("issue_id", type=ISSUE)
@click.argument("words", metavar="[REASON]...", nargs=-1)
@click.option("--reason", help="Why it needs no answer, instead of REASON.")
@force_flag
@needs("writing")
@click.pass_obj
def dismiss(
    app: App, issue_id: str, words: tuple[str, ...], reason: str | None, force: bool
) -> None:
    """Close an issue without an answer."""
    issue = people.dismiss(
        app.tracker, issue_id, _given("--reason", reason, words) or "", force=force
    )
    app.output.result(issue, f"✓ Bead {issue['id']} dismissed.")


@command.command()
@click.pass_obj
def stats(app: App) -> None:
    """Count them by outcome."""
    counts = people.question_counts(app.tracker)
    lines = (f"  {name.capitalize() + ':':<11}{n}" for name, n in counts.items())
    app.output.answer(counts, "Human Beads Stats", *lines)


def _given(flag: str, text: str | None, words: tuple[str, ...]) -> str | None:
    if words and text is not None:
        raise Refusal(f"cannot combine positional text with {flag}", hint="give the text once")
    return " ".join(words) if words else text
