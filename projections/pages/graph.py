"""`bd graph --html`: what can start, and why the rest cannot."""

from collections.abc import Iterator
from typing import Any

from beadlog.projections.pages.assembly import assembled
from beadlog.projections.pages.standing import Standings
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.graph import graph_around
from beadlog.projections.tracker.queries import listing, ready
from beadlog.projections.tracker.vocabulary import BLOCKING_TYPES, EXTERNAL, PARENT_CHILD
from beadlog.projections.values.times import format_time

Row = dict[str, Any]


def render_graph(board: Board, id: str | None = None) -> str:
    """Of one issue and all that is linked to it, or of all open work and what holds it back."""
    standings = Standings(board)
    root = board.find(id).id if id else ""
    if root:
        chosen = [bead for each in graph_around(board, root).issues if (bead := board.by_id(each))]
    else:
        chosen = _open_work(board, standings)
    beads = {bead.uid: bead for bead in sorted(chosen, key=listing.list_order)}
    edges = [edge for bead in beads.values() for edge in _edges(board, bead, beads)]
    needed = {edge["from"] for edge in edges} - {bead.id for bead in beads.values()}
    nodes = [_node(standings, bead) for bead in beads.values()]
    nodes += (_outside(board, target) for target in sorted(needed))
    title = root or "Open issues"
    data = {"root": root, "nodes": nodes, "edges": edges}
    time = format_time(board.now)[:16].replace("T", " ")
    return assembled("graph", f"{title}: dependency graph", data, heading=title, time=time)


def _open_work(board: Board, standings: Standings) -> list[Bead]:
    """With the wisps and other unlisted beads that block some of it."""
    blocked = ready.blocked(board, Filter())
    found = [
        *listing.listed(board, Filter(include_gates=True)),
        *(board[uid] for uid in standings.ready),
        *blocked,
    ]
    for bead in blocked:
        found += filter(None, map(board.by_id, ready.blocked_by(board, bead)))
        for id, children in standings.awaited_children(bead).items():
            found += filter(None, [board.by_id(id), *children])
    return found


def _node(standings: Standings, bead: Bead) -> Row:
    node = {
        "id": bead.id,
        "title": bead.title,
        "status": bead.status,
        "priority": bead.priority,
        "type": bead.issue_type,
        "assignee": bead.assignee,
        "labels": bead.labels,
        "description": bead.description,
        "is_wisp": bead.ephemeral,
    } | standings.of(bead)
    if node["state"] == "blocked":
        awaited = standings.awaited_children(bead).items()
        node["awaits"] = [(id, [child.id for child in children]) for id, children in awaited]
    return node


def _outside(board: Board, target: str) -> Row:
    project, _, capability = target.removeprefix(EXTERNAL).partition(":")
    is_shipped = board.locality.is_shipped(target)
    why = f"The project {project} {'has' if is_shipped else 'is not known to have'} shipped it."
    return {"id": target, "title": capability, "state": "outside", "type": project, "why": why}


def _edges(board: Board, bead: Bead, drawn: dict[bytes, Bead]) -> Iterator[Row]:
    """`look` says what an edge does now: only holds and inherited keep a bead from starting."""
    blockers = board.direct_blockers(bead) if bead.is_live else []
    for edge, target in board.edges(bead):
        is_external = target is None and edge.target_id.startswith(EXTERNAL)
        if not (is_external or edge.target in drawn):
            continue
        needed = target.id if target else edge.target_id
        if edge.type in BLOCKING_TYPES:
            look = "holds" if needed in blockers else "met"
        elif edge.type == PARENT_CHILD:
            look = "inherited" if target and bead.is_live and board.is_blocked(target) else "parent"
        else:
            look = "link"
        yield {"from": needed, "to": bead.id, "type": edge.type, "look": look}
