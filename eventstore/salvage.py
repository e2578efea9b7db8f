"""Rebuilds a damaged stream from the events that verify, and from copies kept elsewhere.

Damaged files are copied aside, new segments are written after the old, and one write of the head
changes over. So a crash at any point leaves the old stream or the new one, and a rerun finishes.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from blake3 import blake3
from msgspec.structs import replace

from beadlog.eventstore.admission import admit
from beadlog.eventstore.causality import causes_first
from beadlog.eventstore.disk import read_file
from beadlog.eventstore.errors import BadEvents, Damage, StorageFailure
from beadlog.eventstore.event import Event, Header, Lost, declared_lost, digest, encode, seal
from beadlog.eventstore.folding import P, View
from beadlog.eventstore.segments import OWN, RECEIVED, Log, Position, place_of
from beadlog.eventstore.store import Store
from beadlog.eventstore.stream import EMPTY_HEAD, Stream
from beadlog.eventstore.survey import Gaps, LogSurvey, Survey
from beadlog.eventstore.tables import Tables
from beadlog.eventstore.writer import WRITER_BYTES, known_writer

Events = dict[bytes, Event]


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
    """A survey, with the events that it found."""

    def __init__(self, files: Stream, *, is_synced: bool) -> None:
        self._found: list[Event] = []
        super().__init__(files, is_synced=is_synced, take=self._found.append)
        self.events = {event.hash: event for event in self._found}

    def events_in(self, log: LogSurvey) -> list[Event]:
        return [event for event in self._found if place_of(event.location)[0] == log.log.index]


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
    files = store.streams[stream]
    files.disk.settle(files.folder)
    found = _Remains(files, is_synced=is_synced)
    survivors = _survivors(found, is_synced=is_synced)
    restored = _admitted(store, stream, survivors, copies)
    events = survivors | restored
    own = _own_hashes(found, events, known_writer(store.log_folder))
    missing, lost_count = _losses(found, events, own, is_synced=is_synced)
    if is_synced:
        undeclared = _gaps(events) - Gaps(events.values()).declared
        if undeclared or lost_count:
            loss = Lost(tuple(sorted(undeclared)), lost_count)
            record = _record(loss, actor, store, stream)
            events[record.hash] = record
    ordered = causes_first(events.values()) if is_synced else list(events.values())
    logs = [e for e in ordered if e.hash in own], [e for e in ordered if e.hash not in own]
    kept = _keep(files, found, survivors)
    _change_over(files, found, logs)
    return Salvage(found.faults, kept, len(survivors), len(restored), lost_count, missing)


def _gaps(events: Events) -> set[bytes]:
    return set(Gaps(events.values()).found())


def _survivors(found: _Remains, *, is_synced: bool) -> Events:
    """The events of whole transactions. Compaction leaves parts of them, which stand."""
    suspects = _unvouched(found)
    own = found.logs[OWN]
    survivors: Events = {}
    for members in _runs({h: e for h, e in found.events.items() if h not in suspects}):
        first, last = members[0], members[-1]
        lacks_start = first.header.continues_transaction and (
            is_synced or first.hash in own.after_gap
        )
        lacks_end = not last.header.ends_transaction and (is_synced or last.hash in own.before_gap)
        if not (lacks_start or lacks_end):
            survivors.update((event.hash, event) for event in members)
    return survivors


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
        suspects -= {end.last_hash for end in found.head or ()}
        suspects -= {cause for event in found.events.values() for cause in event.causes}
    return suspects


def _runs(events: Events) -> Iterator[list[Event]]:
    """Transactions, or the unbroken pieces that are left of them."""
    successors: Events = {}
    for event in events.values():
        previous = events.get(event.header.previous)
        if previous and not previous.header.ends_transaction:
            successors.setdefault(previous.hash, event)
    continuing = {event.hash for event in successors.values()}
    for event in events.values():
        if event.hash not in continuing:
            members = [event]
            while members[-1].hash in successors:
                members.append(successors[members[-1].hash])
            yield members


def _admitted(store: Store[P], stream: str, survivors: Events, copies: Sequence[Event]) -> Events:
    """The copies that are wanted and sound. A bundle may hold only a part of the history."""
    if not copies:
        return {}
    offered = {event.hash: event for event in copies}
    view = View(Tables(), store.make_projection, [stream])

    def take(events: Iterable[Event]) -> Events:
        taken = {event.hash: event for event in events}
        view.in_memory |= taken
        view.register(stream, taken.values(), set())
        return taken

    take(survivors.values())
    # What is gone from here and from the copies must not keep out the rest.
    for lost in _gaps(offered | survivors) - offered.keys():
        view.lost[stream].put(lost, b"")
    admitted: Events = {}
    try:
        admitted = take(admit(view, stream, copies))
    except BadEvents:
        for transaction in _runs(offered):
            with suppress(BadEvents):
                admitted |= take(admit(view, stream, transaction))
    for needed in _gaps(survivors | admitted) & survivors.keys() & offered.keys():
        text = offered[needed].parts.text
        if digest(text) == (event := survivors[needed]).header.text_digest:
            admitted[needed] = Event(needed, event.header, replace(event.parts, text=text))
    return admitted


def _own_hashes(found: _Remains, events: Events, writer: bytes | None) -> set[bytes]:
    """The own log's events, and if it is damaged, those of its writers that come back."""
    log = found.logs[OWN]
    own = {event.hash for event in found.events_in(log)}
    if log.faults:
        writers = {event.header.writer for event in found.events_in(log)} | {writer}
        own |= {h for h in events.keys() - found.events if events[h].header.writer in writers}
    return own & events.keys()


def _losses(
    found: _Remains, events: Events, own: set[bytes], *, is_synced: bool
) -> tuple[list[bytes], int]:
    """The hashes of what is missing, and how many events this damage cost."""
    dropped = found.events.keys() - events.keys()
    sizes = len(own), len(events) - len(own)
    named, count = _gaps(events) if is_synced else set(), 0
    for log, size in zip(found.logs, sizes, strict=True):
        if log.faults:
            named |= dropped & {event.hash for event in found.events_in(log) if not log.is_altered}
            if log.end and log.end.count:
                named |= {log.end.last_hash} - events.keys()
                count += max(0, log.end.count - size)
    return sorted(named), max(count, len(named - Gaps(events.values()).declared))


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


def _keep(files: Stream, found: _Remains, survivors: Events) -> list[str]:
    """Copy aside every file that holds anything which the new segments will not."""
    paths = found.logs[OWN].unclean | found.logs[RECEIVED].unclean
    paths |= {files.where(e)[0] for e in found.events.values() if e.hash not in survivors}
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


def _change_over(files: Stream, found: _Remains, wanted: tuple[list[Event], list[Event]]) -> None:
    ends = list(found.head or EMPTY_HEAD)
    for old, events in zip(found.logs, wanted, strict=True):
        index = old.log.index
        kept = found.events_in(old)
        stored = {event.hash: event.parts for event in kept}
        is_sound = found.head and not old.unclean and len(kept) == ends[index].count
        if not (is_sound and stored == {event.hash: event.parts for event in events}):
            ends[index] = _write_anew(old.log, ends[index], events)
    head = ends[OWN], ends[RECEIVED]
    if head != found.head:
        files.acknowledge(head)
    files.drop_superseded(head)


def _write_anew(log: Log, end: Position, events: list[Event]) -> Position:
    if not events and not end.offset and not log.segments():
        return end
    # Until the head names it, the new segment does not follow on, and counts as a torn tail.
    first = max([end.segment, *log.segments()]) + 1
    return log.append(Position(first, first), events) if events else Position(first, first)
