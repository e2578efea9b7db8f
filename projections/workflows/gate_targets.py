"""Finding the bead that a gate waits for, here or in another repository."""

from functools import cache, partial

from beadlog.projections import repositories
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.workspace import Workspace


class Awaited:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._open_other = cache(partial(repositories.open_other, workspace))

    def find(self, await_id: str) -> Bead | None:
        """`await_id` is a full `ID` or `RIG:ID`. The bead may be a deleted one."""
        issue_id = await_id.rpartition(":")[2]

        def query(board: Board) -> Bead | None:
            return board.by_id(issue_id) or next(iter(board.formerly(issue_id)), None)

        if bead := self._workspace.tracker.read(query):
            return bead
        path = repositories.route_of(self._workspace, issue_id)
        return self._open_other(path).tracker.read(query) if path else None
