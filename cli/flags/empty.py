"""The one rule for an empty value, which is most often a variable that was never set.

It passes in silence as a text, or where the command gives it a meaning (`means_empty`). It is
refused in place of an id, and where it would widen a write (`refuses_empty`). Any other gets a
warning.
"""

from collections.abc import Sequence

import click

from beadlog.cli.app import App
from beadlog.cli.needs import Ids
from beadlog.eventstore.errors import Refusal

TEXT_FLAGS = frozenset(
    {
        "--reason",
        "--message",
        "--description",
        "--body",
        "--design",
        "--acceptance",
        "--notes",
        "--summary",
        "--verification",
        "--skills",
        "--context",
        "--session",
    }
)
_GLOBAL_FLAGS = {"actor": "--actor", "directory": "-C", "db": "--db"}


def check_empty_values(context: click.Context, args: Sequence[str]) -> None:
    """`args` are as `pflag.translate` spells them, and have been parsed into the context."""
    app, callback = context.find_object(App) or App(), context.command.callback
    refused, switch = getattr(callback, "refuses_empty", ((), ""))
    is_writing = not switch or context.params.get(switch)
    names = [flag for name, flag in _GLOBAL_FLAGS.items() if app.flags.get(name) == ""]
    for parameter in context.command.params:
        is_meant = parameter.name in getattr(callback, "means_empty", ())
        if is_meant or TEXT_FLAGS.intersection(parameter.opts):
            continue
        if isinstance(parameter, click.Option):
            name = _empty_flag(parameter, args)
        else:
            name = _empty_argument(parameter, context)
        is_id = parameter.required and parameter.nargs == 1 and isinstance(parameter.type, Ids)
        if name and (is_id or (is_writing and parameter.name in refused)):
            hint = "give it a value" if parameter.required else "give it a value, or leave it out"
            raise Refusal(f"{name} is empty", hint=hint)
        names += [name] if name else []
    for name in names:
        app.output.warn(f"{name} is empty; is a variable unset?")


def _empty_flag(option: click.Option, args: Sequence[str]) -> str:
    for word in args[: args.index("--")] if "--" in args else args:
        flag, equals, value = word.partition("=")
        if equals and flag in option.opts and not value.strip(", " if option.multiple else ""):
            return flag
    return ""


def _empty_argument(argument: click.Parameter, context: click.Context) -> str:
    given = context.params.get(argument.name or "")
    is_empty = "" in given if isinstance(given, tuple) else given == ""
    return f"the argument {argument.human_readable_name}" if is_empty else ""
