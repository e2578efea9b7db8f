"""How much work was open and ready over time, and when each clone was active."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from beadlog.eventstore.causality import causes_first
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View, replay
from beadlog.eventstore.verify import advance
from beadlog.projections.streams import LOCAL, TRACKER
from beadlog.projections.tracker.board import Board, Locality
from beadlog.projections.tracker.fold.indexes import LISTED, STATUS_COUNT
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.tracker.queries.ready import ready_count
from beadlog.projections.tracker.vocabulary import CLOSED, OPEN

SAMPLES = 160
BINS = 96


class Sample(NamedTuple):
    time: int
    open: int
    """Not closed: this includes the ready, the blocked, the deferred and those in progress."""
    ready: int
    closed: int


def logged_work(events: Iterable[Event]) -> list[Sample]:
    """One replay of the tracker, counted at up to twice `SAMPLES` points."""
    ordered = causes_first(events)
    view, samples, start = _empty_view(), [], 0
    for end, time in _stops([event.header.time for event in ordered]):
        advance(view, TRACKER, ordered[start:end])
        samples.append(_count(view, time))
        start = end
    return samples


def imported_work(beads: Iterable[Bead], until: int) -> list[Sample]:
    """An estimate of the time before the log, from the dates in imported records.

    It knows when each issue was created and closed, but not when it was claimed or deferred.
    """
    moments: list[tuple[int, Bead]] = []
    for bead in beads:
        if bead.imported_at is not None and not bead.is_deleted and 0 < bead.created_at < until:
            moments.append((bead.created_at, replace(bead, status=OPEN, defer_until=None)))
            ended = bead.closed_at if bead.closed_at is not None else bead.updated_at
            if bead.status != OPEN and ended < until:
                moments.append((max(ended, bead.created_at), bead))
    moments.sort(key=lambda moment: moment[0])
    view, samples, start = _empty_view(), [], 0
    for end, time in _stops([time for time, _ in moments]):
        for _, bead in moments[start:end]:
            view.projection.save(TRACKER, bead.uid, bead)
        view.projection.settle()
        samples.append(_count(view, time))
        start = end
    return samples


def activity(streams: dict[str, list[Event]]) -> dict[str, Any]:
    """For each clone, the busiest first: its actors, and its events in `BINS` spans of time."""
    times = [event.header.time for events in streams.values() for event in events]
    start, end = min(times, default=0), max(times, default=0)
    bins: dict[bytes, dict[str, Counter[int]]] = defaultdict(
        lambda: {s: Counter() for s in streams}
    )
    actors: dict[bytes, Counter[str]] = defaultdict(Counter)
    for stream, events in streams.items():
        for header in (event.header for event in events):
            bins[header.writer][stream][(header.time - start) * BINS // (end - start + 1)] += 1
            actors[header.writer][header.actor] += 1
    clones = [
        {
            "writer": writer.hex()[:8],
            "actors": [actor for actor, _ in actors[writer].most_common()],
            "events": actors[writer].total(),
            **{stream: sorted(counts.items()) for stream, counts in bins[writer].items()},
        }
        for writer in sorted(actors, key=lambda writer: (-actors[writer].total(), writer))
    ]
    return {"start": start, "end": end, "bins": BINS, "clones": clones}


def _stops(times: list[int]) -> Iterator[tuple[int, int]]:
    """How many items to take, and the time then. Spread by count as well, for a wrong clock."""
    span = max(times, default=0) - min(times, default=0)
    taken, then, latest = 0, None, min(times, default=0)
    for end, time in enumerate(times, 1):
        latest = max(latest, time)
        if end < len(times) and times[end] == time:
            continue  # One command's events have one time.
        following = max(latest, times[end]) if end < len(times) else latest
        is_due = then is None or (following - then) * SAMPLES > span
        if is_due or end == len(times) or (end - taken) * SAMPLES >= len(times):
            yield end, latest
            taken, then = end, following


def _empty_view() -> View[TrackerState]:
    return replay(TrackerState, {TRACKER: (), LOCAL: ()})


def _count(view: View[TrackerState], time: int) -> Sample:
    board = Board(view, time, Locality())
    counts = board.counts(STATUS_COUNT + LISTED)
    closed = counts.get(CLOSED.encode(), 0)
    return Sample(time, sum(counts.values()) - closed, ready_count(board), closed)
