"""What the bookbag asks of the project around it: its roster and its commits."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from collections.abc import Container, Iterable, Iterator, Sequence

    from beadlog.eventstore.folding import View
    from beadlog.eventstore.projection import Fact
    from beadlog.eventstore.store import Surroundings
    from beadlog.eventstore.transaction import Transaction
    from beadlog.projections.bookbag.model import Bag, Round
    from beadlog.projections.bookbag.state import BookbagState
    from beadlog.projections.project.commits import Commits


class Counted(NamedTuple):
    """A record, folded from the events that count."""

    bag: Bag
    round: Round
    doubts: Sequence[str] = ()
    """Why no acceptance can count, not even by override."""
    notes: Sequence[str] = ()
    """What was left out, and why."""
    has_roster: bool = False


class Witness(Protocol):
    """Knows signatures and the roster. With no roster, everything counts and all are admitted."""

    def proofs(self, view: View[BookbagState], bag: Bag) -> dict[str, dict[str, str]]:
        """What to say of each event of a record, by its hash in hex."""

    def counted(
        self,
        view: View[BookbagState],
        bag: Bag,
        staged: Container[bytes] = (),
        among: Sequence[Fact] | None = None,
    ) -> Counted:
        """`staged` are the events of a write under way, which are not signed yet.

        For a record as it once was, `among` are the facts that it was folded from.
        """

    def counted_all(self, view: View[BookbagState], bags: Iterable[Bag]) -> Iterator[Counted]:
        """As `counted`, for many records at less cost."""

    def admit(self, transaction: Transaction[BookbagState], role: str, bag: Bag | None) -> None:
        """Refuse a writer whose word in this role, on this record's submission, would not count."""


class Project(Protocol):
    @property
    def surroundings(self) -> Surroundings: ...

    @property
    def has_roster(self) -> bool: ...

    def witness(self) -> Witness: ...

    def commits(self) -> Commits: ...
