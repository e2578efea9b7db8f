"""`bd orphans`."""

import sys
from typing import Unpack

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags import filters
from beadlog.cli.flags.shapes import FilterFlags
from beadlog.cli.needs import refuses_empty
from beadlog.cli.output import one_line
from beadlog.cli.render.terminal import is_terminal
from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.shapes import Issue
from beadlog.sync.maintenance.orphans import Orphan, close_orphans, find_orphans


@parsing.command("orphans")
@filters.filter_flags(*filters.LABEL_FLAGS)
@click.option("-f", "--fix", is_flag=True, help="Close them; a terminal is asked first.")
@click.option("--details", is_flag=True, help="Show each one's latest commit.")
@refuses_empty(*filters.LABEL_FLAGS, with_switch="fix")
def command(app: App, fix: bool, details: bool, **flags: Unpack[FilterFlags]) -> None:
    """List unclosed issues that git commits name."""
    tracker = app.tracker
    found = find_orphans(app.workspace, tracker, filters.given_filter(flags))
    orphans = {each["issue_id"]: each for each in found}
    lines = [
        f"⚠ Found {len(orphans)} orphaned issue(s):" if orphans else "✓ No orphaned issues found"
    ]
    lines += (line for orphan in orphans.values() for line in _lines(orphan, details))
    if not app.output.is_json:
        app.output.text(*lines)
    closed: list[Issue] = []
    refused: list[tuple[str, Refusal]] = []
    if fix and orphans and _is_confirmed(app, len(orphans)):
        closed, refused = close_orphans(tracker, orphans.values())
    for issue in closed:
        orphans[issue["id"]]["status"] = issue["status"]
    app.output.result(list(orphans.values()), *(f"✓ Closed {issue['id']}" for issue in closed))
    for _, refusal in refused:
        app.output.note(f"Error: {refusal.message}")
    if refused:
        raise click.exceptions.Exit(1)


def _lines(orphan: Orphan, details: bool) -> list[str]:
    line = f"  {orphan['issue_id']} [{orphan['status']}] {one_line(orphan['title'])}"
    commit = f"    Latest commit: {orphan['latest_commit']} {orphan['latest_commit_message']}"
    return [line, commit] if details else [line]


def _is_confirmed(app: App, count: int) -> bool:
    if not is_terminal(sys.stdin):
        return True
    app.output.note(f"Close these {count} issue(s)? [y/N]")
    app.output.flush()
    return sys.stdin.readline().strip().lower() in ("y", "yes")
