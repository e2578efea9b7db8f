"""What other projects wait for: the label `export:NAME` promises it, `provides:NAME` ships it."""

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import EVERYTHING
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries.listing import listed
from beadlog.projections.tracker.rules.editing import relabel
from beadlog.projections.tracker.session import Session, Sessions
from beadlog.projections.tracker.vocabulary import CLOSED


def provides(board: Board, capability: str) -> bool:
    return any(bead.status == CLOSED for bead in _labelled(board, f"provides:{capability}"))


def ship(
    tracker: Sessions, capability: str, *, force: bool = False, dry_run: bool = False
) -> dict[str, str]:
    """Mark the issue that exports a capability as providing it. It counts once that is closed."""
    label = f"provides:{capability}"

    def plan(board: Board) -> dict[str, str]:
        bead = _exporter(board, capability)
        result = {"capability": capability, "issue_id": bead.id}
        if bead.status != CLOSED and not force:
            raise Refusal(
                f"issue {bead.id} is not closed (status: {bead.status})",
                hint="close it first; with --force the capability counts once it is closed",
            )
        if label in bead.labels:
            return {"status": "already_shipped", **result}
        if dry_run:
            return {"status": "dry_run", **result, "would_add": label}
        return {"status": "shipped", **result, "label": label}

    def decide(session: Session) -> dict[str, str]:
        result = plan(session.board)
        session.emit(relabel(session.board.find(result["issue_id"]), add=[label]))
        return result

    return tracker.read(plan) if dry_run else tracker.write(decide)


def _exporter(board: Board, capability: str) -> Bead:
    label = f"export:{capability}"
    beads = _labelled(board, label)
    if not beads:
        raise Refusal(f"no issue found with label '{label}'", hint=f"`bd label add ID {label}`")
    if len(beads) > 1:
        ids = ", ".join(bead.id for bead in beads)
        raise Refusal(f"multiple issues have the label '{label}': {ids}", hint="keep it on one")
    return beads[0]


def _labelled(board: Board, label: str) -> list[Bead]:
    return list(listed(board, replace(EVERYTHING, labels=[label])))
