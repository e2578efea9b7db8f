"""Reads past damage: finds every fault in a stream's files, and every event that still verifies."""

import os
import re
from collections.abc import Callable, Iterable, Iterator

from blake3 import blake3

from beadlog.eventstore.errors import Damage
from beadlog.eventstore.event import (
    Event,
    Redacted,
    content_fault,
    declared_lost,
    signature_fault,
)
from beadlog.eventstore.follower import Progress, no_progress
from beadlog.eventstore.frames import PREFIX, BadFrame, decode_frames, payload_length, prefix_for
from beadlog.eventstore.redactions import Redactions, text_key
from beadlog.eventstore.segments import HEADER_BYTES, Log, Position, locate, place_of
from beadlog.eventstore.stream import Stream

Witness = tuple[bytes, int]
"""The hash and the location of the event that shows a gap."""

# Every payload is an array of four that begins with the header's bytes.
_PAYLOAD_START = re.compile(rb"\x94[\xc4-\xc6]")


class LogSurvey:
    """One log. Past the acknowledged `end`, a fault is a torn tail and is not listed."""

    def __init__(self, log: Log, end: Position | None, take: Callable[[Event], None]) -> None:
        """`take` is given each event that verifies."""
        self.log = log
        self.end = end
        self.faults: list[Damage] = []
        self.unclean: set[str] = set()
        """Files with bytes that are no event."""
        self.after_gap: set[bytes] = set()
        self.before_gap: set[bytes] = set()
        """Events next to such bytes. One past the end counts as before a gap."""
        self.is_altered = False
        """Every frame is sound, yet they are not the ones that were acknowledged."""
        self._take = take
        self._last_hash = b""
        self._chain = Position().digest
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
        if self._is_acknowledged(segment, offset):
            self._chain = blake3(self._chain + event.hash).digest()
        else:
            self.before_gap.add(event.hash)
        self._is_after_gap, self._last_hash = False, event.hash
        self._take(event)

    def _check_digest(self, end: Position) -> None:
        if self._chain != end.digest:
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
        if self._last_hash:
            self.before_gap.add(self._last_hash)
        self._is_after_gap = True
        if self._is_acknowledged(segment, offset) and not (may_be_torn and self.end is None):
            self.faults.append(Damage(path, offset, problem))

    def _is_acknowledged(self, segment: int, offset: int) -> bool:
        return self.end is None or (segment, offset) < (self.end.segment, self.end.offset)


class Gaps:
    """Finds what is named but absent, or erased without a redaction. It keeps only hashes."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.declared: set[bytes] = set()
        """The losses that repairs have recorded."""
        self._present: set[bytes] = set()
        self._needed: dict[bytes, Witness] = {}
        self._erased: dict[bytes, Witness] = {}
        self._redacted: set[bytes] = set()
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        self._present.add(event.hash)
        self._needed.pop(event.hash, None)
        for needed in (*event.causes, *event.header.basis):
            if needed not in self._present:
                self._needed.setdefault(needed, (event.hash, event.location))
        if event.is_erased:
            self._erased[text_key(event)] = event.hash, event.location
        if event.header.type == Redacted.TYPE:
            self._redacted |= Redactions([event]).keys
        self.declared.update(declared_lost(event))

    def found(self) -> dict[bytes, Witness]:
        blank = (each for key, each in self._erased.items() if key not in self._redacted)
        return self._needed | {each[0]: each for each in blank}


class Survey:
    """A whole stream. One that is not synced may have gaps in its chain, from compaction."""

    def __init__(
        self, files: Stream, *, is_synced: bool, take: Callable[[Event], None] = lambda event: None
    ) -> None:
        """It keeps no event: `take` is given each one that verifies."""
        chain = Gaps()

        def note(event: Event) -> None:
            if is_synced:
                chain.add(event)
            take(event)

        self.head = head = files.acknowledged()
        self.logs = [LogSurvey(log, head[log.index] if head else None, note) for log in files.logs]
        self.faults = [fault for log in self.logs for fault in log.faults]
        self.gaps = chain.found()
        for needed, (witness, location) in () if self.faults else self.gaps.items():
            if needed not in chain.declared:
                log, segment, offset = place_of(location)
                path = files.logs[log].path(segment)
                self.faults.append(Damage(path, offset, _describe_gap(needed, witness)))
        self.faults += _bookkeeping_faults(files, self)


def survey(files: Stream, *, is_synced: bool, progress: Progress = no_progress) -> Survey:
    """Needs no lock. It looks again if a compaction or a repair moved the files under it."""

    def look() -> Survey:
        with progress("Reading", sum(end.count for end in files.acknowledged() or ())) as step:
            return Survey(files, is_synced=is_synced, take=lambda event: step(1))

    while True:
        before = _first_segments(files)
        try:
            found = look()
        except Damage:  # A file went between its listing and its reading.
            found = look()
        if not found.faults or before == _first_segments(files):
            return found


def _describe_gap(needed: bytes, witness: bytes) -> str:
    name = f"event {witness.hex()[:12]}"
    if needed == witness:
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
