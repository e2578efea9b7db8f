"""`bd show`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.lines import row_line


@parsing.command("show")
@click.argument("ids", nargs=-1, required=True)
def command(app: App, ids: tuple[str, ...]) -> None:
    """Show issues in full."""
    issues = [app.tracker.show(each) for each in ids]
    app.touch(issues[0]["id"])
    app.output.result(issues, *map(row_line, issues))
