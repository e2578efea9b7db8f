"""Tells the bookbag which bead an id means. It lies above both stores, and only reads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from beadlog.eventstore.causality import past
from beadlog.eventstore.errors import Failure, Refusal
from beadlog.projections.bookbag.directory import Named
from beadlog.projections.streams import TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board, NotFound
from beadlog.projections.tracker.fold.indexes import suffixed
from beadlog.projections.tracker.queries import awaited

if TYPE_CHECKING:
    from beadlog.eventstore.event import Event
    from beadlog.projections.bookbag.model import Submission
    from beadlog.projections.tracker.fold.model import Bead
    from beadlog.projections.tracker.session import Sessions

T = TypeVar("T")
# The bookbag takes ids that the tracker lacks, so `bd-1` must not pass for the start of a hash.
_SHORTEST_START = 3


class BeadNames:
    """The bookbag's `Directory`. Where the tracker cannot be read, ids count as they are given."""

    def __init__(
        self,
        tracker: Callable[[], Sessions],
        warn: Callable[[str], None],
        *,
        takes_short_ids: bool = True,
    ) -> None:
        self._tracker = tracker
        self._warn = warn
        self._takes_short_ids = takes_short_ids
        self._has_warned = False

    def find(self, reference: str, *, in_full: bool) -> Named | None:
        in_full = in_full or not self._takes_short_ids
        return self._ask(lambda board: Lookup(board).find(reference, in_full=in_full), None)

    def judged(self, submitted: Sequence[tuple[str, Submission]]) -> list[Named | None]:
        def query(board: Board) -> list[Named | None]:
            lookup = Lookup(board)
            return [lookup.judged(id, submission) for id, submission in submitted]

        return self._ask(query, [None for _ in submitted])

    def _ask(self, query: Callable[[Board], T], otherwise: T) -> T:
        try:
            return self._tracker().read(query)
        except Refusal:
            raise
        except Failure as failure:
            if not self._has_warned:
                self._warn(f"ids are taken as given, without the tracker: {failure.message}")
            self._has_warned = True
            return otherwise


class Lookup:
    def __init__(self, board: Board) -> None:
        self._board = board

    def find(self, reference: str, *, in_full: bool) -> Named | None:
        if not reference.isprintable():
            return None
        for id in (reference,) if in_full else (reference, f"{self._board.prefix}-{reference}"):
            if bearers := awaited.bearers(self._board, id):
                self._board.tell_of_lost_claim(bearers[0])
                return self._named(bearers[0])
        if in_full or len(reference.rpartition("-")[2]) < _SHORTEST_START:
            return None
        try:
            return self._named(self._board.state.bead(self._board.find(reference).uid))
        except NotFound:
            return None

    def judged(self, id: str, submission: Submission) -> Named | None:
        if submission.uid:
            return self._named(self._board.state.record(submission.uid))
        bearers = awaited.bearers(self._board, id)
        if len(bearers) > 1:
            bearers = [b for b in bearers if self._had_id(b, id, submission.time)] or bearers
        if len(bearers) > 1:
            bearers = self._known_to_writer(bearers, submission) or bearers
        return self._named(bearers[0]) if bearers else None

    def _named(self, bead: Bead | None) -> Named | None:
        if bead is None:
            return None
        id = self._board.state.indexes.aliases.get(bead.uid) or bead.id
        return Named(bead.uid, id, tuple(dict.fromkeys((id, bead.id, *bead.former_ids))))

    def _had_id(self, bead: Bead, id: str, time: int) -> bool:
        view, then = self._board.view, ""
        for fact in view.facts(view.history(bead.stream, bead.uid)):
            if fact.header.time <= time:
                if type(fact.body) is events.Deleted:
                    return False
                if isinstance(fact.body, events.Created | events.Renamed):
                    then = fact.body.id
        return id in (then, suffixed(then, bead.uid))

    def _known_to_writer(self, beads: list[Bead], submission: Submission) -> list[Bead]:
        """Those that its clone had at its last tracker write before, or else its first after."""
        writes = [e for e in self._logged.values() if e.header.writer == submission.writer]
        writes.sort(key=lambda event: event.header.time)
        before = [event for event in writes if event.header.time <= submission.time]
        for witness in (before, writes[len(before) :][:1]):
            known = past((event.hash for event in witness), self._logged.get)
            subjects = {event.header.subject for event in known.values()}
            if found := [bead for bead in beads if bead.uid in subjects]:
                return found
        return []

    @cached_property
    def _logged(self) -> dict[bytes, Event]:
        view = self._board.view
        return past(view.tips[TRACKER].keys(), lambda wanted: view.event(TRACKER, wanted))
