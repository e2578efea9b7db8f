"""Writes docs/commands.md from the CLI: `python docs/generate_commands.py`."""

import inspect
from collections.abc import Iterator
from pathlib import Path

import click

from beadlog.cli.help.examples import EXAMPLES
from beadlog.cli.help.text import GLOBAL_FLAGS, commands_by_task
from beadlog.cli.parsing import options_of
from beadlog.cli.root import ALIASES, root

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """\
# Commands

Generated from the CLI by `python docs/generate_commands.py`. `bd COMMAND --help` prints the same.
[compatibility.md](compatibility.md) compares each command with bd's, and lists the exit codes.
"""


def page() -> str:
    context = click.Context(root)
    tasks = commands_by_task(root, context)
    index = ((task, ", ".join(f"[{n}](#bd-{n})" for n in names)) for task, names in tasks.items())
    blocks = [INTRODUCTION.rstrip(), table(("Task", "Commands"), list(index))]
    blocks += ["## Global flags", "These may stand before or after the command."]
    blocks.append(table(("Flag", "Meaning"), [(f"`{flag}`", text) for flag, text in GLOBAL_FLAGS]))
    for task, names in tasks.items():
        blocks.append(f"## {task}")
        for name in names:
            blocks += section(name, root.get_command(context, name), context)
    return "\n\n".join(blocks) + "\n"


def section(path: str, command: click.Command | None, parent: click.Context) -> Iterator[str]:
    assert command is not None
    context = click.Context(command, parent)
    if not command.hidden:
        yield f"{'####' if ' ' in path else '###'} bd {path}"
        yield from description(path, command, context)
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from section(f"{path} {name}", command.get_command(context, name), context)


def description(path: str, command: click.Command, context: click.Context) -> Iterator[str]:
    usage = [piece for piece in command.collect_usage_pieces(context)[1:] if piece]
    aliases = [f" (also `bd {alias}`)" for alias, name in ALIASES.items() if name == path]
    if (usage or aliases) and not isinstance(command, click.Group):
        yield f"`{' '.join(['bd', path, *usage])}`{''.join(aliases)}"
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        is_verbatim = paragraph.startswith("\b")
        yield f"```\n{paragraph[2:]}\n```" if is_verbatim else paragraph
    options = options_of(command)
    if records := [record for each in options if (record := each.get_help_record(context))]:
        yield table(("Flag", "Meaning"), [(f"`{flag}`", text) for flag, text in records])
    if path in EXAMPLES:
        yield "\n".join(["```sh", *EXAMPLES[path], "```"])


def table(heading: tuple[str, str], rows: list[tuple[str, str]]) -> str:
    cells = ([cell.replace("|", "\\|") for cell in row] for row in (heading, ("---",) * 2, *rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
