"""Adding, removing and following dependencies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.session import Session, Sessions
from beadlog.projections.tracker.vocabulary import BLOCKS, EDGE_TYPES

if TYPE_CHECKING:
    from msgspec import Raw

    from beadlog.projections.tracker.board import Board
    from beadlog.projections.tracker.plans.plan import Link
    from beadlog.projections.tracker.shapes import EdgeRecord, Issue

RELATES_TO = "relates-to"


class Linking(Sessions):
    def link(
        self,
        id: str,
        depends_on: str,
        type: str = BLOCKS,
        *,
        metadata: Mapping[str, Any] | Raw | None = None,
        check_cycles: bool = True,
    ) -> EdgeRecord:
        """Make the first issue depend on the second. With `parent-child` the first is the child."""
        from beadlog.projections.tracker.rules import links, values

        text = values.metadata_text(metadata)

        def decide(session: Session) -> EdgeRecord:
            board, actor = session.board, session.actor
            bead = board.find(id)
            target = links.find_target(board, bead, depends_on)
            session.emit(
                links.link(
                    board, actor, bead, target, type, metadata=text, check_cycles=check_cycles
                )
            )
            target_id = target if isinstance(target, str) else target.id
            edges = (records.edge_record(bead, *pair) for pair in board.edges(board[bead.uid]))
            return next(e for e in edges if (e["depends_on_id"], e["type"]) == (target_id, type))

        return self.write(decide)

    def link_all(self, wanted: Sequence[Link]) -> list[EdgeRecord]:
        """Add all of these edges, or none."""
        from beadlog.projections.tracker.plans.plan import located
        from beadlog.projections.values import jsontext

        def add(link: Link) -> EdgeRecord:
            with located(link.place):
                metadata = jsontext.load(link.metadata or "null")
                return self.link(link.source, link.target, link.type, metadata=metadata)

        return self.batch(lambda: list(map(add, wanted)))

    def unlink(self, id: str, depends_on: str) -> tuple[str, str]:
        """Remove any edges from one issue to another, and give their full ids."""
        from beadlog.projections.tracker.rules import links

        def decide(session: Session) -> tuple[str, str]:
            board = session.board
            bead = board.find(id)
            is_dangling = any(e.target_id == depends_on and not t for e, t in board.edges(bead))
            target = depends_on if is_dangling else links.find_target(board, bead, depends_on)
            if not (session.emit(links.unlink(board, bead, target)) or isinstance(target, str)):
                session.warnings += (
                    f"it is {target.id} that depends on {bead.id}; name the dependent first"
                    for edge in target.edges
                    if edge.target == bead.uid
                )
            return bead.id, target if isinstance(target, str) else target.id

        return self.write(decide)

    def relate(self, first: str, second: str, *, related: bool = True) -> tuple[str, str]:
        """Add or remove `relates-to` in both directions, and give the full ids."""
        from beadlog.projections.tracker.rules import links

        def decide(session: Session) -> tuple[str, str]:
            board = session.board
            one, other = board.find(first), board.find(second)
            for bead, target in ((one, other), (other, one)):
                if related:
                    session.emit(links.link(board, session.actor, bead, target, RELATES_TO))
                else:
                    edges = [
                        e for e in bead.edges if (e.target, e.type) == (target.uid, RELATES_TO)
                    ]
                    session.emit(links.remove_edges(board, bead, edges))
            return one.id, other.id

        return self.write(decide)

    def edges(self, id: str, *, type: str | None = None) -> list[EdgeRecord]:
        """An issue's own edges, including those that point outside this workspace."""

        def query(board: Board) -> list[EdgeRecord]:
            bead = board.find(id)
            edges = (records.edge_record(bead, *pair) for pair in board.edges(bead))
            return [edge for edge in edges if not type or edge["type"] == type]

        return self.read(query)

    def neighbours(self, id: str, *, up: bool = False, type: str | None = None) -> list[Issue]:
        """What an issue depends on or, with `up`, what depends on it; in the order of their ids."""
        from beadlog.projections.tracker.queries import trees

        def query(board: Board) -> list[Issue]:
            pairs = trees.neighbours(board, board.find(id), up=up)
            if type and type not in (*EDGE_TYPES, *(kind for kind, _ in pairs)):
                board.warn(f"{type!r} is not a built-in dependency type: {', '.join(EDGE_TYPES)}")
            return [records.neighbour(board, b, kind) for kind, b in pairs if type in (None, kind)]

        return self.read(query)

    def tree(
        self, id: str, *, direction: str = "down", max_depth: int = 50, status: str | None = None
    ) -> list[Issue]:
        """The issues reached from one, depth first and each once, with `depth` and `parent_id`."""
        from beadlog.projections.tracker.queries import trees

        return self.read(lambda b: trees.tree(b, b.find(id), direction, max_depth, status))

    def cycles(self) -> list[list[Issue]]:
        """Circles of blocking and parent edges, which a merge or an import can bring."""
        from beadlog.projections.tracker.queries.cycles import find_cycles

        return self.read(
            lambda board: [[records.issue(board, b) for b in cycle] for cycle in find_cycles(board)]
        )
