"""What a command says, where it is defined, about the workspace that it is to be given."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, TypeVar

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

F = TypeVar("F", bound=Callable[..., None])

Need = Literal[
    # It reads the logs themselves, so in server mode nothing else would catch up for it.
    "fresh_logs",
    # It must work even if the server's URL is broken, or psycopg is missing.
    "no_server",
    # Unless it names an issue, the `routing.*` keys choose its repository.
    "routing_keys",
    # In a clone that has not synced yet, its empty answer gets a word of explanation.
    "issues",
    # Its subject is a clone's own files, remotes or server, which `--from` does not carry.
    "own_clone",
    # `--from` refuses it before asking the source, and not only when it comes to write.
    "writing",
]


def needs(*wanted: Need, with_switch: str = "") -> Callable[[F], F]:
    """What a group needs, its subcommands do too."""

    def decorate(function: F) -> F:
        vars(function).setdefault("needs", {}).update(dict.fromkeys(wanted, with_switch))
        return function

    return decorate


def has_need(context: click.Context | None, need: Need) -> bool:
    if context is None:
        return False
    switch = getattr(context.command.callback, "needs", {}).get(need)
    return switch == "" or bool(switch and context.params[switch]) or has_need(context.parent, need)


def means_empty(*names: str) -> Callable[[F], F]:
    """The parameters whose empty value has a meaning, such as "nobody". See `flags.empty`."""

    def decorate(function: F) -> F:
        vars(function)["means_empty"] = names
        return function

    return decorate


def refuses_empty(*names: str, with_switch: str = "") -> Callable[[F], F]:
    """The parameters that narrow or guard a write, which an empty value would undo."""

    def decorate(function: F) -> F:
        vars(function)["refuses_empty"] = names, with_switch
        return function

    return decorate


class Ids(click.types.StringParamType):
    """The type of a parameter for which the shell completes issue ids."""

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        from beadlog.cli.help.completion import ids_starting

        return ids_starting(ctx, incomplete)


class Issues(Ids):
    """The type of a parameter that names issues. The command runs in the repository of these."""

    def __init__(self, deciding: slice = slice(None)) -> None:
        self.deciding = deciding


class OutputFile(click.types.StringParamType):
    """The type of a parameter that names a file to write, which must not be the source."""


OUTPUT_FILE = OutputFile()
ID = Ids()
ISSUE = Issues()


def named_issues(context: click.Context) -> list[str]:
    """Those of the first such parameter that was given; arguments come before flags."""
    for parameter in sorted(context.command.params, key=lambda p: isinstance(p, click.Option)):
        given = context.params.get(parameter.name or "")
        if given and isinstance(parameter.type, Issues):
            return [given] if isinstance(given, str) else list(given[parameter.type.deciding])
    return []
