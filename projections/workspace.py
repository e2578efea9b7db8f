"""A project's `.beads` folder, opened. This is the Python API."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from beadlog.eventstore.store import Store, Surroundings
from beadlog.projections.access import LiveAccess, UnconnectedAccess
from beadlog.projections.project import discovery, layout, write_guard
from beadlog.projections.project.config import Config
from beadlog.projections.project.identity import Identity

if TYPE_CHECKING:
    from datetime import datetime

    from beadlog.eventstore.event import Event
    from beadlog.eventstore.folding import P
    from beadlog.eventstore.tables import Tables
    from beadlog.projections.bookbag.service import Bookbag
    from beadlog.projections.bookbag.state import BookbagState
    from beadlog.projections.history import Past
    from beadlog.projections.repositories import Shipments
    from beadlog.projections.tracker.board import Locality
    from beadlog.projections.tracker.fold.state import TrackerState
    from beadlog.projections.tracker.service import Tracker
    from beadlog.projections.workflows.service import Workflows

SYNCED_STREAMS = ("tracker", "bookbag")
SERVER_KEY = "server.url"
UNCONFIRMED = "unconfirmed"
"""The folder, beside the logs, of writes that were sent to a remote with no reply yet."""


class Workspace:
    def __init__(
        self,
        location: discovery.Location,
        *,
        actor: str | None = None,
        read_only: bool = False,
        environ: Mapping[str, str] | None = None,
        surroundings: Surroundings | None = None,
    ) -> None:
        self.location = location
        self.beads_dir = location.beads_dir
        self.read_only = read_only
        self.environ = os.environ if environ is None else environ
        self.surroundings = surroundings or Surroundings()
        self.config = Config(self.beads_dir, self.environ, location.files_dir)
        self.identity = Identity(actor, location.start, self.config, self.environ)
        self.listeners: list[Callable[[dict[str, list[Event]]], None]] = []
        """Each is called with a write's events, by stream, once they are durable."""
        self.closers: list[Callable[[], None]] = []
        """What `close` lets go of."""

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] = ".",
        *,
        actor: str | None = None,
        read_only: bool = False,
        database: str | None = None,
        environ: Mapping[str, str] | None = None,
        surroundings: Surroundings | None = None,
    ) -> Self:
        """Open the workspace that `bd` would use if it were started in `path`."""
        environ = os.environ if environ is None else environ
        warn = (surroundings or Surroundings()).warn
        location = discovery.find_location(os.fspath(path), environ, database, warn)
        return cls(
            location, actor=actor, read_only=read_only, environ=environ, surroundings=surroundings
        )

    @classmethod
    def init(
        cls,
        path: str | os.PathLike[str] = ".",
        *,
        prefix: str | None = None,
        actor: str | None = None,
        database: str | None = None,
        environ: Mapping[str, str] | None = None,
        surroundings: Surroundings | None = None,
    ) -> Self:
        """Create a workspace in `path`, and open it. Nothing is committed to git."""
        from beadlog.projections.setup.init import initialize

        environ = os.environ if environ is None else environ
        warn = (surroundings or Surroundings()).warn
        location = discovery.plan_location(os.fspath(path), environ, database, warn)
        if location.awaits_moving_over:
            raise discovery.NotMovedOver(location.files_dir)
        workspace = cls(location, actor=actor, environ=environ, surroundings=surroundings)
        initialize(workspace, prefix)
        return workspace

    @cached_property
    def tracker(self) -> Tracker:
        from beadlog.projections.tracker.service import Tracker

        return Tracker(self._access(self.tracker_store), self.locality)

    @cached_property
    def tracker_store(self) -> Store[TrackerState]:
        from beadlog.projections.tracker.fold.state import TrackerState
        from beadlog.projections.tracker.vocabulary import LOCAL, TRACKER

        # The synced stream commits first, so a crash in a promotion leaves two copies, not none.
        return self.open_store([TRACKER, LOCAL], TrackerState)

    @cached_property
    def bookbag(self) -> Bookbag:
        from beadlog.projections.bookbag.service import Bookbag

        return Bookbag(self._access(self.bookbag_store))

    @cached_property
    def bookbag_store(self) -> Store[BookbagState]:
        from beadlog.projections.bookbag.state import BookbagState

        return self.open_store(["bookbag"], BookbagState)

    @cached_property
    def workflows(self) -> Workflows:
        from beadlog.projections.workflows.service import Workflows

        return Workflows(self)

    def store_of(self, stream: str) -> Store[Any]:
        return self.bookbag_store if stream == "bookbag" else self.tracker_store

    def at(self, point: datetime | str) -> Past:
        """The tracker and the bookbag as of a time, or as the writer of an event knew them."""
        from beadlog.projections.history import Past

        return Past(self, point)

    @cached_property
    def locality(self) -> Locality:
        from beadlog.projections.tracker.board import Locality

        return Locality(
            lambda: self.default_prefix, self.config.get, lambda t: self._shipments.is_shipped(t)
        )

    @cached_property
    def default_prefix(self) -> str:
        """The prefix of new ids until the log has one, as in a clone that has not synced yet."""
        from beadlog.projections.tracker.rules.ids import clean_prefix

        folder = self.location.files_dir
        recorded = self.config.get("issue-prefix") or layout.read_metadata(folder).get(
            "issue_prefix"
        )
        return clean_prefix(str(recorded or os.path.basename(os.path.dirname(folder))))

    @cached_property
    def checkout(self) -> discovery.Checkout | None:
        """The git repository that holds the workspace, or else the one it was found from."""
        home = discovery.find_checkout(os.path.dirname(self.location.files_dir))
        return home or discovery.find_checkout(self.location.start)

    def open_store(
        self, streams: Sequence[str], make_projection: Callable[[Tables], P]
    ) -> Store[P]:
        store = Store(
            os.path.join(self.beads_dir, layout.LOG),
            streams,
            make_projection,
            checkpoint_path=os.path.join(self.beads_dir, layout.CACHE, f"{streams[0]}.checkpoint"),
            surroundings=self.surroundings,
        )
        store.before_write, store.after_write = self._before_write, self._after_write
        self.closers.append(store.close)
        return store

    def close(self) -> None:
        for close in self.closers:
            close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @cached_property
    def _shipments(self) -> Shipments:
        from beadlog.projections.repositories import Shipments

        return Shipments(self)

    def _access(self, store: Store[P]) -> LiveAccess[P]:
        kind = UnconnectedAccess if self.config.get(SERVER_KEY) else LiveAccess
        return kind(store, self.identity)

    def _before_write(self) -> None:
        write_guard.refuse_unless_writable(self.location, read_only=self.read_only)
        write_guard.prepare_store(self.location, self.surroundings.disk)

    def _after_write(self, events: dict[str, list[Event]]) -> None:
        for folder in {self.beads_dir, self.location.files_dir}:
            layout.signal_change(folder, next(iter(events.values()))[-1].hash)
        for listener in self.listeners:
            listener(events)
