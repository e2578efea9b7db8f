"""Keeps a view level with its logs: the checkpoint, plus a fold of the tail."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Generic, Protocol, cast

from msgspec import msgpack

from beadlog.eventstore.blocks import Blocks
from beadlog.eventstore.checkpoint import (
    Checkpoint,
    CheckpointBroken,
    CheckpointBusy,
    CheckpointUnavailable,
)
from beadlog.eventstore.errors import Damage
from beadlog.eventstore.event import Event, encode
from beadlog.eventstore.folding import P, View, chunks
from beadlog.eventstore.segments import SPOOLED
from beadlog.eventstore.stream import EMPTY_HEAD, Head, Stream, rewound
from beadlog.eventstore.tables import Tables

Heads = dict[str, Head]
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
"""Opens a report on long work, given its name and size; the callback takes steps done."""

# Every command folds the tail again, so it is kept about as cheap as writing a checkpoint.
TAIL_ROWS = 96
TAIL_READS = 400
LONG_TAIL_EVENTS = 2_000
"""A tail that one process folds for all."""
_PROGRESS_EVENTS = 50_000
# Many times what the fold takes, so that only a process that is stuck is given up on.
_PATIENCE_S_PER_EVENT = 0.002
_POLL_S = 0.02


def no_progress(name: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda done: None)


def if_long(
    progress: Progress, name: str, events: int
) -> AbstractContextManager[Callable[[int], None]]:
    return (progress if events > _PROGRESS_EVENTS else no_progress)(name, events)


class Compactable(Protocol):
    """A projection with a stream that is never synced, whose log may be rewritten."""

    unsynced: str

    def unsynced_subjects(self) -> list[bytes]: ...


class Follower(Generic[P]):
    def __init__(
        self,
        streams: Mapping[str, Stream],
        make_projection: Callable[[Tables], P],
        checkpoint_path: str | None,
        progress: Progress = no_progress,
    ) -> None:
        def has_log() -> bool:
            return any(os.path.isdir(stream.folder) for stream in streams.values())

        self.checkpoint = Checkpoint(checkpoint_path, has_log) if checkpoint_path else None
        self.events_folded = 0
        self.spooled: dict[str, Callable[[int], Event]] = {}
        """Finds the events of a bulk write that is under way."""
        self._streams = streams
        self._make_projection = make_projection
        self._progress = progress
        self.reset()

    def reset(self, *, use_checkpoint: bool = True) -> None:
        """Drop everything that is in memory."""
        self.end()
        self.view = View(
            Tables(self.checkpoint if use_checkpoint else None),
            self._make_projection,
            list(self._streams),
            self._event_at,
        )
        self.blocks = {name: Blocks(self.view, name) for name in self._streams}
        self.heads: Heads = dict.fromkeys(self._streams, EMPTY_HEAD)
        self._stamp: bytes | None = None
        self._tail_reads = 0
        """The checkpoint rows that folding the tail read, which can be many for a small change."""

    def begin(self) -> bool:
        """Pin the checkpoint, and say whether it is new, which drops the rows in memory.

        Heads are read after this, so that they are never behind it.
        """
        base = self.view.tables.base
        if base is None or (stamp := base.begin()) == self._stamp:
            return False
        self.view.tables.forget()
        for blocks in self.blocks.values():
            blocks.forget_noted()
        self.heads = self._unstamp(stamp)
        self._stamp, self._tail_reads = stamp, 0
        return True

    def end(self) -> None:
        if self.checkpoint is not None:
            self.checkpoint.end()

    def has_waited(self, heads: Heads, since: float) -> bool:
        """Before a long fold: either become the one who does it, or pause for the one who is.

        After a pause, begin again. `since` is when the waiting began, on the monotonic clock.
        """
        tail = sum(_distance(self.heads[name], end) for name, end in heads.items())
        if tail < LONG_TAIL_EVENTS or time.monotonic() - since > tail * _PATIENCE_S_PER_EVENT:
            return False
        return not (self.checkpoint and self.checkpoint.is_reserved) and self.has_waited_to_write()

    def has_waited_to_write(self) -> bool:
        """Become the checkpoint's writer if that is possible, or pause because another is."""
        base = self.view.tables.base
        if base is None or base.start_writing() or not base.is_busy:
            return False
        self.end()
        time.sleep(_POLL_S)
        return True

    def catch_up(self, heads: Heads, *, may_save: bool) -> None:
        for name, stream in self._streams.items():
            start, end = self.heads[name], heads[name]
            if start == end:
                continue
            reads_before = self._rows_read()
            is_replay = start == EMPTY_HEAD or self._forget_if_compacted(name, start, end)
            if is_replay:
                self.blocks[name].clear()
            try:
                self._fold(name, stream, rewound(end) if is_replay else start, end, may_save)
            except Damage as damage:
                if is_replay or rewound(stream.acknowledged() or end) != rewound(end):
                    raise
                # Only a replay can tell a damaged log from a checkpoint of some other log.
                raise CheckpointBroken(damage) from None
            self.heads[name] = end
            self._tail_reads += self._rows_read() - reads_before

    @property
    def has_folded(self) -> bool:
        return any(head != EMPTY_HEAD for head in self.heads.values())

    def is_near(self, heads: Heads) -> bool:
        """Whether catching up with these heads is quick."""
        return all(
            start == end or (rewound(start) == rewound(end) and _distance(start, end) < TAIL_ROWS)
            for start, end in zip(self.heads.values(), heads.values(), strict=True)
        )

    def is_past(self, heads: Heads) -> bool:
        """Whether more has been folded than these heads count."""
        return any(
            folded.count > end.count
            for name, head in heads.items()
            for folded, end in zip(self.heads[name], head, strict=True)
        )

    def _rows_read(self) -> int:
        return self.checkpoint.rows_read if self.checkpoint else 0

    def _forget_if_compacted(self, name: str, start: Head, end: Head) -> bool:
        """A stream that was rewritten is folded again alone, if its subjects can be listed."""
        projection = self.view.projection
        if rewound(start) == rewound(end) or name != getattr(projection, "unsynced", None):
            return False
        self.view.forget(name, cast("Compactable", projection).unsynced_subjects())
        projection.settle()
        return True

    def is_save_due(self) -> bool:
        view = self.view
        is_costly = view.tables.changed_rows() >= TAIL_ROWS or self._tail_reads >= TAIL_READS
        base = view.tables.base
        return base is not None and (base.is_writing or is_costly or bool(view.passed_over))

    def save(self) -> bool:
        """Move what is in memory into the checkpoint, which ends the pinned version."""
        for blocks in self.blocks.values():
            blocks.settle()
        if not self.view.tables.spill():
            return False
        assert self.checkpoint is not None
        stamp = encode((self.view.projection.version, self.heads))
        self.checkpoint.commit(stamp)
        self._stamp, self._tail_reads = stamp, 0
        return True

    def _fold(self, name: str, stream: Stream, start: Head, end: Head, may_save: bool) -> None:
        def noted() -> Iterator[Event]:
            for number, chunk in enumerate(chunks(stream.read(start, end))):
                if number:
                    self.blocks[name].settle(has_more=True)
                self.blocks[name].note(chunk)
                yield from chunk

        with if_long(self._progress, "Rebuilding", _distance(start, end)) as step:
            self.events_folded += self.view.absorb(name, noted(), step, may_spill=may_save)

    def _event_at(self, stream: str, location: int) -> Event:
        read = self.spooled[stream] if location & SPOOLED else self._streams[stream].event_at
        return read(location)

    def _unstamp(self, stamp: bytes | None) -> Heads:
        if stamp is None:
            return dict.fromkeys(self._streams, EMPTY_HEAD)
        try:
            version, heads = msgpack.decode(stamp, type=tuple[int, Heads])
        except (ValueError, TypeError) as error:
            raise CheckpointBroken(error) from None
        if version != self.view.projection.version or heads.keys() != self._streams.keys():
            raise CheckpointBroken("it is of another version")
        return heads

    def recover_from(self, fault: CheckpointBroken | CheckpointUnavailable, attempt: int) -> None:
        """Rebuild a broken checkpoint once; failing that, go on in memory."""
        checkpoint = self.checkpoint
        if checkpoint is None or attempt > 1:
            is_usable = False
        elif isinstance(fault, CheckpointBusy) or checkpoint.is_replaced:
            is_usable = True  # Others are making it anew at this moment.
        else:
            is_broken = isinstance(fault, CheckpointBroken) and not attempt
            is_usable = is_broken and checkpoint.discard_once()
        self.reset(use_checkpoint=is_usable)


def _distance(start: Head, end: Head) -> int:
    return sum(b.count - a.count for a, b in zip(start, end, strict=True))
