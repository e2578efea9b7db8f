"""The flags by which `create` and `update` set an issue's fields."""

from collections.abc import Callable
from typing import Any, TypeVar

import click
from msgspec import Raw

from beadlog.cli.inputs import at_most_one, one_source, read_source
from beadlog.projections import jsontext
from beadlog.projections.tracker.rules.values import checked_priority

F = TypeVar("F", bound=Callable[..., None])

_PLAIN = (
    *("acceptance_criteria", "notes", "external_ref", "spec_id", "assignee", "issue_type"),
    *("estimated_minutes", "status"),
)


def field_flags(function: F) -> F:
    options = [
        click.option("-d", "--description", "--body", "-m", "--message", help="`-` reads stdin."),
        click.option("--body-file", "--description-file", help="Read the description from a file."),
        click.option("--stdin", is_flag=True, help="Read the description from standard input."),
        click.option("--design", help="Design notes."),
        click.option("--design-file", help="Read the design notes from a file."),
        click.option(
            "--acceptance", "--acceptance-criteria", "acceptance_criteria", help="When it is done."
        ),
        click.option("--notes", help="Working notes."),
        click.option("--append-notes", help="Add a line to the notes."),
        click.option("--external-ref", help="A reference elsewhere, such as gh-9."),
        click.option("--spec-id", help="The specification that it implements."),
        click.option("-a", "--assignee", help="Who is to do it."),
        click.option("-p", "--priority", help="0 to 4, or P0 to P4; 0 is the most urgent."),
        click.option("-t", "--type", "issue_type", help="task, bug, feature, epic, chore, ..."),
        click.option("-s", "--status", help="open, in_progress, blocked, deferred, closed, ..."),
        click.option("-e", "--estimate", "estimated_minutes", type=int, help="In minutes."),
        click.option("--due", help="A time such as +2d, tomorrow or 2026-03-01."),
        click.option("--defer", help="Keep it out of `ready` until this time."),
        click.option("--metadata", help="JSON, or @FILE."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


def given_fields(flags: dict[str, Any]) -> dict[str, Any]:
    """The API's keyword arguments for the field flags that were given."""
    fields = {name: flags[name] for name in _PLAIN if flags[name] is not None}
    is_piped = flags["description"] == "-"
    text = None if is_piped else flags["description"]
    description = one_source("description", text, flags["body_file"], flags["stdin"] or is_piped)
    if description is not None:
        fields["description"] = description
    if (design := one_source("design", flags["design"], flags["design_file"])) is not None:
        fields["design"] = design
    if flags["priority"] is not None:
        fields["priority"] = checked_priority(flags["priority"])
    at_most_one(notes=flags["notes"] is not None, append_notes=flags["append_notes"] is not None)
    for flag, name in (("due", "due_at"), ("defer", "defer_until")):
        if flags[flag] is not None:
            from beadlog.cli.timespec import parse_time

            fields[name] = parse_time(flags[flag], f"--{flag}") if flags[flag] else None
    if metadata := flags["metadata"]:
        text = read_source(metadata[1:]) if metadata.startswith("@") else metadata
        fields["metadata"] = Raw(jsontext.compact(text, "JSON in --metadata"))
    return fields
