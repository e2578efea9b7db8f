"""`bd onboard`."""

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.projections.integrations.guidance import INSTRUCTIONS


@parsing.command("onboard")
def command(app: App) -> None:
    """Print a section for AGENTS.md."""
    app.output.text(INSTRUCTIONS.rstrip())
    if app.output.is_terminal:
        app.output.note("", "`bd setup agents` adds this to AGENTS.md, and keeps it up to date.")
