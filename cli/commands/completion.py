"""`bd completion`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.help import completion


@parsing.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish", "powershell"]))
@click.option("--no-descriptions", is_flag=True, help="Offer the words alone.")
def command(app: App, shell: str, no_descriptions: bool) -> None:
    """Print a script that completes commands, flags and ids."""
    app.output.raw(completion.script(shell, described=not no_descriptions) + "\n")
