"""What every command is given: the global flags, the workspace and the output."""

from __future__ import annotations

import os
import sys
from functools import cached_property, partial
from typing import TYPE_CHECKING

from beadlog.cli.needs import Need, has_need, named_issues
from beadlog.cli.output import Output
from beadlog.client import Client
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.store import Surroundings
from beadlog.eventstore.writer import known_writer
from beadlog.projections.project import discovery, layout, write_guard
from beadlog.projections.project.config import Config
from beadlog.projections.project.console import is_terminal
from beadlog.projections.stores import ROSTER_KEY, SERVER_KEY
from beadlog.projections.values.switches import is_on

if TYPE_CHECKING:
    import click

    from beadlog.eventstore.store import Written
    from beadlog.projections.bookbag.service import Bookbag
    from beadlog.projections.history import Past
    from beadlog.projections.tracker.service import Tracker


class App:
    def __init__(self) -> None:
        self.flags: dict[str, str] = {}
        """The global flags that were given; a switch that is off is empty."""
        self.output = Output(self.flags, self._is_json_configured)
        self.surroundings = Surroundings(warn=self.output.warn, progress=self.output.progress)
        self.context: click.Context | None = None
        """That of the command, once it is known."""
        self._opened: Client | None = None
        self._workspace: Client | None = None

    @property
    def command_name(self) -> str:
        return self.context.command_path.partition(" ")[2] if self.context else ""

    @property
    def directory(self) -> str:
        directory = self.flags.get("directory") or "."
        if self.context and (source := self.flags.get("from")):
            from beadlog.cli.flags.source import refuse_unless_reading

            refuse_unless_reading(self.context, self.command_name, source, directory)
        if not os.path.isdir(directory):
            raise Refusal(f"cannot use -C {directory}: no such directory", hint="check the path")
        return directory

    @cached_property
    def location(self) -> discovery.Location:
        """Where the workspace is, even if the original bd still holds its data."""
        if self.flags.get("from"):
            return self._source.location
        return discovery.locate(self.directory, os.environ, self.flags.get("db"), self.output.warn)

    @property
    def is_read_only(self) -> bool:
        return any(map(self.flags.get, ("readonly", "at", "from")))

    @property
    def workspace(self) -> Client:
        """That of the issues which the command names, or else the one that it was started in."""
        if self._workspace is None:
            here = self._open_here()
            if self.context and (ids := named_issues(self.context)):
                return self._use(here.home_of(*ids))
            return self._use(here.home_of_new_work() if self._needs("routing_keys") else here)
        return self._workspace

    def use_repository(self, path: str) -> None:
        """For `--repo`, whose path starts where the command was started."""
        if self.flags.get("from"):
            raise Refusal("cannot use --repo with --from", hint="leave one of them out")
        here = self._open_here()
        self._use(
            here.repository(path if path[0] == "~" else os.path.join(here.location.start, path))
        )

    def open(self, location: discovery.Location) -> Client:
        """Make this the command's workspace, whatever state it is in."""
        return self._use(self._open(location))

    def refuse_if_read_only(self) -> None:
        """For a command that changes files other than the log."""
        if self.is_read_only:
            raise write_guard.ReadOnly

    @property
    def tracker(self) -> Tracker:
        return self._past.tracker if self.flags.get("at") else self.workspace.tracker

    @property
    def bookbag(self) -> Bookbag:
        return self._past.bookbag if self.flags.get("at") else self.workspace.bookbag

    def all_clear(self, line: str) -> str:
        """The line for an empty list, unless `--at` asks about a time that the log cannot know."""
        is_unknown = self.flags.get("at") and self._past.is_before_the_log
        return "Nothing is known of that time" if is_unknown else f"✨ {line}"

    def touch(self, issue_id: str) -> None:
        """Remember the issue that a later command with no id will mean."""
        if not self.workspace.read_only:
            layout.touch(self.workspace.beads_dir, issue_id)

    def ids_or_last_touched(self, ids: tuple[str, ...]) -> tuple[str, ...]:
        if ids:
            return ids
        # A script that lost its id to an empty variable must not hit some other issue.
        is_person = is_terminal(sys.stdin)
        is_person &= not (os.environ.get("CI") or os.environ.get("BD_NON_INTERACTIVE"))
        choice = os.environ.get("BD_LAST_TOUCHED_FALLBACK")
        may_guess = is_on(choice) if choice else is_person
        if may_guess and (last := layout.last_touched(self.workspace.beads_dir)):
            return (last,)
        raise Refusal("no issue ID provided and no last touched issue", hint="name the issue")

    def close(self) -> None:
        try:
            if self._opened is not None:
                with self._opened:
                    self._explain_empty_clone()
        finally:
            self.output.flush()

    def _open_here(self) -> Client:
        if self.location.awaits_moving_over:
            raise discovery.NotMovedOver(self.location.files_dir)
        return self._opened or self._open(self.location)

    @cached_property
    def _source(self) -> Client:
        from beadlog.source import Source

        self._opened = Source.read(
            self.flags["from"],
            start=self.directory,
            roster=self.flags.get("roster"),
            anew=self.command_name == "verify",
            actor=self.flags.get("actor"),
            surroundings=self.surroundings,
        )
        return self._opened

    def _open(self, location: discovery.Location) -> Client:
        if self.flags.get("from"):
            return self._source
        self._opened = Client(
            location,
            actor=self.flags.get("actor"),
            read_only=self.is_read_only,
            surroundings=self.surroundings,
            connects=not self._needs("no_server"),
            routes_calls=False,
            is_one_command=True,
        )
        if roster := self.flags.get("roster"):
            self._opened.config.overrides[ROSTER_KEY] = os.path.abspath(os.path.expanduser(roster))
        return self._opened

    def _use(self, workspace: Client) -> Client:
        self._workspace = workspace
        workspace.listeners.append(partial(self._note_write, workspace))
        if self.flags.get("at") and not (self.flags.get("readonly") or self.flags.get("from")):
            # The past is folded from the logs, and its own workspace may not add to them.
            location, environ = workspace.location, workspace.environ
            if workspace.config.get(SERVER_KEY):
                with Client(location, environ=environ, surroundings=self.surroundings) as writable:
                    writable.catch_up()
        elif self._needs("fresh_logs"):
            workspace.catch_up()
        return workspace

    def _note_write(self, workspace: Client, written: Written) -> None:
        """A read in server mode also stores events, but only those of others."""
        writers = {events[-1].header.writer for events in written.values()}
        is_ours = known_writer(os.path.join(workspace.beads_dir, layout.LOG)) in writers
        if is_ours or not workspace.config.get(SERVER_KEY):
            self.output.outlets.has_stored = True

    def _needs(self, need: Need) -> bool:
        return has_need(self.context, need)

    def _explain_empty_clone(self) -> None:
        is_empty = (
            self._needs("issues") and self._workspace and not self._workspace.location.has_log
        )
        if is_empty and not (self.flags.get("quiet") or self.output.is_json):
            self.output.note("This clone has no issues yet; `bd sync` fetches the project's.")

    @cached_property
    def _past(self) -> Past:
        from beadlog.cli.flags.times import parse_point

        return self.workspace.at(parse_point(self.flags["at"]))

    def _is_json_configured(self) -> bool:
        try:
            return self._config.is_on("json")
        except (Refusal, OSError):
            return False

    @property
    def _config(self) -> Config:
        if self._workspace is not None:
            return self._workspace.config
        if self.flags.get("from"):
            return Config(None, os.environ)
        try:
            return Config(self.location.beads_dir, os.environ, self.location.files_dir)
        except Refusal:
            return Config(None, os.environ)
