"""A write too large for memory, and too long to keep the other writers out.

It is decided on a snapshot, without the lock. Its events wait in spools, and its rows in a write to
the checkpoint that nobody else can see yet. The lock is held only to fold what others have written
meanwhile, which merges as another clone's work would, and to copy the spools into the logs.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, Generic

from beadlog.eventstore.errors import Failure
from beadlog.eventstore.event import Change, Event
from beadlog.eventstore.folding import P
from beadlog.eventstore.follower import Follower, Heads
from beadlog.eventstore.segments import OWN
from beadlog.eventstore.spool import Spool
from beadlog.eventstore.stream import Stream, rewound
from beadlog.eventstore.transaction import T, Transaction


class Job(Generic[P]):
    def __init__(self, follower: Follower[P], folder: str, log: int) -> None:
        self.view = follower.view
        self.spools: dict[str, Spool] = {}
        self._follower = follower
        self._folder = folder
        self._log = log
        self._parted: dict[str, list[tuple[int, Spool]]] = {}
        self._awaited: dict[str, set[bytes]] = {}

    def take(self, stream: str, events: Sequence[Event]) -> None:
        """Fold and keep events that were admitted."""
        self._spool(stream, events)
        self.view.fold(stream, events)
        self.view.projection.settle()
        self.view.tables.relieve()

    def keep(self, stream: str, events: Sequence[Event]) -> None:
        """Move events that are folded already out of memory."""
        self._spool(stream, events)
        for event in events:
            del self.view.in_memory[event.hash]
        self.view.tables.relieve()

    def set_apart(self, stream: str, own: Container[bytes]) -> None:
        """Send these of the events to the own log, ahead of the rest."""
        self._parted[stream] = [(log, Spool(self._folder, log)) for log in (OWN, self._log)]
        for log, spool in self._parted[stream]:
            spool.extend(e for e in self.spools[stream] if (e.hash in own) == (log == OWN))

    def landings(self, stream: str) -> Sequence[tuple[int, Sequence[Event]]]:
        """What to append to which log."""
        return self._parted.get(stream) or [(self._log, self.spools.get(stream, ()))]

    def is_overtaken(self, streams: Mapping[str, Stream], heads: Heads) -> bool:
        """Whether a log was rewritten since the snapshot, or got some of these very events."""
        for name in self.spools:
            start, end = self._follower.heads[name], heads[name]
            if rewound(start) != rewound(end):
                return True
            if any(self.view.has(name, event.hash) for event in streams[name].read(start, end)):
                return True
        return False

    def _spool(self, stream: str, events: Sequence[Event]) -> None:
        if not events:
            return
        if stream not in self.spools:
            spool = self.spools[stream] = Spool(self._folder, self._log)
            self._follower.spooled[stream] = spool.event_at
        self.spools[stream].extend(events)
        self.view.register(stream, events, self._awaited.setdefault(stream, set()))


class BulkTransaction(Transaction[P]):
    """What it emits leaves memory at once, so it can be taken back only as a whole."""

    def __init__(self, job: Job[P], **terms: Any) -> None:
        super().__init__(job.view, **terms)
        self._job = job
        self._emissions = 0
        self._is_spoilt = False

    def emit(self, changes: Iterable[Change]) -> None:
        self._emissions += 1
        super().emit(changes)
        self.view.projection.settle()
        # Each stream's newest event stays, for `finish` to seal again.
        self._steps = list({step.stream: step for step in self._steps}.values())
        for stream, staged in self._staged.items():
            self._job.keep(stream, staged[:-1])
            del staged[:-1]

    def part(self, decide: Callable[[Transaction[P]], T]) -> T:
        mark = self._emissions
        try:
            return decide(self)
        except Exception:
            self._is_spoilt |= self._emissions != mark
            raise

    def finish(self) -> dict[str, list[Event]]:
        if self._is_spoilt:
            raise Failure("a part of a bulk write failed, so none of it was stored")
        return super().finish()
