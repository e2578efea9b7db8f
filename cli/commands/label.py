"""`bd label`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE, Issues
from beadlog.cli.output import one_line
from beadlog.cli.shared.outcomes import warn_of_spaces
from beadlog.eventstore.errors import Refusal

_words = click.argument("words", type=Issues(slice(-1)), metavar="ID... LABEL", nargs=-1)


@click.group("label", cls=parsing.Group, aliases={"rm": "remove"})
def command() -> None:
    """Add, remove and list labels."""


@command.command()
@_words
@click.pass_obj
def add(app: App, words: tuple[str, ...]) -> None:
    """Add a label to issues."""
    ids, label = _ids_and_label(words)
    issues = app.tracker.batch(lambda: [app.tracker.label(each, add=[label]) for each in ids])
    warn_of_spaces(app, [label])
    _report(app, "added", "to", [issue["id"] for issue in issues], label)


@command.command()
@_words
@click.pass_obj
def remove(app: App, words: tuple[str, ...]) -> None:
    """Remove a label from issues."""
    ids, label = _ids_and_label(words)
    issues = app.tracker.batch(lambda: [app.tracker.label(each, remove=[label]) for each in ids])
    _report(app, "removed", "from", [issue["id"] for issue in issues], label)


@command.command()
@click.argument("parent", type=ISSUE)
@click.argument("label")
@click.pass_obj
def propagate(app: App, parent: str, label: str) -> None:
    """Add a label to an issue's direct children."""
    if children := app.tracker.propagate_label(parent, label):
        _report(app, "propagated", "to", [child["id"] for child in children], label.strip())
    else:
        app.output.result([], f"No children found for {parent}")


@command.command("list")
@click.argument("issue_id", type=ISSUE)
@click.pass_obj
def list_own(app: App, issue_id: str) -> None:
    """List an issue's labels."""
    issue = app.tracker.get(issue_id)
    labels = issue.get("labels", [])
    heading = f"🏷 Labels for {issue['id']}:" if labels else f"{issue['id']} has no labels"
    app.output.answer(labels, heading, *(f"  - {one_line(label)}" for label in labels))


@command.command("list-all")
@click.pass_obj
def list_all(app: App) -> None:
    """List every label in use, with its number of issues."""
    counts = app.tracker.label_counts()
    heading = f"🏷 All labels ({len(counts)} unique):" if counts else "No labels found"
    width = max(map(len, counts), default=0)
    app.output.answer(
        [{"label": label, "count": count} for label, count in counts.items()],
        heading,
        *(f"  {one_line(label):{width}}  ({n} issues)" for label, n in counts.items()),
    )


def _ids_and_label(words: tuple[str, ...]) -> tuple[tuple[str, ...], str]:
    if len(words) < 2:
        raise Refusal("an issue and a label are required", hint="give the ids, then the label")
    return words[:-1], words[-1].strip()


def _report(app: App, verb: str, preposition: str, ids: list[str], label: str) -> None:
    app.output.result(
        [{"status": verb, "issue_id": each, "label": label} for each in ids],
        *(f"✓ {verb.capitalize()} label '{label}' {preposition} {each}" for each in ids),
    )
