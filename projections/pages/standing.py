"""Whether a bead can start, as `bd ready` and `bd blocked` have it, and if not, why."""

from typing import Any

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import ready
from beadlog.projections.tracker.vocabulary import (
    CLOSED,
    DEFERRED,
    OPEN,
    PINNED,
    UNREADY_TYPES,
    WAITS_FOR,
)
from beadlog.projections.values.times import format_time


class Standings:
    def __init__(self, board: Board) -> None:
        self._board = board
        self.ready = {bead.uid: n for n, bead in enumerate(ready.ready(board, Filter()))}
        """Each one's place in `bd ready`."""

    def of(self, bead: Bead) -> dict[str, Any]:
        """`state` is ready, blocked, working, done, or aside for what is none of these."""
        board = self._board
        if bead.uid in self.ready:
            return {"state": "ready", "place": self.ready[bead.uid]}
        if board.is_blocked(bead):
            return {
                "state": "blocked",
                "blocked_by": ready.blocked_by(board, bead),
                "blocked_parents": [p.id for p in board.parents(bead) if board.is_blocked(p)],
            }
        if bead.status == CLOSED:
            return {"state": "done"}
        # The status "blocked" is a word that somebody set, and no edge stands behind it.
        if board.category(bead.status) == "wip" and bead.status != "blocked":
            return {"state": "working"}
        return {"state": "aside", "why": self._why_aside(bead)}

    def awaited_children(self, bead: Bead) -> dict[str, list[Bead]]:
        """For each bead whose children this one still waits for, those that are unfinished."""
        board = self._board
        return {
            target.id: [child for child in board.children(target) if child.is_live]
            for edge, target in board.edges(bead)
            if target and edge.type == WAITS_FOR and board.state.frontier.holds_back(edge)
        }

    def _why_aside(self, bead: Bead) -> str:
        board = self._board
        if bead.issue_type == "gate":
            awaited = " ".join(filter(None, (bead.await_type or "human", bead.await_id)))
            return f"It is a gate ({awaited}), which opens when it is resolved."
        if bead.pinned or bead.status == PINNED:
            return "It is pinned."
        if deferral := self._deferral(bead):
            return f"It is {deferral}."
        if bead.status != OPEN and board.category(bead.status) != "active":
            return f"Its status was set to {bead.status}."
        for parent in board.parents(bead):
            if deferral := self._deferral(parent):
                return f"Its parent {parent.id} is {deferral}."
        if bead.ephemeral:
            return "It is a wisp, which is offered only with --include-ephemeral."
        if bead.issue_type in UNREADY_TYPES:
            return f"Its type, {bead.issue_type}, is offered only with --type."
        return "It is not offered as work."

    def _deferral(self, bead: Bead) -> str:
        if bead.defer_until is None:
            return "deferred, with no date" if bead.status == DEFERRED else ""
        is_over = bead.defer_until <= self._board.now
        return "" if is_over else f"deferred until {format_time(bead.defer_until)}"
