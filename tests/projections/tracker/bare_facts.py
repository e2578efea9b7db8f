"""One bead's facts from several writers, made with no rules and no store, so they are quick."""

import json
import random

from beadlog.eventstore.causality import fold_order
from beadlog.eventstore.event import Header
from beadlog.eventstore.projection import Fact
from beadlog.projections.tracker import events
from beadlog.projections.tracker.events import Edge, Fields, Updated
from beadlog.projections.tracker.fold.indexes import suffixed

UID = bytes(16)
STEP_US = 400_000
STATUSES = ("open", "in_progress", "closed", "deferred", "pinned")


class Writers:
    """Each method named in `KINDS` gives the body and the text of an event."""

    def __init__(self, seed, names="abc"):
        self.dice, self.names = random.Random(seed), names
        self.now = 1000 * STEP_US
        self.skew = dict.fromkeys(names, 0)
        self.known = {name: {} for name in names}
        """Each writer's facts by hash, in the order of their arrival."""
        self._heads = {name: set() for name in names}
        self._notes = [""]

    def write(self, name, kind):
        self.now += STEP_US
        body, text = getattr(self, kind)()
        known, time = self.known[name], self.now + self.skew[name]
        basis = () if type(body) is events.Created else tuple(sorted(self._heads[name]))
        order = max([time, *(known[each].header.order + 1 for each in basis)])
        place = (b"", body.TYPE, False, UID, basis, (), order, time)
        header = Header(*place, name.encode(), name, True, b"", b"")
        self._take(name, Fact(self.dice.randbytes(8), header, body, text))

    def send(self, source, target):
        for fact in sorted(self.known[source].values(), key=fold_order):
            if fact.hash not in self.known[target]:
                self._take(target, fact)

    def _take(self, name, fact):
        self.known[name][fact.hash] = fact
        self._heads[name].difference_update(fact.header.basis)
        self._heads[name].add(fact.hash)

    def pick(self, *choices):
        return self.dice.choice(choices)

    def word(self):
        return self.pick("red", "green", "blue")

    def edge(self, kind=None):
        return Edge(bytes([self.dice.randrange(3)]) * 16, kind or self.pick(*EDGES), "t-x")

    def record(self, age):
        when = self.pick(None, self.now)
        values = Fields(
            status=self.pick(*STATUSES),
            assignee=self.pick("", *self.names),
            updated_at=self.now - age * STEP_US,
            started_at=when,
            closed_at=when,
        )
        notes = "\n".join(self._notes[-self.pick(1, 2, 4) :])
        return values, {"title": self.word(), "notes": notes, "metadata": self._metadata()}

    def _metadata(self):
        return self.pick("", "[1]", json.dumps({self.word(): self.now, "a": 1}))

    def create(self):
        values, text = self.record(self.pick(0, 3, 100))
        labels, edges = (self.word(), f"mode:{self.word()}"), (self.edge(),)
        return events.Created("t-a", values, labels, edges, self.pick(True, False)), text

    def import_new(self, ages=(-1, 0, 1, 3)):
        values, text = self.record(self.pick(*ages))
        names = self.dice.sample([*text, "status", "assignee", "started_at", "closed_at"], 4)
        return Updated(tuple(names), values, is_imported=True), text

    def import_old(self):
        return self.import_new(ages=(10, 1000))

    def note(self):
        self._notes.append(self.pick(*[f"Note {self.now} on t-red"] * 4, "Done", "Two\nlines", ""))
        return events.Noted(), self.pick(*[{"text": self._notes[-1]}] * 9, None)

    def notes(self):
        return Updated(("notes",), Fields()), {"notes": self.pick("", f"t-{self.word()}")}

    def title(self):
        values = Fields(priority=self.dice.randrange(5))
        return Updated(("title", "priority"), values), {"title": f"See t-{self.word()}"}

    def status(self):
        return Updated(("status",), Fields(status=self.pick(*STATUSES))), {}

    def standing(self):
        values = Fields(assignee=self.pick("", "a"), pinned=True, defer_until=self.now)
        return Updated((self.pick("assignee", "pinned", "defer_until"),), values), {}

    def claim(self):
        claim = events.Claimed(self.pick(*self.names), self.pick(False, False, True))
        return self.pick(claim, events.Released()), {}

    def close(self):
        return self.pick(events.Closed(self.word()), events.Reopened()), {"reason": self.word()}

    def settle(self):
        return events.ConflictsSettled(("claim",)), {}

    def label(self):
        labels = (self.word(),), (self.word(),)
        return events.Labelled(*self.pick(labels, (labels[0], ()), ((), labels[1]))), {}

    def plain_state(self):
        labels = (f"mode:{self.word()}",), (f"mode:{self.word()}",)
        return events.Labelled(*self.pick(labels, (labels[0], ()), ((), labels[1]))), {}

    def state(self):
        return events.Labelled((f"mode:{self.word()}",), (), "mode"), {}

    def key(self):
        key = self.word()
        change = events.MetadataChanged(*self.pick(((key,), ()), ((), (key,))))
        return change, {key: str(self.now)}

    def metadata(self):
        return Updated(("metadata",), Fields()), {"metadata": self._metadata()}

    def link(self):
        edge = self.edge()
        return self.pick(events.Linked(edge), events.Unlinked(edge.target, edge.type)), {}

    def move(self):
        edge, left = self.edge("parent-child"), self.pick((), (self.edge().target,))
        return events.Reparented(self.pick(edge, edge, None), left), {}

    def rename(self):
        id = self.pick("t-a", "t-b")
        return self.pick(events.Renamed(id), events.Renamed(suffixed(id, UID), True)), {}

    def rewrite(self):
        mentions = ((f"t-{self.word()}", f"t-{self.word()}"),)
        return Updated((), Fields(), mentions=mentions, mentioned_in=("title", "notes")), {}

    def delete(self):
        return events.Deleted(), {}

    def oddity(self):
        """What no command writes."""
        both = Updated(("notes",), Fields(), mentions=(("t-red", "t-x"),), mentioned_in=("notes",))
        body = self.pick(
            *(both, events.Labelled(("mode:red:1",), (), "mode:red"), events.Renamed("")),
            *(events.MetadataChanged(("red",)), events.Reparented(self.edge("blocks"))),
        )
        return body, {"notes": "t-red", "red": "not JSON"}


EDGES = ("blocks", "parent-child")
COMMON = (
    *("import_new", "import_old", "note", "notes", "title", "status", "standing", "claim", "close"),
    *("settle", "label", "plain_state", "state", "key", "metadata", "link", "move", "rename"),
)
KINDS = (*COMMON, "rewrite", "delete", "create", "oddity")


def in_turn(facts, ancestry):
    """Each fact, and whether it saw all before it. The `ancestry` knows it by then."""
    heads = set()
    for fact in facts:
        ancestry.extend([fact])
        heads.difference_update(fact.header.basis)
        yield fact, not heads
        heads.add(fact.hash)
