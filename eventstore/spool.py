"""Events that wait on disk, because there are too many for memory."""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from tempfile import TemporaryFile
from typing import IO
from weakref import finalize

from beadlog.eventstore.errors import StorageFailure
from beadlog.eventstore.event import Event
from beadlog.eventstore.frames import PREFIX, decode_frames, encode_frame, payload_length
from beadlog.eventstore.segments import OWN, SPOOLED, locate
from beadlog.eventstore.shelf import StoredEvents

_BLOCK_BYTES = 1 << 20


class Spool(StoredEvents):
    """Frames in a file that has no name, so that no crash leaves their text behind."""

    def __init__(self, folder: str | None = None, log: int = OWN) -> None:
        """`log` is the one that the events are bound for."""
        self._origin = SPOOLED | locate(log, 0, 0)
        self._offsets = array("q", [0])
        """The bytes before each event, and before the end."""
        try:
            self._file = TemporaryFile(dir=folder)  # noqa: SIM115
        except OSError as error:
            raise StorageFailure("write a temporary file", error) from None
        finalize(self, _discard, self._file)

    def extend(self, events: Iterable[Event]) -> None:
        """Add events, setting each one's location."""
        frames: list[bytes] = []
        start = end = self._offsets[-1]
        for event in events:
            frames.append(encode_frame(event))
            event.location = self._origin + end
            end += len(frames[-1])
            if end - start >= _BLOCK_BYTES:
                self._add_block(frames)
                frames, start = [], end
        if frames:
            self._add_block(frames)

    def event_at(self, location: int) -> Event:
        offset = location - self._origin
        size = PREFIX.size + payload_length(self._read(offset, PREFIX.size))
        return next(decode_frames(self._read(offset, size), location))[0]

    def between(self, start: int, stop: int) -> Iterator[Event]:
        while start < stop:
            offset = self._offsets[start]
            start = bisect_left(self._offsets, offset + _BLOCK_BYTES, start, stop)
            data = self._read(offset, self._offsets[start] - offset)
            for event, _ in decode_frames(data, self._origin + offset):
                yield event

    @property
    def size(self) -> int:
        return self._offsets[-1]

    def pieces(self) -> Iterator[bytes]:
        """The frames' bytes, a block at a time."""
        for offset in range(0, self.size, _BLOCK_BYTES):
            yield self._read(offset, min(_BLOCK_BYTES, self.size - offset))

    def __iter__(self) -> Iterator[Event]:
        return self.between(0, len(self))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def _at(self, number: int) -> Event:
        start, end = self._offsets[number], self._offsets[number + 1]
        return next(decode_frames(self._read(start, end - start), self._origin + start))[0]

    def _add_block(self, frames: list[bytes]) -> None:
        try:
            self._file.seek(self._offsets[-1])
            self._file.write(b"".join(frames))
            self._file.flush()
        except OSError as error:
            raise StorageFailure("write a temporary file", error) from None
        self._offsets.extend(accumulate(map(len, frames), initial=self._offsets.pop()))

    def _read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # On a full disk, closing tries once more to write.
        file.close()
