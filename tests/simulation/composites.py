"""Commands of several events, or about several beads.

What each writes depends on the board, so its acts are read off its events. The model then says
what those must come to when they meet the other clones' acts.
"""

import json
import os

from beadlog.projections.init import settle_in
from beadlog.projections.tracker import dimensions, duplicates, events, people, renaming
from tests.simulation.model import PREFIX, Act

FORMULA = {"formula": "pair", "steps": [{"id": n, "title": "twin"} for n in ("one", "two")]}
_KINDS = {
    events.Closed: "close",
    events.Reopened: "reopen",
    events.Released: "release",
    events.Deleted: "delete",
}


def rename(w, on):
    renaming.rename(w.tracker, on.id, on.chance.choice(("t-same", f"t-r{on.history.steps}")))


def rename_prefix(w, on):
    renaming.rename_prefix(w.tracker, on.chance.choice(("t", "u", "v")), repair=True)


def init(w, on):
    settle_in(w, on.chance.choice(("t", "u")))


def delete(w, on):
    w.tracker.delete([on.id], cascade=on.chance.random() < 0.3)


def set_state(w, on):
    dimensions.set_state(w.tracker, on.id, "health", on.chance.choice(("ok", "slow", "failing")))


def pour(w, on):
    path = os.path.join(on.history.folder, "pair.formula.json")
    with open(path, "w") as file:
        json.dump(FORMULA, file)
    w.workflows.molecules.pour(path)


def bond(w, on):
    w.workflows.molecules.bond(on.id, on.target.id, "sequential")


def close(w, on):
    w.tracker.close(on.id, force=True)


def close_epics(w, on):
    w.tracker.close_eligible_epics()


def add_parent(w, on):
    w.tracker.link(on.id, on.target.id, "parent-child")


def retire(w, on):
    mark = on.chance.choice((duplicates.mark_duplicate, duplicates.supersede))
    mark(w.tracker, on.id, on.target.id, force=True)


def merge_duplicates(w, on):
    duplicates.merge_duplicates(w.tracker)


def swarm(w, on):
    w.workflows.swarms.create(on.id)


def gate(w, on):
    if not (gates := w.workflows.gates.entries()):
        w.workflows.gates.create(on.id)
    elif on.chance.random() < 0.7:
        w.workflows.gates.add_waiter(gates[0]["id"], on.machine.name)
    else:
        w.workflows.gates.resolve(gates[0]["id"], on.text)


def merge_slot(w, on):
    slot = w.workflows.merge_slot

    def take_turn():
        slot.create()
        if slot.check().get("holder") == on.machine.name:
            slot.release()
        else:
            slot.acquire(wait=True)

    w.tracker.batch(take_turn)


def propagate(w, on):
    w.tracker.propagate_label(on.id, "x")


def replace_all(w, on):
    w.tracker.update(on.id, set_labels=["y"], metadata=None)


def respond(w, on):
    people.respond(w.tracker, on.id, on.text, force=True)


def give_back(w, on):
    w.tracker.unclaim(on.id, on.text, force=True)


def acts_of(logged, names):
    """One act for each event. `names` gains the beads that they create."""
    facts = [events.VOCABULARY.read(event) for event in logged]
    for fact in facts:
        if type(fact.body) is events.Created:
            names.setdefault(fact.header.subject, fact.header.subject.hex()[:8])
    return [Act(names.get(f.header.subject, PREFIX), *_meaning(f, names)) for f in facts]


def _meaning(fact, names):
    body, text = fact.body, fact.text

    def edge(target, kind):
        return "blocker" if kind == "blocks" else kind, names[target]

    match body:
        case events.Created(fields=fields):
            values = {"id": body.id, "title": text["title"], "type": fields.issue_type}
            values |= {"description": text.get("description", ""), "priority": fields.priority}
            values |= {"is_closed": fields.status == "closed", "is_swarm": fields.mol_type}
            values["created_at"] = fields.created_at
            values |= {("label", label): True for label in body.labels}
            values |= {
                ("metadata", k): v for k, v in json.loads(text.get("metadata", "{}")).items()
            }
            return "create", None, values | {edge(e.target, e.type): True for e in body.edges}
        case events.Updated(names=("waiters",)):
            return "set", "waiters", body.values.waiters
        case events.Updated():
            assert not text, "an automatic rewrite holds a copy of the text"
            return "rewrite", None, dict(body.mentions)
        case events.Renamed():
            return "pin" if body.is_automatic else "set", "id", body.id
        case events.Labelled(added=(label,)) if label.startswith("health:"):
            return "set", "health", label
        case events.Labelled():
            return (
                "set several",
                "label",
                dict.fromkeys(body.removed) | dict.fromkeys(body.added, True),
            )
        case events.MetadataChanged():
            given = {key: json.loads(text[key]) for key in body.set}
            return "set several", "metadata", given | dict.fromkeys(body.unset)
        case events.Linked():
            return "set", edge(body.edge.target, body.edge.type), True
        case events.Unlinked():
            return "set", edge(body.target, body.type), False
        case events.Commented():
            return "comment", None, text["text"]
        case events.Claimed():
            return "claim", None, body.assignee
        case events.SettingChanged():
            return "init" if body.is_default else "set", PREFIX, text["value"]
    return (_KINDS[type(body)],)
