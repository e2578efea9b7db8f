"""Which events come before which."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from heapq import heappop, heappush

from beadlog.eventstore.event import Event
from beadlog.eventstore.projection import Fact, Saw


def fold_order(event: Event | Fact) -> tuple[int, bytes]:
    return event.header.order, event.hash


class Ancestry:
    """Who saw whom among one subject's events.

    The events are laid on as few chains as their concurrency needs, and each gets a vector clock
    over those chains, so a long history costs no more per event than a short one.
    """

    def __init__(self) -> None:
        self.missing: set[bytes] = set()
        """Events that others rest on, and that had not come before those."""
        self._places: dict[bytes, tuple[int, int]] = {}
        self._clocks: dict[bytes, dict[int, int]] = {}
        self._lengths: list[int] = []

    def extend(self, history: Iterable[Event]) -> None:
        """Each event must come after those that it saw, as it does in fold order."""
        places, clocks, lengths = self._places, self._clocks, self._lengths
        for event in history:
            clock: dict[int, int] = {}
            for earlier in event.header.basis:
                if earlier not in clocks:
                    self.missing.add(earlier)
                    continue
                for chain, step in clocks[earlier].items():
                    if clock.get(chain, 0) < step:
                        clock[chain] = step
            chain = next((c for c, step in clock.items() if lengths[c] == step), len(lengths))
            if chain == len(lengths):
                lengths.append(0)
            lengths[chain] += 1
            clock[chain] = lengths[chain]
            places[event.hash], clocks[event.hash] = (chain, lengths[chain]), clock

    def saw(self, later: bytes, earlier: bytes) -> bool:
        if earlier not in self._places:
            return False
        chain, step = self._places[earlier]
        return self._clocks[later].get(chain, 0) >= step


def ancestry(history: Sequence[Event]) -> Saw:
    """Of a whole history, given in fold order."""
    known = Ancestry()
    known.extend(history)
    return known.saw


def seen_among(hashes: Iterable[bytes], find: Callable[[bytes], Event | None]) -> Saw:
    """Who saw whom among a few events of any subjects. It reads back to where their pasts meet."""
    bits = {event_hash: 1 << n for n, event_hash in enumerate(hashes)}
    everyone = (1 << len(bits)) - 1
    seen_by: dict[bytes, int] = {}
    newest_first: list[tuple[int, bytes]] = []
    queued: dict[bytes, Event] = {}
    disputed: set[bytes] = set()

    def reach(event_hash: bytes, witnesses: int) -> None:
        known = seen_by.get(event_hash, 0)
        if known | witnesses == known:
            return
        seen_by[event_hash] = known | witnesses
        if event_hash not in queued:
            if (event := find(event_hash)) is None:
                return
            queued[event_hash] = event
            heappush(newest_first, (-event.header.time, event_hash))
        (disputed.discard if known | witnesses == everyone else disputed.add)(event_hash)

    for event_hash, bit in bits.items():
        reach(event_hash, bit)
    # None of them lies behind an event that they all saw. Clocks only guide the search.
    while disputed:
        event = queued.pop(heappop(newest_first)[1])
        disputed.discard(event.hash)
        for cause in event.causes:
            reach(cause, seen_by[event.hash])
    return lambda later, earlier: bool(seen_by[earlier] & bits[later])


def past(
    hashes: Iterable[bytes],
    find: Callable[[bytes], Event | None],
    links: Callable[[Event], Iterable[bytes]] = lambda event: event.causes,
) -> dict[bytes, Event]:
    """The named events and all that they rest on, as far as `find` has them."""
    found: dict[bytes, Event] = {}
    waiting = list(hashes)
    while waiting:
        wanted = waiting.pop()
        if wanted not in found and (event := find(wanted)) is not None:
            found[wanted] = event
            waiting += links(event)
    return found


def past_hashes(hashes: Iterable[bytes], find: Callable[[bytes], Event | None]) -> set[bytes]:
    """As `past`, for more events than memory holds."""
    found: set[bytes] = set()
    waiting = list(hashes)
    while waiting:
        if (wanted := waiting.pop()) not in found and (event := find(wanted)) is not None:
            found.add(wanted)
            waiting += event.causes
    return found


def causes_first(events: Iterable[Event]) -> list[Event]:
    """The events in their `causal_order`."""
    from beadlog.eventstore.ordering import causal_order

    given = list(events)
    return [given[position] for position in causal_order(given)]
