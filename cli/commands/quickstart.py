"""`bd quickstart`."""

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.projections.integrations.guidance import QUICKSTART


@parsing.command("quickstart")
def command(app: App) -> None:
    """Print a short guide."""
    app.output.text(QUICKSTART.rstrip())
