"""Which events a writer had seen, answered without a replay."""

from collections.abc import Callable, Iterable
from functools import cached_property

from beadlog.eventstore.event import Event

_Clock = dict[int, int]
_STEP_BITS = 40
_STEP_MASK = (1 << _STEP_BITS) - 1


class Knowledge:
    """Vector clocks over one stream, on as few chains as its concurrency needs.

    Events between two merges form a run and share one clock, so an event costs one number. The
    stream is read at the first question.
    """

    def __init__(self, events: Iterable[Event], find: Callable[[bytes], Event | None]) -> None:
        """`find` gives the causes that come late among the `events`."""
        self._events = events
        self._find = find
        self._runs: list[tuple[int, _Clock]] = []
        self._lengths: list[int] = []

    def knew(self, later: bytes, earlier: bytes) -> bool:
        """Whether the second event is in the causal past of the first, and is not that event."""
        chain, step, clock = self._unpacked(self._places[later])
        other_chain, other_step, _ = self._unpacked(self._places[earlier])
        return (
            other_step < step if other_chain == chain else other_step <= clock.get(other_chain, 0)
        )

    def covers(self, heads: Iterable[bytes], earlier: bytes) -> bool:
        """Whether an event is one of these, or in the past of one that the stream has."""
        return any(h == earlier or (h in self._places and self.knew(h, earlier)) for h in heads)

    def place(self, event_hash: bytes) -> tuple[int, int]:
        """A chain, and a step along it. Each event of a chain knew those before it."""
        return self._unpacked(self._places[event_hash])[:2]

    @cached_property
    def _places(self) -> dict[bytes, int]:
        places: dict[bytes, int] = {}
        for next_logged in self._events:
            waiting = [next_logged]
            while waiting:
                event = waiting[-1]
                unplaced = (self._find(cause) for cause in event.causes if cause not in places)
                if event.hash in places:
                    waiting.pop()
                elif causes := [cause for cause in unplaced if cause]:
                    waiting += causes
                else:
                    places[event.hash] = self._new_place(waiting.pop(), places)
        return places

    def _new_place(self, event: Event, places: dict[bytes, int]) -> int:
        lengths, before = self._lengths, places.get(event.header.previous)
        if before and not event.header.seen:
            chain, step, _ = self._unpacked(before)
            if lengths[chain] == step:
                lengths[chain] += 1
                return before + 1
        clock = self._joined(filter(None, map(places.get, event.causes)))
        chain = next((c for c, step in clock.items() if lengths[c] == step), len(lengths))
        if chain == len(lengths):
            lengths.append(0)
        lengths[chain] += 1
        self._runs.append((chain, clock))
        return (len(self._runs) - 1) << _STEP_BITS | lengths[chain]

    def _joined(self, places: Iterable[int]) -> _Clock:
        joined: _Clock = {}
        for own_chain, own_step, clock in map(self._unpacked, places):
            for chain, step in ((own_chain, own_step), *clock.items()):
                if joined.get(chain, 0) < step:
                    joined[chain] = step
        return joined

    def _unpacked(self, place: int) -> tuple[int, int, _Clock]:
        chain, clock = self._runs[place >> _STEP_BITS]
        return chain, place & _STEP_MASK, clock


class Backlog:
    """Some events, handed out as the events of one chain come to know them."""

    def __init__(self, knowledge: Knowledge, hashes: Iterable[bytes]) -> None:
        self._knowledge = knowledge
        self._by_chain: dict[int, list[bytes]] = {}
        for event_hash in sorted(hashes, key=knowledge.place, reverse=True):
            self._by_chain.setdefault(knowledge.place(event_hash)[0], []).append(event_hash)

    def learnt_by(self, later: bytes) -> list[bytes]:
        """Those that this event knew, and that were not handed out before."""
        learnt = []
        for waiting in self._by_chain.values():
            while waiting and self._knowledge.knew(later, waiting[-1]):
                learnt.append(waiting.pop())
        return learnt
