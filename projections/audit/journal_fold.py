"""Folds events one at a time in the order of their arrival, as far as the journal shows them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import cast

from msgspec.structs import replace

from beadlog.eventstore.causality import ancestry, fold_order
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View
from beadlog.eventstore.projection import Fact
from beadlog.projections.streams import TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.fold.growing_merge import GrowingMerge
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.fold.state import TrackerState

# A row's issue has no comments, and these change nothing else in it.
_OF_COMMENTS = (events.Commented.TYPE, events.CommentEdited.TYPE, events.CommentDeleted.TYPE)


def folded_in_turn(view: View[TrackerState], coming: Sequence[Event]) -> Iterator[Event]:
    """Each logged event of a synced bead, as soon as the view has it."""
    state = view.projection
    merges: dict[bytes, GrowingMerge] = {}

    def facts_of(some: Iterable[Event]) -> list[Fact]:
        return view.facts([event for event in some if event.header.type not in _OF_COMMENTS])

    view.register(TRACKER, coming, set())
    view.in_memory.update((event.hash, event) for event in coming if event.is_erased)
    for number, event in enumerate(coming):
        uid, basis = event.header.subject, event.header.basis
        before = cast(Bead, state.load(TRACKER, uid) or Bead(uid=uid))
        is_shown = event.header.type not in _OF_COMMENTS
        if is_shown and uid not in merges and basis != before.heads:
            history = view.history(TRACKER, uid)
            later = (each for each in coming[number:] if each.header.subject == uid)
            saw = ancestry(sorted((*history, *later), key=fold_order))
            merges[uid] = GrowingMerge(uid, saw, is_local=False)
            merges[uid].add(*facts_of(history))
        if is_shown and uid not in merges:
            view.fold(TRACKER, [event])
        else:
            if is_shown:
                merges[uid].add(*facts_of([event]))
            heads = tuple(sorted({*before.heads, event.hash}.difference(basis)))
            order = max(before.order, event.header.order)
            after = merges[uid].bead() if is_shown else before
            state.save(TRACKER, uid, replace(after, heads=heads, order=order))
        state.settle()
        yield event
