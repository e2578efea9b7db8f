"""What every command is given: the global flags, the workspace and the output."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from beadlog.cli import remote_mode
from beadlog.cli.output import Output
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.store import Surroundings
from beadlog.projections.project import discovery, layout, write_guard
from beadlog.projections.project.config import TRUE_WORDS, Config
from beadlog.projections.workspace import SERVER_KEY, UNCONFIRMED, Workspace

if TYPE_CHECKING:
    from beadlog.eventstore.event import Event
    from beadlog.projections.bookbag.service import Bookbag
    from beadlog.projections.history import Past
    from beadlog.projections.tracker.service import Tracker
    from beadlog.sync.confirmed.tracker import ConfirmedTracker

# These bring in what happened elsewhere, which is no occasion for this clone's event hooks.
_BULK_COMMANDS = (
    *("import", "init", "bootstrap", "sync", "dolt", "bundle", "backup", "doctor"),
    *("federation", "repo", "hook", "hooks"),
)
_LISTINGS = ("list", "ready", "blocked", "status", "stats", "search", "show")


class App:
    def __init__(self) -> None:
        self.flags: dict[str, str] = {}
        """The global flags that were given; a switch that is off is empty."""
        self.output = Output(self.flags, self._is_json_configured)
        self.surroundings = Surroundings(warn=self.output.warn, progress=self.output.progress)
        self.command_name = ""
        self.arguments: dict[str, Any] = {}
        self._workspace: Workspace | None = None
        self._has_written = False

    @property
    def directory(self) -> str:
        directory = self.flags.get("directory") or "."
        if not os.path.isdir(directory):
            raise Refusal(f"cannot use -C {directory}: no such directory", hint="check the path")
        return directory

    @cached_property
    def location(self) -> discovery.Location:
        """Where the workspace is, even if the original bd still holds its data."""
        return discovery.locate(self.directory, os.environ, self.flags.get("db"), self.output.warn)

    @property
    def is_read_only(self) -> bool:
        return bool(self.flags.get("readonly") or self.flags.get("at"))

    @property
    def workspace(self) -> Workspace:
        if self._workspace is not None:
            return self._workspace
        if self.location.awaits_moving_over and self.command_name != "bootstrap":
            raise discovery.NotMovedOver(self.location.files_dir)
        here = self.open(self.location)
        if self._may_be_routed(here):
            from beadlog.cli.routing import destination
            from beadlog.projections.repositories import environ_elsewhere

            if there := destination(here, self.command_name, self.arguments):
                here.close()
                self.__dict__.pop("confirmed_tracker", None)
                return self.open(there, environ_elsewhere(here))
        return here

    def open(
        self, location: discovery.Location, environ: dict[str, str] | None = None
    ) -> Workspace:
        """Make this the command's workspace, whatever state it is in."""
        self._workspace = Workspace(
            location,
            actor=self.flags.get("actor"),
            read_only=self.is_read_only,
            environ=environ,
            surroundings=self.surroundings,
        )
        self._workspace.listeners.append(self._after_write)
        if self._is_set(SERVER_KEY):
            remote_mode.connect_to_server(self)
        if os.path.isdir(os.path.join(location.beads_dir, layout.LOG, UNCONFIRMED)):
            remote_mode.settle_lost_reply(self)
        return self._workspace

    def refuse_if_read_only(self) -> None:
        """For a command that changes files other than the log."""
        if self.is_read_only:
            raise write_guard.ReadOnly

    @property
    def tracker(self) -> Tracker:
        return self._past.tracker if self.flags.get("at") else self.workspace.tracker

    @cached_property
    def confirmed_tracker(self) -> ConfirmedTracker:
        from beadlog.sync.confirmed.tracker import confirmed

        return confirmed(self.workspace)

    @property
    def bookbag(self) -> Bookbag:
        return self._past.bookbag if self.flags.get("at") else self.workspace.bookbag

    def touch(self, issue_id: str) -> None:
        """Remember the issue that a later command with no id will mean."""
        if not self.workspace.read_only:
            layout.touch(self.workspace.beads_dir, issue_id)

    def ids_or_last_touched(self, ids: tuple[str, ...]) -> tuple[str, ...]:
        if ids:
            return ids
        # A script that lost its id to an empty variable must not hit some other issue.
        is_person = sys.stdin is not None and sys.stdin.isatty()
        is_person &= not (os.environ.get("CI") or os.environ.get("BD_NON_INTERACTIVE"))
        choice = os.environ.get("BD_LAST_TOUCHED_FALLBACK", "").lower()
        if choice in TRUE_WORDS if choice else is_person:  # noqa: SIM102
            if last := layout.last_touched(self.workspace.beads_dir):
                return (last,)
        raise Refusal("no issue ID provided and no last touched issue", hint="name the issue")

    def close(self) -> None:
        try:
            if self._workspace is not None:
                with self._workspace as workspace:
                    self._finish(workspace)
        finally:
            self.output.flush()

    def _finish(self, workspace: Workspace) -> None:
        if self._has_written:
            if self.command_name.partition(" ")[0] in _BULK_COMMANDS and self._is_set(SERVER_KEY):
                remote_mode.pass_on_to_server(self)
            self._keep_export_fresh(workspace)
        elif workspace.location.has_log:
            write_guard.shield_rebuilt_cache(workspace.location)
        elif self.command_name in _LISTINGS and not (
            self.flags.get("quiet") or self.output.is_json
        ):
            self.output.note("This clone has no issues yet; `bd sync` fetches the project's.")

    def _keep_export_fresh(self, workspace: Workspace) -> None:
        # The write is durable, so a broken config must not make the command look as if it failed.
        with suppress(Refusal):
            if workspace.config.is_on("export.auto"):
                from beadlog.sync.files.bd_export import auto_export

                auto_export(workspace)

    def _after_write(self, events: dict[str, list[Event]]) -> None:
        self._has_written = True
        has_hooks = os.path.isdir(os.path.join(self.workspace.location.files_dir, "hooks"))
        if has_hooks and self.command_name.partition(" ")[0] not in _BULK_COMMANDS:
            from beadlog.projections.integrations.event_hooks import run_event_hooks

            run_event_hooks(self.workspace, events)

    @cached_property
    def _past(self) -> Past:
        from beadlog.cli.flags.times import parse_point

        return self.workspace.at(parse_point(self.flags["at"]))

    def _may_be_routed(self, here: Workspace) -> bool:
        has_routes = os.path.exists(os.path.join(here.location.files_dir, layout.ROUTES))
        is_configured = self._is_set("routing.mode") or self._is_set("routing.default")
        return has_routes or is_configured or bool(self.arguments.get("repo"))

    def _is_set(self, key: str) -> bool:
        try:
            return bool(self._config.get(key))
        except Refusal:
            return False  # Whatever needs the broken config file says so.

    def _is_json_configured(self) -> bool:
        try:
            return self._config.is_on("json")
        except (Refusal, OSError):
            return False

    @property
    def _config(self) -> Config:
        if self._workspace is not None:
            return self._workspace.config
        try:
            return Config(self.location.beads_dir, os.environ, self.location.files_dir)
        except Refusal:
            return Config(None, os.environ)
