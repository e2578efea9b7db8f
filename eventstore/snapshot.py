"""A stream's files as they were at one moment, to be read at length while others append."""

import os

from blake3 import blake3

from beadlog.eventstore.disk import Disk
from beadlog.eventstore.errors import Damage
from beadlog.eventstore.segments import SEGMENT_BYTES, Log
from beadlog.eventstore.stream import EMPTY_HEAD, Head, Stream, rewound


class _StillLog(Log):
    def __init__(self, log: Log, disk: Disk, sizes: dict[int, int]) -> None:
        super().__init__(log.folder, log.index, disk, SEGMENT_BYTES)
        self._sizes = sizes

    def segments(self) -> list[int]:
        return list(self._sizes)

    def content(self, segment: int, offset: int = 0, limit: int | None = None) -> bytes:
        return super().content(segment, offset, self._sizes[segment] if limit is None else limit)


class Snapshot(Stream):
    def __init__(self, files: Stream) -> None:
        """Under the lock. The files may be damaged."""
        super().__init__(files.folder, files.disk)
        self._files, self._head, self._sizes = files, files.acknowledged(), _sizes_of(files)
        self.logs = tuple(_StillLog(log, files.disk, self._sizes[log.index]) for log in files.logs)
        self._digests = self._digest_segments()

    def acknowledged(self) -> Head | None:
        return self._head

    def head_now(self) -> Head | None:
        """Under the lock: where the logs end now. None if anything but appends changed them."""
        files, then = self._files, self._head
        try:
            if files.acknowledged() == then and _sizes_of(files) == self._sizes:
                now = then or EMPTY_HEAD
            elif then is None or rewound(now := files.recover()) != rewound(then):
                return None
            return now if self._digest_segments() == self._digests else None
        except Damage:
            return None

    def _digest_segments(self) -> list[bytes]:
        return [blake3(log.content(n)).digest() for log in self.logs for n in log.segments()]


def _sizes_of(files: Stream) -> list[dict[int, int]]:
    return [{n: os.path.getsize(log.path(n)) for n in log.segments()} for log in files.logs]
