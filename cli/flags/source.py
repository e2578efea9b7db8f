"""What `--from` refuses, before the source is asked."""

import os
from contextlib import suppress

import click

from beadlog.cli.needs import OutputFile, has_need
from beadlog.eventstore.errors import Refusal


def refuse_unless_reading(context: click.Context, command: str, source: str, start: str) -> None:
    """A source's path starts at `start`."""
    if has_need(context, "own_clone"):
        raise Refusal(
            f"`bd {command}` is about this clone, and --from only reads a source's history",
            hint="leave out --from",
        )
    if has_need(context, "writing") and not context.params.get("dry_run"):
        raise not_writable(command)
    for parameter in context.command.params:
        output = context.params.get(parameter.name or "")
        if output and isinstance(parameter.type, OutputFile):
            _refuse_to_overwrite(os.path.join(start, os.path.expanduser(source)), output, start)


def not_writable(command: str) -> Refusal:
    return Refusal(
        f"`bd {command}` writes, and --from only reads",
        hint="nothing was changed; leave out --from to write in a workspace",
        code="read_only",
    )


def _refuse_to_overwrite(bundle: str, output: str, start: str) -> None:
    for path in (output, os.path.join(start, output)):
        with suppress(OSError):
            if os.path.samefile(path, bundle):
                raise Refusal(f"cannot write {output}: it is the source", hint="name another file")
