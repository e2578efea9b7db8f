"""Does live work rest on this bead? Everything that removes asks here."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import Edge
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import listing
from beadlog.projections.tracker.reports import Tie
from beadlog.projections.tracker.vocabulary import (
    BLOCKING_TYPES,
    CLOSED,
    HARD_BLOCKERS,
    PARENT_CHILD,
    PINNED,
    WAITS_FOR,
)

STRUCTURAL_TYPES = (*BLOCKING_TYPES, PARENT_CHILD)
"""The edges by which one bead needs another. The rest are only associations."""


class LiveWork:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._running: dict[bytes, Bead | None] = {}

    def is_live(self, bead: Bead) -> bool:
        return not bead.is_template and self._board.category(bead.status) != "done"

    def is_started(self, bead: Bead) -> bool:
        return self._board.category(bead.status) == "wip"

    def ties(self, bead: Bead) -> Iterator[Tie]:
        yield from self._own_ties(bead)
        for gate in self.gates_on(bead):
            yield Tie(bead, gate, f"the gate {gate.id} waits for it")
        for kind, uid in self._board.incoming(bead):
            if kind in STRUCTURAL_TYPES and self.is_live(other := self._board[uid]):
                if kind == PARENT_CHILD:
                    yield Tie(bead, other, f"its child {other.id} is {other.status}")
                elif bead.is_live or kind not in HARD_BLOCKERS:
                    yield Tie(bead, other, f"{other.id} waits for it")
        for parent in self._board.parents(bead):
            for waiter in filter(self.is_live, self._board.dependents(parent, WAITS_FOR)):
                yield Tie(bead, waiter, f"{waiter.id} waits for the children of {parent.id}")
        if running := self._running_above(bead):
            yield Tie(bead, running, f"it is a step of {running.id}, which is {running.status}")

    def needs_edge(self, bead: Bead, edge: Edge) -> bool:
        """Whether an edge to an absent bead would order live work, were that bead to arrive."""
        return edge.type in STRUCTURAL_TYPES and self.is_live(bead)

    def gates_on(self, bead: Bead) -> list[Bead]:
        """The open gates that wait for a bead, which may be a deleted one, to close."""
        return [gate for id in (bead.id, *bead.former_ids) for gate in self._gates.get(id, ())]

    def held(
        self,
        candidates: Iterable[Bead],
        going: Collection[bytes],
        counts: Callable[[Tie], bool] = lambda tie: True,
    ) -> dict[bytes, Tie]:
        """The candidates that must stay if all of `going` is to go, each with one reason.

        One stays for a tie that `counts`, or because another that stays rests on it.
        """
        found: list[Tie] = []
        by_holder = defaultdict[bytes, list[Tie]](list)
        for tie in (tie for bead in candidates for tie in self.ties(bead)):
            if tie.holder and tie.holder.uid in going:
                by_holder[tie.holder.uid].append(tie)
            elif counts(tie):
                found.append(tie)
        held: dict[bytes, Tie] = {}
        for tie in found:
            held.setdefault(tie.bead.uid, tie)
            found += by_holder.pop(tie.bead.uid, ())
        return held

    def _own_ties(self, bead: Bead) -> Iterator[Tie]:
        if self.is_started(bead):
            holder = f" with {bead.assignee}" if bead.assignee else ""
            yield Tie(bead, None, f"it is {bead.status}{holder}", bead.assignee)
        if bead.pinned or bead.status == PINNED:
            yield Tie(bead, None, "it is pinned")
        for label in bead.labels if bead.status == CLOSED else ():
            if label.startswith("provides:"):
                yield Tie(bead, None, f"other projects rely on its label {label}")

    def _running_above(self, bead: Bead) -> Bead | None:
        """An unfinished molecule, or a started issue, that a bead is part of."""
        known, path = self._running, [bead]
        known.setdefault(bead.uid, None)
        # Each answer is kept, so that a deep tree is climbed once and a circle ends.
        while path:
            parents = self._board.parents(path[-1])
            if unasked := next((each for each in parents if each.uid not in known), None):
                known[unasked.uid] = None
                path.append(unasked)
            else:
                found = (each if self._is_running(each) else known[each.uid] for each in parents)
                known[path.pop().uid] = next(filter(None, found), None)
        return known[bead.uid]

    def _is_running(self, bead: Bead) -> bool:
        is_molecule = bead.issue_type == "molecule" or bead.ephemeral
        return self.is_started(bead) or (is_molecule and self.is_live(bead))

    @cached_property
    def _gates(self) -> dict[str, list[Bead]]:
        gates = defaultdict[str, list[Bead]](list)
        wanted = Filter(issue_type="gate", include_ephemeral=True)
        for gate in listing.listed(self._board, wanted):
            if gate.await_type == "bead":
                gates[gate.await_id.rpartition(":")[2]].append(gate)
        return gates
