"""`ready` and `blocked`, read from the frontier."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import merge
from itertools import chain, takewhile

from beadlog.eventstore.errors import Refusal
from beadlog.projections.times import HOUR_US
from beadlog.projections.tracker import frontier
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.filters import Filter, tests_of
from beadlog.projections.tracker.indexes import time_key
from beadlog.projections.tracker.model import Bead
from beadlog.projections.tracker.vocabulary import BLOCKING_TYPES, WAITS_FOR

READY_SORTS = ("priority", "oldest", "hybrid")
_RECENT_US = 48 * HOUR_US
_SLEEP_BYTES = len(frontier.SLEEPING + time_key(0))


def ready(board: Board, wanted: Filter, sort: str = "priority") -> Iterator[Bead]:
    """Ready beads in order. Only as many are read as are taken."""
    if sort not in READY_SORTS:
        raise Refusal(f"invalid sort policy {sort!r}", hint=f"use one of: {', '.join(READY_SORTS)}")
    tests = tests_of(wanted, board.now)
    tests.append(lambda bead: board.category(bead.status) == "active")
    if wanted.no_parent:
        tests.append(lambda bead: not board.parents(bead))
    uids = (place[-UID_BYTES:] for place in _places(board, wanted, sort))
    if wanted.parent:
        under = {bead.uid for bead in board.descendants(board.find(wanted.parent))}
        uids = (uid for uid in uids if uid in under)
    beads = (board[uid] for uid in uids if uid not in board.externally_blocked)
    return (bead for bead in beads if all(test(bead) for test in tests))


def ready_count(board: Board) -> int:
    """How many beads a plain `ready` gives, without reading the ordinary ones."""
    lanes = board.counts(frontier.LANE_COUNT)
    if board.externally_blocked or any(lane & frontier.CUSTOM_STATUS for lane in _lanes(board)):
        return sum(1 for _ in ready(board, Filter()))
    awake = [key for key in _woken(board, include_deferred=False) if key[0] <= frontier.ASSIGNED]
    return len(awake) + sum(lanes.get(bytes([lane]), 0) for lane in (0, frontier.ASSIGNED))


def blocked(board: Board, wanted: Filter) -> list[Bead]:
    from beadlog.projections.tracker.listing import list_order

    if wanted.parent:
        beads = [b for b in board.descendants(board.find(wanted.parent)) if board.is_blocked(b)]
    else:
        uids = board.externally_blocked.union(board.state.frontier.blocked.keys())
        beads = [board[uid] for uid in uids]
    tests = tests_of(wanted, board.now)
    return sorted((bead for bead in beads if all(test(bead) for test in tests)), key=list_order)


def blocked_by(board: Board, bead: Bead) -> list[str]:
    """The ids of a blocked bead's own blockers or, if it has none, of its blocked parents."""
    waited_on = [
        target.id
        for edge, target in board.edges(bead)
        if target and edge.type == WAITS_FOR and target.is_live
    ]
    if direct := board.direct_blockers(bead):
        return list(dict.fromkeys(direct + waited_on))
    return [parent.id for parent in board.parents(bead) if board.is_blocked(parent)]


def freed_by(board: Board, closed: Bead) -> list[Bead]:
    """The dependents of a closed bead that nothing blocks any more."""
    uids = dict.fromkeys(uid for kind, uid in board.incoming(closed) if kind in BLOCKING_TYPES)
    return [bead for uid in uids if (bead := board[uid]).is_live and not board.is_blocked(bead)]


def _lanes(board: Board, wanted: Filter | None = None) -> list[int]:
    wanted = wanted or Filter()
    allowed = (
        frontier.ASSIGNED * (not wanted.no_assignee)
        | frontier.EPHEMERAL * wanted.include_ephemeral
        | frontier.UNREADY_TYPE * bool(wanted.issue_type)
        | frontier.CUSTOM_STATUS * (list(board.statuses().values()).count("active") > 1)
    )
    required = frontier.ASSIGNED * bool(wanted.assignee)
    return [lane for lane in range(16) if not lane & ~allowed and lane & required == required]


def _woken(board: Board, *, include_deferred: bool) -> list[bytes]:
    keys = board.state.frontier.rows.keys(frontier.SLEEPING)
    if not include_deferred:
        limit = frontier.SLEEPING + time_key(board.now + 1)
        keys = takewhile(lambda key: key < limit, keys)
    return sorted(key[_SLEEP_BYTES:] for key in keys)


def _places(board: Board, wanted: Filter, sort: str) -> Iterator[bytes]:
    """The tail of each frontier key (creation time, id, uid), in the order asked for."""
    lanes = _lanes(board, wanted)
    woken = [k for k in _woken(board, include_deferred=wanted.include_deferred) if k[0] in lanes]
    filled = [lane[0] for lane in board.counts(frontier.LANE_COUNT) if lane[0] in lanes]
    priorities = [p for p in range(5) if wanted.priority in (None, p)]

    def oldest_first(priority: int, start: bytes = b"") -> Iterator[bytes]:
        rows = board.state.frontier.rows
        runs = [(key[2:] for key, _ in rows.scan(bytes([n, priority]), start)) for n in filled]
        awake = sorted(key[2:] for key in woken if key[1] == priority and key[2:] >= start)
        return merge(awake, *runs)

    if sort == "priority":
        return chain.from_iterable(map(oldest_first, priorities))
    by_age = merge(*map(oldest_first, priorities))
    if sort == "oldest":
        return by_age
    cutoff = time_key(board.now - _RECENT_US)
    recent = chain.from_iterable(oldest_first(priority, cutoff) for priority in priorities)
    return chain(recent, takewhile(lambda place: place < cutoff, by_age))
