"""Which of a stream's events had happened at some point, found by going back from its end."""

from __future__ import annotations

from beadlog.eventstore.event import Event
from beadlog.eventstore.segments import OWN
from beadlog.eventstore.spans import Span, newest_first
from beadlog.eventstore.timeline import LOGS, Cut, Timeline


def until(timeline: Timeline, time: int) -> Cut:
    """The events up to a time, and all that they rest on."""
    if all(block.earliest > time for log in timeline.blocks for block in log):
        return Cut()
    sieve = _Sieve()
    for _, span in newest_first(timeline, time):
        sieve.sift(span, span.places.stop if span.time <= time else span.places.start)
    return timeline.without(sieve.dropped)


def known_with(timeline: Timeline, event: Event) -> Cut:
    """An event, and all that its writer knew."""
    log, place = timeline.place_of(event)
    sieve, doubted = _Sieve(), set(timeline.tips)
    for _, span in newest_first(timeline):
        is_home = span.log == log and place in span.places
        sieve.sift(span, place + 1 if is_home else span.places.start)
        # All that is left lies behind the events that are doubted or needed.
        doubted.update(cause for each in span.outline.values() for cause in each.causes)
        doubted.difference_update(each.hash for each in span.outline.values())
        if doubted <= sieve.needed and not timeline.has_losses:
            break
    return timeline.without(sieve.dropped)


def before_last(timeline: Timeline, steps: int) -> tuple[Cut, int] | int:
    """All but the last transactions, and the time then. With too few, how many there are."""
    sieve, count = _Sieve(), 0
    for _, span in newest_first(timeline):
        if count == steps:
            return timeline.without(sieve.dropped), span.last.header.time
        sieve.sift(span, span.places.start)
        count += 1
    return count


def stamped(timeline: Timeline, time: int, writer: bytes | None) -> Cut:
    """Of a stream that is one log with gaps: the events up to a time, by one writer if given."""
    kept: list[range] = []
    for number, block in enumerate(timeline.blocks[OWN]):
        start = timeline.starts[OWN][number]
        if writer is None and block.latest <= time:
            kept.append(range(start, start + block.size))
        elif block.earliest <= time:
            kept += (
                range(place, place + 1)
                for place, event in enumerate(timeline.block(OWN, number), start)
                if event.header.time <= time and writer in (None, event.header.writer)
            )
    return Cut(_joined(kept))


class _Sieve:
    """Takes transactions newest first, and keeps the causes of whatever it keeps."""

    def __init__(self) -> None:
        self.needed: set[bytes] = set()
        self._dropped: tuple[list[range], list[range]] = ([], [])

    def sift(self, span: Span, stop: int) -> None:
        """Its events before the place `stop` are kept in any case."""
        for place, event in span.outline.items():
            if place < stop or event.hash in self.needed:
                stop = max(stop, place + 1)
                self.needed.discard(event.hash)
                self.needed.update(event.causes)
        dropped, places = self._dropped[span.log], range(stop, span.places.stop)
        if dropped and dropped[-1].start == places.stop:
            dropped[-1] = range(places.start, dropped[-1].stop)
        elif places:
            dropped.append(places)

    @property
    def dropped(self) -> Cut:
        return Cut(*(_joined(self._dropped[log]) for log in LOGS))


def _joined(ranges: list[range]) -> list[range]:
    joined: list[range] = []
    for places in sorted(ranges, key=lambda each: each.start):
        if joined and joined[-1].stop == places.start:
            joined[-1] = range(joined[-1].start, places.stop)
        else:
            joined.append(places)
    return joined
