"""Keeps a project's roster: `bd roster`."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager

from beadlog.eventstore.errors import Refusal
from beadlog.projections.project.write_guard import refuse_unless_writable
from beadlog.projections.streams import SYNCED_STREAMS, TRACKER
from beadlog.projections.trust import roster as rosters
from beadlog.projections.trust.keys import public_key_in
from beadlog.projections.trust.roster import Member
from beadlog.projections.values.arguments import listed
from beadlog.projections.values.times import format_time
from beadlog.projections.workspace import Workspace


def members(workspace: Workspace) -> list[Member]:
    roster = workspace.read_roster()
    return list(roster.members.values()) if roster else []


def add(
    workspace: Workspace, name: str, key_file: str | os.PathLike[str], *, roles: Sequence[str] = ()
) -> tuple[Member, bool]:
    """Add a key, or roles to one. Gives the member, and whether anything changed."""
    refuse_unless_writable(workspace.location, workspace.environ, read_only=workspace.read_only)
    key, since = _key_in(key_file), _heads(workspace, TRACKER)
    with _turn(workspace):
        return rosters.add_member(workspace.roster_path, name, key, listed(roles), since)


def revoke(
    workspace: Workspace, name: str, key_file: str | os.PathLike[str] | None = None
) -> list[Member]:
    """Revoke all of a person's keys, or one. Gives those that were not revoked already.

    What they signed counts only if this clone holds it now, so sync first.
    """
    refuse_unless_writable(workspace.location, workspace.environ, read_only=workspace.read_only)
    heads = {stream: _heads(workspace, stream) for stream in SYNCED_STREAMS}
    with _turn(workspace):
        roster = workspace.read_roster()
        keys = roster.keys_of(name) if roster else []
        if key_file is not None:
            keys = [key for key in keys if key == _key_in(key_file)]
        if roster is None or not keys:
            which = "key" if key_file is None else "such key"
            raise Refusal(f"{name} has no {which} on the roster", hint="see `bd roster list`")
        return rosters.revoke_keys(roster, keys, heads, format_time(workspace.surroundings.clock()))


def _key_in(key_file: str | os.PathLike[str]) -> bytes:
    return public_key_in(os.path.expanduser(key_file))


def _heads(workspace: Workspace, stream: str) -> list[str]:
    return workspace.store_of(stream).read(lambda view: [*map(bytes.hex, view.tips[stream].keys())])


def _turn(workspace: Workspace) -> AbstractContextManager[None]:
    """Two edits at once would each write back the file without the other's entry."""
    workspace.tracker_store.before_write()
    return workspace.tracker_store.lock()
