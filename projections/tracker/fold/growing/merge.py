"""Takes a bead's events one at a time, and chooses the cheapest way to their merge."""

from beadlog.eventstore.causality import fold_order
from beadlog.eventstore.projection import Fact, Saw
from beadlog.projections.tracker.fold import apply
from beadlog.projections.tracker.fold.draft import Draft
from beadlog.projections.tracker.fold.growing.weave import Weave, can_weave
from beadlog.projections.tracker.fold.merge import merge_bead


class GrowingMerge:
    def __init__(self, uid: bytes, saw: Saw, *, is_local: bool) -> None:
        """`saw` must know each fact by the time that it is added."""
        self._uid, self._saw, self._is_local = uid, saw, is_local
        self._facts: list[Fact] = []
        self._in_turn = 0
        """How many of the last facts each saw all before it."""
        self._weave: Weave | None = None
        self._draft: Draft | None = None
        """None while the merge has to start again."""

    def add(self, fact: Fact, *, saw_all: bool = False) -> None:
        """It must come after those that it saw, and comments must come in fold order."""
        self._facts.append(fact)
        self._in_turn = self._in_turn + 1 if saw_all else 0
        can_go_on = (self._is_restless and can_weave(fact)) if self._weave else saw_all
        if apply.is_snapshot(fact) or not can_go_on:
            self._draft = self._weave = None
        elif self._weave:
            self._weave.add(fact)
        elif self._draft:
            apply.apply(self._draft.bead, fact, None, self._draft)

    def draft(self) -> Draft:
        """What `merge_bead` would give of the issue's JSON, its edges, comments and claimants.

        Later facts change it in place, or else leave it alone and give another.
        """
        if self._draft is None:
            self._facts.sort(key=fold_order)
            if self._is_restless and all(map(can_weave, self._facts)):
                self._weave = Weave(self._uid, self._facts, self._saw, is_local=self._is_local)
                self._draft = self._weave.draft
            else:
                bead = merge_bead(self._uid, self._facts, self._saw, is_local=self._is_local)
                self._draft = Draft(bead)
        if self._weave:
            self._weave.settle()
        return self._draft

    @property
    def _is_restless(self) -> bool:
        """A weave is dearer for each fact. It ends when a calm has paid for starting one again."""
        return 2 * self._in_turn < len(self._facts)
