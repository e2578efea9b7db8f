"""What every command is given: the global flags, the workspace and the output."""

from __future__ import annotations

import os
import sys
from functools import cached_property
from typing import TYPE_CHECKING

from beadlog.cli.output import Output
from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.store import Surroundings
from beadlog.projections import layout
from beadlog.projections.config import TRUE_WORDS, Config
from beadlog.projections.workspace import Workspace

if TYPE_CHECKING:
    from beadlog.projections.bookbag.service import Bookbag
    from beadlog.projections.history import Past
    from beadlog.projections.tracker.service import Tracker

GLOBAL_SWITCHES = {
    "--json": "json",
    "-q": "quiet",
    "--quiet": "quiet",
    "-v": "verbose",
    "--verbose": "verbose",
    "--readonly": "readonly",
    "--sandbox": "sandbox",
    "--no-color": "no-color",
    # These steer bd's storage, and have nothing to do here.
    **dict.fromkeys(
        ("--ignore-schema-skew", "--global", "--allow-stale", "--no-daemon"), "ignored"
    ),
    **dict.fromkeys(("--no-auto-flush", "--no-auto-import"), "ignored"),
}
GLOBAL_VALUES = {
    "--actor": "actor",
    "--db": "db",
    "-C": "directory",
    "--directory": "directory",
    "--format": "format",
    "--at": "at",
    "--database": "database",
    "--dolt-auto-commit": "ignored",
}


class App:
    def __init__(self) -> None:
        self.flags: dict[str, str] = {}
        """The global flags that were given; a switch that is off is empty."""
        self.output = Output(self.flags, self._is_json_configured)
        self.surroundings = Surroundings(warn=self.output.warn, progress=self.output.progress)
        self._workspace: Workspace | None = None

    @property
    def directory(self) -> str:
        directory = self.flags.get("directory") or "."
        if not os.path.isdir(directory):
            raise Refusal(f"cannot use -C {directory}: no such directory", hint="check the path")
        return directory

    @property
    def workspace(self) -> Workspace:
        if self._workspace is None:
            self._workspace = Workspace.open(
                self.directory,
                actor=self.flags.get("actor"),
                read_only=bool(self.flags.get("readonly") or self.flags.get("at")),
                database=self.flags.get("db"),
                surroundings=self.surroundings,
            )
        return self._workspace

    @property
    def tracker(self) -> Tracker:
        return self._past.tracker if self.flags.get("at") else self.workspace.tracker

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
                self._workspace.close()
        finally:
            self.output.flush()

    @cached_property
    def _past(self) -> Past:
        from beadlog.cli.timespec import parse_point

        return self.workspace.at(parse_point(self.flags["at"]))

    def _is_json_configured(self) -> bool:
        config = self._workspace.config if self._workspace else Config(None, os.environ)
        try:
            return config.is_on("json")
        except Refusal:
            return False
