"""The flags by which `create` and `update` set an issue's fields."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any, Final

from msgspec import Raw

from beadlog.cli.flags.inputs import at_most_one, one_source, read_source, warn_of_repeated_keys
from beadlog.cli.parsing import deferred_flags
from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.vocabulary import checked_priority
from beadlog.projections.values import jsontext

if TYPE_CHECKING:
    import click

    from beadlog.cli.flags.shapes import FieldFlags


def _minutes(context: click.Context, option: click.Parameter, given: str | None) -> int | None:
    if given is None:
        return None
    with suppress(ValueError):
        return int(given)
    from beadlog.projections.values.durations import parse_duration_ns

    minutes, rest = divmod(parse_duration_ns(given, "--estimate"), 60 * 10**9)
    return minutes + 1 if rest else minutes


_PLAIN: Final = (
    "acceptance_criteria",
    "notes",
    "external_ref",
    "spec_id",
    "assignee",
    "issue_type",
    "estimated_minutes",
    "status",
)


_FLAGS = {
    "description": ("-d --description", "What it is about; `-` reads standard input."),
    "body": ("--body", "The same as --description."),
    "message": ("-m --message", "The same as --description."),
    "body_file": ("--body-file --description-file", "Read the description from a file."),
    "stdin": ("--stdin", "Read the description from standard input."),
    "design": ("--design", "Design notes."),
    "design_file": ("--design-file", "Read the design notes from a file."),
    "acceptance_criteria": ("--acceptance --acceptance-criteria", "When it is done."),
    "notes": ("--notes", "Working notes."),
    "append_notes": ("--append-notes", "Add a line to the notes."),
    "external_ref": ("--external-ref", "A reference elsewhere, such as gh-9."),
    "spec_id": ("--spec-id", "The specification that it implements."),
    "assignee": ("-a --assignee", "Who is to do it."),
    "priority": ("-p --priority", "0 to 4, or P0 to P4; 0 is the most urgent."),
    "issue_type": ("-t --type", "task, bug, feature, epic, chore, ..."),
    "status": ("-s --status", "open, in_progress, blocked, deferred, closed, ..."),
    "estimated_minutes": ("-e --estimate", "In minutes, or a duration such as 1h30m."),
    "due": ("--due", "A time such as +2d, tomorrow or 2026-03-01."),
    "defer": ("--defer", "Keep it out of `ready` until this time."),
    "metadata": ("--metadata", "JSON, or @FILE."),
}
_NOT_TEXT: dict[str, dict[str, Any]] = {
    "stdin": {"is_flag": True},
    "estimated_minutes": {"callback": _minutes, "metavar": "MINUTES"},
}

field_flags = deferred_flags(
    {
        n: (words.split(), {"help": text, **_NOT_TEXT.get(n, {})})
        for n, (words, text) in _FLAGS.items()
    }
)


def inline_description(flags: FieldFlags) -> str | None:
    texts = {flags["description"], flags["body"], flags["message"]} - {None}
    if len(texts) > 1:
        raise Refusal(
            "cannot specify --description, --body and --message with different values",
            hint="they are one flag; give the text once",
        )
    return next(iter(texts), None)


def given_fields(flags: FieldFlags) -> dict[str, Any]:
    """The API's keyword arguments for the field flags that were given."""
    fields: dict[str, Any] = {name: flags[name] for name in _PLAIN if flags[name] is not None}
    inline = inline_description(flags)
    is_piped = inline == "-"
    text = None if is_piped else inline
    description = one_source("description", text, flags["body_file"], flags["stdin"] or is_piped)
    if description is not None:
        fields["description"] = description
    if (design := one_source("design", flags["design"], flags["design_file"])) is not None:
        fields["design"] = design
    if flags["priority"] is not None:
        fields["priority"] = checked_priority(flags["priority"])
    at_most_one(notes=flags["notes"] is not None, append_notes=flags["append_notes"] is not None)
    times = (("--due", "due_at", flags["due"]), ("--defer", "defer_until", flags["defer"]))
    for flag, field, time in times:
        if time is not None:
            from beadlog.cli.flags.times import parse_time

            fields[field] = parse_time(time, flag) if time else None
    if metadata := flags["metadata"]:
        text = read_source(metadata[1:]) if metadata.startswith("@") else metadata
        fields["metadata"] = Raw(jsontext.compact(text, "JSON in --metadata"))
        warn_of_repeated_keys(text, "--metadata")
    return fields
