"""A batch: whole transactions of one stream, as they travel between clones.

    "BEADBAT\\n" | version u32 | CRC-32 u32 | stream 16 bytes | events u32 | length u64 | CRC-32 u32

and then `length` bytes of frames. The first sixteen bytes keep this layout in every version.
"""

from collections.abc import Iterable, Sequence
from struct import Struct as Layout
from typing import NamedTuple

from beadlog.eventstore.causality import causes_first
from beadlog.eventstore.errors import BadEvents, NewerFormat, Refusal
from beadlog.eventstore.event import Event, content_fault, signature_fault
from beadlog.eventstore.frames import BadFrame, decode_frames, encode_frame
from beadlog.eventstore.segments import checksummed
from beadlog.projections.streams import SYNCED_STREAMS

MAGIC = b"BEADBAT\n"
VERSION = 1
PREAMBLE_BYTES = 16
HEADER_BYTES = 48
BATCH_BYTES = 16 * 1024 * 1024
"""A batch ends with the transaction that takes it past this size."""
MAX_BATCH_BYTES = 2 * 1024 * 1024 * 1024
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
    """Check all that can be checked without a store. Raises `BadBatch` or `NewerFormat`."""
    heading = read_heading(data)
    if len(data) != heading.size:
        raise BadBatch(f"the batch has {len(data):,} bytes, but should have {heading.size:,}")
    try:
        events = [event for event, _ in decode_frames(data[HEADER_BYTES:])]
    except BadFrame as bad:
        raise BadBatch(f"{bad.problem} at offset {HEADER_BYTES + bad.offset}") from None
    if len(events) != heading.events:
        raise BadBatch(f"the batch has {len(events)} events, but should have {heading.events}")
    for event in events:
        if fault := content_fault(event) or signature_fault(heading.stream, event):
            raise BadBatch(f"event {event.hash.hex()[:12]} was altered: {fault}")
    if events and not events[-1].header.ends_transaction:
        raise BadBatch("the batch ends in the middle of a transaction")
    return Batch(heading.stream, events)


def encode_batches(
    stream: str, events: Iterable[Event], batch_bytes: int = BATCH_BYTES
) -> list[bytes]:
    """Whole transactions, causes first, in as many batches as their size asks for."""
    if stream not in SYNCED_STREAMS:
        raise ValueError(f"the stream {stream!r} never leaves its clone")
    batches: list[bytes] = []
    frames: list[bytes] = []
    size = 0
    for event in causes_first(events):
        frames.append(encode_frame(event))
        size += len(frames[-1])
        if event.header.ends_transaction and size >= batch_bytes:
            batches.append(_seal(stream, frames, size))
            frames, size = [], 0
    return [*batches, _seal(stream, frames, size)] if frames else batches


def _seal(stream: str, frames: Sequence[bytes], size: int) -> bytes:
    if HEADER_BYTES + size > MAX_BATCH_BYTES:
        raise Refusal(
            f"a transaction of about {size:,} bytes is over the limit of {MAX_BATCH_BYTES:,}",
            hint="export the issues, and import them into a new workspace in several parts",
        )
    contents = checksummed(_CONTENTS.pack(stream.encode(), len(frames), size))
    return b"".join([preamble(MAGIC), contents, *frames])
