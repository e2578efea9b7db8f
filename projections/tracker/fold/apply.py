"""What each event does to a bead. No checks: some clone's rules let it through, so replay must."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import dropwhile
from operator import not_
from typing import Any

from msgspec.structs import astuple, replace

from beadlog.eventstore.event import Lost, Redacted, digest
from beadlog.eventstore.projection import Fact, Saw
from beadlog.projections.tracker import events
from beadlog.projections.tracker.events import FIELD_NAMES, PLAIN_TEXTS, TEXTS, Edge
from beadlog.projections.tracker.fold.draft import Draft
from beadlog.projections.tracker.fold.indexes import suffixed
from beadlog.projections.tracker.fold.model import REDACTED, Bead, Claim, Comment, Loss
from beadlog.projections.tracker.vocabulary import (
    CLOSED,
    DEFERRED,
    IN_PROGRESS,
    OPEN,
    PARENT_CHILD,
    PINNED,
    is_same_actor,
)
from beadlog.projections.values import jsontext

UUID_CHARACTERS = 36


def label_slot(label: str) -> str:
    return f"label:{label}"


def state_slot(dimension: str) -> str:
    return f"state:{dimension}"


def edge_slot(target: bytes, edge_type: str) -> str:
    return f"edge:{target.hex()}:{edge_type}"


def is_snapshot(fact: Fact) -> bool:
    return type(fact.body) is events.Created and not fact.header.basis


def born(uid: bytes, fact: Fact, *, is_local: bool) -> Bead:
    body: events.Created = fact.body
    bead = Bead(*astuple(body.fields), uid=uid)
    bead.id, bead.is_local, bead.home = body.id, is_local, fact.header.writer
    for name, text in ({"title": REDACTED} if fact.text is None else fact.text).items():
        if name in TEXTS:
            setattr(bead, name, text)
    if body.labels:
        bead.labels = tuple(sorted(set(body.labels)))
    if body.edges:
        bead.edges = with_edges((), body.edges)
    if body.is_imported:
        bead.imported_at = bead.updated_at
    return bead


def with_edges(edges: tuple[Edge, ...], added: tuple[Edge, ...]) -> tuple[Edge, ...]:
    return tuple({(edge.target, edge.type): edge for edge in (*edges, *added)}.values())


def apply(bead: Bead, fact: Fact, saw: Saw | None = None, draft: Draft | None = None) -> None:
    """Change `bead`, the caller's own copy. Without `saw`, the event saw all before it.

    Several events may share a `draft` of the bead, which the caller then finishes.
    """
    kind = type(fact.body)
    if kind in _DRAFTING_STEPS:
        _DRAFTING_STEPS[kind](used := draft or Draft(bead), fact)
        if draft is None:
            used.finish()
    elif _STEPS[kind] is None:
        return
    elif draft and kind is events.Updated and "metadata" in fact.body.names:
        draft.finish_metadata()
    if bead.losses:
        bead.losses = tuple(x for x in bead.losses if not _has_heard(x, fact, saw))
    if (step := _STEPS.get(kind)) is not None:
        step(bead, fact, saw)
    if bead.claims:
        _uphold_claims(bead)
    if bead.status == IN_PROGRESS and bead.is_held_by(fact.header.actor) and not _is_copied(fact):
        bead.holder_wrote_at = fact.header.time


def _is_copied(fact: Fact) -> bool:
    """What an import brings was written at another time, so it is no sign of life."""
    return bool(getattr(fact.body, "is_imported", False) or getattr(fact.body, "fingerprint", b""))


def text_of(fact: Fact, name: str) -> str:
    return REDACTED if fact.text is None else fact.text.get(name, "")


def updated_value(fact: Fact, name: str) -> Any:
    if name in FIELD_NAMES:
        return getattr(fact.body.values, name)
    return text_of(fact, name) if name in PLAIN_TEXTS else (fact.text or {}).get(name, "")


def append_notes(bead: Bead, lines: Iterable[str]) -> None:
    bead.notes = "\n".join(dropwhile(not_, (bead.notes, *lines)))


def _uphold_claims(bead: Bead) -> None:
    """A claim that nobody has ended holds the bead, though it does not undo a close."""
    holder = bead.claims[0]
    if bead.status == CLOSED:
        bead.assignee = bead.assignee or holder.assignee
        return
    if bead.status == DEFERRED:
        bead.defer_until = None
    bead.assignee = holder.assignee
    _set_status(bead, IN_PROGRESS, holder.time)


def _end_claims(bead: Bead, fact: Fact, saw: Saw | None, how: str) -> None:
    ended = [claim for claim in bead.claims if saw is None or saw(fact.hash, claim.event)]
    if not ended:
        return
    bead.claims = tuple(claim for claim in bead.claims if claim not in ended)
    actor, losses = fact.header.actor, {loss.assignee: loss for loss in bead.losses}
    for claim in ended:
        if not is_same_actor(actor, claim.assignee):
            losses[claim.assignee] = Loss(claim.assignee, how, actor, fact.header.time, fact.hash)
    bead.losses = tuple(losses.values())


def _has_heard(loss: Loss, fact: Fact, saw: Saw | None) -> bool:
    """A loser is warned by any command about the bead, so also by the one that wrote this."""
    is_by_loser = is_same_actor(fact.header.actor, loss.assignee)
    return is_by_loser and (saw is None or saw(fact.hash, loss.event))


def _set_status(bead: Bead, status: str, time: int) -> None:
    if status != CLOSED:
        bead.closed_at, bead.close_reason, bead.closed_by_session = None, "", ""
    elif bead.closed_at is None:
        bead.closed_at = time
    if status == IN_PROGRESS and bead.started_at is None:
        bead.started_at = time
    if status != PINNED and status != bead.status:
        bead.pinned = False
    bead.status = status


def _updated(bead: Bead, fact: Fact, saw: Saw | None) -> None:
    body: events.Updated = fact.body
    bead.updated_at = body.values.updated_at if body.is_imported else fact.header.time
    if body.is_imported:
        bead.imported_at = bead.updated_at
    if "status" in body.names or "assignee" in body.names:
        how = "reassigned" if "assignee" in body.names else "changed the status of"
        _end_claims(bead, fact, saw, how)
    if "status" in body.names:
        _set_status(bead, body.values.status, bead.updated_at)
    for name in body.names:
        if name in FIELD_NAMES or name in TEXTS:
            setattr(bead, name, updated_value(fact, name))
    if body.mentions:
        from beadlog.projections.tracker.fold.mentions import replaced

        for name in PLAIN_TEXTS.intersection(body.mentioned_in):
            setattr(bead, name, replaced(getattr(bead, name), dict(body.mentions)))


def _claimed(bead: Bead, fact: Fact, saw: Saw | None) -> None:
    body: events.Claimed = fact.body
    _end_claims(bead, fact, saw, "took")
    claim = Claim(fact.hash, body.assignee, fact.header.time, body.is_confirmed)
    bead.claims = tuple(sorted((*bead.claims, claim), key=lambda each: not each.is_confirmed))
    bead.updated_at = fact.header.time


def _claim_renewed(bead: Bead, fact: Fact, saw: Saw | None) -> None:
    times = {"renewed_at": fact.header.time, "expires_at": fact.body.expires_at}
    bead.claims = tuple(
        replace(c, **times) if c.event == fact.body.claim else c for c in bead.claims
    )


def _released(bead: Bead, fact: Fact, saw: Saw | None) -> None:
    _end_claims(bead, fact, saw, "reclaimed" if fact.body.is_reclaimed else "released")
    # No rule releases a closed bead, so this close is concurrent, and it stands.
    if bead.status != CLOSED:
        _set_status(bead, OPEN, fact.header.time)
        bead.assignee, bead.started_at = "", None
    bead.updated_at = fact.header.time


def _closed(bead: Bead, fact: Fact, saw: Saw | None) -> None:
    _end_claims(bead, fact, saw, "closed")
    _set_status(bead, CLOSED, fact.header.time)
    bead.updated_at = bead.closed_at = fact.header.time
    bead.close_reason, bead.closed_by_session = text_of(fact, "reason"), fact.body.session


def _reopened(bead: Bead, fact: Fact, saw: Saw | None) -> None:
    _end_claims(bead, fact, saw, "reopened")
    _set_status(bead, OPEN, fact.header.time)
    bead.updated_at, bead.defer_until = fact.header.time, None


def _deleted(bead: Bead, fact: Fact, saw: Saw | None) -> None:
    _end_claims(bead, fact, saw, "deleted")
    bead.is_deleted = True


def _renamed(bead: Bead, fact: Fact, saw: Saw | None) -> None:
    if fact.body.is_automatic and fact.body.id != suffixed(bead.id, bead.uid):
        return
    if bead.id and fact.body.id:
        bead.former_ids = tuple(sorted({*bead.former_ids, bead.id} - {fact.body.id}))
        bead.id, bead.updated_at = fact.body.id, fact.header.time


def _noted(bead: Bead, fact: Fact, saw: Saw | None) -> None:
    append_notes(bead, [text_of(fact, "text")])
    bead.updated_at = fact.header.time


def labels_removed(labels: Iterable[str], body: events.Labelled) -> list[str]:
    if not body.dimension:
        return list(body.removed)
    stem, named = body.dimension + ":", {*body.added, *body.removed}
    return [*body.removed, *sorted(x for x in labels if x.startswith(stem) and x not in named)]


def _labelled(draft: Draft, fact: Fact) -> None:
    body: events.Labelled = fact.body
    removed = labels_removed(draft.labels, body)
    draft.labels.update(body.added)
    draft.labels.difference_update(removed)
    for label in body.added:
        draft.removed.pop(label_slot(label), None)
    draft.removed.update(dict.fromkeys(map(label_slot, removed), fact.header.time))


def given_keys(fact: Fact) -> dict[str, str]:
    """Each key that a change of metadata sets, with its JSON text."""
    return {
        key: f'"{REDACTED}"' if fact.text is None else fact.text.get(key) or "null"
        for key in fact.body.set
    }


def reads_back(keys: dict[str, str]) -> bool:
    return jsontext.members(jsontext.join(keys)) == keys


def _metadata_changed(draft: Draft, fact: Fact) -> None:
    draft.metadata.update(given := given_keys(fact))
    for key in fact.body.unset:
        draft.metadata.pop(key, None)
    draft.bead.updated_at = fact.header.time
    # What does not read back as written must fold alike, whichever events share a draft.
    if not reads_back(given):
        draft.finish_metadata()


def _link(draft: Draft, edge: Edge) -> None:
    draft.edges[edge.target, edge.type] = edge
    draft.removed.pop(edge_slot(edge.target, edge.type), None)


def _unlink(draft: Draft, fact: Fact, target: bytes, edge_type: str) -> None:
    draft.edges.pop((target, edge_type), None)
    draft.removed[edge_slot(target, edge_type)] = fact.header.time


def _reparented(draft: Draft, fact: Fact) -> None:
    body: events.Reparented = fact.body
    for target in filter(None, (*body.left, draft.bead.moved_to)):
        _unlink(draft, fact, target, PARENT_CHILD)
    if body.edge:
        _link(draft, body.edge)
    draft.bead.moved_to = body.edge.target if body.edge else b""


def comment_key(body: events.Commented) -> bytes:
    return body.fingerprint or digest(body.id.encode())[:16]


def _commented(draft: Draft, fact: Fact) -> None:
    body: events.Commented = fact.body
    key, is_uuid = comment_key(body), len(body.id) == UUID_CHARACTERS
    if key not in draft.comments and not (is_uuid and body.id in draft.comment_ids):
        extra = fact.text.get("extra", "") if fact.text else ""
        text = text_of(fact, "text")
        draft.comments[key] = Comment(key, body.id, body.author, body.created_at, text, extra)
        draft.comment_ids.add(body.id)


def _comment_edited(draft: Draft, fact: Fact) -> None:
    if (comment := draft.comments.get(fact.body.key)) and not comment.is_deleted:
        draft.comments[comment.key] = replace(comment, text=text_of(fact, "text"))


def _comment_deleted(draft: Draft, fact: Fact) -> None:
    # The entry stays, so that a second import of the same comment finds it and adds nothing.
    if comment := draft.comments.get(fact.body.key):
        draft.comments[comment.key] = replace(comment, text="", extra="", is_deleted=True)


def _conflicts_settled(bead: Bead, fact: Fact, saw: Saw | None) -> None:
    if "claim" in fact.body.slots:
        seen = [c for c in bead.claims if not saw or saw(fact.hash, c.event)]
        bead.claims = tuple(c for c in bead.claims if c not in seen[1:])


_STEPS: dict[type, Callable[[Bead, Fact, Saw | None], None] | None] = {
    # Every type is named here or below, so that a new one cannot be passed over. None does nothing.
    Redacted: None,
    Lost: None,
    events.Created: None,
    events.SettingChanged: None,
    events.LeaseRenewed: None,
    events.Updated: _updated,
    events.Claimed: _claimed,
    events.ClaimRenewed: _claim_renewed,
    events.Released: _released,
    events.Closed: _closed,
    events.Reopened: _reopened,
    events.Deleted: _deleted,
    events.Renamed: _renamed,
    events.Noted: _noted,
    events.ConflictsSettled: _conflicts_settled,
}
_DRAFTING_STEPS: dict[type, Callable[[Draft, Fact], None]] = {
    events.Labelled: _labelled,
    events.MetadataChanged: _metadata_changed,
    events.Linked: lambda draft, fact: _link(draft, fact.body.edge),
    events.Unlinked: lambda draft, fact: _unlink(draft, fact, fact.body.target, fact.body.type),
    events.Reparented: _reparented,
    events.Commented: _commented,
    events.CommentEdited: _comment_edited,
    events.CommentDeleted: _comment_deleted,
}
