"""Finds the records of the bead that an id means now, whatever it was submitted as.

The bookbag cannot tell that by itself, so it asks a `Directory`, before it takes its own lock.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from beadlog.eventstore.folding import View
from beadlog.projections.access import Access
from beadlog.projections.bookbag.model import Bag, Submission
from beadlog.projections.bookbag.names import Key, key_of
from beadlog.projections.bookbag.queries import NoRecord, namespaces
from beadlog.projections.bookbag.records import Record
from beadlog.projections.bookbag.state import BookbagState, by_id, by_uid


class Named(NamedTuple):
    """A bead, as far as the bookbag may know it."""

    uid: bytes
    id: str
    all_ids: tuple[str, ...]
    """Every id that it has had, or may have been shown under."""


class Directory(Protocol):
    def find(self, reference: str, *, in_full: bool) -> Named | None:
        """The bead that a present or a former id means or, unless `in_full`, a short one."""

    def judged(self, submitted: Sequence[tuple[str, Submission]]) -> list[Named | None]:
        """The bead that each of these submissions, made under these ids, was for."""


class Place(NamedTuple):
    key: Key
    """Where the bead's next submission goes."""
    bags: list[Bag]
    """Its records, one for each id that it was submitted under. The last one counts."""
    is_shared: bool = False
    """Another bead has a record under this id."""


class Finder:
    def __init__(self, access: Access[BookbagState], directory: Directory | None) -> None:
        self._access = access
        self._directory = directory

    def place(self, reference: str, repo: str | None, *, in_full: bool = False) -> Place:
        key = key_of(reference, repo)
        as_given = self._access.read(lambda view: _filed(view, key.folder, [by_id(reference)]))
        bead = self._find(reference, in_full=in_full or bool(as_given))
        if bead is None:
            return Place(key, as_given)
        key = Key(key.namespace, bead.id, bead.uid)
        near, own = self._records_of(bead, key.folder)
        return Place(key, own, any(bag.bead == bead.id and bag not in own for bag in near))

    def found(self, reference: str, repo: str | None) -> Place:
        """As `place`, for a bead that has a record."""
        place = self.place(reference, repo)
        if not place.bags:
            elsewhere = [n for n in self.namespaces(reference) if n != place.key.namespace]
            raise NoRecord(place.key, elsewhere[:5], is_shared=place.is_shared)
        return place

    def everywhere(self, reference: str) -> list[Bag]:
        """A bead's records in all namespaces."""
        is_filed = bool(self._access.read(lambda view: namespaces(view.projection, reference)))
        if bead := self._find(reference, in_full=is_filed):
            return self._records_of(bead, None)[1]
        return self._access.read(lambda view: _filed(view, None, [by_id(reference)]))

    def namespaces(self, reference: str) -> list[str]:
        return list(dict.fromkeys(bag.namespace for bag in self.everywhere(reference)))

    def present_ids(self, bags: Sequence[Bag]) -> list[str]:
        beads = self._judged(bags)
        return [bead.id if bead else bag.bead for bag, bead in zip(bags, beads, strict=True)]

    def standing(self, bags: Sequence[Bag]) -> list[tuple[str, Bag]]:
        """Each with its bead's present id, less those that another record has superseded."""
        kept = []
        for bag, bead in zip(bags, self._judged(bags), strict=True):
            has_one_id = bead is None or len(bead.all_ids) == 1
            own = [] if bead is None or has_one_id else self._records_of(bead, bag.key.folder)[1]
            if not own or own[-1].key == bag.key:
                kept.append((bead.id if bead else bag.bead, bag))
        return kept

    def _records_of(self, bead: Named, folder: str | None) -> tuple[list[Bag], list[Bag]]:
        """The records under a bead's ids, and those of them that are its own."""
        queues = [by_uid(bead.uid), *map(by_id, bead.all_ids)]
        near = self._access.read(lambda view: _filed(view, folder, queues))
        pairs = zip(near, self._judged(near), strict=True)
        return near, [bag for bag, judged in pairs if judged and judged.uid == bead.uid]

    def _find(self, reference: str, *, in_full: bool) -> Named | None:
        return self._directory.find(reference, in_full=in_full) if self._directory else None

    def _judged(self, bags: Sequence[Bag]) -> list[Named | None]:
        if not (self._directory and bags):
            return [None for _ in bags]
        return self._directory.judged([(bag.bead, bag.latest) for bag in bags])


def under_id(values: Record, bag: Bag, present_id: str) -> Record:
    """A record's values, under the id that its bead has now."""
    if present_id == bag.bead:
        return values
    return values | {"bead": present_id, "submitted_as": bag.bead}


def _filed(view: View[BookbagState], folder: str | None, queues: list[str]) -> list[Bag]:
    named = (queue for queue in queues if queue.isprintable())
    bags = {bag.key: bag for queue in named for bag in view.projection.queue(queue, folder)}
    return sorted(bags.values(), key=lambda bag: (bag.latest.order, bag.latest.event))
