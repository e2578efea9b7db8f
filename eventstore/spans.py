"""The order of `causes_first`, found from its end, so that the newest events cost only themselves.

That order takes every transaction that is later than some time, and all that rests on those, after
all others. So they can be put in order alone, and then the next older ones.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate
from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from beadlog.eventstore.causality import causes_first
from beadlog.eventstore.event import Event
from beadlog.eventstore.timeline import LOGS, Timeline

_MOST_BLOCKS_A_STEP = 8
_EVENTS_A_BLOCK = 200


class Span(NamedTuple):
    """A transaction, where it lies in a log."""

    log: int
    places: range
    outline: dict[int, Event]
    """By place, the last first. A long one's middle is left out, and its chain closed up."""

    @property
    def time(self) -> int:
        return self.outline[self.places[0]].header.time

    @property
    def last(self) -> Event:
        return self.outline[self.places[-1]]


def newest_first(timeline: Timeline, after: float = -inf) -> Iterator[tuple[int, Span]]:
    """Each transaction with the latest time of it and all before it, while that is `after`."""
    unread = [_spans_backwards(timeline, log) for log in LOGS]
    read_from, floors = list(timeline.sizes), _Floors(timeline)
    times = sorted({b.latest for log in timeline.blocks for b in log if b.latest > after})
    held: list[Span] = []
    step = 1
    while times:
        del times[0 if timeline.has_losses else -step :]
        time = times[-1] if times else after
        for log, floor in enumerate(floors.of(time)):
            while read_from[log] > floor:
                held.append(next(unread[log]))
                read_from[log] = held[-1].places.start
        held = _in_order(held)
        levels = [*accumulate((span.time for span in held), max)]
        while held and levels[-1] > time:
            yield levels.pop(), held.pop()
        # What is left over gets sorted again, so steps must not be small beside it.
        step = max(min(2 * step, _MOST_BLOCKS_A_STEP), len(held) // _EVENTS_A_BLOCK)


class _Floors:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._latest = [[*accumulate((b.latest for b in log), max)] for log in timeline.blocks]
        self._reach = [[*accumulate((b.reach for b in log), max)] for log in timeline.blocks]

    def of(self, time: float) -> list[int]:
        """For each log, a place before which nothing is later than `time` or rests on what is."""
        timeline = self._timeline
        if timeline.has_losses:
            return [0, 0]
        floors = list(timeline.sizes)
        for log, other in (LOGS, LOGS[::-1]):
            if (number := bisect_right(self._latest[log], time)) < len(self._latest[log]):
                placed = enumerate(timeline.block(log, number), timeline.starts[log][number])
                place, first = next(each for each in placed if each[1].header.time > time)
                answering = bisect_left(self._reach[other], first.location)
                floors[log] = min(floors[log], place)
                floors[other] = min(floors[other], timeline.starts[other][answering])
        return floors


def _in_order(spans: list[Span]) -> list[Span]:
    by_end = {span.last.hash: span for span in spans}
    ordered = causes_first(event for span in spans for event in span.outline.values())
    return [by_end[event.hash] for event in ordered if event.header.ends_transaction]


def _spans_backwards(timeline: Timeline, log: int) -> Iterator[Span]:
    outline: dict[int, Event] = {}
    start = stop = timeline.sizes[log]
    for number in reversed(range(len(timeline.blocks[log]))):
        if timeline.blocks[log][number].is_interior and not timeline.has_losses:
            continue
        placed = enumerate(timeline.block(log, number), timeline.starts[log][number])
        for place, event in reversed([*placed]):
            if place + 1 < start:
                header = replace(outline[start].header, previous=event.hash)
                outline[start] = replace(outline[start], header=header)
            elif event.header.ends_transaction and outline:
                yield Span(log, range(start, stop), outline)
                outline, stop = {}, start
            outline[place], start = event, place
    if outline:
        yield Span(log, range(start, stop), outline)
