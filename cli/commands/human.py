"""`bd human`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.closing import force_flag
from beadlog.cli.needs import ISSUE
from beadlog.cli.render.issue_line import row_line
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
@click.option("-r", "--response", required=True, help="The answer, which becomes a comment.")
@force_flag
@click.pass_obj
def respond(app: App, issue_id: str, response: str, force: bool) -> None:
    """Answer an issue and close it."""
    issue = people.respond(app.tracker, issue_id, response, force=force)
    app.output.result(issue, f"✓ Bead {issue['id']} closed with response.")


@command.command()
@click.argument("issue_id", type=ISSUE)
@click.option("--reason", default="", help="Why it needs no answer.")
@force_flag
@click.pass_obj
def dismiss(app: App, issue_id: str, reason: str, force: bool) -> None:
    """Close an issue without an answer."""
    issue = people.dismiss(app.tracker, issue_id, reason, force=force)
    app.output.result(issue, f"✓ Bead {issue['id']} dismissed.")


@command.command()
@click.pass_obj
def stats(app: App) -> None:
    """Count them by outcome."""
    counts = people.question_counts(app.tracker)
    lines = (f"  {name.capitalize() + ':':<11}{n}" for name, n in counts.items())
    app.output.answer(counts, "Human Beads Stats", *lines)
