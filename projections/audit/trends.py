"""How much work was open and ready over time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import CHUNK_EVENTS
from beadlog.eventstore.follower import Progress
from beadlog.eventstore.progress import reported
from beadlog.eventstore.scratch import scratch_view
from beadlog.eventstore.store import Store
from beadlog.projections.streams import LOCAL, TRACKER
from beadlog.projections.tracker.board import Board, Locality
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.tracker.queries.ready import ready_count
from beadlog.projections.tracker.queries.statistics import count_by
from beadlog.projections.tracker.vocabulary import CLOSED, OPEN

SAMPLES = 160


class Sample(NamedTuple):
    time: int
    open: int
    """Not closed: this includes the ready, the blocked, the deferred and those in progress."""
    ready: int
    closed: int


def logged_work(
    ordered: Iterator[Event], times: Sequence[int], present: Board, store: Store[TrackerState]
) -> list[Sample]:
    """One replay of the tracker, counted at up to twice `SAMPLES` points, and then the present."""
    samples, start = [], 0
    with scratch_view(
        TrackerState, store.streams, lambda s, at: store.streams[s].event_at(at)
    ) as view:
        for end, time in _stops(times):
            view.tables.relieve()
            view.absorb(TRACKER, islice(ordered, end - start))
            samples.append(sample_of(Board(view, time, present.locality)))
            start = end
    next(ordered, None)  # Its report of progress ends only with it.
    return [*samples, sample_of(present)]


def imported_work(
    present: Board, uids: Iterable[bytes], until: int, progress: Progress
) -> list[Sample]:
    """An estimate of the time before the log, from the dates in imported records.

    It knows when each issue was created and closed, but not when it was claimed or deferred.
    """
    moments: list[tuple[int, bytes, bool]] = []
    for bead in map(present.get, uids):
        if bead and bead.imported_at is not None and 0 < bead.created_at < until:
            moments.append((bead.created_at, bead.uid, False))
            ended = bead.closed_at if bead.closed_at is not None else bead.updated_at
            if bead.status != OPEN and ended < until:
                moments.append((max(ended, bead.created_at), bead.uid, True))
    moments.sort()
    stops, samples = dict(_stops([time for time, _, _ in moments])), []
    with scratch_view(TrackerState, (TRACKER, LOCAL), None) as view:
        passing = reported(progress, "Counting imported work", moments, len(moments))
        for count, (_, uid, has_ended) in enumerate(passing, 1):
            bead = replace(present[uid], description="", notes="", comments=())
            then = bead if has_ended else replace(bead, status=OPEN, defer_until=None)
            view.projection.save(TRACKER, uid, then)
            if count in stops or not count % CHUNK_EVENTS:
                view.projection.settle()
                view.tables.relieve()
            if count in stops:
                samples.append(sample_of(Board(view, stops[count], Locality())))
    return samples


def sample_of(board: Board) -> Sample:
    total, statuses = count_by(board, "status", Filter())
    closed = statuses.get(CLOSED, 0)
    return Sample(board.now, total - closed, ready_count(board), closed)


def _stops(times: Sequence[int]) -> Iterator[tuple[int, int]]:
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
