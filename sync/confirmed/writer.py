"""Writes that count only once a mailbox has accepted them by compare-and-swap.

The writer catches up, decides, and appends from the cursor that it read. If anyone appended in
between, it catches up and decides again. So each such write saw all earlier ones, on any machine.
"""

import os
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import TypeVar

from beadlog.eventstore.aftermath import aftermath
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import P
from beadlog.eventstore.lock import LockTimeout, is_held, locked
from beadlog.eventstore.shelf import joined
from beadlog.eventstore.transaction import Transaction
from beadlog.projections.workspace import Workspace
from beadlog.sync.batch import Batches
from beadlog.sync.bookmarks import sync_folder
from beadlog.sync.confirmed.pending import Doubt, DoubtFile
from beadlog.sync.exchange import turn
from beadlog.sync.mailbox import Listing, Mailbox, Parcel, RemoteFailure
from beadlog.sync.stream_exchange import Correspondence, Traffic, events_in

T = TypeVar("T")

CONTENTION_TIMEOUT_S = 120.0
_LANDING_PATIENCE_S = 60.0
_FIRST_BACKOFF_S, _LONGEST_BACKOFF_S = 0.05, 4.0
_PAUSES_AFTER_A_LOST_REPLY_S = (0.0, 0.5, 2.0)


class Arbiter:
    def __init__(
        self,
        workspace: Workspace,
        mailbox: Mailbox,
        queue: Callable[[str], AbstractContextManager[None]] = lambda stream: nullcontext(),
    ) -> None:
        """`queue` lets a mailbox line its writers up. The compare-and-swap holds without it."""
        self.workspace = workspace
        self.mailbox = mailbox
        self.regained: list[bytes] = []
        """The beads of claims that turned out to be accepted after their reply was lost."""
        self._queue = queue
        self._doubts = DoubtFile(workspace)

    def catch_up(self, streams: Sequence[str]) -> dict[str, Correspondence]:
        sides, listings = self._look(streams)
        if any(listing.names for listing in listings.values()) and is_held(self.landing_path):
            with suppress(LockTimeout), locked(self.landing_path, _LANDING_PATIENCE_S):
                pass
            sides, listings = self._look(streams)
        for stream, listing in listings.items():
            sides[stream].receive(listing)
        return sides

    @property
    def landing_path(self) -> str:
        """Locked while a bulk write that the mailbox has accepted is being stored in this clone."""
        return os.path.join(sync_folder(self.workspace), f"{self.mailbox.key}.landing.lock")

    def commit(self, stream: str, decide: Callable[[Transaction[P]], T]) -> T:
        """As `Store.transact`, but accepted by the mailbox first. `decide` may run many times."""
        deadline, backoff = time.monotonic() + CONTENTION_TIMEOUT_S, _FIRST_BACKOFF_S
        with self._turn():
            self._settle()
            # Opening the store is the slow part, and no other machine should wait for it.
            self.workspace.store_of(stream).read(lambda view: None)
            while True:
                started = time.monotonic()
                if outcome := self._attempt(stream, decide):
                    return outcome[0]
                if time.monotonic() > deadline:
                    raise RemoteFailure(
                        f"others wrote to {self.mailbox.label} first for "
                        f"{CONTENTION_TIMEOUT_S:g} s on end",
                        hint="nothing was written; try again, or see server mode in docs/fleets.md",
                    )
                backoff = min(max(backoff * 2, time.monotonic() - started), _LONGEST_BACKOFF_S)
                time.sleep(random.uniform(0, backoff))

    def settle(self) -> None:
        """Find out how this actor's last write went, if its reply was lost."""
        if self._doubts.read() is not None:
            with self._turn():
                self._settle()

    @property
    def is_taken(self) -> bool:
        """Whether another command of this clone is dealing with the mailbox right now."""
        return is_held(os.path.join(sync_folder(self.workspace), f"{self.mailbox.key}.lock"))

    def _look(self, streams: Sequence[str]) -> tuple[dict[str, Correspondence], dict[str, Listing]]:
        sides = {s: Correspondence(self.workspace, self.mailbox, s, Traffic()) for s in streams}
        return sides, self.mailbox.fetch({s: side.bookmark.cursor for s, side in sides.items()})

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """One write of this clone at a time, or two would follow the same event of its chain."""
        with self.workspace.listeners_held(), turn(self.workspace, self.mailbox.key):
            yield

    def _settle(self) -> None:
        if (doubt := self._doubts.read()) is not None:
            self._doubts.note_attempt()
            was_accepted = self._has_arrived(doubt)
            actor = self.workspace.identity.actor
            for claimant in set(doubt.claimants) - {actor} if was_accepted else ():
                if (theirs := DoubtFile(self.workspace, claimant)).read() is None:
                    theirs.write(doubt.share_of(claimant))
            self._doubts.clear()
            own = doubt.share_of(actor)
            self.regained += own.claimed if was_accepted else ()
            self._tell(own, was_accepted=was_accepted)

    def _tell(self, doubt: Doubt, *, was_accepted: bool) -> None:
        workspace = self.workspace
        beads = workspace.tracker.read(lambda board: list(map(board.get, doubt.claimed)))
        holders = {bead.claims[0].assignee if bead and bead.claims else "" for bead in beads}
        named = ", ".join(bead.id for bead in beads if bead)
        what = f"your claim of {named}" if named else "your last write"
        outcome = "was accepted" if was_accepted else "was not accepted"
        if was_accepted and holders - {workspace.identity.actor}:
            outcome += ", but has ended since"
        workspace.surroundings.warn(
            f"{what}, which {self.mailbox.label} had not answered, {outcome}"
        )

    def _attempt(self, stream: str, decide: Callable[[Transaction[P]], T]) -> tuple[T] | None:
        """The result, or None if another writer came first."""
        store, actor = self.workspace.store_of(stream), self.workspace.identity.actor
        with self._queue(stream):
            side = self.catch_up([stream])[stream]
            result, proposed = store.propose(actor, decide)
            if (shared := proposed.pop(stream, [])) and not self._send(stream, side, shared):
                return None
        keeping = aftermath("keeping a copy in this clone", self.workspace.surroundings.warn)
        with keeping if shared else nullcontext():
            if shared:
                # Others can see it already; if this fails, the doubt leads the next command to it.
                store.adopt(stream, shared)
                self._doubts.clear()
            for local_stream, events in proposed.items():
                store.adopt(local_stream, events)
        return (result,)

    def _send(self, stream: str, side: Correspondence, events: list[Event]) -> bool:
        self._refuse_if_behind(stream, side.bookmark.waiting, events)
        # Looked for only now: the events may rest on an offline write made since the catch-up.
        batches = Batches(stream, joined([side.unsent_now(), events]))
        doubt = Doubt.of(stream, events)
        self._doubts.write(doubt)
        try:
            cursors = self.mailbox.append({stream: Parcel(side.bookmark.cursor, batches)})
        except RemoteFailure as failure:
            if self._has_arrived_despite(failure, doubt):
                return True
            self._doubts.clear()
            raise RemoteFailure(
                failure.message, hint=f"nothing was written; {failure.hint}"
            ) from None
        if stream not in cursors:
            self._doubts.clear()
        return stream in cursors

    def _refuse_if_behind(self, stream: str, waiting: list[str], events: list[Event]) -> None:
        """A batch that cannot be adopted yet may hold the very claim that this one would repeat."""
        subjects = {event.header.subject for event in events}
        for name in waiting:
            if any(e.header.subject in subjects for e in events_in(self.mailbox, stream, name)):
                raise Refusal(
                    f"{self.mailbox.label} has a change to the same issue that this clone cannot "
                    f"adopt yet (batch {name[:12]})",
                    hint="nothing was written; sync with a clone that has what the batch rests on",
                )

    def _has_arrived_despite(self, failure: RemoteFailure, doubt: Doubt) -> bool:
        for pause in _PAUSES_AFTER_A_LOST_REPLY_S:
            time.sleep(pause)
            try:
                return self._has_arrived(doubt)
            except RemoteFailure:
                continue
        raise RemoteFailure(
            f"no reply came from {self.mailbox.label}, so the write may or may not have been "
            f"accepted: {failure.message}",
            hint="do not start the work; your next command finds out which way it went",
            code="reply_lost",
        )

    def _has_arrived(self, doubt: Doubt) -> bool:
        # A write that the mailbox is still committing is ahead in the queue.
        with self._queue(doubt.stream):
            self.catch_up([doubt.stream])
        store = self.workspace.store_of(doubt.stream)
        return store.read(lambda view: view.has(doubt.stream, doubt.last_event))
