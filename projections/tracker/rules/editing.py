"""Changing a bead's fields, labels, metadata, notes and comments. A repeat changes nothing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Body, Change
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.apply import comment_key, label_slot, state_slot
from beadlog.projections.tracker.fold.model import Bead, Comment
from beadlog.projections.tracker.rules import creation, guards
from beadlog.projections.tracker.rules.values import (
    check_text,
    checked_fields,
    checked_labels,
    split,
)
from beadlog.projections.tracker.vocabulary import CLOSED, DEFERRED, OPEN
from beadlog.projections.values import jsontext

_SHORTEST_COMMENT_ID = 6


def change(bead: Bead, body: Body, text: dict[str, str] | None = None) -> Change:
    return Change(bead.stream, bead.uid, body, text)


def _contested(bead: Bead) -> set[str]:
    """Slots where saying the present value again is news: it settles a conflict."""
    return {conflict.slot for conflict in bead.conflicts}


def update(
    board: Board,
    actor: str,
    bead: Bead,
    fields: Mapping[str, Any],
    *,
    force: bool = False,
    is_forced: bool = False,
) -> list[Change]:
    """`is_forced` says that the caller has passed over a guard already."""
    # An imported status or type that is not valid here may be given back unchanged.
    given = {
        n: v
        for n, v in fields.items()
        if n not in ("status", "issue_type") or v != getattr(bead, n)
    }
    values = {**fields, **checked_fields(board, given)}
    if "defer_until" in values and "status" not in values:
        if (values["defer_until"] or board.now) > board.now and bead.is_live:
            values["status"] = DEFERRED
        elif values["defer_until"] is None and bead.status == DEFERRED:
            values["status"] = OPEN
    if values.get("ephemeral") or values.get("no_history"):
        values = {"ephemeral": False, "no_history": False} | values
    contested = _contested(bead)
    changed = {n: v for n, v in values.items() if v != getattr(bead, n) or n in contested}
    if not changed:
        return []
    if bead.is_woken and changed.keys() & {"status", "defer_until"}:
        changed = {"status": OPEN, "defer_until": None} | changed
    if changed.get("assignee", bead.assignee) != bead.assignee:
        is_forced |= guards.enforce(guards.against_reassigning(board, actor, bead), force=force)
    if bead.status == CLOSED and changed.get("status") == DEFERRED:
        board.warn(f"{bead.id} was closed, and deferring it has reopened it")
    creation.warn_of_past_deferral(board, changed)
    structure, texts = split(changed)
    return [change(bead, events.Updated(tuple(changed), structure, is_forced), texts)]


def relabel(bead: Bead, add: Iterable[str] = (), remove: Iterable[str] = ()) -> list[Change]:
    contested, unwanted = _contested(bead), checked_labels(remove)
    wanted = [label for label in checked_labels(add) if label not in unwanted]
    added = tuple(x for x in wanted if x not in bead.labels or label_slot(x) in contested)
    # An imported label may have spaces around it, so the exact spelling can be removed too.
    removed = tuple(x for x in bead.labels if x in unwanted or x.strip() in unwanted) + tuple(
        x for x in unwanted if x not in bead.labels and label_slot(x) in contested
    )
    return [change(bead, events.Labelled(added, removed))] if added or removed else []


def set_state(bead: Bead, dimension: str, value: str) -> list[Change]:
    """Make this the only label of its dimension, whatever other clones have given it."""
    stem = dimension + ":"
    (label,) = checked_labels([stem + value])
    # The first release keeps the label of each side of a conflict, until an event names it.
    sides = [side for c in bead.conflicts if c.slot == state_slot(dimension) for side in c.sides]
    present = {x for x in bead.labels if x.startswith(stem)}
    present.update(f"{stem}{jsontext.load(side.value)}" for side in sides)
    if present == {label} and label_slot(label) not in _contested(bead):
        return []
    return [change(bead, events.Labelled((label,), tuple(sorted(present - {label})), dimension))]


def set_metadata(bead: Bead, values: Mapping[str, str], unset: Iterable[str] = ()) -> list[Change]:
    """`values` holds each key's JSON text. Other keys stay as they are."""
    if bead.metadata and not bead.metadata.startswith("{"):
        raise Refusal(
            f"the metadata of {bead.id} is not a JSON object, so it has no keys to change",
            hint="replace it with `--metadata null`, then set the keys",
        )
    present, contested = jsontext.members(bead.metadata or "{}"), _contested(bead)
    texts = {k: v for k, v in values.items() if present.get(k) != v or f"metadata:{k}" in contested}
    gone = tuple(k for k in unset if k in present or k in texts or f"metadata:{k}" in contested)
    body = events.MetadataChanged(tuple(texts), gone)
    return [change(bead, body, texts)] if texts or gone else []


def add_note(bead: Bead, text: str) -> list[Change]:
    return [change(bead, events.Noted(), {"text": _required("note", text)})]


def add_comment(board: Board, bead: Bead, author: str, text: str, nonce: bytes) -> list[Change]:
    body = events.Commented(format_uuid(nonce), author, board.now)
    return [change(bead, body, {"text": _required("comment", text)})]


def find_comment(bead: Bead, comment_id: str) -> Comment:
    """The comment that has this id or, failing that, whose id starts so."""
    kept = [comment for comment in bead.comments if not comment.is_deleted]
    found = [comment for comment in kept if comment.id == comment_id]
    if not found and len(comment_id) >= _SHORTEST_COMMENT_ID:
        found = [comment for comment in kept if comment.id.startswith(comment_id)]
    if len(found) != 1:
        raise Refusal(
            f"{bead.id} has {len(found) or 'no'} comments with the id {comment_id}",
            hint=f"`bd comments {bead.id}` shows their ids",
        )
    return found[0]


def edit_comment(bead: Bead, comment_id: str, text: str | None) -> list[Change]:
    """Give a comment new text, or delete it with None."""
    key = find_comment(bead, comment_id).key
    if text is None:
        return [change(bead, events.CommentDeleted(key))]
    return [change(bead, events.CommentEdited(key), {"text": _required("comment", text)})]


def events_with_text_of(board: Board, bead: Bead, comment: Comment) -> list[str]:
    """The hashes of the events from which a comment's texts can still be read."""

    def is_about(body: Body) -> bool:
        if isinstance(body, events.Commented):
            return comment_key(body) == comment.key
        return isinstance(body, events.CommentEdited) and body.key == comment.key

    facts = board.view.facts(board.view.history(bead.stream, bead.uid))
    return [fact.hash.hex() for fact in facts if fact.text and is_about(fact.body)]


def format_uuid(sixteen_bytes: bytes) -> str:
    digits = sixteen_bytes.hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-8{digits[17:20]}-{digits[20:32]}"


def _required(what: str, text: str) -> str:
    check_text(what, text)
    if not text.strip():
        raise Refusal(f"{what} text cannot be empty", hint="give the text, a file or --stdin")
    return text
