"""Whether the name on an event is proved. Events and a roster go in, and nothing is stored."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from beadlog.eventstore.causality import past_hashes
from beadlog.eventstore.event import Body, Event, content_fault, signature_fault
from beadlog.projections.bookbag.events import PRINCIPAL, Decided, Judged
from beadlog.projections.tracker.vocabulary import is_same_actor

if TYPE_CHECKING:
    from beadlog.projections.trust.roster import Roster

Standing = Literal["proved", "unsigned", "signed", "wrong_key", "revoked", "damaged"]


class Proof(NamedTuple):
    standing: Standing
    """`signed` is all that can be said of a sound signature when there is no roster."""
    key: str = ""
    """Its fingerprint."""
    signer: str = ""
    """Whose key it is, by the roster."""
    roles: Sequence[str] = ()
    """Those of a name that is proved."""

    @property
    def is_proved(self) -> bool:
        return self.standing == "proved"

    @property
    def fields(self) -> dict[str, str]:
        """As the JSON of an event has it."""
        given = {"proof": self.standing, "signing_key": self.key, "signed_by": self.signer}
        return {name: value for name, value in given.items() if value}

    @property
    def in_words(self) -> str:
        return in_words(self.standing, self.signer)


UNSIGNED = Proof("unsigned")
_WORDS = {
    "wrong_key": "signed with a key that is not the actor's",
    "revoked": "signed with a revoked key",
    "damaged": "signed, but it or its signature is damaged",
}


def in_words(standing: str, signer: str = "") -> str:
    if standing == "wrong_key" and signer:
        return f"signed with {signer}'s key"
    return _WORDS.get(standing, standing)


def role_needed(body: Body) -> str:
    """The role that a bookbag event speaks in, if any."""
    if type(body) is Judged:
        return body.judge
    return PRINCIPAL if type(body) is Decided else ""


def proofs_of(
    stream: str,
    events: Sequence[Event],
    roster: Roster | None,
    doubted: Container[str] | None = None,
) -> dict[bytes, Proof]:
    """The standing of each event of a whole stream, by hash. For `doubted`, see `Prover`."""
    prover = Prover(stream, roster, lambda: events, doubted=doubted)
    return {event.hash: prover.proof(event) for event in events}


def proof_of_key(actor: str, key: bytes, roster: Roster | None) -> Proof:
    """What a sound signature by this key would say of this name, revocations aside."""
    from beadlog.eventstore.signatures import is_ed25519
    from beadlog.projections.trust.keys import fingerprint

    if not is_ed25519(key):
        return UNSIGNED  # A later release's kind of key, whose signature nothing here has checked.
    if roster is None:
        return Proof("signed", fingerprint(key))
    if (member := roster.members.get(key)) is None:
        return Proof("wrong_key", fingerprint(key))
    if not is_same_actor(member["name"], actor):
        return Proof("wrong_key", fingerprint(key), member["name"])
    return Proof("proved", fingerprint(key), member["name"], member["roles"])


class Prover:
    """For a few events of a stream. It asks for the rest only if an answer rests on them."""

    def __init__(
        self,
        stream: str,
        roster: Roster | None,
        whole_stream: Callable[[], Iterable[Event]],
        nearby: Iterable[Event] = (),
        doubted: Container[str] | None = None,
        find: Callable[[bytes], Event | None] | None = None,
    ) -> None:
        """`nearby` are events that are likely to end the transactions that are asked about.

        After a verification, only the signatures of its `doubted` events are checked again.
        With a way to `find` an event by its hash, the whole stream is never held in memory.
        """
        self._doubted = doubted
        self._proof_of_key = cache(partial(proof_of_key, roster=roster))
        self._stream = stream
        self._roster = roster
        self._whole_stream = whole_stream if find else lambda: self._all.values()
        self._read = whole_stream
        self._find = find or (lambda event_hash: self._all.get(event_hash))
        self._before_revocation: dict[bytes, list[set[bytes]]] = {}
        self.look_among(nearby)

    def look_among(self, nearby: Iterable[Event]) -> None:
        by_hash = {event.hash: event for event in nearby}
        self._nearby_ends = _ends(by_hash.values(), by_hash.get)

    def proof(self, event: Event) -> Proof:
        key = event.header.key
        if not key:
            return UNSIGNED
        end: Event | None = event
        if not event.header.ends_transaction:
            end = self._nearby_ends.get(event.hash) or self._all_ends.get(event.hash)
        if end is None:
            return UNSIGNED
        if self._is_damaged(event, end):
            return Proof("damaged")
        proof = self._proof_of_key(event.header.actor, key)
        if proof.is_proved and not all(end.hash in known for known in self._pasts(key)):
            return Proof("revoked", proof.key, proof.signer)
        return proof

    def _is_damaged(self, event: Event, end: Event) -> bool:
        """A signature covers the header, and the body only by way of the header's digest."""
        doubted = self._doubted
        if doubted is not None and not (doubted and _is_among(doubted, event, end)):
            return False
        return bool(content_fault(event) or signature_fault(self._stream, end))

    def _pasts(self, key: bytes) -> list[set[bytes]]:
        """What was known at each revocation of a key. Hashes decide, since a clock can lie."""
        if key not in self._before_revocation:
            revocations = self._roster.revoked_after(key, self._stream) if self._roster else []
            self._before_revocation[key] = [past_hashes(heads, self._find) for heads in revocations]
        return self._before_revocation[key]

    @cached_property
    def _all(self) -> dict[bytes, Event]:
        return {event.hash: event for event in self._read()}

    @cached_property
    def _all_ends(self) -> dict[bytes, Event]:
        return _ends(self._whole_stream(), self._find)


def _is_among(hashes: Container[str], *events: Event) -> bool:
    return any(event.hash.hex() in hashes for event in events)


def _ends(events: Iterable[Event], find: Callable[[bytes], Event | None]) -> dict[bytes, Event]:
    """The last event of each signed transaction, by the hashes of its others."""
    ends = {}
    for end in events:
        if end.must_be_signed:
            member = end
            # The flag is under the signature, so nobody can slip an event in at the start.
            while member.header.continues_transaction:
                earlier = find(member.header.previous)
                if earlier is None or earlier.header.key != end.header.key:
                    break
                if earlier.header.ends_transaction:
                    break
                ends[earlier.hash], member = end, earlier
    return ends
