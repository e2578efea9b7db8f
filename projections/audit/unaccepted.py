"""Findings about closes that the bookbag did not support."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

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
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.tracker.rules.acceptance import (
    LABELS,
    REQUIRED,
    TYPES,
    Requirement,
    requirement,
)
from beadlog.projections.tracker.vocabulary import CLOSED


def close_findings(
    view: View[TrackerState], logged: list[Event], bookbag: View[BookbagState], witness: Witness
) -> Iterator[Finding]:
    """`view` is a replay of `logged`, which is the whole tracker stream."""
    board, demands = Board(view, 0, Locality()), _Demands(view, logged)
    if not (bookbag.in_memory or demands.changes):
        return
    standings = Standings(board, bookbag, witness)
    for event in filter(_is_close, logged):
        outcome = standings.at(event.header.subject, event.header.time).word
        doubts = {}
        if outcome in (PENDING, REJECTED):
            doubts["closed_unaccepted"] = f"closed it while its submission was {outcome}"
        if outcome not in (ACCEPTED, OVERRIDDEN) and demands.held_for(event):
            doubts["closed_against_setting"] = f"closed it with no acceptance, despite {REQUIRED}"
        for kind, what in doubts.items():
            yield finding(kind, TRACKER, present_id(board, event.header.subject), event, what)


class _Demands:
    """Judges a close by the settings, labels and type that its writer knew of."""

    def __init__(self, view: View[TrackerState], logged: list[Event]) -> None:
        self._view = view
        self._logged = logged
        subjects = map(events.setting_subject, (REQUIRED, LABELS, TYPES))
        self.changes = [event for subject in subjects for event in view.history(TRACKER, subject)]
        self._in_force: dict[tuple[bytes, ...], Requirement | None] = {}

    def held_for(self, close: Event) -> bool:
        settings = self._known_to(close, self.changes)
        names = tuple(event.hash for event in settings)
        if names not in self._in_force:
            self._in_force[names] = requirement(_board_of(settings).setting)
        if (demand := self._in_force[names]) is None:
            return False
        uid = close.header.subject
        history = self._known_to(close, self._view.history(TRACKER, uid))
        bead = _board_of(history).get(uid)
        # A wisp's record is made and closed in one go.
        is_new = all(event.header.time == close.header.time for event in history)
        return bead is not None and bead.status != CLOSED and not is_new and demand.covers(bead)

    def _known_to(self, close: Event, others: list[Event]) -> list[Event]:
        return [event for event in others if self._knowledge.knew(close.hash, event.hash)]

    @cached_property
    def _knowledge(self) -> Knowledge:
        return Knowledge(self._logged)


def _board_of(known: list[Event]) -> Board:
    return Board(replay(TrackerState, {TRACKER: known, LOCAL: ()}), 0, Locality())


def _is_close(event: Event) -> bool:
    """Few bodies need decoding. A bead that begins as closed was closed by nobody here."""
    if event.header.type == events.Updated.TYPE and CLOSED.encode() in event.parts.body:
        fact = events.VOCABULARY.read(event)
        return fact is not None and is_close(fact)
    return event.header.type == events.Closed.TYPE
