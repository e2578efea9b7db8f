"""Commands that read their arguments as Go's pflag does, since bd's callers rely on that."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from beadlog.cli.app import App
from beadlog.cli.pflag import translate


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _note_name(ctx)
        if ctx.resilient_parsing:
            from beadlog.cli.completing import complete_ids

            complete_ids(self)
        return super().parse_args(ctx, translate(self, ctx, args))

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from beadlog.cli.helping import write_closing

        super().format_epilog(ctx, formatter)
        write_closing(ctx, formatter)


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
        _note_name(ctx)
        args = translate(self, ctx, args)
        if ctx.resilient_parsing or (args and args[0] in ctx.help_option_names):
            return super().parse_args(ctx, args)
        if self._default and not (args and self.get_command(ctx, args[0])):
            args = [self._default, *args]
        elif not args and not self.invoke_without_command:
            args = ["--help"]
        elif args and args[0].startswith("-"):
            args = self._command_first(ctx, args)
        return super().parse_args(ctx, args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if not (ctx.resilient_parsing or name.startswith("-") or self.get_command(ctx, name)):
            raise self.unknown(ctx, name)
        return super().resolve_command(ctx, args)

    def unknown(self, ctx: click.Context, name: str) -> Exception:
        from beadlog.cli.helping import unknown_command

        return unknown_command(ctx, name, [*self.list_commands(ctx), *self._aliases])

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from beadlog.cli.helping import write_closing

        super().format_epilog(ctx, formatter)
        write_closing(ctx, formatter)

    def _command_first(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A subcommand's flags may stand before it, as in `bd -n 5 list`."""
        if any(args[0].partition("=")[0] in option.opts for option in self.params):
            return args
        for index, word in enumerate(args):
            if word == "--":
                break
            command = self.get_command(ctx, word)
            if command and not _takes_value(command, args[index - 1]):
                return [word, *args[:index], *args[index + 1 :]]
        return args


def _note_name(context: click.Context) -> None:
    if app := context.find_object(App):
        app.command_name = context.command_path.partition(" ")[2]
        app.arguments = context.params  # Filled as they are parsed.


def _takes_value(command: click.Command, flag: str) -> bool:
    options = (each for each in command.params if isinstance(each, click.Option))
    return any(flag in option.opts and not option.is_flag for option in options)


def command(name: str | None = None, **settings: Any) -> Callable[[Callable[..., None]], Command]:
    """Declare a command whose function takes the `App` first."""
    return lambda run: click.command(name, cls=Command, **settings)(click.pass_obj(run))


def comma_list(context: click.Context, option: click.Parameter, given: Sequence[str]) -> list[str]:
    """The callback of a repeatable flag whose values are also split at commas."""
    return [item.strip() for value in given for item in value.split(",") if item.strip()]
