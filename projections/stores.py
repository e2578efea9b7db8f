"""A project's `.beads` folder with its two stores open: what all that is built on them needs."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, wraps
from threading import RLock
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from beadlog.eventstore.aftermath import aftermath
from beadlog.eventstore.store import Store, Surroundings
from beadlog.projections.access import Access, LiveAccess, UnconnectedAccess
from beadlog.projections.outside import Outside
from beadlog.projections.project import discovery, layout, write_guard
from beadlog.projections.project.config import Config
from beadlog.projections.project.identity import Identity
from beadlog.projections.streams import BOOKBAG, LOCAL, SYNCED_STREAMS, TRACKER

if TYPE_CHECKING:
    from beadlog.eventstore.folding import P
    from beadlog.eventstore.signatures import Signer
    from beadlog.eventstore.store import Written
    from beadlog.eventstore.tables import Tables
    from beadlog.projections.bookbag.project import Witness
    from beadlog.projections.bookbag.service import Bookbag
    from beadlog.projections.bookbag.state import BookbagState
    from beadlog.projections.project.commits import Commits
    from beadlog.projections.tracker.board import Locality
    from beadlog.projections.tracker.fold.state import TrackerState
    from beadlog.projections.tracker.service import Tracker
    from beadlog.projections.trust.roster import Roster

S = TypeVar("S", bound="Stores")
T = TypeVar("T")
Arguments = ParamSpec("Arguments")

SERVER_KEY = "server.url"
SIGN_KEY, ROSTER_KEY = "sign.key", "roster"


def log_warning(message: str) -> None:
    import logging

    logging.getLogger("beadlog").warning(message)


class Stores:
    bookbag_takes_short_ids = True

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
        self.surroundings = surroundings or Surroundings(warn=log_warning)
        self.outside = Outside(self.surroundings.warn)
        self.config = Config(self.beads_dir, self.environ, location.files_dir)
        for warning in self.config.review(may_write=not read_only):
            self.surroundings.warn(warning)
        self.identity = Identity(actor, location.start, self.config, self.environ)
        self.listeners: list[Callable[[Written], None]] = []
        """Each is called with a write's events, by stream, once they are durable.

        What one raises becomes a warning.
        """
        self.closers: list[Callable[[], None]] = []
        """What `close` lets go of."""
        self.threads = RLock()
        """Threads take turns by this one lock, which comes before the lock of any file."""
        self._server_access: Callable[[str], Access[Any]] | None = None
        self._stores: dict[object, Store[Any]] = {}
        self._services: dict[str, Tracker | Bookbag] = {}

    @cached_property
    def tracker(self) -> Tracker:
        return self._make_tracker()

    @cached_property
    def tracker_store(self) -> Store[TrackerState]:
        from beadlog.projections.tracker.fold.state import TrackerState

        # The synced stream commits first, so a crash in a promotion leaves two copies, not none.
        return self.open_store([TRACKER, LOCAL], TrackerState)

    @cached_property
    def bookbag(self) -> Bookbag:
        from beadlog.projections.bead_names import BeadNames
        from beadlog.projections.bookbag.service import Bookbag

        warn, is_short = self.surroundings.warn, self.bookbag_takes_short_ids
        names = BeadNames(lambda: self.tracker, warn, takes_short_ids=is_short)
        bookbag = self._services[BOOKBAG] = Bookbag(self.access_to(BOOKBAG), names, project=self)
        return bookbag

    @cached_property
    def bookbag_store(self) -> Store[BookbagState]:
        from beadlog.projections.bookbag.state import BookbagState

        return self.open_store([BOOKBAG], BookbagState)

    @cached_property
    def locality(self) -> Locality:
        from beadlog.projections.tracker.board import Locality

        return Locality(lambda: self.default_prefix, self.config.get)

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

    @property
    def roster_path(self) -> str:
        return self._chosen_roster or os.path.join(self.location.files_dir, "roster.toml")

    @property
    def has_roster(self) -> bool:
        return bool(self._chosen_roster) or os.path.lexists(self.roster_path)

    def read_roster(self) -> Roster | None:
        """None if the project has none. It is read anew, so that a revocation holds at once."""
        if not self.has_roster:
            return None
        from beadlog.projections.trust.roster import Roster

        return Roster.read(self.roster_path)

    def witness(self) -> Witness:
        from beadlog.projections.trust.judgments import RosterWitness

        return RosterWitness(self.read_roster())

    def commits(self) -> Commits:
        from beadlog.projections.project.commits import Commits

        return Commits(self.location.start, self.environ)

    def store_of(self, stream: str) -> Store[Any]:
        return self.bookbag_store if stream == BOOKBAG else self.tracker_store

    def open_store(
        self, streams: Sequence[str], make_projection: Callable[[Tables], P]
    ) -> Store[P]:
        store = Store(
            os.path.join(self.beads_dir, layout.LOG),
            streams,
            make_projection,
            checkpoint_path=os.path.join(self.beads_dir, layout.CACHE, f"{streams[0]}.checkpoint"),
            surroundings=self.surroundings,
            threads=self.threads,
        )
        store.before_write, store.after_write = self._before_write, self._after_write
        store.signers = self._signers
        self.closers.append(store.close)
        # Since Python 3.12, two threads may both compute a cached property.
        return self._stores.setdefault(make_projection, store)

    def access_to(self, stream: str) -> Access[Any]:
        if self._server_access:
            return self._server_access(stream)
        kind = UnconnectedAccess if self.config.get(SERVER_KEY) else LiveAccess
        return kind(self.store_of(stream), self.identity)

    def use_server(self, access_to: Callable[[str], Access[Any]] | None) -> None:
        """Go through a server, or with None stop. Services that were handed out follow."""
        self._server_access = access_to
        for stream, service in self._services.items():
            service.access = self.access_to(stream)

    @contextmanager
    def listeners_held(self) -> Iterator[None]:
        """They hear of the block's writes after it, since one may be slow, or may write too."""
        held: list[Written] = []
        with self.threads:
            listeners, self.listeners = self.listeners, [held.append]
            try:
                yield
            finally:
                self.listeners = listeners
                for events in held:
                    self._tell_listeners(events)

    @contextmanager
    def taking_in(self) -> Iterator[None]:
        """Marks writes that bring in what happened elsewhere, which a `Client` treats apart."""
        yield

    def close(self) -> None:
        with self.threads:
            for close in self.closers:
                close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _make_tracker(
        self, confirming: Callable[[], Access[TrackerState]] | None = None
    ) -> Tracker:
        from beadlog.projections.tracker.service import Tracker

        tracker = Tracker(self.access_to(TRACKER), self.locality, self.outside, confirming)
        self._services[TRACKER] = tracker
        return tracker

    @property
    def _chosen_roster(self) -> str | None:
        # No config file can choose it: that would be a change that nobody reviews.
        return self.config.overrides.get(ROSTER_KEY) or self.environ.get("BD_ROSTER")

    def _signers(self) -> dict[str, Signer]:
        if not (path := self.config.get(SIGN_KEY)):
            return {}
        from beadlog.projections.trust.keys import signer_from

        is_in_file = path == self.config.values.get(SIGN_KEY)
        start = os.path.dirname(self.location.files_dir) if is_in_file else self.location.start
        signer = signer_from(os.path.join(start, os.path.expanduser(path)), self.environ)
        return dict.fromkeys(SYNCED_STREAMS, signer)

    def _before_write(self) -> None:
        write_guard.refuse_unless_writable(self.location, self.environ, read_only=self.read_only)
        write_guard.prepare_store(self.location, self.surroundings.disk)

    def _after_write(self, events: Written) -> None:
        for folder in {self.beads_dir, self.location.files_dir}:
            layout.signal_change(folder, next(iter(events.values()))[-1].hash)
        self._tell_listeners(events)

    def _tell_listeners(self, events: Written) -> None:
        for listener in self.listeners:
            with aftermath("a listener", self.surroundings.warn):
                listener(events)


def takes_in(
    operation: Callable[Concatenate[S, Arguments], T],
) -> Callable[Concatenate[S, Arguments], T]:
    """For an import, a sync or a repair: see `Stores.taking_in`."""

    @wraps(operation)
    def marked(workspace: S, *args: Arguments.args, **keywords: Arguments.kwargs) -> T:
        with workspace.taking_in():
            return operation(workspace, *args, **keywords)

    return marked  # type: ignore[return-value]
