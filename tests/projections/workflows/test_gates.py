import json
import os
from datetime import UTC, datetime, timedelta

import pytest

from beadlog.projections.values.times import HOUR_US
from beadlog.projections.workflows.github import GitHub
from tests.harness import BD
from tests.projections.workflows.helpers import StandIn, pour, ready_titles, step, write_formula
from tests.projections.world import World

SUCCESS = {"status": "completed", "conclusion": "success", "name": "CI"}


@pytest.fixture
def gh(bd):
    return StandIn(bd)


def gate(bd, kind, await_id="", *held_flags):
    held = bd.create("Held", *held_flags)
    return bd.json("gate", "create", "--blocks", held, "-t", kind, f"--await-id={await_id}")["id"]


def outcomes(bd, *flags):
    return [each["outcome"] for each in bd.json("gate", "check", *flags)["gates"]]


@pytest.mark.parametrize(
    ("kind", "reply", "outcome"),
    [
        ("gh:run", SUCCESS, "resolved"),
        ("gh:run", SUCCESS | {"conclusion": "skipped"}, "resolved"),
        ("gh:run", SUCCESS | {"conclusion": "cancelled"}, "escalated"),
        ("gh:run", SUCCESS | {"status": "queued", "conclusion": None}, "pending"),
        ("gh:run", OSError("run 7 not found"), "escalated"),
        ("gh:run", OSError("HTTP 401: Bad credentials"), "error"),
        ("gh:run", "<html>", "error"),
        ("gh:pr", {"state": "MERGED", "title": "x"}, "resolved"),
        ("gh:pr", {"state": "CLOSED", "title": "x"}, "escalated"),
        ("gh:pr", {"state": "OPEN", "title": "x"}, "pending"),
        ("gh:pr", OSError("GraphQL: Could not resolve to a PullRequest"), "escalated"),
        ("gh:pr", [], "error"),
    ],
)
def test_a_github_gate_follows_the_answer(bd, gh, kind, reply, outcome):
    gh.fails("", str(reply)) if isinstance(reply, OSError) else gh.replies("", reply)
    gate(bd, kind, "7")
    assert outcomes(bd) == [outcome]
    assert ready_titles(bd) == (["Held"] if outcome == "resolved" else [])
    fields = "status,conclusion,name" if kind == "gh:run" else "state,title"
    assert gh.calls == [f"{kind[3:]} view 7 --json {fields}"]


def test_a_workflows_name_becomes_its_newest_run_in_the_inherited_repo(bd, gh):
    gate_id = gate(bd, "gh:run", "ci.yml", "--metadata", '{"repo": "org/tool"}')
    gh.fails("run list", "offline")
    assert outcomes(bd) == ["pending"]
    gh.replies("run list", [{"databaseId": 42}, {"databaseId": 41}])
    gh.replies("run view 42", SUCCESS | {"status": "in_progress"})
    bd.run("gate", "check", "--dry-run")
    assert bd.show(gate_id)["await_id"] == "ci.yml"
    assert f"{gate_id}: pending - " in bd.run("gate", "check", "-t", "gh")
    assert bd.show(gate_id)["await_id"] == "42"
    assert all(call.endswith(" --repo org/tool") for call in gh.calls)


def test_no_id_or_repo_becomes_an_option(bd, gh):
    gate(bd, "gh:pr", "--web")
    gate(bd, "gh:run", "-R")
    gate(bd, "gh:pr", "7", "--metadata", '{"repo": "--web/x"}')
    gate(bd, "gh:pr")
    gate(bd, "human")
    assert outcomes(bd) == ["error", "error", "error", "pending"]
    assert gh.calls == []


def test_a_silent_or_missing_gh_is_an_error_that_leaves_the_gate(bd, gh, tmp_path):
    gate(bd, "gh:pr", "7")
    gh.runs("", "exec sleep 60")
    with bd.open() as workspace:
        gates = workspace.workflows.gates
        gates.examiner.github = GitHub(str(bd.path), bd.env, timeout_s=0.1)
        assert "no answer in 0.1 s" in gates.check()[0].reason
        gates.examiner.github = GitHub(str(bd.path), {"PATH": str(tmp_path)})
        assert "cannot run gh" in gates.check()[0].reason
    assert ready_titles(bd) == []


def test_others_can_write_while_gh_runs_and_a_stale_answer_is_dropped(bd, gh):
    gate_id = gate(bd, "gh:pr", "7")
    merged = json.dumps({"state": "MERGED"})
    gh.runs("pr view 7", f"'{BD}' update {gate_id} --await-id 8 >&2 && echo '{merged}'")
    assert outcomes(bd) == ["pending"]
    assert (bd.show(gate_id)["await_id"], bd.show(gate_id)["status"]) == ("8", "open")
    gh.runs("pr view 8", f"'{BD}' create Meanwhile >&2 && echo '{merged}'")
    assert bd.attempt("close", gate_id)[::2] == (0, "")
    assert ready_titles(bd) == ["Held", "Meanwhile"]


def test_close_refuses_an_unmet_gate_but_only_warns_if_it_cannot_tell(bd, gh):
    first, second = gate(bd, "gh:pr", "7"), gate(bd, "gh:pr", "7")
    gh.replies("", {"state": "OPEN"})
    assert "gate condition not satisfied" in bd.fails("close", first)
    bd.run("close", first, "--force")
    gh.fails("", "offline")
    result = bd.attempt("close", second)
    assert (result.code, "Warning" in result.err) == (0, True)


def test_an_escalation_is_passed_to_gt_only_when_asked(bd, gh):
    gt, gate_id = StandIn(bd, "gt"), gate(bd, "gh:pr", "7")
    gh.replies("", {"state": "CLOSED"})
    assert "ESCALATE" in bd.run("gate", "check")
    assert gt.calls == []
    gt.fails("", "no town")
    result = bd.attempt("gate", "check", "-e")
    assert (result.code, "escalation failed" in result.err) == (0, True)
    assert gt.calls[0].startswith(f"escalate Gate escalation: {gate_id} -s HIGH -m ")


def test_discover_prefers_the_hinted_workflow_and_the_present_commit(bd, gh):
    bd.git("commit", "--allow-empty", "-qm", "Start")
    head, now = bd.git("rev-parse", "HEAD").strip(), datetime.now(UTC)

    def run(number, name, sha="", age=0):
        created = (now - timedelta(minutes=age)).isoformat()
        return {"databaseId": number, "workflowName": name, "headSha": sha, "createdAt": created}

    runs = [run(1, "Release"), run(2, "Lint", head), run(3, "Docs", head, age=45)]
    gh.replies("run list", runs)
    gates = [gate(bd, "gh:run", hint) for hint in ("release.yml", "", "docs", "99")]
    bd.run("gate", "discover", "-n")
    assert bd.show(gates[0])["await_id"] == "release.yml"
    bd.run("gate", "discover")
    assert [bd.show(each)["await_id"] for each in gates] == ["1", "2", "docs", "99"]
    assert gh.calls[0].endswith("--limit 10 --branch main")


def test_a_bead_gate_waits_here_or_through_a_route(bd, team):
    rig = team.project("rig", prefix="r")
    route = {"prefix": "r-", "path": os.path.join("..", "rig")}
    (bd.beads / "routes.jsonl").write_text(f"# rigs\nnonsense\n{json.dumps(route)}\n")
    near, far, doomed = bd.create("Near"), rig.create("Far"), bd.create("Doomed")
    for target in (near, f"rig:{far}", doomed, "t-unsynced"):
        gate(bd, "bead", target)
    assert outcomes(bd) == ["pending"] * 4
    bd.run("close", near)
    rig.run("close", far)
    bd.run("delete", doomed, "--force")
    assert outcomes(bd) == ["resolved", "resolved", "escalated", "pending"]


def test_a_timer_runs_from_its_creation(tmp_path):
    world = World(tmp_path)
    ana = world.open("ana")
    gates, held = ana.workflows.gates, ana.tracker.create("Held")["id"]
    gates.create(held, "timer", timeout="1h30m")
    gates.create(held, "timer")
    for expected in ("pending", "resolved"):
        world.now += HOUR_US
        assert [finding.outcome for finding in gates.check()] == [expected, "error"]


def test_a_resolved_gate_makes_its_molecule_resumable_until_someone_hooks_it(bd):
    write_formula(bd, "f", step("a", gate={"type": "human", "id": "{{who}}"}), vars={"who": {}})
    bd.run("cook", "f", "--persist")
    ids = pour(bd, "f", "--var", "who=ana")
    assert [each["title"] for each in bd.json("gate", "list")] == ["Gate: human ana"]
    for _ in range(2):
        bd.run("gate", "add-waiter", ids["gate-a"], "ben")
    assert bd.json("gate", "show", ids["gate-a"])["waiters"] == ["ben"]
    assert bd.json("ready", "--gated")["count"] == 0
    bd.run("gate", "resolve", ids["gate-a"])
    [resumable] = bd.json("mol", "ready", "--gated")["molecules"]
    assert (resumable["molecule_id"], resumable["ready_step"]["id"]) == (ids[""], ids["a"])
    bd.run("update", ids[""], "-s", "hooked")
    assert bd.json("ready", "--gated")["count"] == 0
    assert "invalid timeout" in bd.fails("gate", "create", "--blocks", ids["a"], "--timeout", "1y")
    assert "issue not found" in bd.fails("gate", "create", "--blocks", "t-absent")


def test_a_step_of_type_gate_comes_before_its_gate(bd):
    write_formula(bd, "f", step("prep", type="gate", gate={"type": "human"}), step("ship", "prep"))
    ids = pour(bd, "f")
    assert ids["gate-prep"] in bd.ids("blocked")
    bd.run("close", ids["prep"])
    assert ready_titles(bd) == []
    bd.run("gate", "resolve", ids["gate-prep"])
    assert ready_titles(bd) == ["Ship"]


def test_a_gate_after_an_expanded_step_comes_after_its_last_part(bd):
    template = [step("draft"), step("send", "draft")]
    write_formula(bd, "parts", type="expansion", template=template)
    ask = step("ask", expand="parts", type="gate", gate={"type": "human"})
    write_formula(bd, "f", ask, step("end", "ask"))
    ids = pour(bd, "f")
    bd.run("close", ids["draft"], ids["send"])
    assert ready_titles(bd) == []
    bd.run("gate", "resolve", ids["gate-send"])
    assert ready_titles(bd) == ["End"]


def test_a_gate_that_could_never_work_is_pointed_out(bd):
    create = ("gate", "create", "--blocks", bd.create("Held"), "--type")
    assert "type is empty" in bd.fails(*create, " ")
    assert "never expires" in bd.attempt(*create, "timer").err
    assert "invalid waiter" in bd.fails("gate", "add-waiter", gate(bd, "human", ""), "")


def test_a_bead_gate_follows_the_route_of_a_prefix_with_a_hyphen(bd, team):
    rig = team.project("rig", prefix="my-rig")
    (bd.beads / "routes.jsonl").write_text(json.dumps({"prefix": "my-rig-", "path": "../rig"}))
    gate(bd, "bead", far := rig.create("Far"))
    with bd.open() as workspace:
        gates = workspace.workflows.gates
        assert [finding.outcome for finding in gates.check()] == ["pending"]
        rig.run("close", far)
        assert [finding.outcome for finding in gates.check()] == ["resolved"]


def test_discover_takes_no_run_that_lacks_a_number(bd, gh):
    gh.replies("run list", [{"createdAt": "2999-01-01T00:00:00Z", "headBranch": "main"}])
    gate(bd, "gh:run", "")
    assert bd.json("gate", "discover")["matched"] == 0


def test_a_limit_past_any_count_lists_every_gate(bd):
    only = gate(bd, "human", "")
    assert bd.ids("gate", "list", "-n", "9" * 20) == [only]
