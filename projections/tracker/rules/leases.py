"""Keeping a claim and ending it. Expiry alone frees nothing.

A lease is known only to its clone, unless the claim was confirmed: then heartbeats and reclaims
go through the remote too, so that a reclaim has seen every heartbeat.
"""

from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Change
from beadlog.projections.streams import LOCAL
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import LEASE_US, Board
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules import guards
from beadlog.projections.tracker.rules.editing import change
from beadlog.projections.tracker.vocabulary import (
    CLOSED,
    IN_PROGRESS,
    MERGE_SLOT_LABEL,
    OPEN,
    is_same_actor,
)

GRACE = timedelta(minutes=10)
"""How long after its expiry a lease is left alone, unless the caller says otherwise."""
_NOT_RELEASABLE = "not_releasable"
_MICROSECOND = timedelta(microseconds=1)


def release(
    board: Board, actor: str, bead: Bead, *, force: bool = False, if_assignee: str | None = None
) -> list[Change]:
    """`if_assignee` lets anyone release a bead, provided that this is who still holds it."""
    if if_assignee is not None and (force or not if_assignee):
        raise Refusal(
            "--if-assignee needs a name, and cannot be combined with --force",
            hint="name the holder that you expect, or force it whoever holds it",
        )
    guards.refuse_template(bead)
    if bead.status == CLOSED:
        raise Refusal(
            f"cannot unclaim closed issue {bead.id}{guards.lost_claim(actor, bead)}",
            hint="`bd reopen` reopens it",
            code=_NOT_RELEASABLE,
        )
    guards.expect(bead, assignee=if_assignee)
    if not bead.assignee:
        raise Refusal(
            f"issue {bead.id} is not assigned{guards.lost_claim(actor, bead)}",
            hint="there is nothing to give back",
            code=_NOT_RELEASABLE,
        )
    if bead.status not in (OPEN, IN_PROGRESS):
        raise Refusal(
            f"cannot unclaim {bead.id}: status {bead.status}",
            hint=f'`bd assign {bead.id} ""` clears the assignee alone',
            code=_NOT_RELEASABLE,
        )
    refusals = []
    if if_assignee is None and not is_same_actor(actor, bead.assignee):
        holder = bead.assignee + guards.lost_claim(actor, bead)
        message = f"cannot unclaim: {bead.id} is held by {holder}; use --force to override"
        refusals.append(guards.already_claimed(bead, message, guards.how_to_free(board, bead)))
    return [change(bead, events.Released(is_forced=guards.enforce(refusals, force=force)))]


def renew(board: Board, actor: str, bead: Bead, ttl: timedelta | None = None) -> list[Change]:
    """Without `ttl`, a lease that is longer than the usual one keeps its length."""
    lease = board.lease(bead)
    usual_us = max(LEASE_US, lease.expires_at - lease.heartbeat_at if lease else 0)
    ttl_us = usual_us if ttl is None else ttl // _MICROSECOND
    if ttl_us <= 0:
        raise Refusal("--ttl must be more than zero", hint="use a duration such as 90s or 10m")
    hint = "you hold no lease on it; stop, or claim it again"
    if bead.status != IN_PROGRESS:
        problem = f"issue not claimable: {bead.id} has status {bead.status}"
        problem += guards.lost_claim(actor, bead)
        raise guards.not_claimable(bead, problem, hint)
    if not bead.assignee:
        raise guards.not_claimable(bead, f"issue {bead.id} is not assigned", hint)
    if not is_same_actor(actor, bead.assignee):
        problem = f"issue already claimed by {bead.assignee}{guards.lost_claim(actor, bead)}"
        raise guards.already_claimed(bead, problem, hint)
    if bead.ephemeral:
        raise Refusal(f"{bead.id} is ephemeral, so has no lease", hint="it needs no heartbeat")
    if needs_remote(board, bead):
        return [change(bead, events.ClaimRenewed(bead.claims[0].event, board.now + ttl_us))]
    node = board.locality.config("node_id") or ""
    renewal = events.LeaseRenewed(bead.assignee, board.now, board.now + ttl_us, node)
    return [Change(LOCAL, events.LEASE + bead.uid, renewal)]


def grant(board: Board, actor: str, bead: Bead, ttl: timedelta | None) -> list[Change]:
    """Give a claim that was just made its length. The usual one needs no event."""
    if ttl is not None and bead.ephemeral:
        from beadlog.projections.values.dropped import no_effect

        board.warn(no_effect("--ttl", f"on {bead.id}, which is ephemeral and so has no lease"))
    return [] if ttl is None or bead.ephemeral else renew(board, actor, bead, ttl)


def stale(
    board: Board,
    wanted: Filter | None,
    older_than: timedelta | None,
    *,
    any_replica: bool = False,
    idle: timedelta | None = None,
) -> list[Bead]:
    from beadlog.projections.tracker.queries.filter_checks import check_scope
    from beadlog.projections.tracker.queries.listing import listed

    cutoff = board.now - (GRACE if older_than is None else older_than) // _MICROSECOND
    node = None if any_replica else board.locality.config("node_id")

    def is_stale(bead: Bead) -> bool:
        lease = board.lease(bead)
        if lease is None:
            return idle is not None and _is_idle(board, bead, board.now - idle // _MICROSECOND)
        if (node and lease.node not in ("", node)) or lease.expires_at > cutoff:
            return False
        # Waiting for judges, and hearing from them, is as good as a heartbeat.
        length = lease.expires_at - lease.heartbeat_at
        return idle is None or board.locality.last_judged(board, bead) + length <= cutoff

    wanted = wanted or Filter()
    check_scope(board, wanted)
    ids = [board.find(each).id for each in wanted.ids]
    held = replace(wanted, ids=ids, statuses=[IN_PROGRESS], include_gates=True, include_infra=True)
    return [bead for bead in listed(board, held) if not bead.is_read_only and is_stale(bead)]


def _is_idle(board: Board, bead: Bead, since: int) -> bool:
    """Work on a child is work on its parent. The merge slot has its own way to be freed."""
    if bead.ephemeral or MERGE_SLOT_LABEL in bead.labels:
        return False
    is_quiet = all(_last_activity(each) <= since for each in (bead, *board.children(bead)))
    return is_quiet and board.locality.last_judged(board, bead) <= since


def _last_activity(bead: Bead) -> int:
    """An import is no activity: the times that it brought count, and not its own."""
    comments = max((comment.created_at for comment in bead.comments), default=0)
    return max(bead.updated_at, comments, bead.holder_wrote_at if bead.claims else 0)


def reclaim(board: Board, beads: Sequence[Bead]) -> list[Change]:
    for bead in beads:
        needs_remote(board, bead)
    return [change(bead, events.Released(is_reclaimed=True)) for bead in beads]


def needs_remote(board: Board, bead: Bead) -> bool:
    """Whether the bead's claim is confirmed, refusing if so and this write would not be."""
    is_confirmed = bool(bead.claims) and bead.claims[0].is_confirmed
    if is_confirmed:
        guards.require_remote(board, f"the claim of {bead.id} is confirmed")
    return is_confirmed
