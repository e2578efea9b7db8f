"""The top-level command, which imports only the subcommand that is asked for."""

from __future__ import annotations

import os
from functools import cache
from importlib import import_module

import click

from beadlog.cli import commands
from beadlog.cli.parsing import Group

ALIASES = {
    "new": "create",
    "view": "show",
    "done": "close",
    "stats": "status",
    "hb": "heartbeat",
    "find-dups": "find-duplicates",
}
CONTEXT_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


@cache
def _command_files() -> frozenset[str]:
    return frozenset(os.listdir(os.path.dirname(commands.__file__)))


class Root(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        stems = (name[:-3] for name in _command_files() if name.endswith(".py") and name[0] != "_")
        return sorted(stem.rstrip("_").replace("_", "-") for stem in stems)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = ALIASES.get(cmd_name, cmd_name)
        stem = "import_" if name == "import" else name.replace("-", "_")
        # By the listing, since Windows and macOS would find a file for `List` too.
        if "_" in name or name != name.strip("-") or f"{stem}.py" not in _command_files():
            return None
        command: click.Command = import_module(f"{commands.__name__}.{stem}").command
        return command

    def unknown(self, ctx: click.Context, name: str) -> Exception:
        from beadlog.cli.help.not_offered import not_offered
        from beadlog.cli.help.text import unknown_command

        known = [*self.list_commands(ctx), *(a for a in ALIASES if a != name)]
        return not_offered(ALIASES.get(name, name)) or unknown_command(ctx, name, known)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from beadlog.cli.help.text import write_commands

        write_commands(self, ctx, formatter)


@click.group(cls=Root, invoke_without_command=True, context_settings=CONTEXT_SETTINGS)
@click.option("-V", "--version", is_flag=True, help="Print the version.")
@click.pass_context
def root(context: click.Context, version: bool) -> None:
    """A dependency-aware issue tracker that never loses a write."""
    if version:
        context.invoke(import_module(f"{commands.__name__}.version").command)
        context.exit()
    if context.invoked_subcommand is None:
        context.obj.output.text(context.get_help())
