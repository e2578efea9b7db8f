"""What the edges of several issues come to. Ids are exact, and an unknown one is no error."""

from collections.abc import Iterable
from typing import NotRequired, TypedDict

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.shapes import EdgeRecord
from beadlog.projections.tracker.vocabulary import BLOCKS, CLOSED


class Edges(TypedDict):
    items: list[EdgeRecord]
    missing: list[str]


class EdgeCount(TypedDict):
    id: str
    count: int
    missing: bool


class Blocking(TypedDict):
    id: str
    blocked_by: list[str]
    blocks: list[str]
    parent: NotRequired[str]


def outgoing(board: Board, ids: Iterable[str], types: list[str]) -> Edges:
    found = Edges(items=[], missing=[])
    for issue_id in dict.fromkeys(ids):
        if bead := board.by_id(issue_id):
            edges = (records.edge_record(bead, *pair) for pair in board.edges(bead))
            found["items"] += (edge for edge in edges if not types or edge["type"] in types)
        else:
            found["missing"].append(issue_id)
    return found


def count(
    board: Board, issue_id: str, types: list[str], *, up: bool, status: str | None = None
) -> EdgeCount:
    """Its own edges or, with `up`, those to it from issues that have `status`."""
    if (bead := board.by_id(issue_id)) is None:
        return EdgeCount(id=issue_id, count=0, missing=True)
    if up:
        kinds = [kind for kind, uid in board.incoming(bead) if status in (None, board[uid].status)]
    else:
        kinds = [edge.type for edge, _ in board.edges(bead)]
    wanted = [kind for kind in kinds if not types or kind in types]
    return EdgeCount(id=issue_id, count=len(wanted), missing=False)


def blocking(board: Board, issue_id: str) -> Blocking:
    """Over `blocks` edges whose blocker is not known to be closed."""
    found = Blocking(id=issue_id, blocked_by=[], blocks=[])
    if (bead := board.by_id(issue_id)) is None:
        return found
    found["blocked_by"] = sorted(
        target.id if target else edge.target_id
        for edge, target in board.edges(bead)
        if edge.type == BLOCKS and not (target and target.status == CLOSED)
    )
    if bead.status != CLOSED:
        found["blocks"] = sorted(dependent.id for dependent in board.dependents(bead, BLOCKS))
    if parents := [parent.id for parent in board.parents(bead) if parent.status != CLOSED]:
        found["parent"] = parents[0]
    return found
