"""What was allowed, and yet an auditor would ask about. None of it is damage."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View, replay
from beadlog.projections.audit.bead_replay import present_id
from beadlog.projections.audit.seen import Knowledge
from beadlog.projections.streams import LOCAL, TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board, Locality
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.tracker.vocabulary import (
    BLOCKING_TYPES,
    CLOSED,
    IN_PROGRESS,
    PARENT_CHILD,
    WAITS_FOR,
)
from beadlog.projections.values.times import format_precisely

_Links = list[tuple[bytes, str]]
_STATUSES = {events.Claimed.TYPE: IN_PROGRESS, events.Closed.TYPE: CLOSED}
_FORCED: dict[type, str] = {
    events.Closed: "closed it with --force, past a guard",
    events.Released: "released another's claim with --force",
    events.Updated: "changed it with --force, past a guard",
}
_SETS_NO_STATUS = frozenset(
    body.TYPE
    for body in (
        events.Commented,
        events.Noted,
        events.Labelled,
        events.MetadataChanged,
        events.Linked,
        events.Unlinked,
        events.ClaimRenewed,
    )
)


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


def tracker_findings(view: View[TrackerState], logged: list[Event]) -> Iterator[Finding]:
    """`view` is a replay of `logged`, which is the whole tracker stream."""
    board, blockers = Board(view, 0, Locality()), _KnownBlockers(view.projection, logged)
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
        if status in (IN_PROGRESS, CLOSED) and (ids := blockers.of(event, status)):
            noun, verb = ("close", "closed") if status == CLOSED else ("claim", "claimed")
            what = f"{verb} it while it was known to be blocked by {', '.join(ids)}"
            yield finding(f"blocked_{noun}", TRACKER, present_id(board, uid), event, what)


class _KnownBlockers:
    """Judges an event on its causal past.

    Most events are cleared from the final state alone. For the rest, only the beads around
    theirs are replayed, and the tracker's own rules give the answer.
    """

    def __init__(self, state: TrackerState, logged: list[Event]) -> None:
        self._state = state
        self._logged = logged

    def of(self, event: Event, status: str) -> list[str]:
        """The open blockers of the event's bead. A claim also answers for its ancestors'."""
        uid = event.header.subject
        if not self._links(uid):
            return []
        line = [uid] if status == CLOSED else self._ancestry(uid)
        links = [link for each in line for link in self._links(each) if link[1] in BLOCKING_TYPES]
        suspects = {t for t, kind in links if kind == WAITS_FOR or not self._is_done(t, event)}
        if not suspects:
            return []
        awaited = [child for t, kind in links if kind == WAITS_FOR for child in self._children[t]]
        around = (e for each in {*line, *suspects, *awaited} for e in self._histories[each])
        known = [e for e in around if self._knowledge.knew(event.hash, e.hash)]
        view = replay(TrackerState, {TRACKER: known, LOCAL: ()})
        # What another project had shipped is not in this log.
        board = Board(view, event.header.time, Locality(is_shipped=lambda target: True))
        if (bead := board.get(uid)) is None or not bead.is_live:
            return []
        blocked = [bead]
        for each in blocked if status != CLOSED else ():
            blocked += (p for p in board.parents(each) if p.is_live and p not in blocked)
        return list(dict.fromkeys(id for each in blocked for id in board.direct_blockers(each)))

    def _links(self, uid: bytes) -> _Links:
        """The target and type of each edge that a bead ever had."""
        bead: Bead | None = self._state.beads.get(uid)
        if bead is None or not (bead.edges or bead.removed):
            return []
        gone = (slot.split(":", 2) for slot, _ in bead.removed if slot.startswith("edge:"))
        links = [(bytes.fromhex(target), kind) for _, target, kind in gone]
        return links + [(edge.target, edge.type) for edge in bead.edges]

    def _ancestry(self, uid: bytes) -> list[bytes]:
        line, met = [uid], {uid}
        for each in line:
            parents = {t for t, kind in self._links(each) if kind == PARENT_CHILD} - met
            line += parents
            met |= parents
        return line

    def _is_done(self, uid: bytes, event: Event) -> bool:
        """Whether a bead is finished now, and the event's writer knew all that made it so."""
        bead = self._state.beads.get(uid)
        if bead is None or (bead.is_live and not bead.is_deleted):
            return bead is None
        knew = self._knowledge.knew
        return all(knew(event.hash, head) for head in bead.heads) or all(
            e.header.type in _SETS_NO_STATUS or knew(event.hash, e.hash)
            for e in self._histories[uid]
        )

    @cached_property
    def _knowledge(self) -> Knowledge:
        return Knowledge(self._logged)

    @cached_property
    def _histories(self) -> defaultdict[bytes, list[Event]]:
        histories = defaultdict(list)
        for event in self._logged:
            histories[event.header.subject].append(event)
        return histories

    @cached_property
    def _children(self) -> defaultdict[bytes, list[bytes]]:
        children = defaultdict(list)
        for uid in self._state.beads.keys():  # noqa: SIM118
            for target, kind in self._links(uid):
                if kind == PARENT_CHILD:
                    children[target].append(uid)
        return children
