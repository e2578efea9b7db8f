"""What this clone remembers of each mailbox. It is cache: losing it only costs time."""

import os
from contextlib import suppress
from typing import Any

from msgspec import Struct, msgpack

from beadlog.eventstore.disk import Disk, read_file
from beadlog.eventstore.errors import Damage
from beadlog.eventstore.event import HASH_BYTES, digest
from beadlog.eventstore.store import Store
from beadlog.eventstore.stream import Head, rewound
from beadlog.projections.project import layout
from beadlog.projections.workspace import Workspace
from beadlog.sync.mailbox import START


class Bookmark(Struct):
    cursor: bytes = START
    held: Head | None = None
    """The logs, up to here, hold every batch before the cursor but the waiting and bad ones."""
    sent: Head | None = None
    """The mailbox has every event of the logs up to here."""
    also_there: set[bytes] = set()
    """And these later ones."""
    waiting: list[str] = []
    """Batches before the cursor that are not adopted yet."""
    set_aside: dict[str, str] = {}
    """What is wrong with each batch that was refused, or that cannot be adopted yet."""
    synced_at: int = 0


def sync_folder(workspace: Workspace) -> str:
    return os.path.join(workspace.beads_dir, layout.CACHE, "sync")


def load_bookmark(workspace: Workspace, key: str, stream: str) -> Bookmark:
    """The bookmark, or a blank one if it is missing, broken, or about other logs than ours."""
    with suppress(OSError, ValueError, Damage):
        data = read_file(_path(workspace, key, stream)) or b""
        if data[:HASH_BYTES] == digest(data[HASH_BYTES:]):
            bookmark = msgpack.decode(data[HASH_BYTES:], type=Bookmark)
            positions = filter(None, {bookmark.held, bookmark.sent})
            if all(_grew_from(workspace.store_of(stream), stream, each) for each in positions):
                return bookmark
    return Bookmark()


def save_bookmark(workspace: Workspace, key: str, stream: str, bookmark: Bookmark) -> None:
    data = msgpack.encode(bookmark)
    _save(_path(workspace, key, stream), digest(data) + data)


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
