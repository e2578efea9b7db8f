"""Every command's function takes, by name and with a type, just the flags that it declares."""

import ast
import inspect
from functools import cache
from typing import Any, Unpack, get_args, get_origin

import click
import pytest

from beadlog.cli import parsing
from beadlog.cli.root import root


def commands_under(command, path="bd"):
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands_under(command.get_command(context, name), f"{path} {name}")


@cache
def names_for_type_checkers(module):
    names = dict(vars(module))
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            exec(ast.unparse(node.body), names)
    return names


def taken_by_decorators(function):
    """Such as `csv`, which its decorator does not pass on."""
    while hasattr(function, "__wrapped__"):
        parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
        yield from (each.name for each in parameters if each.kind is each.KEYWORD_ONLY)
        function = function.__wrapped__


def disagreements(command):
    parsing.options_of(command)  # Builds the deferred flags.
    declared = {each.name for each in command.params if each.expose_value}
    function = inspect.unwrap(command.callback)
    parameters = list(inspect.signature(function).parameters.values())
    if function is not command.callback:
        del parameters[0]  # The app or the context.
    required, optional = set(taken_by_decorators(command.callback)), set()
    for parameter in parameters:
        if parameter.kind is not parameter.VAR_KEYWORD:
            required.add(parameter.name)
            continue
        hint = parameter.annotation
        if isinstance(hint, str):
            hint = eval(hint, names_for_type_checkers(inspect.getmodule(function)))
        if get_origin(hint) is not Unpack:
            return [f"**{parameter.name} is no TypedDict"]
        required |= get_args(hint)[0].__required_keys__
        optional |= get_args(hint)[0].__optional_keys__
    return [
        *(f"{name} is not taken" for name in sorted(declared - required - optional)),
        *(f"{name} is not declared" for name in sorted(required - declared)),
    ]


def test_every_command_takes_just_the_flags_that_it_declares():
    found = {path: disagreements(each) for path, each in commands_under(root) if each.callback}

    assert "bd mol wisp create" in found
    assert {path: problems for path, problems in found.items() if problems} == {}


def untyped(app, **flags: Any): ...


def misspelt(app, *, forse: bool): ...


@pytest.mark.parametrize(
    ("function", "problems"),
    [
        (untyped, ["**flags is no TypedDict"]),
        (misspelt, ["force is not taken", "forse is not declared"]),
    ],
)
def test_a_disagreement_is_found(function, problems):
    command = parsing.command("try")(function)
    command = click.option("--force", is_flag=True)(command)

    assert disagreements(command) == problems
