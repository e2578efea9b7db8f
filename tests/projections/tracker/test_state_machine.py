"""Random work on three clones, checked against a naive reading of bd's rules."""

import random
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from beadlog.eventstore import blocks
from beadlog.eventstore.digests import digests
from beadlog.eventstore.folding import replay
from beadlog.projections import Refusal
from beadlog.projections.tracker.filters import EVERYTHING
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.tracker.queries.ready import ready_count
from beadlog.projections.values.times import HOUR_US, format_time, to_datetime
from tests.harness import sized
from tests.projections.world import World, exchange, send

NAMES = ("ana", "ben", "cy")
clones = st.sampled_from(NAMES)
picks = st.integers(0, 5)
STATUSES = ("open", "closed", "pinned", "deferred", "blocked", "in_progress")
EDGES = ("blocks", "parent-child", "parent-child", "conditional-blocks", "waits-for", "related")


def naive(issues, now):
    """The ready and the blocked ids, from nothing but a full listing."""
    by_id = {issue["id"]: issue for issue in issues}

    def targets(issue, *types):
        edges = (e for e in issue.get("dependencies", ()) if e["depends_on_id"] in by_id)
        return [(by_id[e["depends_on_id"]], e) for e in edges if e["type"] in types]

    def is_live(issue):
        return issue["status"] not in ("closed", "pinned")

    def is_held(issue):
        for spawner, edge in targets(issue, "waits-for"):
            children = [
                c for c in issues if any(p is spawner for p, _ in targets(c, "parent-child"))
            ]
            is_released = "any" in edge["metadata"] and any(
                c["status"] == "closed" for c in children
            )
            if any(map(is_live, children)) and not is_released:
                return True
        return any(is_live(t) for t, _ in targets(issue, "blocks", "conditional-blocks"))

    # Start from "all blocked" and free what can be freed: a circle of parents stays blocked.
    blocked = {issue["id"] for issue in issues if is_live(issue)}
    for _ in issues:
        blocked = {
            id
            for id in blocked
            if is_held(by_id[id])
            or any(p["id"] in blocked for p, _ in targets(by_id[id], "parent-child"))
        }

    def is_put_off(issue):
        return issue.get("defer_until", "") > now or issue["status"] == "deferred"

    ready = {
        issue["id"]
        for issue in issues
        if issue["status"] == "open"
        and issue["id"] not in blocked
        and not issue.get("ephemeral")
        and issue["issue_type"] != "gate"
        and not any(map(is_put_off, [issue, *(p for p, _ in targets(issue, "parent-child"))]))
    }
    return ready, blocked


class Clones(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.world = World(self.root)
        self.world.skew = {"ben": -60_000_000}
        self.clones = {name: self.world.open(name) for name in NAMES}
        self.changed = set()

    def act(self, name, call, *positions):
        tracker = self.clones[name].tracker
        ids = sorted(issue["id"] for issue in tracker.list(EVERYTHING))
        self.changed.add(name)
        if ids or not positions:
            with suppress(Refusal):
                call(tracker, *(ids[position % len(ids)] for position in positions))

    @initialize()
    def share_some_beads(self):
        for number in range(4):
            self.clones["ana"].tracker.create(f"Shared {number}", priority=number % 2)
        exchange(*self.clones.values())

    @rule(name=clones, kind=st.sampled_from(["plain", "wisp", "gate", "same id"]))
    def create(self, name, kind):
        extra = {
            "wisp": {"ephemeral": True},
            "gate": {"issue_type": "gate"},
            "same id": {"id": "t-0"},
        }
        self.act(name, lambda tracker: tracker.create("New", **extra.get(kind, {})))

    @rule(name=clones, parent=picks)
    def create_child(self, name, parent):
        self.act(name, lambda tracker, above: tracker.create("Child", parent=above), parent)

    @rule(name=clones, a=picks, b=picks, kind=st.sampled_from(EDGES), is_any=st.booleans())
    def link(self, name, a, b, kind, is_any):
        metadata = {"gate": "any-children"} if is_any else None
        self.act(name, lambda tracker, x, y: tracker.link(x, y, kind, metadata=metadata), a, b)

    @rule(a=picks, b=picks, kinds=st.tuples(st.sampled_from(EDGES), st.sampled_from(EDGES)))
    def link_both_ways_offline(self, a, b, kinds):
        self.link("ana", a, b, kinds[0], False)
        self.link("ben", b, a, kinds[1], False)
        self.sync("ana", "ben")

    @rule(name=clones, a=picks, b=picks)
    def unlink(self, name, a, b):
        self.act(name, lambda tracker, x, y: tracker.unlink(x, y), a, b)

    @rule(name=clones, a=picks, b=picks)
    def move(self, name, a, b):
        self.act(name, lambda tracker, x, y: tracker.update(x, parent="" if x == y else y), a, b)

    @rule(name=clones, a=picks, status=st.sampled_from(STATUSES))
    def set_status(self, name, a, status):
        self.act(name, lambda tracker, x: tracker.update(x, status=status, force=True), a)

    @rule(name=clones, a=picks, verb=st.sampled_from(["claim", "close", "reopen", "delete"]))
    def advance(self, name, a, verb):
        self.act(name, lambda tracker, x: getattr(tracker, verb)(x), a)

    @rule(name=clones, a=picks, n=st.integers(0, 2))
    def edit(self, name, a, n):
        edits = {"priority": n, "add_labels": [f"l{n}"], "remove_labels": [f"l{n + 1}"]}
        edits |= {"metadata": {"k": n}, "append_notes": name} if n else {"notes": name}
        self.act(name, lambda tracker, x: tracker.update(x, **edits), a)

    @rule(name=clones, a=picks, hours=st.sampled_from([-1, 1, 3]))
    def defer(self, name, a, hours):
        until = to_datetime(self.world.now + hours * HOUR_US + HOUR_US // 2)
        self.act(name, lambda tracker, x: tracker.update(x, defer_until=until), a)

    @rule()
    def wait_two_hours(self):
        self.world.now += 2 * HOUR_US
        self.changed.update(NAMES)

    @rule(sender=clones, receiver=clones)
    def sync(self, sender, receiver):
        send(self.clones[sender], self.clones[receiver])
        self.changed.add(receiver)

    @rule(name=clones, then=st.sampled_from(["save", "save", "delete"]))
    def restart(self, name, then):
        store = self.clones[name].tracker_store
        store.read(lambda view: store.save_checkpoint())
        self.clones[name].close()
        if then == "delete":
            shutil.rmtree(self.root / name / ".beads" / "cache", ignore_errors=True)
        self.clones[name] = self.world.open(name)
        self.changed.add(name)

    @invariant()
    def the_frontier_equals_a_naive_recomputation_and_the_cache_a_replay(self):
        for name in sorted(self.changed):
            tracker, store = self.clones[name].tracker, self.clones[name].tracker_store
            ready, blocked = naive(tracker.list(EVERYTHING), format_time(self.world.now))
            found = tracker.ready()
            assert sorted(issue["id"] for issue in found) == sorted(ready)
            assert found == sorted(found, key=lambda i: (i["priority"], i["created_at"]))
            assert tracker.read(ready_count) == len(ready)
            assert {issue["id"] for issue in tracker.blocked()} == blocked
            fresh = replay(TrackerState, {stream: store.events(stream) for stream in store.streams})
            cached, replayed = store.read(digests).tables, digests(fresh).tables
            for stream in store.streams:  # A replay has no log to index.
                del cached[blocks.table_name(stream)]
            assert cached == replayed
        self.changed.clear()

    def teardown(self):
        try:
            exchange(*self.clones.values())
            self.changed.update(NAMES)
            self.the_frontier_equals_a_naive_recomputation_and_the_cache_a_replay()
            self.any_delivery_order_gives_the_same_state()
        finally:
            for workspace in self.clones.values():
                workspace.close()
            shutil.rmtree(self.root)

    def any_delivery_order_gives_the_same_state(self):
        logs = [list(clone.tracker_store.events("tracker")) for clone in self.clones.values()]
        states = {digests(replay(TrackerState, {"tracker": events})).state for events in logs}
        # One event at a time, and not even causes first.
        events, awaited = logs[0], set()
        random.Random(len(events)).shuffle(events)
        view = replay(TrackerState, {"tracker": []})
        for event in events:
            view.in_memory[event.hash] = event
            view.register("tracker", [event], awaited)
            view.fold("tracker", [event])
            view.projection.settle()
        assert states == {digests(view).state}


TestClones = Clones.TestCase
TestClones.settings = settings(max_examples=sized(40, 4), stateful_step_count=40)
