"""The bookbag's records in full: every round, and all that was said in it."""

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
from beadlog.projections.tracker.vocabulary import CLOSED

Row = dict[str, Any]


def add_records(
    view: View[BookbagState],
    board: Board,
    beads: list[Row],
    homes: dict[bytes, int],
    witness: Witness,
) -> None:
    """Gives each of `beads` its records, and notes in `homes` whose each event is.

    A record whose id no synced bead ever had gets a row of its own.
    """
    lookup, untracked = Lookup(board), dict[str, int]()
    for bag in view.projection.queue(EVERY_RECORD):
        named = lookup.judged(bag.bead, bag.latest)
        place = homes.get(named.uid) if named else None
        if place is None:
            place = untracked.setdefault(bag.bead, len(beads))
        if place == len(beads):
            beads.append({"id": bag.bead, "title": "", "status": "untracked"})
        beads[place].setdefault("records", []).append(_record(view, bag))
        homes.update((event.hash, place) for event in history_of(view, bag))
    _add_standings(closes.Standings(board, view, witness), board, beads)


def _add_standings(standings: closes.Standings, board: Board, beads: list[Row]) -> None:
    """`says_now` and `said`, as `bd closes` has them."""
    at_close = {close["id"]: close["said"] for close in closes.closes_in(board, standings)}
    for bead in beads:
        if "uid" in bead:
            bead["says_now"] = standings.now(bytes.fromhex(bead["uid"])).word
        else:
            outcomes = (record["rounds"][-1]["outcome"] for record in bead["records"])
            bead["says_now"] = min(outcomes, key=closes.STANDINGS.index)
        if bead["status"] == CLOSED and bead["id"] in at_close:
            bead["said"] = at_close[bead["id"]]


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
