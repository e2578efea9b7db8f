"""A write to the bookbag in two steps, for a guest who has a key but no clone.

A proposal holds all that the write takes from the clock, chance and the stream. So the write can be
decided again, by every rule, when its signature comes, and is stored only if it has the same hash.
Nothing is kept in between. Each has a writer of its own, so that others' writes fork no chain.
"""

from collections.abc import Callable
from copy import copy
from itertools import count
from typing import Any, Generic, TypeVar

from blake3 import blake3
from msgspec import Struct

from beadlog.eventstore.errors import Failure, Refusal
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import P
from beadlog.eventstore.signatures import SIGNATURE_BYTES, Signer, is_ed25519, matches
from beadlog.eventstore.transaction import Transaction
from beadlog.eventstore.writer import WRITER_BYTES
from beadlog.projections.access import Access
from beadlog.projections.bookbag.service import Bookbag
from beadlog.projections.bookbag.state import BookbagState
from beadlog.projections.streams import BOOKBAG
from beadlog.projections.values.times import SECOND_US

T = TypeVar("T")
Decide = Callable[[Transaction[BookbagState]], T]

LIFE_S = 600
_CLOCKS_DIFFER_S = 60
_SEED_BYTES = 32


class Terms(Struct, frozen=True):
    key: bytes
    time: int
    seed: bytes
    seen: tuple[bytes, ...]


class Proposal(Struct, frozen=True):
    terms: Terms
    hash: bytes
    """Of the last event, which is what the guest signs."""

    def is_signed_by(self, signature: bytes) -> bool:
        key = self.terms.key
        return is_ed25519(key) and matches(BOOKBAG, self.hash, key, signature)


class Stale(Refusal):
    def __init__(self, why: str) -> None:
        super().__init__(
            f"the proposal is stale: {why}; nothing was written",
            hint="propose it again, and sign the new one",
            code="stale_proposal",
        )


def propose(
    bookbag: Bookbag, key: bytes, write: Callable[[Bookbag], object]
) -> tuple[Proposal | None, list[Event]]:
    """The events that `write` would store, unsigned. With none, there is nothing to sign."""

    def rehearse(transaction: Transaction[BookbagState], decide: Decide[T]) -> T:
        tips = tuple(transaction.view.tips[BOOKBAG].keys())
        terms = Terms(key, transaction.now, transaction.random(_SEED_BYTES), tips)
        _hand_over(transaction, terms, _Unsigning(key, bytes))
        decide(transaction)
        raise _Rehearsed(terms, transaction.finish().get(BOOKBAG, []))

    try:
        write(_by_way_of(bookbag, rehearse))
    except _Rehearsed as done:
        return Proposal(done.terms, done.events[-1].hash) if done.events else None, done.events
    raise AssertionError("every write to the bookbag is a transaction")


def store(
    bookbag: Bookbag, proposal: Proposal, signature: bytes, write: Callable[[Bookbag], T]
) -> T:
    """Make the `write` that was proposed, under its guest's signature."""
    terms = proposal.terms

    def repeat(transaction: Transaction[BookbagState], decide: Decide[T]) -> T:
        _refuse_unless_open(transaction, proposal)
        _hand_over(transaction, terms, Signer(terms.key, lambda _: signature[-SIGNATURE_BYTES:]))
        result = decide(transaction)
        try:
            if transaction.finish():
                return result
        except Refusal as refusal:
            if refusal.code != "signing":  # Otherwise the signature is of another hash.
                raise
        raise Stale("its record has changed since")

    return write(_by_way_of(bookbag, repeat))


def _refuse_unless_open(transaction: Transaction[BookbagState], proposal: Proposal) -> None:
    view, terms = transaction.view, proposal.terms
    if view.has(BOOKBAG, proposal.hash):
        raise Refusal("the proposal is stored already", hint="", code="already_stored")
    if not -_CLOCKS_DIFFER_S <= (transaction.now - terms.time) // SECOND_US < LIFE_S:
        raise Stale(f"it was not made in the last {LIFE_S // 60} minutes")
    if not all(view.has(BOOKBAG, event_hash) for event_hash in terms.seen):
        raise Stale("it rests on events that are not here")


def _hand_over(transaction: Transaction[BookbagState], terms: Terms, signer: Signer) -> None:
    """The writer is drawn from a hash, so that no guest can choose a clone's."""
    draws = count()

    def random(length: int) -> bytes:
        return blake3(next(draws).to_bytes(8) + terms.seed).digest(length)

    transaction.now, transaction.random = terms.time, random
    transaction.start_chain(random(WRITER_BYTES), terms.seen, {BOOKBAG: signer})


class _Unsigning(Signer):
    def signed(self, stream: str, event: Event) -> Event:
        return event


class _Rehearsed(Failure):
    """Takes the transaction back."""

    def __init__(self, terms: Terms, events: list[Event]) -> None:
        super().__init__("rehearsed")
        self.terms, self.events = terms, events


def _by_way_of(bookbag: Bookbag, around: Callable[..., object]) -> Bookbag:
    """The same bookbag, with each transaction decided by `around(transaction, decide)`."""
    guests = copy(bookbag)
    guests.access = _Around(bookbag.access, around)
    return guests


class _Around(Generic[P]):
    def __init__(self, access: Access[P], around: Callable[..., Any]) -> None:
        self._access, self._around = access, around

    def transact(self, decide: Callable[[Transaction[P]], T]) -> T:
        result: T = self._access.transact(lambda transaction: self._around(transaction, decide))
        return result

    def __getattr__(self, name: str) -> Any:
        return getattr(self._access, name)
