"""Rebuilds a damaged stream from the events that verify, and from copies kept elsewhere.

Damaged files are copied aside, new segments are written after the old, and one write of the head
changes over. So a crash at any point leaves the old stream or the new one, and a rerun finishes.
"""

import os
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from blake3 import blake3
from msgspec.structs import replace

from beadlog.eventstore.admission import Admission
from beadlog.eventstore.catalogue import Catalogue
from beadlog.eventstore.disk import read_file
from beadlog.eventstore.errors import BadEvents, Damage, StorageFailure
from beadlog.eventstore.event import Event, Header, Lost, declared_lost, digest, encode, seal
from beadlog.eventstore.folding import P, View, chunks
from beadlog.eventstore.follower import Progress
from beadlog.eventstore.ordering import causal_order
from beadlog.eventstore.progress import reported
from beadlog.eventstore.scratch import scratch_view
from beadlog.eventstore.segments import OWN, RECEIVED, Log, Position, place_of
from beadlog.eventstore.shelf import picked
from beadlog.eventstore.spool import Spool
from beadlog.eventstore.store import Store
from beadlog.eventstore.stream import EMPTY_HEAD, Stream
from beadlog.eventstore.survey import Gaps, LogSurvey, Survey
from beadlog.eventstore.writer import WRITER_BYTES, known_writer


class Salvage(NamedTuple):
    faults: list[Damage]
    kept: list[str]
    """Where the damaged files are now."""
    salvaged: int
    restored: int
    lost_count: int
    """Acknowledged events that are gone, whether or not their hashes are known."""
    missing: list[bytes]
    """The hashes that are known."""


class _Remains(Survey):
    """A survey, with the events that it found. Their numbers are their places in `events.spool`."""

    def __init__(self, files: Stream, spool: Spool, progress: Progress, *, is_synced: bool) -> None:
        self.events = Catalogue(spool)
        self._locations = array("q")

        def take(event: Event) -> None:
            self._locations.append(event.location)
            self.events.add([event])
            step(1)

        with progress("Salvaging", sum(end.count for end in files.acknowledged() or ())) as step:
            super().__init__(files, is_synced=is_synced, take=take)

    def numbers_in(self, log: LogSurvey) -> range:
        split = bisect_left(self._locations, RECEIVED, key=lambda at: place_of(at)[0])
        return range(split) if log.log.index == OWN else range(split, len(self._locations))

    def events_in(self, log: LogSurvey) -> Iterator[Event]:
        numbers = self.numbers_in(log)
        return self.events.spool.between(numbers.start, numbers.stop)

    def path_of(self, event_hash: bytes) -> str:
        log, segment, _ = place_of(self._locations[self.events.numbers[event_hash]])
        return self.logs[log].log.path(segment)


def salvage(
    store: Store[P], stream: str, actor: str, copies: Sequence[Event] = (), *, is_synced: bool
) -> Salvage:
    """Repair one stream under the lock. `copies` are checked as a sync would check them."""
    store.before_write()
    with store.lock():
        try:
            return _salvage(store, stream, actor, copies, is_synced=is_synced)
        except OSError as error:
            raise StorageFailure("repair the log", error) from None
        finally:
            store.discard_checkpoint()


def _salvage(
    store: Store[P], stream: str, actor: str, copies: Sequence[Event], *, is_synced: bool
) -> Salvage:
    files, progress = store.streams[stream], store.surroundings.progress
    files.disk.settle(files.folder)
    found = _Remains(files, Spool(store.log_folder), progress, is_synced=is_synced)
    events = _survivors(found, is_synced=is_synced)
    salvaged, dropped = len(events), found.events.without(events)
    restored = _restore(store, stream, events, copies) if copies else 0
    own = _own_hashes(found, events, known_writer(store.log_folder))
    gaps, declared = _gaps(events.listed() if is_synced else ())
    missing, lost_count = _losses(found, events, own, gaps, declared)
    if is_synced and (gaps - declared or lost_count):
        loss = Lost(tuple(sorted(gaps - declared)), lost_count)
        events.add([_record(loss, actor, store, stream)])
    hashes = list(events)
    if is_synced:
        hashes = [hashes[position] for position in causal_order(events.listed())]
    logs = [[events.numbers[h] for h in hashes if (h in own) == is_own] for is_own in (True, False)]
    kept = _keep(files, found, dropped)
    _change_over(files, found, logs, progress)
    return Salvage(found.faults, kept, salvaged, restored, lost_count, missing)


def _gaps(events: Iterable[Event]) -> tuple[set[bytes], set[bytes]]:
    """What is absent or blank, and what repairs have recorded as lost."""
    gaps = Gaps(events)
    return set(gaps.found()), gaps.declared


def _survivors(found: _Remains, *, is_synced: bool) -> Catalogue:
    """The events of whole transactions. Compaction leaves parts of them, which stand."""
    unfit, own = _unvouched(found), found.logs[OWN]
    for members in _runs(found.events.without(unfit)):
        first, last = members[0], members[-1]
        lacks_start = first.header.continues_transaction and (
            is_synced or first.hash in own.after_gap
        )
        lacks_end = not last.header.ends_transaction and (is_synced or last.hash in own.before_gap)
        if lacks_start or lacks_end:
            unfit.update(event.hash for event in members)
    return found.events.without(unfit)


def _unvouched(found: _Remains) -> set[bytes]:
    """In a log that was edited, checksums and all, an event that nothing names may be forged."""
    suspects = {
        event.hash
        for log in found.logs
        if log.is_altered
        for event in found.events_in(log)
        if event.hash not in log.before_gap and not declared_lost(event)
    }
    if suspects:
        suspects.difference_update(end.last_hash for end in found.head or ())
        suspects.difference_update(cause for e in found.events.listed() for cause in e.causes)
    return suspects


def _runs(events: Catalogue) -> Iterator[Sequence[Event]]:
    """Transactions, or the unbroken pieces that are left of them."""
    numbers, ends = events.numbers, list[int]()
    successors: dict[int, int] = {}
    for event in events.listed():
        if event.header.ends_transaction:
            ends.append(numbers[event.hash])
        if event.header.previous in numbers:
            successors.setdefault(numbers[event.header.previous], numbers[event.hash])
    for end in ends:
        successors.pop(end, None)
    continuing = set(successors.values())
    for number in numbers.values():
        if number not in continuing:
            members = [number]
            while members[-1] in successors:
                members.append(successors[members[-1]])
            yield picked(events.spool, members)


def _restore(store: Store[P], stream: str, events: Catalogue, copies: Sequence[Event]) -> int:
    """Add and count the copies that are wanted and sound. A bundle may hold only a part."""
    spool, survivors, progress = events.spool, len(events), store.surroundings.progress
    # Of the rest, a copy can only bring back a text.
    wanted = _gaps(events.listed())[0]
    offered = Catalogue(spool, (e for e in copies if e.hash not in events or e.hash in wanted))
    with scratch_view(store.make_projection, [stream], lambda _, at: spool.event_at(at)) as view:
        _register(view, stream, events)
        # What is gone from here and from the copies must not keep out the rest.
        for lost in _gaps(chain(events.listed(), offered.listed()))[0]:
            if lost not in offered:
                view.lost[stream].put(lost, b"")
        try:
            _admit(view, stream, Admission(view, stream, offered.listed(), progress), events)
        except BadEvents:
            for transaction in _runs(offered):
                with suppress(BadEvents):
                    _admit(view, stream, Admission(view, stream, transaction), events)
    restored = len(events) - survivors
    for needed in _gaps(events.listed())[0] & wanted:
        if needed in events and needed in offered:
            event, text = events[needed], offered[needed].parts.text
            if digest(text) == event.header.text_digest:
                events.add([Event(needed, event.header, replace(event.parts, text=text))])
                restored += 1
    return restored


def _admit(view: View[P], stream: str, admission: Admission, events: Catalogue) -> None:
    """Add all that passes to the view and to `events`, or nothing."""
    taken, locations = Catalogue(events.spool), view.locations[stream]
    try:
        for chunk in admission.in_chunks():
            taken.add(chunk)
            for event in chunk:
                locations.put(event.hash, taken[event.hash].location)
            view.tables.relieve()
    except BadEvents:
        for event_hash in taken:
            locations.delete(event_hash)
        raise
    _register(view, stream, taken)
    events.numbers |= taken.numbers


def _register(view: View[P], stream: str, events: Catalogue) -> None:
    for chunk in chunks(events.listed()):
        view.register(stream, chunk, set())
        view.tables.relieve()


def _own_hashes(found: _Remains, events: Catalogue, writer: bytes | None) -> set[bytes]:
    """The own log's events, and if it is damaged, those of its writers that come back."""
    log, own, writers = found.logs[OWN], set(), {writer}
    for event in found.events_in(log):
        writers.add(event.header.writer)
        if event.hash in events:
            own.add(event.hash)
    if log.faults:
        own.update(h for h in events.without(found.events) if events[h].header.writer in writers)
    return own


def _losses(
    found: _Remains, events: Catalogue, own: set[bytes], gaps: set[bytes], declared: set[bytes]
) -> tuple[list[bytes], int]:
    """The hashes of what is missing, and how many events this damage cost."""
    named, count = set(gaps), 0
    for log, size in zip(found.logs, (len(own), len(events) - len(own)), strict=True):
        if log.faults:
            if not log.is_altered:
                named.update(e.hash for e in found.events_in(log) if e.hash not in events)
            if log.end and log.end.count:
                if log.end.last_hash not in events:
                    named.add(log.end.last_hash)
                count += max(0, log.end.count - size)
    return sorted(named), max(count, len(named - declared))


def _record(loss: Lost, actor: str, store: Store[P], stream: str) -> Event:
    outside, signer = store.surroundings, store.signers().get(stream)
    body, now, writer = encode(loss), outside.clock(), outside.random(WRITER_BYTES)
    header = Header(
        previous=b"",
        type=Lost.TYPE,
        must_understand=False,
        subject=Lost.SUBJECT,
        basis=(),
        seen=(),
        order=now,
        time=now,
        writer=writer,
        actor=actor,
        ends_transaction=True,
        body_digest=digest(body),
        text_digest=b"",
        key=signer.key if signer else b"",
    )
    record = seal(header, body, b"")
    return signer.signed(stream, record) if signer else record


def _keep(files: Stream, found: _Remains, dropped: Iterable[bytes]) -> list[str]:
    """Copy aside every file that holds anything which the new segments will not."""
    paths = found.logs[OWN].unclean | found.logs[RECEIVED].unclean
    paths.update(map(found.path_of, dropped))
    if found.head is None:
        paths.add(files.head_path)
    kept = []
    for path in sorted(paths):
        if (content := read_file(path)) is not None:
            name = f"{os.path.basename(path)}-{blake3(content).hexdigest(4)}.damaged"
            kept.append(os.path.join(files.damaged_folder, name))
            files.disk.make_folder(files.damaged_folder)
            files.disk.replace(kept[-1], content)
    if kept:
        files.disk.sync_folder(files.folder)
    return kept


def _change_over(
    files: Stream, found: _Remains, wanted: list[list[int]], progress: Progress
) -> None:
    """`wanted` has the numbers of the events for each log."""
    ends = list(found.head or EMPTY_HEAD)
    for old, numbers in zip(found.logs, wanted, strict=True):
        index, stored = old.log.index, found.numbers_in(old)
        is_sound = found.head and not old.unclean and len(stored) == ends[index].count
        if not (is_sound and sorted(numbers) == list(stored)):
            ends[index] = _write_anew(
                old.log, ends[index], picked(found.events.spool, numbers), progress
            )
    head = ends[OWN], ends[RECEIVED]
    if head != found.head:
        files.acknowledge(head)
    files.drop_superseded(head)


def _write_anew(log: Log, end: Position, events: Sequence[Event], progress: Progress) -> Position:
    if not events and not end.offset and not log.segments():
        return end
    # Until the head names it, the new segment does not follow on, and counts as a torn tail.
    first = max([end.segment, *log.segments()]) + 1
    start = Position(first, first)
    if not events:
        return start
    return log.append(start, reported(progress, "Writing", events, len(events)))
