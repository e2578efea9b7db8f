"""The bookbag as a projection: one row a record, with the queues kept in step."""

from collections.abc import Iterator, Sequence
from typing import Any

from beadlog.eventstore.projection import Fact, Saw
from beadlog.eventstore.tables import Tables
from beadlog.projections.bookbag.events import VOCABULARY
from beadlog.projections.bookbag.model import Bag
from beadlog.projections.bookbag.names import Key
from beadlog.projections.bookbag.namesakes import fold_apart

FOLD_VERSION = 2
EVERY_RECORD, DISPUTED = "*", "disputed"
_ORDER_BYTES, _SUBJECT_BYTES = 8, 16


class BookbagState:
    version = FOLD_VERSION
    vocabulary = VOCABULARY

    def __init__(self, tables: Tables) -> None:
        self.bags = tables.table("bags", Bag)
        self._queues = tables.table("queues", str)
        """Keyed by queue, NUL, the submission's order, subject, uid. The value is the folder."""

    def load(self, stream: str, subject: bytes) -> Bag | None:
        return self.bags.get(subject)

    def extend(self, stream: str, subject: bytes, state: Any, facts: Sequence[Fact]) -> Bag:
        return fold_apart(state, facts)

    def merge(self, stream: str, subject: bytes, facts: Sequence[Fact], saw: Saw) -> Bag:
        return fold_apart(None, facts, saw)

    def save(self, stream: str, subject: bytes, state: Any) -> None:
        before, after = _rows(subject, self.bags.get(subject)), _rows(subject, state)
        for key in before.keys() - after.keys():
            self._queues.delete(key)
        for key, folder in after.items():
            if before.get(key) != folder:
                self._queues.put(key, folder)
        if state is None:
            self.bags.delete(subject)
        else:
            self.bags.put(subject, state)

    def settle(self) -> None:
        """Nothing is derived from more than one record."""

    def record(self, key: Key) -> Bag | None:
        """The one that a key names, which is where a submission with that key goes."""
        return self.record_in(key.subject, key.uid)

    def queue(self, name: str, folder: str | None = None) -> Iterator[Bag]:
        """The records that have an outcome, need a role, or are `by_id`; the oldest first."""
        prefix = name.encode(errors="replace") + b"\0"
        for key, home in self._queues.scan(prefix):
            rest = key[len(prefix) + _ORDER_BYTES :]
            subject, uid = rest[:_SUBJECT_BYTES], rest[_SUBJECT_BYTES:]
            if folder in (None, home) and (bag := self.record_in(subject, uid)):
                yield bag

    def record_in(self, subject: bytes, uid: bytes) -> Bag | None:
        bag = self.bags.get(subject)
        return bag and next((each for each in bag.namesakes if each.uid == uid), bag)


def by_id(bead: str) -> str:
    return f"id:{bead}"


def by_uid(uid: bytes) -> str:
    return f"uid:{uid.hex()}"


def _rows(subject: bytes, bag: Bag | None) -> dict[bytes, str]:
    records = bag.records if bag else []
    return {key: folder for each in records for key, folder in _rows_of(subject, each).items()}


def _rows_of(subject: bytes, bag: Bag) -> dict[bytes, str]:
    if (round := bag.current) is None:
        return {}
    order = (round.submission.order + (1 << 63)).to_bytes(_ORDER_BYTES)
    place = b"\0" + order + subject + bag.uid
    queues = [EVERY_RECORD, by_id(bag.bead), round.outcome, *round.needs]
    if bag.uid:
        queues.append(by_uid(bag.uid))
    if bag.disputes:
        queues.append(DISPUTED)
    return {queue.encode() + place: bag.key.folder for queue in queues}
