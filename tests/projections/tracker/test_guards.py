"""Every way to close, create or claim meets every guard: it is refused, or at least warned of."""

import json

import pytest

import beadlog
from beadlog.eventstore.lock import is_held
from beadlog.eventstore.store import Surroundings
from beadlog.projections.tracker.duplicates import mark_duplicate
from beadlog.projections.tracker.shipping import provides
from tests.harness import BD, Result
from tests.projections.workflows.helpers import StandIn

SCENES = {
    "pinned": ("pinned", ["create X --id t-x -s pinned"]),
    "holder": ('"zoe"', ["create X --id t-x -a zoe"]),
    "children": ("open child", ["create X --id t-x", "create Step --parent t-x"]),
    "blockers": ("blocked by [t-other]", ["create X --id t-x --deps t-other"]),
    "gate": ("expires in", ["gate create --blocks t-other -t timer --timeout 9h"]),
    "validation": ("too little", ["create X --id t-x", "config set validation.on-close error"]),
    "acceptance": (
        "is not accepted",
        ["create X --id t-x", "config set close.require-acceptance true"],
    ),
    "bookbag gate": (
        "t-new is not accepted",
        ["gate create --blocks t-other -t bookbag --await-id t-new"],
    ),
}
NEVER_ADVISORY = {"acceptance", "bookbag gate"}
EVERY, UNFINISHED = set(SCENES) - NEVER_ADVISORY, {"children", "blockers"}


def command(*words, stdin=""):
    def run(bd, id):
        return bd.attempt(*(w.format(id) for w in words), stdin=stdin.format(id))

    return run


def call(opener, function):
    def run(bd, id):
        warnings = []
        try:
            with opener(bd.path, surroundings=Surroundings(warn=warnings.append)) as project:
                function(project.tracker, id)
        except beadlog.Refusal as refusal:
            return Result(1, "", refusal.message)
        return Result(0, "", "".join(f"Warning: {each}" for each in warnings))

    return run


# Each with the guards that only warn there.
WAYS_TO_CLOSE = {
    "close": (command("close", "{}"), set()),
    "client": (call(beadlog.open, lambda t, id: t.close(id)), set()),
    "client batch": (call(beadlog.open, lambda t, id: t.batch(lambda: t.close(id))), set()),
    "workspace": (call(beadlog.Workspace.open, lambda t, id: t.close(id)), {"gate", "validation"}),
    "todo": (command("todo", "done", "{}"), {"validation"}),
    "duplicate": (command("duplicate", "{}", "--of", "t-new"), {"validation", *UNFINISHED}),
    "supersede": (command("supersede", "{}", "--with", "t-new"), {"validation", *UNFINISHED}),
    "workspace duplicate": (
        call(beadlog.Workspace.open, lambda t, id: mark_duplicate(t, id, "t-new")),
        {"validation", *UNFINISHED},
    ),
    "respond": (command("human", "respond", "{}", "-r", "Yes"), EVERY - {"pinned", "gate"}),
    "dismiss": (command("human", "dismiss", "{}"), EVERY - {"pinned", "gate"}),
    "update": (command("update", "{}", "--status", "closed"), EVERY - UNFINISHED),
    "batch update": (command("batch", stdin="update {} status=closed"), EVERY - UNFINISHED),
    "batch close": (command("batch", stdin="close {}"), EVERY),
}


def set_scene(bd, guard):
    bd.create("Other", "--id", "t-other")
    bd.create("New", "--id", "t-new")
    first, *rest = SCENES[guard][1]
    id = bd.json(*first.split())["id"]
    for line in rest:
        bd.run(*line.split())
    return id


@pytest.mark.parametrize("guard", SCENES)
def test_every_way_to_close_meets_the_guard(bd, guard):
    id = set_scene(bd, guard)
    status = bd.show(id)["status"]

    for name, (way, advisory) in WAYS_TO_CLOSE.items():
        result = way(bd, id)

        assert SCENES[guard][0] in result.err, name
        assert result.code == (guard not in advisory), name
        assert result.err.count("Warning:") == (guard in advisory), name
        assert bd.show(id)["status"] == ("closed" if guard in advisory else status), name
        bd.run("update", id, "--status", status)


@pytest.mark.parametrize("guard", sorted(set(SCENES) - {"validation"}))
def test_force_lifts_the_guard_in_silence(bd, guard):
    id = set_scene(bd, guard)
    status = bd.show(id)["status"]

    for line in (
        *("close {}", "todo done {}", "duplicate {} --of t-new", "supersede {} --with t-new"),
        *("human dismiss {}", "human respond {} -r Yes", "update {} -s closed"),
    ):
        assert bd.attempt(*line.format(id).split(), "--force")[::2] == (0, ""), line
        assert bd.show(id)["status"] == "closed"
        bd.run("update", id, "--status", status)


def test_no_way_closes_a_template_and_every_way_finishes_a_molecule(bd):
    bd.create("New", "--id", "t-new")
    with bd.open() as workspace:
        template = workspace.tracker.create("Proto", is_template=True)["id"]

    for name, (way, _) in WAYS_TO_CLOSE.items():
        root = bd.create("Root", "-t", "molecule")

        assert "templates are read-only" in way(bd, template).err, name
        assert way(bd, bd.create("Last step", "--parent", root)).code == 0
        assert bd.show(root)["status"] == "closed", name


def test_work_is_not_created_closed_without_its_acceptance(bd):
    bd.run("config", "set", "close.require-acceptance", "true")

    assert "is not accepted" in bd.fails("create", "Done already", "-s", "closed")
    with beadlog.open(bd.path) as project, pytest.raises(beadlog.Refusal, match="same transaction"):
        tracker = project.tracker
        tracker.batch(lambda: tracker.close(tracker.create("Done at once")["id"]))
    assert bd.ids("list", "--all") == []


def test_a_gate_sees_what_its_own_transaction_has_closed(bd):
    awaited, held = bd.create("Awaited"), bd.create("Held")
    gate = bd.json("gate", "create", "--blocks", held, "-t", "bead", "--await-id", awaited)["id"]

    assert bd.ids("close", awaited, gate) == [awaited, gate]


def test_github_is_asked_once_and_with_the_lock_free(bd):
    gh, held = StandIn(bd), bd.create("Held")
    gate = bd.json("gate", "create", "--blocks", held, "-t", "gh:pr", "--await-id", "7")["id"]
    # A write in the middle of the question would wait for ever, if the lock were held.
    reply = json.dumps({"state": "MERGED"})
    gh.runs("pr view", f"{BD} create Meanwhile --id t-meanwhile -q && echo '{reply}'")

    assert bd.attempt("batch", stdin=f"create task 2 Once\nclose {gate}")[::2] == (0, "")

    assert len(gh.calls) == 1
    assert sorted(each["title"] for each in bd.json("ready")) == ["Held", "Meanwhile", "Once"]


def test_another_repository_is_read_with_the_lock_free(bd, team, monkeypatch):
    lib = team.project("lib", prefix="lib")
    lib.run("close", lib.create("Parser", "-l", "provides:parser"))
    bd.run("config", "set", "external_projects.lib", "../lib")
    waiting, lock_was_held = bd.create("Use it", "--deps", "external:lib:parser"), []

    def watched(*arguments):
        lock_was_held.append(is_held(str(bd.beads / "log/tracker/lock")))
        return provides(*arguments)

    monkeypatch.setattr("beadlog.projections.tracker.shipping.provides", watched)

    assert bd.ids("ready", "--claim") == [waiting]
    assert bd.ids("close", waiting) == [waiting]
    assert lock_was_held == [False, False]


WAYS_TO_CREATE = {
    "create": (command("create", "Bare"), False),
    "markdown": (command("create", "-f", "-", stdin="## Bare"), False),
    "graph": (
        command("create", "--graph", "-", stdin='{{"nodes": [{{"key": "a", "title": "Bare"}}]}}'),
        False,
    ),
    "client": (call(beadlog.open, lambda t, id: t.create("Bare")), False),
    "workspace": (call(beadlog.Workspace.open, lambda t, id: t.create("Bare")), True),
    "q": (command("q", "Bare"), True),
    "todo": (command("todo", "add", "Bare"), True),
    "batch": (command("batch", stdin="create task 2 Bare"), True),
    "pour": (command("mol", "pour", "one.formula.toml"), True),
}


@pytest.mark.parametrize(
    ("key", "value", "complaint"),
    [
        ("create.require-description", "true", "description is required"),
        ("validation.on-create", "error", "missing required sections"),
        ("validation.on-create", "warn", "missing required sections"),
    ],
)
def test_every_way_to_create_meets_the_setting(bd, key, value, complaint):
    bd.run("config", "set", key, value)
    formula = 'formula = "one"\nversion = 1\n[[steps]]\nid = "a"\ntitle = "Bare"\n'
    (bd.path / "one.formula.toml").write_text(formula)

    for name, (way, is_advisory) in WAYS_TO_CREATE.items():
        is_created, before = is_advisory or value == "warn", len(bd.ids("search", "Bare"))
        result = way(bd, "")

        assert result.err.count(complaint) == 1, name
        assert result.code == (not is_created), name
        assert len(bd.ids("search", "Bare")) == before + is_created, name


WAYS_TO_CLAIM = {
    "ready": command("ready", "--claim"),
    "update": command("update", "{}", "--claim"),
    "status": command("update", "{}", "-s", "in_progress", "-a", "alice"),
    "batch": command("batch", stdin="update {} status=in_progress assignee=alice"),
    "claim next": command("close", "t-m.1", "--claim-next"),
    "continue": command("close", "t-m.1", "--continue"),
    "client": call(beadlog.open, lambda t, id: t.claim(id)),
    "client ready": call(beadlog.open, lambda t, id: t.claim_ready()),
    "client batch": call(beadlog.open, lambda t, id: t.each([id], t.claim)),
}


@pytest.fixture
def confirming(team):
    alice, ben = team.clone("alice"), team.clone("ben")
    alice.run("config", "set", "claim.confirm", "true")
    alice.create("Molecule", "--id", "t-m", "-t", "molecule")
    alice.create("First", "--parent", "t-m", "-a", "alice")
    alice.create("Second", "--parent", "t-m")
    team.sync()
    return alice, ben


@pytest.mark.parametrize("way", WAYS_TO_CLAIM)
def test_no_way_to_claim_takes_what_the_remote_gave_to_another(confirming, way):
    alice, ben = confirming
    ben.run("update", "t-m.2", "--claim")

    WAYS_TO_CLAIM[way](alice, "t-m.2")

    assert alice.show("t-m.2")["assignee"] == "ben"


@pytest.mark.parametrize("way", WAYS_TO_CLAIM)
def test_every_way_to_claim_tells_the_remote(confirming, way):
    alice, ben = confirming

    assert WAYS_TO_CLAIM[way](alice, "t-m.2")[::2] == (0, "")

    assert "already claimed by alice" in ben.fails("update", "t-m.2", "--claim")


def test_a_workspace_refuses_the_claims_that_it_cannot_confirm(confirming):
    with confirming[0].open() as workspace:
        tracker, slot = workspace.tracker, workspace.workflows.merge_slot
        slot.create()
        for claim in (tracker.claim_ready, lambda: tracker.claim("t-m.2"), slot.acquire):
            with pytest.raises(beadlog.Refusal, match=r"claim\.confirm is on"):
                claim()

        wisp = tracker.create("Only here", ephemeral=True)
        assert tracker.claim(wisp["id"])["assignee"] == "alice"


def test_a_status_that_is_set_by_hand_warns_where_a_claim_would_refuse(bd):
    id = bd.create("Theirs", "-a", "zoe", "--deps", "external:lib:parser")

    code, _, warnings = bd.attempt("update", id, "-s", "in_progress")

    assert code == 0 and 'stays assigned to "zoe"' in warnings and "waits for external" in warnings
