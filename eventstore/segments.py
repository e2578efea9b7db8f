"""One append-only log, as numbered segment files of bounded size.

    "BEADLOG\\n" | version u32 | CRC-32 u32 | number u32 | previous segment's size u64 | CRC-32 u32

and then frames. The first sixteen bytes keep this layout in every version.
"""

import os
from collections.abc import Iterable, Iterator
from io import BufferedReader
from struct import Struct as Layout
from zlib import crc32

from blake3 import blake3
from msgspec import Struct

from beadlog.eventstore.disk import Disk
from beadlog.eventstore.errors import Damage, NewerFormat, StorageFailure
from beadlog.eventstore.event import HASH_BYTES, Event, redaction_target
from beadlog.eventstore.frames import PREFIX, BadFrame, decode_frames, encode_frame, payload_length
from beadlog.eventstore.release import FORMAT_VERSION

MAGIC = b"BEADLOG\n"
HEADER_BYTES = 32
SEGMENT_BYTES = 16 * 1024 * 1024
SEGMENT_LIMIT = 1 << 27
"""Segment numbers lie below this, so that `locate` can pack them."""
OWN, RECEIVED = 0, 1
LOG_NAMES = ("own", "received")
SPOOLED = 1 << 61
"""Marks the location of an event that is on its way to a log."""
_PREAMBLE = Layout("<8sI")
_PLACE = Layout("<IQ")


class Position(Struct, array_like=True, frozen=True, gc=False):
    """A point between two frames, with a digest of the hashes of all events before it."""

    first_segment: int = 1
    segment: int = 1
    offset: int = 0
    """0 if that segment has not been started."""
    count: int = 0
    digest: bytes = bytes(HASH_BYTES)
    last_hash: bytes = bytes(HASH_BYTES)

    def rewound(self) -> "Position":
        return Position(self.first_segment, self.first_segment)

    def is_possible(self) -> bool:
        if not 1 <= self.first_segment <= self.segment < SEGMENT_LIMIT:
            return False
        if self.count >> 32 > self.segment - self.first_segment:  # More events than bytes.
            return False
        return HEADER_BYTES <= self.offset < 1 << 32 if self.offset else self == self.rewound()


def locate(log: int, segment: int, offset: int) -> int:
    return log << 60 | segment << 32 | offset


def place_of(location: int) -> tuple[int, int, int]:
    """The log, segment and offset that `locate` packed."""
    return location >> 60 & 1, location >> 32 & 0xFFFFFFF, location & 0xFFFFFFFF


def checksummed(data: bytes) -> bytes:
    return data + crc32(data).to_bytes(4, "little")


def segment_header(number: int, previous_size: int) -> bytes:
    preamble = checksummed(_PREAMBLE.pack(MAGIC, FORMAT_VERSION))
    return preamble + checksummed(_PLACE.pack(number, previous_size))


class Log:
    def __init__(self, folder: str, index: int, disk: Disk, segment_bytes: int) -> None:
        self.folder = folder
        self.index = index
        self._disk = disk
        self._segment_bytes = segment_bytes

    def path(self, segment: int) -> str:
        return f"{self.folder}{os.sep}{LOG_NAMES[self.index]}-{segment:06d}.seg"

    def segments(self) -> list[int]:
        """The numbers of the segment files that exist, in order."""
        stem = LOG_NAMES[self.index] + "-"
        names = os.listdir(self.folder) if os.path.isdir(self.folder) else []
        numbers = (n[len(stem) : -4] for n in names if n.startswith(stem) and n.endswith(".seg"))
        ours = (int(n) for n in numbers if n.isdecimal() and n == f"{int(n):06d}")
        return sorted(number for number in ours if 0 < number < SEGMENT_LIMIT)

    def read(self, start: Position, end: Position) -> Iterator[Event]:
        """The events between two positions, raising `Damage` unless they lead exactly there."""
        chain = start.digest
        if end.offset and start != end:
            for event, _ in self._walk(start, end):
                chain = blake3(chain + event.hash).digest()
                yield event
        if chain != end.digest:
            problem = "the events up to here are not the ones that were acknowledged"
            raise Damage(self.path(end.segment), end.offset, problem)

    def event_at(self, segment: int, offset: int) -> Event:
        with self._open(segment) as file:
            file.seek(offset)
            data = file.read(PREFIX.size)
            data += file.read(payload_length(data))
        try:
            for event, _ in decode_frames(data, locate(self.index, segment, offset)):
                return event
        except BadFrame as bad:
            raise Damage(self.path(segment), offset, bad.problem) from None
        raise Damage(self.path(segment), offset, "the file ends before this event")

    def has_overhang(self, end: Position) -> bool:
        """Whether bytes lie past `end`. Raises if the last segment is short, or too new."""
        if not end.offset:
            return any(os.path.exists(self.path(end.segment + step)) for step in (0, 1))
        with self._open(end.segment) as file:
            self.check_header(end.segment, file.read(HEADER_BYTES))
            size = file.seek(0, os.SEEK_END)
        if size < end.offset:
            raise self._cut_short(end.segment, size, end.offset)
        return size > end.offset or os.path.exists(self.path(end.segment + 1))

    def last_whole_transaction(self, start: Position, *, is_acknowledged: bool) -> Position:
        """How far whole transactions reach past `start`.

        If what follows may have been acknowledged, only a plain cut at the very end is taken for
        a torn tail, and any other fault is damage.
        """
        whole, chain, count = start, start.digest, start.count
        last = max(self.segments(), default=0)
        # Received text can arrive erased, and is valid only with the redaction that follows it.
        unexcused: set[bytes | None] = set()
        try:
            for event, offset in self._walk(start, None):
                chain, count = blake3(chain + event.hash).digest(), count + 1
                if event.is_erased and not is_acknowledged:
                    unexcused.add(event.hash)
                unexcused.discard(redaction_target(event))
                if event.header.ends_transaction and not unexcused:
                    segment = place_of(event.location)[1]
                    whole = Position(start.first_segment, segment, offset, count, chain, event.hash)
        except Damage as damage:
            is_cut = isinstance(damage.__cause__, BadFrame) and damage.__cause__.is_cut
            if is_acknowledged and not (is_cut and damage.path == self.path(last)):
                raise
        return whole

    def append(self, end: Position, events: Iterable[Event]) -> Position:
        """Write events at `end` and make them durable, setting each one's location."""
        segment, offset, count = end.segment, end.offset, end.count
        chain, last_hash = end.digest, end.last_hash
        start, pieces = offset, []
        if not offset:
            pieces, offset = [segment_header(segment, 0)], HEADER_BYTES
        for event in events:
            frame = encode_frame(event)
            if offset + len(frame) > self._segment_bytes and offset > HEADER_BYTES:
                self._write(segment, start, pieces)
                segment, start = segment + 1, 0
                pieces, offset = [segment_header(segment, offset)], HEADER_BYTES
            event.location = locate(self.index, segment, offset)
            pieces.append(frame)
            offset, count, last_hash = offset + len(frame), count + 1, event.hash
            chain = blake3(chain + last_hash).digest()
        self._write(segment, start, pieces)
        return Position(end.first_segment, segment, offset, count, chain, last_hash)

    def check_end(self, end: Position) -> None:
        """Raise unless a frame ends at `end`. Bytes that damage pushed past it are no torn tail."""
        data, offset = self.content(end.segment, 0, end.offset), HEADER_BYTES
        while offset < end.offset:
            length = payload_length(data[offset : offset + PREFIX.size])
            if not length or offset + PREFIX.size + length > end.offset:
                raise Damage(self.path(end.segment), offset, "no acknowledged frame starts here")
            offset += PREFIX.size + length

    def write_again(self, start: Position, end: Position) -> None:
        """Make what lies between durable. After a failed fsync, a second alone would do nothing."""
        for segment in range(start.segment, end.segment + 1) if end.offset else ():
            offset = start.offset if segment == start.segment else 0
            self._write(segment, offset, [self.content(segment, offset)])

    def cut(self, end: Position, *, keep_in: str | None) -> None:
        """Remove whatever lies past `end`, after copying it to the folder `keep_in`."""
        for segment in reversed(self.segments()):
            path, offset = self.path(segment), end.offset if segment == end.segment else 0
            if segment < end.segment or os.path.getsize(path) == offset > 0:
                continue
            if keep_in is not None and (tail := self.content(segment, offset)):
                name = f"{os.path.basename(path)}-{offset}-{blake3(tail).hexdigest(4)}.torn"
                self._disk.make_folder(keep_in)
                self._disk.replace(os.path.join(keep_in, name), tail)
            if offset:
                self._disk.truncate(path, offset)
                self._disk.sync(path)
            else:
                self._disk.remove(path)
                self._disk.sync_folder(self.folder)

    def _write(self, segment: int, offset: int, pieces: list[bytes]) -> None:
        if pieces:
            self._disk.write(self.path(segment), offset, b"".join(pieces))
            self._disk.sync(self.path(segment))
            if not offset:
                self._disk.sync_folder(self.folder)

    def _walk(self, start: Position, end: Position | None) -> Iterator[tuple[Event, int]]:
        """Each event from `start` to `end`, or to the last file, with the offset of its end."""
        last = end.segment if end else max(self.segments(), default=0)
        previous_size = None if start.offset else 0
        for segment in range(start.segment, last + 1):
            offset = start.offset if segment == start.segment else 0
            limit = end.offset if end and segment == last else None
            data = memoryview(self.content(segment, offset, limit))
            size = offset + len(data)
            if not offset:
                recorded = self.check_header(segment, bytes(data[:HEADER_BYTES]))
                if previous_size is not None and recorded != previous_size:
                    raise self._cut_short(segment - 1, previous_size, recorded)
                data, offset = data[HEADER_BYTES:], HEADER_BYTES
            try:
                for event, stop in decode_frames(data, locate(self.index, segment, offset)):
                    yield event, offset + stop
            except BadFrame as bad:
                raise Damage(self.path(segment), offset + bad.offset, bad.problem) from bad
            if limit is not None and size != limit:
                raise self._cut_short(segment, size, limit)
            previous_size = size
            del data  # Or two segments would be in memory at once.

    def check_header(self, segment: int, header: bytes) -> int:
        """The size that a segment's header records for the segment before it."""
        path = self.path(segment)
        if header[:8] == MAGIC and header[:16] == checksummed(header[:12]):
            version = _PREAMBLE.unpack_from(header)[1]
            if version > FORMAT_VERSION:
                raise NewerFormat(path, version)
        if len(header) < HEADER_BYTES:
            cut = BadFrame(0, "the segment header is cut short", is_cut=True)
            raise Damage(path, len(header), cut.problem) from cut
        previous_size: int = _PLACE.unpack_from(header, 16)[1]
        if header != segment_header(segment, previous_size):
            raise Damage(path, 0, "the segment header is not this segment's")
        return previous_size

    def _cut_short(self, segment: int, size: int, expected: int) -> Damage:
        problem = f"the file has {size} bytes, but {expected} were acknowledged"
        return Damage(self.path(segment), min(size, expected), problem)

    def content(self, segment: int, offset: int = 0, limit: int | None = None) -> bytes:
        with self._open(segment) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(offset)
            return file.read(max(0, (size if limit is None else min(size, limit)) - offset))

    def _open(self, segment: int) -> BufferedReader:
        try:
            return open(self.path(segment), "rb")
        except FileNotFoundError:
            raise Damage(self.path(segment), 0, "the file is missing") from None
        except OSError as error:
            raise StorageFailure("read the log", error) from None
