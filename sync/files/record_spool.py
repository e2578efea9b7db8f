"""Keeps the records of files, so that an import can read them again in bounded memory."""

import io
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, TypeVar

from msgspec import msgpack

from beadlog.eventstore.errors import StorageFailure

T = TypeVar("T")

MEMORY_BYTES = 32 << 20
_OBJECT_BYTES = 1000
"""About what a record takes as objects, beyond its encoded size."""

_encode_into = msgpack.Encoder().encode_into


class RecordSpool(Sequence[T]):
    """The first records stay in memory, and the rest go to a temporary file without a name."""

    def __init__(self, kind: type[T], records: Iterable[T] = ()) -> None:
        self._decode = msgpack.Decoder(kind).decode
        self._held: list[T] = []
        self._held_bytes = 0
        self._file: IO[bytes] | None = None
        self._offsets = array("Q", [0])
        self._is_at_end = True
        self._buffer = bytearray()
        for record in records:
            self.append(record)

    def append(self, record: T) -> None:
        _encode_into(record, data := self._buffer)
        if self._held_bytes < MEMORY_BYTES:
            self._held.append(record)
            self._held_bytes += len(data) + _OBJECT_BYTES
            return
        try:
            self._file = self._file or self._open()
            if not self._is_at_end:
                self._file.seek(self._offsets[-1])
                self._is_at_end = True
            self._file.write(data)
        except OSError as error:
            raise _failure(error) from None
        self._offsets.append(self._offsets[-1] + len(data))

    def __len__(self) -> int:
        return len(self._held) + len(self._offsets) - 1

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, place: Any) -> Any:
        if self._file is None or place < len(self._held):
            return self._held[place]
        place -= len(self._held)
        start, self._is_at_end = self._offsets[place], False
        try:
            self._file.seek(start)
            return self._decode(self._file.read(self._offsets[place + 1] - start))
        except OSError as error:
            raise _failure(error) from None

    def _open(self) -> IO[bytes]:
        import tempfile

        # On Windows it is a wrapper, which passes every call on to the raw file.
        file: Any = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)  # What is still in the buffer need not be written.
        return io.BufferedRandom(file, 1 << 16)


def has_overflowed(records: Sequence[object]) -> bool:
    return isinstance(records, RecordSpool) and records._file is not None


def _failure(error: OSError) -> StorageFailure:
    return StorageFailure("keep the records in the temporary folder (TMPDIR)", error)
