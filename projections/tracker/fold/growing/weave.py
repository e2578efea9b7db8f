"""A merge that takes a fact at any place. Each part of the bead is worked out apart."""

from collections.abc import Sequence

from msgspec.structs import replace

from beadlog.eventstore.projection import Fact, Saw
from beadlog.projections.tracker import events
from beadlog.projections.tracker.fold import apply
from beadlog.projections.tracker.fold.draft import Draft
from beadlog.projections.tracker.fold.growing.fields import Fields
from beadlog.projections.tracker.fold.growing.members import Members
from beadlog.projections.tracker.fold.growing.status import STATUS_FIELDS, Status
from beadlog.projections.tracker.fold.merge import from_snapshots
from beadlog.projections.tracker.fold.merge_reading import Reading
from beadlog.projections.tracker.vocabulary import PARENT_CHILD


def can_weave(fact: Fact) -> bool:
    """False for shapes that no command writes, and that would tie the parts together."""
    match body := fact.body:
        case events.Updated() if body.mentions:
            is_plain = not (body.names or body.is_imported)
            return is_plain and STATUS_FIELDS.isdisjoint(body.mentioned_in)
        case events.Labelled():
            return ":" not in body.dimension
        case events.MetadataChanged():
            return apply.reads_back(apply.given_keys(fact))
        case events.Renamed():
            return bool(body.id)
        case events.Reparented(edge=events.Edge(type=kind)):
            return kind == PARENT_CHILD
    return True


class Weave:
    def __init__(self, uid: bytes, facts: Sequence[Fact], saw: Saw, *, is_local: bool) -> None:
        """`facts` has every snapshot. Each fact, here or later, comes after those that it saw."""
        snapshots = [fact for fact in facts if apply.is_snapshot(fact)]
        born, newest = from_snapshots(uid, snapshots, is_local=is_local)
        self.draft = Draft(replace(born))
        self._reading = Reading(newest, saw)
        self._status = Status(born, self._reading.records)
        self._fields = Fields(born, newest, self._reading.records)
        self._members = Members(self.draft)
        for fact in facts:
            self.add(fact)

    def add(self, fact: Fact) -> None:
        for placed in self._reading.add(fact):
            self._status.add(placed)
            self._fields.add(placed)
            self._members.add(placed)

    def settle(self) -> None:
        """Bring the draft up to date."""
        self._status.write_to(self.draft.bead)
        self._fields.write_to(self.draft.bead)
