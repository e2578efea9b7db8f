"""How an imported record differs from a bead: in its fields, its comments and its lease."""

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from msgspec.structs import asdict, replace

from beadlog.eventstore.event import Change
from beadlog.projections.streams import LOCAL
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import LEASE, TEXTS, Fields
from beadlog.projections.tracker.fold.apply import UUID_CHARACTERS
from beadlog.projections.tracker.fold.model import Bead, Comment
from beadlog.projections.tracker.queries.records import TIME_FIELDS
from beadlog.projections.tracker.rules.editing import format_uuid
from beadlog.projections.tracker.rules.import_match import hashed
from beadlog.projections.tracker.rules.import_records import Incoming, IncomingComment, IncomingEdge
from beadlog.projections.tracker.vocabulary import CLOSED, IN_PROGRESS
from beadlog.projections.values.times import SECOND_US, whole_seconds

_NO_TEXTS = dict.fromkeys(sorted(TEXTS), "")
_fields_of, _texts_of = attrgetter(*Fields.__struct_fields__), attrgetter(*_NO_TEXTS)
_MOVED_BY_STATUS = ("started_at", "closed_at", "defer_until")
_CLEARED_BY_STATUS = ("pinned", "close_reason", "closed_by_session")


def completed(record: Incoming, bead: Bead | None, now: int) -> Fields:
    """A record's fields with the times that it lacks. The clock is the last resort."""
    fields, created_at, updated_at = record.fields, record.created_at, record.updated_at
    lacks_closed_at = fields.status == CLOSED and fields.closed_at is None
    if created_at is not None and updated_at is not None and not lacks_closed_at:
        return fields
    now, closed_at = whole_seconds(now), fields.closed_at
    if created_at is None:
        created_at = bead.created_at if bead else now if updated_at is None else updated_at
    if updated_at is None:
        updated_at = now if bead else max(created_at, closed_at or created_at)
    if lacks_closed_at:
        closed_at = (bead and bead.closed_at) or max(created_at, updated_at) + SECOND_US
    return replace(fields, created_at=created_at, updated_at=updated_at, closed_at=closed_at)


def changed_values(bead: Bead, fields: Fields, texts: dict[str, str]) -> dict[str, Any]:
    """What to set so that the bead equals the record, whose omitted fields are empty."""
    if _fields_of(bead) == _fields_of(fields) and _texts_of(bead) == (
        *(_NO_TEXTS | texts).values(),
    ):
        return {}
    wanted = asdict(fields) | _NO_TEXTS | texts
    del wanted["updated_at"]
    changed = {}
    for name, value in wanted.items():
        present = getattr(bead, name)
        if present != value and not (
            name in TIME_FIELDS and present is not None and whole_seconds(present) == value
        ):
            changed[name] = value
    if changed and (bead.is_woken or "status" in changed):
        # The fold adjusts these when it sets a status, so they have to be said outright.
        kept = (name for name in _CLEARED_BY_STATUS if wanted[name])
        changed |= {name: wanted[name] for name in ("status", *_MOVED_BY_STATUS, *kept)}
    return changed


def new_comments(
    stream: str, uid: bytes, record: Incoming, created_at: int, present: Sequence[Comment]
) -> list[Change]:
    """The record's comments that the bead has never had. Identical twins are both kept."""
    if not record.comments:
        return []
    keys, ids = {c.key for c in present}, {c.id for c in present if len(c.id) == UUID_CHARACTERS}
    held = Counter((c.author, whole_seconds(c.created_at), c.text) for c in present)
    seen, used, changes = Counter[tuple[str, int, str]](), set[str](), []
    for comment in record.comments:
        time = whole_seconds(created_at) if comment.created_at is None else comment.created_at
        content = (comment.author, time, comment.text)
        fingerprint = hashed(uid.hex(), *content, seen[content])
        seen[content] += 1
        # The fold takes two comments with one UUID for the same comment.
        is_taken = len(comment.id) == UUID_CHARACTERS and comment.id in used
        comment_id = comment.id if comment.id and not is_taken else format_uuid(fingerprint)
        used.add(comment_id)
        if fingerprint not in keys and comment_id not in ids and seen[content] > held[content]:
            body = events.Commented(comment_id, comment.author, time, fingerprint)
            text = {"text": comment.text} | ({"extra": comment.extra} if comment.extra else {})
            changes.append(Change(stream, uid, body, text, max(time, 0)))
    return changes


def newer_lease(board: Board, uid: bytes, record: Incoming, bead: Bead | None) -> list[Change]:
    """The record's lease, unless this clone has one that is live or as recent."""
    lease, holder = record.lease, record.fields.assignee
    if lease is None or record.fields.status != IN_PROGRESS:
        return []
    held = (bead and board.lease(bead)) or board.state.leases.get(uid)
    if (
        held
        and held.holder == holder
        and (held.expires_at > board.now or held.heartbeat_at >= lease.heartbeat_at)
    ):
        return []
    body = events.LeaseRenewed(holder, lease.heartbeat_at, lease.expires_at, lease.node)
    return [Change(LOCAL, LEASE + uid, body)]


def with_parts_of(board: Board, wisp: Bead, record: Incoming) -> Incoming:
    """A record together with the labels, edges and comments of the wisp that it replaces."""
    edges = (
        IncomingEdge(
            to.id if to else e.target_id, e.type, "", e.created_at, e.created_by, e.metadata
        )
        for e, to in board.edges(wisp)
    )
    given = {(c.author, c.text) for c in record.comments}
    comments = (
        IncomingComment(c.id, c.author, c.text, whole_seconds(c.created_at), c.extra)
        for c in wisp.comments
        if not c.is_deleted and (c.author, c.text) not in given
    )
    return replace(
        record,
        labels=(*record.labels, *wisp.labels),
        edges=(*record.edges, *edges),
        comments=(*record.comments, *comments),
    )
