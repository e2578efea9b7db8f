"""`bd ship`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.projections.tracker.shipping import ship

_VERBS = {"shipped": "✓ Shipped", "already_shipped": "Already shipped:", "dry_run": "Would ship"}


@parsing.command("ship")
@click.argument("capability")
@click.option("--force", is_flag=True, help="Even if the issue is not closed yet.")
@click.option("--dry-run", is_flag=True, help="Only say what would be shipped.")
@needs("writing")
def command(app: App, capability: str, force: bool, dry_run: bool) -> None:
    """Tell other projects that the issue labelled export:CAPABILITY is done."""
    result = ship(app.tracker, capability, force=force, dry_run=dry_run)
    app.output.result(result, f"{_VERBS[result['status']]} {capability} ({result['issue_id']})")
