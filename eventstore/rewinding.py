"""A store's state after only some of its events. Nothing of it is ever saved.

If few are left out, their subjects are folded again over the checkpoint. Otherwise the rest are
replayed from the start. Between two reads it holds neither a lock nor a version of the checkpoint.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Generic, TypeVar, cast
from weakref import finalize

from beadlog.eventstore.checkpoint import CheckpointBroken, CheckpointUnavailable
from beadlog.eventstore.errors import Damage
from beadlog.eventstore.event import Redacted
from beadlog.eventstore.folding import P, View
from beadlog.eventstore.follower import LONG_TAIL_EVENTS, Compactable, Follower, if_long
from beadlog.eventstore.redactions import Redactions
from beadlog.eventstore.scratch import scratch_view
from beadlog.eventstore.store import Store
from beadlog.eventstore.timeline import Cut, Timeline

T = TypeVar("T")

MOST_REWOUND_EVENTS = 30_000
"""Their subjects' rows all stay in memory."""
REWIND_COST = 4
"""Taking an event back takes about as long as replaying this many."""


class Rewound(Generic[P]):
    def __init__(
        self,
        store: Store[P],
        cut_of: Callable[[Timeline], Cut],
        threads: AbstractContextManager[object],
    ) -> None:
        """`cut_of` is asked again whenever the state has to be made anew."""
        self._store = store
        self._cut_of = cut_of
        self._threads = threads
        path = store.follower.checkpoint.path if store.follower.checkpoint else None
        self._follower = Follower(store.streams, store.make_projection, path)
        self._may_rewind = bool(path)
        self._is_rewound = False
        self._replayed: View[P] | None = None
        self._reading: View[P] | None = None
        self._scratch = ExitStack()
        finalize(self, self._scratch.close)

    def read(self, query: Callable[[View[P]], T]) -> T:
        """As `Store.read`. A query may fold more events in, if `cut_of` has them from then on."""
        with self._threads:
            if self._reading is not None:
                return query(self._reading)
            try:
                return self._attempt(query)
            except Damage:  # A purge or a repair may have moved the events.
                self.forget()
                return self._attempt(query)

    def forget(self) -> None:
        self._is_rewound, self._replayed = False, None
        self._scratch.close()

    def _attempt(self, query: Callable[[View[P]], T]) -> T:
        try:
            if self._may_rewind and self._replayed is None:
                try:
                    if self._has_rewound():
                        self._reading = self._follower.view
                        return query(self._reading)
                except (CheckpointBroken, CheckpointUnavailable):
                    self._may_rewind = False
                finally:
                    assert self._follower.checkpoint is not None
                    self._follower.checkpoint.close()
                self._follower.reset()
            self._reading = self._replayed = self._replayed or self._replay()
            self._reading.tables.relieve()
            return query(self._reading)
        except (CheckpointBroken, CheckpointUnavailable):
            self._replayed = None
            with self._scratch:  # It says what went wrong.
                raise
        finally:
            self._reading = None

    def _timelines(self) -> list[tuple[Timeline, Cut]]:
        store = self._store
        timelines = store.read(lambda view: [Timeline(store, name) for name in store.streams])
        return [(timeline, self._cut_of(timeline)) for timeline in timelines]

    def _has_rewound(self) -> bool:
        follower = self._follower
        if self._is_rewound and not follower.begin():
            return True
        self._is_rewound = False
        follower.reset()
        self._store.read(lambda view: None)  # Any rebuild happens here, where it is kept.
        follower.begin()
        chosen = self._timelines()  # After the checkpoint is pinned, so as not to be behind it.
        heads = {timeline.stream: timeline.head for timeline, _ in chosen}
        saved = sum(end.count for head in follower.heads.values() for end in head)
        unsaved = sum(sum(timeline.sizes) for timeline, _ in chosen) - saved
        if unsaved > LONG_TAIL_EVENTS or follower.is_past(heads) or not self._is_near(chosen):
            return False
        follower.catch_up(heads, may_save=False)
        for timeline, cut in chosen:
            if self._is_left_out(timeline, cut):
                projection = follower.view.projection
                for subject in cast(Compactable, projection).unsynced_subjects():
                    projection.save(timeline.stream, subject, None)
            else:
                _take_back(follower.view, timeline, timeline.without(cut))
        follower.view.projection.settle()
        self._is_rewound = True
        return True

    def _is_near(self, chosen: list[tuple[Timeline, Cut]]) -> bool:
        kept = sum(cut.size for _, cut in chosen)
        dropped = sum(sum(t.sizes) - cut.size for t, cut in chosen if not self._is_left_out(t, cut))
        return dropped <= MOST_REWOUND_EVENTS and dropped * REWIND_COST < kept

    def _is_left_out(self, timeline: Timeline, cut: Cut) -> bool:
        """Such a stream's subjects can be listed, so its events need not be read."""
        unsynced = getattr(self._follower.view.projection, "unsynced", None)
        return timeline.stream == unsynced and not cut.size

    def _replay(self) -> View[P]:
        store, chosen = self._store, self._timelines()
        find = {timeline.stream: timeline.event_at for timeline, _ in chosen}
        self._scratch.close()
        view = self._scratch.enter_context(
            scratch_view(store.make_projection, find, lambda stream, at: find[stream](at))
        )
        total = sum(cut.size for _, cut in chosen)
        with if_long(store.surroundings.progress, "Replaying", total) as step:
            for timeline, cut in chosen:
                view.absorb(timeline.stream, timeline.events(cut), step)
        return view


def _take_back(view: View[P], timeline: Timeline, cut: Cut) -> None:
    """Afterwards the tips lead to all the other events, but some may lead to each other."""
    stream, tips = timeline.stream, view.tips[timeline.stream]
    subjects: set[bytes] = set()
    dropped: set[bytes] = set()
    causes: set[bytes] = set()
    for event in timeline.events(cut):
        subjects.add(event.header.subject)
        dropped.add(event.hash)
        causes.update(event.causes)
    for subject in subjects:
        history = view.history(stream, subject)
        kept = [timeline.as_shown(event) for event in history if event.hash not in dropped]
        view.in_memory.update((event.hash, event) for event in kept if event.is_erased)
        if kept:
            view.fold_onto(stream, None, kept, view.projection.vocabulary.read)
        else:
            view.projection.save(stream, subject, None)
        if any(event.header.type == Redacted.TYPE for event in history):
            for key in Redactions(history).keys - Redactions(kept).keys:
                view.redactions[stream].delete(key)
    for event_hash in dropped:
        view.locations[stream].delete(event_hash)
    for event_hash in dropped & timeline.tips:
        tips.delete(event_hash)
    for event_hash in causes - dropped:
        tips.put(event_hash, b"")
