"""The merge of a bead after each of its events, without starting again for each."""

from bisect import bisect_right

from msgspec.structs import replace

from beadlog.eventstore.projection import Fact, Saw
from beadlog.projections.tracker import events
from beadlog.projections.tracker.fold import mentions, merge_imports
from beadlog.projections.tracker.fold.draft import Draft
from beadlog.projections.tracker.fold.merge import Merge
from beadlog.projections.tracker.fold.model import Bead


class GrowingMerge:
    def __init__(self, uid: bytes, saw: Saw, *, is_local: bool) -> None:
        """`saw` must know all the facts that will be added."""
        self._uid, self._saw, self._is_local = uid, saw, is_local
        self._facts: list[Fact] = []
        self._merge: Merge | None = None
        self._merged = 0
        self._records: list[Fact] = []
        self._dimensions: set[str] = set()
        self._stems: set[str] = set()
        """The dimensions in which a plain label could stand for a state."""

    def add(self, *facts: Fact) -> None:
        for fact in facts:
            place = bisect_right(self._facts, _order(fact), key=_order)
            self._facts.insert(place, fact)
            if self._is_entangled(fact) or place < self._merged:
                self._merge = None

    def bead(self) -> Bead:
        """As `merge_bead` would give it, but with no conflicts."""
        if self._merge is None:
            self._merge = Merge(self._uid, self._facts[:], self._saw, is_local=self._is_local)
        else:
            draft = Draft(self._merge.bead)
            for fact in self._facts[self._merged :]:
                self._merge.apply(fact, draft)
            draft.finish()
        self._merged = len(self._facts)
        return replace(self._merge.bead)

    def _is_entangled(self, fact: Fact) -> bool:
        """Whether a merge would read this fact, or another because of it, in some special way."""
        match body := fact.body:
            case _ if merge_imports.is_record(fact):
                self._records.append(fact)
                return True
            case events.Noted() | events.Claimed():
                return any(merge_imports.holds(each, fact, self._saw) for each in self._records)
            case events.Labelled(dimension="", added=(label,)):
                stems = {label[:end] for end, mark in enumerate(label) if mark == ":"}
                self._stems |= stems
                return not stems.isdisjoint(self._dimensions)
            case events.Labelled() if body.dimension:
                self._dimensions.add(body.dimension)
                return body.dimension in self._stems
        return type(body) is events.Created or mentions.is_rewrite(fact)


def _order(fact: Fact) -> tuple[int, bytes]:
    return fact.header.order, fact.hash
