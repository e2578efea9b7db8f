"""The merge of a bead after each of its events, without starting again for each."""

from beadlog.eventstore.causality import fold_order
from beadlog.eventstore.projection import Fact, Saw
from beadlog.projections.tracker import events
from beadlog.projections.tracker.fold import apply, mentions, merge_imports
from beadlog.projections.tracker.fold.draft import Draft
from beadlog.projections.tracker.fold.merge import Merge


class GrowingMerge:
    def __init__(self, uid: bytes, saw: Saw, *, is_local: bool) -> None:
        """`saw` must know each fact by the time that it is added."""
        self._uid, self._saw, self._is_local = uid, saw, is_local
        self._facts: list[Fact] = []
        self._applied = 0
        self._latest: tuple[int, bytes] | None = None
        self._draft: Draft | None = None
        self._merge: Merge | None = None
        """None once it cannot take the next fact as it comes."""
        self._is_concurrent = False
        self._records: list[Fact] = []
        self._dimensions: set[str] = set()
        self._stems: set[str] = set()
        """The dimensions in which a plain label could stand for a state."""

    def add(self, fact: Fact, *, saw_all: bool = False) -> None:
        order = fold_order(fact)
        self._latest = max(order, self._latest or order)
        if self._is_entangled(fact) or order != self._latest:
            self._merge = None
        self._is_concurrent |= not saw_all
        self._facts.append(fact)

    def draft(self) -> Draft:
        """Of what `merge_bead` would give, but with no conflicts.

        The next call changes it in place, or else leaves it alone and gives another.
        """
        if self._draft is None or (self._merge is None and self._is_concurrent):
            self._facts.sort(key=fold_order)
            self._merge = Merge(self._uid, self._needed(), self._saw, is_local=self._is_local)
            self._draft = Draft(self._merge.bead)
        else:
            for fact in self._facts[self._applied :]:
                if self._merge:
                    self._merge.apply(fact, self._draft)
                else:
                    apply.apply(self._draft.bead, fact, None, self._draft)
        self._applied, self._is_concurrent = len(self._facts), False
        return self._draft

    def _needed(self) -> list[Fact]:
        """What a merge that starts again is given."""
        return self._facts[:]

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
