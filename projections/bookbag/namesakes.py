"""Keeps apart the records of different beads that were submitted under one id."""

from collections.abc import Sequence

from msgspec.structs import replace

from beadlog.eventstore.projection import Fact, Saw
from beadlog.projections.bookbag import events
from beadlog.projections.bookbag.fold import fold
from beadlog.projections.bookbag.model import Bag


def fold_apart(bag: Bag | None, facts: Sequence[Fact], saw: Saw | None = None) -> Bag:
    """All of a subject's records: the first, with the others as its `namesakes`."""
    records = bag.records if bag else [Bag()]
    uids = [record.uid for record in records]
    places = {name: n for n, record in enumerate(records) for name in _names(record)}
    shares: dict[int, list[Fact]] = {}
    for fact in facts:
        if not isinstance(body := fact.body, events.Entry):
            continue
        if body.fingerprint in places:
            place = places[body.fingerprint]
        elif type(body) is events.Submitted:
            place = places[fact.hash] = _place_of_submission(uids, body)
        elif type(body) is events.Settled:
            place = uids.index(body.uid) if body.uid in uids else 0
        else:
            place = places.get(getattr(body, "submission", b""), 0)
        if body.fingerprint:
            places[body.fingerprint] = places[fact.hash] = place
        shares.setdefault(place, []).append(fact)
    records += (Bag() for _ in uids[len(records) :])
    first, *others = (
        replace(fold(record, shares.get(n, ()), saw), uid=uids[n], namesakes=())
        for n, record in enumerate(records)
    )
    return replace(first, namesakes=tuple(others))


def record_of(bag: Bag, fact: Fact | None) -> Bag:
    """The one of a subject's records that an event is in."""
    if fact is None or not bag.namesakes:
        return bag
    if type(fact.body) is events.Settled:
        return next((each for each in bag.records if each.uid == fact.body.uid), bag)
    named = getattr(fact.body, "submission", fact.hash)
    return next((each for each in bag.records if named in _names(each)), bag)


def _place_of_submission(uids: list[bytes], body: events.Submitted) -> int:
    """While an id has one record, a side that names no bead is taken to mean the same one."""
    if body.uid in uids:
        return uids.index(body.uid)
    if len(uids) == 1 and not (body.uid and uids[0]) and not body.stands_apart:
        uids[0] = uids[0] or body.uid
        return 0
    uids.append(body.uid)
    return len(uids) - 1


def _names(record: Bag) -> list[bytes]:
    """All by which an event can name one of a record's submissions."""
    copies = (copy for same in record.copies.values() for copy in same)
    return [*record.submissions, *record.copies, *copies]
