"""What the report cannot show, in sentences, so that no figure passes for the whole."""

from collections.abc import Iterator

from beadlog.projections.audit.verification import Checks
from beadlog.projections.history import Past
from beadlog.projections.tracker.board import Board
from beadlog.projections.values.nouns import counted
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
    wisps = [bead for uid, _ in board.state.wisps.scan() if (bead := board.get(uid))]
    wisps = [bead for bead in wisps if bead.is_local]
    return {"count": len(wisps), "blocked": sum(map(board.is_blocked, wisps))}
