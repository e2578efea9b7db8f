"""One bead, event by event. Only that bead's events are read."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar, cast

from msgspec.structs import replace

from beadlog.eventstore.causality import ancestry
from beadlog.eventstore.event import Event
from beadlog.eventstore.projection import Fact
from beadlog.projections.tracker.board import Board, NotFound
from beadlog.projections.tracker.events import Edge
from beadlog.projections.tracker.fold.growing_merge import GrowingMerge
from beadlog.projections.tracker.fold.model import Bead, Comment
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.values import jsontext

T = TypeVar("T")
_LEASE_KEYS = ("lease_expires_at", "heartbeat_at", "lease_granted_node")


class Step(NamedTuple):
    event: Event
    fact: Fact | None
    """None if this version cannot read the event."""
    before: Bead | None
    """As the previous step left it."""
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


def steps_of(
    board: Board, bead: Bead, pick: Callable[[list[Event]], Iterable[Event]] = iter
) -> Iterator[Step]:
    """In fold order. Each `after` is the fold of that event and all before it, conflicts aside.

    A step copies the bead, so `pick` may choose the events of the history that are worth one.
    """
    state, stream, uid = board.state, bead.stream, bead.uid
    history = board.view.history(stream, uid)
    picked = {event.hash for event in pick(history)}
    readable = {fact.hash: fact for fact in board.view.facts(history)}
    merge = GrowingMerge(uid, ancestry(history), is_local=bead.is_local)
    heads: set[bytes] = set()
    before: Bead | None = None
    unfolded, is_concurrent = list[Fact](), False
    for event in history:
        heads.difference_update(event.header.basis)
        if fact := readable.get(event.hash):
            merge.add(fact)
            unfolded.append(fact)
            is_concurrent |= bool(heads)
        heads.add(event.hash)
        if event.hash not in picked:
            continue
        after = before or Bead(uid=uid)
        if is_concurrent:
            after = merge.bead()
        elif unfolded:
            after = cast(Bead, state.extend(stream, uid, before, unfolded))
        yield Step(event, fact, before, after)
        before, unfolded, is_concurrent = after, [], False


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
    slots.update(_edge_slot(board, edge) for edge in bead.edges)
    slots.update((f"comment:{c.id}", c.text) for c in bead.comments if not c.is_deleted)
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
    """What a step leaves as it was is not made into slots, for there may be thousands."""
    edge_slot = cache(partial(_edge_slot, board))
    for step in steps_of(board, bead):
        old, new = step.before and replace(step.before), replace(step.after)
        if old:
            old.labels, new.labels = _unshared(old.labels, new.labels, str)
            old.edges, new.edges = _unshared(old.edges, new.edges, edge_slot)
            old.comments, new.comments = _unshared_comments(old.comments, new.comments)
            old.metadata, new.metadata = _unshared_keys(old.metadata, new.metadata)
        yield step, differences(slots_of(board, old), slots_of(board, new))


def _edge_slot(board: Board, edge: Edge) -> tuple[str, str]:
    target = present_id(board, edge.target) or edge.target_id
    return f"dependency:{edge.type}:{target}", target


def _unshared(
    old: tuple[T, ...], new: tuple[T, ...], slot: Callable[[T], object]
) -> Iterable[tuple[T, ...]]:
    if old == new:
        return (), ()
    changed = set(map(slot, old)).symmetric_difference(map(slot, new))
    return (tuple(each for each in side if slot(each) in changed) for side in (old, new))


def _unshared_comments(
    old: tuple[Comment, ...], new: tuple[Comment, ...]
) -> Iterable[tuple[Comment, ...]]:
    if new[: len(old)] != old:
        return old, new
    added = new[len(old) :]
    ids = {comment.id for comment in added}
    return (old, new) if ids and not ids.isdisjoint(map(attrgetter("id"), old)) else ((), added)


def _unshared_keys(old: str, new: str) -> Iterable[str]:
    if old == new:
        return "", ""
    sides = jsontext.members(old), jsontext.members(new)
    if not (shared := sides[0].items() & sides[1].items()):
        return old, new
    shared.pop()  # One stays, since an empty object would be a slot of its own.
    return (jsontext.join(dict(kv for kv in side.items() if kv not in shared)) for side in sides)
