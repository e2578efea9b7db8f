"""How much work was open and ready over time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from beadlog.eventstore.causality import causes_first
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View, replay
from beadlog.eventstore.verify import advance
from beadlog.projections.streams import LOCAL, TRACKER
from beadlog.projections.tracker.board import Board, Locality
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.fold.model import Bead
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


def logged_work(events: Iterable[Event], locality: Locality) -> list[Sample]:
    """One replay of the tracker, counted at up to twice `SAMPLES` points."""
    ordered = causes_first(events)
    view, samples, start = _empty_view(), [], 0
    for end, time in _stops([event.header.time for event in ordered]):
        advance(view, TRACKER, ordered[start:end])
        samples.append(sample_of(Board(view, time, locality)))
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
        samples.append(sample_of(Board(view, time, Locality())))
        start = end
    return samples


def sample_of(board: Board) -> Sample:
    total, statuses = count_by(board, "status", Filter())
    closed = statuses.get(CLOSED, 0)
    return Sample(board.now, total - closed, ready_count(board), closed)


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
