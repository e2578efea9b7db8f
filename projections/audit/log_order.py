"""The order of `bd log`, read from either end in bounded memory."""

from collections.abc import Iterator, Mapping
from heapq import merge
from itertools import accumulate

from beadlog.eventstore.event import Event
from beadlog.eventstore.follower import if_long
from beadlog.eventstore.spans import newest_first
from beadlog.eventstore.timeline import Cut, Timeline
from beadlog.projections.streams import LOCAL


def forwards(timeline: Timeline, cut: Cut, after: float) -> Iterator[Event]:
    """One stream's events. Those before the first that is later than `after` may be left out."""
    if timeline.stream == LOCAL:
        yield from timeline.events(cut)
        return
    runs: list[tuple[int, range]] = []
    total = sum(block.size for log in timeline.blocks for block in log if block.latest > after)
    with if_long(timeline.store.surroundings.progress, "Ordering", total) as step:
        for _, (log, places, _) in newest_first(timeline, after):
            step(len(places))
            is_adjacent = runs and runs[-1][0] == log and runs[-1][1].start == places.stop
            runs.append((log, range(places.start, runs.pop()[1].stop) if is_adjacent else places))
    for log, places in reversed(runs):
        for kept in cut.among(log, places):
            yield from timeline.read(log, kept)


def backwards(
    extents: Mapping[str, tuple[Timeline, Cut]], after: float
) -> Iterator[tuple[str, Event]]:
    """The reverse of the streams' `forwards`, merged by time."""
    # Such a merge sorts the events by the latest time so far in their streams.
    runs = [_levelled(*extent, after) for extent in reversed([*extents.values()])]
    return (each[1:] for each in merge(*runs, key=lambda each: each[0], reverse=True))


def _levelled(timeline: Timeline, cut: Cut, after: float) -> Iterator[tuple[int, str, Event]]:
    stream = timeline.stream
    if stream == LOCAL:
        # It is one log, in which a purge may have cut transactions apart.
        events = list(timeline.events(cut))
        for level in reversed([*accumulate((event.header.time for event in events), max)]):
            yield level, stream, events.pop()
        return
    for level, (log, places, _) in newest_first(timeline, after):
        for kept in reversed([*cut.among(log, places)]):
            for event in timeline.read(log, kept, backwards=True):
                yield level, stream, event
