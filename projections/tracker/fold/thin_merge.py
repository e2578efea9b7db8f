"""A growing merge for events that come out of fold order, as when older ones arrive by sync.

Each such event makes it start again, so it is kept short: an edit that later ones overwrite is
dropped, and one note stands in for all. Only the fields of an issue's JSON are sure to be right.
"""

from bisect import insort
from operator import itemgetter

from msgspec.structs import replace

from beadlog.eventstore.causality import fold_order
from beadlog.eventstore.projection import Fact, Saw
from beadlog.projections.tracker import events
from beadlog.projections.tracker.fold import merge_imports
from beadlog.projections.tracker.fold.apply import text_of
from beadlog.projections.tracker.fold.growing_merge import GrowingMerge
from beadlog.projections.tracker.fold.merge import writes

_OF_CLAIMS = frozenset({"status", "assignee"})


class ThinMerge(GrowingMerge):
    def __init__(self, uid: bytes, saw: Saw) -> None:
        super().__init__(uid, saw, is_local=False)
        self._all: list[Fact] = []
        self._notes: list[tuple[tuple[int, bytes], str, Fact]] = []
        self._may_drop = self._may_join = True

    def add(self, fact: Fact, *, saw_all: bool = False) -> None:
        super().add(fact, saw_all=saw_all)
        self._all.append(fact)
        # Where an imported change goes depends on every event that it saw.
        may_drop = self._may_drop and not merge_imports.is_imported_change(fact)
        may_join = may_drop and self._may_join and not self._tells_notes_apart(fact)
        if (may_drop, may_join) != (self._may_drop, self._may_join):
            self._may_drop, self._may_join = may_drop, may_join
            self._facts, self._notes, self._draft = self._all[:], [], None

    def _needed(self) -> list[Fact]:
        kept, overwritten = list[Fact](), set[str]()
        for fact in reversed(self._facts):
            slots = _plain_slots(fact) if self._may_drop else set()
            if self._may_join and type(fact.body) is events.Noted:
                insort(self._notes, (fold_order(fact), text_of(fact, "text"), fact))
            elif not slots or not slots <= overwritten:
                kept.append(fact)
                overwritten |= slots
        kept.reverse()
        self._facts = kept[:]
        if self._notes:
            lines = "\n".join(map(itemgetter(1), self._notes))
            insort(kept, replace(self._notes[-1][2], text={"text": lines}), key=fold_order)
        return kept

    def _tells_notes_apart(self, fact: Fact) -> bool:
        match body := fact.body:
            case events.Updated():
                return "notes" in body.names or "notes" in body.mentioned_in
            case events.Noted():
                is_first_known = all(self._saw(fact.hash, each.hash) for each in self._records)
                return not (is_first_known and text_of(fact, "text"))
        return merge_imports.is_record(fact) and len(self._all) > 1


def _plain_slots(fact: Fact) -> set[str]:
    """The slots that an event sets, if it does nothing else and reads nothing."""
    match body := fact.body:
        case events.Updated() if not body.mentions and _OF_CLAIMS.isdisjoint(body.names):
            return set(body.names)
        case events.Labelled(dimension="") if not any(":" in label for label in body.added):
            return set(writes(fact))
        case events.MetadataChanged() | events.Linked() | events.Unlinked():
            return set(writes(fact))
    return set()
