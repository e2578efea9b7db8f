"""`ready --explain`: why each issue is ready, or is not."""

from typing import Any

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.queries.cycles import find_cycles
from beadlog.projections.tracker.queries.ready import blocked, blocked_by, ready
from beadlog.projections.tracker.vocabulary import BLOCKING_TYPES


def explain(board: Board, wanted: Filter, sort: str) -> dict[str, Any]:
    free = [_why_ready(board, bead) for bead in ready(board, wanted, sort)]
    waiting = [_why_blocked(board, bead) for bead in blocked(board, wanted)]
    cycles = [[bead.id for bead in cycle] for cycle in find_cycles(board, live_only=True)]
    summary = {"total_ready": len(free), "total_blocked": len(waiting), "cycle_count": len(cycles)}
    report: dict[str, Any] = {"ready": free, "blocked": waiting, "summary": summary}
    return report | {"cycles": cycles} if cycles else report


def _why_ready(board: Board, bead: Bead) -> dict[str, Any]:
    row = records.row(board, bead)
    edges = row.pop("dependencies", [])
    del row["comment_count"]
    resolved = [edge["depends_on_id"] for edge in edges if edge["type"] in BLOCKING_TYPES]
    reason = f"{len(resolved)} blocker(s) resolved" if resolved else "no blocking dependencies"
    return {**row, "reason": reason, "resolved_blockers": resolved}


def _why_blocked(board: Board, bead: Bead) -> dict[str, Any]:
    blockers = [_blocker(board, each) for each in blocked_by(board, bead)]
    return {**records.issue(board, bead), "blocked_by": blockers, "blocked_by_count": len(blockers)}


def _blocker(board: Board, issue_id: str) -> dict[str, Any]:
    if (bead := board.by_id(issue_id)) is None:
        return {"id": issue_id, "title": "", "status": "external", "priority": 0}
    return {"id": bead.id, "title": bead.title, "status": bead.status, "priority": bead.priority}
