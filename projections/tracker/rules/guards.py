"""What stands in the way of a change. `--force` lifts most of it, and the event then says so."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.vocabulary import (
    CLOSED,
    CONFIRM_KEY,
    IN_PROGRESS,
    NEEDS_CONFIRMATION,
    PINNED,
    Obstacle,
    is_same_actor,
)
from beadlog.projections.values.switches import is_on

FINISHING = frozenset({"children", "blockers"})
EVERY_GUARD = FINISHING | {"pinned", "holder", "gate", "validation"}


class Objection(NamedTuple):
    guard: str
    fact: str
    """How it reads as a warning."""
    refusal: Refusal


class GuardMismatch(Refusal):
    """An `--if-*` condition did not hold."""

    exit_code = 13

    def __init__(self, bead: Bead, name: str, actual: str, expected: str) -> None:
        super().__init__(
            f'{name} mismatch: {bead.id} has {name} "{actual}", expected "{expected}"',
            hint="nothing was changed; read the issue again",
            code="precondition_failed",
        )
        self.name, self.expected = name, expected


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


def expect(
    bead: Bead,
    *,
    assignee: str | None = None,
    status: str | None = None,
    revision: str | None = None,
) -> None:
    if revision is not None and revision != records.revision(bead):
        raise GuardMismatch(bead, "revision", records.revision(bead), revision)
    if assignee is not None and not is_same_actor(assignee, bead.assignee):
        raise GuardMismatch(bead, "assignee", bead.assignee, assignee)
    if status is not None and status != bead.status:
        raise GuardMismatch(bead, "status", bead.status, status)


def already_claimed(bead: Bead, message: str, hint: str) -> Obstacle:
    return Obstacle(
        "already_claimed", message, hint=hint, assignee=bead.assignee, issue_status=bead.status
    )


def not_claimable(bead: Bead, message: str, hint: str) -> Obstacle:
    return Obstacle("not_claimable", message, hint=hint, issue_status=bead.status)


def not_closable(message: str, hint: str, **facts: object) -> Obstacle:
    return Obstacle("not_closable", message, hint=hint, **facts)


def open_children(board: Board, bead: Bead) -> int:
    return sum(child.status != CLOSED for child in board.children(bead))


def how_to_free(board: Board, bead: Bead) -> str:
    """`reclaim` goes by leases, and a claim that was made elsewhere has none here."""
    if board.lease(bead):
        return (
            f"ask {bead.assignee} to unclaim it; `bd reclaim` frees it once its lease has run out"
        )
    return f"ask {bead.assignee} to unclaim it, or use --force: it has no lease here to run out"


def lost_claim(actor: str, bead: Bead) -> str:
    """A remark for a refusal, which drops the warning that `Board.find` gave."""
    loss = bead.loss_of(actor)
    return f" ({loss.told})" if loss else ""


def against_reassigning(board: Board, actor: str, bead: Bead) -> list[Refusal]:
    if bead.status != IN_PROGRESS or not bead.assignee or is_same_actor(actor, bead.assignee):
        return []
    holder = f'"{bead.assignee}" (in_progress){lost_claim(actor, bead)}'
    message = f"cannot reassign {bead.id}: held by {holder}; use --force"
    return [already_claimed(bead, message, how_to_free(board, bead))]


def against_closing(board: Board, actor: str, bead: Bead) -> list[Objection]:
    found = []
    if bead.pinned or bead.status == PINNED:
        message = f"cannot modify pinned issue {bead.id} (use --force to override)"
        refusal = not_closable(message, "pinned issues are meant to stay")
        found.append(Objection("pinned", "it is pinned", refusal))
    if bead.assignee and not is_same_actor(actor, bead.assignee):
        lost = lost_claim(actor, bead)
        message = (
            f'cannot close {bead.id}: assignee is "{bead.assignee}", actor is "{actor}"{lost}; '
            "reclaim or use --force to override"
        )
        hint = "if that is you, pass --actor or set BEADS_ACTOR"
        if lost:
            where = "conflicts show" if len(bead.claims) > 1 else "log"
            hint = f"tell {bead.assignee} what you did; `bd {where} {bead.id}` has both claims"
        fact = f'it is assigned to "{bead.assignee}"'
        found.append(Objection("holder", fact, not_closable(message, hint)))
    if unclosed := open_children(board, bead):
        message = (
            f"cannot close {bead.id}: {unclosed} open child issue(s); "
            "close children first or use --force to override"
        )
        hint = f"`bd list --parent {bead.id}` shows them"
        refusal = not_closable(message, hint, open_children=unclosed)
        found.append(Objection("children", f"it has {unclosed} open child issue(s)", refusal))
    if bead.is_live and (blockers := board.direct_blockers(bead)):
        fact = f"is blocked by [{' '.join(blockers)}]"
        message = f"cannot close blocked issue: {bead.id} {fact} (use --force to override)"
        refusal = not_closable(message, f"finish {blockers[0]} first")
        found.append(Objection("blockers", f"it {fact}", refusal))
    return found


def against_opening(gate: Bead, why_unmet: str) -> Objection:
    message = (
        f"cannot close {gate.id}: gate condition not satisfied: {why_unmet} "
        "(use --force to override)"
    )
    refusal = not_closable(message, "`bd gate check` closes it once it is satisfied")
    return Objection("gate", f"its gate condition is not satisfied: {why_unmet}", refusal)


def require_confirmation(board: Board) -> None:
    """Under `claim.confirm`, claims are decided only on what the remote has just said."""
    setting = board.locality.config(CONFIRM_KEY) or board.setting(CONFIRM_KEY)
    if is_on(setting):
        require_remote(board, f"{CONFIRM_KEY} is on")


def require_remote(board: Board, why: str) -> None:
    if not board.locality.is_confirming:
        raise Refusal(
            f"{why}, so this has to go through the remote",
            hint="open the project with beadlog.open, which does that",
            code=NEEDS_CONFIRMATION,
        )
