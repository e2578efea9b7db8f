"""bd's change journal, read from the tracker's logs in the order in which this clone got them."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View, replay
from beadlog.eventstore.segments import OWN, place_of
from beadlog.eventstore.verify import advance
from beadlog.projections.audit.bead_replay import issue_then, present_id
from beadlog.projections.audit.tail import Tail
from beadlog.projections.history import Past, events_of
from beadlog.projections.streams import LOCAL, TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board, Locality
from beadlog.projections.tracker.fold.apply import text_of
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.tracker.vocabulary import PARENT_CHILD
from beadlog.projections.values.times import format_precisely
from beadlog.projections.workspace import Workspace

_OPERATIONS = {
    events.Created.TYPE: "create",
    events.Closed.TYPE: "close",
    events.Deleted.TYPE: "delete",
    events.Commented.TYPE: "comment",
}


def arrival_order(logged: list[Event]) -> list[Event]:
    """The two logs interleaved again: an own event names the newest received ones as seen."""
    logged = sorted(logged, key=lambda event: event.location)
    own = [event for event in logged if place_of(event.location)[0] == OWN]
    received = logged[len(own) :]
    ends = {event.hash: end for end, event in enumerate(received, 1)}
    ordered: list[Event] = []
    taken = 0
    for event in own:
        end = max((ends.get(cause, 0) for cause in event.causes), default=0)
        ordered += (*received[taken:end], event)
        taken = max(taken, end)
    return ordered + received[taken:]


def newest_seq(source: Workspace | Past) -> int:
    return sum(map(is_of_a_bead, events_of(source, TRACKER)))


def journal(source: Workspace | Past, since: int = 0) -> Iterator[dict[str, Any]]:
    """One row for each event of a synced bead after the first `since`, with the issue after it."""
    return rows_of(iter([events_of(source, TRACKER)]), since)


def follow_journal(tail: Tail, since: int = 0) -> Iterator[dict[str, Any]]:
    """As `journal`, and then each new row as it comes, without end."""
    return rows_of((news.get(TRACKER, []) for news in tail), since)


def rows_of(batches: Iterator[list[Event]], since: int) -> Iterator[dict[str, Any]]:
    """The rows of events that came in these lots. A lot is taken only once a row of it is."""
    if since < 0:
        raise Refusal(f"invalid --since {since}", hint="give the last seq that you saw, or 0")
    view = replay(TrackerState, {TRACKER: (), LOCAL: ()})
    seq = 0
    for batch in batches:
        arrived = filter(is_of_a_bead, arrival_order(batch))
        skipped = list(islice(arrived, max(0, min(since - seq, len(batch)))))
        advance(view, TRACKER, skipped)
        seq += len(skipped)
        for event in arrived:
            advance(view, TRACKER, [event])
            seq += 1
            yield _row(view, event, seq)


def is_of_a_bead(event: Event) -> bool:
    return len(event.header.subject) == events.UID_BYTES


def _row(view: View[TrackerState], event: Event, seq: int) -> dict[str, Any]:
    header = event.header
    board = Board(view, header.time, Locality())
    bead = board.get(header.subject)
    issue: dict[str, Any] | None = dict(issue_then(board, bead)) if bead else None
    if bead and issue and board.is_blocked(bead):
        issue["is_blocked"] = True
    row = {
        "seq": seq,
        "ts": format_precisely(header.time),
        "op": _OPERATIONS.get(header.type, "update"),
        "issue_id": present_id(board, header.subject),
        "actor": header.actor,
        "issue": issue,
        "hash": event.hash.hex(),
    }

    def dep(op: str, kind: str, uid: bytes, then: str = "", metadata: str = "") -> dict[str, Any]:
        target = present_id(board, uid) or then
        return {"op": op, "dep": {"kind": kind, "target": target, "metadata": metadata or "{}"}}

    if (fact := events.VOCABULARY.read(event)) is None:
        return row
    match fact.body:
        case events.Linked(edge=edge) | events.Reparented(edge=events.Edge() as edge):
            row |= dep("dep_add", edge.type, edge.target, edge.target_id, edge.metadata)
        case events.Unlinked(target=target, type=kind):
            row |= dep("dep_remove", kind, target)
        case events.Reparented(left=(parent, *_)):
            row |= dep("dep_remove", PARENT_CHILD, parent)
        case events.Commented(id=id, author=author, created_at=time):
            when, text = format_precisely(time), text_of(fact, "text")
            row["comment"] = {"id": id, "author": author, "text": text, "created_at": when}
        case events.Updated(names=names) if "status" in names and bead and not bead.is_live:
            row["op"] = "close" if bead.closed_at is not None else "update"
    return row
