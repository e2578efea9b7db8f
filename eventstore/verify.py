"""Checks every byte of a store, and its checkpoint against a fresh replay."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack
from typing import Any, Generic

from blake3 import blake3
from msgspec import Struct

from beadlog.eventstore.admission import link_fault
from beadlog.eventstore.errors import Damage
from beadlog.eventstore.event import (
    Event,
    Lost,
    content_fault,
    declared_lost,
    encode,
    signature_fault,
)
from beadlog.eventstore.folding import P, View, replay
from beadlog.eventstore.redactions import Redactions
from beadlog.eventstore.store import Store
from beadlog.eventstore.stream import EMPTY_HEAD, Head, Stream
from beadlog.eventstore.tables import Table, Tables

Where = Callable[[Event], tuple[str, int | None]]
_DIGESTED_ROWS = 4096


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
    """A replay of the events."""
    state_digest: str
    """Of the replay before any unsynced stream was added to it."""


def verify(store: Store[P], unsynced: Collection[str] = ()) -> Verification[P]:
    """Streams named in `unsynced` may have gaps from compaction, and are not in the digest."""

    def check(cached: View[P] | None) -> Verification[P]:
        with ExitStack() as workers:
            return check_beside(workers, cached)

    def check_beside(workers: ExitStack, cached: View[P] | None) -> Verification[P]:
        problems: list[Problem] = []
        uncleared = {}
        notes: list[str] = []
        events = {}
        for name, files in store.streams.items():
            head = store.follower.heads[name] if cached else None
            events[name], damage = _read_stream(name, files, head)
            uncleared[name] = _hand_out_signatures(name, events[name], workers)
            is_whole = name not in unsynced and not damage
            problems += damage + _chain_problems(name, events[name], files.where, is_whole=is_whole)
            notes += _leftovers(name, files)
        result = _replayed(store.make_projection, events, unsynced, problems, notes)
        if cached and not problems and (table := first_difference(cached, result.view)):
            message = f"the cache differs from a replay of the log, in its table {table!r}"
            problems.append(Problem(next(iter(events)), message, path))
        for name, files in store.streams.items():
            problems += _signature_problems(name, uncleared[name](), files.where)
        return result

    checkpoint = store.follower.checkpoint
    if checkpoint is None or not os.path.exists(path := checkpoint.path):
        return check(None)
    try:
        return store.read(check)
    except Damage:
        return check(None)


def verify_events(
    make_projection: Callable[[Tables], P], events: Mapping[str, Iterable[Event]], source: str
) -> Verification[P]:
    """The same checks on whole histories that are in no store, such as a bundle's."""
    distinct = {name: list({e.hash: e for e in given}.values()) for name, given in events.items()}
    problems = [
        problem
        for name, given in distinct.items()
        for problem in check_events(name, given, lambda event: (source, None))
    ]
    return _replayed(make_projection, distinct, (), problems, [])


def check_events(
    stream: str, events: list[Event], where: Where, *, is_whole: bool = True
) -> list[Problem]:
    """Faults of content and signature, and, in what should be a whole history, of the chain."""
    chain = _chain_problems(stream, events, where, is_whole=is_whole)
    return chain + _signature_problems(stream, events, where)


def _hand_out_signatures(
    stream: str, events: list[Event], workers: ExitStack
) -> Callable[[], list[Event]]:
    """Gives a function that lists the events whose signatures are left to check here."""
    concerned = [event for event in events if event.header.key or event.parts.signature]
    if not concerned:
        return list
    from beadlog.eventstore.signature_workers import checking

    ends = [event for event in concerned if event.must_be_signed]
    uncleared = workers.enter_context(checking(stream, ends))
    return lambda: uncleared() + [event for event in concerned if not event.must_be_signed]


def _signature_problems(stream: str, events: list[Event], where: Where) -> list[Problem]:
    faults = ((event, signature_fault(stream, event)) for event in events)
    return [_problem(stream, event, fault, where) for event, fault in faults if fault]


def _problem(stream: str, event: Event, fault: str, where: Where) -> Problem:
    name = event.hash.hex()
    return Problem(stream, f"event {name[:12]}: {fault}", *where(event), name)


def _chain_problems(
    stream: str, events: list[Event], where: Where, *, is_whole: bool
) -> list[Problem]:
    find = {event.hash: event.header for event in events}.get
    continued = {event.header.previous for event in events}
    redacted = Redactions(events)
    repairs = (event for event in events if event.header.type == Lost.TYPE)
    lost = {each: repair.header.actor for repair in repairs for each in declared_lost(repair)}
    problems = []
    for event in events:
        fault, header = content_fault(event), event.header
        if not fault and is_whole:
            try:
                fault = link_fault(event, find)
            except KeyError as missing:
                fault = f"it rests on event {missing.args[0].hex()}, which is missing"
                if actor := lost.get(missing.args[0]):
                    fault += f" (recorded as lost by {actor})"
            if not header.ends_transaction and event.hash not in continued:
                fault = "the rest of its transaction is missing"
            elif redacted.is_blank(event):
                fault = "its text is gone, and no redaction allows that"
        if fault:
            problems.append(_problem(stream, event, fault, where))
    return problems


def state_digest(view: View[P]) -> str:
    """Of a replay. Equal wherever the same events were folded by the same version."""
    hasher = blake3(encode(view.projection.version))
    places = {table.name for table in view.locations.values()}
    for name, table in sorted(view.tables.by_name.items()):
        keys = [] if name in places else _sorted_keys(table)
        for start in range(0, len(keys), _DIGESTED_ROWS):
            some = keys[start : start + _DIGESTED_ROWS]
            hasher.update(encode((name, some, [*map(table.changed.get, some)])))
    return hasher.hexdigest()


def first_difference(view: View[P], replayed: View[P]) -> str | None:
    """The name of a table in which a view differs from a replay."""
    for name, table in replayed.tables.by_name.items():
        # Keys are distinct, so as many equal rows are the same rows, and nothing need be sorted.
        rows, unmatched = table.changed, sum(value is not None for value in table.changed.values())
        for key, value in view.tables.by_name[name].scan():
            if rows.get(key) != value:
                return name
            unmatched -= 1
        if unmatched:
            return name
    return None


def advance(view: View[P], stream: str, events: list[Event]) -> None:
    """Add events to a replay."""
    view.in_memory.update((event.hash, event) for event in events)
    view.register(stream, events, set())
    view.fold(stream, events)
    view.projection.settle()


def _sorted_keys(table: Table[Any]) -> list[bytes]:
    return sorted([key for key, value in table.changed.items() if value is not None])


def _replayed(
    make_projection: Callable[[Tables], P],
    events: dict[str, list[Event]],
    unsynced: Collection[str],
    problems: list[Problem],
    notes: list[str],
) -> Verification[P]:
    view = replay(make_projection, {n: () if n in unsynced else e for n, e in events.items()})
    digest = state_digest(view)
    for name, given in events.items():
        if name in unsynced:
            advance(view, name, given)
        else:
            notes += _forks(name, given)
        redacted = Redactions(given)
        unerased = {event.hash for event in given if event in redacted and any(event.parts.text)}
        notes += (
            f"{name}: event {target.hex()[:12]} is redacted, but its text is still stored; "
            f"`bd redact {target.hex()[:12]}` erases it"
            for target in sorted(unerased)
        )
    if unknown := view.passed_over:
        notes.append(
            f"{unknown.total()} event(s) are of a kind that this version cannot apply "
            f"({', '.join(sorted(unknown)[:5])}); their bytes and links were checked"
        )
    return Verification(events, problems, notes, view, digest)


def _forks(stream: str, events: list[Event]) -> list[str]:
    followed: set[bytes] = set()
    writers = set()
    for event in events:
        link = event.header.previous or event.header.writer
        if link in followed:
            writers.add(event.header.writer)
        followed.add(link)
    return [
        f"{stream}: the chain of writer {writer.hex()[:8]} forks, as when a clone is copied, "
        "restored or written to during an import; both branches count"
        for writer in sorted(writers)
    ]


def _leftovers(name: str, files: Stream) -> list[str]:
    if os.path.isdir(files.torn_folder) and os.listdir(files.torn_folder):
        return [f"{name}: writes that were never acknowledged are in {files.torn_folder}"]
    return []


def _read_stream(name: str, files: Stream, head: Head | None) -> tuple[list[Event], list[Problem]]:
    """Each log is read as far as it is sound, whatever the state of the other."""
    acknowledged = files.acknowledged()
    events: list[Event] = []
    problems: list[Problem] = []
    if acknowledged is None and any(log.segments() for log in files.logs):
        message = "the head file is missing or unreadable, so a cut at the end would go unseen"
        problems.append(Problem(name, message, files.head_path, 0))
    for log in files.logs:
        try:
            end = (head or acknowledged or EMPTY_HEAD)[log.index]
            if head is None:
                end = log.last_whole_transaction(end, is_acknowledged=acknowledged is None)
            events.extend(log.read(end.rewound(), end))
        except Damage as damage:
            problems.append(Problem(name, damage.problem, damage.path, damage.offset))
    return events, problems
