"""Access to the tracker's store: a board to read, or a session in which to write."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from beadlog.eventstore.errors import Failure, Refusal
from beadlog.eventstore.event import Change
from beadlog.projections.access import Access
from beadlog.projections.outside import Outside, Questions
from beadlog.projections.tracker.board import Board, Locality
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.tracker.rules.authors import Author
from beadlog.projections.tracker.vocabulary import NEEDS_CONFIRMATION
from beadlog.projections.values.arguments import listed

if TYPE_CHECKING:
    from beadlog.eventstore.transaction import Transaction

T = TypeVar("T")


class _Write(Questions):
    """What the calls of one transaction share. It may be decided several times."""

    def __init__(self, access: Access[TrackerState], locality: Locality) -> None:
        super().__init__()
        self.owner = access.identity.owner
        is_confirming = access.is_confirming or locality.is_confirming
        self.locality = replace(
            locality, config=cache(locality.config), is_confirming=is_confirming
        )
        self.warnings: list[str] = []
        self.regained: list[bytes] = []
        self.needs_remote = False
        self.changes = 0


class _TakenBack(Failure):
    """Unwinds a transaction that is to be decided again, or was only rehearsed."""


class Session:
    """One transaction. Its board shows what has been emitted so far."""

    def __init__(self, transaction: Transaction[TrackerState], write: _Write) -> None:
        self.board = Board(transaction.view, transaction.now, write.locality, write.warnings.append)
        self._write = write
        self.actor = transaction.actor
        self.author = Author(transaction.actor, write.owner, transaction.writer)
        self.random = transaction.random
        self.transaction = transaction
        self.warnings = write.warnings
        """Given to the user, each once, if the transaction goes through."""
        self.regained = write.regained
        """Beads whose claim the remote accepted, though its reply was lost."""

    def emit(self, changes: Iterable[Change]) -> bool:
        """Returns whether there was anything to emit."""
        if staged := list(changes):
            self.transaction.emit(staged)
            self._write.changes += len(staged)
            # A board remembers some answers, so the old one is out of date.
            old = self.board
            self.board = Board(old.view, old.now, old.locality, old.warn)
        return bool(staged)

    def outcome(self, calls: Callable[[], T]) -> Outcome[T]:
        before = self._write.changes
        return Outcome(calls(), self._write.changes > before)

    @contextmanager
    def warning_of(self, place: str) -> Iterator[None]:
        """Say what the block's warnings are about."""
        known = len(self.warnings)
        yield
        self.warnings[known:] = [f"{place}: {warning}" for warning in self.warnings[known:]]


class Outcome(NamedTuple, Generic[T]):
    value: T
    changed: bool
    """False if all was as asked already, so that nothing was stored."""


class Outcomes(NamedTuple, Generic[T]):
    done: list[T]
    refused: list[tuple[str, Refusal]]


class Sessions:
    def __init__(
        self,
        access: Access[TrackerState],
        locality: Locality,
        outside: Outside | None = None,
        confirming: Callable[[], Access[TrackerState]] | None = None,
    ) -> None:
        """A write that needs the remote's consent goes through `confirming`, or is refused."""
        self.access = access
        self.locality = locality
        self._outside = outside or Outside()
        self._confirming = confirming

    def read(self, query: Callable[[Board], T]) -> T:
        """Run a query on one consistent state. It may be run again, so it must only compute."""
        warnings: list[str] = []
        answer = self.access.read(
            lambda view: query(Board(view, self.access.now(), self.locality, warnings.append))
        )
        if isinstance(write := self._outside.questions, _Write):
            write.warnings += warnings
        else:
            for warning in dict.fromkeys(warnings):
                self._outside.warn(warning)
        return answer

    def heads(self) -> list[bytes]:
        """The hashes of the newest events, which change with every write."""
        return self.read(lambda b: [head for t in b.view.tips.values() for head, _ in t.scan()])

    @property
    def is_writing(self) -> bool:
        """Whether this thread is within a transaction."""
        return isinstance(self._outside.questions, _Write)

    def write(self, decide: Callable[[Session], T]) -> T:
        """Run `decide` as one transaction, which any tracker call made inside it joins."""
        if isinstance(write := self._outside.questions, _Write):
            return self.access.transact(lambda transaction: _part(transaction, write, decide))
        return self._transact(self.access, decide)

    def write_bulk(self, decide: Callable[[Session], T]) -> T:
        """As `write`, on a snapshot: what others write meanwhile merges as another clone's work."""
        if self.is_writing:
            return self.write(decide)
        return self._transact(self.access, decide, is_bulk=True)

    def batch(self, calls: Callable[[], T]) -> T:
        """Make several calls one transaction: all are stored, with one fsync, or none."""
        return self.write(lambda session: calls())

    def outcome(self, calls: Callable[[], T]) -> Outcome[T]:
        """As `batch`, and say too whether the calls changed anything."""
        return self.write(lambda session: session.outcome(calls))

    def rehearse(self, calls: Callable[[], T]) -> T:
        """What some calls would give or refuse. Nothing that they write is kept."""
        results: list[T] = []

        def run() -> None:
            results.append(calls())
            raise _TakenBack("rehearsed")

        def take_back() -> T:
            with suppress(_TakenBack):
                self.batch(run)
            return results[-1]

        return self.batch(take_back)

    def each(self, references: Iterable[str], call: Callable[[str], T]) -> Outcomes[T]:
        """Apply what can be applied, as one transaction, and report the refusals."""
        wanted = listed(references)

        def run(session: Session) -> Outcomes[T]:
            if len(wanted) > 1:
                session.board.refuse_stray_words(wanted)
            outcomes: Outcomes[T] = Outcomes([], [])
            for reference in wanted:
                try:
                    outcomes.done.append(self.batch(lambda: call(reference)))  # noqa: B023
                except Refusal as refusal:
                    outcomes.refused.append((reference, refusal))
            return outcomes

        return self.write(run)

    def _transact(
        self, access: Access[TrackerState], decide: Callable[[Session], T], *, is_bulk: bool = False
    ) -> T:
        write = _Write(access, self.locality)

        def take_back_if_undecided() -> None:
            if write.unanswered or (write.needs_remote and self._confirming):
                raise _TakenBack("undecided")

        def attempt(transaction: Transaction[TrackerState]) -> T:
            write.warnings.clear()
            write.regained[:] = access.regained
            self._outside.questions = write
            try:
                result = _part(transaction, write, decide)
            except Exception:
                take_back_if_undecided()  # It may have come of a wrong guess.
                raise
            finally:
                self._outside.questions = None
            take_back_if_undecided()
            return result

        while True:
            try:
                result = access.transact_bulk(attempt) if is_bulk else access.transact(attempt)
                break
            except _TakenBack:
                pass
            if write.needs_remote and self._confirming:
                return self._transact(self._confirming(), decide)
            write.ask_all()
        access.regained[:] = write.regained
        for warning in dict.fromkeys(write.warnings):
            self._outside.warn(warning)
        return result


def _part(
    transaction: Transaction[TrackerState], write: _Write, decide: Callable[[Session], T]
) -> T:
    """One call of a transaction. Its caller may catch its refusal and go on."""
    warnings_before, changes_before = len(write.warnings), write.changes
    try:
        return decide(Session(transaction, write))
    except Refusal as refusal:
        del write.warnings[warnings_before:]
        write.changes = changes_before
        write.needs_remote |= refusal.code == NEEDS_CONFIRMATION
        raise
    except _TakenBack:
        write.changes = changes_before
        raise
