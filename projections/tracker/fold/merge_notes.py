"""Which lines follow the notes that were set last, so that none is lost or given twice."""

from collections.abc import Iterable

from beadlog.eventstore.projection import Fact
from beadlog.projections.tracker import events
from beadlog.projections.tracker.fold.apply import text_of
from beadlog.projections.tracker.fold.chains import FIRST, Chains, Line, Place, Placed
from beadlog.projections.tracker.fold.merge_imports import Records, first_line, holds


def sets_notes(fact: Fact) -> bool:
    return type(fact.body) is events.Updated and "notes" in fact.body.names


class Notes:
    """Each fact must come after those that it saw."""

    def __init__(self, snapshot: Fact | None, records: Records) -> None:
        self._last = Placed(FIRST, snapshot) if snapshot else None
        self._records = records
        self._lines = Chains[Line](records.saw)
        self._unreplaced = Chains[Line](records.saw)
        """The lines that no setter saw."""

    def add(self, place: Place, note: Fact) -> Line:
        self._lines.add(line := Line(place, note, text_of(note, "text"), first_line(note)))
        self._unreplaced.add(line)
        return line

    def set(self, place: Place, setter: Fact) -> None:
        for chain, seen in self._unreplaced.seen_by(setter):
            del chain[:seen]
        if self._last is None or self._last.place < place:
            self._last = Placed(place, setter)

    def is_shown(self, line: Line) -> bool:
        """Of a line that no setter saw: whether no record had brought it to the last one."""
        if (last := self._last) is None:
            return True
        if line.place < last.place and self._records.knew(last.fact.hash, line.fact.hash):
            return False
        return not holds(last.fact, line.fact, self._records.saw)

    def shown(self) -> list[Line]:
        """New notes replace only the lines that their writer could have read.

        An import does not bring back a line that another setter replaced.
        """
        unseen: Iterable[Line] = self._unreplaced
        if self._last and sets_notes(last := self._last.fact) and not last.body.is_imported:
            unseen = [line for chain, seen in self._lines.seen_by(last) for line in chain[seen:]]
        imported = self._records.by_line
        return sorted([x for x in unseen if x.start not in imported or self.is_shown(x)])
