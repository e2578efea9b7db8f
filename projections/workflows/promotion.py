"""Making wisps permanent, whole or as a digest. Run again after a crash, each finishes its work."""

from typing import NotRequired, TypedDict

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.operations import checks
from beadlog.projections.tracker.operations.promotion import make_permanent, retire_wisp
from beadlog.projections.tracker.rules import creation, deletion, editing, guards, lifecycle, links
from beadlog.projections.tracker.session import Session
from beadlog.projections.tracker.vocabulary import CLOSED, PARENT_CHILD
from beadlog.projections.workflows import trees
from beadlog.projections.workflows.linked_beads import fitted
from beadlog.projections.workflows.stamping import shared_uid

_EXCERPT_CHARACTERS = 200


class Squashed(TypedDict):
    molecule_id: str
    digest_id: str
    squashed_ids: list[str]
    squashed_count: int
    deleted_count: int
    kept_children: bool
    wisp_squash: NotRequired[bool]


def promote(session: Session, bead: Bead, reason: str) -> None:
    if bead.is_local or bead.ephemeral:
        make_permanent(session, bead)
        if reason:
            text = f"Promoted from wisp to permanent bead: {reason}"
            board, nonce = session.board, session.random(UID_BYTES)
            session.emit(editing.add_comment(board, board[bead.uid], session.actor, text, nonce))
    elif not session.emit(retire_wisp(session.board, bead.uid)):
        raise Refusal(f"{bead.id} is not a wisp (already persistent)", hint="it syncs as it is")


def squashable(board: Board, root: Bead) -> list[Bead]:
    return [bead for bead in trees.members(board, root)[1:] if bead.ephemeral]


def squash(session: Session, root: Bead, summary: str, *, keep_children: bool) -> Squashed:
    wisps = squashable(session.board, root)
    result: Squashed = {
        "molecule_id": root.id,
        "digest_id": "",
        "squashed_ids": [wisp.id for wisp in wisps],
        "squashed_count": len(wisps),
        "deleted_count": 0,
        "kept_children": keep_children,
    }
    is_half_done = session.emit(retire_wisp(session.board, root.uid))
    if not wisps:
        return result
    if root.ephemeral:
        _keep_as_closed(session, root, f"Squashed: {len(wisps)} steps")
    if root.ephemeral or is_half_done:
        result["wisp_squash"] = True
    result["digest_id"] = _digest(session, session.board[root.uid], wisps, summary).id
    if not keep_children:
        planned = deletion.delete(session.board, [], along=wisps, actor=session.actor)
        session.emit(planned.changes)
        session.warnings += planned.warnings()
        result["deleted_count"] = len(planned.beads)
    if root.ephemeral:
        session.emit(lifecycle.close_finished_roots(session.board, session.board[root.uid]))
    return result


def _keep_as_closed(session: Session, root: Bead, reason: str) -> None:
    """It is checked while it is a wisp, which needs no acceptance, and closed in the synced log."""
    if root.status == CLOSED:
        make_permanent(session, root)
        return
    guards.refuse_template(root)
    is_forced = checks.check_closing(session, root, force=False, advisory=guards.EVERY_GUARD)
    make_permanent(session, root)
    session.emit(lifecycle.close(session.board[root.uid], reason, "", is_forced=is_forced))


def _digest(session: Session, root: Bead, wisps: list[Bead], summary: str) -> Bead:
    # Named for what it sums up, so that a second run finds it and makes no other.
    uid = shared_uid(session.board, b"".join([root.uid, *sorted(wisp.uid for wisp in wisps)]))
    body = {"description": summary or _outline(root, wisps)}
    if (made := session.board.get(uid)) is not None:
        session.emit(editing.update(session.board, session.actor, made, body) if summary else ())
        return session.board[uid]
    fields = body | {
        "title": fitted(f"Digest: {root.title}"),
        "status": CLOSED,
        "close_reason": f"Squashed from {len(wisps)} wisps",
        "priority": root.priority,
    }
    session.emit(creation.create(session.board, session.author, uid, fields))
    session.emit(links.link(session.board, session.actor, session.board[uid], root, PARENT_CHILD))
    return session.board[uid]


def _outline(root: Bead, wisps: list[Bead]) -> str:
    done = sum(wisp.status == CLOSED for wisp in wisps)
    lines = [f"## {root.title}", "", f"Completed: {done}/{len(wisps)}", ""]
    for number, wisp in enumerate(wisps, 1):
        lines.append(f"{number}. **[{wisp.status}]** {wisp.title}")
        if wisp.close_reason:
            outcome = " ".join(wisp.close_reason.split())[:_EXCERPT_CHARACTERS]
            lines.append(f"   Outcome: {outcome}")
    return "\n".join(lines)
