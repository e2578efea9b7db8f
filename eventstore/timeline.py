"""A stream as it stood at one moment, read in any direction a block at a time, with no lock.

An event's place is its number in its log, from 0.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from heapq import merge
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

from beadlog.eventstore.blocks import Block
from beadlog.eventstore.checkpoint import CheckpointBroken
from beadlog.eventstore.errors import Damage, Failure
from beadlog.eventstore.event import Event, erased
from beadlog.eventstore.frames import BadFrame, decode_frames
from beadlog.eventstore.redactions import text_key
from beadlog.eventstore.segments import OWN, RECEIVED, place_of
from beadlog.eventstore.stream import rewound

if TYPE_CHECKING:
    from beadlog.eventstore.store import Store

LOGS = (OWN, RECEIVED)
_BLOCKS_KEPT = 8


class Repaired(Failure):
    def __init__(self, stream: str) -> None:
        super().__init__(f"the {stream} log was repaired while it was being read", hint="ask again")


class Cut(NamedTuple):
    """Some of a stream's events: their places in each log, in order."""

    own: Sequence[range] = ()
    received: Sequence[range] = ()

    @property
    def size(self) -> int:
        return sum(len(places) for log in self for places in log)

    def among(self, log: int, places: range) -> Iterator[range]:
        """Those of these places that it has."""
        ours = self[log]
        for number in range(bisect_right(ours, places.start, key=lambda r: r.stop), len(ours)):
            start, stop = max(places.start, ours[number].start), min(places.stop, ours[number].stop)
            if start >= stop:
                return
            yield range(start, stop)

    def __and__(self, other: Cut) -> Cut:
        return Cut(*([r for some in other[log] for r in self.among(log, some)] for log in LOGS))

    @classmethod
    def between(cls, starts: Sequence[int], stops: Sequence[int]) -> Cut:
        return cls(*([range(starts[log], stops[log])] for log in LOGS))


class Timeline:
    def __init__(self, store: Store[Any], stream: str) -> None:
        """Make it inside a read of the store. It can be used afterwards."""
        view = store.follower.view
        self.store, self.stream = store, stream
        self.head = store.follower.heads[stream]
        self.origin = rewound(self.head)
        """Places mean the same in two timelines only if this is equal."""
        self.sizes = [end.count for end in self.head]
        rows = store.follower.blocks[stream].rows()
        split = bisect_left(rows, RECEIVED, key=lambda block: place_of(block.location)[0])
        self.blocks: tuple[list[Block], list[Block]] = (rows[:split], rows[split:])
        self.starts = [[*accumulate((b.size for b in log), initial=0)] for log in self.blocks]
        """The place of each block's first event, and then the log's size."""
        if [starts[-1] for starts in self.starts] != self.sizes:
            raise CheckpointBroken("its index of the log leaves events out")
        self.tips = set(view.tips[stream].keys())
        self.redacted = frozenset(view.redactions[stream].keys())
        self.has_losses = any(view.lost[stream].scan())
        """Then an event may lie in a log after those that rest on it."""
        self._files = store.streams[stream]
        self.block = lru_cache(_BLOCKS_KEPT)(self._read_block)

    @classmethod
    def of(cls, store: Store[Any], stream: str) -> Timeline:
        return store.read(lambda view: cls(store, stream))

    @property
    def whole(self) -> Cut:
        return self.without(Cut())

    def renewed(self) -> Timeline:
        """The stream as it is now. That is cheap if nothing has happened."""
        store, stream = self.store, self.stream
        return store.read(
            lambda view: (
                self if store.follower.heads[stream] == self.head else Timeline(store, stream)
            )
        )

    def continues(self, earlier: Timeline) -> bool:
        """Whether the events of an earlier one are all still as they were."""
        return (self.origin, self.redacted) == (earlier.origin, earlier.redacted)

    def without(self, cut: Cut) -> Cut:
        def gaps(ranges: Sequence[range], size: int) -> list[range]:
            starts, stops = [0, *(r.stop for r in ranges)], [*(r.start for r in ranges), size]
            return [*filter(None, map(range, starts, stops))]

        return Cut(*map(gaps, cut, self.sizes))

    def read(self, log: int, places: range, *, backwards: bool = False) -> Iterator[Event]:
        starts = self.starts[log]
        numbers = range(bisect_right(starts, places.start) - 1, bisect_left(starts, places.stop))
        step = -1 if backwards else 1
        for number in numbers[::step] if places else ():
            wanted = slice(max(0, places.start - starts[number]), places.stop - starts[number])
            yield from self.block(log, number)[wanted][::step]

    def in_log(self, log: int, cut: Cut) -> Iterator[Event]:
        return (event for places in cut[log] for event in self.read(log, places))

    def events(self, cut: Cut) -> Iterable[Event]:
        """Interleaved by time, so that causes mostly come first."""
        return merge(*(self.in_log(log, cut) for log in LOGS), key=lambda e: e.header.time)

    def place_of(self, event: Event) -> tuple[int, int]:
        """The log and the place of an event that is in this timeline."""
        log = place_of(event.location)[0]
        number = bisect_right(self.blocks[log], event.location, key=lambda b: b.location) - 1
        within = bisect_left(self.block(log, number), event.location, key=lambda e: e.location)
        return log, self.starts[log][number] + within

    def event_at(self, location: int) -> Event:
        return self.as_shown(self._files.event_at(location))

    def as_shown(self, event: Event) -> Event:
        """A redaction reaches back over all of history, even before its bytes are overwritten."""
        return erased(event) if text_key(event) in self.redacted else event

    def _read_block(self, log: int, number: int) -> list[Event]:
        blocks, files, end = self.blocks[log], self._files.logs[log], self.head[log]
        location, size = blocks[number].location, blocks[number].size
        _, segment, offset = place_of(location)
        following = (end.segment, end.offset)
        if number + 1 < len(blocks):
            following = place_of(blocks[number + 1].location)[1:]
        data = files.content(segment, offset, following[1] if following[0] == segment else None)
        try:
            events = [event for event, _ in decode_frames(data, location)]
        except BadFrame as bad:
            raise Damage(files.path(segment), offset + bad.offset, bad.problem) from None
        if len(events) != size:
            problem = "the events from here on are not the ones that were acknowledged"
            raise Damage(files.path(segment), offset, problem)
        return [*map(self.as_shown, events)] if self.redacted else events
