"""The bookbag's records in full: every round, and all that was said in it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from beadlog.eventstore.folding import View
from beadlog.projections.audit import closes
from beadlog.projections.audit.judgments import history_of
from beadlog.projections.bead_names import Lookup
from beadlog.projections.bookbag import records, rounds
from beadlog.projections.bookbag.model import Bag, Round
from beadlog.projections.bookbag.names import GLOBAL
from beadlog.projections.bookbag.project import Witness
from beadlog.projections.bookbag.state import EVERY_RECORD, BookbagState
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.vocabulary import CLOSED

Row = dict[str, Any]


class Records:
    def __init__(
        self, view: View[BookbagState], board: Board, places: Mapping[bytes, int], witness: Witness
    ) -> None:
        """`places` has each bead's, by uid. A record whose id no synced bead had gets a new one."""
        self._view, self._board = view, board
        self._standings = closes.Standings(board, view, witness)
        self._bags: dict[int, list[Bag]] = {}
        self._untracked: dict[str, int] = {}
        self.homes: dict[bytes, int] = {}
        """By hash, the place of each event's bead."""
        lookup = Lookup(board)
        for bag in view.projection.queue(EVERY_RECORD):
            named = lookup.judged(bag.bead, bag.latest)
            place = places.get(named.uid) if named else None
            if place is None:
                place = self._untracked.setdefault(bag.bead, len(places) + len(self._untracked))
            self._bags.setdefault(place, []).append(bag)
            self.homes.update((event.hash, place) for event in history_of(view, bag))

    def added_to(self, beads: Iterable[tuple[Bead, Row]]) -> Iterator[Row]:
        """The rows with their records, and with `says_now` and `said` as `bd closes` has them."""
        for place, (bead, row) in enumerate(beads):
            if place in self._bags:
                row["records"] = self._records(place)
            row["says_now"] = self._standings.now(bead.uid).word
            is_closed = row["status"] == CLOSED
            if is_closed and (close := closes.last_close(self._board, bead, self._standings)):
                row["said"] = close["said"]
            yield row
        for id, place in self._untracked.items():
            row = {"id": id, "title": "", "status": "untracked", "records": self._records(place)}
            outcomes = (record["rounds"][-1]["outcome"] for record in row["records"])
            yield row | {"says_now": min(outcomes, key=closes.STANDINGS.index)}

    def _records(self, place: int) -> list[Row]:
        return [_record(self._view, bag) for bag in self._bags[place]]


def _record(view: View[BookbagState], bag: Bag) -> Row:
    told = zip(rounds.rounds_of(view, bag.key), rounds.history(view, bag), strict=True)
    return {
        "repo": "" if bag.namespace == GLOBAL else bag.namespace,
        "rounds": [
            {
                "outcome": _outcome(round),
                "work": records.submission_fields(bag.key, round.submission),
                "events": described["events"],
            }
            for (round, _), described in told
        ],
    }


def _outcome(round: Round) -> str:
    is_override = round.decision is not None and round.decision.is_override
    return closes.OVERRIDDEN if is_override else round.outcome
