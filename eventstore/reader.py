"""The reading half of a store: its streams, and a projection that is kept up with them."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from threading import RLock
from typing import Generic, TypeVar

from msgspec import Struct

from beadlog.eventstore.aftermath import aftermath
from beadlog.eventstore.checkpoint import CheckpointBroken, CheckpointUnavailable
from beadlog.eventstore.disk import Disk
from beadlog.eventstore.errors import Damage, Failure, StorageFailure
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import P, View
from beadlog.eventstore.follower import Follower, Heads, Progress, no_progress
from beadlog.eventstore.lock import is_held
from beadlog.eventstore.segments import SEGMENT_BYTES
from beadlog.eventstore.stream import EMPTY_HEAD, Head, Stream, rewound
from beadlog.eventstore.tables import Tables

T = TypeVar("T")

_ATTEMPTS = 4


class Surroundings(Struct, frozen=True):
    """All that a store takes from outside, so that a simulation can replace it."""

    clock: Callable[[], int] = lambda: time.time_ns() // 1000
    """Microseconds since 1970."""
    random: Callable[[int], bytes] = os.urandom
    disk: Disk = Disk()
    warn: Callable[[str], None] = lambda message: None
    progress: Progress = no_progress
    segment_bytes: int = SEGMENT_BYTES
    lock_timeout_s: float = 60.0


class Reader(Generic[P]):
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
        """`threads` is the re-entrant lock by which threads take turns, if others share it."""
        self.log_folder = os.path.abspath(log_folder)
        self.surroundings = outside = surroundings or Surroundings()
        self.streams = {
            name: Stream(os.path.join(self.log_folder, name), outside.disk, outside.segment_bytes)
            for name in streams
        }
        self.make_projection = make_projection
        self.follower = Follower(self.streams, make_projection, checkpoint_path, outside.progress)
        self.index_path = checkpoint_path and os.path.splitext(checkpoint_path)[0] + ".index"
        """Where readers may keep an index of the texts. It is discarded with the checkpoint."""
        self._lock_path = os.path.join(self.log_folder, streams[0], "lock")
        self._threads = threads or RLock()
        self._is_open = False
        self._is_durable = True
        self._written: dict[str, Sequence[Event]] = {}
        """What the operation under way has appended, after which it cannot be run again."""

    def read(self, query: Callable[[View[P]], T]) -> T:
        """Run a query on one consistent state. It may be run again, so it must only compute."""
        with self._threads:
            if self._is_open:
                return query(self.follower.view)
            return self._attempt(lambda: query(self._refresh()))

    def read_with(self, stream: str, offered: Sequence[Event], query: Callable[[View[P]], T]) -> T:
        """As `read` would answer if these events were adopted, with nothing stored."""
        from beadlog.eventstore.admission import Admission

        def overlaid(view: View[P]) -> T:
            try:
                # In memory, for to spill rows would take the checkpoint from the writers.
                fresh = {event.hash: event for event in Admission(view, stream, offered)}
                view.in_memory |= fresh
                view.fold(stream, fresh.values())
                view.projection.settle()
                return query(view)
            finally:
                self.follower.reset()

        return self.read(overlaid)

    @property
    def has_log(self) -> bool:
        return any(os.path.isdir(stream.folder) for stream in self.streams.values())

    @property
    def is_busy(self) -> bool:
        """Whether this thread is inside a read or a transaction."""
        with self._threads:
            return self._is_open

    def events(
        self, stream: str, since: Head | None = None, until: Head | None = None
    ) -> Iterator[Event]:
        """Events straight from the logs, with no fold. `causes_first` puts them in order."""
        until = until or self._visible_head(self.streams[stream])[0]
        return self.streams[stream].read(since or rewound(until), until)

    def discard_checkpoint(self) -> None:
        if self.follower.checkpoint is not None:
            self.follower.checkpoint.discard()
        self.follower.reset()
        self.discard_index()

    def discard_index(self) -> None:
        for path in (self.index_path, f"{self.index_path}-journal") if self.index_path else ():
            with suppress(OSError):
                os.remove(path)

    def close(self) -> None:
        if self.follower.checkpoint is not None:
            self.follower.checkpoint.close()
        self.follower.reset()

    def _attempt(self, operation: Callable[[], T]) -> T:
        """Run an operation, again if the checkpoint fails under it before anything is written."""
        follower = self.follower
        self._is_open = True
        try:
            for attempt in range(_ATTEMPTS):
                try:
                    result = operation()
                except (CheckpointBroken, CheckpointUnavailable) as fault:
                    if self._written or attempt == _ATTEMPTS - 1:
                        raise Failure(f"the cache failed: {fault}") from fault
                    follower.recover_from(fault, attempt)
                except Damage:
                    follower.reset()
                    # A compaction may have removed a segment from under this reader.
                    if self._written or attempt > 0:
                        raise
                except BaseException as error:
                    if not isinstance(error, Failure) or isinstance(error, StorageFailure):
                        follower.reset()
                    elif follower.is_save_due():
                        self.save_checkpoint()
                    raise
                else:
                    if follower.is_save_due():
                        self._save_after_success()
                    return result
            raise AssertionError("the last attempt returns or raises")
        finally:
            self._is_open = False
            follower.view.in_memory.clear()
            follower.spooled.clear()
            follower.end()

    def _save_after_success(self) -> None:
        saving = aftermath("saving the cache", self.surroundings.warn)
        with saving if self._written else nullcontext():
            try:
                self.save_checkpoint()
            except BaseException:
                self.follower.reset()
                raise

    def _refresh(self) -> View[P]:
        follower = self.follower
        for may_save in (True, False):
            was_durable, since = self._is_durable, time.monotonic()
            heads = self._begin()
            while may_save and self._is_durable and follower.has_waited(heads, since):
                heads = self._begin()
            if not was_durable and follower.is_past(heads):
                # The last read saw a write that is not acknowledged yet. The checkpoint is sound.
                follower.reset()
                return self._refresh()
            may_save &= self._is_durable
            follower.catch_up(heads, may_save=may_save)
            if not (may_save and follower.is_save_due() and follower.save()):
                break
        self._warn_of_unknown_events()
        return follower.view

    def _begin(self) -> Heads:
        self.follower.begin()
        heads: Heads = {}
        self._is_durable = True
        for name, stream in self.streams.items():
            heads[name], is_durable = self._visible_head(stream)
            self._is_durable &= is_durable
        return heads

    def _visible_head(self, stream: Stream) -> tuple[Head, bool]:
        """How far a reader may go, and whether all of that is known to be fsynced."""
        head = stream.acknowledged()
        # With its head file gone, a log is not empty just because a writer is at work.
        if stream.has_overhang(head) and (head is None or not is_held(self._lock_path)):
            whole = stream.whole_transactions(head)
            return whole, whole == head
        return head or EMPTY_HEAD, True

    def save_checkpoint(self) -> None:
        self._warn_of_unknown_events()
        try:
            if self._is_durable:
                self.follower.save()
        except (CheckpointBroken, CheckpointUnavailable):
            self.follower.reset()

    def _warn_of_unknown_events(self) -> None:
        if passed_over := self.follower.view.passed_over:
            self.surroundings.warn(
                f"{passed_over.total()} event(s) that this version cannot read are kept but not "
                f"applied ({', '.join(sorted(passed_over)[:5])}); upgrade beadlog to see them"
            )
            passed_over.clear()
