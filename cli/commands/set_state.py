"""`bd set-state`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE, needs
from beadlog.projections.tracker.dimensions import set_state


@parsing.command("set-state")
@click.argument("issue_id", type=ISSUE)
@click.argument("state", metavar="DIMENSION=VALUE")
@click.option("--reason", default="", help="Why; kept in the event issue.")
@needs("writing")
def command(app: App, issue_id: str, state: str, reason: str) -> None:
    """Set a DIMENSION:VALUE label, and record the change as a child event."""
    dimension, _, value = state.partition("=")
    outcome = set_state(app.tracker, issue_id, dimension, value, reason)
    lines = [f"✓ Set {dimension} = {value} on {outcome['issue_id']}"]
    lines += [f"  Previous: {outcome['old_value']}"] if outcome["old_value"] else []
    lines += [f"  Event: {outcome['event_id']}"]
    unchanged = [f"(no change: {dimension} already set to {value})"]
    app.output.result(outcome, *(lines if outcome["changed"] else unchanged))
