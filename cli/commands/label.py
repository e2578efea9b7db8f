"""`bd label`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE, Issues, needs
from beadlog.cli.output import one_line, told
from beadlog.cli.shared.outcomes import split_labels
from beadlog.eventstore.errors import Refusal
from beadlog.projections.values.nouns import counted

if TYPE_CHECKING:
    from beadlog.projections.tracker.shapes import Issue

_words = click.argument("words", type=Issues(slice(-1)), metavar="ID... LABEL", nargs=-1)


@click.group("label", cls=parsing.Group, aliases={"rm": "remove"})
def command() -> None:
    """Add, remove and list labels."""


@command.command()
@_words
@needs("writing")
@click.pass_obj
def add(app: App, words: tuple[str, ...]) -> None:
    """Add a label to issues, or several with commas between them."""
    ids, given = _ids_and_label(words)
    labels = split_labels(given)
    _relabel(app, "added", ids, lambda issue: labels)


@command.command()
@_words
@needs("writing")
@click.pass_obj
def remove(app: App, words: tuple[str, ...]) -> None:
    """Remove a label from issues, or several with commas between them."""
    ids, given = _ids_and_label(words)

    def labels_of(issue: Issue) -> list[str]:
        # An import can bring a label with a comma in it.
        return [given] if given in issue.get("labels", ()) else split_labels(given)

    _relabel(app, "removed", ids, labels_of)


@command.command()
@click.argument("parent", type=ISSUE)
@click.argument("label")
@needs("writing")
@click.pass_obj
def propagate(app: App, parent: str, label: str) -> None:
    """Add a label to an issue's direct children."""
    labels, tracker = split_labels(label), app.tracker
    children = tracker.read(lambda board: sorted(c.id for c in board.children(board.find(parent))))
    if children:
        _relabel(app, "propagated", children, lambda issue: labels)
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
        *(f"  {one_line(label):{width}}  ({counted(n, 'issue')})" for label, n in counts.items()),
    )


def _ids_and_label(words: tuple[str, ...]) -> tuple[tuple[str, ...], str]:
    if len(words) < 2:
        raise Refusal("an issue and a label are required", hint="give the ids, then the label")
    return words[:-1], words[-1].strip()


def _relabel(
    app: App, verb: str, ids: Sequence[str], labels_of: Callable[[Issue], list[str]]
) -> None:
    tracker, is_removal = app.tracker, verb == "removed"

    def one(id: str, label: str) -> tuple[Mapping[str, Any], str]:
        add, remove = ((), [label]) if is_removal else ([label], ())
        changed = tracker.outcome(lambda: tracker.label(id, add, remove)).changed
        done = f"✓ {verb.capitalize()} label '{label}' {'from' if is_removal else 'to'} {id}"
        state = f"has no label '{label}'" if is_removal else f"has the label '{label}' already"
        record = {"status": verb, "issue_id": id, "label": label}
        return told(changed, record, done, f"{id} {state}")

    def relabel() -> list[tuple[Mapping[str, Any], str]]:
        tracker.read(lambda board: board.refuse_stray_words(ids, following=""))
        issues = map(tracker.get, ids)
        return [one(issue["id"], label) for issue in issues for label in labels_of(issue)]

    app.output.changes(tracker.batch(relabel))
