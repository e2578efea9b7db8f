"""`ready` and `blocked`, read from the frontier."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from heapq import merge
from itertools import chain, takewhile

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.filters import Filter, narrowest_facet, tests_of
from beadlog.projections.tracker.fold import frontier
from beadlog.projections.tracker.fold.indexes import time_key
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries.filter_checks import check_filter
from beadlog.projections.tracker.vocabulary import (
    BLOCKING_TYPES,
    DEFERRED,
    UNREADY_TYPES,
    WAITS_FOR,
)
from beadlog.projections.values.times import HOUR_US

READY_SORTS = ("priority", "oldest", "hybrid")
_RECENT_US = 48 * HOUR_US
_SLEEP_BYTES = len(frontier.SLEEPING + time_key(0))


def ready(board: Board, wanted: Filter, sort: str = "priority") -> Iterator[Bead]:
    """Ready beads in order. Only as many are read as are taken."""
    if sort not in READY_SORTS:
        raise Refusal(f"invalid sort policy {sort!r}", hint=f"use one of: {', '.join(READY_SORTS)}")
    check_filter(board, wanted, refuses=False)
    tests = tests_of(wanted, board.now)
    tests.append(lambda bead: board.category(bead.status) == "active")
    if wanted.no_parent:
        tests.append(lambda bead: not board.parents(bead))
    uids = (place[-UID_BYTES:] for place in _in_order(board, wanted, sort))
    beads = (board[uid] for uid in uids if uid not in board.externally_blocked)
    return (bead for bead in beads if all(test(bead) for test in tests))


def ready_but_for_status(board: Board, wanted: Filter) -> Iterator[Bead]:
    """As `ready`, and then the beads that only a status named by the filter keeps off it."""
    yield from ready(board, wanted)
    if not (statuses := [each for each in wanted.statuses if board.category(each) != "active"]):
        return
    from beadlog.projections.tracker.queries import listing, trees

    find = trees.listed_below if wanted.parent else listing.listed
    for bead in find(board, replace(wanted, statuses=statuses)):
        is_work = wanted.issue_type or bead.issue_type not in UNREADY_TYPES
        is_awake = wanted.include_deferred or not _is_asleep(board, bead)
        if is_work and is_awake and not bead.pinned and not board.is_blocked(bead):
            yield bead


def _is_asleep(board: Board, bead: Bead) -> bool:
    """Deferred by its own date, or by a parent."""
    parents = board.parents(bead)
    is_dated = any((each.defer_until or 0) > board.now for each in (bead, *parents))
    return is_dated or any(parent.status == DEFERRED for parent in parents)


def ready_count(board: Board, wanted: Filter | None = None) -> int:
    """How many beads `ready` gives. If one facet is all that is asked, counters say."""
    wanted = wanted or Filter()
    facet, rest = narrowest_facet(board, wanted)
    if rest != Filter():
        return sum(1 for _ in ready(board, wanted))
    rows = board.state.frontier.rows
    lanes = _lanes(board, wanted)
    counted = [lane for lane in lanes if not lane & frontier.CUSTOM_STATUS]
    sizes = board.counts(frontier.LANE_COUNT + facet)
    total = sum(sizes.get(bytes([lane]), 0) for lane in counted)
    for uid in board.externally_blocked:
        if (place := board.state.frontier.place_of(uid)) and place[0] in counted:
            total -= rows.get(facet + place) is not None
    # The counters cannot know the time, nor which custom statuses the config makes active.
    custom = (rows.keys(facet + bytes([lane])) for lane in lanes if lane not in counted)
    woken = (place for place in _woken(board, wanted, facet) if place[0] in lanes)
    for place in chain(woken, *custom):
        if (uid := place[-UID_BYTES:]) not in board.externally_blocked:
            total += place[0] in counted or board.category(board[uid].status) == "active"
    return total


def blocked(board: Board, wanted: Filter) -> list[Bead]:
    from beadlog.projections.tracker.queries.listing import list_order

    if wanted.parent:
        beads = [b for b in board.descendants(board.find(wanted.parent)) if board.is_blocked(b)]
    else:
        uids = board.externally_blocked.union(board.state.frontier.blocked.keys())
        beads = [board[uid] for uid in uids]
    tests = tests_of(wanted, board.now)
    return sorted((bead for bead in beads if all(test(bead) for test in tests)), key=list_order)


def why_nothing_is_ready(board: Board) -> dict[str, int]:
    """How many of the unfinished issues each reason keeps off the list."""
    from beadlog.projections.tracker.queries.listing import listed

    def reason(bead: Bead) -> str:
        if board.category(bead.status) != "active":
            return bead.status.replace("_", " ")
        if board.is_blocked(bead):
            return "blocked"
        place = board.state.frontier.place_of(bead.uid)
        is_asleep = place and place >= _first_asleep(board, Filter())
        return "deferred" if is_asleep else "of a type that `ready` leaves out"

    return Counter(map(reason, listed(board, Filter())))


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


def _lanes(board: Board, wanted: Filter) -> list[int]:
    has_custom_active = list(board.statuses().values()).count("active") > 1
    allowed = (
        (0 if wanted.no_assignee else frontier.ASSIGNED)
        | (frontier.EPHEMERAL if wanted.include_ephemeral else 0)
        | (frontier.UNREADY_TYPE if wanted.issue_type else 0)
        | (frontier.CUSTOM_STATUS if has_custom_active else 0)
    )
    required = frontier.ASSIGNED if wanted.assignee else 0
    return [lane for lane in range(16) if not lane & ~allowed and lane & required == required]


def _first_asleep(board: Board, wanted: Filter) -> bytes:
    """The places that sort before this one are awake, or never slept."""
    return b"\xff" if wanted.include_deferred else frontier.SLEEPING + time_key(board.now + 1)


def _woken(board: Board, wanted: Filter, facet: bytes) -> Iterator[bytes]:
    keys = board.state.frontier.rows.keys(facet + frontier.SLEEPING)
    limit = facet + _first_asleep(board, wanted)
    return (_without_sleep(key[len(facet) :]) for key in takewhile(lambda k: k < limit, keys))


def _under_parent(board: Board, wanted: Filter, parent: str) -> Iterator[bytes]:
    limit = _first_asleep(board, wanted)
    for bead in board.descendants(board.find(parent)):
        if (place := board.state.frontier.place_of(bead.uid)) and place < limit:
            yield _without_sleep(place)


def _without_sleep(place: bytes) -> bytes:
    return place[_SLEEP_BYTES:] if place.startswith(frontier.SLEEPING) else place


def _in_order(board: Board, wanted: Filter, sort: str) -> Iterator[bytes]:
    """The tail of each place (creation time, id, uid), in the order asked for."""
    lanes, (facet, _) = _lanes(board, wanted), narrowest_facet(board, wanted)
    if wanted.parent:
        loose, filled = _under_parent(board, wanted, wanted.parent), []
    else:
        sizes = board.counts(frontier.LANE_COUNT + facet)
        loose, filled = _woken(board, wanted, facet), [n for n in lanes if bytes([n]) in sizes]
    unsorted = [place for place in loose if place[0] in lanes]
    priorities = [p for p in range(5) if wanted.priority in (None, p)]

    def oldest_first(priority: int, start: bytes = b"") -> Iterator[bytes]:
        scans = (
            board.state.frontier.rows.scan(facet + bytes([n, priority]), start) for n in filled
        )
        runs = [(key[len(facet) + 2 :] for key, _ in scan) for scan in scans]
        others = sorted(key[2:] for key in unsorted if key[1] == priority and key[2:] >= start)
        return merge(others, *runs)

    if sort == "priority":
        return chain.from_iterable(map(oldest_first, priorities))
    by_age = merge(*map(oldest_first, priorities))
    if sort == "oldest":
        return by_age
    cutoff = time_key(board.now - _RECENT_US)
    recent = chain.from_iterable(oldest_first(priority, cutoff) for priority in priorities)
    return chain(recent, takewhile(lambda place: place < cutoff, by_age))
