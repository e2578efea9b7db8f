"""A batch: whole transactions of one stream, as they travel between clones.

    "BEADBAT\\n" | version u32 | CRC-32 u32 | stream 16 bytes | events u32 | length u64 | CRC-32 u32

and then `length` bytes of frames. The first sixteen bytes keep this layout in every version.
"""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from struct import Struct as Layout
from typing import Any, NamedTuple

from beadlog.eventstore.errors import BadEvents, NewerFormat, Refusal
from beadlog.eventstore.event import Event, content_fault, signature_fault
from beadlog.eventstore.follower import Progress, no_progress
from beadlog.eventstore.frames import BadFrame, decode_pieces, encode_frame
from beadlog.eventstore.ordering import causal_order
from beadlog.eventstore.progress import Meter, reported
from beadlog.eventstore.segments import checksummed
from beadlog.projections.streams import SYNCED_STREAMS

MAGIC = b"BEADBAT\n"
VERSION = 1
PREAMBLE_BYTES = 16
HEADER_BYTES = 48
BATCH_BYTES = 16 * 1024 * 1024
"""A batch ends with the transaction that takes it past this size."""
MAX_BATCH_BYTES = 2 * 1024 * 1024 * 1024
PIECE_BYTES = 1024 * 1024
"""About how much of a batch is handled at a time."""
_PREAMBLE = Layout("<8sI")
_CONTENTS = Layout("<16sIQ")


class BadBatch(BadEvents):
    """Bytes that are not a sound batch."""


class Batch(NamedTuple):
    stream: str
    events: list[Event]


class Heading(NamedTuple):
    stream: str
    events: int
    size: int
    """Of the whole batch, with its header."""


def preamble(magic: bytes) -> bytes:
    return checksummed(_PREAMBLE.pack(magic, VERSION))


def check_preamble(data: bytes, magic: bytes, kind: str) -> None:
    if not data.startswith(magic):
        raise BadBatch(f"it is not a beadlog {kind}")
    start = data[:PREAMBLE_BYTES]
    if start == preamble(magic):
        return
    is_whole = len(start) == PREAMBLE_BYTES and start == checksummed(start[:-4])
    if is_whole and (version := _PREAMBLE.unpack_from(start)[1]) > VERSION:
        raise NewerFormat(f"the {kind}", version)
    raise BadBatch(f"the {kind}'s header is damaged")


def read_heading(data: bytes) -> Heading:
    """What a batch says of itself, checked and bounded. Its first 48 bytes are enough."""
    check_preamble(data, MAGIC, "batch")
    contents = data[PREAMBLE_BYTES:HEADER_BYTES]
    if len(data) < HEADER_BYTES or contents != checksummed(contents[:-4]):
        raise BadBatch("the batch's header is damaged")
    name, count, length = _CONTENTS.unpack_from(contents)
    stream = name.rstrip(b"\0").decode("ascii", "replace")
    if stream not in SYNCED_STREAMS:
        raise BadBatch(f"it is for the stream {stream!a}, which is not synced")
    if HEADER_BYTES + length > MAX_BATCH_BYTES:
        raise BadBatch(f"it claims {length:,} bytes, over the limit of {MAX_BATCH_BYTES:,}")
    return Heading(stream, count, HEADER_BYTES + length)


def decode_batch(data: bytes) -> Batch:
    stream, events = open_batch([data])
    return Batch(stream, list(events))


def open_batch(pieces: Iterable[bytes]) -> tuple[str, Iterator[Event]]:
    """A batch's stream, and its events as they are read. Raises `BadBatch` or `NewerFormat`.

    All that can be checked without a store has been by the time that the events end.
    """
    rest, start = iter(pieces), b""
    while len(start) < HEADER_BYTES and (piece := next(rest, None)) is not None:
        start += piece
    heading = read_heading(start)
    return heading.stream, _checked(heading, chain([start[HEADER_BYTES:]], rest))


def _checked(heading: Heading, pieces: Iterable[bytes]) -> Iterator[Event]:
    count, is_whole = 0, True
    try:
        for event in decode_pieces(_measured(pieces, heading.size)):
            if fault := content_fault(event) or signature_fault(heading.stream, event):
                raise BadBatch(f"event {event.hash.hex()[:12]} was altered: {fault}")
            count, is_whole = count + 1, event.header.ends_transaction
            yield event
    except BadFrame as bad:
        raise BadBatch(f"{bad.problem} at offset {HEADER_BYTES + bad.offset}") from None
    if count != heading.events:
        raise BadBatch(f"the batch has {count} events, but should have {heading.events}")
    if not is_whole:
        raise BadBatch("the batch ends in the middle of a transaction")


def _measured(pieces: Iterable[bytes], expected: int) -> Iterator[bytes]:
    size = HEADER_BYTES
    for piece in pieces:
        if (size := size + len(piece)) > expected:
            break
        yield piece
    if size != expected:
        raise BadBatch(f"the batch has {size:,} bytes, but should have {expected:,}")


class Batches(Sequence[bytes]):
    """Whole transactions, causes first, in as many batches as their size asks for.

    Each is made when it is asked for. One import is one batch however large, so prefer `pieces_of`.
    """

    def __init__(
        self,
        stream: str,
        events: Sequence[Event],
        progress: Progress = no_progress,
        batch_bytes: int | None = None,
    ) -> None:
        if stream not in SYNCED_STREAMS:
            raise ValueError(f"the stream {stream!r} never leaves its clone")
        self._events, self._progress = events, progress
        sizes, ends = array("q"), bytearray()

        def measured() -> Iterator[Event]:
            for event in reported(progress, "Sorting", events, len(events)):
                sizes.append(len(encode_frame(event)))
                ends.append(event.header.ends_transaction)
                yield event

        self._order = causal_order(measured())
        self.event_count = len(self._order)
        self._cuts: list[tuple[int, int, bytes]] = []
        """Each batch's part of the order, and its header."""
        start = size = 0
        for stop, position in enumerate(self._order, 1):
            size += sizes[position]
            is_full = size >= (batch_bytes or BATCH_BYTES) and ends[position]
            if is_full or stop == self.event_count:
                self._cuts.append((start, stop, header_of(stream, stop - start, size)))
                start, size = stop, 0

    def size(self, index: int) -> int:
        return read_heading(self._cuts[index][2]).size

    def pieces(self, index: int, meter: Meter | None = None) -> Iterator[bytes]:
        start, stop, header = self._cuts[index]
        frames, size, order = [header], 0, self._order[start:stop]
        for position in meter.counting(order) if meter else order:
            if size >= PIECE_BYTES:
                yield b"".join(frames)
                frames, size = [], 0
            frames.append(encode_frame(self._events[position]))
            size += len(frames[-1])
        yield b"".join(frames)

    def each_in_pieces(self) -> Iterator[Iterator[bytes]]:
        with Meter(self._progress, "Packing", self.event_count) as meter:
            yield from (self.pieces(index, meter) for index in range(len(self)))

    def __len__(self) -> int:
        return len(self._cuts)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        return b"".join(self.pieces(index))


def pieces_of(batches: Sequence[bytes]) -> Iterator[Iterable[bytes]]:
    """Each batch, in pieces if it can be had so."""
    if isinstance(batches, Batches):
        return batches.each_in_pieces()
    return ([batch] for batch in batches)


def header_of(stream: str, events: int, size: int) -> bytes:
    if HEADER_BYTES + size > MAX_BATCH_BYTES:
        raise Refusal(
            f"a transaction of about {size:,} bytes is over the limit of {MAX_BATCH_BYTES:,}",
            hint="export the issues, and import them into a new workspace in several parts",
        )
    return preamble(MAGIC) + checksummed(_CONTENTS.pack(stream.encode(), events, size))
