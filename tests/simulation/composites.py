"""Commands of several events, or about several beads.

What each writes depends on the board, so its acts are read off its events. The model then says
what those must come to when they meet the other clones' acts. An operation may also return a
promise: what its own clone must show next, by bead and field, with None for a bead that is gone.
"""

import json
import os
from datetime import timedelta

from msgspec.structs import replace

from beadlog.projections.audit import redaction
from beadlog.projections.init import settle_in
from beadlog.projections.setup.config import set_config
from beadlog.projections.tracker import cleanup, dimensions, duplicates, people, renaming
from beadlog.projections.tracker.plans.from_json import read_graph, read_links
from beadlog.projections.tracker.scripts import run_script
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.values.times import DAY_US
from tests.simulation import model
from tests.simulation.acts import only
from tests.simulation.matchers import Having, Lacking

STANDS_FOR = {}
"""The commands of `bd` that each operation simulates."""
CLOSED = {"status": "closed"}


def simulates(*commands):
    def register(operation):
        STANDS_FOR[operation] = commands
        return operation

    return register


def formula(on, title="twin"):
    path = os.path.join(on.history.folder, "pair.formula.json")
    steps = [{"id": name, "title": title} for name in ("one", "two")]
    with open(path, "w") as file:
        json.dump({"formula": "pair", "steps": steps}, file)
    return path


def confirming(tracker):
    return Tracker(tracker.access, replace(tracker.locality, is_confirming=True))


@simulates("rename")
def rename(w, on):
    renaming.rename(w.tracker, on.id, on.chance.choice(("t-same", f"t-r{on.history.steps}")))


@simulates("rename-prefix")
def rename_prefix(w, on):
    renaming.rename_prefix(w.tracker, on.chance.choice(("t", "u", "v")), repair=True)


@simulates("init")
def init(w, on):
    settle_in(w, on.chance.choice(("t", "u")))


@simulates("config set-many")
def configure(w, on):
    values = {key: on.chance.choice((on.text, "same", None)) for key in model.CUSTOM_KEYS}
    set_config(w, values)
    return {key: {"value": value} for key, value in values.items()}


@simulates("delete")
def delete(w, on):
    w.tracker.delete([on.id], cascade=on.chance.random() < 0.3)
    return {on.name: None}


@simulates("redact")
def redact(w, on):
    """A comment, a description, or what was said of a comment since, with its copies."""
    texts = [act for act in only(on.acts, "comment", "edit comment") if act.value]
    texts += [act for act in only(on.acts, "set") if act.slot == "description"]
    if texts:
        redaction.redact(w, on.chance.choice(texts).tie_break.hex(), "-")
    elif on.chance.random() < 0.5:
        w.tracker.comment(on.id, on.text)
    else:
        describe(w, on)


@simulates("edit")
def describe(w, on):
    people.replace_text(w.tracker, on.id, "description", on.bead.description, on.mention)
    return {on.name: {"description": on.mention}}


@simulates("set-state")
def set_state(w, on):
    dimensions.set_state(w.tracker, on.id, "health", on.chance.choice(("ok", "slow", "failing")))


@simulates("mol pour")
def pour(w, on):
    w.workflows.molecules.pour(formula(on))


@simulates("cook")
def store_proto(w, on):
    title = on.chance.choice(("twin", "twin", "changed"))
    w.workflows.molecules.persist(formula(on, title), force=True)
    step = {"title": title, "parents": {on.name_of("pair")}}
    return {on.name_of(id): step for id in ("pair.one", "pair.two")}


@simulates("mol bond")
def bond(w, on):
    second = formula(on) if on.chance.random() < 0.2 else on.target.id
    w.workflows.molecules.bond(on.id, second, "sequential", ephemeral=False)


@simulates("create")
def plan(w, on):
    """Two new issues under an old one, and another old one that is to wait for them."""
    nodes = [
        {"key": "a", "title": on.text, "parent_id": on.id, "labels": ["y"]},
        {"key": "b", "title": "twin", "deps": ["a"], "metadata_refs": {"k": "a"}},
    ]
    graph = {"nodes": nodes, "edges": [{"from_id": on.target.id, "to_key": "b"}]}
    made = w.tracker.create_plan(read_graph(json.dumps(graph), "plan.json"))
    a, b = (on.name_of(made[key]["id"]) for key in "ab")
    return {
        a: {"title": on.text, "parents": {on.name}, "labels": {"y"}},
        b: {"blockers": {a}, "metadata": {"k": made["a"]["id"]}},
        on.other: {"blockers": Having(b)},
    }


@simulates("create")
def create_blocker(w, on):
    made = w.tracker.create(on.text, depends_on=[f"blocks:{on.id}"])
    return {on.name: {"blockers": Having(on.name_of(made["id"]))}}


@simulates("batch")
def batch(w, on):
    """Some lines about two issues. If the last is refused, so are those before it."""
    one, other, priority = on.id, on.target.id, on.history.steps % 5
    edge = on.chance.choice(
        (
            (f"dep add {one} {other}", on.name, {"blockers": Having(on.other)}),
            (f"dep remove {one} {other}", on.name, {"blockers": Lacking(on.other)}),
        )
    )
    lines = [
        (f'update {one} title="{on.text}"', on.name, {"title": on.text}),
        (f"update {other} priority={priority}", on.other, {"priority": priority}),
        (f"close {other}", on.other, CLOSED),
        ("create task 2 twin", on.name, {}),
        edge,
    ]
    lines = on.chance.sample(lines, on.chance.randint(2, 4))
    script = [line for line, _, _ in lines] + ["close t-missing"] * (on.chance.random() < 0.15)
    run_script(w.tracker, "\n".join(script))
    promise = {}
    for _, name, fields in lines:
        promise.setdefault(name, {}).update(fields)
    return promise


@simulates("close")
def close(w, on):
    w.tracker.close(on.id, force=True)
    return {on.name: CLOSED}


@simulates("close", "orphans")
def close_several(w, on):
    """Those that the guards allow."""
    ids = {on.id: on.name, on.target.id: on.other}
    outcomes = w.tracker.close_each(((id, on.text) for id in ids), force=on.chance.random() < 0.5)
    return {name: CLOSED for id, name in ids.items() if id not in dict(outcomes.refused)}


@simulates("todo done")
def close_all_or_none(w, on):
    people.finish_todos(w.tracker, [on.id, on.target.id], force=on.chance.random() < 0.5)
    return {on.name: CLOSED, on.other: CLOSED}


@simulates("close")
def close_and_go_on(w, on):
    def both():
        w.tracker.close(on.id, force=True)
        return w.workflows.molecules.advance(on.id) or {}

    if step := w.tracker.batch(both).get("next_step"):
        return {on.name: CLOSED, on.name_of(step["id"]): {"assignee": on.machine.name}}
    return {on.name: CLOSED}


@simulates("epic close-eligible")
def close_epics(w, on):
    """Of an epic that it has just finished, since one is seldom finished by chance."""

    def finish():
        epic = next((bead.id for bead in on.beads.values() if bead.issue_type == "epic"), None)
        if epic is None:
            epic = w.tracker.create(on.text, issue_type="epic")["id"]
            w.tracker.create("twin", parent=epic)
        elif on.chance.random() < 0.3:
            w.tracker.create("twin", parent=epic)
        else:
            children = w.tracker.read(lambda board: board.children(board.find(epic)))
            w.tracker.close_each(((child.id, on.text) for child in children), force=True)
            w.tracker.close_eligible_epics()

    w.tracker.batch(finish)


@simulates("reopen")
def reopen_several(w, on):
    w.tracker.each([on.id, on.target.id], w.tracker.reopen)


@simulates("update", "label add", "label remove")
def update_several(w, on):
    added, removed = on.chance.sample("xy", 2)
    change = {"title": on.text, "add_labels": [added], "remove_labels": [removed]}
    ids = {on.id: on.name, on.target.id: on.other}
    refused = dict(w.tracker.each(ids, lambda id: w.tracker.update(id, **change)).refused)
    shown = {"title": on.text, "labels": Having(added)}
    return {name: shown for id, name in ids.items() if id not in refused}


@simulates("defer", "undefer")
def defer(w, on):
    if on.bead.status == "deferred":
        w.tracker.undefer(on.id)
        return {on.name: {"status": "open"}}
    w.tracker.defer(on.id, reason=on.text)
    return {on.name: {"status": "deferred", "notes": Having(on.text)}}


@simulates("reclaim")
def reclaim(w, on):
    """After so long that no clock, however wrong, keeps a claim alive."""
    on.history.now += 3 * DAY_US
    tracker = confirming(w.tracker) if on.chance.random() < 0.7 else w.tracker
    tracker.reclaim(idle=timedelta(hours=1))
    freed = {"status": "open", "assignee": ""}
    return {
        name: freed if bead.status == "in_progress" else {"status": bead.status}
        for name, bead in on.beads.items()
    }


@simulates("unclaim")
def give_back(w, on):
    held = [bead.id for bead in on.beads.values() if bead.assignee]
    w.tracker.unclaim(on.chance.choice(held or [on.id]), on.text, force=True)


@simulates("dep add", "link")
def add_parent(w, on):
    w.tracker.link(on.id, on.target.id, "parent-child")
    return {on.name: {"parents": Having(on.other)}}


@simulates("dep add", "dep blocks")
def link_several(w, on):
    others = {name: bead for name, bead in on.beads.items() if name != on.name}
    chosen = on.chance.sample(sorted(others), min(len(others), 2))
    lines = (json.dumps({"from": on.id, "to": others[name].id}) for name in chosen)
    w.tracker.link_all(read_links("\n".join(lines), "edges.jsonl"))
    return {on.name: {"blockers": Having(*chosen)}}


@simulates("dep relate", "dep unrelate")
def relate(w, on):
    expected = on.chance.choice((Having, Having, Lacking))
    w.tracker.relate(on.id, on.target.id, related=expected is Having)
    return {on.name: {"related": expected(on.other)}, on.other: {"related": expected(on.name)}}


@simulates("repair-deps", "doctor")
def repair(w, on):
    cleanup.dangling_edges(w.tracker, remove=True)


@simulates("duplicate", "supersede")
def retire(w, on):
    mark = on.chance.choice((duplicates.mark_duplicate, duplicates.supersede))
    mark(w.tracker, on.id, on.target.id, force=True)
    return {on.name: CLOSED}


@simulates("duplicates")
def merge_duplicates(w, on):
    duplicates.merge_duplicates(w.tracker)


@simulates("swarm create")
def swarm(w, on):
    w.workflows.swarms.create(on.id)


@simulates("gate create", "gate add-waiter", "gate resolve", "gate check")
def gate(w, on):
    gates, luck = w.workflows.gates, on.chance.random()
    if not (entries := gates.entries()):
        gates.create(on.id, type="bead", await_id=on.target.id)
    elif luck < 0.6:
        gates.add_waiter(entries[0]["id"], on.machine.name)
    elif luck < 0.8:
        gates.check()
    else:
        gates.resolve(entries[0]["id"], on.text)


@simulates("merge-slot create", "merge-slot acquire", "merge-slot release")
def merge_slot(w, on):
    slot = w.workflows.merge_slot

    def take_turn():
        slot.create()
        if slot.check().get("holder") == on.machine.name:
            slot.release()
        else:
            slot.acquire(wait=True)

    w.tracker.batch(take_turn)


@simulates("label propagate")
def propagate(w, on):
    w.tracker.propagate_label(on.id, "x")
    children = (name for name, bead in on.beads.items() if on.bead.uid in bead.parent_uids)
    return {name: {"labels": Having("x")} for name in children}


@simulates("update")
def replace_all(w, on):
    w.tracker.update(on.id, set_labels=["y"], metadata=None)
    return {on.name: {"labels": {"y"}, "metadata": {}}}


@simulates("human respond", "human dismiss")
def respond(w, on):
    on.chance.choice((people.respond, people.dismiss))(w.tracker, on.id, on.text, force=True)
    return {on.name: CLOSED}
