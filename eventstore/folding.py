"""Feeds events to a projection, subject by subject, and remembers where each event is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Generic, TypeVar

from beadlog.eventstore.causality import ancestry, fold_order, past
from beadlog.eventstore.checkpoint import CheckpointBroken
from beadlog.eventstore.event import Event, Lost, Redacted, declared_lost
from beadlog.eventstore.projection import Fact, Projection, Subject
from beadlog.eventstore.redactions import Redactions, text_key
from beadlog.eventstore.segments import OWN, place_of
from beadlog.eventstore.tables import Tables

P = TypeVar("P", bound=Projection)
T = TypeVar("T")
Read = Callable[[Event], Fact | None]

CHUNK_EVENTS = 4_000
_CHUNK_BYTES = 16 * 1024 * 1024


def chunks(events: Iterable[Event]) -> Iterator[list[Event]]:
    """As many events at a time as are worth holding in memory."""
    chunk: list[Event] = []
    size = 0
    for event in events:
        chunk.append(event)
        size += len(event.parts.text)
        if len(chunk) >= CHUNK_EVENTS or size >= _CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


class View(Generic[P]):
    """A projection, with the events that it was folded from."""

    def __init__(
        self,
        tables: Tables,
        make_projection: Callable[[Tables], P],
        streams: Iterable[str],
        event_at: Callable[[str, int], Event] | None = None,
    ) -> None:
        self.tables = tables
        self.projection = make_projection(tables)
        self.locations = {name: tables.table(f"{name} locations", int) for name in streams}
        self.tips = {name: tables.table(f"{name} tips", bytes) for name in streams}
        """The events that no other names as a cause."""
        self.redactions = {name: tables.table(f"{name} redactions", bytes) for name in streams}
        """Keyed by each redacted event's hash, then the subject of its redaction."""
        self.lost = {name: tables.table(f"{name} lost", bytes) for name in streams}
        """Events that a repair gave up on. One that turns up later has successors, so is no tip."""
        self.in_memory: dict[bytes, Event] = {}
        """Events to find without a log: those of a replay, or of a transaction under way."""
        self.passed_over: Counter[str] = Counter()
        self._event_at = event_at

    def read(self, query: Callable[[View[P]], T]) -> T:
        """As `Store.read`, so that a replay can stand in for a store."""
        return query(self)

    def has(self, stream: str, event_hash: bytes) -> bool:
        return self.locations[stream].get(event_hash) is not None

    def is_own(self, stream: str, event_hash: bytes) -> bool:
        """Whether the event was written on this clone."""
        location = self.locations[stream].get(event_hash)
        return event_hash in self.in_memory if location is None else place_of(location)[0] == OWN

    def event(self, stream: str, event_hash: bytes) -> Event | None:
        if event_hash in self.in_memory:
            return self.in_memory[event_hash]
        location = self.locations[stream].get(event_hash)
        if location is None or self._event_at is None:
            return None
        event = self._event_at(stream, location)
        if event.hash != event_hash:
            raise CheckpointBroken("an event is not where the checkpoint says")
        return event

    def history(self, stream: str, subject: bytes, arrived: Sequence[Event] = ()) -> list[Event]:
        """A subject's events in fold order, with any that are not folded yet. Reads only those."""
        state = self.projection.load(stream, subject)
        return self._history(stream, state, arrived)

    def is_redacted(self, stream: str, event: Event) -> bool:
        return self.redactions[stream].get(text_key(event)) is not None

    def facts(self, history: Sequence[Event]) -> list[Fact]:
        """What the fold makes of events: redacted text is gone, unknown events are left out."""
        redacted = Redactions(history)
        read = self.projection.vocabulary.read
        facts = (read(e, is_redacted=e in redacted) for e in history)
        return [fact for fact in facts if fact is not None]

    def absorb(
        self,
        stream: str,
        events: Iterable[Event],
        step: Callable[[int], None] = lambda done: None,
        *,
        may_spill: bool = True,
    ) -> int:
        """Register and fold any number of logged events, and say how many there were."""
        awaited: set[bytes] = set()
        count = 0
        for chunk in chunks(events):
            if count and may_spill:
                self.tables.relieve()
            self.register(stream, chunk, awaited)
            self.fold(stream, chunk)
            self.projection.settle()
            count += len(chunk)
            step(len(chunk))
        return count

    def fold(
        self, stream: str, events: Iterable[Event], read: Read | None = None
    ) -> dict[bytes, Subject | None]:
        """Fold new events in, given in any order. Returns their subjects' former states.

        `read` is for a caller that has decoded them already.
        """
        by_subject: dict[bytes, list[Event]] = {}
        for event in events:
            by_subject.setdefault(event.header.subject, []).append(event)
        projection = self.projection
        former: dict[bytes, Subject | None] = {}
        for subject, arrived in by_subject.items():
            if len(arrived) > 1:
                arrived.sort(key=fold_order)
            state = former[subject] = projection.load(stream, subject)
            self.fold_onto(stream, state, arrived, read or projection.vocabulary.read)
        return former

    def fold_onto(
        self, stream: str, state: Subject | None, arrived: list[Event], read: Read
    ) -> None:
        """Make a subject what some of its events, in fold order, make of `state`."""
        subject = arrived[0].header.subject
        folded = self._extend(stream, subject, state, arrived, read)
        self.projection.save(
            stream, subject, folded or self._merge(stream, subject, state, arrived)
        )

    def register(self, stream: str, events: Iterable[Event], awaited: set[bytes]) -> None:
        """Note where logged events are. `awaited` carries causes named before they were met."""
        locations, tips = self.locations[stream], self.tips[stream]
        fresh: set[bytes] = set()
        for event in events:
            locations.put(event.hash, event.location)
            for cause in event.causes:
                if cause in fresh:
                    fresh.remove(cause)
                elif tips.get(cause) is not None:
                    tips.delete(cause)
                else:
                    awaited.add(cause)
            if event.hash in awaited:
                awaited.remove(event.hash)
            else:
                fresh.add(event.hash)
            if event.header.type == Redacted.TYPE:
                for key in Redactions([event]).keys:
                    self.redactions[stream].put(key, b"")
            elif event.header.type == Lost.TYPE:
                for lost in declared_lost(event):
                    self.lost[stream].put(lost, b"")
                    tips.delete(lost)
        for event_hash in fresh:
            if self.lost[stream].get(event_hash) is None:
                tips.put(event_hash, b"")

    def forget(self, stream: str, subjects: Iterable[bytes]) -> None:
        """After a compaction: drop these subjects, and all that is known of where events are."""
        for subject in subjects:
            self.projection.save(stream, subject, None)
        for table in (self.locations[stream], self.tips[stream], self.redactions[stream]):
            for key in list(table.keys()):
                table.delete(key)

    def _extend(
        self, stream: str, subject: bytes, state: Subject | None, arrived: list[Event], read: Read
    ) -> Subject | None:
        """The usual case, in which each event saw all before it; otherwise None."""
        heads, order = (state.heads, state.order) if state else ((), None)
        facts = []
        for event in arrived:
            header = event.header
            if header.basis != heads or (order is not None and header.order <= order):
                return None
            fact = read(event)
            if fact is None or header.type == Redacted.TYPE:
                return None
            facts.append(fact)
            heads, order = (event.hash,), header.order
        folded = self.projection.extend(stream, subject, state, facts)
        folded.heads, folded.order = heads, arrived[-1].header.order
        return folded

    def _merge(
        self, stream: str, subject: bytes, state: Subject | None, arrived: list[Event]
    ) -> Subject:
        history = self._history(stream, state, arrived)
        facts = self.facts(history)
        folded = self.projection.merge(stream, subject, facts, ancestry(history))
        covered = {earlier for event in history for earlier in event.header.basis}
        folded.heads = tuple(sorted(e.hash for e in history if e.hash not in covered))
        folded.order = history[-1].header.order
        understood = {fact.hash for fact in facts}
        folded.is_read_only = any(
            event.header.must_understand and event.hash not in understood for event in history
        )
        self.passed_over.update(e.header.type for e in arrived if e.hash not in understood)
        return folded

    def _history(self, stream: str, state: Subject | None, arrived: Sequence[Event]) -> list[Event]:
        known = past(
            state.heads if state else (),
            lambda event_hash: self.event(stream, event_hash),
            lambda event: event.header.basis,
        )
        known.update((event.hash, event) for event in arrived)
        return sorted(known.values(), key=fold_order)


def replay(
    make_projection: Callable[[Tables], P], events: Mapping[str, Iterable[Event]]
) -> View[P]:
    """Fold each stream's events with no checkpoint and no files: the auditor's view."""
    view = View(Tables(), make_projection, list(events))
    for stream, given in events.items():
        distinct = {event.hash: event for event in given}
        view.in_memory |= distinct
        view.register(stream, distinct.values(), set())
        view.fold(stream, distinct.values())
    view.projection.settle()
    return view
