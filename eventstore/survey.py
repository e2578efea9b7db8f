"""Reads past damage: finds every fault in a stream's files, and every event that still verifies."""

import os
import re
from collections.abc import Iterable, Iterator

from blake3 import blake3

from beadlog.eventstore.errors import Damage
from beadlog.eventstore.event import (
    Event,
    content_fault,
    declared_lost,
    signature_fault,
)
from beadlog.eventstore.frames import PREFIX, BadFrame, decode_frames, payload_length, prefix_for
from beadlog.eventstore.redactions import Redactions
from beadlog.eventstore.segments import HEADER_BYTES, Log, Position, locate, place_of
from beadlog.eventstore.stream import Stream

# Every payload is an array of four that begins with the header's bytes.
_PAYLOAD_START = re.compile(rb"\x94[\xc4-\xc6]")


class LogSurvey:
    """One log. Past the acknowledged `end`, a fault is a torn tail and is not listed."""

    def __init__(self, log: Log, end: Position | None) -> None:
        self.log = log
        self.end = end
        self.events: list[Event] = []
        self.faults: list[Damage] = []
        self.unclean: set[str] = set()
        """Files with bytes that are no event."""
        self.after_gap: set[bytes] = set()
        self.before_gap: set[bytes] = set()
        """Events next to such bytes. One past the end counts as before a gap."""
        self.is_altered = False
        """Every frame is sound, yet they are not the ones that were acknowledged."""
        self._is_after_gap = False
        self._stream = os.path.basename(log.folder)
        self._read_segments()
        if end and not self.faults:
            self._check_digest(end)

    def _read_segments(self) -> None:
        log, end = self.log, self.end
        present = [n for n in log.segments() if end is None or n >= end.first_segment]
        expected, size = end.first_segment if end else min(present, default=1), None
        for segment in present:
            if segment > expected:
                self._missing(expected, segment - 1)
                size = None
            data = log.content(segment)
            self._check_header(segment, data, size, is_last=segment == present[-1])
            self._read_frames(segment, data, is_last=segment == present[-1])
            if end and segment == end.segment and len(data) < end.offset:
                self._cut_short(segment, len(data), end.offset)
            expected, size = segment + 1, len(data)
        if end and end.offset and expected <= end.segment:
            self._missing(expected, end.segment)

    def _check_header(self, segment: int, data: bytes, size: int | None, *, is_last: bool) -> None:
        try:
            recorded = self.log.check_header(segment, data[:HEADER_BYTES])
        except Damage as damage:
            self._gap(segment, 0, damage.problem, may_be_torn=is_last and len(data) < HEADER_BYTES)
            return
        if size is not None and recorded != size and self._is_acknowledged(segment, 0):
            self._cut_short(segment - 1, size, recorded)
        elif self.end is None and recorded and size is None and not self.faults:
            self._missing(segment - 1, segment - 1)

    def _read_frames(self, segment: int, data: bytes, *, is_last: bool) -> None:
        offset = min(HEADER_BYTES, _next_frame(data, 0))  # The header may have lost bytes.
        while offset < len(data):
            start = offset
            try:
                origin = locate(self.log.index, segment, start)
                for event, stop in decode_frames(memoryview(data)[start:], origin):
                    self._found(segment, offset, event)
                    offset = start + stop
            except BadFrame as bad:
                resume = _next_frame(data, offset + 1)
                problem = f"{bad.problem}; the bytes up to offset {resume} are affected"
                self._gap(segment, offset, problem, may_be_torn=is_last and bad.is_cut)
                for event in _reframed(
                    data[offset:resume], locate(self.log.index, segment, offset)
                ):
                    self._found(segment, offset, event)
                offset = resume

    def _found(self, segment: int, offset: int, event: Event) -> None:
        if fault := content_fault(event) or signature_fault(self._stream, event):
            self._gap(segment, offset, f"event {event.hash.hex()[:12]}: {fault}")
            return
        if self._is_after_gap:
            self.after_gap.add(event.hash)
        if not self._is_acknowledged(segment, offset):
            self.before_gap.add(event.hash)
        self._is_after_gap = False
        self.events.append(event)

    def _check_digest(self, end: Position) -> None:
        chain = Position().digest
        for event in self.events:
            if self._is_acknowledged(*place_of(event.location)[1:]):
                chain = blake3(chain + event.hash).digest()
        if chain != end.digest:
            self.is_altered = True
            problem = "the events up to here are not the ones that were acknowledged"
            self.faults.append(Damage(self.log.path(end.segment), end.offset, problem))
            self.unclean.update(map(self.log.path, self.log.segments()))

    def _missing(self, first: int, last: int) -> None:
        more = f", and so are the next {last - first}" if last > first else ""
        self._gap(first, 0, f"the file is missing{more}")

    def _cut_short(self, segment: int, size: int, expected: int) -> None:
        problem = f"the file has {size} bytes, but {expected} were acknowledged"
        self._gap(segment, min(size, expected), problem)

    def _gap(self, segment: int, offset: int, problem: str, *, may_be_torn: bool = False) -> None:
        path = self.log.path(segment)
        self.unclean.add(path)
        self.before_gap.update(event.hash for event in self.events[-1:])
        self._is_after_gap = True
        if self._is_acknowledged(segment, offset) and not (may_be_torn and self.end is None):
            self.faults.append(Damage(path, offset, problem))

    def _is_acknowledged(self, segment: int, offset: int) -> bool:
        return self.end is None or (segment, offset) < (self.end.segment, self.end.offset)


class Survey:
    """A whole stream. One that is not synced may have gaps in its chain, from compaction."""

    def __init__(self, files: Stream, *, is_synced: bool) -> None:
        self.head = head = files.acknowledged()
        self.logs = [LogSurvey(log, head[log.index] if head else None) for log in files.logs]
        self.events = {event.hash: event for log in self.logs for event in log.events}
        self.faults = [fault for log in self.logs for fault in log.faults]
        self.gaps = gaps(self.events) if is_synced else {}
        if not self.faults:
            declared = declared_losses(self.events.values())
            for needed, event in self.gaps.items():
                if needed not in declared:
                    self.faults.append(Damage(*files.where(event), _describe_gap(needed, event)))
        self.faults += _bookkeeping_faults(files, self)


def survey(files: Stream, *, is_synced: bool) -> Survey:
    """Needs no lock. It looks again if a compaction or a repair moved the files under it."""
    while True:
        before = _first_segments(files)
        try:
            found = Survey(files, is_synced=is_synced)
        except Damage:  # A file went between its listing and its reading.
            found = Survey(files, is_synced=is_synced)
        if not found.faults or before == _first_segments(files):
            return found


def gaps(events: dict[bytes, Event]) -> dict[bytes, Event]:
    """Each event that is named but absent, or erased without a redaction, and who shows that."""
    redacted = Redactions(events.values())
    found: dict[bytes, Event] = {}
    for event in events.values():
        for needed in (*event.causes, *event.header.basis):
            if needed not in events:
                found.setdefault(needed, event)
        if redacted.is_blank(event):
            found[event.hash] = event
    return found


def declared_losses(events: Iterable[Event]) -> set[bytes]:
    return {lost for event in events for lost in declared_lost(event)}


def _describe_gap(needed: bytes, event: Event) -> str:
    name = f"event {event.hash.hex()[:12]}"
    if needed == event.hash:
        return f"{name} lacks its text, and no redaction allows that"
    return f"{name} rests on event {needed.hex()[:12]}, which is missing"


def _bookkeeping_faults(files: Stream, found: Survey) -> Iterator[Damage]:
    if found.head is None:
        if any(log.segments() for log in files.logs):
            yield Damage(files.head_path, 0, "the head file is missing or unreadable")
        return
    for log in files.logs:
        for segment in log.segments():
            if segment < found.head[log.index].first_segment:
                yield Damage(log.path(segment), 0, "an interrupted rewrite left this old file")


def _first_segments(files: Stream) -> list[int]:
    return [end.first_segment for end in files.acknowledged() or ()]


def _next_frame(data: bytes, offset: int) -> int:
    for match in _PAYLOAD_START.finditer(data, offset + PREFIX.size):
        start = match.start() - PREFIX.size
        if payload_length(data[start : match.start()]):
            return start
    return len(data)


def _reframed(frame: bytes, location: int) -> list[Event]:
    """The event of a frame whose prefix alone is hurt, if one of its checksums still vouches."""
    payload = frame[PREFIX.size :]
    prefix = prefix_for(payload)
    if frame[4:8] != prefix[4:8] and frame[8:12] != prefix[8:12]:
        return []
    try:
        return [event for event, _ in decode_frames(prefix + payload, location)]
    except BadFrame:
        return []
