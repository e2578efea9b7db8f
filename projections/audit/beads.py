"""The past of one bead, in the shapes of `bd history` and `bd blame`."""

from __future__ import annotations

from collections import deque
from itertools import groupby
from typing import TYPE_CHECKING, Any

from beadlog.projections.audit import bead_replay
from beadlog.projections.audit.bead_changes import Step, changes_of
from beadlog.projections.tracker import events
from beadlog.projections.values import jsontext
from beadlog.projections.values.arguments import checked_limit
from beadlog.projections.values.times import format_precisely, format_time

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from beadlog.eventstore.event import Event
    from beadlog.projections.tracker.board import Board
    from beadlog.projections.tracker.fold.model import Bead
    from beadlog.projections.tracker.service import Tracker

_EVENT_TYPES = {
    events.Created.TYPE: "created",
    events.Claimed.TYPE: "claimed",
    events.Closed.TYPE: "closed",
    events.Reopened.TYPE: "reopened",
    events.Deleted.TYPE: "deleted",
    events.Renamed.TYPE: "renamed",
    events.Commented.TYPE: "commented",
    "redacted": "redacted",
}
_SET_EVENTS = (events.Labelled.TYPE, events.Linked.TYPE, events.Unlinked.TYPE)


def versions(tracker: Tracker, id: str, *, limit: int | None = None) -> list[dict[str, Any]]:
    """The issue after each command that touched it, newest first. It may have been deleted."""
    kept = checked_limit(limit)

    def version(board: Board, event: Event, bead: Bead) -> dict[str, Any]:
        return {
            "CommitHash": event.hash.hex(),
            "Committer": event.header.actor,
            "CommitDate": format_precisely(event.header.time),
            "Issue": bead_replay.issue_then(board, bead),
            **({"Deleted": True} if bead.is_deleted else {}),
        }

    def ends_of_commands(history: list[Event]) -> Iterable[Event]:
        commands = groupby(history, lambda event: (event.header.writer, event.header.time))
        return deque((list(group)[-1] for _, group in commands), kept)

    def query(board: Board) -> list[dict[str, Any]]:
        found = bead_replay.versions_of(board, bead_replay.find_ever(board, id), ends_of_commands)
        # An edit can be ordered before the creation, when there is no issue to show yet.
        return [version(board, event, bead) for event, bead in found if bead.id][::-1]

    return tracker.read(query)


def audit_rows(tracker: Tracker, id: str, *, limit: int | None = None) -> list[dict[str, Any]]:
    """Each change to an issue as a row of bd's audit table, newest first."""
    kept = checked_limit(limit)

    def query(board: Board) -> list[dict[str, Any]]:
        bead = bead_replay.find_ever(board, id)
        rows = [
            {
                "id": step.event.hash.hex() + (f"-{number}" if number else ""),
                "issue_id": bead.id,
                "actor": step.event.header.actor,
                **row,
                "created_at": format_time(step.event.header.time),
            }
            for step in changes_of(board, bead)
            for number, row in enumerate(_rows(step))
        ]
        return rows[::-1][:kept]

    return tracker.read(query)


def blame(tracker: Tracker, id: str) -> list[dict[str, Any]]:
    """For each field, label, key, dependency and comment: the event that gave it its value."""

    def query(board: Board) -> list[dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        for step in changes_of(board, bead_replay.find_ever(board, id)):
            header = step.event.header
            for slot, (_, value) in step.changed.items():
                found[slot] = {
                    "field": slot,
                    "value": value,
                    "actor": header.actor,
                    "time": format_precisely(header.time),
                    "writer": header.writer.hex(),
                    "hash": step.event.hash.hex(),
                    "type": header.type,
                }
                if step.fact and getattr(step.fact.body, "is_imported", False):
                    found[slot]["imported"] = True
        return list(found.values())

    return tracker.read(query)


def _rows(step: Step) -> Iterator[dict[str, str]]:
    kind, changed = step.event.header.type, step.changed
    if changed and kind in (*_SET_EVENTS, events.Reparented.TYPE):
        for slot, (old, new) in changed.items():
            noun, verb = slot.partition(":")[0], "removed" if new is None else "added"
            value = {"old_value": str(old)} if new is None else {"new_value": str(new)}
            comment = f"{verb.title()} {noun}: {slot.partition(':')[2]}"
            yield {"event_type": f"{noun}_{verb}", **value, "comment": comment}
        return
    default = "status_changed" if "status" in changed else "updated"
    row = {"event_type": _EVENT_TYPES.get(kind, default)}
    if kind != events.Commented.TYPE:
        for side, name in enumerate(("old_value", "new_value")):
            if values := {s: pair[side] for s, pair in changed.items() if pair[side] is not None}:
                row[name] = jsontext.dump(values)
    text = (step.fact.text if step.fact else None) or {}
    if kind != events.MetadataChanged.TYPE and (
        comment := text.get("reason", text.get("text", ""))
    ):
        row["comment"] = comment
    yield row
