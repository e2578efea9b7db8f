"""Which events a writer had seen, answered without a replay."""

from collections.abc import Iterable

from beadlog.eventstore.event import Event

_Clock = dict[int, int]


class Knowledge:
    """Vector clocks over one stream, on as few chains as its concurrency needs.

    Events between two merges share one clock, so a long history costs one small entry an event.
    """

    def __init__(self, events: Iterable[Event]) -> None:
        self._places: dict[bytes, tuple[int, int, _Clock]] = {}
        self._lengths: list[int] = []
        unplaced = {event.hash: event for event in events}
        for event_hash in list(unplaced):
            waiting = [event_hash]
            while waiting:
                if (event := unplaced.get(waiting[-1])) is None:
                    waiting.pop()
                elif causes := [cause for cause in event.causes if cause in unplaced]:
                    waiting += causes
                else:
                    self._place(unplaced.pop(waiting.pop()))

    def knew(self, later: bytes, earlier: bytes) -> bool:
        """Whether the second event is in the causal past of the first, and is not that event."""
        chain, step, clock = self._places[later]
        other_chain, other_step, _ = self._places[earlier]
        return (
            other_step < step if other_chain == chain else other_step <= clock.get(other_chain, 0)
        )

    def _place(self, event: Event) -> None:
        lengths, before = self._lengths, self._places.get(event.header.previous)
        if before and not event.header.seen and lengths[before[0]] == before[1]:
            chain, _, clock = before
        else:
            clock = self._joined(event.causes)
            chain = next((c for c, step in clock.items() if lengths[c] == step), len(lengths))
            if chain == len(lengths):
                lengths.append(0)
        lengths[chain] += 1
        self._places[event.hash] = (chain, lengths[chain], clock)

    def _joined(self, causes: Iterable[bytes]) -> _Clock:
        joined: _Clock = {}
        for own_chain, own_step, clock in filter(None, map(self._places.get, causes)):
            for chain, step in ((own_chain, own_step), *clock.items()):
                if joined.get(chain, 0) < step:
                    joined[chain] = step
        return joined
