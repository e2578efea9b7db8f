"""A bulk write in server mode. It is decided outside the queue, and follows whatever came first.

To the server and to other clones it is one ordinary batch, from a writer that was behind.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from itertools import chain
from typing import TYPE_CHECKING, Generic, TypeVar

from beadlog.eventstore.aftermath import aftermath
from beadlog.eventstore.errors import Failure
from beadlog.eventstore.folding import P
from beadlog.eventstore.lock import locked
from beadlog.eventstore.segments import OWN, RECEIVED
from beadlog.eventstore.spool import Spool
from beadlog.eventstore.transaction import Transaction
from beadlog.sync.batch import HEADER_BYTES, header_of
from beadlog.sync.bookmarks import save_bookmark
from beadlog.sync.exchange import exchange, turn
from beadlog.sync.postgres.large import Pieces, Upload
from beadlog.sync.stream_exchange import Correspondence, Traffic

if TYPE_CHECKING:
    from beadlog.sync.confirmed.server import Server

T = TypeVar("T")

_TURN_PATIENCE_S = 5.0


class _AcceptedAlready(Failure):
    """The store wants to decide again, but the server has the first decision."""


class BulkWrite(Generic[P, T]):
    def __init__(self, server: Server, stream: str, decide: Callable[[Transaction[P]], T]) -> None:
        self._server, self._stream, self._decide = server, stream, decide
        self._workspace, self._mailbox = server.workspace, server.postgres
        self._store = server.workspace.store_of(stream)
        self._held = ExitStack()
        """The locks that keep this clone's other commands from the batch until it is stored."""
        self._side: Correspondence | None = None
        self._name, self._count = "", 0
        """Of the batch, once the server has accepted it."""
        self._result: T

    def run(self) -> T:
        workspace = self._workspace
        with workspace.listeners_held():
            self._server.settle()
            # The server must have all that the new events rest on.
            exchange(workspace, self._mailbox, streams=[self._stream])
            try:
                with self._held:
                    self._store.transact_bulk(workspace.identity.actor, self._decided, self._send)
                    self._skip_own_batch()
            except Failure as failure:
                if not self._name:
                    raise
                with aftermath("keeping a copy in this clone", workspace.surroundings.warn):
                    if not isinstance(failure, _AcceptedAlready):
                        raise
                    # Only what stays on this clone is then left to write.
                    BulkWrite(self._server, self._stream, self._decide).run()
        return self._result

    def _decided(self, transaction: Transaction[P]) -> None:
        if self._name:
            raise _AcceptedAlready("accepted")
        self._result = self._decide(transaction)

    def _send(self, spools: dict[str, Spool]) -> None:
        if not (events := spools.get(self._stream)):
            return
        header = header_of(self._stream, len(events), events.size)
        with closing(Upload(self._mailbox.address)) as upload:
            upload.add(Pieces(HEADER_BYTES + events.size, chain([header], events.pieces())))
            self._store.follower.view.tables.spill()  # Now, while nobody waits for it.
            self._hold_others()
            self._name, self._count = self._mailbox.put_last(self._stream, upload), len(events)

    def _hold_others(self) -> None:
        """Or they would fetch and fold the batch too, which takes far longer than to wait."""
        workspace, stream = self._workspace, self._stream
        self._held.close()
        # Whoever has the turn may be waiting for the checkpoint, which this job holds.
        with suppress(Failure):
            self._held.enter_context(turn(workspace, self._mailbox.key, _TURN_PATIENCE_S))
            self._held.enter_context(locked(self._server.landing_path, _TURN_PATIENCE_S))
            side = Correspondence(workspace, self._mailbox, stream, Traffic())
            side.receive(self._mailbox.fetch({stream: side.bookmark.cursor})[stream], adopt=False)
            self._side = side

    def _skip_own_batch(self) -> None:
        """Move the bookmark past it, if the log's newest events are just these."""
        if self._side is None or not self._name:
            return
        mark, head = self._side.bookmark, self._store.durable_head(self._stream)
        if mark.sent is None or mark.sent[OWN].count + self._count != head[OWN].count:
            return
        with suppress(Failure):  # It only saves time.
            listing = self._mailbox.fetch({self._stream: mark.cursor})[self._stream]
            if not listing.is_from_start or not mark.cursor:
                mark.waiting += (name for name in listing.names if name != self._name)
                mark.cursor, mark.held = listing.cursor, head
                mark.sent = (head[OWN], mark.sent[RECEIVED])
                save_bookmark(self._workspace, self._mailbox.key, self._stream, mark)
