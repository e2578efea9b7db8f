"""The files in which a clone notes how far it has exchanged events with each mailbox."""

import os
from contextlib import suppress

from msgspec import Struct, msgpack

from beadlog.eventstore.disk import Disk, read_file
from beadlog.eventstore.event import HASH_BYTES, digest
from beadlog.eventstore.stream import EMPTY_HEAD, Head, Stream
from beadlog.projections.project import layout


class Bookmark(Struct):
    cursor: bytes = b""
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


def folder_of(beads_dir: str) -> str:
    return os.path.join(beads_dir, layout.CACHE, "sync")


def encoded(bookmark: Bookmark) -> bytes:
    data = msgpack.encode(bookmark)
    return digest(data) + data


def read_bookmark(path: str) -> Bookmark:
    """A blank one if the file is missing or broken."""
    with suppress(OSError, ValueError):
        data = read_file(path) or b""
        if data[:HASH_BYTES] == digest(data[HASH_BYTES:]):
            return msgpack.decode(data[HASH_BYTES:], type=Bookmark)
    return Bookmark()


def count_unsent(beads_dir: str, stream: str, disk: Disk) -> int:
    """How many events the best supplied mailbox is not known to have. It reads none.

    The received log counts too, since a guest's signed write lands there.
    """
    head = Stream(os.path.join(beads_dir, layout.LOG, stream), disk).acknowledged() or EMPTY_HEAD
    folder = folder_of(beads_dir)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    marks = (read_bookmark(os.path.join(folder, n)) for n in names if n.endswith(f".{stream}"))
    sent = (_size(mark.sent) + len(mark.also_there) for mark in marks if mark.sent)
    return max(_size(head) - max(sent, default=0), 0)


def _size(head: Head) -> int:
    return sum(end.count for end in head)
