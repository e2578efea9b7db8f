"""Server mode: every write is accepted by PostgreSQL first, and every read catches up with it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING, TypeVar

from beadlog.eventstore.errors import Failure, Refusal, StorageFailure
from beadlog.eventstore.folding import P, View
from beadlog.eventstore.redactions import Redactions
from beadlog.eventstore.shelf import Shelf
from beadlog.projections.project.write_guard import ReadOnly
from beadlog.projections.stores import SERVER_KEY
from beadlog.projections.streams import BOOKBAG, SYNCED_STREAMS
from beadlog.projections.workspace import Workspace
from beadlog.sync.batch import Batches
from beadlog.sync.bookmarks import load_bookmark
from beadlog.sync.confirmed.pending import DoubtFile
from beadlog.sync.confirmed.tracker import ConfirmingAccess
from beadlog.sync.confirmed.writer import Arbiter
from beadlog.sync.exchange import exchange
from beadlog.sync.mailbox import START, RemoteFailure
from beadlog.sync.stream_exchange import Correspondence, events_in

if TYPE_CHECKING:
    from beadlog.eventstore.event import Event
    from beadlog.eventstore.transaction import Transaction
    from beadlog.sync.postgres.address import Address
    from beadlog.sync.postgres.mailbox import PostgresMailbox
    from beadlog.sync.report import Report

T = TypeVar("T")

_RETRY_AFTER_S = 10.0


class Server(Arbiter):
    """A workspace's link to its server."""

    def __init__(self, workspace: Workspace, mailbox: PostgresMailbox) -> None:
        super().__init__(workspace, mailbox, mailbox.queue)
        self.postgres = mailbox
        self.reads_share_s = 0.0
        """For how long after a catch-up reads do without another, as within one command."""
        self._cursors: dict[str, bytes] = {}
        self._caught_up_at: dict[str, float] = {}
        self._away_until = 0.0

    def catch_up(self, streams: Sequence[str]) -> dict[str, Correspondence]:
        sides = super().catch_up(streams)
        for stream, side in sides.items():
            self._cursors[stream] = side.bookmark.cursor
            self._caught_up_at[stream] = time.monotonic()
        return sides

    def freshen(self, stream: str) -> list[Event]:
        """Catch up, or warn. Returns the new events that could not be stored."""
        with self.workspace.threads:  # They share one connection.
            return self._freshen(stream)

    def _freshen(self, stream: str) -> list[Event]:
        try:
            if time.monotonic() < self._away_until or self._is_current(stream):
                return []
            if not self.workspace.read_only:
                with self.workspace.listeners_held(), suppress(StorageFailure):
                    self.catch_up([stream])
                    return []
            cursor = load_bookmark(self.workspace, self.mailbox.key, stream).cursor
            names = self.mailbox.fetch({stream: cursor})[stream].names
            return [event for name in names for event in events_in(self.mailbox, stream, name)]
        except RemoteFailure as failure:
            self._away_until = time.monotonic() + _RETRY_AFTER_S
            self.workspace.surroundings.warn(f"{failure.message}; this clone may be out of date")
            return []

    def _is_current(self, stream: str) -> bool:
        if (cursor := self._cursors.get(stream)) is None:
            return False
        if time.monotonic() - self._caught_up_at[stream] < self.reads_share_s:
            return True
        return self.mailbox.fetch({stream: cursor})[stream].cursor == cursor

    def check(self) -> None:
        """Raises `RemoteFailure` unless the server answers and holds a project."""
        cursor = load_bookmark(self.workspace, self.mailbox.key, BOOKBAG).cursor
        self.mailbox.fetch({BOOKBAG: cursor})

    def exchange(self) -> Report:
        """Also hand over what came by other ways, such as `bd sync` or a bundle."""
        return exchange(self.workspace, self.mailbox)

    def purge(self) -> list[str]:
        """Erase redacted text from the server's batches, and name the streams that had any."""
        self.exchange()
        purged = []
        for stream in SYNCED_STREAMS:
            redacted = Redactions(self.workspace.store_of(stream).events(stream))
            for name in self.mailbox.fetch({stream: START})[stream].names if redacted else ():
                shelf = Shelf(self.workspace.beads_dir)
                events = shelf.keep(events_in(self.mailbox, stream, name))
                if redacted.is_leaked_in(events):
                    cleaned = shelf.keep(redacted.applied_to(events))
                    (batch,) = Batches(stream, cleaned, batch_bytes=1 << 62)
                    self.postgres.overwrite(stream, name, batch)
                    purged.append(stream)
        return sorted(set(purged))


class ServerAccess(ConfirmingAccess[P]):
    def __init__(self, server: Server, stream: str) -> None:
        super().__init__(server, stream)
        self.server = server

    def read(self, query: Callable[[View[P]], T]) -> T:
        if not self.store.is_busy and (unstored := self.server.freshen(self.stream)):
            return self.store.read_with(self.stream, unstored, query)
        return self.store.read(query)

    def transact_bulk(self, decide: Callable[[Transaction[P]], T]) -> T:
        from beadlog.sync.confirmed.bulk import BulkWrite

        if self.store.is_busy:
            return self.transact(decide)
        return BulkWrite(self.server, self.stream, decide).run()


def connect(workspace: Workspace) -> Workspace:
    """Route the workspace's tracker and bookbag through its server, if it has one."""
    if (url := workspace.config.get(SERVER_KEY)) and not server_of(workspace):
        from beadlog.sync.postgres.address import parse_address

        _attach(workspace, parse_address(url))
    return workspace


def _attach(workspace: Workspace, address: Address) -> None:
    from beadlog.sync.postgres.mailbox import PostgresMailbox

    server = Server(workspace, PostgresMailbox(address))
    workspace.closers.append(server.mailbox.close)
    workspace.use_server(lambda stream: ServerAccess(server, stream))


def server_of(workspace: Workspace) -> Server | None:
    """The server of a workspace that `connect` has been given."""
    access = workspace.tracker.access
    return access.server if isinstance(access, ServerAccess) else None


def join_server(workspace: Workspace, address: Address) -> Report:
    """Exchange everything with a server, creating its database if need be, and then use it."""
    from beadlog.sync.postgres.mailbox import PostgresMailbox

    if workspace.read_only:
        raise ReadOnly
    with closing(PostgresMailbox(address)) as mailbox:
        mailbox.prepare()
        _fetch_from_former_server(workspace, address)
        report = exchange(workspace, mailbox)
    _record_server(workspace, address.url)
    _attach(workspace, address)
    if address.secrets:
        workspace.surroundings.warn("the password was not saved; set PGPASSWORD or use ~/.pgpass")
    return report


def leave_server(workspace: Workspace, *, force: bool = False) -> Report | None:
    """Fetch everything, and go back to writing on this clone alone. `force` needs no server."""
    if not workspace.config.get(SERVER_KEY):
        raise Refusal("this workspace has no server", hint="`bd server use URL` moves it to one")
    if workspace.read_only:
        raise ReadOnly
    server = None if force else server_of(connect(workspace))
    report = server.exchange() if server else None
    _record_server(workspace, None)
    DoubtFile(workspace).clear_everyones()
    workspace.use_server(None)
    return report


def _fetch_from_former_server(workspace: Workspace, new: Address) -> None:
    try:
        if (former := server_of(connect(workspace))) and former.mailbox.label != new.url:
            former.catch_up(SYNCED_STREAMS)
    except Failure as failure:
        workspace.surroundings.warn(f"{failure.message}; only what this clone has is moved")


def _record_server(workspace: Workspace, url: str | None) -> None:
    from beadlog.projections.project.config_file import set_key

    folder = workspace.location.files_dir
    os.makedirs(folder, exist_ok=True)
    set_key(os.path.join(folder, "config.yaml"), SERVER_KEY, url)
    set_key(os.path.join(folder, "config.local.yaml"), SERVER_KEY, None)
    workspace.tracker_store.before_write()  # The choice is noted in the log's folder.
    workspace.config.reload(chosen=[SERVER_KEY])
    if workspace.config.get(SERVER_KEY) != url:
        workspace.surroundings.warn(f"BD_SERVER_URL or your own config overrides {SERVER_KEY}")
