"""Checks every byte of a store, and its checkpoint against a fresh replay."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import zip_longest
from typing import Generic

from blake3 import blake3
from msgspec import Struct

from beadlog.eventstore.admission import link_fault
from beadlog.eventstore.errors import Damage
from beadlog.eventstore.event import Event, content_fault, encode, redaction_target
from beadlog.eventstore.folding import P, View, replay
from beadlog.eventstore.store import Store
from beadlog.eventstore.stream import Head, Stream
from beadlog.eventstore.tables import Table


class Problem(Struct, omit_defaults=True):
    stream: str
    message: str
    file: str = ""
    offset: int | None = None
    event: str = ""


class Verification(Struct, Generic[P]):
    events: dict[str, list[Event]]
    """Each stream's events, as far as they could be read."""
    problems: list[Problem]
    notes: list[str]
    """Harmless things that an auditor may want to know."""
    view: View[P]
    """A replay of the synced streams alone."""
    state_digest: str


def verify(store: Store[P], unsynced: Iterable[str] = ()) -> Verification[P]:
    """Streams named in `unsynced` may have gaps from compaction, and are not in the digest."""
    local = set(unsynced)
    problems: list[Problem] = []
    notes: list[str] = []

    def check(view: View[P] | None) -> Verification[P]:
        problems.clear()
        notes.clear()
        events = {}
        for name, files in store.streams.items():
            head = store.follower.heads[name] if view else None
            events[name] = _read_stream(name, files, head, problems, notes)
            is_whole = name not in local and not any(p.stream == name for p in problems)
            problems.extend(check_events(name, events[name], files.where, is_whole=is_whole))
            notes.extend(forks(name, events[name]) if name not in local else ())
        shared = {name: [] if name in local else each for name, each in events.items()}
        synced = replay(store.make_projection, shared)
        digest = state_digest(synced)
        if view and not problems:
            whole = synced if shared == events else replay(store.make_projection, events)
            if table := first_difference(view, whole):
                message = f"the cache differs from a replay of the log, in its table {table!r}"
                problems.append(Problem(next(iter(events)), message))
        return Verification(events, problems, notes, synced, digest)

    try:
        return store.read(check)
    except Damage:
        return check(None)


def check_events(
    stream: str,
    events: list[Event],
    where: Callable[[Event], tuple[str, int]],
    *,
    is_whole: bool = True,
) -> list[Problem]:
    """Faults of content, and, in what should be a whole history, of the chain."""
    headers = {event.hash: event.header for event in events}
    redacted = {(redaction_target(event), event.header.subject) for event in events}
    problems = []
    for event in events:
        fault = content_fault(event)
        if not fault and is_whole:
            try:
                fault = link_fault(event, headers.get)
            except KeyError as missing:
                fault = f"it rests on event {missing.args[0].hex()}, which is missing"
            if event.is_erased and (event.hash, event.header.subject) not in redacted:
                fault = "its text is gone, and no redaction allows that"
        if fault:
            name = event.hash.hex()
            problems.append(Problem(stream, f"event {name[:12]}: {fault}", *where(event), name))
    return problems


def forks(stream: str, events: list[Event]) -> list[str]:
    links = Counter((event.header.writer, event.header.previous) for event in events)
    writers = sorted({writer for (writer, _), count in links.items() if count > 1})
    return [
        f"{stream}: the chain of writer {writer.hex()[:8]} forks, as when a clone is copied or "
        "restored; both branches count"
        for writer in writers
    ]


def state_digest(view: View[P]) -> str:
    """Equal wherever the same events were folded by the same version."""
    hasher = blake3(encode(view.projection.version))
    for name, table in sorted(_state_tables(view).items()):
        rows = table.changed
        hasher.update(encode((name, sorted(row for row in rows.items() if row[1] is not None))))
    return hasher.hexdigest()


def first_difference(view: View[P], other: View[P]) -> str | None:
    """The name of a table in which two views differ."""
    for name, table in view.tables.by_name.items():
        pairs = zip_longest(table.scan(), other.tables.by_name[name].scan())
        if any(ours != theirs for ours, theirs in pairs):
            return name
    return None


def _state_tables(view: View[P]) -> Mapping[str, Table[object]]:
    places = {table.name for table in view.locations.values()}
    return {name: table for name, table in view.tables.by_name.items() if name not in places}


def _read_stream(
    name: str, files: Stream, head: Head | None, problems: list[Problem], notes: list[str]
) -> list[Event]:
    acknowledged = files.acknowledged()
    if acknowledged is None and any(log.segments() for log in files.logs):
        message = "the head file is missing or unreadable, so a cut at the end would go unseen"
        problems.append(Problem(name, message, files.head_path, 0))
    if os.path.isdir(files.torn_folder) and os.listdir(files.torn_folder):
        notes.append(f"{name}: writes that were never acknowledged are in {files.torn_folder}")
    events: list[Event] = []
    for log in files.logs:
        try:
            ends = head or acknowledged or files.whole_transactions(None)
            end = ends[log.index]
            events.extend(log.read(end.rewound(), end))
        except Damage as damage:
            problem = Problem(name, damage.problem, damage.path, damage.offset)
            if problem not in problems:
                problems.append(problem)
    return events
