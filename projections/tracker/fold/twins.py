"""One bead that two clones each made, as when copies of a clone promote or squash the same wisp.

The newest snapshot stands. What the others had differently must not vanish without a word.
"""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from beadlog.eventstore.projection import Fact
from beadlog.projections.tracker import events
from beadlog.projections.tracker.events import FIELD_NAMES, TEXTS
from beadlog.projections.tracker.fold import apply

_STAMPS = {"created_at", "created_by", "owner", "updated_at", "started_at", "closed_at"}


def as_rival_edits(snapshots: Sequence[Fact], newest: Fact | None) -> list[Fact]:
    """Each snapshot as edits of the slots in which they differ, with the one that stands last.

    Imported records are left out: they are versions of one bead, and the newest is simply right.
    """
    twins = [f for f in snapshots if f is not newest and not f.body.is_imported]
    if not twins or newest is None or newest.body.is_imported:
        return []
    twins.append(newest)
    slots = {"id", *FIELD_NAMES, *(TEXTS if all(twin.text for twin in twins) else ())} - _STAMPS
    differing = sorted(slot for slot in slots if len({_value(twin, slot) for twin in twins}) > 1)
    return [as_edit(twin, slot) for twin in twins for slot in differing]


def as_edit(snapshot: Fact, slot: str) -> Fact:
    """The event that would give one slot the value that it has in a snapshot."""
    body: events.Created = snapshot.body
    edit = events.Renamed(body.id) if slot == "id" else events.Updated((slot,), body.fields)
    return replace(snapshot, body=edit)


def is_copy(fact: Fact, other: Fact) -> bool:
    """Whether both bring the same bead, or the same comment."""
    if type(fact.body) is type(other.body) is events.Commented:
        return apply.comment_key(fact.body) == apply.comment_key(other.body)
    return apply.is_snapshot(fact) and apply.is_snapshot(other)


def _value(snapshot: Fact, slot: str) -> Any:
    return snapshot.body.id if slot == "id" else apply.updated_value(as_edit(snapshot, slot), slot)
