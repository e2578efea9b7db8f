"""Commands that read their arguments as Go's pflag does, since bd's callers rely on that."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from beadlog.cli.app import GLOBAL_SWITCHES, GLOBAL_VALUES, App

_TRUE = ("1", "t", "T", "true", "TRUE", "True")
_FALSE = ("0", "f", "F", "false", "FALSE", "False")


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, _translate(self, ctx, args))


class Group(click.Group):
    """With `default`, that subcommand takes whatever names no other, as in `bd comments ID`."""

    command_class = Command
    group_class = type

    def __init__(
        self,
        *args: Any,
        default: str | None = None,
        aliases: dict[str, str] | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(*args, **settings)
        self._default = default
        self._aliases = aliases or {}

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, self._aliases.get(cmd_name, cmd_name))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args = _translate(self, ctx, args)
        is_help = bool(args) and args[0] in ctx.help_option_names
        if self._default and not is_help and not (args and self.get_command(ctx, args[0])):
            args = [self._default, *args]
        elif not args and not self.invoke_without_command:
            args = ["--help"]
        return super().parse_args(ctx, args)


def command(name: str | None = None, **settings: Any) -> Callable[[Callable[..., None]], Command]:
    """Declare a command whose function takes the `App` first."""
    return lambda run: click.command(name, cls=Command, **settings)(click.pass_obj(run))


def comma_list(context: click.Context, option: click.Parameter, given: Sequence[str]) -> list[str]:
    """The callback of a repeatable flag whose values are also split at commas."""
    return [item.strip() for value in given for item in value.split(",") if item.strip()]


def _translate(command: click.Command, context: click.Context, args: list[str]) -> list[str]:
    """Take the global flags out, and spell the command's own as click expects."""
    app = context.find_object(App) or App()
    own = {
        name: option
        for option in command.params
        if isinstance(option, click.Option)
        for name in option.opts
    }
    kept: list[str] = []
    rest = iter(args)
    for word in rest:
        if word == "--" or (isinstance(command, Group) and not word.startswith("-")):
            return [*kept, word, *rest]
        name, equals, value = word.partition("=")
        if word[:1] == "-" and word[1:2] != "-" and len(name) > 2:
            name, equals, value = word[:2], "", word[2:]
            if name in own and own[name].is_flag:
                kept.append(word)  # A cluster of short flags, which click reads as pflag does.
                continue
            equals = "=" if name in own or name in GLOBAL_VALUES else ""
            name = name if equals else word
        option = own.get(name)
        if option.is_flag if option else name in GLOBAL_SWITCHES:
            is_on = _boolean(name, value) if equals else True
            if option is None:
                app.flags[GLOBAL_SWITCHES[name]] = "true" if is_on else ""
            elif is_on:
                kept.append(name)
            else:
                kept = [each for each in kept if each not in option.opts]
                kept += option.secondary_opts[:1]
        elif option or name in GLOBAL_VALUES:
            if (given := value if equals else next(rest, None)) is None:
                raise click.UsageError(f"flag needs an argument: {name}", context)
            if option is None:
                app.flags[GLOBAL_VALUES[name]] = given
            else:
                kept += [f"{name}={given}"] if name.startswith("--") else [name, given]
        else:
            kept.append(word)
    return kept


def _boolean(name: str, value: str) -> bool:
    if value not in _TRUE + _FALSE:
        raise click.UsageError(f'invalid argument "{value}" for "{name}" flag: use true or false')
    return value in _TRUE
