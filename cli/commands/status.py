"""`bd status`."""

from __future__ import annotations

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs

_ROWS = {
    "total_issues": "Total Issues",
    "open_issues": "Open",
    "in_progress_issues": "In Progress",
    "blocked_issues": "Blocked",
    "deferred_issues": "Deferred",
    "closed_issues": "Closed",
    "ready_issues": "Ready to Work",
}
_ROWS_UNLESS_ZERO = {
    "pinned_issues": "Pinned",
    "epics_eligible_for_closure": "Epics Ready to Close",
    "average_lead_time_hours": "Avg Lead Time (hours)",
}


@parsing.command("status")
@click.option("--assigned", is_flag=True, help="Only your issues.")
@click.option("--all", "thorough", is_flag=True, help="Also finished epics and the lead time.")
@click.option("--no-activity", is_flag=True, expose_value=False, help="Accepted; none is shown.")
@click.option("--no-blocked", is_flag=True, expose_value=False, help="Accepted; it costs nothing.")
@needs("issues")
def command(app: App, assigned: bool, thorough: bool) -> None:
    """Count issues by their state."""
    assignee = app.workspace.identity.actor if assigned else None
    summary = app.tracker.status(assignee=assignee, thorough=thorough)
    rows = _ROWS | {key: name for key, name in _ROWS_UNLESS_ZERO.items() if summary[key]}
    shown = {key: str(number) for key, number in summary.items()}
    if summary["blocked_issues"] > summary["total_issues"] - summary["closed_issues"]:
        shown["blocked_issues"] += " (with wisps, which the other rows leave out)"
    table = (f"  {name + ':':<24}{shown[key]}" for key, name in rows.items())
    app.output.answer({"summary": summary}, "📊 Issue Database Status", "", "Summary:", *table)
