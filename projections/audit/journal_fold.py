"""Folds events one at a time in the order of their arrival, as far as the journal shows them."""

from collections.abc import Iterator, Sequence
from typing import cast

from msgspec.structs import replace

from beadlog.eventstore.causality import Ancestry
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View
from beadlog.projections.streams import TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.fold.growing.merge import GrowingMerge
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.fold.state import TrackerState

# A row's issue has no comments, and these change nothing else in it.
_OF_COMMENTS = (events.Commented.TYPE, events.CommentEdited.TYPE, events.CommentDeleted.TYPE)
_BYTES_KEPT = 150_000_000
"""Of the beads that a page does not touch. The largest stay, as they are the dearest to redo."""
_BYTES_A_FACT = 1_500
_FEW_BYTES = 20 * _BYTES_A_FACT


class _Concurrent:
    """A bead whose events did not all see one another."""

    def __init__(self, uid: bytes) -> None:
        self.ancestry = Ancestry()
        self.merge = GrowingMerge(uid, self.ancestry.saw, is_local=False)
        self.size = 0
        """Roughly, in bytes."""

    def add(self, view: View[TrackerState], some: list[Event], *, saw_all: bool = False) -> None:
        self.ancestry.extend(some)
        self.size += sum(_BYTES_A_FACT + len(event.parts.text) for event in some)
        for fact in view.facts([event for event in some if event.header.type not in _OF_COMMENTS]):
            self.merge.add(fact, saw_all=saw_all)


class JournalFold:
    """It takes one page after another, and remembers the concurrent beads that it met."""

    def __init__(self) -> None:
        self._merges: dict[bytes, _Concurrent] = {}

    def in_turn(self, view: View[TrackerState], coming: Sequence[Event]) -> Iterator[Event]:
        """Each logged event of a synced bead, as soon as the view has it."""
        # A page that fails is folded again, so nothing of it may be remembered before its end.
        merges, self._merges = self._merges, {}
        _trim(merges, {event.header.subject for event in coming})
        state = view.projection
        for event in coming:
            # One at a time: an event that was lost must not be found before it has come back.
            view.locations[TRACKER].put(event.hash, event.location)
            if event.is_erased:
                view.in_memory[event.hash] = event
            uid, basis = event.header.subject, event.header.basis
            before = cast(Bead, state.load(TRACKER, uid) or Bead(uid=uid))
            is_shown = event.header.type not in _OF_COMMENTS
            if uid in merges and event.hash not in merges[uid].ancestry.missing:
                saw_all = basis == before.heads and event.header.order > before.order
                merges[uid].add(view, [event], saw_all=saw_all)
            elif uid in merges or (is_shown and basis != before.heads):
                merges[uid] = _Concurrent(uid)
                merges[uid].add(view, view.history(TRACKER, uid, [event]))
            if is_shown and uid not in merges:
                view.fold(TRACKER, [event])
            else:
                heads = tuple(sorted({*before.heads, event.hash}.difference(basis)))
                order = max(before.order, event.header.order)
                after = merges[uid].merge.draft().finish() if is_shown else before
                state.save(TRACKER, uid, replace(after, heads=heads, order=order))
            state.settle()
            yield event
        view.register(TRACKER, coming, set())
        self._merges = merges


def _trim(merges: dict[bytes, _Concurrent], needed: set[bytes]) -> None:
    sizes = {uid: merges[uid].size for uid in merges.keys() - needed}
    total = 0
    for uid in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if total >= _BYTES_KEPT or sizes[uid] < _FEW_BYTES:
            del merges[uid]
        total += sizes[uid]
