"""How imported records merge with each other, and with the events that they were exported from.

A record reaches a clone outside the log, so `basis` says neither how old it is nor what it holds.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from beadlog.eventstore.projection import Fact, Saw
from beadlog.projections.tracker import events
from beadlog.projections.tracker.fold.apply import text_of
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


def by_age(facts: Sequence[Fact], snapshot: Fact | None, saw: Saw) -> Sequence[Fact]:
    """The facts, such that no imported change undoes something newer that it did not see."""
    if not any(map(is_imported_change, facts)):
        return facts
    placed: list[tuple[int, Fact]] = []
    for fact in facts:
        order = fact.header.order
        if is_imported_change(fact):
            order = min(order, _earliest_order(fact, placed, saw))
            if snapshot and _is_outdated_by(fact, snapshot, saw):
                body = replace(fact.body, values=snapshot.body.fields)
                fact = replace(fact, body=body, text=snapshot.text)
        placed.append((order, fact))
    return [fact for _, fact in sorted(placed, key=lambda pair: pair[0])]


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


def through_records(facts: Sequence[Fact], saw: Saw) -> Saw:
    """`saw`, widened: whoever saw an imported record saw the notes and the claim in it."""
    records = [fact for fact in facts if is_record(fact)]
    if not records:
        return saw
    holders = {
        fact.hash: [record.hash for record in records if holds(record, fact, saw)]
        for fact in facts
        if type(fact.body) in (events.Noted, events.Claimed)
    }

    def knew(later: bytes, earlier: bytes) -> bool:
        others = (record for record in holders.get(earlier, ()) if record != later)
        return saw(later, earlier) or any(saw(later, record) for record in others)

    return knew


def _earliest_order(change: Fact, placed: list[tuple[int, Fact]], saw: Saw) -> int:
    """A comment or a redaction made just before an import must not make its fields look new."""
    earliest = _values(change).updated_at
    for order, fact in reversed(placed):
        if fact.header.order <= earliest:
            break  # None is placed after its own order.
        if type(fact.body) in _CHANGE_FIELDS and saw(change.hash, fact.hash):
            earliest = max(earliest, order)
    return earliest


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
