"""Keeps a view level with its logs: the checkpoint, plus a fold of the tail."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from typing import Generic, Protocol, cast

from msgspec import msgpack

from beadlog.eventstore.checkpoint import Checkpoint, CheckpointBroken, CheckpointUnavailable
from beadlog.eventstore.errors import Damage
from beadlog.eventstore.event import encode
from beadlog.eventstore.folding import P, View
from beadlog.eventstore.stream import EMPTY_HEAD, Head, Stream, rewound
from beadlog.eventstore.tables import Tables

Heads = dict[str, Head]
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
"""Opens a report on long work, given its name and size; the callback takes steps done."""

# Every command folds the tail again, so it is kept about as cheap as writing a checkpoint.
TAIL_ROWS = 96
TAIL_READS = 400
CHUNK_EVENTS = 50_000
# Index rows are written far faster at once and in order, so a rebuild holds this many back.
ROWS_IN_MEMORY = 3_000_000


def no_progress(name: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda done: None)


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
            lambda stream, location: self._streams[stream].event_at(location),
        )
        self.heads: Heads = dict.fromkeys(self._streams, EMPTY_HEAD)
        self._stamp: bytes | None = None
        self._is_writing = False
        self._tail_reads = 0
        """The checkpoint rows that folding the tail read, which can be many for a small change."""

    def begin(self) -> None:
        """Pin the checkpoint. Heads are read after this, so that they are never behind it."""
        base = self.view.tables.base
        if base is not None and (stamp := base.begin()) != self._stamp:
            self.view.tables.forget()
            self.heads = self._unstamp(stamp)
            self._stamp, self._tail_reads = stamp, 0

    def end(self) -> None:
        if self.checkpoint is not None:
            self.checkpoint.end()

    def catch_up(self, heads: Heads, *, may_save: bool) -> None:
        for name, stream in self._streams.items():
            start, end = self.heads[name], heads[name]
            if start == end:
                continue
            reads_before = self._rows_read()
            is_replay = start == EMPTY_HEAD or self._forget_if_compacted(name, start, end)
            try:
                self._fold(name, stream, rewound(end) if is_replay else start, end, may_save)
            except Damage as damage:
                if is_replay or rewound(stream.acknowledged() or end) != rewound(end):
                    raise
                # Only a replay can tell a damaged log from a checkpoint of some other log.
                raise CheckpointBroken(damage) from None
            self.heads[name] = end
            self._tail_reads += self._rows_read() - reads_before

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
        return view.tables.base is not None and (
            self._is_writing or is_costly or bool(view.passed_over)
        )

    def save(self) -> bool:
        """Move what is in memory into the checkpoint, which ends the pinned version."""
        if not self._spill():
            return False
        assert self.checkpoint is not None
        stamp = encode((self.view.projection.version, self.heads))
        self.checkpoint.commit(stamp)
        self._stamp, self._is_writing, self._tail_reads = stamp, False, 0
        return True

    def _fold(self, name: str, stream: Stream, start: Head, end: Head, may_save: bool) -> None:
        total = sum(b.count - a.count for a, b in zip(start, end, strict=True))
        events = stream.read(start, end)
        awaited: set[bytes] = set()
        with (self._progress if total > CHUNK_EVENTS else no_progress)("Rebuilding", total) as step:
            while chunk := list(islice(events, CHUNK_EVENTS)):
                self.view.register(name, chunk, awaited)
                self.view.fold(name, chunk)
                self.view.projection.settle()
                self.events_folded += len(chunk)
                step(len(chunk))
                if may_save and len(chunk) == CHUNK_EVENTS:
                    self._spill(only_wide=self.view.tables.changed_rows() < ROWS_IN_MEMORY)

    def _spill(self, *, only_wide: bool = False) -> bool:
        base = self.view.tables.base
        if base is None or not (self._is_writing or base.start_writing()):
            return False
        self._is_writing = True
        self.view.tables.spill(only_wide=only_wide)
        return True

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
        is_rebuilt = (
            isinstance(fault, CheckpointBroken)
            and attempt == 0
            and self.checkpoint is not None
            and self.checkpoint.discard()
        )
        self.reset(use_checkpoint=is_rebuilt)
