"""Any number of events, to be read more than once: the first few in memory, the rest on disk."""

from __future__ import annotations

import os
from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any

from msgspec.structs import astuple

from beadlog.eventstore import folding
from beadlog.eventstore.event import Event

if TYPE_CHECKING:
    from beadlog.eventstore.spool import Spool

_HELD_BYTES = 8 * 1024 * 1024


class Shelf:
    def __init__(self, folder: str | None = None) -> None:
        """`folder` is preferred to the one for temporary files, which may itself be in memory."""
        self._folder = folder
        self._spool: Spool | None = None
        self._held_events = self._held_bytes = 0

    def keep(self, events: Iterable[Event]) -> Sequence[Event]:
        """A plain list for as long as the shelf holds little."""
        held: list[Event] = []
        rest = iter(events)
        for event in rest:
            held.append(event)
            self._held_events += 1
            self._held_bytes += sum(map(len, astuple(event.parts)))
            if self._held_events > folding.CHUNK_EVENTS or self._held_bytes > _HELD_BYTES:
                return self._spooled(chain(held, rest))
        return held

    def _spooled(self, events: Iterable[Event]) -> Sequence[Event]:
        from beadlog.eventstore.spool import Spool

        if self._spool is None:
            is_usable = self._folder and os.access(self._folder, os.W_OK)
            self._spool = Spool(self._folder if is_usable else None)
        start = len(self._spool)
        self._spool.extend(Event(event.hash, event.header, event.parts) for event in events)
        return _Stretch(self._spool, start, len(self._spool))


def joined(parts: Iterable[Sequence[Event]]) -> Sequence[Event]:
    """One after another. What is on disk stays there."""
    given = [part for part in parts if part]
    if all(isinstance(part, list) for part in given):
        return list(chain.from_iterable(given))
    return given[0] if len(given) == 1 else _Joined(given)


def picked(events: Sequence[Event], positions: Sequence[int]) -> Sequence[Event]:
    """Those at these positions. What is on disk stays there."""
    return _Picked(events, positions)


class StoredEvents(Sequence[Event]):
    """Indexed and sliced as a list is, though each event is read only when it is asked for."""

    __slots__ = ()

    @abstractmethod
    def _at(self, number: int) -> Event: ...

    def __getitem__(self, index: int | slice) -> Any:
        wanted = range(len(self))[index]
        return list(map(self._at, wanted)) if isinstance(wanted, range) else self._at(wanted)


class _Stretch(StoredEvents):
    __slots__ = ("_spool", "_start", "_stop")  # A server has a batch for each write.

    def __init__(self, spool: Spool, start: int, stop: int) -> None:
        self._spool, self._start, self._stop = spool, start, stop

    def __iter__(self) -> Iterator[Event]:
        return self._spool.between(self._start, self._stop)

    def __len__(self) -> int:
        return self._stop - self._start

    def _at(self, number: int) -> Event:
        return self._spool._at(self._start + number)


class _Joined(StoredEvents):
    def __init__(self, parts: list[Sequence[Event]]) -> None:
        self._parts = parts
        self._starts = [0, *accumulate(map(len, parts))]

    def __iter__(self) -> Iterator[Event]:
        return chain.from_iterable(self._parts)

    def __len__(self) -> int:
        return self._starts[-1]

    def _at(self, number: int) -> Event:
        part = bisect_right(self._starts, number) - 1
        return self._parts[part][number - self._starts[part]]


class _Picked(StoredEvents):
    def __init__(self, events: Sequence[Event], positions: Sequence[int]) -> None:
        self._events, self._positions = events, positions

    def __iter__(self) -> Iterator[Event]:
        return map(self._events.__getitem__, self._positions)

    def __len__(self) -> int:
        return len(self._positions)

    def _at(self, number: int) -> Event:
        return self._events[self._positions[number]]
