"""`bd version`."""

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.eventstore.release import BD_VERSION, VERSION


@parsing.command("version")
def command(app: App) -> None:
    """Print the version of bd that this stands in for, and beadlog's own."""
    build = f"beadlog {VERSION}"
    app.output.result({"version": BD_VERSION, "build": build}, f"bd version {BD_VERSION} ({build})")
