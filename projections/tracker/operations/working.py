"""Taking work, keeping it, giving it back and finishing it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.operations import checks
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.session import Outcomes, Session, Sessions
from beadlog.projections.tracker.vocabulary import MERGE_SLOT_LABEL

if TYPE_CHECKING:
    from datetime import timedelta

    from beadlog.projections.tracker.board import Board
    from beadlog.projections.tracker.filters import Filter
    from beadlog.projections.tracker.fold.model import Bead
    from beadlog.projections.tracker.shapes import Issue

ALL_CHILDREN_COMPLETED = "All children completed"


class Working(Sessions):
    def claim_ready(
        self,
        wanted: Filter | None = None,
        *,
        sort: str = "priority",
        ttl: timedelta | None = None,
        wait: timedelta | None = None,
    ) -> Issue | None:
        """Claim the first ready issue that nobody is assigned to, if there is one within `wait`."""
        from beadlog.projections.tracker.filters import Filter
        from beadlog.projections.tracker.queries import filter_checks, ready
        from beadlog.projections.tracker.rules import guards, lifecycle

        free = replace(wanted or Filter(), no_assignee=True)

        def decide(session: Session) -> Issue | None:
            board = session.board
            filter_checks.check_scope(board, free)
            guards.require_confirmation(board)
            if (bead := _regained(session)) is None:
                bead = next((b for b in ready.ready(board, free, sort) if _is_work(b)), None)
                if bead is None:
                    return None
                session.emit(lifecycle.claim(board, session.actor, bead))
            if ttl is not None:
                from beadlog.projections.tracker.rules import leases

                session.emit(leases.grant(board, session.actor, board[bead.uid], ttl))
            return records.row(board, board[bead.uid])

        if wait:
            from beadlog.projections.tracker.waiting import wait_for_work

            return wait_for_work(self, lambda: self.write(decide), wait)
        return self.write(decide)

    def close(
        self, id: str, reason: str = "Closed", *, session_id: str = "", force: bool = False
    ) -> Issue:
        """Closing a closed issue changes nothing, and the result has `already_closed`."""
        return self.write(
            lambda session: _close(session, session.board.find(id).uid, reason, session_id, force)
        )

    def close_each(
        self, reasons: Iterable[tuple[str, str]], *, session_id: str = "", force: bool = False
    ) -> Outcomes[Issue]:
        """Close those that the guards allow, given pairs of an id and a reason.

        An id that names nothing, or a reason that says too little, refuses them all.
        """
        given = list(reasons)

        def decide(session: Session) -> Outcomes[Issue]:
            session.board.refuse_stray_words([id for id, _ in given])
            found = [(session.board.resolve(id), reason) for id, reason in given]
            wanted = {bead.id: (bead.uid, reason) for bead, reason in found}
            for _, reason in wanted.values():
                checks.check_reason(session, reason, self.locality.advisory_guards)
            return self.each(wanted, lambda id: _close(session, *wanted[id], session_id, force))

        return self.write(decide)

    def close_eligible_epics(self, reason: str = "") -> list[Issue]:
        """Close each epic whose children are all closed, unless a guard stands in the way."""
        from beadlog.projections.tracker.queries import epics
        from beadlog.projections.tracker.rules import acceptance, guards

        def decide(session: Session) -> list[Issue]:
            board = session.board
            eligible = [epic for epic, *counts in epics.progress(board) if epics.is_done(*counts)]
            # Whoever tidies up is rarely the assignee, so that guard alone is advisory.
            free = [e for e in eligible if not guards.against_closing(board, e.assignee, e)]
            free = [e for e in free if not acceptance.against_unaccepted(board, e)]
            why, advisory = reason or ALL_CHILDREN_COMPLETED, checks.VALIDATION | {"holder"}
            for epic in free:
                checks.close(session, board[epic.uid], why, advisory=advisory)
            return [records.issue(session.board, board[epic.uid]) for epic in free]

        return self.write(decide)

    def reopen(self, id: str, reason: str = "") -> Issue:
        """Set an issue of any status to open. The reason is kept in the history."""
        from beadlog.projections.tracker.rules import lifecycle

        def decide(session: Session) -> Issue:
            bead = session.board.find(id)
            session.emit(lifecycle.reopen(bead, reason))
            return records.issue(session.board, session.board[bead.uid])

        return self.write(decide)

    def unclaim(
        self, id: str, reason: str = "", *, force: bool = False, if_assignee: str | None = None
    ) -> Issue:
        """Give an issue back: open, unassigned and not started. A reason becomes a comment."""
        from beadlog.projections.tracker.rules import editing, leases

        def decide(session: Session) -> Issue:
            board, actor = session.board, session.actor
            bead = board.find(id)
            session.emit(leases.release(board, actor, bead, force=force, if_assignee=if_assignee))
            if reason.strip():
                nonce = session.random(UID_BYTES)
                session.emit(editing.add_comment(board, bead, actor, reason, nonce))
            return records.issue(board, board[bead.uid])

        return self.write(decide)

    def heartbeat(self, id: str, ttl: timedelta | None = None) -> Issue:
        """Renew the actor's lease, by default for as long as before and at least five minutes."""
        from beadlog.projections.tracker.rules import leases

        def decide(session: Session) -> Issue:
            bead = session.board.find(id)
            session.emit(leases.renew(session.board, session.actor, bead, ttl))
            return records.issue(session.board, bead)

        return self.write(decide)

    def reclaim(
        self,
        wanted: Filter | None = None,
        *,
        older_than: timedelta | None = None,
        any_replica: bool = False,
        idle: timedelta | None = None,
        dry_run: bool = False,
    ) -> list[Issue]:
        """Free issues whose lease ran out `older_than` (ten minutes) ago. Gives them as held.

        With `idle`, also those with no lease here on which nothing has happened for that long.
        Then nothing is freed that waits for its judges.
        """
        from beadlog.projections.tracker.rules import guards, leases

        def stale(board: Board) -> list[Bead]:
            return leases.stale(board, wanted, older_than, any_replica=any_replica, idle=idle)

        def decide(session: Session) -> list[Issue]:
            guards.require_confirmation(session.board)
            beads = stale(session.board)
            issues = [records.issue(session.board, bead) for bead in beads]
            session.emit(leases.reclaim(session.board, beads))
            return issues

        if dry_run:
            return self.read(lambda board: [records.issue(board, bead) for bead in stale(board)])
        return self.write(decide)


def _close(session: Session, uid: bytes, reason: str, session_id: str, force: bool) -> Issue:
    board = session.board
    board.tell_of_lost_claim(board[uid])
    advisory = board.locality.advisory_guards
    was_open = checks.close(
        session, board[uid], reason, session_id=session_id, force=force, advisory=advisory
    )
    issue = records.issue(session.board, board[uid])
    if not was_open:
        issue["already_closed"] = True
    return issue


def _regained(session: Session) -> Bead | None:
    """A claim that was accepted with its reply lost comes first, lest it be orphaned."""
    # Those of other actors stay: a server claims for many.
    for uid in session.regained:
        bead = session.board.get(uid)
        if bead and bead.claims and bead.claims[0].assignee == session.actor:
            session.regained.remove(uid)
            return bead
    return None


def _is_work(bead: Bead) -> bool:
    """The merge slot is an open P0 task, and to claim it is to hold up every merge."""
    return not (bead.is_template or bead.is_read_only or MERGE_SLOT_LABEL in bead.labels)
