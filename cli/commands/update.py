"""`bd update`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, Final, Unpack

import click
from msgspec import Raw

from beadlog.cli import parsing
from beadlog.cli.app import App
from beadlog.cli.flags.claims import confirm_claims, confirm_flag, ttl_flag
from beadlog.cli.flags.fields import field_flags, given_fields, inline_description
from beadlog.cli.flags.inputs import at_most_one, by_key, pairs
from beadlog.cli.needs import ID, ISSUE, means_empty, needs
from beadlog.cli.render.issue_line import titled
from beadlog.cli.shared.outcomes import apply_to_each
from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.vocabulary import checked_metadata_key

if TYPE_CHECKING:
    from datetime import timedelta

    from beadlog.cli.flags.shapes import FieldFlags

    class UpdateFlags(FieldFlags):
        title: str | None
        parent: str | None
        await_id: str | None
        session: str | None
        if_assignee: str | None
        if_status: str | None
        if_revision: str | None
        add_labels: tuple[str, ...]
        remove_labels: tuple[str, ...]
        set_labels: tuple[str, ...]
        set_metadata: tuple[str, ...]
        unset_metadata: tuple[str, ...]
        ephemeral: bool
        persistent: bool
        no_history: bool
        history: bool
        allow_empty_description: bool


@parsing.command("update")
@click.argument("ids", type=ISSUE, nargs=-1)
@click.option("--title", help="A new title.")
@field_flags
@click.option("--claim", is_flag=True, help="Assign it to you and start it, if it is free.")
@confirm_flag
@ttl_flag
@click.option("--add-label", "add_labels", multiple=True, help="Labels to add.")
@click.option("--remove-label", "remove_labels", multiple=True, help="Labels to remove.")
@click.option("--set-labels", multiple=True, help="Labels to have, and no others.")
@click.option("--parent", type=ISSUE, help="Move it under this issue; empty for none.")
@click.option("--set-metadata", multiple=True, metavar="KEY=VALUE", help="Set one metadata key.")
@click.option("--unset-metadata", multiple=True, metavar="KEY", help="Remove one metadata key.")
@click.option("--ephemeral", is_flag=True, help="Mark it as a wisp.")
@click.option("--persistent", is_flag=True, help="Make a wisp a lasting issue, which syncs.")
@click.option("--no-history", is_flag=True, help="Mark it as needing no history.")
@click.option("--history", is_flag=True, help="Undo --no-history; the issue then syncs.")
@click.option("--await-id", type=ID, help="What a gate waits for.")
@click.option("--session", envvar="CLAUDE_SESSION_ID", help="The session that closes it.")
@click.option("--allow-empty-description", is_flag=True, help="Even from an empty file or stdin.")
@click.option(
    "--if-assignee", help="Only if this is the assignee, or empty for none; else exit 13."
)
@click.option("--if-status", help="Only if this is the status; else exit 13.")
@click.option("--if-revision", help="Only if `show` still gives this revision; else exit 13.")
@click.option("--force", is_flag=True, help="Override the guards on closing and reassigning.")
@means_empty(
    "assignee",
    "external_ref",
    "spec_id",
    "due",
    "defer",
    "parent",
    "await_id",
    "set_labels",
    "if_assignee",
)
@needs("writing")
def command(
    app: App,
    ids: tuple[str, ...],
    *,
    claim: bool,
    confirm: bool | None,
    ttl: timedelta | None,
    force: bool,
    **flags: Unpack[UpdateFlags],
) -> None:
    """Change issues."""
    ids = app.ids_or_last_touched(ids)
    changes = _fields(flags) | _labels(flags) | _metadata(flags) | _storage(flags)
    conditions: Final = ("if_assignee", "if_status", "if_revision")
    guards = {name: flags[name] for name in conditions if flags[name] is not None}
    for name in guards:
        at_most_one(claim=claim, **{name: True})
    if guards and not changes:
        raise Refusal(
            "--if-assignee, --if-status and --if-revision need a field to change",
            hint="add the change",
        )
    is_claiming = claim or changes.get("status") == "in_progress"
    confirm_claims(app, confirm, is_claiming=is_claiming)
    if not changes and not claim and ttl is None:
        app.output.result([], "No updates specified")
        return
    changes |= guards | {"claim": claim, "ttl": ttl, "force": force}
    apply_to_each(
        app,
        "update",
        ids,
        lambda each: app.tracker.update(each, **changes),
        lambda issue: f"✓ Updated issue: {titled(app, issue)}",
        state="has these values already",
        touch=True,
    )


def _fields(flags: UpdateFlags) -> dict[str, Any]:
    fields = given_fields(flags)
    is_read = "description" in fields and inline_description(flags) in (None, "-")
    if is_read and not fields["description"].strip() and not flags["allow_empty_description"]:
        raise Refusal(
            "the file or standard input is empty, which would erase the description",
            hint="give --allow-empty-description if that is meant",
        )
    if flags["session"] and fields.get("status") == "closed":
        fields["closed_by_session"] = flags["session"]
    own: Final = ("title", "parent", "append_notes", "await_id")
    return fields | {name: flags[name] for name in own if flags[name] is not None}


def _labels(flags: UpdateFlags) -> dict[str, Any]:
    # Split here and not by a callback, since `--set-labels ""` differs from no flag.
    names: Final = ("add_labels", "remove_labels", "set_labels")
    return {name: ",".join(flags[name]).split(",") for name in names if flags[name]}


def _metadata(flags: UpdateFlags) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    at_most_one(metadata=flags["metadata"], set_metadata=flags["set_metadata"])
    at_most_one(metadata=flags["metadata"], unset_metadata=flags["unset_metadata"])
    if given := flags["set_metadata"]:
        texts = by_key(pairs("--set-metadata", given), "--set-metadata")
        changes["metadata"] = {key: _typed(text) for key, text in texts.items()}
    if given := flags["unset_metadata"]:
        changes["unset_metadata"] = list(map(checked_metadata_key, given))
    return changes


def _typed(text: str) -> Raw | str:
    """Only what JSON itself spells so is a number: `007` and `+1` stay text."""
    scalar = r"true|false|null|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?"
    return Raw(text) if re.fullmatch(scalar, text) else text


def _storage(flags: UpdateFlags) -> dict[str, Any]:
    at_most_one(ephemeral=flags["ephemeral"], persistent=flags["persistent"])
    at_most_one(no_history=flags["no_history"], history=flags["history"])
    changes = {}
    if flags["ephemeral"] or flags["persistent"]:
        changes["ephemeral"] = flags["ephemeral"]
    if flags["no_history"] or flags["history"]:
        changes["no_history"] = flags["no_history"]
    return changes
