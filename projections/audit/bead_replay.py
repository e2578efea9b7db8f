"""One bead, event by event. Only that bead's events are read."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from beadlog.eventstore.causality import ancestry
from beadlog.eventstore.event import Event
from beadlog.eventstore.projection import Fact
from beadlog.projections.tracker.board import Board, NotFound
from beadlog.projections.tracker.fold.growing_merge import GrowingMerge
from beadlog.projections.tracker.fold.model import Bead, Comment
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.values import jsontext

_LEASE_KEYS = ("lease_expires_at", "heartbeat_at", "lease_granted_node")


class Step(NamedTuple):
    event: Event
    fact: Fact | None
    """None if this version cannot read the event."""
    before: Bead | None
    after: Bead


def find_ever(board: Board, reference: str) -> Bead:
    """The bead that has this id now, or else the last one that had it before."""
    if bead := board.by_id(reference):
        board.tell_of_lost_claim(bead)
        return bead
    for issue_id in (reference, f"{board.prefix}-{reference}"):
        if former := board.formerly(issue_id):
            return board.by_id(issue_id) or max(former, key=lambda each: each.order)
    return board.find(reference)


def find_if_any(board: Board, reference: str) -> Bead | None:
    try:
        return find_ever(board, reference)
    except NotFound:
        return None


def present_id(board: Board, uid: bytes) -> str:
    """Of a bead that may have been deleted; empty if there never was one."""
    bead = board.state.record(uid)
    return (board.state.indexes.aliases.get(uid) or bead.id) if bead else ""


def steps_of(board: Board, bead: Bead) -> Iterator[Step]:
    """In fold order. Each `after` is the fold of that event and all before it, conflicts aside."""
    state, stream, uid = board.state, bead.stream, bead.uid
    history = board.view.history(stream, uid)
    readable = {fact.hash: fact for fact in board.view.facts(history)}
    merge = GrowingMerge(uid, ancestry(history), is_local=bead.is_local)
    heads: set[bytes] = set()
    before: Bead | None = None
    for event in history:
        heads.difference_update(event.header.basis)
        after = before or Bead(uid=uid)
        if fact := readable.get(event.hash):
            merge.add(fact)
            after = merge.bead() if heads else cast(Bead, state.extend(stream, uid, before, [fact]))
        heads.add(event.hash)
        yield Step(event, fact, before, after)
        before = after


def issue_then(board: Board, bead: Bead) -> Issue:
    """A lease is in no history."""
    issue = records.issue(board, bead)
    for key in _LEASE_KEYS:
        cast(dict[str, Any], issue).pop(key, None)
    return issue


def slots_of(board: Board, bead: Bead | None) -> dict[str, Any]:
    """Each thing about a bead that can be set by itself, with its value."""
    if bead is None:
        return {}
    slots: dict[str, Any] = dict(issue_then(board, bead))
    slots.pop("updated_at", None)
    slots.pop("labels", None)
    slots.update((f"label:{label}", label) for label in bead.labels)
    if keys := jsontext.members(bead.metadata) if bead.metadata else {}:
        del slots["metadata"]
        slots.update((f"metadata:{key}", jsontext.load(value)) for key, value in keys.items())
    for edge in bead.edges:
        target = present_id(board, edge.target) or edge.target_id
        slots[f"dependency:{edge.type}:{target}"] = target
    slots |= _comment_slots(bead.comments)
    if bead.is_deleted:
        slots["deleted"] = True
    return slots


def differences(old: dict[str, Any], new: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    """The slots that changed, with both values. None stands for an absent one."""
    return {
        slot: (old.get(slot), new.get(slot))
        for slot in new | old
        if (slot in old, old.get(slot)) != (slot in new, new.get(slot))
    }


def changes_of(board: Board, bead: Bead) -> Iterator[tuple[Step, dict[str, tuple[Any, Any]]]]:
    old: dict[str, Any] = {}
    for step in steps_of(board, bead):
        before, after = step.before.comments if step.before else (), step.after.comments
        # Comments that stay as they were are left out of both sides, for there may be thousands.
        same = len(before) if after[: len(before)] == before else 0
        ids = {comment.id for comment in after[same:]}
        if same and ids and not ids.isdisjoint(map(attrgetter("id"), before)):
            same = 0
        new = slots_of(board, replace(step.after, comments=after[same:]))
        yield step, differences(old | _comment_slots(before[same:]), new)
        old = {slot: value for slot, value in new.items() if not slot.startswith("comment:")}


def _comment_slots(comments: Iterable[Comment]) -> dict[str, str]:
    return {f"comment:{c.id}": c.text for c in comments if not c.is_deleted}
