"""The store: streams on disk and a projection of them, read and written safely by many processes.

A write is: lock, catch up, decide, append, fsync, unlock. A read takes no lock.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from beadlog.eventstore.aftermath import aftermath
from beadlog.eventstore.errors import Failure, StorageFailure
from beadlog.eventstore.event import Event, Redacted
from beadlog.eventstore.folding import P, View, chunks
from beadlog.eventstore.follower import Heads
from beadlog.eventstore.lock import LockTimeout, is_held, locked
from beadlog.eventstore.reader import Reader
from beadlog.eventstore.reader import Surroundings as Surroundings
from beadlog.eventstore.segments import OWN, RECEIVED
from beadlog.eventstore.stream import EMPTY_HEAD, Head
from beadlog.eventstore.tables import Tables
from beadlog.eventstore.writer import known_writer, new_writer

if TYPE_CHECKING:
    from beadlog.eventstore.bulk import Job
    from beadlog.eventstore.signatures import Signer
    from beadlog.eventstore.spool import Spool
    from beadlog.eventstore.transaction import Transaction

T = TypeVar("T")

Written = Mapping[str, Sequence[Event]]
"""Each stream's new events. Those of a bulk write are read from a spool as they are needed."""

_ATTEMPTS = 4
_NESTED = "this operation cannot be part of a read or a batch"
_BULK_PATIENCE = 10
"""A bulk write waits for another for this many times as long as a writer waits for the lock."""


class Store(Reader[P]):
    def __init__(
        self,
        log_folder: str,
        streams: Sequence[str],
        make_projection: Callable[[Tables], P],
        *,
        checkpoint_path: str | None = None,
        surroundings: Surroundings | None = None,
        threads: AbstractContextManager[object] | None = None,
    ) -> None:
        """A transaction that touches several `streams` commits them in the order given."""
        super().__init__(
            log_folder,
            streams,
            make_projection,
            checkpoint_path=checkpoint_path,
            surroundings=surroundings,
            threads=threads,
        )
        self.before_write: Callable[[], None] = lambda: None
        """Called before the lock is taken; may refuse."""
        self.after_write: Callable[[Written], None] = lambda events: None
        """Called with each stream's new events once they are durable and the lock is free."""
        self.signers: Callable[[], Mapping[str, Signer]] = dict
        """Who signs each stream's transactions. Called before the lock is taken; may refuse."""
        self._transaction: Transaction[P] | None = None
        self._has_redacted = False
        self._newest_own = (b"", b"")
        """The hash and the writer of the last event that was appended here, to save reading it."""

    def transact(self, actor: str, decide: Callable[[Transaction[P]], T]) -> T:
        """Store all that `decide` emits, or nothing. Calls inside it join its transaction."""
        with self._threads:
            if self._transaction is not None:
                return self._transaction.part(decide)
            signers = self.signers()

            def commit(view: View[P]) -> T:
                result, events = self._decide(actor, signers, decide)
                # All that reads the checkpoint comes first: after an append there is no retry.
                for name, staged in events.items():
                    view.register(name, staged, set())
                for name in self.streams:
                    if staged := events.get(name, []):
                        self._append(name, self._log_for(staged[0]), staged)
                return result

            return self.exclusively(commit)

    def propose(
        self, actor: str, decide: Callable[[Transaction[P]], T]
    ) -> tuple[T, dict[str, list[Event]]]:
        """What `transact` would return and append, with nothing stored; `adopt` can do that."""
        signers = self.signers()
        return self.exclusively(lambda view: self._decide(actor, signers, decide, is_kept=False))

    def adopt(self, stream: str, offered: Iterable[Event]) -> Sequence[Event]:
        """Verify events and store those that are new, which it returns: all of them or none.

        More than a chunk of them is a bulk write.
        """
        from beadlog.eventstore.admission import Admission
        from beadlog.eventstore.shelf import Shelf

        events = offered if isinstance(offered, Sequence) else Shelf(self.log_folder).keep(offered)

        def store(view: View[P]) -> Sequence[Event]:
            fresh = list(Admission(view, stream, events))
            own = self._own_continuation(stream, fresh)
            view.fold(stream, fresh)
            view.projection.settle()
            view.register(stream, fresh, set())
            self._append(stream, OWN, [event for event in fresh if event.hash in own])
            self._append(stream, RECEIVED, [event for event in fresh if event.hash not in own])
            return fresh

        def work(job: Job[P]) -> Sequence[Event]:
            admission = Admission(job.view, stream, events, self.surroundings.progress)
            for chunk in admission.in_chunks():
                job.take(stream, chunk)
            fresh: Sequence[Event] = job.spools.get(stream, [])
            if known_writer(self.log_folder) in admission.writers:
                job.set_apart(stream, self._own_continuation(stream, fresh))
            return fresh

        is_large = len(next(chunks(events), ())) < len(events)
        return self._in_bulk(RECEIVED, work) if is_large else self.exclusively(store)

    def transact_bulk(
        self,
        actor: str,
        decide: Callable[[Transaction[P]], T],
        before_landing: Callable[[dict[str, Spool]], None] = lambda events: None,
    ) -> T:
        """As `transact`, for a `decide` that emits a chunk at a time and may be run again.

        It sees a snapshot, and what others write meanwhile is concurrent with it.
        """
        signers = self.signers()

        def work(job: Job[P]) -> T:
            result, last_events = self._decide(actor, signers, decide, job=job)
            for name, events in last_events.items():
                job.keep(name, events)
            before_landing(job.spools)
            return result

        return self._in_bulk(OWN, work)

    def durable_head(self, stream: str) -> Head:
        """How far a stream is known to be fsynced. Only such events may leave this clone."""
        files = self.streams[stream]
        head = files.acknowledged()
        if files.has_overhang(head) and not is_held(self._lock_path):
            return self.exclusively(lambda view: self.follower.heads[stream])
        return head or EMPTY_HEAD

    def exclusively(self, work: Callable[[View[P]], T]) -> T:
        """Run `work` under the writers' lock, on the newest state."""

        follower = self.follower

        def run() -> T:
            if follower.has_folded and self._is_durable:
                with self.lock():
                    follower.begin()
                    if follower.is_near(heads := self._recover()):
                        follower.catch_up(heads, may_save=True)
                        return work(follower.view)
            self._refresh()  # Any rebuild happens here, where it holds no other writer up.
            follower.end()
            with self.lock():
                follower.begin()
                follower.catch_up(self._recover(), may_save=True)
                return work(follower.view)

        return self._write(run)

    def _recover(self) -> Heads:
        heads = {name: stream.recover() for name, stream in self.streams.items()}
        self._is_durable = True
        return heads

    def _write(self, run: Callable[[], T]) -> T:
        with self._threads:
            if self._is_open:
                raise Failure(_NESTED)
            self.before_write()
            try:
                result = self._attempt(run)
            finally:
                written, self._written = self._written, {}
                has_redacted, self._has_redacted = self._has_redacted, False
            if has_redacted:
                from beadlog.eventstore.erasure import erase_redacted

                erase_redacted(self)
            if written:
                with aftermath("telling of it", self.surroundings.warn):
                    self.after_write(written)
            return result

    def _in_bulk(self, log: int, work: Callable[[Job[P]], T]) -> T:
        from beadlog.eventstore.bulk import Job

        def run() -> T:
            for _ in range(_ATTEMPTS):
                try:
                    self._take_snapshot()
                    job = Job(self.follower, self.log_folder, log)
                    checkpoint = job.view.tables.base
                    with checkpoint.reserved() if checkpoint else nullcontext():
                        result = work(job)
                    if self._land(job):
                        return result
                except BaseException:
                    self.follower.reset()  # Or the rows of the job would be saved.
                    raise
                self.follower.reset()
            hint = "nothing was written; try again"
            raise Failure("other commands kept rewriting what this one rests on", hint=hint)

        return self._write(run)

    def _take_snapshot(self) -> None:
        """Catch up with what is durable, as the checkpoint's only writer."""
        follower, timeout_s = self.follower, self.surroundings.lock_timeout_s * _BULK_PATIENCE
        with self.lock():
            pass  # There is a log folder from here on, so there may be a checkpoint.
        self._refresh()
        deadline = time.monotonic() + timeout_s
        follower.begin()
        while follower.has_waited_to_write():
            if time.monotonic() > deadline and follower.checkpoint is not None:
                raise LockTimeout(follower.checkpoint.path, timeout_s)
            follower.begin()
        with self.lock():
            heads = self._recover()
        follower.catch_up(heads, may_save=True)

    def _land(self, job: Job[P]) -> bool:
        """Append a bulk write, unless it has to be decided again."""
        checkpoint = job.view.tables.base
        job.view.tables.spill()
        with checkpoint.tidying_later() if checkpoint else nullcontext(), self.lock():
            heads = self._recover()
            if job.is_overtaken(self.streams, heads):
                return False
            self.follower.catch_up(heads, may_save=True)
            for name in self.streams:
                for log, events in job.landings(name):
                    self._append(name, log, events)
            self._save_after_success()  # Or the next writer would have to fold it all.
        return True

    @contextmanager
    def lock(self) -> Iterator[None]:
        """The writers' lock alone, for repairs that cannot rely on a fold."""
        with self._threads:
            if self._transaction is not None:  # It would wait for itself.
                raise Failure(_NESTED)
        try:
            self.surroundings.disk.make_folder(os.path.dirname(self._lock_path))
        except OSError as error:
            raise StorageFailure("create the log", error) from None
        with locked(self._lock_path, self.surroundings.lock_timeout_s):
            yield

    def _decide(
        self,
        actor: str,
        signers: Mapping[str, Signer],
        decide: Callable[[Transaction[P]], T],
        *,
        is_kept: bool = True,
        job: Job[P] | None = None,
    ) -> tuple[T, dict[str, list[Event]]]:
        from beadlog.eventstore.transaction import Transaction

        writer = self._writer()
        begin: Callable[..., Transaction[P]] = partial(Transaction, self.follower.view)
        if job is not None:
            from beadlog.eventstore.bulk import BulkTransaction

            begin = partial(BulkTransaction, job)
        self._transaction = transaction = begin(
            writer=writer,
            actor=actor,
            now=self.surroundings.clock(),
            random=self.surroundings.random,
            last_written=lambda stream: self._last_written(stream, writer),
            signers=signers,
        )
        try:
            result, events = transaction.part(lambda _: (decide(transaction), transaction.finish()))
        finally:
            self._transaction = None
        if not is_kept:
            transaction.take_back()
        return result, events

    def _append(self, stream: str, log: int, events: Sequence[Event]) -> None:
        """Log events that are folded and registered already, and note where they landed."""
        if not events:
            return
        follower = self.follower
        locations = follower.view.locations[stream]

        def noted() -> Iterator[Event]:
            for number, chunk in enumerate(chunks(events)):
                if number and not self._written:
                    follower.blocks[stream].settle(has_more=True)
                    follower.view.tables.relieve()
                yield from chunk
                if log == OWN:
                    self._newest_own = (chunk[-1].hash, chunk[-1].header.writer)
                follower.blocks[stream].note(chunk)
                for event in chunk:
                    locations.put(event.hash, event.location)
                    self._has_redacted |= event.header.type == Redacted.TYPE

        try:
            follower.heads[stream] = self.streams[stream].append(
                follower.heads[stream], log, noted()
            )
        except BaseException:
            follower.reset()
            raise
        if earlier := self._written.get(stream):
            from beadlog.eventstore.shelf import joined

            events = joined([earlier, events])
        self._written[stream] = events

    def _writer(self) -> bytes:
        writer = known_writer(self.log_folder)
        if writer is not None:
            return writer
        outside = self.surroundings
        try:
            # Stores that share a log folder have separate locks, but one identity.
            with locked(os.path.join(self.log_folder, "lock"), outside.lock_timeout_s):
                return known_writer(self.log_folder) or new_writer(
                    self.log_folder, outside.disk, outside.random
                )
        except OSError as error:
            raise StorageFailure("record this clone's identity", error) from None

    def _log_for(self, first: Event) -> int:
        """A chain that was started for another writer must not break into this clone's own."""
        return OWN if first.header.previous or first.header.writer == self._writer() else RECEIVED

    def _last_written(self, stream: str, writer: bytes) -> bytes:
        end = self.follower.heads[stream][OWN]
        if self._newest_own == (end.last_hash, writer):
            return end.last_hash
        last = self.follower.view.event(stream, end.last_hash) if end.count else None
        return last.hash if last and last.header.writer == writer else b""

    def _own_continuation(self, stream: str, fresh: Sequence[Event]) -> set[bytes]:
        """This clone's own next events, as `propose` gave them, which belong in its own log."""
        writer = known_writer(self.log_folder)
        if writer is None or all(event.header.writer != writer for event in fresh):
            return set()
        last, whole = self._last_written(stream, writer), 0
        run: list[bytes] = []
        others: set[bytes] = set()
        for event in fresh:
            if event.header.writer != writer:
                others.add(event.hash)
                continue
            if event.header.previous != last or not others.isdisjoint(event.causes):
                break
            if event.is_erased:
                break  # It must be stored in one append with its redaction.
            run.append(last := event.hash)
            whole = len(run) if event.header.ends_transaction else whole
        return set(run[:whole])
