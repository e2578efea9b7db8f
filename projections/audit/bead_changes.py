"""What each event changed about a bead, slot by slot."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from beadlog.eventstore.event import Event
from beadlog.eventstore.projection import Fact
from beadlog.projections.audit.bead_replay import Replay, issue_then, present_id
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.apply import comment_key
from beadlog.projections.tracker.fold.draft import Draft
from beadlog.projections.tracker.fold.merge_reading import dimension_of
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.vocabulary import PARENT_CHILD
from beadlog.projections.values import jsontext

Differences = dict[str, tuple[Any, Any]]
"""The slots that changed, with both values. None stands for an absent one."""


class Step(NamedTuple):
    event: Event
    fact: Fact | None
    """None if this version cannot read the event."""
    changed: Differences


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
    slots.update((f"comment:{c.id}", c.text) for c in bead.comments if not c.is_deleted)
    if bead.is_deleted:
        slots["deleted"] = True
    return slots


def differences(old: dict[str, Any], new: dict[str, Any]) -> Differences:
    return {
        slot: (old.get(slot), new.get(slot))
        for slot in new | old
        if (slot in old, old.get(slot)) != (slot in new, new.get(slot))
    }


def changes_of(board: Board, bead: Bead) -> Iterator[Step]:
    """In fold order. Only what an event can change is compared, for there may be thousands more."""
    replay = Replay(board, bead)
    draft: Draft | None = None
    dimensions = {
        x.body.dimension for x in replay.facts.values() if type(x.body) is events.Labelled
    }
    for event in replay.history:
        fact = replay.facts.get(event.hash)
        part = _part_reached(draft, fact and fact.body, dimensions)
        old = part(draft) if draft else None
        replay.add(event)
        former, draft = draft, replay.draft()
        if draft is former:
            new = part(draft)
        else:  # The merge began again, and anything may differ.
            old, new = former.finish() if former else None, draft.finish()
        yield Step(event, fact, differences(slots_of(board, old), slots_of(board, new)))


def _part_reached(
    before: Draft | None, body: object, dimensions: set[str]
) -> Callable[[Draft], Bead]:
    """Copies a bead with only those labels, edges, comments and keys that the event reaches."""
    labels, edges, comments = set[str](), list[tuple[bytes, str]](), list[bytes]()
    keys: list[str] | None = []
    match body:
        case events.Labelled():
            labels = {*body.added, *body.removed}
            if before and (dimension := dimension_of(body)) and dimension in dimensions:
                labels.update(x for x in before.labels if x.startswith(dimension))
        case events.Linked(edge=edge):
            edges = [(edge.target, edge.type)]
        case events.Unlinked():
            edges = [(body.target, body.type)]
        case events.Reparented() if before:
            edges = [key for key in before.edges if key[1] == PARENT_CHILD]
            edges += [(body.edge.target, body.edge.type)] if body.edge else []
        case events.Commented():
            comments = [comment_key(body)]
        case events.CommentEdited() | events.CommentDeleted():
            comments = [body.key]
        case events.MetadataChanged() if before and before.has_keys:
            keys = sorted({*body.set, *body.unset})
        case events.MetadataChanged():
            keys = None
        case events.Updated() if "metadata" in body.names:
            keys = None

    def part(draft: Draft) -> Bead:
        values = {key: draft.metadata[key] for key in keys or () if key in draft.metadata}
        some = jsontext.join(values) if values else ""
        return replace(
            draft.bead,
            labels=tuple(sorted(labels & draft.labels)),
            edges=tuple(filter(None, map(draft.edges.get, edges))),
            comments=tuple(filter(None, map(draft.comments.get, comments))),
            metadata=draft.metadata_text if keys is None else some,
        )

    return part
