"""The `bd mol` commands that only look."""

import re
from collections.abc import Iterator

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.workflows import workflows
from beadlog.cli.needs import ISSUE
from beadlog.cli.output import one_line
from beadlog.cli.render import terminal
from beadlog.cli.render.issue_line import row_line
from beadlog.cli.shared.workflows import show_gated
from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.tracker.vocabulary import PARENT_CHILD
from beadlog.projections.values.nouns import counted
from beadlog.projections.workflows.molecule_progress import Position
from beadlog.projections.workflows.molecule_structure import Structure

_STEPS_LISTED = 100
_NO_MOLECULE = "No molecules in progress."


@parsing.command("show")
@click.argument("issue_id", type=ISSUE)
@click.option("-p", "--parallel", is_flag=True, help="Say which steps can run side by side.")
def show(app: App, issue_id: str, parallel: bool) -> None:
    """Show a molecule or a proto as a tree."""
    shown = workflows(app).molecules.show(issue_id, parallel=parallel)
    lines = [f"Molecule: {_named(shown['root'])}", f"Steps: {len(shown['issues']) - 1}"]
    lines += [f"Variables: {', '.join(shown['variables'])}"] if shown["variables"] else []
    lines += ["", *_tree(app, shown)]
    if "parallel" in shown:
        groups = shown["parallel"]["parallel_groups"]
        lines += ["", *(f"{name}: {', '.join(ids)}" for name, ids in groups.items())]
    app.output.answer(shown, *lines)


@parsing.command("current")
@click.argument("issue_id", type=ISSUE, default="")
@click.option("--for", "agent", default="", help="Whose molecules; yours by default.")
@click.option("--limit", type=click.IntRange(0), default=0, help="At most this many steps.")
@click.option("--range", "span", default="", help="Only these steps, such as 1-50.")
def current(app: App, issue_id: str, agent: str, limit: int, span: str) -> None:
    """Show where the work on a molecule stands."""
    steps = _span(span) if span else slice(limit or None)
    found = workflows(app).molecules.current(issue_id, agent=agent, steps=steps)
    lines = [line for each in found for line in _position(each, is_cut=bool(span or limit))]
    app.output.answer(found, *(lines or [_NO_MOLECULE]))


@parsing.command("progress")
@click.argument("issue_id", type=ISSUE, default="")
def progress(app: App, issue_id: str) -> None:
    """Count a molecule's finished steps, and estimate when it will end."""
    if (found := workflows(app).molecules.progress(issue_id)) is None:
        app.output.answer([], _NO_MOLECULE)
        return
    lines = [
        f"Molecule: {found['molecule_id']} ({one_line(found['molecule_title'])})",
        f"Progress: {found['completed']} / {found['total']} ({found.get('percent', 0):.1f}%)",
    ]
    lines += [f"Current step: {found['current_step_id']}"] if found["current_step_id"] else []
    lines += [f"Rate: ~{found['rate_per_hour']:.1f} steps/hour"] if "rate_per_hour" in found else []
    lines += [f"ETA: ~{found['eta_hours']:.1f} hours"] if "eta_hours" in found else []
    app.output.answer(found, *lines)


@parsing.command("ready")
@click.option("--gated", is_flag=True, expose_value=False, help="Implied.")
def ready(app: App) -> None:
    """List molecules that can go on because a gate has closed."""
    show_gated(app)


@parsing.command("stale")
@click.option("--blocking", is_flag=True, help="Only those that block other work.")
@click.option("--unassigned", is_flag=True, help="Only those with no assignee.")
@click.option("--all", "childless", is_flag=True, help="Those with no children too.")
def stale(app: App, blocking: bool, unassigned: bool, childless: bool) -> None:
    """List epics and molecules that are finished but not closed."""
    found = workflows(app).molecules.stale(
        blocking=blocking, unassigned=unassigned, include_childless=childless
    )
    holding = sum(bool(each["blocking_count"]) for each in found)
    lines = [
        f"{each['id']}  {one_line(each['title'])} "
        f"({counted(each['total_children'], 'child', 'children')} closed, "
        f"blocks {each['blocking_count']})"
        for each in found
    ]
    app.output.answer(
        {"stale_molecules": found, "total_count": len(found), "blocking_count": holding},
        *(lines or ["No stale molecules found."]),
    )


@parsing.command("last-activity")
@click.argument("issue_id", type=ISSUE)
def last_activity(app: App, issue_id: str) -> None:
    """Print when a molecule or one of its steps last changed."""
    found = workflows(app).molecules.last_activity(issue_id)
    app.output.answer(found, found["last_activity"])


@parsing.command("list")
@click.option("--all", "closed", is_flag=True, help="Closed ones too.")
@click.option("--type", "kind", default="", help="Only this issue type.")
def list_wisps(app: App, closed: bool, kind: str) -> None:
    """List wisps, the last updated first."""
    wisps = workflows(app).wisps.entries(include_closed=closed, issue_type=kind)
    old = sum("old" in wisp for wisp in wisps)
    rows = [(w["id"], w["status"], w["type"], w["updated_at"], one_line(w["title"])) for w in wisps]
    app.output.answer(
        {"wisps": wisps, "count": len(wisps), **({"old_count": old} if old else {})},
        *(terminal.aligned(rows) if rows else ["No wisps found"]),
        *([f"{old} idle for over a day; `bd mol wisp gc` clears them away"] if old else []),
    )


def _named(issue: Issue) -> str:
    return f"{issue['id']}: {one_line(issue['title'])}"


def _span(text: str) -> slice:
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*-\s*([0-9]{1,9})\s*", text)
    if not match or not 0 < int(match[1]) <= int(match[2]):
        raise Refusal(f"invalid range '{text}'", hint="use START-END, counting from 1: 1-50")
    return slice(int(match[1]) - 1, int(match[2]))


def _tree(app: App, shown: Structure) -> Iterator[str]:
    unlisted = {issue["id"]: issue for issue in shown["issues"]}
    children: dict[str, list[str]] = {}
    for edge in shown["dependencies"]:
        if edge["type"] == PARENT_CHILD:
            children.setdefault(edge["depends_on_id"], []).append(edge["issue_id"])
    waiting = [(shown["root"]["id"], 0)]
    while waiting:
        issue_id, depth = waiting.pop()
        if issue := unlisted.pop(issue_id, None):
            yield "  " * depth + row_line(issue, app.output)
            waiting += ((child, depth + 1) for child in reversed(children.get(issue_id, [])))


def _position(found: Position, *, is_cut: bool) -> Iterator[str]:
    yield f"You're working on molecule {found['molecule_id']}: {one_line(found['molecule_title'])}"
    if is_cut or found["total"] <= _STEPS_LISTED:
        for step in found["steps"]:
            here = " <- YOU ARE HERE" if step["is_current"] else ""
            yield f"  [{step['status']}] {_named(step['issue'])}{here}"
    else:
        yield "  Too many steps to list; --limit or --range shows some."
        if "current_step" in found:
            yield f"Current: {_named(found['current_step'])}"
    yield f"Progress: {found['completed']}/{found['total']} steps complete"
    if "next_step" in found:
        yield f"Next ready: {_named(found['next_step'])}"
