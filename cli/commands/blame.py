"""`bd blame`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.render.history import brief, local_time
from beadlog.projections.audit.beads import blame


@parsing.command("blame")
@click.argument("issue_id", type=ISSUE)
@needs("fresh_logs")
def command(app: App, issue_id: str) -> None:
    """Show who last set each field of an issue, when, and on which clone."""
    rows = blame(app.tracker, issue_id)
    actors = [
        brief(row["actor"], 24) + (" (import)" if row.get("imported") else "") for row in rows
    ]
    width = max(map(len, actors), default=0)
    app.output.result(
        rows,
        *(
            f"{row['hash'][:12]} {local_time(row['time'])} {actor:{width}} "
            f"clone {row['writer'][:8]}  {brief(row['field'])} = {brief(row['value'], 60)}"
            for row, actor in zip(rows, actors, strict=True)
        ),
    )
