"""Beads in the shapes of bd's JSON."""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any, cast

from beadlog.eventstore.event import digest
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.vocabulary import BLOCKS, CLOSED, PARENT_CHILD
from beadlog.projections.values import jsontext
from beadlog.projections.values.times import format_time, whole_seconds

if TYPE_CHECKING:
    from beadlog.projections.tracker.board import Board
    from beadlog.projections.tracker.events import Edge
    from beadlog.projections.tracker.fold.model import Comment
    from beadlog.projections.tracker.shapes import CommentRecord, EdgeRecord, Issue

BEFORE_LEASE = (
    "id",
    "title",
    "description",
    "design",
    "acceptance_criteria",
    "notes",
    "spec_id",
    "status",
    "priority",
    "issue_type",
    "assignee",
    "owner",
    "estimated_minutes",
    "created_at",
    "created_by",
    "updated_at",
    "started_at",
    "closed_at",
    "close_reason",
    "closed_by_session",
)
AFTER_LEASE = (
    "due_at",
    "defer_until",
    "external_ref",
    "source_system",
    "metadata",
    "compaction_level",
    "compacted_at",
    "compacted_at_commit",
    "original_size",
    "labels",
    "sender",
    "ephemeral",
    "no_history",
    "wisp_type",
    "pinned",
    "is_template",
    "bonded_from",
    "await_type",
    "await_id",
    "timeout",
    "waiters",
    "source_formula",
    "source_location",
    "mol_type",
    "work_type",
    "event_kind",
    "actor",
    "target",
    "payload",
)
TIME_FIELDS = frozenset(
    {"created_at", "updated_at", "started_at", "closed_at", "due_at", "defer_until", "compacted_at"}
)
_SHOWN_WHEN_ZERO = TIME_FIELDS | {"title", "status", "priority", "issue_type", "estimated_minutes"}
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(TIME_FIELDS, format_time),
    **dict.fromkeys(("metadata", "bonded_from"), jsontext.load),
    **dict.fromkeys(("labels", "waiters"), list),
}
_before_lease, _after_lease = attrgetter(*BEFORE_LEASE), attrgetter(*AFTER_LEASE)
_NOTHING_AFTER_LEASE = _after_lease(Bead(uid=b""))
_LONG_FIELDS = ("description", "design", "acceptance_criteria", "notes", "payload", "waiters")
_BRIEF_EDGE = ("id", "title", "status", "priority", "issue_type", "dependency_type")
_NO_TIMES = dict.fromkeys(("created_at", "updated_at"), "0001-01-01T00:00:00Z")


def issue(board: Board, bead: Bead) -> Issue:
    record = _filled(BEFORE_LEASE, _before_lease(bead))
    if lease := board.lease(bead):
        record["lease_expires_at"] = format_time(lease.expires_at)
        record["heartbeat_at"] = format_time(lease.heartbeat_at)
        if lease.node:
            record["lease_granted_node"] = lease.node
    if (rest := _after_lease(bead)) != _NOTHING_AFTER_LEASE:
        record |= _filled(AFTER_LEASE, rest)
    for name in _CONVERSIONS.keys() & record.keys():
        record[name] = _CONVERSIONS[name](record[name])
    return cast("Issue", record)


def row(board: Board, bead: Bead) -> Issue:
    """An issue as listings give it: with its edges, and counts of `blocks` edges."""
    record = issue(board, bead)
    edges = board.edges(bead)
    if edges:
        record["dependencies"] = [edge_record(bead, edge, target) for edge, target in edges]
    record["dependency_count"] = sum(edge.type == BLOCKS for edge, _ in edges)
    record["dependent_count"] = sum(1 for _ in board.state.indexes.dependents(bead.uid, BLOCKS))
    record["comment_count"] = sum(not comment.is_deleted for comment in bead.comments)
    _add_parent(record, edges)
    return record


def details(board: Board, bead: Bead) -> Issue:
    """An issue as `show` gives it: with its neighbours and comments."""
    record = issue(board, bead)
    edges = board.edges(bead)
    dependents = [neighbour(board, board[uid], kind) for kind, uid in board.incoming(bead)]
    if dependencies := [neighbour(board, target, edge.type) for edge, target in edges if target]:
        record["dependencies"] = dependencies
    if dependents:
        record["dependents"] = dependents
    if remarks := comments(bead):
        record["comments"] = remarks
    _add_parent(record, edges)
    record["dependency_count"] = len(edges)
    record["dependent_count"] = len(dependents)
    record["comment_count"] = len(remarks)
    record["revision"] = revision(bead)
    children = [each for each in dependents if each["dependency_type"] == PARENT_CHILD]
    if bead.issue_type == "epic" and children:
        closed = sum(child["status"] == CLOSED for child in children)
        record["epic_total_children"], record["epic_closed_children"] = len(children), closed
        record["epic_closeable"] = closed == len(children)
    return record


def brief(record: Issue) -> Issue:
    """Without the long texts."""
    return cast("Issue", {key: value for key, value in record.items() if key not in _LONG_FIELDS})


def with_brief_edges(record: Issue) -> dict[str, Any]:
    """`details`, with its neighbours cut down to what names them."""
    fields: dict[str, Any] = dict(record)
    for side in fields.keys() & {"dependencies", "dependents"}:
        fields[side] = [{key: one[key] for key in _BRIEF_EDGE} | _NO_TIMES for one in fields[side]]
    return fields


def revision(bead: Bead) -> str:
    """Changes with every event of the bead, and is the same on clones that have the same ones."""
    return str(int.from_bytes(digest(b"".join(bead.heads))[:8]) >> 1)


def neighbour(board: Board, bead: Bead, edge_type: str) -> Issue:
    record = issue(board, bead)
    record["dependency_type"] = edge_type
    return record


def edge_record(bead: Bead, edge: Edge, target: Bead | None) -> EdgeRecord:
    record = {
        "issue_id": bead.id,
        "depends_on_id": target.id if target else edge.target_id,
        "type": edge.type,
        "created_at": format_time(edge.created_at),
        "created_by": edge.created_by,
        "metadata": edge.metadata or "{}",
        "thread_id": edge.thread_id,
    }
    for optional in ("created_by", "thread_id"):
        if not record[optional]:
            del record[optional]
    return cast("EdgeRecord", record)


def ordered_comments(bead: Bead) -> list[Comment]:
    """Oldest first; within one second, in the order in which they were added."""
    kept = (comment for comment in bead.comments if not comment.is_deleted)
    return sorted(kept, key=lambda comment: whole_seconds(comment.created_at))


def comments(bead: Bead) -> list[CommentRecord]:
    return [comment_record(bead, comment) for comment in ordered_comments(bead)]


def comment_record(bead: Bead, comment: Comment) -> CommentRecord:
    return {
        "id": comment.id,
        "issue_id": bead.id,
        "author": comment.author,
        "text": comment.text,
        "created_at": format_time(comment.created_at),
    }


def _filled(names: tuple[str, ...], values: tuple[Any, ...]) -> dict[str, Any]:
    return {
        name: value
        for name, value in zip(names, values, strict=True)
        if value or (value is not None and name in _SHOWN_WHEN_ZERO)
    }


def _add_parent(record: Issue, edges: list[tuple[Edge, Bead | None]]) -> None:
    for edge, target in edges:
        if edge.type == PARENT_CHILD:
            record["parent"] = target.id if target else edge.target_id
            return
