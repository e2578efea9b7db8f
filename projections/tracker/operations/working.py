"""Taking work, keeping it, giving it back and finishing it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.session import Session, Sessions

if TYPE_CHECKING:
    from datetime import timedelta

    from beadlog.projections.tracker.board import Board
    from beadlog.projections.tracker.filters import Filter
    from beadlog.projections.tracker.fold.model import Bead
    from beadlog.projections.tracker.shapes import Issue

ALL_CHILDREN_COMPLETED = "All children completed"


class Working(Sessions):
    def claim_ready(self, wanted: Filter | None = None, *, sort: str = "priority") -> Issue | None:
        """Claim the first ready issue that nobody is assigned to, if there is one."""
        from beadlog.projections.tracker.filters import Filter
        from beadlog.projections.tracker.queries import ready
        from beadlog.projections.tracker.rules import lifecycle

        free = replace(wanted or Filter(), no_assignee=True)

        def decide(session: Session) -> Issue | None:
            board = session.board
            bead = next((b for b in ready.ready(board, free, sort) if _is_work(b)), None)
            if bead is None:
                return None
            session.emit(lifecycle.claim(board, session.actor, bead))
            return records.row(board, board[bead.uid])

        return self.write(decide)

    def close(
        self, id: str, reason: str = "Closed", *, session_id: str = "", force: bool = False
    ) -> Issue:
        """Closing a closed issue changes nothing, and the result has `already_closed`."""
        from beadlog.projections.tracker.rules import lifecycle

        def decide(session: Session) -> Issue:
            board = session.board
            bead = board.find(id)
            closing = lifecycle.close(
                board, session.actor, bead, reason, session=session_id, force=force
            )
            if session.emit(closing):
                session.emit(lifecycle.close_finished_roots(board, bead))
            issue = records.issue(board, board[bead.uid])
            if not closing:
                issue["already_closed"] = True
            return issue

        return self.write(decide)

    def close_eligible_epics(self) -> list[Issue]:
        """Close each epic whose children are all closed, unless it is pinned or blocked."""
        from beadlog.projections.tracker.queries import epics
        from beadlog.projections.tracker.rules import guards

        def decide(session: Session) -> list[Issue]:
            board = session.board
            eligible = [epic for epic, *counts in epics.progress(board) if epics.is_done(*counts)]
            # Whoever tidies up is rarely the assignee, so that guard alone is lifted.
            free = [e for e in eligible if not guards.against_closing(board, e.assignee, e)]
            return [self.close(epic.id, ALL_CHILDREN_COMPLETED, force=True) for epic in free]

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
            session.emit(leases.release(actor, bead, force=force, if_assignee=if_assignee))
            if reason.strip():
                nonce = session.random(UID_BYTES)
                session.emit(editing.add_comment(board, bead, actor, reason, nonce))
            return records.issue(board, board[bead.uid])

        return self.write(decide)

    def heartbeat(self, id: str, ttl: timedelta | None = None) -> Issue:
        """Renew the actor's lease, for five minutes by default. Other clones do not hear of it."""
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
        dry_run: bool = False,
    ) -> list[Issue]:
        """Free issues whose lease ran out `older_than` (ten minutes) ago. Gives them as held."""
        from beadlog.projections.tracker.rules import leases

        def stale(board: Board) -> list[Bead]:
            return leases.stale(board, wanted, older_than, any_replica=any_replica)

        def decide(session: Session) -> list[Issue]:
            beads = stale(session.board)
            issues = [records.issue(session.board, bead) for bead in beads]
            session.emit(leases.reclaim(session.board, beads))
            return issues

        if dry_run:
            return self.read(lambda board: [records.issue(board, bead) for bead in stale(board)])
        return self.write(decide)


def _is_work(bead: Bead) -> bool:
    """The merge slot is an open P0 task, and to claim it is to hold up every merge."""
    return not (bead.is_template or bead.is_read_only or "gt:slot" in bead.labels)
