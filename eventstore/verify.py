"""Checks every byte of a store, and its checkpoint against a fresh replay.

Events pass a chunk at a time, and the replay lies in a temporary file. No lock is taken.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from heapq import merge
from itertools import islice
from typing import Generic, NamedTuple
from weakref import finalize

from msgspec import Struct

from beadlog.eventstore.blocks import Blocks, table_name
from beadlog.eventstore.chain import Chain
from beadlog.eventstore.digests import digests
from beadlog.eventstore.erasure import unerased
from beadlog.eventstore.errors import Damage
from beadlog.eventstore.event import Event, Redacted, signature_fault
from beadlog.eventstore.folding import P, View, chunks
from beadlog.eventstore.follower import Heads, Progress, no_progress
from beadlog.eventstore.progress import reported
from beadlog.eventstore.scratch import scratch_view
from beadlog.eventstore.segments import Log, Position
from beadlog.eventstore.spool import Spool
from beadlog.eventstore.store import Store
from beadlog.eventstore.stream import EMPTY_HEAD, Head, Stream, rewound
from beadlog.eventstore.tables import Tables
from beadlog.eventstore.timeline import Timeline

Where = Callable[[Event], tuple[str, int | None]]
_ATTEMPTS = 4


class Problem(Struct, omit_defaults=True):
    stream: str
    message: str
    file: str = ""
    offset: int | None = None
    event: str = ""


class Verification(Struct, Generic[P]):
    events: Mapping[str, Collection[Event]]
    """Each stream's events, as far as they could be read. Each pass over them may read the logs."""
    problems: list[Problem]
    notes: list[str]
    """Harmless things that an auditor may want to know."""
    view: View[P]
    """A replay of the events."""
    state_digest: str
    """Of the replay before any unsynced stream was added to it."""


class _Input(NamedTuple):
    events: Collection[Event]
    where: Where
    damage: list[Problem]
    """Complete after one pass over the events."""


def verify(store: Store[P], unsynced: Collection[str] = ()) -> Verification[P]:
    """Streams named in `unsynced` may have gaps from compaction, and are not in the digest."""
    for _ in range(_ATTEMPTS - 1):
        heads = {name: files.acknowledged() or EMPTY_HEAD for name, files in store.streams.items()}
        try:
            result = _verify_once(store, unsynced)
        except Damage:
            if not _was_rewritten(store, heads):
                raise
        else:
            if not (result.problems and _was_rewritten(store, heads)):
                return result
    return _verify_once(store, unsynced)


def verify_events(
    make_projection: Callable[[Tables], P],
    events: Mapping[str, Iterable[Event]],
    source: str,
    progress: Progress = no_progress,
) -> Verification[P]:
    """The same checks on whole histories that are in no store, such as a bundle's."""
    kept = {name: _Spooled(given, progress) for name, given in events.items()}
    inputs = {name: _Input(each, lambda event: (source, None), []) for name, each in kept.items()}
    with ExitStack() as opened:
        view = opened.enter_context(
            scratch_view(make_projection, kept, lambda name, at: kept[name].event_at(at))
        )
        result = Verification({}, [], [], view, "")
        _replay(result, inputs, (), progress)
        finalize(view, opened.pop_all().close)
    return result


def _verify_once(store: Store[P], unsynced: Collection[str]) -> Verification[P]:
    streams, progress = store.streams, store.surroundings.progress
    inputs, cached = _snapshot(store, unsynced)
    with ExitStack() as opened:
        view = opened.enter_context(
            scratch_view(store.make_projection, streams, lambda s, at: streams[s].event_at(at))
        )
        for name in unsynced & inputs.keys():
            view.in_memory.update((event.hash, event) for event in inputs[name].events)
        result = Verification({}, [], [*_leftovers(streams)], view, "")
        replayed = _replay(result, inputs, unsynced, progress)
        finalize(view, opened.pop_all().close)
    # What a block points to depends on when a lost event turned up, and is then not used.
    unsure = {table_name(stream) for stream, lost in view.lost.items() if any(lost.scan())}
    compared = (name for name in view.tables.by_name if cached and name not in unsure)
    differing = [name for name in compared if cached[name] != replayed[name]]
    if differing and store.follower.checkpoint and not result.problems:
        message = f"the cache differs from a replay of the log, in its table {differing[0]!r}"
        result.problems.append(
            Problem(next(iter(streams)), message, store.follower.checkpoint.path)
        )
    return result


def _snapshot(
    store: Store[P], unsynced: Collection[str]
) -> tuple[dict[str, _Input], dict[str, bytes]]:
    """The logs as far as they reach now, and the digests of what the cache makes of just that."""

    def inputs(heads: Heads) -> dict[str, _Input]:
        found = {}
        for name, files in store.streams.items():
            logged = _Logged(name, files, heads.get(name), store.surroundings.progress)
            # A compaction may remove these at any moment.
            events = list(logged) if name in unsynced else logged
            found[name] = _Input(events, files.where, logged.damage)
        return found

    def with_cache(view: View[P]) -> tuple[dict[str, _Input], dict[str, bytes]]:
        for name in store.streams:
            Timeline(store, name)  # It has the cache rebuilt if an earlier release made it.
        pinned = inputs(store.follower.heads)
        with store.surroundings.progress("Reading the cache", 0) as step:
            return pinned, digests(view, step).tables

    checkpoint = store.follower.checkpoint
    if checkpoint is not None and os.path.exists(checkpoint.path):
        with suppress(Damage):
            return store.read(with_cache)
    return inputs({}), {}


def _was_rewritten(store: Store[P], before: Heads) -> bool:
    """Whether a repair, a compaction or a redaction has changed bytes that these heads reach."""
    for name, files in store.streams.items():
        now = files.acknowledged() or before[name]
        if rewound(now) != rewound(before[name]):
            return True
        with suppress(Damage):
            if any(event.header.type == Redacted.TYPE for event in files.read(before[name], now)):
                return True
    return False


def _replay(
    result: Verification[P],
    inputs: Mapping[str, _Input],
    unsynced: Collection[str],
    progress: Progress,
) -> dict[str, bytes]:
    """Fill in the result, and give the digest of each table of its view."""
    view, found = result.view, None
    result.events = {name: given.events for name, given in inputs.items()}
    blocks = {name: Blocks(view, name) for name in inputs}
    for is_synced in (True, False):
        names = [name for name in inputs if (name not in unsynced) == is_synced]
        for name in names:
            _check_stream(result, name, inputs[name], blocks[name], is_synced=is_synced)
        if view.tables.base and view.tables.base.is_writing:
            view.tables.spill()
        if found is None or any(inputs[name].events for name in names):
            with progress("Reading the replay", 0) as step:
                found = digests(view, step)
            result.state_digest = result.state_digest or found.state
    if unknown := view.passed_over:
        result.notes.append(
            f"{unknown.total()} event(s) are of a kind that this version cannot apply "
            f"({', '.join(sorted(unknown)[:5])}); their bytes and links were checked"
        )
    assert found is not None
    return found.tables


def _check_stream(
    result: Verification[P], name: str, given: _Input, blocks: Blocks, *, is_synced: bool
) -> None:
    view, chain = result.view, Chain(result.view, name)
    awaited: set[bytes] = set()
    forged: list[Problem] = []
    for chunk in chunks(given.events):
        view.tables.relieve()
        with _signatures_checked(name, chunk) as uncleared:
            view.register(name, chunk, awaited)
            blocks.note(chunk)
            blocks.settle(has_more=True)
            chain.add(chunk)
            view.fold(name, chunk)
            view.projection.settle()
            faults = ((event, signature_fault(name, event)) for event in uncleared())
            forged += (_problem(name, e, fault, given.where) for e, fault in faults if fault)
    broken = chain.faults(is_whole=is_synced and not given.damage)
    problems = [_problem(name, event, fault, given.where) for event, fault in broken]
    problems.sort(key=lambda problem: (problem.file, problem.offset or 0))
    result.problems += given.damage + problems + forged
    result.notes += (
        f"{name}: the chain of writer {writer.hex()[:8]} forks, as when a clone is copied, "
        "restored or written to during an import; both branches count"
        for writer in sorted(chain.forked_writers() if is_synced else ())
    )
    result.notes += (
        f"{name}: event {event.hash.hex()[:12]} is redacted, but its text is still stored; "
        f"`bd redact {event.hash.hex()[:12]}` erases it"
        for event in unerased(view, name)
    )


@contextmanager
def _signatures_checked(stream: str, events: list[Event]) -> Iterator[Callable[[], list[Event]]]:
    """Gives a function that lists the events whose signatures are left to check here."""
    concerned = [event for event in events if event.header.key or event.parts.signature]
    if not concerned:
        yield list
        return
    from beadlog.eventstore.signature_workers import checking

    with checking(stream, [event for event in concerned if event.must_be_signed]) as uncleared:
        yield lambda: uncleared() + [event for event in concerned if not event.must_be_signed]


def _problem(stream: str, event: Event, fault: str, where: Where) -> Problem:
    name = event.hash.hex()
    return Problem(stream, f"event {name[:12]}: {fault}", *where(event), name)


def _leftovers(streams: Mapping[str, Stream]) -> Iterator[str]:
    for name, files in streams.items():
        if os.path.isdir(files.torn_folder) and os.listdir(files.torn_folder):
            yield f"{name}: writes that were never acknowledged are in {files.torn_folder}"


class _Spooled(Spool):
    """Each of some events once, with a report on every pass over them."""

    def __init__(self, events: Iterable[Event], progress: Progress) -> None:
        super().__init__()
        self._progress = progress
        self.extend(_copied_once(events))

    def __iter__(self) -> Iterator[Event]:
        return reported(self._progress, "Verifying", super().__iter__(), len(self))


def _copied_once(events: Iterable[Event]) -> Iterator[Event]:
    met: set[bytes] = set()
    for event in events:
        if event.hash not in met:
            met.add(event.hash)
            yield Event(event.hash, event.header, event.parts)


class _Logged(Collection[Event]):
    """A stream's events, read anew for each pass.

    The first pass reads each log as far as it is sound, whatever the state of the other.
    """

    def __init__(self, name: str, files: Stream, head: Head | None, progress: Progress) -> None:
        self.damage: list[Problem] = []
        self._name = name
        self._progress = progress
        self._ends: dict[Log, Position] = {}
        self._counts: dict[Log, int] = {}
        acknowledged = files.acknowledged()
        if acknowledged is None and any(log.segments() for log in files.logs):
            message = "the head file is missing or unreadable, so a cut at the end would go unseen"
            self.damage.append(Problem(name, message, files.head_path, 0))
        for log in files.logs:
            end = (head or acknowledged or EMPTY_HEAD)[log.index]
            with self._noting_damage():
                if head is None:
                    end = log.last_whole_transaction(end, is_acknowledged=acknowledged is None)
                self._ends[log] = end

    def __iter__(self) -> Iterator[Event]:
        events = merge(*map(self._read, self._ends), key=lambda event: event.header.time)
        with self._progress("Auditing" if self._counts else "Verifying", len(self)) as step:
            for event in events:
                yield event
                step(1)

    def __len__(self) -> int:
        return sum(self._counts.get(log, end.count) for log, end in self._ends.items())

    def __contains__(self, event: object) -> bool:
        return any(each == event for each in self)

    def _read(self, log: Log) -> Iterator[Event]:
        events, count = log.read(self._ends[log].rewound(), self._ends[log]), 0
        if log in self._counts:
            yield from islice(events, self._counts[log])
            return
        with self._noting_damage():
            for event in events:
                count += 1
                yield event
        self._counts[log] = count

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except Damage as damage:
            self.damage.append(Problem(self._name, damage.problem, damage.path, damage.offset))
