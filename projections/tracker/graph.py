"""Issues that are linked to each other, laid out in the order in which they can be done."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import listing, records
from beadlog.projections.tracker.shapes import EdgeRecord, Issue
from beadlog.projections.tracker.vocabulary import BLOCKING_TYPES, CLOSED, DEFERRED


class Graph(NamedTuple):
    root: str
    issues: dict[str, Issue]
    """By id, in natural order."""
    edges: list[EdgeRecord]
    blocked: frozenset[str]

    def needs(self, edge_types: Collection[str] = BLOCKING_TYPES) -> dict[str, list[str]]:
        """For each issue, those that it depends on by edges of these types."""
        needs: dict[str, dict[str, None]] = {issue_id: {} for issue_id in self.issues}
        for edge in self.edges:
            if edge["type"] in edge_types:
                needs[edge["issue_id"]][edge["depends_on_id"]] = None
        return {issue_id: list(targets) for issue_id, targets in needs.items()}

    def layers(self, edge_types: Collection[str] = BLOCKING_TYPES) -> list[list[str]]:
        """Each issue lies after all that it needs, but for the one edge that closes a cycle."""
        needs = self.needs(edge_types)
        depths = chain_depths(needs)
        layers: list[list[str]] = [[] for _ in range(max(depths.values()) + 1)]
        for issue_id in self.issues:
            layers[depths[issue_id]].append(issue_id)
        places: dict[str, int] = {}
        for layer in layers:
            # Level with what it needs, so that few edges cross.
            layer.sort(key=lambda i: _mean([places[n] for n in needs[i] if n in places]))
            places.update((issue_id, place) for place, issue_id in enumerate(layer))
        return layers

    def layout(self) -> dict[str, Any]:
        """As bd's JSON has it."""
        layers, needs = self.layers(), self.needs()
        nodes = {
            id: {
                "Issue": self.issues[id],
                "Layer": n,
                "Position": at,
                "DependsOn": needs[id] or None,
            }
            for n, layer in enumerate(layers)
            for at, id in enumerate(layer)
        }
        return {"Nodes": nodes, "Layers": layers, "MaxLayer": len(layers) - 1, "RootID": self.root}


def graph_around(board: Board, id: str, *, active_only: bool = False) -> Graph:
    """An issue and all that are linked to it, by any edges in either direction.

    `active_only` leaves out the others that are closed or deferred.
    """
    root = board.find(id)
    beads = _component(board, root, None)
    return _graph(board, root, [b for b in beads if not active_only or b is root or _is_active(b)])


def open_graphs(board: Board, *, active_only: bool = False) -> list[Graph]:
    """The unclosed issues in groups that are linked, the largest first."""
    unclosed = listing.listed(board, Filter(include_gates=True))
    left = {bead.uid: bead for bead in unclosed if not active_only or _is_active(bead)}
    graphs = []
    for uid in list(left):
        if uid in left:
            beads = _component(board, left[uid], left)
            for bead in beads:
                del left[bead.uid]
            root = min(beads, key=lambda b: (b.issue_type != "epic", b.priority, b.created_at))
            graphs.append(_graph(board, root, beads))
    return sorted(graphs, key=lambda graph: -len(graph.issues))


def _is_active(bead: Bead) -> bool:
    return bead.status not in (CLOSED, DEFERRED)


def _component(board: Board, start: Bead, among: Collection[bytes] | None) -> list[Bead]:
    found, seen = [start], {start.uid}
    for bead in found:
        for uid in (*(e.target for e in bead.edges), *(uid for _, uid in board.incoming(bead))):
            if uid not in seen and (among is None or uid in among):
                seen.add(uid)
                if other := board.get(uid):
                    found.append(other)
    return found


def _graph(board: Board, root: Bead, beads: Sequence[Bead]) -> Graph:
    members = {bead.uid: bead for bead in sorted(beads, key=lambda b: listing.natural_key(b.id))}
    edges = [
        records.edge_record(bead, edge, members[edge.target])
        for bead in members.values()
        for edge in bead.edges
        if edge.target in members
    ]
    issues = {bead.id: records.issue(board, bead) for bead in members.values()}
    return Graph(root.id, issues, edges, frozenset(b.id for b in beads if board.is_blocked(b)))


def chain_depths(needs: dict[str, list[str]]) -> dict[str, int]:
    """The longest chain below each issue, by a depth-first walk without recursion."""
    depths: dict[str, int] = {}
    entered: set[str] = set()
    for start in needs:
        path = [] if start in entered else [(start, iter(needs[start]))]
        entered.add(start)
        while path:
            issue_id, rest = path[-1]
            if (following := next((n for n in rest if n not in entered), None)) is not None:
                entered.add(following)
                path.append((following, iter(needs[following])))
            else:
                path.pop()
                depths[issue_id] = max((depths.get(n, -1) + 1 for n in needs[issue_id]), default=0)
    return depths


def _mean(places: list[int]) -> float:
    return sum(places) / len(places) if places else 0
