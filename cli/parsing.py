"""Commands that read their arguments as Go's pflag does, since bd's callers rely on that."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import click

from beadlog.cli.app import App
from beadlog.cli.pflag import GLOBAL_SWITCHES, GLOBAL_VALUES, translate

F = TypeVar("F", bound=Callable[..., None])
FlagSpec = tuple[Sequence[str], Mapping[str, Any]]
"""An option's spellings and settings."""


def _show_help(context: click.Context, option: click.Parameter, is_asked: bool) -> None:
    if is_asked and not context.resilient_parsing:
        click.echo(context.get_help(), color=context.color)
        context.exit()


# Click's own looks for a translation of its text, which imports `locale` on every call.
_HELP = click.Option(
    ["-h", "--help", "_help"],
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_help,
    help="Show this message and exit.",
)


class Command(click.Command):
    """Of the flags given to `deferred_flags`, it builds only those that the arguments spell."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self._deferred: Mapping[str, FlagSpec] = getattr(self.callback, "deferred_flags", {})
        self._always_built = self.params

    def build_flags(self, args: Sequence[str] | None = None) -> None:
        """All of them without `args`, or if these ask for help or hold a flag to be corrected."""
        specs = self._deferred
        if specs and args is not None:
            spelt = {word.partition("=")[0] for word in args if word[:2] == "--"}
            spelt |= {f"-{c}" for word in args if word[:1] == "-" != word[1:2] for c in word[1:]}
            specs = {name: spec for name, spec in specs.items() if spelt.intersection(spec[0])}
            spelt.difference_update(GLOBAL_SWITCHES, GLOBAL_VALUES, *(s[0] for s in specs.values()))
            spelt.difference_update(*(p.opts + p.secondary_opts for p in self._always_built))
            if any(flag[:2] == "--" or flag == "-h" for flag in spelt):
                specs = self._deferred
        built = [
            click.Option([*names, name], **settings) for name, (names, settings) in specs.items()
        ]
        self.params = [*built, *self._always_built]

    def get_help_option(self, ctx: click.Context) -> click.Option:
        return _HELP

    def invoke(self, ctx: click.Context) -> Any:
        for name in self._deferred:
            ctx.params.setdefault(name, None)
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.build_flags()
        super().format_options(ctx, formatter)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _note_context(ctx)
        self.build_flags(None if ctx.resilient_parsing else args)
        args = translate(self, ctx, args)
        if ctx.ignore_unknown_options and "--" not in args:
            # Or click would find the flag `-h` in the time `-1h`.
            times = (at for at, word in enumerate(args) if word[:1] == "-" and word[1:2].isdigit())
            args.insert(next(times, len(args)), "--")
        rest = super().parse_args(ctx, [*args])
        _check_empty_values(ctx, args)
        return rest

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from beadlog.cli.help.text import write_closing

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

    def get_help_option(self, ctx: click.Context) -> click.Option:
        return _HELP

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, self._aliases.get(cmd_name, cmd_name))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _note_context(ctx)
        args = translate(self, ctx, args)
        if ctx.resilient_parsing or (args and args[0] in ctx.help_option_names):
            return super().parse_args(ctx, args)
        if self._default and not (args and self.get_command(ctx, args[0])):
            args = [self._default, *args]
        elif not args and not self.invoke_without_command:
            args = ["--help"]
        elif args and args[0].startswith("-"):
            args = self._command_first(ctx, args)
        rest = super().parse_args(ctx, [*args])
        _check_empty_values(ctx, args)
        return rest

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if not (ctx.resilient_parsing or name.startswith("-") or self.get_command(ctx, name)):
            raise self.unknown(ctx, name)
        return super().resolve_command(ctx, args)

    def unknown(self, ctx: click.Context, name: str) -> Exception:
        from beadlog.cli.help.text import unknown_command

        return unknown_command(ctx, name, [*self.list_commands(ctx), *self._aliases])

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from beadlog.cli.help.text import write_closing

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


def _note_context(context: click.Context) -> None:
    if app := context.find_object(App):
        app.context = context


def _check_empty_values(context: click.Context, args: Sequence[str]) -> None:
    """Few calls have one, and the others are spared the import."""
    app = context.find_object(App)
    values = (*(word.rpartition("=")[2] for word in args), *(app.flags.values() if app else ()))
    if not (context.resilient_parsing or all(value.strip(", ") for value in values)):
        from beadlog.cli.flags.empty import check_empty_values

        check_empty_values(context, args)


def _takes_value(command: click.Command, flag: str) -> bool:
    return any(flag in option.opts and not option.is_flag for option in options_of(command))


def options_of(command: click.Command) -> list[click.Option]:
    if isinstance(command, Command):
        command.build_flags()
    return [each for each in command.params if isinstance(each, click.Option)]


def deferred_flags(specs: Mapping[str, FlagSpec]) -> Callable[[F], F]:
    """Options by parameter name, each None unless given. Dozens of them would slow every call."""

    def decorate(function: F) -> F:
        vars(function)["deferred_flags"] = {**specs, **getattr(function, "deferred_flags", {})}
        return function

    return decorate


def command(
    name: str | None = None, *, hidden: bool = False, context_settings: dict[str, Any] | None = None
) -> Callable[[Callable[..., None]], Command]:
    """Declare a command whose function takes the `App` first."""
    declare = click.command(name, cls=Command, hidden=hidden, context_settings=context_settings)
    return lambda run: declare(click.pass_obj(run))


def idle_flag(*names: str, why: str, **settings: Any) -> Callable[[F], F]:
    """A flag of bd that asks for what is not done here. `why` ends the warning that says so."""

    def warn(context: click.Context, option: click.Parameter, given: object) -> None:
        if given and not context.resilient_parsing:
            context.obj.output.no_effect(names[-1], why)

    help = f"Has no effect {why}."
    return click.option(*names, expose_value=False, callback=warn, help=help, **settings)


def comma_list(context: click.Context, option: click.Parameter, given: Sequence[str]) -> list[str]:
    """The callback of a repeatable flag whose values are also split at commas."""
    return [item.strip() for value in given for item in value.split(",") if item.strip()]
