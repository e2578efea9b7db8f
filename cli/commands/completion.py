"""`bd completion`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.help import completion


@parsing.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish", "powershell"]))
def command(app: App, shell: str) -> None:
    """Print a script that completes commands, flags and ids."""
    app.output.raw(completion.script(shell) + "\n")
