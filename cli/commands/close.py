"""`bd close`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.lines import titled


@parsing.command("close")
@click.argument("ids", nargs=-1)
@click.option("-r", "--reason", default="Closed", help="Why the work ended.")
@click.option(
    "-f", "--force", is_flag=True, help="Close it despite blockers, children or a holder."
)
def command(app: App, ids: tuple[str, ...], reason: str, force: bool) -> None:
    """Close issues."""
    ids, tracker = app.ids_or_last_touched(ids), app.tracker
    full_ids = tracker.read(lambda board: [board.find(each).id for each in ids])
    done, refused = tracker.each(full_ids, lambda id: tracker.close(id, reason, force=force))
    if done:
        lines = (
            f"✓ Closed {titled(app, issue)}: {issue.get('close_reason', '')}" for issue in done
        )
        app.output.result(done, *lines)
    app.output.refusals("close", len(ids), refused)
