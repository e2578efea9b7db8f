"""What this clone remembers of each mailbox. It is cache: losing it only costs time."""

import os
from contextlib import suppress
from typing import Any

from beadlog.eventstore.disk import Disk, read_file
from beadlog.eventstore.errors import Damage
from beadlog.eventstore.store import Store
from beadlog.eventstore.stream import Head, rewound
from beadlog.projections.project.bookmarks import Bookmark, encoded, folder_of, read_bookmark
from beadlog.projections.workspace import Workspace


def sync_folder(workspace: Workspace) -> str:
    return folder_of(workspace.beads_dir)


def load_bookmark(workspace: Workspace, key: str, stream: str) -> Bookmark:
    """The bookmark, or a blank one if it is missing, broken, or about other logs than ours."""
    with suppress(OSError, ValueError, Damage):
        bookmark = read_bookmark(_path(workspace, key, stream))
        positions = filter(None, {bookmark.held, bookmark.sent})
        if all(_grew_from(workspace.store_of(stream), stream, each) for each in positions):
            return bookmark
    return Bookmark()


def save_bookmark(workspace: Workspace, key: str, stream: str, bookmark: Bookmark) -> None:
    _save(_path(workspace, key, stream), encoded(bookmark))


def load_note(workspace: Workspace, name: str) -> str:
    with suppress(OSError):
        data = read_file(os.path.join(sync_folder(workspace), name)) or b""
        return os.fsdecode(data.partition(b"\0")[0])  # A power cut can leave zeros.
    return ""


def save_note(workspace: Workspace, name: str, text: str) -> None:
    if load_note(workspace, name) != text:
        _save(os.path.join(sync_folder(workspace), name), os.fsencode(text))


def _save(path: str, data: bytes) -> None:
    with suppress(OSError):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with Disk().replacing(path, is_durable=False) as file:
            file.write(data)


def _grew_from(store: Store[Any], stream: str, position: Head) -> bool:
    """After a repair or a restored backup they did not, and may lack events that they once had."""
    head = store.durable_head(stream)
    if rewound(head) != rewound(position):
        return False
    for _ in store.events(stream, position, head):
        pass  # Raises `Damage` unless the chain leads from there to here.
    return True


def _path(workspace: Workspace, key: str, stream: str) -> str:
    return os.path.join(sync_folder(workspace), f"{key}.{stream}")
