"""Walks along dependencies, without recursion and safe on cycles."""

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import EVERYTHING, Filter
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.queries.filter_checks import check_filter
from beadlog.projections.tracker.queries.listing import listed, natural_key
from beadlog.projections.tracker.shapes import Issue

DIRECTIONS = ("down", "up", "both")
REPLIES_TO = "replies-to"


def neighbours(board: Board, bead: Bead, *, up: bool) -> list[tuple[str, Bead]]:
    """The type and the far end of each edge from a bead or, with `up`, to it."""
    if up:
        pairs = [(kind, board[uid]) for kind, uid in board.incoming(bead)]
    else:
        pairs = [(edge.type, target) for edge, target in board.edges(bead) if target]
    return sorted(pairs, key=lambda pair: (natural_key(pair[1].id), pair[0]))


def tree(
    board: Board, root: Bead, direction: str, max_depth: int, status: str | None
) -> list[Issue]:
    """`max_depth` counts levels, the root's included. With `both`, the dependents come first."""
    if direction not in DIRECTIONS:
        raise Refusal(f"invalid direction {direction!r}", hint="use down, up or both")
    if max_depth < 1:
        raise Refusal("--max-depth must be at least 1", hint="1 shows the issue alone")
    check_filter(board, Filter(statuses=status or ()), refuses=False)
    seen = {root.uid}
    down = _walk(board, root, max_depth, seen, up=False) if direction != "up" else []
    up = _walk(board, root, max_depth, seen, up=True) if direction != "down" else []
    top = [_node(board, root, 0, "", "")]
    nodes = up + top + down if direction == "both" else top + up + down
    return _with_status(nodes, status) if status else nodes


def listed_below(board: Board, wanted: Filter) -> list[Bead]:
    """As `listed`, with every descendant of the filter's parent and not only its children."""
    children = listed(board, replace(EVERYTHING, parent=wanted.parent))
    ids = {bead.id for child in children for bead in (child, *board.descendants(child))}
    ids = ids.intersection(wanted.ids or ids)
    return list(listed(board, replace(wanted, parent=None, ids=sorted(ids)))) if ids else []


def thread(board: Board, message: Bead) -> list[Bead]:
    found, seen = [message], {message.uid}
    for bead in found:
        for kind, other in neighbours(board, bead, up=False) + neighbours(board, bead, up=True):
            if kind == REPLIES_TO and other.uid not in seen:
                seen.add(other.uid)
                found.append(other)
    return sorted(found, key=lambda bead: (bead.created_at, bead.id))


def _walk(board: Board, root: Bead, max_depth: int, seen: set[bytes], *, up: bool) -> list[Issue]:
    # Breadth first, so that the limit hides nothing that some shorter way reaches.
    below: dict[str, list[Issue]] = {}
    queue = [(root, 0)]
    for bead, depth in queue:
        for kind, other in neighbours(board, bead, up=up) if depth + 1 < max_depth else ():
            if other.uid not in seen and kind != "relates-to":
                seen.add(other.uid)
                queue.append((other, depth + 1))
                below.setdefault(bead.id, []).append(_node(board, other, depth + 1, bead.id, kind))
    nodes, waiting = [], below.get(root.id, [])[::-1]
    while waiting:
        nodes.append(waiting.pop())
        waiting += below.get(nodes[-1]["id"], [])[::-1]
    return nodes


def _node(board: Board, bead: Bead, depth: int, parent_id: str, edge_type: str) -> Issue:
    node = records.issue(board, bead)
    node["depth"], node["parent_id"] = depth, parent_id
    if edge_type:
        node["edge_from_parent"] = edge_type
    node["truncated"] = False
    return node


def _with_status(nodes: list[Issue], status: str) -> list[Issue]:
    """The nodes of that status, and those on the way to them."""
    above = {node["id"]: node["parent_id"] for node in nodes}
    kept: set[str] = set()
    for node in nodes:
        issue_id = node["id"] if node["status"] == status else ""
        while issue_id and issue_id not in kept:
            kept.add(issue_id)
            issue_id = above[issue_id]
    return [node for node in nodes if node["id"] in kept]
