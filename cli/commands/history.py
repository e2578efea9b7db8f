"""`bd history`."""

from typing import Any

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.render.history import brief, local_time
from beadlog.cli.render.issue_line import row_line
from beadlog.projections.audit import beads
from beadlog.projections.values.nouns import counted

_DETAILS = ("old_value", "new_value", "comment")


@parsing.command("history")
@click.argument("issue_id", type=ISSUE)
@click.option("--limit", type=int, default=0, help="Show only the newest N entries; 0 for all.")
@click.option("--events", "as_events", is_flag=True, help="List the changes, not the versions.")
@needs("fresh_logs")
def command(app: App, issue_id: str, limit: int, as_events: bool) -> None:
    """Show every version of an issue, newest first, even after it was deleted."""
    read, describe = (beads.audit_rows, _change) if as_events else (beads.versions, _version)
    entries = read(app.tracker, issue_id, limit=limit)
    if app.output.is_json:
        app.output.json(entries)
    else:
        heading = f"📜 History for {issue_id} ({counted(len(entries), 'entry', 'entries')})"
        app.output.text(heading, "", *(line for entry in entries for line in describe(entry)))


def _version(entry: dict[str, Any]) -> list[str]:
    issue = entry["Issue"]
    holder = f" @{issue['assignee']}" if "assignee" in issue else ""
    state = "deleted" if entry.get("Deleted") else issue["status"]
    return [
        f"{entry['CommitHash'][:12]} {local_time(entry['CommitDate'])}",
        f"  Author: {brief(entry['Committer'])}",
        f"  {row_line(issue)} [{state}]{holder}",
        "",
    ]


def _change(row: dict[str, Any]) -> list[str]:
    details = [f"  {key}: {brief(row[key], 200)}" for key in row if key in _DETAILS]
    return [
        f"{local_time(row['created_at'])} {row['event_type']} by {brief(row['actor'])}",
        *details,
    ]
