"""Access to the tracker's store: a board to read, or a session in which to write."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Change
from beadlog.projections.access import Access
from beadlog.projections.tracker.board import Board, Locality
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.tracker.rules.authors import Author

if TYPE_CHECKING:
    from beadlog.eventstore.transaction import Transaction

T = TypeVar("T")


class Session:
    """One transaction. Its board shows what has been emitted so far."""

    def __init__(
        self, transaction: Transaction[TrackerState], owner: str, locality: Locality
    ) -> None:
        self.board = Board(transaction.view, transaction.now, locality)
        self.actor = transaction.actor
        self.author = Author(transaction.actor, owner, transaction.writer)
        self.random = transaction.random
        self.transaction = transaction

    def emit(self, changes: Iterable[Change]) -> bool:
        """Returns whether there was anything to emit."""
        if staged := list(changes):
            self.transaction.emit(staged)
            # A board remembers some answers, so the old one is out of date.
            self.board = Board(self.board.view, self.board.now, self.board.locality)
        return bool(staged)


class Outcomes(NamedTuple, Generic[T]):
    done: list[T]
    refused: list[tuple[str, Refusal]]


class Sessions:
    def __init__(self, access: Access[TrackerState], locality: Locality) -> None:
        self.access = access
        self.locality = locality

    def read(self, query: Callable[[Board], T]) -> T:
        """Run a query on one consistent state. It may be run again, so it must only compute."""
        return self.access.read(lambda view: query(Board(view, self.access.now(), self.locality)))

    def write(self, decide: Callable[[Session], T]) -> T:
        """Run `decide` as one transaction, which any tracker call made inside it joins."""
        owner = self.access.identity.owner
        return self.access.transact(lambda tx: decide(Session(tx, owner, self.locality)))

    def batch(self, calls: Callable[[], T]) -> T:
        """Make several calls one transaction: all are stored, with one fsync, or none."""
        return self.write(lambda session: calls())

    def each(self, references: Iterable[str], call: Callable[[str], T]) -> Outcomes[T]:
        """Apply what can be applied, as one transaction, and report the refusals."""
        wanted = list(references)

        def run() -> Outcomes[T]:
            outcomes: Outcomes[T] = Outcomes([], [])
            for reference in wanted:
                try:
                    outcomes.done.append(self.batch(lambda: call(reference)))  # noqa: B023
                except Refusal as refusal:
                    outcomes.refused.append((reference, refusal))
            return outcomes

        return self.batch(run)
