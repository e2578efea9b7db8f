"""`bd info`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.projections.setup import info as describing


@parsing.command("info")
@click.option("--schema", is_flag=True, help="Also describe the stored format.")
def command(app: App, schema: bool) -> None:
    """Show where the store is, its size and its shared settings."""
    info = describing.info(app.workspace, app.tracker)
    lines = [
        app.output.paint("Beads Database Information", "bold"),
        f"Database: {info['database_path']}",
        f"Mode: {info['mode']}",
        f"Issue Count: {info['issue_count']}",
    ]
    if schema:
        info["schema"] = stored = describing.schema(app.workspace)
        lines += ["", "Schema Information:"]
        for name, value in stored.items():
            shown = ", ".join(value) if isinstance(value, list) else value
            lines += [f"  {name.replace('_', ' ')}: {shown}"] * (name != "config")
    app.output.answer(info, *lines)
