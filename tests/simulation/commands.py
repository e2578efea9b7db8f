"""Random commands. Each gives the acts that it means to the model, and the real call."""

import io
import json
from functools import partial
from typing import NamedTuple

from beadlog.projections.bookbag.importing import import_record
from beadlog.projections.bookbag.names import key_of
from beadlog.projections.conflicts import Conflicts
from beadlog.projections.tracker.queries import crossings
from beadlog.projections.tracker.queries.conflicts import find_all
from beadlog.sync.files.bd_import import import_file
from tests.simulation import bookbag_model, composites, model, reading, views, wisps
from tests.simulation.acts import Act, by_subject, only

LONG_AGO = "2020-01-01T00:00:00Z"
EXPORTED = {
    "id": "t-old",
    "priority": 2,
    "created_at": LONG_AGO,
    "labels": ["x"],
    "dependencies": [{"issue_id": "t-old", "depends_on_id": "t-absent", "type": "related"}],
    "comments": [{"id": 1, "author": "ana", "text": "from bd", "created_at": LONG_AGO}],
}
FILED = {
    "bead": "w-1",
    "output": "from a file",
    "cto_verdict": "",
    "coo_verdict": "",
    "timestamp": LONG_AGO,
}


class Command(NamedTuple):
    stream: str
    acts: list | None
    """One for each event that it writes, unless it has nothing to change. None for a composite."""
    run: object
    is_import: bool = False
    """Then it may write several events for its one act."""
    about: tuple = ()


def choose(history, machine, edit=None):
    chance = history.chance
    if not edit and chance.random() < history.bookbag_share:
        return _judging(history, machine)
    known = by_subject(machine.knows["tracker"])
    known = {name: acts for name, acts in known.items() if name not in model.SETTINGS}
    names = sorted(name for name, acts in known.items() if not only(acts, "delete"))
    if edit:
        return edit(_Bead(history, machine, names, known))
    if not names and _Bead.take_in in history.edits:
        return _Bead(history, machine, names, known).take_in()
    if not names and history.starts_with_a_molecule:
        return POUR(_Bead(history, machine, names, known))
    if not names or chance.random() < 0.5 / len(names) ** 2:
        return _Bead(history, machine, names, known).new()
    return chance.choice(history.edits)(_Bead(history, machine, names, known))


class _Bead:
    """The commands on one bead, chosen from those that the machine knows."""

    def __init__(self, history, machine, names, known):
        self.history, self.machine, self.chance = history, machine, history.chance
        self.name, self.other = (self.chance.sample(names, min(len(names), 2)) * 2 or [None] * 2)[
            :2
        ]
        self.known, self.acts = known, known.get(self.name, [])
        self.text = f"text {history.steps}"
        self.uids = {name: uid for uid, name in history.names.items()}
        self.beads = machine.workspace.tracker.read(lambda b: {n: b[self.uids[n]] for n in names})
        self.bead, self.target = self.beads.get(self.name), self.beads.get(self.other)
        self.id = self.bead and self.bead.id
        self.mention = self.target and f"{self.text} about {self.target.id}"

    def name_of(self, id):
        uid = self.machine.workspace.tracker.read(lambda board: board.find(id).uid)
        return reading.name_of(uid, self.history.names)

    def does(self, run, kind, slot=None, value=None):
        acts = [Act(self.name, kind, slot, value)]
        return Command("tracker", acts, lambda workspace: run(workspace.tracker))

    def take_in(self):
        """One of two exports, which are both older than anything that is done here."""
        year = self.chance.choice((2020, 2021))
        title = f"exported in {year}"
        record = EXPORTED | {"title": title, "updated_at": f"{year}-01-01T00:00:00Z"}
        file = io.BytesIO(json.dumps(record).encode())
        values = {"id": "t-old", "title": title, ("label", "x"): 1, "comments": ["from bd"]}
        values |= {"dangles": True, "created_at": 0, "exported_in": year}
        act = Act("imported", "create", value=values)
        if "imported" in self.known:
            act = Act("imported", "update by import", "title", title)
        return Command("tracker", [act], lambda w: import_file(w, file), is_import=True)

    def new(self):
        how = self.chance.choice(("plain", "plain", "child", "same id", "import"))
        if how == "import":
            return self.take_in()
        parent = self.other if how == "child" else None
        given = {"id": "t-same"} if how == "same id" else {"parent": parent and self.target.id}
        self.name, values = f"b{self.history.steps}", {"title": self.text, "parent": parent}
        return self.does(
            lambda t: t.create(self.text, inherit_labels=False, **given), "create", value=values
        )

    def field(self):
        slot, value = self.chance.choice(
            (("title", self.text), ("priority", self.history.steps % 5))
        )
        return self.does(lambda t: t.update(self.id, **{slot: value}), "set", slot, value)

    def label(self):
        label, is_on = self.chance.choice("xy"), self.chance.random() < 0.6
        change = {"add_labels" if is_on else "remove_labels": [label]}
        return self.does(lambda t: t.update(self.id, **change), "set", ("label", label), is_on)

    def metadata(self):
        key, value = self.chance.choice("kl"), self.chance.choice((self.text, self.text, None))
        change = {"metadata": {key: value}} if value else {"unset_metadata": [key]}
        return self.does(lambda t: t.update(self.id, **change), "set", ("metadata", key), value)

    def comment(self):
        return self.does(lambda t: t.comment(self.id, self.text), "comment", value=self.text)

    def note(self):
        text = self.text
        return self.does(lambda t: t.update(self.id, append_notes=text), "note", value=text)

    def edit_comment(self):
        ids = [act.slot for act in only(self.acts, "comment")]
        if not ids:
            return self.comment()
        id, text = self.chance.choice(ids), self.chance.choice((self.text, self.text, None))
        return self.does(lambda t: t.edit_comment(self.id, id, text), "edit comment", id, text)

    def edge(self):
        slot, target = ("blocker", self.other), self.target
        if [edge.type for edge in self.bead.edges if edge.target == target.uid] == ["blocks"]:
            return self.does(lambda t: t.unlink(self.id, target.id), "set", slot, False)
        return self.does(lambda t: t.link(self.id, target.id), "set", slot, True)

    def parent(self):
        parent, parent_id = (
            (None, "") if self.chance.random() < 0.2 else (self.other, self.target.id)
        )
        return self.does(lambda t: t.update(self.id, parent=parent_id), "set", "parent", parent)

    def claim(self):
        actor = self.machine.name
        if self.bead.status == "in_progress" and self.bead.assignee:
            return self.does(lambda t: t.unclaim(self.id, force=True), "release")
        if self.chance.random() < 0.8:
            return self.does(lambda t: t.claim(self.id), "claim", None, actor)
        return self.does(
            lambda t: composites.confirming(t).claim(self.id), "claim", "confirmed", actor
        )

    def assign(self):
        name = self.chance.choice(("", "dana", "eli"))
        return self.does(
            lambda t: t.update(self.id, assignee=name, force=True), "assign", None, name
        )

    def status(self):
        if self.bead.status in ("closed", "blocked"):
            return self.does(lambda t: t.reopen(self.id), "reopen")
        if self.chance.random() < 0.25:
            return self.does(
                lambda t: t.update(self.id, status="blocked"), "block", None, "blocked"
            )
        return self.composite(composites.close)

    def judge(self):
        """Hands in work on this bead, or accepts it, under whatever id the bead has here."""
        shown = views.judgment(self.machine.workspace, self.bead.uid)
        if shown and not shown[1]:
            act = Act(bookbag_model.JUDGED, "approve", self.name, shown[0])
            return Command(
                "bookbag", [act], lambda w: w.bookbag.accept(self.id, reason="-", override=True)
            )
        act = Act(bookbag_model.JUDGED, "hand in", self.name, self.text)
        return Command("bookbag", [act], lambda w: w.bookbag.submit(self.id, self.text))

    def composite(self, operation):
        run = partial(operation, on=self)
        return Command("tracker", None, run, about=(operation.__name__, self.name, self.other))

    def resolve(self):
        workspace = self.machine.workspace
        listed, names = workspace.tracker.read(find_all), self.history.names
        if not (listed := [c for c in listed if c.subject in names and c.entry["kind"] != "cycle"]):
            return self.field()
        conflict = self.chance.choice(listed)
        entry, name, slot = conflict.entry, names[conflict.subject], views.slot_of(conflict, names)
        acts, take = [Act(name, "settle", slot)], None
        if entry["kind"] == "id":
            acts = [Act(name, "set", "id", entry["id"])]
        elif entry["kind"] in crossings.KINDS:
            acts = [Act(name, "settle", slot, {side["event"] for side in entry["sides"]})]
        elif entry["kind"] == "state":
            side = self.chance.choice(entry["sides"])
            acts, take = [Act(name, "set", slot, f"health:{side['value']}")], side["event"]
        elif (
            slot in ("title", "priority")
            and not (side := self.chance.choice(entry["sides"]))["kept"]
        ):
            acts, take = [Act(name, "set", slot, side["value"]), *acts], side["event"]

        def run(workspace):
            outcomes = Conflicts(workspace.tracker, workspace.bookbag).resolve([entry], take)
            assert not outcomes.refused, outcomes.refused

        return Command("tracker", acts, run)


def _each(*operations):
    return tuple(partial(_Bead.composite, operation=operation) for operation in operations)


POUR, DELETE, CLOSE, RENAME = _each(
    composites.pour, composites.delete, composites.close, composites.rename
)
DESCRIBE, REDACT = _each(composites.describe, composites.redact)
MAKE_A_WISP, PROMOTE, SQUASH = _each(wisps.make, wisps.promote, wisps.squash)
RESOLVE = _Bead.resolve
EDITS = (
    _Bead.field,
    _Bead.label,
    _Bead.metadata,
    _Bead.comment,
    _Bead.note,
    REDACT,
    _Bead.edge,
    _Bead.parent,
    _Bead.claim,
    _Bead.claim,
    _Bead.assign,
    _Bead.status,
    DELETE,
    _Bead.resolve,
    _Bead.resolve,
)
THEMES = (
    (DESCRIBE, DESCRIBE, DESCRIBE, REDACT, REDACT, RENAME),
    (DESCRIBE, DESCRIBE, _Bead.edge, RENAME, DELETE, *_each(composites.rename_prefix)),
    (_Bead.judge, _Bead.judge, _Bead.judge, _Bead.new, RENAME, RENAME),
    (_Bead.judge, *_each(composites.init, composites.rename_prefix, composites.set_state)),
    (CLOSE, CLOSE, _Bead.status, _Bead.new, _Bead.parent, *_each(composites.close_epics)),
    (DELETE, _Bead.edge, _Bead.parent, *_each(composites.add_parent, composites.bond)),
    (DELETE, *_each(composites.retire, composites.retire, composites.merge_duplicates)),
    _each(composites.swarm, composites.swarm, composites.gate, composites.gate),
    (_Bead.claim, *_each(composites.merge_slot, composites.give_back, composites.respond)),
    (_Bead.metadata, *_each(composites.set_state, composites.propagate, composites.replace_all)),
    (_Bead.edit_comment, _Bead.edit_comment, _Bead.edit_comment, REDACT),
    (_Bead.field, DELETE, *_each(composites.batch, composites.batch, composites.update_several)),
    (CLOSE, DELETE, *_each(composites.plan, composites.create_blocker, composites.link_several)),
    (
        _Bead.claim,
        *_each(composites.close_several, composites.close_all_or_none),
        *_each(composites.close_and_go_on, composites.reopen_several),
    ),
    (_Bead.claim, _Bead.claim, _Bead.claim, CLOSE, *_each(composites.reclaim, composites.defer)),
    (
        _Bead.take_in,
        *_each(composites.relate, composites.relate, composites.repair, composites.configure),
    ),
    (_Bead.take_in, _Bead.take_in, _Bead.field, _Bead.label, REDACT),
    (DELETE, POUR, RENAME, *_each(composites.store_proto, composites.store_proto)),
    (_Bead.parent, _Bead.status, _Bead.comment, *_each(wisps.burn, wisps.purge, wisps.purge)),
    (PROMOTE, PROMOTE, SQUASH, _Bead.field, REDACT, *_each(wisps.edit, wisps.edit)),
    (PROMOTE, SQUASH, SQUASH, CLOSE, DELETE, *_each(wisps.edit, wisps.burn)),
)
"""Commands that are worth meeting each other."""


def _judging(history, machine):
    chance, text = history.chance, f"text {history.steps}"
    bead = "w-1" if chance.random() < 0.9 else "w-2"
    known = [act for act in machine.knows["bookbag"] if act.subject == bead]

    def does(run, kind, slot=None, value=None):
        acts = [Act(bead, kind, slot, value)]
        return Command("bookbag", acts, lambda w: run(w.bookbag), is_import=kind == "import")

    if bead == FILED["bead"] and chance.random() < (0.03 if known else 0.3):

        def take_in(bag):
            bag.access.transact(lambda transaction: import_record(transaction, key_of(bead), FILED))

        return does(take_in, "import", None, FILED["output"])
    if not known or chance.random() < 0.05:
        return does(lambda bag: bag.submit(bead, text), "submit", None, text)
    round = bookbag_model.bookbag(known)[bead]
    if chance.random() < (0.6 if round["is_supported"] else 0.25):
        if chance.random() < 0.25:
            return does(lambda bag: bag.reject(bead, reason=text), "reject", round["output"])
        override = not round["is_supported"] and chance.random() < 0.7

        def accept(bag):
            bag.accept(bead, reason=text, override=override)
            assert override or round["is_supported"], "accepted without support"

        return does(accept, "accept", round["output"])
    judge = "coo" if not round["coo"] or chance.random() < 0.2 else "cto"
    said = chance.choice(("PASS",) * (9 if judge == "coo" else 3) + ("FAIL", *VERDICTS))
    on = chance.choice(only(by_subject(known)[bead], "submit", "import"))
    is_named = chance.random() < 0.3
    given = VERDICTS[said] | {"lens": text, "submission": on.tie_break.hex() if is_named else None}
    judged = on.value if is_named else round["output"]
    return does(lambda bag: bag.verdict(bead, judge, **given), judge, judged, said)


VERDICTS = {
    "PASS": {"verdict": "PASS", "score": 50},
    "FAIL": {"verdict": "FAIL"},
    "low": {"verdict": "PASS", "score": 49},
    "critical": {"verdict": "PASS", "findings": ["CRITICAL: leaks"]},
}
