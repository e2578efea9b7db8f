"""Which wisps nobody has touched for a while. `rules.live_work` says which are still needed."""

from collections.abc import Iterable

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules.live_work import STRUCTURAL_TYPES
from beadlog.projections.tracker.vocabulary import BLOCKING_TYPES, CLOSED
from beadlog.projections.workflows.trees import GATE


def abandoned(
    board: Board, wisps: Iterable[Bead], cutoff: int, *, include_closed: bool
) -> list[Bead]:
    """Those that have been idle since `cutoff`, with their closed steps."""
    quiet = {wisp.uid: wisp for wisp in wisps if _touched_at(wisp) < cutoff}
    idle = {
        uid: wisp
        for uid, wisp in quiet.items()
        if wisp.status == CLOSED or not _is_expected_to_go_on(board, wisp, quiet, cutoff)
    }
    found = [idle.pop(w.uid) for w in list(idle.values()) if include_closed or w.status != CLOSED]
    for wisp in found:
        found += (
            idle.pop(uid)
            for kind, uid in board.incoming(wisp)
            if uid in idle and kind in STRUCTURAL_TYPES
        )
    return found


def _touched_at(bead: Bead) -> int:
    """A comment, a label or an edge counts, though it leaves `updated_at` as it is."""
    return max(bead.updated_at, bead.order)


def _is_expected_to_go_on(board: Board, wisp: Bead, quiet: dict[bytes, Bead], cutoff: int) -> bool:
    """Whether it is put off, waits for a gate or for other work, or has only just got its turn."""
    if board.category(wisp.status) == "frozen" or board.unshipped(wisp):
        return True
    before = [to for edge, to in board.edges(wisp) if to and edge.type in BLOCKING_TYPES]
    if any(_touched_at(bead) >= cutoff for bead in (*before, *board.children(wisp))):
        return True
    blockers = [bead for bead in before if bead.is_live]
    is_at_gate = all(bead.issue_type == GATE and not board.is_blocked(bead) for bead in blockers)
    return bool(blockers) and (is_at_gate or any(bead.uid not in quiet for bead in blockers))
