"""This clone's identity as a writer."""

import os
from collections.abc import Callable

from beadlog.eventstore.disk import Disk, read_file

WRITER_BYTES = 16


def _fingerprint(folder: str) -> str:
    # A move keeps the folder's inode; a copy or a restored backup nearly always gets another.
    return str(os.stat(folder).st_ino)


def known_writer(folder: str) -> bytes | None:
    """The identity kept in the log folder, unless there is none or the folder is a copy."""
    try:
        writer, fingerprint = (read_file(os.path.join(folder, "writer")) or b"").decode().split()
        return bytes.fromhex(writer) if fingerprint == _fingerprint(folder) else None
    except ValueError:
        return None


def new_writer(folder: str, disk: Disk, random: Callable[[int], bytes]) -> bytes:
    writer = random(WRITER_BYTES)
    disk.replace(
        os.path.join(folder, "writer"), f"{writer.hex()} {_fingerprint(folder)}\n".encode()
    )
    return writer
