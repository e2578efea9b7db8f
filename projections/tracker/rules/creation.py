"""Creating a bead."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Change
from beadlog.projections.streams import LOCAL, TRACKER
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import Created, Edge
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules import ids
from beadlog.projections.tracker.rules.authors import Author
from beadlog.projections.tracker.rules.values import checked_fields, checked_labels, split
from beadlog.projections.tracker.vocabulary import CLOSED, DEFERRED, IN_PROGRESS, PARENT_CHILD
from beadlog.projections.values.times import format_time

_EVENT_FIELDS = ("event_kind", "actor", "target", "payload")


def create(
    board: Board,
    author: Author,
    uid: bytes,
    fields: Mapping[str, Any],
    *,
    issue_id: str | None = None,
    parent: Bead | None = None,
    labels: Iterable[str] = (),
    prefix: str | None = None,
    force: bool = False,
) -> list[Change]:
    """A bead under `issue_id`, else numbered under `parent`, else with a hash after `prefix`.

    The edge to the parent is part of it, unless only the parent is local.
    """
    values = _with_defaults(board, author, checked_fields(board, {"title": "", **fields}))
    is_local = bool(values.get("ephemeral") or values.get("no_history"))
    words = (values["title"], values.get("description", ""), author.actor, str(board.now))
    seed = "\0".join(words).encode(errors="replace") + uid
    if issue_id is not None:
        ids.check_explicit_id(board, issue_id, force=force)
    elif parent is not None:
        # A wisp's number would be free again after a purge, and unknown to other clones.
        counter = b"" if is_local and not parent.is_local else author.writer
        issue_id = ids.child_id(board, parent, counter, seed)
    else:
        usual = board.prefix + ("-wisp" if values.get("ephemeral") else "")
        issue_id = ids.top_level_id(board, prefix or usual, seed)
    edges: Sequence[Edge] = ()
    if parent is not None and (is_local or not parent.is_local):
        edges = [Edge(parent.uid, PARENT_CHILD, parent.id, board.now, author.actor)]
    structure, texts = split(values)
    body = Created(issue_id, structure, tuple(sorted(checked_labels(labels))), tuple(edges))
    return [Change(LOCAL if is_local else TRACKER, uid, body, texts)]


def warn_of_past_deferral(board: Board, values: Mapping[str, Any]) -> None:
    if (until := values.get("defer_until")) is not None and until <= board.now:
        board.warn(f"{format_time(until)} is in the past, so the deferral has already run out")


def _with_defaults(board: Board, author: Author, values: dict[str, Any]) -> dict[str, Any]:
    now, issue_type = board.now, values.get("issue_type", "task")
    if issue_type != "event" and any(map(values.get, _EVENT_FIELDS)):
        raise Refusal("the event fields need the type event", hint="add `--type event`")
    if (values.get("wisp_type") or issue_type in board.infra_types()) and not values.get(
        "no_history"
    ):
        values["ephemeral"] = True
    if "status" not in values and (values.get("defer_until") or now) > now:
        values["status"] = DEFERRED
    warn_of_past_deferral(board, values)
    if values.get("status") == CLOSED:
        values["closed_at"] = now
    if values.get("status") == IN_PROGRESS:
        values["started_at"] = now
    stamps = {"created_at": now, "updated_at": now}
    return {"created_by": author.actor, "owner": author.owner, **stamps, **values}
