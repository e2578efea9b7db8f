"""`bd help`."""

import click

from beadlog.cli import parsing
from beadlog.cli.app import App


@parsing.command("help")
@click.argument("names", nargs=-1, metavar="[COMMAND]...")
def command(app: App, names: tuple[str, ...]) -> None:
    """Show the help of any command."""
    context = click.get_current_context().find_root()
    for name in names:
        if not isinstance(group := context.command, parsing.Group):
            break
        if (found := group.get_command(context, name)) is None:
            raise group.unknown(context, name)
        context = click.Context(found, parent=context, info_name=name)
    app.output.text(context.get_help())
