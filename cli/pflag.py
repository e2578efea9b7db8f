"""Reads flags as Go's pflag does, takes the global ones out, and spells the rest for click."""

from __future__ import annotations

from collections.abc import Iterator

import click

from beadlog.cli.app import App

_IDLE = {
    "--global": "here, where there is no shared database; -C or --db names another workspace",
    "--cpu-profile": "here; no profile is written",
}
GLOBAL_SWITCHES = {
    "--json": "json",
    "-q": "quiet",
    "--quiet": "quiet",
    "-v": "verbose",
    "--verbose": "verbose",
    "--readonly": "readonly",
    "--sandbox": "sandbox",
    "--no-color": "no-color",
    **dict.fromkeys(_IDLE, "ignored"),
    # These turn off what bd does and beadlog never does, so they are obeyed as it is.
    **dict.fromkeys(("--ignore-schema-skew", "--allow-stale"), "ignored"),
    **dict.fromkeys(("--no-daemon", "--no-auto-flush", "--no-auto-import"), "ignored"),
}
GLOBAL_VALUES = {
    "--actor": "actor",
    "--db": "db",
    "-C": "directory",
    "--directory": "directory",
    "--format": "format",
    "--fields": "fields",
    "--at": "at",
    "--from": "from",
    "--roster": "roster",
    "--database": "database",
    "--dolt-auto-commit": "ignored",
}
_CHOICES = {"--format": ("json", "text"), "--dolt-auto-commit": ("off", "on", "batch")}
_TRUE = ("1", "t", "T", "true", "TRUE", "True")
_FALSE = ("0", "f", "F", "false", "FALSE", "False")


def translate(command: click.Command, context: click.Context, args: list[str]) -> list[str]:
    """A group reads only as far as its subcommand, or a flag that must be the subcommand's."""
    rest = iter(args)
    reader, is_group = _Reader(command, context, rest), isinstance(command, click.Group)
    for word in rest:
        if word != "--" and reader.takes(word):
            continue
        reader.kept.append(word)
        if word == "--" or is_group:
            break
    return [*reader.kept, *rest]


class _Reader:
    def __init__(self, command: click.Command, context: click.Context, rest: Iterator[str]) -> None:
        self.kept: list[str] = []
        self._context = context
        self._rest = rest
        self._app = context.find_object(App) or App()
        self._globals = self._app.flags
        self._single_values: dict[str | None, str] = {}
        self._own = {
            name: option
            for option in command.params
            if isinstance(option, click.Option)
            for name in (*option.opts, *option.secondary_opts)
        }

    def takes(self, word: str) -> bool:
        """Read a word if it is a known flag, or a cluster of short ones such as `-qp1`."""
        if word.startswith("--"):
            name, equals, value = word.partition("=")
            return self._flag(name, value if equals else None)
        if word[:1] != "-" or len(word) < 2:
            return False
        name, tail = word[:2], word[2:]
        if tail[:1] == "=" or not self._is_switch(name):
            return self._flag(name, tail.removeprefix("=") if tail else None)
        self._flag(name, None)
        if tail and not self.takes("-" + tail):
            self.kept.append("-" + tail.lstrip("-"))
        return True

    def _is_switch(self, name: str) -> bool:
        option = self._own.get(name)
        return option.is_flag or option.count if option else name in GLOBAL_SWITCHES

    def _flag(self, name: str, value: str | None) -> bool:
        if self._is_switch(name):
            self._switch(name, is_on=value is None or self._boolean(name, value))
        elif name in self._own or name in GLOBAL_VALUES:
            self._valued(name, self._implied(name) if value is None else value)
        else:
            return False
        return True

    def _implied(self, name: str) -> str | None:
        """The next word, unless the flag has a meaning by itself and takes a value only after =."""
        alone = getattr(self._own.get(name), "flag_value", None)
        return alone if isinstance(alone, str) else next(self._rest, None)

    def _switch(self, name: str, *, is_on: bool) -> None:
        option = self._own.get(name)
        if option is None:
            self._globals[GLOBAL_SWITCHES[name]] = "true" if is_on else ""
            if is_on and name in _IDLE:
                self._no_effect(name, _IDLE[name])
        elif is_on:
            self.kept.append(name)
        elif option.secondary_opts:
            self.kept.append((option.secondary_opts if name in option.opts else option.opts)[0])
        else:
            self.kept[:] = [word for word in self.kept if word not in option.opts]
            if option.is_bool_flag and option.flag_value is not False and option.name:
                self._context.default_map = {
                    **(self._context.default_map or {}),
                    option.name: False,
                }

    def _valued(self, name: str, value: str | None) -> None:
        option = self._own.get(name)
        if value is not None:
            self._note_repeat(name, option, value)
        if value is None and self._context.resilient_parsing:
            self.kept.append(name)
        elif value is None:
            raise click.UsageError(f"flag needs an argument: {name}", self._context)
        elif option is None:
            if name in _CHOICES and value.lower() not in _CHOICES[name]:
                raise self._invalid(name, value, " or ".join(_CHOICES[name]))
            if name == "--at" and not value:
                raise self._invalid(name, value, "a time or an event's hash")
            if name == "--from" and not value:
                raise self._invalid(name, value, "a bundle, a URL, a path or a remote's name")
            if name == "--roster" and not value:
                raise self._invalid(name, value, "a roster's path")
            if name == "--fields" and not self._context.resilient_parsing:
                from beadlog.cli.flags.selection import checked_fields

                value = ",".join(checked_fields(value, self._globals.get("fields", "")))
            self._globals[GLOBAL_VALUES[name]] = value
        elif long := next((each for each in option.opts if each.startswith("--")), None):
            self.kept.append(f"{name if name.startswith('--') else long}={value}")
        else:
            self.kept += [name, value]

    def _note_repeat(self, name: str, option: click.Option | None, value: str) -> None:
        """As in bd, the last value counts."""
        if option:
            earlier = value if option.multiple else self._single_values.get(option.name, value)
            self._single_values[option.name] = value
        else:
            key = GLOBAL_VALUES[name]
            earlier = value if key in ("fields", "ignored") else self._globals.get(key, value)
        if earlier != value:
            self._no_effect(f"an earlier {name}", "beside a later one")

    def _no_effect(self, flag: str, why: str) -> None:
        if not self._context.resilient_parsing:
            self._app.output.no_effect(flag, why)

    def _boolean(self, name: str, value: str) -> bool:
        if value not in _TRUE + _FALSE:
            raise self._invalid(name, value, "true or false")
        return value in _TRUE

    def _invalid(self, name: str, value: str, choices: str) -> click.UsageError:
        message = f'invalid argument "{value}" for "{name}" flag: use {choices}'
        return click.UsageError(message, self._context)
