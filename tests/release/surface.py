"""What programs can rely on, as plain data: names with their parameters, commands with their flags.

`python -m tests.release.surface > tests/fixtures/surface-COMMIT.json` records a release, with the
Python that it is installed in. A recorded file is never made again.
"""

import inspect
import json
import tempfile
from importlib import import_module
from operator import attrgetter
from typing import is_typeddict

import click

from beadlog.cli.parsing import options_of
from beadlog.cli.root import ALIASES, root
from beadlog.projections import Workspace
from tests.release.documented import METHODS, MODULES

_LITERALS = (str, int, float, bool, tuple, type(None))


def parameters(subject):
    """Each as [name, kind, default]: "required", a literal's repr, or "optional"."""
    if is_typeddict(subject):
        return [[key, "KEYWORD_ONLY", "optional"] for key in subject.__annotations__]
    return [
        [each.name, each.kind.name, _default(each)]
        for each in inspect.signature(subject).parameters.values()
    ]


def _default(parameter):
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return "optional"
    if parameter.default is parameter.empty:
        return "required"
    return repr(parameter.default) if isinstance(parameter.default, _LITERALS) else "optional"


def flags(command):
    """Each spelling, with whether it takes a value."""
    return {
        spelling: not (option.is_flag or option.count)
        for option in options_of(command)
        for spelling in (*option.opts, *option.secondary_opts)
    }


def command_at(path):
    command = root
    for word in path.split():
        command = command and command.get_command(click.Context(command), word)
    return command


def command_paths(group=root, above=""):
    """Every command and subcommand, under its aliases too."""
    context = click.Context(group)
    for name in (*group.list_commands(context), *(ALIASES if group is root else group._aliases)):
        path, command = f"{above} {name}".strip(), group.get_command(context, name)
        if command:
            yield path
        if isinstance(command, click.Group):
            yield from command_paths(command, path)


def _names():
    for path, names in MODULES.items():
        module = import_module(f"beadlog.{path}")
        own = [
            n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__
        ]
        for name in own if names == "*" else names.split():
            if not name.startswith("_"):
                yield f"{module.__name__}:{name}", parameters(getattr(module, name))


def _methods(workspace):
    for owner, names in METHODS.items():
        for name in names.split():
            path = f"{owner}.{name}".lstrip(".")
            yield path, parameters(attrgetter(path)(workspace))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Workspace.init(folder, prefix="t") as opened:
        commands = {path: flags(command_at(path)) for path in ("", *command_paths())}
        parts = {"names": dict(_names()), "methods": dict(_methods(opened)), "commands": commands}
    rows = {
        part: ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in each.items())
        for part, each in parts.items()
    }
    print("{\n" + ",\n".join(f' "{part}": {{\n{text}\n }}' for part, text in rows.items()) + "\n}")
