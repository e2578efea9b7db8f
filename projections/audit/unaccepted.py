"""Findings about closes that the bookbag did not support."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View, replay
from beadlog.projections.audit.bead_replay import present_id
from beadlog.projections.audit.closes import OVERRIDDEN, Standings, is_close
from beadlog.projections.audit.findings import Finding, finding
from beadlog.projections.audit.seen import Knowledge
from beadlog.projections.bookbag.model import ACCEPTED, PENDING, REJECTED
from beadlog.projections.bookbag.project import Witness
from beadlog.projections.bookbag.state import BookbagState
from beadlog.projections.streams import LOCAL, TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board, Locality
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.tracker.queries.awaited import awaited_beads
from beadlog.projections.tracker.rules.acceptance import (
    BOOKBAG_GATE,
    LABELS,
    REQUIRED,
    TYPES,
    Requirement,
    requirement,
)
from beadlog.projections.tracker.vocabulary import CLOSED


def close_findings(
    view: View[TrackerState],
    logged: Iterable[Event],
    knowledge: Knowledge,
    bookbag: View[BookbagState],
    witness: Witness,
) -> Iterator[Finding]:
    """`view` is a replay of `logged`, which is the whole tracker stream."""
    board, demands = Board(view, 0, Locality()), _Demands(view, knowledge)
    standings = Standings(board, bookbag, witness)
    for event in filter(_is_close, logged):
        outcome = standings.at(event.header.subject, event.header.time).word
        doubts = {}
        if outcome in (PENDING, REJECTED):
            doubts["closed_unaccepted"] = f"closed it while its submission was {outcome}"
        if id := _unaccepted(board, standings, event):
            doubts["closed_unaccepted"] = f"opened a gate for {id}, which was not accepted"
        if outcome not in (ACCEPTED, OVERRIDDEN) and (how := demands.broken_by(event)):
            doubts["closed_against_setting"] = f"closed it with no acceptance, {how} {REQUIRED}"
        for kind, what in doubts.items():
            yield finding(kind, TRACKER, present_id(board, event.header.subject), event, what)


def _unaccepted(board: Board, standings: Standings, close: Event) -> str:
    """Of the beads that a gate waited for, even before it was pointed at another."""
    gate = board.state.record(close.header.subject)
    if gate is not None and gate.await_type == BOOKBAG_GATE:
        for _, bead in awaited_beads(board, gate):
            if standings.at(bead.uid, close.header.time).word not in (ACCEPTED, OVERRIDDEN):
                return present_id(board, bead.uid)
    return ""


class _Demands:
    """Judges a close by the settings, labels and type that its writer knew of."""

    def __init__(self, view: View[TrackerState], knowledge: Knowledge) -> None:
        self._view = view
        self._knowledge = knowledge
        subjects = map(events.setting_subject, (REQUIRED, LABELS, TYPES))
        self.changes = [event for subject in subjects for event in view.history(TRACKER, subject)]
        self._in_force: dict[tuple[bytes, ...], Requirement | None] = {}

    def broken_by(self, close: Event) -> str:
        """How a close stands to the setting, if that asked for an acceptance."""
        if self._demand(close) is None:
            return ""
        history = self._known_to(close, self._view.history(TRACKER, close.header.subject))
        # A wisp's record is made and closed in one go.
        if all(event.header.time == close.header.time for event in history):
            return ""
        if self._held_before(close, history):
            return "despite"
        if any(self._held_before(edit, history) for edit in filter(_may_exempt, history)):
            is_news = _open_bead(close, history) is not None
            return "after a new label or type had freed it from" if is_news else ""
        return ""

    def _held_before(self, event: Event, history: list[Event]) -> bool:
        demand, bead = self._demand(event), _open_bead(event, self._known_to(event, history))
        return demand is not None and bead is not None and demand.covers(bead)

    def _demand(self, event: Event) -> Requirement | None:
        settings = self._known_to(event, self.changes)
        names = tuple(each.hash for each in settings)
        if names not in self._in_force:
            self._in_force[names] = requirement(_board_of(settings).setting)
        return self._in_force[names]

    def _known_to(self, close: Event, others: list[Event]) -> list[Event]:
        return [event for event in others if self._knowledge.knew(close.hash, event.hash)]


def _board_of(known: list[Event]) -> Board:
    return Board(replay(TrackerState, {TRACKER: known, LOCAL: ()}), 0, Locality())


def _open_bead(event: Event, known: list[Event]) -> Bead | None:
    bead = _board_of(known).get(event.header.subject)
    return bead if bead and bead.status != CLOSED else None


def _may_exempt(event: Event) -> bool:
    fact = events.VOCABULARY.read(event)
    if fact and type(fact.body) is events.Updated:
        return "issue_type" in fact.body.names
    return event.header.type == events.Labelled.TYPE


def _is_close(event: Event) -> bool:
    """Few bodies need decoding. A bead that begins as closed was closed by nobody here."""
    if event.header.type == events.Updated.TYPE and CLOSED.encode() in event.parts.body:
        fact = events.VOCABULARY.read(event)
        return fact is not None and is_close(fact)
    return event.header.type == events.Closed.TYPE
