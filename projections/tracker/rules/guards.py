"""What stands in the way of a change. `--force` lifts most of it, and the event then says so."""

from __future__ import annotations

from collections.abc import Sequence

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules.authors import is_same_actor
from beadlog.projections.tracker.vocabulary import CLOSED, IN_PROGRESS, PINNED


class GuardMismatch(Refusal):
    """An `--if-*` condition did not hold."""

    exit_code = 13


def enforce(refusals: Sequence[Refusal], *, force: bool) -> bool:
    """Raise the first refusal unless forced. Returns whether anything was overridden."""
    if refusals and not force:
        raise refusals[0]
    return bool(refusals)


def refuse_template(bead: Bead) -> None:
    if bead.is_template:
        raise Refusal(
            f"cannot modify template {bead.id}: templates are read-only; "
            "use 'bd mol pour' to create a work item",
            hint=f"`bd mol pour {bead.id}` makes a copy to work on",
        )


def expect(bead: Bead, *, assignee: str | None = None, status: str | None = None) -> None:
    if assignee is not None and not is_same_actor(assignee, bead.assignee):
        raise GuardMismatch(
            f'assignee mismatch: {bead.id} has assignee "{bead.assignee}", expected "{assignee}"',
            hint="nothing was changed; read the issue again",
        )
    if status is not None and status != bead.status:
        raise GuardMismatch(
            f'status mismatch: {bead.id} has status "{bead.status}", expected "{status}"',
            hint="nothing was changed; read the issue again",
        )


def against_reassigning(actor: str, bead: Bead) -> list[Refusal]:
    if bead.status != IN_PROGRESS or not bead.assignee or is_same_actor(actor, bead.assignee):
        return []
    message = f'cannot reassign {bead.id}: held by "{bead.assignee}" (in_progress); use --force'
    return [Refusal(message, hint="ask the holder to unclaim it, or `bd reclaim` an expired lease")]


def against_closing(board: Board, actor: str, bead: Bead) -> list[Refusal]:
    refusals = []
    if bead.pinned or bead.status == PINNED:
        message = f"cannot modify pinned issue {bead.id} (use --force to override)"
        refusals.append(Refusal(message, hint="pinned issues are meant to stay"))
    if bead.assignee and not is_same_actor(actor, bead.assignee):
        message = (
            f'cannot close {bead.id}: assignee is "{bead.assignee}", actor is "{actor}"; '
            "reclaim or use --force to override"
        )
        refusals.append(Refusal(message, hint="if that is you, pass --actor or set BEADS_ACTOR"))
    return refusals + against_finishing(board, bead)


def against_finishing(board: Board, bead: Bead) -> list[Refusal]:
    refusals = []
    if unclosed := sum(child.status != CLOSED for child in board.children(bead)):
        message = (
            f"cannot close {bead.id}: {unclosed} open child issue(s); "
            "close children first or use --force to override"
        )
        refusals.append(Refusal(message, hint=f"`bd list --parent {bead.id}` shows them"))
    if bead.is_live and (blockers := board.direct_blockers(bead)):
        message = (
            f"cannot close blocked issue: {bead.id} is blocked by [{' '.join(blockers)}] "
            "(use --force to override)"
        )
        refusals.append(Refusal(message, hint=f"finish {blockers[0]} first"))
    return refusals
