"""Finds, and clears away, edges to nothing and issues that a test left behind."""

import re
from collections.abc import Iterator
from typing import TypedDict

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import UID_BYTES, Edge
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.reports import Deletion
from beadlog.projections.tracker.rules import deletion
from beadlog.projections.tracker.rules.links import remove_edges
from beadlog.projections.tracker.rules.live_work import LiveWork
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.session import Session

# The whole title must be filler: "Test the login page" is somebody's real work.
_FILLER = re.compile(
    r"(test|testing|tmp|temp|dummy|sample|benchmark)([ _-]+(issue|task|bug|bead|epic))?[ _#-]*\d*",
    re.IGNORECASE,
)


class Orphan(TypedDict):
    issue_id: str
    depends_on_id: str
    type: str


def dangling_edges(
    tracker: Tracker, *, remove: bool = False, spare_live: bool = False
) -> list[Orphan]:
    """Edges to ids of this project that no issue has. Those to other projects are not faults.

    `spare_live` leaves out those that would order live work if their issue were yet imported.
    """

    def find(board: Board) -> list[tuple[Bead, Edge]]:
        live = LiveWork(board)
        pairs = (pair for pair in _dangling(board) if not (spare_live and live.needs_edge(*pair)))
        return sorted(pairs, key=lambda pair: (pair[0].id, pair[1].target_id))

    def clear(session: Session) -> list[tuple[Bead, Edge]]:
        found = find(session.board)
        for bead, edge in found:
            if LiveWork(session.board).needs_edge(bead, edge):
                session.warnings.append(
                    f"{bead.id} is {bead.status}, and no longer depends on {edge.target_id} "
                    "if that is imported later"
                )
            session.emit(remove_edges(session.board, bead, [edge]))
        return found

    pairs = tracker.write(clear) if remove else tracker.read(find)
    return [Orphan(issue_id=b.id, depends_on_id=e.target_id, type=e.type) for b, e in pairs]


def filler_issues(tracker: Tracker, *, delete: bool = False) -> list[dict[str, str]]:
    """Issues called `test 3` or the like with no text, comment or dependency, and not in use."""

    def plan(board: Board) -> Deletion:
        beads = (board.by_id(key.decode()) for key in board.state.indexes.ids.keys(b""))
        return deletion.clear_away(board, [b for b in beads if b and _is_filler(board, b)])

    return [{"id": b.id, "title": b.title} for b in tracker.remove(plan, dry_run=not delete).beads]


def _dangling(board: Board) -> Iterator[tuple[Bead, Edge]]:
    keys = board.state.indexes.incoming.keys(b"")
    uids = {key[-UID_BYTES:] for key in keys if board.state.record(key[:UID_BYTES]) is None}
    for bead in filter(None, map(board.get, sorted(uids))):
        stems = (board.prefix + "-", bead.id.rpartition("-")[0] + "-")
        for edge, target in board.edges(bead):
            if target is None and edge.target_id.startswith(stems):
                yield bead, edge


def _is_filler(board: Board, bead: Bead) -> bool:
    content = (bead.description, bead.design, bead.notes, bead.acceptance_criteria, bead.comments)
    references = (bead.metadata, bead.external_ref, bead.spec_id)
    is_bare = not any(content + references) and not bead.edges and not bead.is_template
    return bool(_FILLER.fullmatch(bead.title)) and is_bare and not any(board.incoming(bead))
