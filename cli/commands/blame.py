"""`bd blame`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import ISSUE, needs
from beadlog.cli.render.history import brief, local_time, proof_note
from beadlog.cli.shared.audit import source_of
from beadlog.projections.audit.beads import blame
from beadlog.projections.audit.names import with_proofs


@parsing.command("blame")
@click.argument("issue_id", type=ISSUE)
@needs("fresh_logs")
def command(app: App, issue_id: str) -> None:
    """Show who last set each field of an issue, when, and on which clone."""
    source, has_roster = source_of(app), app.workspace.has_roster
    rows = with_proofs(source, blame(source.tracker, issue_id))
    actors = [
        brief(row["actor"], 24)
        + (" (import)" if row.get("imported") else "")
        + proof_note(row, has_roster=has_roster)
        for row in rows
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
