"""`bd info`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.projections.setup.info import info, schema


@parsing.command("info")
@click.option("--schema", "with_schema", is_flag=True, help="Also describe the stored format.")
@needs("own_clone")
def command(app: App, with_schema: bool) -> None:
    """Show where the store is, its size and its shared settings."""
    report = info(app.workspace, app.tracker)
    lines = [
        app.output.paint("Beads Database Information", "bold"),
        f"Database: {report['database_path']}",
        f"Mode: {report['mode']}",
        f"Issue Count: {report['issue_count']}",
    ]
    if with_schema:
        report["schema"] = stored = schema(app.workspace)
        lines += ["", "Schema Information:"]
        for name, value in stored.items():
            shown = ", ".join(value) if isinstance(value, list) else value
            if name != "config":
                lines.append(f"  {name.replace('_', ' ')}: {shown}")
    app.output.answer(report, *lines)
