"""A sparse index of a stream's logs: one row for each few hundred events."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View
from beadlog.eventstore.segments import place_of

BLOCK_BITS = 18
"""The events whose locations differ only in this many low bits make one block."""
PLAIN_SUBJECT_BYTES = 16


class Block(Struct, array_like=True, frozen=True, gc=False):
    location: int
    """Of its first event."""
    size: int
    plain: int
    """How many of its events have a bare uid as their subject."""
    earliest: int
    latest: int
    reach: int
    """The greatest location in the stream's other log that it names as a cause, or 0."""
    is_interior: bool
    """It lies wholly within one transaction, and names nothing outside that."""

    def joined(self, other: Block) -> Block:
        return Block(
            min(self.location, other.location),
            self.size + other.size,
            self.plain + other.plain,
            min(self.earliest, other.earliest),
            max(self.latest, other.latest),
            max(self.reach, other.reach),
            self.is_interior and other.is_interior,
        )


class Blocks:
    def __init__(self, view: View[Any], stream: str) -> None:
        self._table = view.tables.table(table_name(stream), Block)
        self._locations = view.locations[stream]
        self._noted: list[Block] = []
        self._links: list[tuple[int, bytes]] = []
        """Where an event is, and a cause of it that may be in the other log."""
        self._last = [b"", b""]

    def note(self, events: Iterable[Event]) -> None:
        """Take in events that have just been logged. It reads nothing, so it cannot fail."""
        number = first = size = plain = earliest = latest = 0
        last, is_interior = b"", True
        for event in events:
            header = event.header
            if event.location >> BLOCK_BITS != number:
                if size:
                    self._close(Block(first, size, plain, earliest, latest, 0, is_interior), last)
                first, size, plain, is_interior = event.location, 0, 0, True
                number, last = first >> BLOCK_BITS, self._last[place_of(first)[0]]
                earliest = latest = header.time
            elif header.time > latest:
                latest = header.time
            elif header.time < earliest:
                earliest = header.time
            size += 1
            plain += len(header.subject) == PLAIN_SUBJECT_BYTES
            if header.seen or header.previous != last:
                self._links += ((first, cause) for cause in event.causes)
            if header.ends_transaction or header.seen or not header.continues_transaction:
                is_interior = False
            last = event.hash
        if size:
            self._close(Block(first, size, plain, earliest, latest, 0, is_interior), last)

    def settle(self, *, has_more: bool = False) -> None:
        """Put what was noted in the table. If it `has_more`, a cause may be still to come."""
        for block in self._noted:
            stored = self._table.get(key := _key(block.location))
            self._table.put(key, stored.joined(block) if stored else block)
        awaited = []
        for location, cause in self._links:
            if (found := self._locations.get(cause)) is None:
                awaited.append((location, cause))
            elif place_of(found)[0] != place_of(location)[0]:
                stored = self._table.get(key := _key(location))
                if stored and found > stored.reach:
                    self._table.put(key, replace(stored, reach=found))
        self._noted, self._links = [], awaited if has_more else []

    def rows(self) -> list[Block]:
        """The own log's, and then the received log's."""
        self.settle()
        return [block for _, block in self._table.scan()]

    def forget_noted(self) -> None:
        self._noted, self._links, self._last = [], [], [b"", b""]

    def clear(self) -> None:
        """For a log that was rewritten."""
        self.forget_noted()
        for key in list(self._table.keys()):
            self._table.delete(key)

    def _close(self, block: Block, last: bytes) -> None:
        self._noted.append(block)
        self._last[place_of(block.location)[0]] = last


def table_name(stream: str) -> str:
    return f"{stream} blocks"


def _key(location: int) -> bytes:
    return (location >> BLOCK_BITS).to_bytes(8)
