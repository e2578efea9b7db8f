"""Which bead a gate waits for, although its id may have passed to another since."""

from collections.abc import Iterator
from functools import partial

from beadlog.eventstore.causality import past
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.projection import Fact
from beadlog.projections.streams import TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.indexes import suffixed
from beadlog.projections.tracker.fold.model import Bead


def bearers(board: Board, id: str) -> list[Bead]:
    """Every bead that has or had an id: the one that holds it first, then the latest."""
    holder = board.by_id(id)
    former = sorted(board.formerly(id), key=lambda bead: -bead.order)
    uids = [holder.uid] if holder else []
    uids += [*board.state.indexes.holders(id), *(bead.uid for bead in former)]
    return [bead for uid in dict.fromkeys(uids) if (bead := board.state.record(uid))]


def awaited_id(board: Board, gate: Bead) -> str:
    """The id by which to ask, now, about what the gate's `await_id` meant when it was set."""
    bead = dict(awaited_beads(board, gate)).get(gate.await_id)
    if bead is None:
        return gate.await_id
    id = board.state.indexes.aliases.get(bead.uid) or bead.id
    if bead.is_deleted and bearers(board, id)[0].uid != bead.uid:
        raise Refusal(
            f"the issue that {gate.id} waits for was deleted, and another took the id {id}",
            hint=f"`bd close {gate.id} --force` opens it, and is recorded",
            code="not_accepted",
        )
    return id


def awaited_beads(board: Board, gate: Bead) -> Iterator[tuple[str, Bead]]:
    """Each `await_id` that the gate has had, with the bead that it meant to its writer."""
    for fact in _facts(board, gate):
        match body := fact.body:
            case events.Created():
                given = body.fields.await_id
            case events.Updated():
                given = body.values.await_id
            case _:
                continue
        for id in (given, f"{board.prefix}-{given}") if given else ():
            if found := bearers(board, id):
                yield given, found[0] if len(found) == 1 else _meant(board, id, found, fact)
                break


def _meant(board: Board, id: str, beads: list[Bead], naming: Fact) -> Bead:
    """The one that had the id as far as the writer knew, or else the first to take it."""
    known = past([naming.hash], partial(board.view.event, TRACKER))

    def is_known(bead: Bead, fact: Fact) -> bool:
        if bead.is_local or naming.hash not in known:
            return fact.header.time <= naming.header.time  # Wisps have a chain of their own.
        moment = (fact.header.writer, fact.header.time)
        return fact.hash in known or moment == (naming.header.writer, naming.header.time)

    def rank(bead: Bead) -> tuple[bool, int]:
        has_id, taken_at = False, bead.order
        for fact in _facts(board, bead):
            if isinstance(body := fact.body, events.Created | events.Renamed | events.Deleted):
                name = getattr(body, "id", "")
                is_taking = id in (name, suffixed(name, bead.uid))
                has_id = is_taking if is_known(bead, fact) else has_id
                taken_at = min(taken_at, fact.header.order) if is_taking else taken_at
        return not has_id, taken_at

    return min(beads, key=rank)


def _facts(board: Board, bead: Bead) -> list[Fact]:
    return board.view.facts(board.view.history(bead.stream, bead.uid))
