"""`count` and `status`. The totals come from counters that the fold keeps, not from a scan."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.fold import frontier, indexes
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries.filter_checks import check_filter
from beadlog.projections.tracker.queries.ready import ready_count
from beadlog.projections.tracker.vocabulary import CLOSED, DEFERRED, IN_PROGRESS, OPEN, PINNED
from beadlog.projections.values.times import HOUR_US

GROUPS: dict[str, Callable[[Bead], Iterable[str]]] = {
    "status": lambda bead: [bead.status],
    "priority": lambda bead: [f"P{bead.priority}"],
    "type": lambda bead: [bead.issue_type],
    "assignee": lambda bead: [bead.assignee or "(unassigned)"],
    "label": lambda bead: bead.labels or ["(no labels)"],
}


def count(board: Board, wanted: Filter) -> int:
    check_filter(board, wanted, refuses=False)
    if not _asks_only_status(wanted):
        return sum(1 for _ in _counted(board, wanted))
    statuses = _by_status(board)
    return sum(statuses[status] for status in set(wanted.statuses or statuses))


def count_by(board: Board, group: str, wanted: Filter) -> tuple[int, dict[str, int]]:
    if group not in GROUPS:
        raise Refusal(f"cannot group by {group!r}", hint=f"use one of: {', '.join(GROUPS)}")
    check_filter(board, wanted, refuses=False)
    total, groups = 0, Counter[str]()
    if group == "status" and not wanted.statuses and _asks_only_status(wanted):
        groups = _by_status(board)
        total = groups.total()
    else:
        for bead in _counted(board, wanted):
            total += 1
            groups.update(GROUPS[group](bead))
    return total, dict(sorted(groups.items()))


def summary(board: Board, assignee: str | None, *, thorough: bool) -> dict[str, float]:
    wanted = Filter(assignee=assignee)
    if assignee:
        beads = list(_counted(board, wanted))
        statuses = Counter(bead.status for bead in beads)
        blocked = sum(board.is_blocked(bead) for bead in beads)
        ready = ready_count(board, wanted)
        pinned = sum(bead.pinned or bead.status == PINNED for bead in beads)
    else:
        statuses, blocked = _by_status(board), _blocked_count(board)
        ready = ready_count(board)
        flagged = board.state.counts.get(indexes.PINNED_COUNT) or 0
        pinned = statuses[PINNED] + flagged
    return {
        "total_issues": statuses.total(),
        "open_issues": statuses[OPEN],
        "in_progress_issues": statuses[IN_PROGRESS],
        "closed_issues": statuses[CLOSED],
        "blocked_issues": blocked,
        "deferred_issues": statuses[DEFERRED],
        "ready_issues": ready,
        "pinned_issues": pinned,
        # bd gives 0 for these two, and they cost a scan, so they are worked out only on request.
        "epics_eligible_for_closure": _finished_epics(board, assignee) if thorough else 0,
        "average_lead_time_hours": _lead_time_hours(board, wanted) if thorough else 0,
    }


def _asks_only_status(wanted: Filter) -> bool:
    return replace(wanted, statuses=(), include_closed=False) == Filter()


def _counted(board: Board, wanted: Filter) -> Iterator[Bead]:
    """Whatever lasts: closed issues, gates and templates, but wisps only if asked for."""
    from beadlog.projections.tracker.queries.listing import listed

    wisps = wanted.include_infra or wanted.include_ephemeral
    lasting = replace(wanted, include_closed=True, include_gates=True, include_templates=True)
    beads = listed(board, replace(lasting, include_infra=True, include_ephemeral=wisps))
    return (bead for bead in beads if wisps or not bead.ephemeral)


def _by_status(board: Board) -> Counter[str]:
    statuses = Counter[str]()
    for section, number in board.counts(indexes.STATUS_COUNT).items():
        statuses[section[1:].decode()] += number
    for status, number in board.counts(indexes.EPHEMERAL_COUNT).items():
        statuses[status.decode()] -= number
    limit = indexes.time_key(board.now + 1)
    woken = sum(1 for _ in takewhile(lambda key: key < limit, board.state.indexes.wakes.keys()))
    statuses.update({OPEN: woken, DEFERRED: -woken})
    return +statuses


def _blocked_count(board: Board) -> int:
    blocked = board.state.frontier.blocked
    only_externally = sum(blocked.get(uid) is None for uid in board.externally_blocked)
    return (board.state.counts.get(frontier.BLOCKED_COUNT) or 0) + only_externally


def _finished_epics(board: Board, assignee: str | None) -> int:
    from beadlog.projections.tracker.queries import epics

    finished = (epic for epic, *counts in epics.progress(board) if epics.is_done(*counts))
    return sum(not assignee or epic.assignee == assignee for epic in finished)


def _lead_time_hours(board: Board, wanted: Filter) -> float:
    closed = _counted(board, replace(wanted, statuses=[CLOSED]))
    spans = [bead.closed_at - bead.created_at for bead in closed if bead.closed_at]
    return round(sum(spans) / len(spans) / HOUR_US, 2) if spans else 0
