"""A backup is a bundle in a folder that this clone remembers."""

import os
from typing import Any

from beadlog.eventstore.errors import BadEvents, Refusal, StorageFailure
from beadlog.projections.stores import takes_in
from beadlog.projections.streams import SYNCED_STREAMS
from beadlog.projections.values.times import SECOND_US, format_time
from beadlog.projections.workspace import Workspace
from beadlog.sync.bundle import Contents, apply_bundle, read_bundle, shareable_events, write_bundle
from beadlog.sync.exchange import turn
from beadlog.sync.remote_list import set_local_key
from beadlog.sync.report import Report
from beadlog.sync.sources import distinct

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
        contents = {
            stream: distinct([*shareable_events(workspace, stream), *old.get(stream, ())])
            for stream in SYNCED_STREAMS
        }
        write_bundle(path, contents, workspace.surroundings.disk)
    return {"path": path, "events": sum(map(len, contents.values()))}


def backup_status(workspace: Workspace) -> dict[str, Any]:
    """Reads and checks the whole backup, and counts this clone's events that it lacks."""
    if (path := backup_file(workspace)) is None:
        return {"configured": False}
    exists = os.path.exists(path)
    saved = {e.hash for events in read_bundle(path).values() for e in events} if exists else set()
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
        return read_bundle(path) if os.path.exists(path) else {}
    except BadEvents as bad:
        kept = f"{path}.damaged-{workspace.surroundings.clock()}"
        os.replace(path, kept)
        workspace.surroundings.warn(f"{bad.message}; it is kept as {kept}")
        return {}


def _required(path: str | None) -> str:
    if path is None:
        raise Refusal("no backup is configured", hint="choose a folder with `bd backup init PATH`")
    return path
