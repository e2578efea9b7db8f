"""A stream's two logs interleaved again: an own event names the newest received ones as seen."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate, islice

from beadlog.eventstore.event import Event
from beadlog.eventstore.segments import OWN, RECEIVED, place_of
from beadlog.eventstore.timeline import Cut, Timeline

_LOOKED_UP_AT_ONCE = 200

Arrival = tuple[int, int, Event]
"""An event, after its log and its place."""


def arrivals(timeline: Timeline, cut: Cut) -> Iterator[Arrival]:
    own, received = (_placed(timeline, cut, log) for log in (OWN, RECEIVED))
    waiting = next(received, None)
    while some := [*islice(own, _LOOKED_UP_AT_ONCE)]:
        reaches = _reaches(timeline, [event for _, _, event in some])
        for arrival, reach in zip(some, reaches, strict=True):
            while waiting and waiting[2].location <= reach:
                yield waiting
                waiting = next(received, None)
            yield arrival
    if waiting:
        yield waiting
        yield from received


def latest_arrivals(timeline: Timeline) -> Iterator[tuple[int, Event]]:
    """The same order backwards, each event after its log. Not for a timeline with losses."""
    received = timeline.read(RECEIVED, range(timeline.sizes[RECEIVED]), backwards=True)
    before = [*accumulate((block.reach for block in timeline.blocks[OWN]), max, initial=0)]
    waiting = next(received, None)
    for number in reversed(range(len(timeline.blocks[OWN]))):
        events = timeline.block(OWN, number)
        reaches = [*accumulate(_reaches(timeline, events), max, initial=before[number])]
        for event in reversed(events):
            reach = reaches.pop()
            while waiting and waiting.location > reach:
                yield RECEIVED, waiting
                waiting = next(received, None)
            yield OWN, event
    while waiting:
        yield RECEIVED, waiting
        waiting = next(received, None)


def _placed(timeline: Timeline, cut: Cut, log: int) -> Iterator[Arrival]:
    for places in cut[log]:
        for place, event in zip(places, timeline.read(log, places), strict=True):
            yield log, place, event


def _reaches(timeline: Timeline, own: Sequence[Event]) -> list[int]:
    """For each event, the greatest location in the received log that it names as a cause, or 0."""
    if not timeline.sizes[RECEIVED]:
        return [0] * len(own)
    named = {cause for event in own for cause in event.causes} - {event.hash for event in own}
    found = timeline.store.read(
        lambda view: {cause: view.locations[timeline.stream].get(cause) or 0 for cause in named}
    )
    found = {cause: at for cause, at in found.items() if place_of(at)[0] == RECEIVED}
    return [max((found.get(cause, 0) for cause in event.causes), default=0) for event in own]
