"""Events by hash, for work that looks all over a history. Only the hashes are in memory."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import chunks
from beadlog.eventstore.shelf import picked
from beadlog.eventstore.spool import Spool


class Catalogue(Mapping[bytes, Event]):
    """As in a dictionary, a later copy of an event takes the place of an earlier one."""

    def __init__(self, spool: Spool, events: Iterable[Event] = ()) -> None:
        """Several may share a spool."""
        self.spool = spool
        self.numbers: dict[bytes, int] = {}
        """Where each event is in the spool."""
        self.add(events)

    def add(self, events: Iterable[Event]) -> None:
        for chunk in chunks(Event(each.hash, each.header, each.parts) for each in events):
            start = len(self.spool)
            self.spool.extend(chunk)
            self.numbers.update((event.hash, n) for n, event in enumerate(chunk, start))

    def without(self, hashes: Container[bytes]) -> Catalogue:
        rest = Catalogue(self.spool)
        rest.numbers = {each: n for each, n in self.numbers.items() if each not in hashes}
        return rest

    def listed(self) -> Sequence[Event]:
        return picked(self.spool, list(self.numbers.values()))

    def __getitem__(self, event_hash: bytes) -> Event:
        event: Event = self.spool[self.numbers[event_hash]]
        return event

    def __contains__(self, event_hash: object) -> bool:
        return event_hash in self.numbers

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.numbers)

    def __len__(self) -> int:
        return len(self.numbers)
