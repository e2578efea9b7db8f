"""Claiming, closing and reopening."""

from __future__ import annotations

from beadlog.eventstore.event import Change
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules import guards
from beadlog.projections.tracker.rules.acceptance import against_unaccepted
from beadlog.projections.tracker.rules.editing import change
from beadlog.projections.tracker.rules.values import check_text
from beadlog.projections.tracker.vocabulary import CLOSED, IN_PROGRESS, OPEN, is_same_actor

ALL_STEPS_COMPLETE = "all steps complete"


def claim(board: Board, actor: str, bead: Bead) -> list[Change]:
    guards.refuse_template(bead)
    if not bead.is_local:
        guards.require_confirmation(board)
    is_confirmed = board.locality.is_confirming and not bead.is_local
    is_ours = bool(bead.assignee) and is_same_actor(actor, bead.assignee)
    if bead.status == IN_PROGRESS and is_ours:
        if not is_confirmed or (bead.claims and bead.claims[0].is_confirmed):
            return []
        return [change(bead, events.Claimed(bead.assignee, is_confirmed))]
    hint = "`bd ready --claim` takes the next issue that is free"
    is_taken = bead.assignee and not is_ours
    if is_taken and bead.status == IN_PROGRESS:
        message = f"issue already claimed by {bead.assignee}{guards.lost_claim(actor, bead)}"
        raise guards.already_claimed(bead, message, hint)
    if board.category(bead.status) != "active":
        raise guards.not_claimable(bead, f"issue not claimable: status {bead.status}", hint)
    if is_taken and bead.assignee not in _pools(board):
        message = f'issue already claimed: already assigned to "{bead.assignee}"'
        raise guards.already_claimed(bead, message, hint)
    if unshipped := board.unshipped(bead):
        message = f"issue not claimable: {bead.id} waits for {unshipped[0]}"
        raise guards.not_claimable(bead, message, hint)
    return [change(bead, events.Claimed(actor, is_confirmed))]


def doubts_about_starting(board: Board, actor: str, bead: Bead, assignee: str | None) -> list[str]:
    """Where `claim` would refuse, a status that is set by hand may be meant, and gets a warning."""
    if bead.status != IN_PROGRESS and not bead.is_local:
        guards.require_confirmation(board)
    doubts = [f"{bead.id} waits for {target}" for target in board.unshipped(bead)]
    is_taken = bead.assignee and not is_same_actor(actor, bead.assignee)
    if is_taken and assignee is None:
        doubts.append(f'{bead.id} stays assigned to "{bead.assignee}"')
    elif is_taken and assignee != bead.assignee and bead.assignee not in _pools(board):
        doubts.append(f'{bead.id} was assigned to "{bead.assignee}"')
    return doubts


def _pools(board: Board) -> list[str]:
    return board.listed_setting("claim.pools")


def close(bead: Bead, reason: str, session_id: str, *, is_forced: bool) -> list[Change]:
    """Only for `operations.checks.close`, which applies the guards."""
    text = {"reason": reason} if reason else None
    return [change(bead, events.Closed(session_id, is_forced), text)]


def close_finished_roots(board: Board, closed: Bead) -> list[Change]:
    """Close the molecules above a bead once all their steps are closed. Plain epics stay open."""
    ancestors, seen = [closed], {closed.uid}
    for bead in ancestors:
        parents = [parent for parent in board.parents(bead) if parent.uid not in seen]
        seen.update(parent.uid for parent in parents)
        ancestors += parents
    finished: dict[bytes, Bead] = {}
    for root in ancestors[1:]:
        is_proto = root.issue_type == "epic" and "template" in root.labels
        is_molecule = root.issue_type == "molecule" or root.ephemeral or is_proto
        if is_molecule and root.is_live and not root.is_template:
            steps = board.descendants(root)
            is_done = all(step.status == CLOSED or step.uid in finished for step in steps)
            if is_done and not against_unaccepted(board, root):
                finished[root.uid] = root
    reason = {"reason": ALL_STEPS_COMPLETE}
    return [change(root, events.Closed(), reason) for root in finished.values()]


def reopen(bead: Bead, reason: str = "") -> list[Change]:
    guards.refuse_template(bead)
    check_text("reason", reason)
    if bead.status == OPEN:
        return []
    return [change(bead, events.Reopened(), {"reason": reason} if reason else None)]
