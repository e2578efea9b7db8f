"""A stream's files: its own log, its received log, and the head that says how far they reach.

An append writes and fsyncs frames, then writes and fsyncs the head. Bytes up to the head were
acknowledged, so a fault there is damage. Past it, whole transactions count once their writer is
gone, and the rest is a torn tail.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from struct import Struct as Layout

from msgspec.structs import astuple

from beadlog.eventstore.disk import Disk, read_file
from beadlog.eventstore.errors import Failure, StorageFailure
from beadlog.eventstore.event import Event
from beadlog.eventstore.segments import (
    OWN,
    RECEIVED,
    SEGMENT_BYTES,
    Log,
    Position,
    checksummed,
    place_of,
)

Head = tuple[Position, Position]
"""The ends of the own log and of the received log."""

EMPTY_HEAD: Head = (Position(), Position())

# Two slots in different sectors, written in turn, so that a torn write leaves the other whole.
_SLOT_OFFSETS = (0, 512)
_SLOT = Layout("<Q" + "IIQQ32s32s" * 2)
_SEQUENCE_LIMIT = 1 << 63
# The log folder, the folder that holds it, and the one above, which `bd init` adds a name to.
_ANCESTORS = 3


def rewound(head: Head) -> Head:
    return head[OWN].rewound(), head[RECEIVED].rewound()


class Stream:
    def __init__(self, folder: str, disk: Disk, segment_bytes: int = SEGMENT_BYTES) -> None:
        self.folder = folder
        self.head_path = os.path.join(folder, "head")
        self.torn_folder = os.path.join(folder, "torn")
        self.damaged_folder = os.path.join(folder, "damaged")
        self.logs = tuple(Log(folder, index, disk, segment_bytes) for index in (OWN, RECEIVED))
        self.disk = disk

    def acknowledged(self) -> Head | None:
        """What the head file says, or None if it is missing or unreadable."""
        return self._newest_slot()[1]

    def has_overhang(self, head: Head | None) -> bool:
        if head is None:
            return any(log.segments() for log in self.logs)
        return any([log.has_overhang(end) for log, end in zip(self.logs, head, strict=True)])  # noqa: C419

    def whole_transactions(self, head: Head | None) -> Head:
        """The head, moved past the whole transactions that a dead writer left after it."""
        ends = []
        for log in self.logs:
            first = min(log.segments(), default=1)
            start = head[log.index] if head else Position(first, first)
            ends.append(log.last_whole_transaction(start, is_acknowledged=head is None))
        return ends[OWN], ends[RECEIVED]

    def recover(self) -> Head:
        """Under the lock: acknowledge whole transactions and set a torn tail aside."""
        try:
            self.disk.settle(self.folder)
            head = self.acknowledged()
            if not self.has_overhang(head):
                return head or EMPTY_HEAD
            whole = self.whole_transactions(head)
            for log, end in zip(self.logs, whole, strict=True):
                start = head[log.index] if head else end.rewound()
                if start.offset:
                    log.check_end(start)
                log.cut(end, keep_in=self.torn_folder)
                log.write_again(start, end)
            self.disk.sync_folder(self.folder)
            self.acknowledge(whole)
        except OSError as error:
            raise StorageFailure("recover from an interrupted write", error) from None
        return whole

    def append(self, head: Head, index: int, events: Iterable[Event]) -> Head:
        """Under the lock: add whole transactions to one log, durably, or raise and add none."""
        log = self.logs[index]
        if self.has_overhang(head):
            raise Failure(
                f"another process wrote to {self.folder} while this one held the lock",
                hint="nothing was written; try again, and never delete the lock file",
            )
        try:
            if head == EMPTY_HEAD:
                self._create()
            end = log.append(head[index], events)
        except Exception as error:
            with suppress(OSError):  # What stays is a torn tail, or whole.
                log.cut(head[index], keep_in=None)
            if isinstance(error, OSError):
                raise StorageFailure("write to the log", error) from None
            raise
        moved = (end, head[RECEIVED]) if index == OWN else (head[OWN], end)
        with suppress(OSError):  # The frames are durable, so `recover` acknowledges them later.
            self.acknowledge(moved)
        return moved

    def acknowledge(self, head: Head) -> None:
        sequence, current = self._newest_slot()
        sequence += 1
        slot = checksummed(_SLOT.pack(sequence, *astuple(head[OWN]), *astuple(head[RECEIVED])))
        if current is None:
            self.disk.replace(self.head_path, slot.ljust(_SLOT_OFFSETS[1], b"\0") + slot)
        else:
            self.disk.write(self.head_path, _SLOT_OFFSETS[sequence % 2], slot)
            self.disk.sync(self.head_path)

    def drop_superseded(self, head: Head) -> None:
        """Under the lock: remove the segments before the first ones that the head names."""
        old = [
            log.path(segment)
            for log in self.logs
            for segment in log.segments()
            if segment < head[log.index].first_segment
        ]
        if old:
            self.acknowledge(head)  # The other slot still leads to them.
            for path in old:
                self.disk.remove(path)
            self.disk.sync_folder(self.folder)

    def read(self, start: Head, end: Head) -> Iterator[Event]:
        """The events of both logs, interleaved by time so that causes mostly come first."""
        own, received = (log.read(start[log.index], end[log.index]) for log in self.logs)
        if start[RECEIVED] == end[RECEIVED]:
            return own
        if start[OWN] == end[OWN]:
            return received
        from heapq import merge

        return merge(own, received, key=lambda event: event.header.time)

    def event_at(self, location: int) -> Event:
        log, segment, offset = place_of(location)
        return self.logs[log].event_at(segment, offset)

    def where(self, event: Event) -> tuple[str, int]:
        """The file and offset of an event that was read from this stream."""
        log, segment, offset = place_of(event.location)
        return self.logs[log].path(segment), offset

    def _create(self) -> None:
        self.disk.make_folder(self.folder)
        # Whoever made the folders above may have died before their names were durable.
        folder = self.folder
        for _ in range(_ANCESTORS):
            folder = os.path.dirname(folder)
            with suppress(PermissionError):
                self.disk.sync_folder(folder)
        self.acknowledge(EMPTY_HEAD)

    def _newest_slot(self) -> tuple[int, Head | None]:
        return _newest_of(read_file(self.head_path) or b"")


@lru_cache(maxsize=8)  # A write looks at the same head several times.
def _newest_of(slots: bytes) -> tuple[int, Head | None]:
    newest: tuple[int, Head | None] = (0, None)
    for offset in _SLOT_OFFSETS:
        slot = slots[offset : offset + _SLOT.size + 4]
        if len(slot) == _SLOT.size + 4 and slot == checksummed(slot[:-4]):
            sequence, *values = _SLOT.unpack_from(slot)
            head = Position(*values[:6]), Position(*values[6:])
            if newest[0] < sequence < _SEQUENCE_LIMIT and all(map(Position.is_possible, head)):
                newest = (sequence, head)
    return newest
