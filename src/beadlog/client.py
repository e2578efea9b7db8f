"""The front door: a project that behaves as it does for `bd`, which is built on this too."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import IO, TYPE_CHECKING, cast

from msgspec.structs import replace

from beadlog.eventstore.errors import Failure, Refusal
from beadlog.projections.project import discovery, layout, write_guard
from beadlog.projections.stores import SERVER_KEY
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.tracker.vocabulary import CONFIRM_KEY
from beadlog.projections.workspace import Workspace

if TYPE_CHECKING:
    from datetime import datetime

    from beadlog.eventstore.store import Surroundings, Written
    from beadlog.projections.audit.entries import Entry
    from beadlog.projections.audit.log import LogFilter
    from beadlog.projections.audit.verification import Audit
    from beadlog.projections.history import Past
    from beadlog.projections.tracker.filters import Filter
    from beadlog.projections.tracker.fold.state import TrackerState
    from beadlog.projections.tracker.reports import ImportReport
    from beadlog.projections.tracker.service import Tracker
    from beadlog.projections.workflows.service import Workflows
    from beadlog.sync.confirmed.server import Server
    from beadlog.sync.confirmed.tracker import ConfirmingAccess
    from beadlog.sync.files.bd_export import ExportReport
    from beadlog.sync.report import Report

_ONE_COMMAND_S = 0.2


class Client(Workspace):
    """A `Workspace` that obeys every setting, those that need a remote included."""

    advisory_guards = frozenset[str]()

    def __init__(
        self,
        location: discovery.Location,
        *,
        actor: str | None = None,
        read_only: bool = False,
        environ: Mapping[str, str] | None = None,
        surroundings: Surroundings | None = None,
        connects: bool = True,
        routes_calls: bool = True,
        is_one_command: bool = False,
    ) -> None:
        """Without `routes_calls`, only `home_of` and its like lead to other repositories.

        In one command, reads share a catch-up with the server, and the export waits for `close`.
        """
        super().__init__(
            location, actor=actor, read_only=read_only, environ=environ, surroundings=surroundings
        )
        self._given_actor = actor
        self._routes_calls = routes_calls
        self._is_one_command = is_one_command
        self._others: dict[str, Client] = {}
        self._intakes = 0
        self._has_taken_in = self._is_export_stale = False
        self.listeners.append(self._follow_write)
        if connects:
            self._connect()

    @cached_property
    def tracker(self) -> Tracker:
        return cast(
            "Tracker", self._routed("tracker", self._make_tracker(lambda: self._confirming))
        )

    @cached_property
    def workflows(self) -> Workflows:
        from beadlog.projections.workflows.service import Workflows

        return cast("Workflows", self._routed("workflows", Workflows(self)))

    def confirm_claims(self, choice: bool) -> None:
        """As `--confirm` and `--no-confirm`: overrule `claim.confirm` for this client."""
        self.config.overrides[CONFIRM_KEY] = str(choice)

    def at(self, point: datetime | str) -> Past:
        self.catch_up()
        return super().at(point)

    def sync(self, remote: str | None = None, *, pull: bool = True, push: bool = True) -> Report:
        """As `bd sync`."""
        from beadlog.sync.exchange import sync

        self.catch_up()
        return sync(self, remote, pull=pull, push=push)

    def log(self, wanted: LogFilter | None = None, *, limit: int | None = None) -> list[Entry]:
        """As `bd log`."""
        from beadlog.projections.audit.log import read_log

        home = self.home_of(wanted.id) if wanted and wanted.id and self._routes_calls else self
        home.catch_up()
        return read_log(home, wanted, limit=limit)

    def verify(self) -> Audit:
        """As `bd verify`."""
        from beadlog.projections.audit.verification import verify

        self.catch_up()
        return verify(self)

    def import_file(
        self,
        path: str | os.PathLike[str] | IO[bytes] | None = None,
        *,
        dry_run: bool = False,
        dedup: bool = False,
        allow_stale: bool = False,
    ) -> ImportReport:
        """As `bd import`."""
        from beadlog.sync.files.bd_import import import_file

        return import_file(self, path, dry_run=dry_run, dedup=dedup, allow_stale=allow_stale)

    def export_file(
        self,
        path: str | os.PathLike[str] | IO[bytes],
        *,
        everything: bool = False,
        include_infra: bool = False,
        include_memories: bool | None = None,
        scrub: bool = False,
        exclude_owners: Iterable[str] = (),
    ) -> ExportReport:
        """As `bd export`."""
        from beadlog.sync.files.bd_export import export_file

        return export_file(
            self,
            path,
            everything=everything,
            include_infra=include_infra,
            include_memories=include_memories,
            scrub=scrub,
            exclude_owners=exclude_owners,
        )

    def home_of(self, *ids: str) -> Client:
        """The project that holds these issues: this one, or one that a route leads to."""
        if not self._has_routes:
            return self
        from beadlog.projections.repositories import common_home

        return self._other(common_home(self, ids))

    def home_of_new_work(self) -> Client:
        """The project to which the `routing.*` keys send `create`, `list` and `ready`."""
        if not self._has_routes:
            return self
        from beadlog.projections.repositories import routed_repository

        path = routed_repository(self)
        return self.repository(path) if path else self

    def repository(self, path: str) -> Client:
        """The project at a path, which starts at the folder that holds `.beads`."""
        from beadlog.projections.repositories import locate_other

        return self._other(locate_other(self, path))

    def with_directory_label(self, wanted: Filter) -> Filter:
        """In a folder that `directory.labels` names, a listing without labels means that label."""
        if wanted.labels or wanted.labels_any or wanted.no_labels or not self._has_folder_labels:
            return wanted
        from beadlog.projections.project.directory_labels import directory_label

        label = directory_label(self.location, self.config)
        return replace(wanted, labels_any=[label]) if label else wanted

    def catch_up(self) -> None:
        """In server mode, bring the logs up to date for a caller that reads them directly."""
        if server := self._server:
            for stream in SYNCED_STREAMS:
                server.freshen(stream)

    @contextmanager
    def taking_in(self) -> Iterator[None]:
        """Such writes run no event hooks, and have not been through the server yet."""
        with self.threads:
            self._intakes += 1
            try:
                yield
            finally:
                if self._intakes == 1 and self._has_taken_in:
                    self._pass_on_to_server()
                    self._has_taken_in = False
                self._intakes -= 1
                self._export_unless_more_follows()

    def close(self) -> None:
        with self.threads:
            try:
                self._export_if_stale()
                write_guard.shield_rebuilt_cache(self.location)
            finally:
                super().close()

    def _initialize(self, prefix: str | None) -> None:
        from beadlog.sync.maintenance.init import onboard

        onboard(self, prefix=prefix)

    def _connect(self) -> None:
        if self._is_set(SERVER_KEY):
            from beadlog.sync.confirmed.server import connect, server_of

            if (server := server_of(connect(self))) and self._is_one_command:
                server.reads_share_s = _ONE_COMMAND_S
        unanswered = os.path.join(self.beads_dir, layout.LOG, layout.UNCONFIRMED)
        if os.path.isdir(unanswered) and not self.read_only:
            self._settle_lost_reply()

    def _settle_lost_reply(self) -> None:
        from beadlog.sync.confirmed.pending import DoubtFile

        try:
            # The note may be that of a write that is under way, which a reader must not wait for.
            if DoubtFile(self).is_worth_a_try() and not self._confirming.arbiter.is_taken:
                self._confirming.arbiter.settle()
        except Failure as failure:
            self.surroundings.warn(f"an earlier write is still unanswered: {failure.message}")

    @cached_property
    def _confirming(self) -> ConfirmingAccess[TrackerState]:
        from beadlog.sync.confirmed.tracker import confirming_access

        return confirming_access(self)

    @property
    def _server(self) -> Server | None:
        if not self._is_set(SERVER_KEY):
            return None
        from beadlog.sync.confirmed.server import server_of

        return server_of(self)

    def _follow_write(self, events: Written) -> None:
        self._is_export_stale = True
        if self._intakes:
            self._has_taken_in = True
        elif os.path.isdir(os.path.join(self.location.files_dir, "hooks")):
            from beadlog.projections.integrations.event_hooks import run_event_hooks

            run_event_hooks(self, events)
        self._export_unless_more_follows()

    def _pass_on_to_server(self) -> None:
        try:
            if server := self._server:
                server.exchange()
        except Failure as failure:
            self.surroundings.warn(f"{failure.message}; the next write passes these events on")

    def _export_unless_more_follows(self) -> None:
        if not (self._intakes or self._is_one_command):
            self._export_if_stale()

    def _export_if_stale(self) -> None:
        is_stale, self._is_export_stale = self._is_export_stale, False
        if is_stale and self._is_set("export.auto"):
            from beadlog.sync.files.bd_export import auto_export

            auto_export(self)

    @property
    def _has_routes(self) -> bool:
        return self._has_route_file or any(map(self._is_set, ("routing.mode", "routing.default")))

    @cached_property
    def _has_route_file(self) -> bool:
        """Asked once, as the config files are read once."""
        return os.path.exists(os.path.join(self.location.files_dir, layout.ROUTES))

    @property
    def _has_folder_labels(self) -> bool:
        with suppress(Refusal):
            return bool(self.config.section("directory.labels"))
        return False

    def _routed(self, name: str, service: object) -> object:
        if not (self._routes_calls and (self._has_routes or self._has_folder_labels)):
            return service
        from beadlog.routing import Routed

        return Routed(self, name, service)

    def _other(self, location: discovery.Location | None) -> Client:
        """A route is followed once, so that two which lead to each other make no circle."""
        if location is None or location.beads_dir == self.beads_dir:
            return self
        if location.beads_dir not in self._others:
            from beadlog.projections.repositories import environ_elsewhere

            self._others[location.beads_dir] = other = Client(
                location,
                actor=self._given_actor,
                read_only=self.read_only,
                environ=environ_elsewhere(self),
                surroundings=self.surroundings,
                routes_calls=False,
                is_one_command=self._is_one_command,
            )
            other.config.overrides = self.config.overrides
            self.closers.append(other.close)
        return self._others[location.beads_dir]

    def _is_set(self, key: str) -> bool:
        with suppress(Refusal):  # Whatever needs the broken config file says so.
            return bool(self.config.get(key))
        return False
