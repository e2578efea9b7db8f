import errno
import json
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from beadlog.eventstore.errors import StorageFailure
from beadlog.eventstore.store import Surroundings
from beadlog.projections.values.times import DAY_US, HOUR_US
from tests.projections.workflows.helpers import pour, step, write_formula
from tests.projections.world import UnflushedDisk, World


class LocalStreamFails(UnflushedDisk):
    """A disk that is full by the time the second stream is written."""

    def write(self, path, offset, data):
        if Path(path).match("log/local/*"):
            raise OSError(errno.ENOSPC, "No space left on device", path)
        super().write(path, offset, data)


def interrupted(bd, call):
    failing = Surroundings(disk=LocalStreamFails())
    with bd.open(surroundings=failing) as workspace, pytest.raises(StorageFailure):
        call(workspace.workflows.wisps)


def local_events(bd):
    with bd.open() as workspace:
        return [event.header.type for event in workspace.tracker_store.events("local")]


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def neighbours(issue, key):
    return {each["id"] for each in issue.get(key, [])}


@pytest.fixture
def web(bd):
    """A wisp with a comment, and edges both ways to a wisp and to a synced issue."""
    below, wisp_below = bd.create("Below"), bd.create("Wisp below", "--ephemeral")
    wisp = bd.create("Wisp", "--ephemeral", "-l", "x", "--deps", f"{below},{wisp_below}")
    above = bd.create("Above", "--deps", wisp)
    wisp_above = bd.create("Wisp above", "--ephemeral", "--deps", wisp)
    bd.run("comment", wisp, "Worth keeping")
    return wisp, below, wisp_below, above, wisp_above


@pytest.mark.parametrize("finish", ["at once", "rerun", "purge", "update"])
def test_a_promotion_keeps_everything_even_if_it_is_interrupted(bd, team, web, finish):
    wisp, below, wisp_below, above, wisp_above = web
    if finish in ("rerun", "purge"):
        interrupted(bd, lambda wisps: wisps.promote(wisp, "why"))
        assert bd.show(wisp)["labels"] == ["x"]
    if finish == "update":
        bd.run("update", wisp, "--persistent")
    elif finish != "purge":
        bd.run("promote", wisp, "-r", "why")
    bd.run("purge", "--force")
    assert "already persistent" in bd.fails("promote", wisp)

    promoted = bd.show(wisp)
    assert neighbours(promoted, "dependencies") == {below, wisp_below}
    assert neighbours(promoted, "dependents") == {above, wisp_above}
    comments = ["Worth keeping", "Promoted from wisp to permanent bead: why"]
    assert [each["text"] for each in promoted["comments"]] == comments[: 1 + (finish != "update")]
    assert sorted(local_events(bd)) == ["bead.created"] * 2 + ["bead.linked"] * 2
    bd.run("verify")

    other = team.project("other")
    bd.run("bundle", "create", team.root / "all.bundle")
    other.run("bundle", "apply", team.root / "all.bundle")
    there = other.json("list", "--all", "--include-infra")
    assert {issue["id"] for issue in there} == {wisp, below, above}
    assert {e["depends_on_id"] for i in there for e in i.get("dependencies", [])} == {wisp, below}
    assert other.show(wisp)["comments"] == promoted["comments"]


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_a_squash_leaves_one_digest_even_if_it_is_interrupted(bd, is_interrupted):
    write_formula(bd, "f", step("a"), step("b", "a"))
    ids = pour(bd, "f", verb="wisp")
    bd.run("close", ids["a"], "-r", "All quiet")
    if is_interrupted:
        interrupted(bd, lambda wisps: wisps.squash(ids[""]))
        assert bd.show(ids["b"])["title"] == "B"
    done = bd.json("mol", "squash", ids[""])
    assert (done["squashed_ids"], done["wisp_squash"]) == ([ids["a"], ids["b"]], True)
    root = bd.show(ids[""])
    assert (root["status"], "ephemeral" in root) == ("closed", False)
    [digest] = root["dependents"]
    assert (digest["id"], digest["title"]) == (done["digest_id"], "Digest: f")
    assert (digest["status"], digest["close_reason"]) == ("closed", "Squashed from 2 wisps")
    assert "Outcome: All quiet" in digest["description"]
    assert local_events(bd) == []
    assert bd.json("mol", "squash", ids[""])["squashed_count"] == 0
    bd.run("verify")


def test_a_squash_warns_of_what_close_would_refuse_and_needs_no_acceptance(bd):
    bd.run("config", "set", "close.require-acceptance", "true")
    write_formula(bd, "f", step("a"))
    root = pour(bd, "f", verb="wisp")[""]
    bd.run("update", root, "--assignee", "zoe")

    said = bd.attempt("mol", "squash", root)

    assert (said.code, bd.show(root)["status"]) == (0, "closed")
    assert f'closing {root} although it is assigned to "zoe"' in said.err
    assert "1 open child" in said.err


def test_squashing_the_last_step_of_a_molecule_closes_it(bd):
    outer = bd.create("Outer", "--type", "molecule")
    inner = bd.create("Inner", "--ephemeral", "--parent", outer)
    bd.create("Step", "--ephemeral", "--parent", inner)

    bd.run("mol", "squash", inner)

    assert bd.show(outer)["status"] == "closed"


def test_a_squash_can_keep_the_wisps_and_take_a_summary(bd):
    write_formula(bd, "f", step("a"))
    ids = pour(bd, "f", verb="wisp")
    done = bd.json("mol", "squash", ids[""], "--keep-children", "--summary", "Fine")
    assert bd.show(done["digest_id"])["description"] == "Fine"
    assert bd.show(ids["a"])["ephemeral"]


def test_purging_thousands_of_wisps_leaves_the_store_as_it_was(bd):
    keeper = bd.create("Keeper")
    write_formula(bd, "f", *(step(f"s{n}", description="x" * 200) for n in range(1500)))
    synced = {path: path.read_bytes() for path in (bd.beads / "log/tracker").iterdir()}
    before = size(bd.beads)
    with bd.open() as workspace:
        tracker = workspace.tracker
        ids = list(workspace.workflows.molecules.wisp("f")["id_mapping"].values())
        tracker.link(keeper, ids[1])
        tracker.batch(lambda: [tracker.update(id, status="closed") for id in reversed(ids)])
    assert size(bd.beads) > before + 2_000_000
    assert "would purge 1501 bead(s)" in bd.fails("purge")
    assert bd.json("purge", "--force")["purged_count"] == 1501
    assert {path: path.read_bytes() for path in synced} == synced
    assert size(bd.beads / "log/local") < 1000
    assert size(bd.beads) < before + 250_000  # An empty table of the cache takes a page.
    [row] = bd.json("ready")
    assert (row["id"], "dependencies" in row) == (keeper, False)
    bd.run("verify")


def test_a_cache_from_before_a_purge_folds_only_the_local_stream_again(bd, tmp_path):
    write_formula(bd, "f", *(step(f"s{n}") for n in range(100)))
    pour(bd, "f")
    doomed, kept = pour(bd, "f", verb="wisp")[""], bd.create("Kept", "--ephemeral")
    shutil.copytree(bd.beads / "cache", tmp_path / "old")
    bd.run("mol", "burn", doomed, "-y")
    shutil.rmtree(bd.beads / "cache")
    shutil.copytree(tmp_path / "old", bd.beads / "cache")
    with bd.open() as workspace:
        assert [wisp["id"] for wisp in workspace.workflows.wisps.entries()] == [kept]
        assert workspace.tracker_store.follower.events_folded == 1
    bd.run("verify")


def test_a_sweep_keeps_only_the_newest_lease_of_work_in_progress(bd):
    held, finished = bd.create("Held"), bd.create("Finished")
    for issue in (held, finished):
        bd.run("update", issue, "--claim")
        for minutes in (10, 20, 30):
            bd.run("heartbeat", issue, "--ttl", f"{minutes}m")
    bd.run("close", finished)
    lease = bd.show(held)["lease_expires_at"]
    bd.run("mol", "wisp", "gc")
    assert local_events(bd) == ["lease.renewed"]
    assert bd.show(held)["lease_expires_at"] == lease
    bd.run("heartbeat", held)
    bd.run("verify")


def test_purge_and_gc_spare_what_they_should(tmp_path):
    world = World(tmp_path)
    ana = world.open("ana")
    wisps = ana.workflows.wisps

    def wisp(title, **fields):
        return ana.tracker.create(title, **{"ephemeral": True} | fields)["id"]

    old, idle = wisp("Old", status="closed"), wisp("Idle")
    wisp("Pinned", status="closed", pinned=True)
    wisp("Mail", issue_type="message")
    wisp("Chore", issue_type="chore")
    wisp("Unsynced but lasting", ephemeral=False, no_history=True, status="closed")
    ana.tracker.update(wisp("Synced", ephemeral=False), ephemeral=True)
    world.now += 3 * DAY_US
    follower, recent = wisp("Follower", depends_on=[idle]), wisp("Recent", status="closed")
    lasting = wisp("Lasting", ephemeral=False, depends_on=[idle])
    assert [each["title"] for each in wisps.entries() if "old" not in each] == ["Follower"]

    assert wisps.collect(timedelta(days=4)).ids == []
    assert wisps.collect(exclude_types=["chore"]).spared == [idle]
    ana.tracker.delete([follower, lasting])
    assert wisps.collect(exclude_types=["chore"]).ids == [idle]
    assert wisps.purge(pattern="other-*").ids == []
    purged = wisps.purge(older_than_days=2)
    assert (purged.ids, purged.pinned_skipped) == ([old], 1)
    world.now += 2 * HOUR_US
    assert wisps.collect(include_closed=True, exclude_types=["chore"]).ids == [recent]


def test_gc_and_purge_answer_in_the_shapes_of_bd(bd):
    def answer(*words):
        return {key for key in bd.json(*words) if key != "schema_version"}

    assert answer("purge") == {"purged_count", "message"}
    assert answer("mol", "wisp", "gc") == {"cleaned_ids", "cleaned_count"}
    assert answer("mol", "wisp", "gc", "--closed") == {"deleted_count", "message"}
    bd.run("close", bd.create("Wisp", "--ephemeral"))
    assert bd.json("purge", "--dry-run")["purge_count"] == 1
    assert bd.json("purge", "--older-than", "1h")["purged_count"] == 0
    assert "invalid --older-than" in bd.fails("purge", "--older-than", "soon")
    assert answer("mol", "wisp", "gc", "--closed") == {"candidates", "dry_run"}
    assert bd.json("mol", "wisp", "gc", "--closed", "-f")["deleted_count"] == 1


def test_burn_asks_first_and_spares_a_wisps_permanent_steps(bd):
    write_formula(bd, "f", step("a"), step("b"))
    wisp, lasting = pour(bd, "f", verb="wisp"), pour(bd, "f")
    bd.run("promote", wisp["b"])
    assert "Canceled" in bd.run("mol", "burn", wisp[""])
    assert "2 issues deleted" in bd.run("mol", "burn", wisp[""], stdin="y\n")
    assert "parent" not in bd.show(wisp["b"])
    result = bd.attempt("--json", "mol", "burn", lasting[""], "t-absent")
    summary = json.loads(result.out)
    assert (result.code, summary["total_deleted"], summary["failed_count"]) == (1, 3, 1)
    assert bd.ids("list") == [wisp["b"]]


@pytest.mark.parametrize("flag", ["--ephemeral", "--no-history"])
def test_the_gate_and_swarm_of_a_wisp_stay_on_its_clone(bd, flag):
    wisp = bd.create("Private", flag)
    synced = size(bd.beads / "log" / "tracker")
    gate = bd.json("gate", "create", "--blocks", wisp, "--reason", "Private too")["id"]
    swarm = bd.json("swarm", "create", wisp)
    assert size(bd.beads / "log" / "tracker") == synced > 0
    assert neighbours(bd.show(wisp), "dependencies") == {gate, swarm["epic_id"]}
    assert bd.json("swarm", "status", swarm["swarm_id"])["total_issues"] == 1
