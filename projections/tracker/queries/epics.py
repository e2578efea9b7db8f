"""How far the epics have come."""

from collections.abc import Iterator

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import filter_checks, listing, records
from beadlog.projections.tracker.shapes import EpicProgress
from beadlog.projections.tracker.vocabulary import CLOSED


def progress(board: Board) -> Iterator[tuple[Bead, int, int]]:
    """Each unclosed epic, with the numbers of its children and of its closed children."""
    unclosed = sorted(filter_checks.statuses_in_use(board) - {CLOSED} | {"open"})
    for epic in listing.listed(board, Filter(issue_type="epic", statuses=unclosed)):
        children = board.children(epic)
        yield epic, len(children), sum(child.status == CLOSED for child in children)


def is_done(children: int, closed: int) -> bool:
    return 0 < children == closed


def reports(board: Board) -> list[EpicProgress]:
    """An epic with no children has no progress to report."""
    return [
        {
            "epic": records.issue(board, epic),
            "total_children": children,
            "closed_children": closed,
            "eligible_for_close": is_done(children, closed),
        }
        for epic, children, closed in progress(board)
        if children
    ]
