"""Claims, leases and the guards on closing."""

import json

import pytest

BOB = {"BEADS_ACTOR": "bob"}


def finished(processes):
    return [(*process.communicate(), process.returncode) for process in processes]


def test_of_eight_actors_who_claim_at_once_one_wins_and_may_repeat(bd):
    issue = bd.create("Contested")
    results = finished([bd.start("update", issue, "--claim", "--actor", f"a{n}") for n in range(8)])
    winner = bd.show(issue)["assignee"]
    assert [f"a{n}" for n, (_, _, code) in enumerate(results) if code == 0] == [winner]
    assert sum(f"already claimed by {winner}" in err for _, err, _ in results) == 7
    revision = bd.show(issue)["revision"]
    bd.run("update", issue, "--claim", "--actor", winner)
    assert bd.show(issue)["revision"] == revision


def test_of_eight_actors_who_ask_for_the_one_ready_issue_seven_get_nothing(bd):
    bd.create("Only one")
    results = finished([bd.start("ready", "--claim", "--json", f"--actor=a{n}") for n in range(8)])
    assert sorted(len(json.loads(out)) for out, _, _ in results) == [0] * 7 + [1]
    assert {code for _, _, code in results} == {0}


def test_concurrent_notes_and_metadata_keys_all_stay(bd):
    issue = bd.create("Shared")
    flags = (("--append-notes", f"n{n}", "--set-metadata", f"k{n}={n}") for n in range(10))
    results = finished([bd.start("update", issue, *each) for each in flags])
    assert {code for _, _, code in results} == {0}
    assert sorted(bd.show(issue)["notes"].split("\n")) == [f"n{n}" for n in range(10)]
    assert bd.show(issue)["metadata"] == {f"k{n}": n for n in range(10)}


def test_a_claim_is_refused_with_the_reason(bd):
    assigned, deferred = bd.create("Bob's", "-a", "bob"), bd.create("Later", "-s", "deferred")
    assert 'already assigned to "bob"' in bd.fails("update", assigned, "--claim")
    assert "not claimable: status deferred" in bd.fails("update", deferred, "--claim")
    assert bd.json("ready", "--claim") == []
    bd.run("config", "set", "claim.pools", "bob")
    assert bd.json("update", assigned, "--claim")[0]["assignee"] == "alice"


def test_only_the_holder_gives_an_issue_back(bd):
    issue = bd.create("Held")
    bd.run("update", issue, "--claim", env=BOB)
    assert "held by bob" in bd.fails("unclaim", issue)
    assert 'held by "bob"' in bd.fails("assign", issue, "carol")
    assert 'assignee is "bob"' in bd.fails("close", issue)
    assert "assignee mismatch" in bd.fails("unclaim", issue, "--if-assignee", "carol", code=13)
    (freed,) = bd.json("unclaim", issue, "--if-assignee", "bob", "-r", "Went home")
    assert freed["status"] == "open"
    assert not freed.keys() & {"assignee", "started_at", "lease_expires_at"}
    assert [comment["text"] for comment in bd.json("comments", issue)] == ["Went home"]
    assert "is not assigned" in bd.fails("unclaim", issue)


def test_reclaim_frees_only_expired_leases_in_its_scope(bd):
    dead, other, alive = (bd.create(name, "-l", name) for name in ("dead", "other", "alive"))
    bd.run("update", dead, other, alive, "--claim", env=BOB)
    assert "already claimed by bob" in bd.fails("heartbeat", dead)
    for issue in (dead, other):
        assert bd.json("hb", issue, "--ttl", "1us", env=BOB)["owner"] == "bob"
    assert bd.json("reclaim")["count"] == 0
    assert bd.json("reclaim", "--older-than", "0s", "--dry-run")["count"] == 2
    assert bd.json("reclaim", "--older-than", "0s", "-a", "carol")["count"] == 0
    assert "--label is empty" in bd.fails("reclaim", "--older-than", "0s", "--label", "")
    report = bd.json("reclaim", "--older-than", "0s", "--label-any", "dead,alive")
    assert (report["reclaimed"], report["scoped"]) == (
        [{"id": dead, "previous_owner": "bob"}],
        True,
    )
    assert bd.ids("ready") == [dead]
    assert "status open" in bd.fails("heartbeat", dead, env=BOB)


def test_reclaim_leaves_the_leases_of_other_nodes(bd):
    issue = bd.create("Elsewhere")
    bd.run("update", issue, "--claim")
    bd.run("heartbeat", issue, "--ttl", "1us", env={"BEADS_NODE_ID": "east"})
    sweep, west = ("reclaim", "--older-than", "0s"), {"BEADS_NODE_ID": "west"}
    assert bd.json(*sweep, env=west)["count"] == 0
    assert bd.json(*sweep, "--any-replica", env=west)["count"] == 1


def test_a_missed_condition_writes_nothing_and_exits_13(bd):
    issue = bd.create("Guarded", "-a", "bob")
    assert "assignee mismatch" in bd.fails("update", issue, "-p0", "--if-assignee", "", code=13)
    assert "status mismatch" in bd.fails("update", issue, "-p0", "--if-status", "closed", code=13)
    bd.fails("update", issue, "t-none", "-p0", "--if-status", "closed", code=1)
    assert "need a field" in bd.fails("update", issue, "--if-status", "open")
    assert "--claim" in bd.fails("update", issue, "--claim", "--if-status", "open")
    assert bd.show(issue)["priority"] == 2
    assert bd.json("update", issue, "-p0", "--if-assignee", "bob")[0]["priority"] == 0


@pytest.mark.parametrize("closing", [("close",), ("update", "-s", "closed")])
def test_children_and_blockers_guard_a_close_unless_it_is_forced(bd, closing):
    parent = bd.create("Parent")
    child = bd.create("Child", "--parent", parent)
    waiting = bd.create("Waiting", "--deps", child)
    assert "1 open child" in bd.fails(*closing, parent)
    assert f"is blocked by [{child}]" in bd.fails(*closing, waiting)
    assert [i["status"] for i in bd.json(*closing, parent, waiting, "--force")] == ["closed"] * 2


def test_close_applies_what_it_can_but_not_after_an_unknown_id(bd):
    free, held = bd.create("Free"), bd.create("Held", "-a", "bob")
    bd.fails("close", free, "t-nothing")
    assert bd.show(free)["status"] == "open"
    result = bd.attempt("close", free, held, "--json")
    assert (result.code, [issue["id"] for issue in json.loads(result.out)]) == (1, [free])
    assert json.loads(result.err.splitlines()[-1])["failed"][0]["id"] == held


def test_each_way_of_giving_a_reason(bd):
    a, b, c, d = (bd.create(name) for name in "abcd")
    assert "2 close reasons for 3" in bd.fails("close", a, b, c, "-r", "x", "-r", "y")
    bd.run("close", a, b, "-r", "first", "--resolution", "second")
    bd.run("done", c, "third")
    bd.run("close", d, "--reason-file", "-", stdin="fourth\n", env={"CLAUDE_SESSION_ID": "s1"})
    assert bd.json("close", a, "-r", "again")[0]["already_closed"]
    reasons = [bd.show(each)["close_reason"] for each in (a, b, c, d)]
    assert reasons == ["first", "second", "third", "fourth"]
    assert bd.show(d)["closed_by_session"] == "s1"


def test_claim_next_takes_what_the_close_freed_and_only_after_a_real_close(bd):
    first = bd.create("First")
    second = bd.create("Second", "--deps", first)
    report = bd.json("close", first, "--claim-next", "--suggest-next")
    assert report["claimed"]["id"] == report["unblocked"][0]["id"] == second
    assert bd.ids("show", "--current") == [second]
    spare = bd.create("Spare")
    assert bd.ids("close", first, "--claim-next") == [first]
    assert bd.ids("ready") == [spare]


def test_asking_for_work_does_not_take_the_merge_slot(bd):
    bd.run("merge-slot", "create")
    work = bd.create("Work")
    assert bd.ids("ready", "--claim") == [work]


def test_continuing_claims_through_the_remote_where_that_is_the_rule(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    epic = ana.create("Epic", "-t", "epic")
    first, second = (ana.create(title, "--parent", epic) for title in ("First", "Second"))
    ana.run("config", "set", "claim.confirm", "true")
    ana.run("close", first, "--continue")
    ben.run("sync")
    assert ben.show(second)["assignee"] == "ana"


def test_reopening_an_open_issue_is_only_a_note(bd):
    issue = bd.create("Open")
    assert bd.attempt("reopen", issue) == (0, "", f"{issue} is already open\n")
    assert "is not deferred" in bd.fails("undefer", issue)


def test_a_project_can_ask_for_real_close_reasons(bd):
    a, b = bd.create("a"), bd.create("b")
    assert "says too little" in bd.fails("close", a, env={"BD_VALIDATION_ON_CLOSE": "error"})
    bd.run("close", a, "-r", "Fixed by retrying the call", env={"BD_VALIDATION_ON_CLOSE": "error"})
    warned = bd.attempt("close", b, env={"BD_VALIDATION_ON_CLOSE": "warn"})
    assert (warned.code, "says too little" in warned.err) == (0, True)


def test_a_finished_epic_stays_open_until_close_eligible_unless_it_is_blocked(bd):
    done = bd.create("Done", "-t", "epic", "-a", "bob")
    stuck = bd.create("Stuck", "-t", "epic", "--deps", bd.create("Blocker"))
    bd.run("close", *(bd.create("Step", "--parent", epic) for epic in (done, stuck)))
    assert bd.json("status", "--all")["summary"]["epics_eligible_for_closure"] == 2
    assert "1/1 children closed" in bd.run("epic", "status")
    assert bd.json("epic", "close-eligible")["closed"] == [done]
