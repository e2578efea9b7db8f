"""Works out what a damaged stream should hold: what verifies, what copies add, what is lost."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from beadlog.eventstore.admission import Admission
from beadlog.eventstore.catalogue import Catalogue
from beadlog.eventstore.errors import BadEvents, Damage
from beadlog.eventstore.event import Event, declared_lost, digest
from beadlog.eventstore.folding import P, View, chunks
from beadlog.eventstore.follower import Progress
from beadlog.eventstore.ordering import causal_order
from beadlog.eventstore.scratch import scratch_view
from beadlog.eventstore.segments import OWN, RECEIVED, place_of
from beadlog.eventstore.shelf import picked
from beadlog.eventstore.snapshot import Snapshot
from beadlog.eventstore.spool import Spool
from beadlog.eventstore.store import Store
from beadlog.eventstore.stream import Stream
from beadlog.eventstore.survey import Gaps, LogSurvey, Survey
from beadlog.eventstore.writer import known_writer

Record = Callable[[set[bytes], int], Event]
"""Makes the event that records a loss, from the hashes that are known and the count."""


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


class Remains(Survey):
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

    def is_sound(self, index: int, wanted: list[int]) -> bool:
        """Whether a log has acknowledged the events with these numbers, and holds nothing else."""
        log = self.logs[index]
        stored = self.numbers_in(log)
        is_whole = log.end is not None and not log.unclean and len(stored) == log.end.count
        return is_whole and sorted(wanted) == list(stored)

    def path_of(self, event_hash: bytes) -> str:
        log, segment, _ = place_of(self._locations[self.events.numbers[event_hash]])
        return self.logs[log].log.path(segment)


class Plan(NamedTuple):
    found: Remains
    events: Catalogue
    logs: list[list[int]]
    """For each log, the numbers of its events in order."""
    dropped: Catalogue
    declared: set[bytes]
    """The losses that `events` record."""
    outcome: Salvage


def make_plan(
    store: Store[P], stream: str, files: Snapshot, copies: Sequence[Event], record: Record | None
) -> Plan:
    """Only a stream that is synced has a way to `record` its losses."""
    is_synced, progress = record is not None, store.surroundings.progress
    found = Remains(files, Spool(store.log_folder), progress, is_synced=is_synced)
    events = _survivors(found, is_synced=is_synced)
    salvaged, dropped = len(events), found.events.without(events)
    restored = _restore(store, stream, events, copies) if copies else 0
    own = _own_hashes(found, events, known_writer(store.log_folder))
    gaps, declared = gaps_in(events.listed() if is_synced else ())
    missing, lost_count = _losses(found, events, own, gaps, declared)
    if record and (gaps - declared or lost_count):
        events.add([record(gaps - declared, lost_count)])
    hashes = list(events)
    if is_synced:
        hashes = [hashes[position] for position in causal_order(events.listed())]
    logs = [[events.numbers[h] for h in hashes if (h in own) == is_own] for is_own in (True, False)]
    outcome = Salvage(found.faults, [], salvaged, restored, lost_count, missing)
    return Plan(found, events, logs, dropped, gaps | declared, outcome)


def gaps_in(events: Iterable[Event]) -> tuple[set[bytes], set[bytes]]:
    """What is absent or blank, and what repairs have recorded as lost."""
    gaps = Gaps(events)
    return set(gaps.found()), gaps.declared


def _survivors(found: Remains, *, is_synced: bool) -> Catalogue:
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


def _unvouched(found: Remains) -> set[bytes]:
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
    wanted = gaps_in(events.listed())[0]
    offered = Catalogue(spool, (e for e in copies if e.hash not in events or e.hash in wanted))
    with scratch_view(store.make_projection, [stream], lambda _, at: spool.event_at(at)) as view:
        _register(view, stream, events)
        # What is gone from here and from the copies must not keep out the rest.
        for lost in gaps_in(chain(events.listed(), offered.listed()))[0]:
            if lost not in offered:
                view.lost[stream].put(lost, b"")
        try:
            _admit(view, stream, Admission(view, stream, offered.listed(), progress), events)
        except BadEvents:
            for transaction in _runs(offered):
                with suppress(BadEvents):
                    _admit(view, stream, Admission(view, stream, transaction), events)
    restored = len(events) - survivors
    for needed in gaps_in(events.listed())[0] & wanted:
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


def _own_hashes(found: Remains, events: Catalogue, writer: bytes | None) -> set[bytes]:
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
    found: Remains, events: Catalogue, own: set[bytes], gaps: set[bytes], declared: set[bytes]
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
