"""A tracker whose writes a remote confirms, which makes its claims exclusive across machines."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.folding import P
from beadlog.projections.access import LiveAccess
from beadlog.projections.streams import TRACKER
from beadlog.projections.tracker.service import Tracker
from beadlog.sync.confirmed.writer import Arbiter

if TYPE_CHECKING:
    from beadlog.eventstore.transaction import Transaction
    from beadlog.projections.tracker.fold.state import TrackerState
    from beadlog.projections.workspace import Workspace
    from beadlog.sync.mailbox import Mailbox

T = TypeVar("T")


class ConfirmingAccess(LiveAccess[P]):
    is_confirming = True

    def __init__(self, arbiter: Arbiter, stream: str) -> None:
        super().__init__(arbiter.workspace.store_of(stream), arbiter.workspace.identity)
        self.arbiter = arbiter
        self.stream = stream
        self.regained = arbiter.regained if stream == TRACKER else []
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


def confirmed(workspace: Workspace, remote: str | None = None) -> Tracker:
    """The workspace's tracker, with each write confirmed by a git remote or by its server.

    Claims are exclusive among all who confirm them through the same remote.
    """
    if workspace.tracker.access.is_confirming:
        return workspace.tracker
    return Tracker(confirming_access(workspace, remote), workspace.locality, workspace.outside)


def confirming_access(
    workspace: Workspace, remote: str | None = None
) -> ConfirmingAccess[TrackerState]:
    if isinstance(access := workspace.tracker.access, ConfirmingAccess):
        return access
    mailbox = _judging_mailbox(workspace, remote)
    workspace.closers.append(mailbox.close)
    return ConfirmingAccess(Arbiter(workspace, mailbox), TRACKER)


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
