"""`bd show`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import click

from beadlog import NotFound
from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.inputs import at_most_one
from beadlog.cli.needs import ISSUE, needs
from beadlog.eventstore.errors import Refusal
from beadlog.projections.project import layout
from beadlog.projections.tracker.queries.records import with_brief_edges

if TYPE_CHECKING:
    from beadlog.projections.tracker.shapes import Issue

    class ViewFlags(TypedDict):
        short: bool
        long: bool
        refs: bool
        children: bool
        thread: bool
        local_time: bool
        brief_deps: bool


_ALWAYS: dict[str, Any] = {"is_flag": True, "expose_value": False, "help": "Always on."}


@parsing.command("show")
@click.argument("ids", type=ISSUE, nargs=-1)
@click.option("--id", "named", multiple=True, help="An id, even one that looks like a flag.")
@click.option("--current", is_flag=True, help="Yours in progress, else hooked, else last touched.")
@click.option("--short", is_flag=True, help="One line for each issue.")
@click.option("--long", is_flag=True, help="Every field.")
@click.option("--refs", is_flag=True, help="Only the issues that point at it.")
@click.option("--children", is_flag=True, help="Only its children.")
@click.option("--thread", is_flag=True, help="The whole conversation that a message is part of.")
@click.option("--as-of", metavar="POINT", help="As it was then; the same as --at.")
@click.option("--local-time", is_flag=True, help="Show times in the local zone.")
@click.option("-w", "--watch", "watches", is_flag=True, help="Print it again whenever it changes.")
@click.option("--brief-deps", is_flag=True, help="Leave the texts of dependencies out of the JSON.")
@click.option("--include-comments", **_ALWAYS)
@click.option("--include-dependents", **_ALWAYS)
@needs("issues")
def command(
    app: App,
    ids: tuple[str, ...],
    named: tuple[str, ...],
    *,
    current: bool,
    as_of: str | None,
    watches: bool,
    **flags: Unpack[ViewFlags],
) -> None:
    """Show issues in full."""
    at_most_one(refs=flags["refs"], children=flags["children"], thread=flags["thread"])
    at_most_one(as_of=as_of or app.flags.get("at"), watch=watches)
    if as_of == "":
        raise Refusal("--as-of is empty", hint="give a time or an event's hash")
    if as_of:
        app.flags["at"] = as_of
    wanted = _wanted_ids(app, [*ids, *named], is_current=current)
    if watches:
        from beadlog.cli.shared.watch import watch

        watch(app, lambda: _fetch(app, wanted), lambda issues: _show(app, issues, flags))
        return
    issues = _fetch(app, wanted)
    app.touch(issues[0]["id"])
    _show(app, issues, flags)


def _wanted_ids(app: App, ids: list[str], *, is_current: bool) -> list[str]:
    if bool(ids) == is_current:
        problem = "--current cannot be combined with an id" if ids else "no issue ID provided"
        raise Refusal(problem, hint="name the issues, or give --current")
    if ids:
        return ids
    current = app.tracker.current()
    if issue_id := current["id"] if current else layout.last_touched(app.workspace.beads_dir):
        return [issue_id]
    raise Refusal("no current issue found", hint="`bd ready --claim` takes one")


def _fetch(app: App, ids: list[str]) -> list[Issue]:
    issues, hint = [], ""
    for issue_id in ids:
        try:
            issues.append(app.tracker.show(issue_id))
        except NotFound as absence:
            app.output.note(f"Issue {issue_id} not found")
            hint = absence.hint
    if not issues:
        raise Refusal("no issues found matching the provided IDs", hint=hint, code="not_found")
    return issues


def _show(app: App, issues: list[Issue], flags: ViewFlags) -> None:
    if flags["refs"] or flags["children"]:
        _show_dependents(app, issues, only_children=flags["children"])
        return
    if flags["thread"]:
        messages = (message for each in issues for message in app.tracker.thread(each["id"]))
        issues = list({message["id"]: message for message in messages}.values())
    output = app.output
    if output.is_json:
        output.json(list(map(with_brief_edges, issues)) if flags["brief_deps"] else issues)
    elif flags["short"]:
        from beadlog.cli.render.issue_line import row_line

        output.text(*(row_line(issue, output) for issue in issues))
    else:
        from beadlog.cli.render.issue import issue_lines

        for issue in issues:
            options = {"is_long": flags["long"], "local_time": flags["local_time"]}
            output.text(*issue_lines(output, issue, **options), "")


def _show_dependents(app: App, issues: list[Issue], *, only_children: bool) -> None:
    from beadlog.cli.render.issue_line import row_line

    kind, noun = ("parent-child", "children") if only_children else (None, "references")
    found = {each["id"]: app.tracker.neighbours(each["id"], up=True, type=kind) for each in issues}
    lines = []
    for issue_id, others in found.items():
        lines.append(f"{issue_id} has {len(others) or 'no'} {noun}")
        lines += (f"  {row_line(o, app.output)} ({o['dependency_type']})" for o in others)
    app.output.answer(found, *lines)
