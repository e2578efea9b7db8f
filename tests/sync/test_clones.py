"""Clones that work apart and meet through git."""

import shutil
import time

import pytest

from beadlog.eventstore.store import Surroundings
from tests.harness import Clone, git
from tests.sync.remote_tools import MAIN, git_clone, push_some_source, refs, titles


@pytest.fixture
def pair(team):
    return team.clone("ana"), team.clone("ben")


def news(report):
    return {(item["kind"], item["id"]) for item in report["news"]}


def test_being_absent_on_one_side_is_not_being_deleted(team, pair):
    ana, ben = pair
    with ana.open() as workspace:
        for number in range(20):
            workspace.tracker.create(f"issue {number}")
        workspace.bookbag.submit("t-1", output="the work")
    ben.create("one more")

    assert ana.json("sync")["streams"] == {
        "tracker": {"received": 0, "sent": 21},
        "bookbag": {"received": 0, "sent": 1},
    }
    assert "22 events in, 2 events out" in ben.run("sync")
    ana.run("sync")
    assert len(titles(ana)) == 21 and titles(ana) == titles(ben)
    assert refs(team.remote) == ["refs/beads/bookbag/main", MAIN]


def test_a_delete_outlives_an_offline_clone_and_an_old_export(team, pair):
    ana, ben = pair
    doomed, waiting = ana.create("doomed"), ana.create("waiting")
    ana.run("dep", "add", waiting, doomed)
    team.sync()
    ben.run("export", "-o", "old.jsonl")
    ana.run("delete", doomed, "--force")
    ben.run("update", doomed, "-p", "0")
    team.sync()
    ben.run("import", "old.jsonl")
    team.sync()
    assert ana.ids("ready") == ben.ids("ready") == [waiting]


@pytest.mark.parametrize("order", [1, -1])
def test_offline_edits_merge_and_the_contested_field_is_reported(team, pair, order):
    ana, ben = pair
    bug = ana.create("old title")
    team.sync()
    ana.run("update", bug, "--title", "new title", "--assignee", "ana")
    ben.run("update", bug, "-p", "0", "--assignee", "ben")
    first, second = pair[::order]
    first.run("sync")

    assert news(second.json("sync")) == news(first.json("sync")) == {("conflict", bug)}
    shown = ana.show(bug)
    assert shown == ben.show(bug)
    assert (shown["title"], shown["priority"], shown["assignee"]) == ("new title", 0, "ben")


def test_offline_children_and_comments_stay_apart(team, pair):
    ana, ben = pair
    parent = ana.create("parent")
    team.sync()
    children = [clone.create("child", "--parent", parent) for clone in pair]
    for clone, child in zip(pair, children, strict=True):
        with clone.open() as workspace:
            workspace.tracker.comment(child, f"about {child}")
            workspace.tracker.comment(parent, f"made {child}")
    team.sync()
    team.sync()

    assert ana.show(parent) == ben.show(parent)
    assert [c["text"] for c in ana.show(parent)["comments"]] == [f"made {c}" for c in children]
    for child in children:
        assert [c["text"] for c in ben.show(child)["comments"]] == [f"about {child}"]


def test_both_clones_hear_of_a_changed_id(pair):
    ana, ben = pair
    ana.create("ana's", "--id", "t-same")
    ben.create("ben's", "--id", "t-same")
    ana.run("sync")
    [(kind, moved)] = news(ben.json("sync"))
    assert kind == "id_changed" and news(ana.json("sync")) == {(kind, moved)}
    assert [ana.show(each)["title"] for each in ("t-same", moved)] == ["ana's", "ben's"]


def test_only_the_loser_of_a_claim_hears_that_it_lost(team, pair):
    ana, ben = pair
    bug = ana.create("wanted")
    team.sync()
    ana.run("update", bug, "--claim")
    ben.run("update", bug, "--claim")
    ana.run("sync")
    assert f"ben lost the claim on {bug}: ana holds it" in ben.run("sync")
    assert "lost" not in ana.run("sync") + ben.run("sync")


def test_verdicts_that_disagree_are_reported(team, pair):
    ana, ben = pair
    ana.run("bookbag", "submit", "t-1", "--output", "the work")
    team.sync()
    for clone, verdict in ((ana, "PASS"), (ben, "FAIL")):
        clone.run("bookbag", "verdict", "t-1", "--judge", "cto", "--verdict", verdict)
    ana.run("sync")
    assert news(ben.json("sync")) == {("conflict", "t-1")}


def test_a_cycle_that_only_the_merge_makes_is_reported(team, pair):
    ana, ben = pair
    one, two = ana.create("one"), ana.create("two")
    team.sync()
    ana.run("dep", "add", one, two)
    ben.run("dep", "add", two, one)
    ana.run("sync")
    assert f"cycle: {one} → {two} → {one}" in ben.run("sync")


def test_a_clock_that_runs_ahead_is_reported_and_nothing_is_refused(pair):
    ana, ben = pair
    tomorrow = Surroundings(clock=lambda: int((time.time() + 86_400) * 1e6))
    with ana.open(surroundings=tomorrow) as workspace:
        workspace.tracker.create("from tomorrow")
    ana.run("sync")
    assert "events by ana are dated" in ben.run("sync")
    assert titles(ben) == ["from tomorrow"]


@pytest.mark.parametrize(("offset_s", "blamed"), [(-3600, "ben"), (3600, "ana"), (-60, None)])
def test_a_slow_clock_is_reported_but_following_a_fast_one_is_not(team, pair, offset_s, blamed):
    ana, ben = pair
    clocks = (max(offset_s, 0), min(offset_s, 0))
    fast, slow = (Surroundings(clock=lambda s=s: int((time.time() + s) * 1e6)) for s in clocks)
    with ana.open(surroundings=fast) as workspace:
        bug = workspace.tracker.create("shared")["id"]
    team.sync()
    with ben.open(surroundings=slow) as workspace:
        workspace.tracker.close(bug)
    ben.run("sync")
    heard = [item["message"].split()[2] for item in team.clone("cho").json("sync")["news"]]
    assert heard == ([blamed] if blamed else [])


@pytest.mark.parametrize(("ending", "fate"), [("close", "closed"), ("delete", "deleted")])
def test_a_claimant_hears_that_the_issue_was_ended_elsewhere(team, pair, ending, fate):
    ana, ben = pair
    bug = ana.create("wanted")
    team.sync()
    ben.run("update", bug, "--claim")
    ana.run(ending, bug, "--force")
    ana.run("sync")
    assert f"ben lost the claim on {bug}: it was {fate}" in ben.run("sync")
    assert news(ana.json("sync")) == {("conflict", bug)}


def test_edges_through_a_closed_issue_are_not_reported_as_a_cycle(team, pair):
    ana, ben = pair
    one, two = ana.create("one"), ana.create("two")
    team.sync()
    ana.run("dep", "add", one, two)
    ana.run("close", one, "--force")
    ben.run("dep", "add", two, one)
    ana.run("sync")
    assert ben.json("sync")["news"] == ben.json("conflicts") == []


def test_readiness_follows_each_pull(team, pair):
    ana, ben = pair
    blocked, blocker = ana.create("blocked"), ana.create("blocker")
    ana.run("dep", "add", blocked, blocker)
    for step, ready, waiting in (("close", blocked, []), ("reopen", blocker, [blocked])):
        ana.run(step, blocker)
        ana.run("dolt", "push")
        ben.run("dolt", "pull")
        assert (ben.ids("ready"), ben.ids("blocked")) == ([ready], waiting)


def test_a_copied_clone_and_its_original_both_keep_their_writes(team):
    ana = team.clone("ana")
    ana.create("shared")
    ana.run("sync")
    shutil.copytree(ana.path, team.root / "copy")
    team.clones.append(copy := Clone(team.root / "copy"))
    ana.create("original")
    copy.create("copied")
    team.sync()
    assert titles(ana) == titles(copy) == ["copied", "original", "shared"]


def test_a_clone_relays_between_two_remotes(team, pair):
    ana, ben = pair
    git(team.root, "init", "-q", "--bare", "other.git")
    cho = team.project("cho")
    cho.run("dolt", "remote", "add", "hub", "../other.git")
    ben.git("remote", "add", "other", "../other.git")
    ana.create("from ana")
    ana.run("sync")
    ben.run("sync")
    ben.run("sync", "--remote", "other")
    cho.run("sync")
    assert titles(cho) == ["from ana"]


def test_a_clone_of_a_clone_needs_no_bare_remote(team):
    ana = team.project("ana")
    ana.create("from ana")
    ben = git_clone(team, "ben", source=ana.path)
    ben.run("sync")
    ben.create("from ben")
    ben.run("sync")
    ana.run("sync")
    assert titles(ana) == titles(ben) == ["from ana", "from ben"]
    assert ben.json("sync")["sent"] == 0


def test_a_clone_next_door_is_read_from_and_through_worktrees(team):
    ana, ben = team.project("ana"), team.project("ben")
    for clone in (ana, ben):
        clone.git("commit", "-qm", "start", "--allow-empty")
        clone.git("worktree", "add", "-q", f"{clone.path}-tree")
    ana.create("never pushed")
    Clone(f"{ben.path}-tree").run("dolt", "pull", "--remote", f"{ana.path}-tree")
    assert titles(ben) == ["never pushed"]


def test_checking_out_an_old_export_changes_no_issue(bd):
    bug = bd.create("done by now")
    bd.run("export", "-o", ".beads/issues.jsonl")
    bd.git("add", ".beads")
    bd.git("commit", "-qm", "while it was open")
    bd.run("close", bug)
    bd.run("export", "-o", ".beads/issues.jsonl")
    bd.git("commit", "-qam", "closed")
    bd.git("checkout", "-q", "HEAD^")
    assert bd.show(bug)["status"] == "closed"
    assert "Imported 0 issues" in "".join(bd.attempt("import")[1:])
    assert bd.show(bug)["status"] == "closed"


@pytest.mark.parametrize("command", ["sync", "bootstrap", "init"])
@pytest.mark.parametrize("is_tracked", [False, True])
def test_one_command_fills_a_fresh_clone(team, command, is_tracked):
    ana = team.clone("ana")
    ana.create("waiting for you")
    if is_tracked:
        ana.git("add", ".beads")
    push_some_source(ana)
    ana.run("sync")

    fresh = git_clone(team, "fresh")
    fresh.run(command)

    assert titles(fresh) == ["waiting for you"]
    assert fresh.create("next").startswith("t-")


def test_sync_makes_no_workspace_where_the_remote_has_none(team):
    git(team.root, "init", "-q", "--bare", team.remote)
    fresh = git_clone(team, "fresh")
    assert "no beads database found" in fresh.fails("sync")
    assert fresh.json("bootstrap", "--dry-run")["action"] == "init"
    assert not fresh.beads.exists()


def test_bootstrap_falls_back_on_the_tracked_export(team, bd):
    bd.create("exported")
    fresh = team.repository("fresh")
    fresh.beads.mkdir()
    bd.run("export", "-o", fresh.beads / "issues.jsonl")
    assert fresh.json("bootstrap")["action"] == "jsonl-import"
    assert fresh.json("bootstrap")["action"] == "none"
    assert titles(fresh) == ["exported"]


def test_two_projects_in_one_repository_do_not_merge(team, pair):
    for clone in pair:
        (clone.path / "web").mkdir()
        clone.run("init", "--prefix", "web", cwd="web")
    ana, ben = pair
    ana.create("at the top")
    ana.run("create", "in web", cwd="web")
    for clone in pair:
        clone.run("sync")
        clone.run("sync", cwd="web")
    assert titles(ben) == ["at the top"]
    assert [issue["title"] for issue in ben.json("list", cwd="web")] == ["in web"]


def test_a_workspace_outside_git_syncs_with_a_url(team, pair):
    (team.root / "loose").mkdir()
    loose = Clone(team.root / "loose")
    loose.run("init")
    loose.create("from nowhere")
    loose.run("sync", "--remote", f"git+file://{team.remote}")
    pair[0].run("sync")
    assert titles(pair[0]) == ["from nowhere"]
