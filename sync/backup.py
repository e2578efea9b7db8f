"""A backup is a bundle in a folder that this clone remembers."""

import os
from collections.abc import Sequence
from typing import Any

from beadlog.eventstore.errors import BadEvents, Refusal, StorageFailure
from beadlog.eventstore.event import Event, erased
from beadlog.eventstore.redactions import Redactions
from beadlog.eventstore.shelf import Shelf, joined
from beadlog.projections.stores import takes_in
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.values.times import SECOND_US, format_time
from beadlog.projections.workspace import Workspace
from beadlog.sync.bundle import Contents, apply_bundle, read_bundle, shareable_events, write_bundle
from beadlog.sync.exchange import turn
from beadlog.sync.remote_list import set_local_key
from beadlog.sync.report import Report

FILE_NAME = "beadlog.bundle"
_KEY = "backup.path"


def init_backup(workspace: Workspace, folder: str) -> str:
    """Remember where backups go, and return that folder's full path."""
    folder = folder.removeprefix("file://")
    if "://" in folder or not folder:
        raise Refusal(
            "a backup goes to a folder, and this is not a path",
            hint="for a copy on a server, add a git remote and use `bd sync --remote NAME`",
        )
    folder = os.path.abspath(os.path.join(workspace.location.start, os.path.expanduser(folder)))
    workspace.tracker_store.before_write()
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise StorageFailure("create the backup folder", error) from None
    set_local_key(workspace, _KEY, folder)
    return folder


def remove_backup(workspace: Workspace) -> str:
    """Forget where backups go. The file stays, and its path is returned."""
    path = _required(backup_file(workspace))
    set_local_key(workspace, _KEY, None)
    return path


def backup_file(workspace: Workspace) -> str | None:
    folder = workspace.config.get(_KEY)
    return folder and os.path.join(os.path.dirname(workspace.location.files_dir), folder, FILE_NAME)


def sync_backup(workspace: Workspace) -> dict[str, Any]:
    """Bring the backup up to date. What it has and this clone has lost stays in it."""
    path = _required(backup_file(workspace))
    with turn(workspace, "_backup"):
        old = _read_or_set_aside(workspace, path)
        contents = {s: _together(workspace, s, old.get(s, [])) for s in SYNCED_STREAMS}
        counts = write_bundle(path, contents, workspace.surroundings)
    return {"path": path, "events": sum(counts.values())}


def _together(workspace: Workspace, stream: str, old: Sequence[Event]) -> Sequence[Event]:
    """The events of both, some twice, and with no text that either redacts."""
    both = joined([old, shareable_events(workspace, stream)])
    if not (redacted := Redactions(both)):
        return both
    return Shelf(workspace.beads_dir).keep(erased(e) if e in redacted else e for e in both)


def backup_status(workspace: Workspace) -> dict[str, Any]:
    """Reads and checks the whole backup, and counts this clone's events that it lacks."""
    if (path := backup_file(workspace)) is None:
        return {"configured": False}
    exists = os.path.exists(path)
    contents = read_bundle(path, workspace) if exists else {}
    saved = {event.hash for events in contents.values() for event in events}
    ours = (event for s in SYNCED_STREAMS for event in workspace.store_of(s).events(s))
    return {
        "configured": True,
        "path": path,
        "last_sync": format_time(int(os.path.getmtime(path) * SECOND_US)) if exists else None,
        "events": len(saved),
        "behind": sum(event.hash not in saved for event in ours),
    }


def locate_backup(workspace: Workspace, path: str | None = None) -> str:
    """The bundle that a file or folder means, or else the one that is configured."""
    if not path:
        return _required(backup_file(workspace))
    path = os.path.join(workspace.location.start, path)
    return os.path.join(path, FILE_NAME) if os.path.isdir(path) else path


@takes_in
def restore_backup(workspace: Workspace, path: str | None = None) -> Report:
    """Merge a backup in. Work done since it was made stays."""
    return apply_bundle(workspace, locate_backup(workspace, path))


def _read_or_set_aside(workspace: Workspace, path: str) -> Contents:
    try:
        return read_bundle(path, workspace) if os.path.exists(path) else {}
    except BadEvents as bad:
        kept = f"{path}.damaged-{workspace.surroundings.clock()}"
        os.replace(path, kept)
        workspace.surroundings.warn(f"{bad.message}; it is kept as {kept}")
        return {}


def _required(path: str | None) -> str:
    if path is None:
        raise Refusal("no backup is configured", hint="choose a folder with `bd backup init PATH`")
    return path
