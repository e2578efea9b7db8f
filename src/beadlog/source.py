"""A bundle, a remote or a server, opened for reading with no workspace."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Self

from beadlog.client import Client
from beadlog.eventstore.store import Surroundings
from beadlog.projections.project.discovery import FOLDER, Location
from beadlog.projections.stores import ROSTER_KEY, Stores, log_warning
from beadlog.projections.values.nouns import counted
from beadlog.sync.copies.cache import folder_for
from beadlog.sync.copies.copy import fill
from beadlog.sync.copies.origins import find_origin
from beadlog.sync.mailbox import RemoteFailure

_UNREACHED = (
    "check the address, and your right to read it: git takes that from a credential helper or "
    "ssh-agent, and PostgreSQL from PGPASSWORD or ~/.pgpass"
)


class Source(Client):
    """A read-only `Client` on a private copy of what the source held when it was opened."""

    _held: ExitStack

    @classmethod
    def read(
        cls,
        source: str | os.PathLike[str],
        *,
        start: str | os.PathLike[str] = ".",
        roster: str | os.PathLike[str] | None = None,
        anew: bool = False,
        actor: str | None = None,
        environ: Mapping[str, str] | None = None,
        surroundings: Surroundings | None = None,
    ) -> Self:
        """As `--from`. Paths and remotes are found from `start`; `anew` passes the cache by."""
        environ = os.environ if environ is None else environ
        surroundings = surroundings or Surroundings(warn=log_warning)
        here = os.path.realpath(start)
        origin = find_origin(os.fspath(source), here, environ, surroundings.warn)
        with ExitStack() as stack:
            folder = stack.enter_context(folder_for(origin.label + origin.refs, environ))
            location = Location(os.path.join(folder, origin.project, FOLDER), here)
            with Stores(location, environ={}, surroundings=surroundings) as copy:
                try:
                    problems = fill(copy, origin, anew=anew)
                except RemoteFailure as failure:
                    # Its own hint is about a clone's unsent work and settings.
                    failure.hint = _UNREACHED
                    raise
            opened = cls(
                location,
                actor=actor,
                read_only=True,
                environ=environ,
                surroundings=surroundings,
                connects=False,
            )
            opened._held = stack.pop_all()
        opened.left_out = problems
        if chosen := roster or environ.get("BD_ROSTER") or origin.roster:
            opened.config.overrides[ROSTER_KEY] = os.path.abspath(os.path.expanduser(chosen))
        if problems:
            surroundings.warn(
                f"{origin.label} is damaged: {counted(len(problems), 'part')} of its history "
                "had to be left out, and answers may be incomplete; `bd verify` says more"
            )
        return opened

    def close(self) -> None:
        with self._held:
            super().close()

    def _is_set(self, key: str) -> bool:
        """The user's own server, routes and export have no part in what a source says."""
        return False
