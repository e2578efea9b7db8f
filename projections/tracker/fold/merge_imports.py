"""How imported records merge with each other, and with the events that they were exported from.

A record reaches a clone outside the log, so `basis` says neither how old it is nor what it holds.
"""

from bisect import bisect_left
from collections.abc import Iterator
from operator import itemgetter

from msgspec.structs import replace

from beadlog.eventstore.projection import Fact, Saw
from beadlog.projections.tracker import events
from beadlog.projections.tracker.fold.apply import text_of
from beadlog.projections.tracker.fold.chains import Chains, Placed
from beadlog.projections.tracker.vocabulary import IN_PROGRESS
from beadlog.projections.values.times import whole_seconds

_CHANGE_FIELDS = (
    events.Updated,
    events.Claimed,
    events.Released,
    events.Closed,
    events.Reopened,
    events.Renamed,
    events.Noted,
    events.MetadataChanged,
    events.Deleted,
)
_Index = dict[str, list[tuple[int, Fact]]]
"""Records, each with the newest `updated_at` of any so far, which is there to be bisected."""


class Ages:
    """Places facts such that no imported change undoes something newer that it did not see."""

    def __init__(self, snapshot: Fact | None, saw: Saw) -> None:
        self._snapshot, self._saw = snapshot, saw
        self._changes = Chains[Placed](saw)
        """A comment or a redaction made just before an import must not make its fields look new."""

    def place(self, fact: Fact) -> Placed:
        """It must come after those that it saw."""
        age = order = fact.header.order
        if is_imported_change(fact):
            seen = (chain[n - 1].place[0] for chain, n in self._changes.seen_by(fact) if n)
            age = min(order, max([_values(fact).updated_at, *seen]))
            if (snapshot := self._snapshot) and _is_outdated_by(fact, snapshot, self._saw):
                body = replace(fact.body, values=snapshot.body.fields)
                fact = replace(fact, body=body, text=snapshot.text)
        placed = Placed((age, order, fact.hash), fact)
        if type(fact.body) in _CHANGE_FIELDS:
            self._changes.add(placed)
        return placed


class Records:
    """Whoever saw an imported record knew of the notes and the claim in it."""

    def __init__(self, saw: Saw) -> None:
        self.saw = saw
        self.numbers: dict[bytes, int] = {}
        """How many facts were added before each. None of those saw it."""
        self.by_line: _Index = {}
        self._by_holder: _Index = {}
        self._holdable: dict[bytes, Fact] = {}
        self._found_in: dict[bytes, bytes] = {}
        """The record that held each when it was last asked for, which saves searching texts."""
        self._newest = -1 << 64

    def add(self, fact: Fact) -> None:
        """It must come after those that it saw."""
        self.numbers[fact.hash] = len(self.numbers)
        if type(fact.body) in (events.Noted, events.Claimed):
            self._holdable[fact.hash] = fact
        elif is_record(fact):
            values = _values(fact)
            self._newest = max(self._newest, values.updated_at)
            entry = self._newest, fact
            for line in set(text_of(fact, "notes").split("\n")):
                self.by_line.setdefault(line, []).append(entry)
            if values.status == IN_PROGRESS:
                self._by_holder.setdefault(values.assignee, []).append(entry)

    def knew(self, later: bytes, earlier: bytes) -> bool:
        """`saw`, widened."""
        if self.saw(later, earlier):
            return True
        if not self.by_line or earlier not in self._holdable:
            return False
        if (tried := self._found_in.get(earlier, later)) != later and self.saw(later, tried):
            return True
        for run in self._holders(self._holdable[earlier], self.numbers[later]):
            for record in run:
                if self.saw(later, record.hash):
                    self._found_in[earlier] = record.hash
                    return True
        return False

    def unknown_until(self, fact: Fact) -> int:
        """Only a fact with a higher number than this can have known of a note or a claim."""
        runs = self._holders(fact, self.numbers[fact.hash])
        return min(self.numbers[each.hash] for each in (fact, *(next(run, fact) for run in runs)))

    def _holders(self, fact: Fact, before: int) -> Iterator[Iterator[Fact]]:
        """The records below some number that hold a note or a claim, in runs from the lowest."""

        def run(records: list[tuple[int, Fact]]) -> Iterator[Fact]:
            start = bisect_left(records, whole_seconds(fact.header.time), key=itemgetter(0))
            for _, record in map(records.__getitem__, range(start, len(records))):
                if self.numbers[record.hash] >= before:
                    break
                if holds(record, fact, self.saw):
                    yield record

        if type(fact.body) is events.Noted:
            index, keys = self.by_line, {first_line(fact)}
        else:
            index, keys = self._by_holder, {"", fact.body.assignee}
        return (run(index[key]) for key in keys if key in index)


def first_line(note: Fact) -> str:
    """What a note is looked for by among the lines of records."""
    return text_of(note, "text").partition("\n")[0]


def holds(record: Fact, fact: Fact, saw: Saw) -> bool:
    """Whether an imported record was exported from a clone that had this note or claim."""
    if not is_record(record) or whole_seconds(fact.header.time) > _values(record).updated_at:
        return False
    if type(fact.body) is events.Noted:
        is_there = f"\n{text_of(fact, 'text')}\n" in f"\n{text_of(record, 'notes')}\n"
    else:
        values = _values(record)  # A change that keeps the assignee does not name one.
        is_there = values.status == IN_PROGRESS and values.assignee in ("", fact.body.assignee)
    return is_there and not saw(fact.hash, record.hash)


def _is_outdated_by(change: Fact, snapshot: Fact, saw: Saw) -> bool:
    is_older = _values(change).updated_at < _values(snapshot).updated_at
    return is_older and is_record(snapshot) and not saw(change.hash, snapshot.hash)


def is_record(fact: Fact) -> bool:
    return type(fact.body) in (events.Created, events.Updated) and fact.body.is_imported


def is_imported_change(fact: Fact) -> bool:
    return type(fact.body) is events.Updated and fact.body.is_imported


def _values(record: Fact) -> events.Fields:
    body: events.Created | events.Updated = record.body
    return body.fields if isinstance(body, events.Created) else body.values
