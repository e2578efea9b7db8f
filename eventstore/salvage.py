"""Rebuilds a damaged stream from the events that verify, and from copies kept elsewhere.

Damaged files are copied aside, new segments are written after the old, and one write of the head
changes over. So a crash at any point leaves the old stream or the new one, and a rerun finishes.
It is planned on a snapshot. Only the writing holds the lock, and takes in what came meanwhile.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from blake3 import blake3

from beadlog.eventstore.catalogue import Catalogue
from beadlog.eventstore.disk import read_file
from beadlog.eventstore.errors import Damage, Failure, StorageFailure
from beadlog.eventstore.event import Event, Header, Lost, digest, encode, seal
from beadlog.eventstore.folding import P
from beadlog.eventstore.follower import Progress
from beadlog.eventstore.progress import reported
from beadlog.eventstore.redactions import Redactions
from beadlog.eventstore.salvage_plan import Plan, Record, Remains, Salvage, gaps_in, make_plan
from beadlog.eventstore.segments import OWN, RECEIVED, Log, Position
from beadlog.eventstore.shelf import joined, picked
from beadlog.eventstore.snapshot import Snapshot
from beadlog.eventstore.store import Store
from beadlog.eventstore.stream import Head, Stream
from beadlog.eventstore.writer import WRITER_BYTES

_OPEN_ATTEMPTS = 2


def salvage(
    store: Store[P], stream: str, actor: str, copies: Sequence[Event] = (), *, is_synced: bool
) -> Salvage:
    """Repair one stream. `copies` are checked as a sync would check them."""
    store.before_write()
    files, progress = store.streams[stream], store.surroundings.progress
    record = partial(_record, actor, store, stream) if is_synced else None

    def attempt(lock: Callable[[], AbstractContextManager[None]]) -> Salvage | None:
        with lock():
            files.disk.settle(files.folder)
            snapshot = Snapshot(files)
        try:
            plan = make_plan(store, stream, snapshot, copies, record)
        except Damage:
            with lock():
                if snapshot.head_now():
                    raise
            return None  # A compaction or another repair took a file away.
        with lock():
            if (head := snapshot.head_now()) is None:
                return None
            try:
                return _land(files, plan, head, record, progress)
            finally:
                store.discard_checkpoint()

    try:
        for _ in range(_OPEN_ATTEMPTS):
            if done := attempt(store.lock):
                return done
        with store.lock():  # Erasures or compactions keep rewriting the files.
            if done := attempt(nullcontext):
                return done
    except OSError as error:
        raise StorageFailure("repair the log", error) from None
    hint = "nothing was changed; stop whatever else writes to that folder, and try again"
    raise Failure(f"the files in {files.folder} changed while the lock was held", hint=hint)


def _land(
    files: Stream, plan: Plan, head: Head, record: Record | None, progress: Progress
) -> Salvage:
    """Under the lock: change over to the planned events, and those that were appended since."""
    found, events = plan.found, plan.events
    since = found.head or head
    added = [Catalogue(events.spool, x.read(since[x.index], head[x.index])) for x in files.logs]
    fresh = [list(each.without(events).numbers.values()) for each in added]
    late_events, came = joined(each.listed() for each in added), set[bytes]().union(*added)
    # A copy may still have a text that came erased, and a crash must not leave that in a file.
    redactions = Redactions(late_events)
    # A writer's cache may still have had what the damage destroyed.
    gaps, declared = gaps_in(late_events if record else ())
    gaps = {gap for gap in gaps - came if gap not in events}
    if record and (unrecorded := gaps - declared - plan.declared):
        fresh[RECEIVED][:0] = Catalogue(events.spool, [record(unrecorded, 0)]).numbers.values()
    kept, ends = _keep(files, found, plan.dropped), list(head)
    for log, planned, late in zip(files.logs, plan.logs, fresh, strict=True):
        is_same = late == list(added[log.index].numbers.values())
        if not (is_same and found.is_sound(log.index, planned)):
            wanted = redactions.applied_to(picked(events.spool, numbers := planned + late))
            told = reported(progress, "Writing", wanted, len(numbers))
            ends[log.index] = _write_anew(log, head[log.index], told if numbers else None)
    if (new := (ends[OWN], ends[RECEIVED])) != files.acknowledged():
        files.acknowledge(new)
    files.drop_superseded(new)
    missing = gaps.union(plan.outcome.missing) - came
    return plan.outcome._replace(kept=kept, missing=sorted(missing))


def _record(actor: str, store: Store[P], stream: str, named: set[bytes], count: int) -> Event:
    outside, signer = store.surroundings, store.signers().get(stream)
    body = encode(Lost(tuple(sorted(named)), count))
    now, writer = outside.clock(), outside.random(WRITER_BYTES)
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


def _keep(files: Stream, found: Remains, dropped: Iterable[bytes]) -> list[str]:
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


def _write_anew(log: Log, end: Position, events: Iterable[Event] | None) -> Position:
    if events is None and not end.offset and not log.segments():
        return end
    # Until the head names it, the new segment does not follow on, and counts as a torn tail.
    first = max([end.segment, *log.segments()]) + 1
    start = Position(first, first)
    return start if events is None else log.append(start, events)
