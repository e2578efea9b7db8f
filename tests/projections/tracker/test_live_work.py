"""What a command picks by itself stays if live work rests on it. What is named goes."""

import json

import pytest

from beadlog.projections.values.times import DAY_US, HOUR_US
from tests.projections.workflows.helpers import pour, step, write_formula
from tests.projections.world import World


class Patrol:
    """A molecule of wisps, `one` and then `two`, that was poured a day ago."""

    def __init__(self, folder):
        self.world = World(folder)
        self.workspace = self.world.open("ana")
        self.tracker, self.workflows = self.workspace.tracker, self.workspace.workflows
        self.root = self.wisp("Patrol", issue_type="molecule")
        self.one = self.wisp("One", parent=self.root)
        self.two = self.wisp("Two", parent=self.root, depends_on=[self.one])
        self.world.now += DAY_US

    def wisp(self, title, **fields):
        return self.tracker.create(title, ephemeral=True, **fields)["id"]

    def collect(self):
        return self.workflows.wisps.collect(include_closed=True).ids


SIGNS_OF_LIFE = {
    "a step was just closed": lambda p: p.tracker.close(p.one),
    "a step has a new comment": lambda p: p.tracker.comment(p.two, "Looking at it"),
    "a step has a new label": lambda p: p.tracker.label(p.two, ["urgent"]),
}
LASTING_NEEDS = {
    "a step is claimed": lambda p: p.tracker.claim(p.one),
    "the root is hooked": lambda p: p.tracker.update(p.root, status="hooked"),
    "a step is deferred": lambda p: p.tracker.defer(p.one),
    "a step is pinned": lambda p: p.tracker.update(p.two, pinned=True),
    "a step is at a gate": lambda p: p.workflows.gates.create(p.one),
    "a step waits for an issue": lambda p: p.tracker.link(p.two, p.tracker.create("Fix")["id"]),
    "a step waits for a project": lambda p: p.tracker.link(p.one, "external:lib:parser"),
    "an issue waits for a step": lambda p: p.tracker.create("Ship", depends_on=[p.two]),
    "an issue waits for all steps": lambda p: p.tracker.create("Ship", waits_for=p.root),
    "a gate waits for a step": lambda p: p.workflows.gates.create(
        p.tracker.create("Ship")["id"], "bead", await_id=p.two
    ),
}


@pytest.mark.parametrize("case", SIGNS_OF_LIFE)
def test_gc_takes_a_molecule_only_once_all_of_it_is_idle(tmp_path, case):
    patrol = Patrol(tmp_path)
    SIGNS_OF_LIFE[case](patrol)
    assert patrol.collect() == []
    patrol.world.now += 2 * HOUR_US
    assert set(patrol.collect()) == {patrol.root, patrol.one, patrol.two}


@pytest.mark.parametrize("case", LASTING_NEEDS)
def test_gc_never_takes_any_part_of_a_molecule_that_is_needed(tmp_path, case):
    patrol = Patrol(tmp_path)
    stray = patrol.wisp("Stray", depends_on=[f"related:{patrol.root}"])
    LASTING_NEEDS[case](patrol)
    patrol.world.now += DAY_US
    assert patrol.collect() == [stray]


@pytest.mark.parametrize("command", ["purge -f", "mol wisp gc --closed -f"])
def test_closed_wisps_stay_while_they_are_needed(bd, command):
    write_formula(bd, "f", step("a"), step("b", "a"))
    running = pour(bd, "f", verb="wisp")
    awaited, spent = bd.create("Awaited", "--ephemeral"), bd.create("Spent", "--ephemeral")
    shipped = bd.create("Shipped", "--ephemeral", "-l", "export:parser")
    spawner = bd.create("Spawner")
    first = bd.create("First", "--ephemeral", "--parent", spawner)
    bd.create("Second", "--parent", spawner)
    joiner = bd.create("Joiner", "--waits-for", spawner, "--waits-for-gate", "any-children")
    work = bd.create("Work", "--deps", spent)
    bd.run("gate", "create", "--blocks", work, "--type", "bead", "--await-id", awaited)
    bd.run("close", running["a"], awaited, spent, shipped, first)
    bd.run("ship", "parser")

    said = bd.attempt(*command.split()).err
    assert f"{running['a']} is kept: it is a step of {running['']}, which is open" in said
    assert [bd.show(id)["status"] for id in (awaited, shipped, first)] == ["closed"] * 3
    bd.fails("show", spent)
    bd.run("gate", "check")
    assert {work, joiner} <= set(bd.ids("ready"))
    bd.run(*command.split())
    bd.fails("show", awaited)


@pytest.mark.parametrize(("is_closed", "outcome"), [(True, "1 resolved"), (False, "1 escalated")])
def test_a_gate_learns_how_a_burnt_wisp_ended(bd, is_closed, outcome):
    wisp, work = bd.create("Wisp", "--ephemeral"), bd.create("Work")
    bd.run("gate", "create", "--blocks", work, "--type", "bead", "--await-id", wisp)
    if is_closed:
        bd.run("close", wisp)
    assert "waits for it" in bd.attempt("mol", "burn", wisp, "-y").err
    bd.run("purge", "-f")
    assert outcome in bd.attempt("gate", "check").out
    bd.run("verify")


def test_a_cascade_follows_no_association_and_spares_the_claims_of_others(bd):
    base = bd.create("Base")
    found = bd.create("Found", "--deps", f"discovered-from:{base}")
    child, epic = bd.create("Child", "--parent", base), bd.create("Epic", "--deps", base)
    claimed = bd.create("Claimed", "--parent", epic)
    bd.run("update", claimed, "--status", "in_progress", "--assignee", "ben")
    for flags in (["--dry-run"], []):
        said = bd.attempt("delete", base, "--cascade", "-f", *flags)
        assert f"{claimed} is kept: it is in_progress with ben" in said.err
        assert child in said.out or not flags
    assert set(bd.ids("list")) == {found, epic, claimed}
    said = bd.attempt("delete", claimed, "-f")
    assert (said.code, "although it is in_progress with ben" in said.err) == (0, True)


def test_a_squash_deletes_its_callers_step_and_keeps_that_of_another(bd):
    write_formula(bd, "f", step("mine"), step("theirs"))
    ids = pour(bd, "f", verb="wisp")
    bd.run("update", ids["mine"], "--claim")
    bd.run("--actor", "ben", "update", ids["theirs"], "--claim")
    assert bd.json("mol", "squash", ids[""])["deleted_count"] == 1
    assert bd.show(ids["theirs"])["assignee"] == "ben"


def test_replacing_a_proto_leaves_the_work_that_was_filed_under_it(bd):
    write_formula(bd, "f", step("a"))
    bd.run("cook", "f", "--persist")
    work = bd.create("Improve this formula")
    bd.run("dep", "add", work, "f", "-t", "parent-child")
    assert f"its child {work} is open" in bd.attempt("cook", "f", "--persist", "--force").err
    assert bd.show(work)["status"] == "open"


def test_cleaning_pollution_spares_a_test_that_is_under_way(bd):
    claimed, filler = bd.create("Testing"), bd.create("test 2")
    bd.run("update", claimed, "--claim")
    cleaned = bd.json("doctor", "--check=pollution", "--clean", "--yes")
    assert [issue["id"] for issue in cleaned["issues"]] == [filler]
    assert bd.ids("list") == [claimed]


def test_doctor_leaves_the_edge_by_which_open_work_waits_for_an_issue_still_to_come(bd):
    bd.run("import", "-", stdin=json.dumps({"id": "t-a", "title": "A", "dependencies": ["t-b"]}))
    assert "import the missing issues" in bd.run("doctor", "--fix")
    bd.run("import", "-", stdin=json.dumps({"id": "t-b", "title": "B"}))
    assert bd.ids("ready") == ["t-b"]


def test_removing_a_repository_names_the_work_that_waited_for_it(bd, team):
    library = team.project("library", prefix="lib")
    theirs = library.create("Parser")
    bd.run("repo", "add", library.path)
    bd.run("repo", "sync")
    ours = bd.create("Use the parser", "--deps", theirs)
    assert f"{ours} waits for it" in bd.attempt("repo", "remove", library.path).err
