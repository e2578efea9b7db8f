"""The merge of a bead after each of its events."""

from bisect import insort

from beadlog.eventstore.projection import Fact, Saw
from beadlog.projections.tracker.fold.merge import merge_bead
from beadlog.projections.tracker.fold.model import Bead


class GrowingMerge:
    def __init__(self, uid: bytes, saw: Saw, *, is_local: bool) -> None:
        """`saw` must know all the facts that will be added."""
        self._uid, self._saw, self._is_local = uid, saw, is_local
        self._facts: list[Fact] = []

    def add(self, *facts: Fact) -> None:
        for fact in facts:
            insort(self._facts, fact, key=lambda each: (each.header.order, each.hash))

    def bead(self) -> Bead:
        return merge_bead(self._uid, self._facts, self._saw, is_local=self._is_local)
