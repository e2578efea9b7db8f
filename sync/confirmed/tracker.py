"""A tracker whose writes a remote confirms, which makes its claims exclusive across machines."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.folding import P
from beadlog.projections.access import LiveAccess
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.vocabulary import TRACKER
from beadlog.sync.confirmed.writer import Arbiter, Settled

if TYPE_CHECKING:
    from beadlog.eventstore.transaction import Transaction
    from beadlog.projections.tracker.board import Board
    from beadlog.projections.tracker.filters import Filter
    from beadlog.projections.tracker.fold.model import Bead
    from beadlog.projections.tracker.fold.state import TrackerState
    from beadlog.projections.tracker.shapes import Issue
    from beadlog.projections.workspace import Workspace
    from beadlog.sync.mailbox import Mailbox

T = TypeVar("T")


class ConfirmingAccess(LiveAccess[P]):
    def __init__(self, arbiter: Arbiter, stream: str) -> None:
        super().__init__(arbiter.workspace.store_of(stream), arbiter.workspace.identity)
        self.arbiter = arbiter
        self.stream = stream
        self._is_deciding = False

    def transact(self, decide: Callable[[Transaction[P]], T]) -> T:
        if self.store.is_busy:
            if not self._is_deciding:
                raise Refusal(
                    "a confirmed write cannot join an unconfirmed one",
                    hint="start the batch from the confirmed tracker",
                )
            return super().transact(decide)

        def deciding(transaction: Transaction[P]) -> T:
            self._is_deciding = True
            try:
                return decide(transaction)
            finally:
                self._is_deciding = False

        return self.arbiter.commit(self.stream, deciding)


class ConfirmedTracker(Tracker):
    def __init__(self, access: ConfirmingAccess[TrackerState]) -> None:
        self.arbiter = arbiter = access.arbiter
        super().__init__(access, replace(arbiter.workspace.locality, is_confirming=True))
        arbiter.on_settled = self._tell
        self._regained: list[bytes] = []

    def claim_ready(self, wanted: Filter | None = None, *, sort: str = "priority") -> Issue | None:
        """A claim that was accepted with its reply lost comes first, lest it be orphaned."""
        if not self.arbiter.workspace.tracker_store.is_busy:
            self.arbiter.settle()
        while self._regained:
            issue = self.read(self._next_regained)
            del self._regained[0]
            if issue:
                return issue
        return super().claim_ready(wanted, sort=sort)

    def _next_regained(self, board: Board) -> Issue | None:
        bead = self._if_ours(board, self._regained[0])
        return records.row(board, bead) if bead else None

    def _if_ours(self, board: Board, uid: bytes) -> Bead | None:
        bead = board.get(uid)
        is_held = bead and bead.claims and bead.claims[0].assignee == self.access.identity.actor
        return bead if is_held else None

    def _tell(self, settled: Settled) -> None:
        uids, label = settled.doubt.claimed, self.arbiter.mailbox.label
        beads = self.read(lambda board: [(board.get(u), self._if_ours(board, u)) for u in uids])
        named = ", ".join(bead.id for bead, _ in beads if bead)
        what = f"your claim of {named}" if named else "your last write"
        outcome = "was accepted" if settled.was_accepted else "was not accepted"
        if settled.was_accepted and not all(ours for _, ours in beads):
            outcome += ", but has ended since"
        self.arbiter.workspace.surroundings.warn(
            f"{what}, which {label} had not answered, {outcome}"
        )
        self._regained += uids if settled.was_accepted else ()


def confirmed(workspace: Workspace, remote: str | None = None) -> ConfirmedTracker:
    """The workspace's tracker, with each write confirmed by a git remote or by its server.

    Claims are exclusive among all who confirm them through the same remote.
    """
    if isinstance(workspace.tracker, ConfirmedTracker):
        return workspace.tracker
    mailbox = _judging_mailbox(workspace, remote)
    workspace.closers.append(mailbox.close)
    return ConfirmedTracker(ConfirmingAccess(Arbiter(workspace, mailbox), TRACKER))


def _judging_mailbox(workspace: Workspace, wanted: str | None) -> Mailbox:
    """The one place that decides races, chosen so that differently set up clones agree on it."""
    from beadlog.sync import remotes
    from beadlog.sync.git.remote import HERE

    if (remote := remotes.find_remote(workspace, wanted)) is None:
        if not remotes.is_pushed_into(workspace):
            raise Refusal(
                "there is no remote to confirm with, so nothing was changed",
                hint="add a git remote called origin, or set the config key sync.remote",
            )
        remote = remotes.Remote(HERE, HERE)
    if pushed_to := remotes.places_of(workspace, remote)[1:]:
        fetched = remotes.git_of(workspace).local("remote", "get-url", "--", remote.target).strip()
        remote = next((place for place in pushed_to if place.target == fetched), pushed_to[0])
    return remotes.mailbox_of(workspace, remote)
