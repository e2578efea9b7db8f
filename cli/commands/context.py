"""`bd context`."""

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.needs import needs
from beadlog.cli.render import terminal
from beadlog.projections.setup import info


@parsing.command("context")
@needs("own_clone")
def command(app: App) -> None:
    """Show the workspace, repository and backend, without opening the store."""
    context = info.context(app.workspace)
    rows = [
        (f"{name}:", str(value).lower() if isinstance(value, bool) else value)
        for name, value in context.items()
    ]
    app.output.answer(context, *terminal.aligned(rows))
