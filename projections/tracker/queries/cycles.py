"""Circles of blocking and parent edges. No rule lets one in, but a merge or an import can."""

from collections.abc import Iterable, Iterator

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.vocabulary import ORDERING_TYPES

Graph = dict[bytes, list[bytes]]


def find_cycles(board: Board, *, live_only: bool = False) -> list[list[Bead]]:
    """Enough cycles to name every bead that is on one; there can be too many to list them all.

    In a cycle each bead depends on the next. Each starts at its lowest id, and they are sorted.
    """
    graph = _ordering_edges(board)
    beads = {uid: board[uid] for knot in _knots(graph) for uid in knot}
    kept = {uid for uid, bead in beads.items() if bead.is_live or not live_only}

    def by_id(uids: Iterable[bytes]) -> list[bytes]:
        return sorted(uids, key=lambda uid: beads[uid].id)

    graph = {uid: by_id(kept.intersection(graph[uid])) for uid in kept}
    cycles: list[list[Bead]] = []
    for knot in _knots(graph):
        named: set[bytes] = set()
        for start in by_id(knot):
            if start not in named:
                cycle = _shortest_cycle(graph, knot, start)
                named.update(cycle)
                first = cycle.index(by_id(cycle)[0])
                cycles.append([beads[uid] for uid in cycle[first:] + cycle[:first]])
    return sorted(cycles, key=lambda cycle: [bead.id for bead in cycle])


def _ordering_edges(board: Board) -> Graph:
    """From the index alone, so that only the beads on a cycle are ever loaded."""
    types = {name.encode() for name in ORDERING_TYPES}
    graph: Graph = {}
    for key in board.state.indexes.incoming.keys():  # noqa: SIM118
        if key[UID_BYTES : -UID_BYTES - 1] in types:
            graph.setdefault(key[-UID_BYTES:], []).append(key[:UID_BYTES])
    return graph


def _knots(graph: Graph) -> Iterator[set[bytes]]:
    """The strongly connected components that hold a cycle, by Kosaraju's two passes."""
    backwards: Graph = {}
    for uid, targets in graph.items():
        for target in targets:
            backwards.setdefault(target, []).append(uid)
    seen: set[bytes] = set()
    finished = [uid for start in graph for uid in _post_order(graph, start, seen)]
    seen = set()
    for start in reversed(finished):
        knot = set(_post_order(backwards, start, seen))
        if len(knot) > 1 or (knot and start in graph.get(start, ())):
            yield knot


def _post_order(graph: Graph, start: bytes, seen: set[bytes]) -> Iterator[bytes]:
    if start in seen:
        return
    seen.add(start)
    path = [(start, iter(graph.get(start, ())))]
    while path:
        following = next((uid for uid in path[-1][1] if uid not in seen), None)
        if following is None:
            yield path.pop()[0]
        else:
            seen.add(following)
            path.append((following, iter(graph.get(following, ()))))


def _shortest_cycle(graph: Graph, knot: set[bytes], start: bytes) -> list[bytes]:
    came_from, queue = {start: start}, [start]
    for last in queue:
        if start in graph[last]:
            break
        fresh = [uid for uid in graph[last] if uid in knot and uid not in came_from]
        came_from.update(dict.fromkeys(fresh, last))
        queue += fresh
    cycle = [last]
    while cycle[-1] != start:
        cycle.append(came_from[cycle[-1]])
    return cycle[::-1]
