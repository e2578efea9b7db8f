"""What the report cannot show, in sentences, so that no figure passes for the whole."""

from collections.abc import Iterator
from typing import Any

from beadlog.projections.audit.verification import Checks
from beadlog.projections.history import Past
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries.ready import blocked_by
from beadlog.projections.values.nouns import counted
from beadlog.projections.values.times import format_time
from beadlog.projections.workspace import Workspace


def hidden_by_damage(source: Workspace | Past, checks: Checks, board: Board) -> Iterator[str]:
    for stream, check in checks.items():
        if all(problem.file.endswith(".checkpoint") for problem in check.problems):
            continue  # The page is made from the log, and not from the cache.
        read, written = len(check.events[stream]), _written(source, stream)
        if written > read:
            yield (
                f"Of the {stream}'s {counted(written, 'event')}, {read} could be read. The other "
                f"{written - read}, and whatever they changed, are in no list or figure here."
            )
        else:
            yield f"Events of the {stream} may be missing or altered. How many cannot be told."
    nameless = sum(not bead.id for _, bead in board.state.beads.scan())
    if nameless and any(check.problems for check in checks.values()):
        yield (
            f"The creation of {counted(nameless, 'issue')} is missing. "
            "Later changes are under Events, with no id."
        )


def _written(source: Workspace | Past, stream: str) -> int:
    """How many events the head file vouches for."""
    if isinstance(source, Past):
        return 0
    head = source.store_of(stream).streams[stream].acknowledged()
    return sum(position.count for position in head or ())


def wisps_left_out(board: Board) -> dict[str, int]:
    wisps = _wisps(board)
    return {"count": len(wisps), "blocked": sum(map(board.is_blocked, wisps))}


def blocked_wisp_rows(board: Board) -> list[dict[str, Any]]:
    """`bd blocked` has them, so the figure has too. Their text stays out."""
    return [
        {
            "id": wisp.id,
            "uid": wisp.uid.hex(),
            "title": "A wisp, whose text is not in this report",
            "status": "wisp",
            "priority": wisp.priority,
            "type": wisp.issue_type,
            "created_at": format_time(wisp.created_at),
            "updated_at": format_time(wisp.updated_at),
            "state": "blocked",
            "blocked_by": blocked_by(board, wisp),
        }
        for wisp in _wisps(board)
        if board.is_blocked(wisp)
    ]


def _wisps(board: Board) -> list[Bead]:
    found = (board.get(uid) for uid, _ in board.state.wisps.scan())
    return [bead for bead in found if bead and bead.is_local]
