"""Frames: events laid end to end, in a segment or in a batch.

    length u32 | CRC-32 of the payload u32 | CRC-32 of those eight bytes u32 | payload

The length has a checksum of its own, so a damaged one is never believed.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from struct import Struct
from zlib import crc32

from blake3 import blake3

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Event, decode_header, decode_parts, encode

PREFIX = Struct("<III")
MAX_PAYLOAD_BYTES = 256 * 1024 * 1024
_CHECKED = Struct("<II")


class BadFrame(Exception):
    def __init__(self, offset: int, problem: str, *, is_cut: bool = False) -> None:
        super().__init__(f"{problem} at offset {offset}")
        self.offset = offset
        self.problem = problem
        self.is_cut = is_cut


def encode_frame(event: Event) -> bytes:
    payload = encode(event.parts)
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise Refusal(
            f"one change of {len(payload):,} bytes is over the limit of {MAX_PAYLOAD_BYTES:,}",
            hint="keep large content in a file and refer to it",
        )
    return prefix_for(payload) + payload


def prefix_for(payload: bytes) -> bytes:
    checksum = crc32(payload)
    return PREFIX.pack(len(payload), checksum, crc32(_CHECKED.pack(len(payload), checksum)))


def payload_length(prefix: bytes) -> int:
    """The length that a frame's first bytes give, or 0 if they cannot be believed."""
    if len(prefix) < PREFIX.size:
        return 0
    length, _, guard = PREFIX.unpack_from(prefix)
    return length if crc32(prefix[:8]) == guard and length <= MAX_PAYLOAD_BYTES else 0


def decode_frames(data: bytes | memoryview, origin: int = 0) -> Iterator[tuple[Event, int]]:
    """Each event in `data`, located at `origin` plus its offset, with the offset of its end."""
    view, size, offset = memoryview(data), len(data), 0
    while offset < size:
        start = offset + PREFIX.size
        if start > size:
            raise BadFrame(offset, "a frame is cut short", is_cut=True)
        length, checksum, guard = PREFIX.unpack_from(data, offset)
        if crc32(data[offset : offset + 8]) != guard or length > MAX_PAYLOAD_BYTES:
            raise BadFrame(offset, "a frame's length fails its checksum")
        end = start + length
        if end > size:
            raise BadFrame(offset, "a frame is cut short", is_cut=True)
        payload = view[start:end]
        if crc32(payload) != checksum:
            raise BadFrame(offset, "a frame fails its checksum")
        try:
            parts = decode_parts(payload)
            header = decode_header(parts.header)
        except (ValueError, RecursionError) as error:
            raise BadFrame(offset, f"a frame holds no event ({error})") from None
        yield Event(blake3(parts.header).digest(), header, parts, origin + offset), end
        offset = end


def decode_pieces(pieces: Iterable[bytes]) -> Iterator[Event]:
    """Each event in frames that were cut anywhere. Only a piece and a frame are held at a time."""
    held: list[bytes] = []
    offset = size = wanted = 0
    for piece in pieces:
        held.append(piece)
        if (size := size + len(piece)) < wanted:
            continue
        data, end = b"".join(held), 0
        try:
            for event, end in decode_frames(data):  # noqa: B007
                yield event
        except BadFrame as bad:
            if not bad.is_cut:
                raise BadFrame(offset + bad.offset, bad.problem) from None
        held, offset, size = [data[end:]], offset + end, size - end
        wanted = PREFIX.size + payload_length(held[0])
    if size:
        raise BadFrame(offset, "a frame is cut short", is_cut=True)
