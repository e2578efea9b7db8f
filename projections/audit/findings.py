"""What was allowed, and yet an auditor would ask about. None of it is damage."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View
from beadlog.projections.audit.bead_replay import present_id
from beadlog.projections.audit.known_blockers import KnownBlockers
from beadlog.projections.audit.seen import Knowledge
from beadlog.projections.streams import TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board, Locality
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.tracker.vocabulary import CLOSED, IN_PROGRESS
from beadlog.projections.values.times import format_precisely

_STATUSES = {events.Claimed.TYPE: IN_PROGRESS, events.Closed.TYPE: CLOSED}
_FORCED: dict[type, str] = {
    events.Closed: "closed it with --force, past a guard",
    events.Released: "released another's claim with --force",
    events.Updated: "changed it with --force, past a guard",
}


class Finding(Struct):
    kind: str
    stream: str
    id: str
    message: str
    actor: str
    time: str
    writer: str
    event: str


def finding(kind: str, stream: str, id: str, event: Event, what: str) -> Finding:
    header = event.header
    time, message = format_precisely(header.time), f"{header.actor} {what}"
    return Finding(
        kind, stream, id, message, header.actor, time, header.writer.hex(), event.hash.hex()
    )


def tracker_findings(
    view: View[TrackerState], logged: Iterable[Event], knowledge: Knowledge
) -> Iterator[Finding]:
    """`view` is a replay of `logged`, which is the whole tracker stream."""
    board, blockers = Board(view, 0, Locality()), KnownBlockers(view, knowledge)
    for event in logged:
        kind, uid, body = event.header.type, event.header.subject, event.parts.body
        status = _STATUSES.get(kind)
        # Defaults are not stored, so few bodies need decoding.
        if b"is_forced" in body or (kind == events.Updated.TYPE and b"status" in body):
            fact = events.VOCABULARY.read(event)
            if fact and type(fact.body) in _FORCED and fact.body.is_forced:
                yield finding(
                    "forced", TRACKER, present_id(board, uid), event, _FORCED[type(fact.body)]
                )
            if fact and type(fact.body) is events.Updated and not fact.body.is_imported:
                status = fact.body.values.status
        if status is not None and status in (IN_PROGRESS, CLOSED):
            blockers.consider(event, status)
    for event, status, ids in blockers.found():
        noun, verb = ("close", "closed") if status == CLOSED else ("claim", "claimed")
        what = f"{verb} it while it was known to be blocked by {', '.join(ids)}"
        id = present_id(board, event.header.subject)
        yield finding(f"blocked_{noun}", TRACKER, id, event, what)
