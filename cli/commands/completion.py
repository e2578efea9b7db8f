"""`bd completion`."""

import click

from beadlog.cli import completing, parsing
from beadlog.cli.app import App


@parsing.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish", "powershell"]))
def command(app: App, shell: str) -> None:
    """Print a script that completes commands, flags and ids."""
    app.output.raw(completing.script(shell) + "\n")
