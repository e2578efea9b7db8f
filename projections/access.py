"""How a service reaches its store: live, or frozen at a point in history."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.folding import P, View
from beadlog.eventstore.store import Store
from beadlog.projections.project.identity import Identity

if TYPE_CHECKING:
    from beadlog.eventstore.rewinding import Rewound
    from beadlog.eventstore.transaction import Transaction

T = TypeVar("T")


class Access(Protocol[P]):
    is_confirming: bool
    """Whether a write counts only once a remote has accepted it."""
    regained: list[bytes]
    """The subjects of claims that the remote accepted, though its reply was lost."""

    @property
    def identity(self) -> Identity: ...

    def now(self) -> int: ...

    def read(self, query: Callable[[View[P]], T]) -> T: ...

    def transact(self, decide: Callable[[Transaction[P]], T]) -> T: ...

    def transact_bulk(self, decide: Callable[[Transaction[P]], T]) -> T:
        """See `Store.transact_bulk`."""


class LiveAccess(Generic[P]):
    is_confirming = False

    def __init__(self, store: Store[P], identity: Identity) -> None:
        self.store = store
        self.identity = identity
        self.regained: list[bytes] = []

    def now(self) -> int:
        return self.store.surroundings.clock()

    def read(self, query: Callable[[View[P]], T]) -> T:
        return self.store.read(query)

    def transact(self, decide: Callable[[Transaction[P]], T]) -> T:
        return self.store.transact(self.identity.actor, decide)

    def transact_bulk(self, decide: Callable[[Transaction[P]], T]) -> T:
        if self.store.is_busy or self.is_confirming:
            return self.transact(decide)
        return self.store.transact_bulk(self.identity.actor, decide)


class UnconnectedAccess(LiveAccess[P]):
    """In server mode, until the layer that can reach the server has taken over."""

    def transact(self, decide: Callable[[Transaction[P]], T]) -> T:
        raise Refusal(
            "this workspace is in server mode, and is not connected to its server",
            hint="open it with beadlog.open",
        )

    transact_bulk = transact


class PastAccess(Generic[P]):
    is_confirming = False

    def __init__(self, state: View[P] | Rewound[P], time: int, identity: Identity) -> None:
        self._state = state
        self.identity = identity
        self.regained: list[bytes] = []
        self._time = time

    def now(self) -> int:
        return self._time

    def read(self, query: Callable[[View[P]], T]) -> T:
        return self._state.read(query)

    def transact(self, decide: Callable[[Transaction[P]], T]) -> T:
        raise Refusal("the past cannot be changed", hint="leave out --at to write")

    transact_bulk = transact
