"""What a write answers, and how it is refused."""

import subprocess
import time

from tests.harness import skip_on_windows
from tests.serve.served import serving

OURS = "/v0/beadlog/"


def conflict(code, **facts):
    return {"status": 409, "code": code, **facts}


def link(source, target, kind="blocks"):
    return [{"issue_id": source, "depends_on_id": target, "type": kind}]


def new(key, **fields):
    return {"kind": "create", "create": {"title": key, "key": key, "issue_type": "task", **fields}}


def new_key(folder):
    skip_on_windows("ssh-keygen")
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True
    )
    return folder / "key"


def test_each_reply_has_the_revision_that_show_then_gives(bd, api):
    id = api.create("Guarded")
    first = bd.show(id)["revision"]
    second = api.patch(id, {"title": "Renamed"}, expected_version=first)["revision"]
    assert first != second == bd.show(id)["revision"]
    again = api.patch(id, {"title": "Renamed"})
    assert (again["changed"], again["revision"]) == (False, second)

    missed = conflict("precondition_failed", param="expected_version", expected_version=first)
    assert (
        api.refusal(f"issues/{id}", "PATCH", patch={"priority": 0}, expected_version=first)
        == missed
    )
    assert api.refusal(f"issues/{id}:close", force=True, expected_version=first) == missed
    assert api.refusal(f"issues/{id}:reopen", expected_version=first) == missed
    assert api.refusal("issues:delete", ids=[id], expected_version=first) == missed
    assert api.refusal(f"issues/{id}:close", expected_version=int(second))["status"] == 400

    api.post(f"issues/{id}:claim")
    for verb in ("release", "close", "reopen"):
        assert api.post(f"issues/{id}:{verb}")["revision"] == bd.show(id)["revision"]


def test_a_claim_is_one_actors(api):
    assert "labels" not in api.post(f"issues/{api.create('New', labels=['x'])}:claim")["issue"]
    id = api.create("Wanted")
    assert api.refusal(f"issues/{id}:release") == conflict("not_releasable")
    assert [api.post(f"issues/{id}:claim")["already_claimed"] for _ in "12"] == [False, True]

    held = conflict("already_claimed", assignee="ana", issue_status="in_progress")
    for path in (f"issues/{id}:claim", f"issues/{id}:release", f"{OURS}issues/{id}:heartbeat"):
        assert api.refusal(path, actor="ben") == held
    take = {"actor": "ben", "patch": {"assignee": "ben", "status": "open"}}
    assert api.refusal(f"issues/{id}", "PATCH", **take, force_close_policy=True) == held
    assert api.patch(id, **take, expected_assignee="ana")["issue"]["assignee"] == "ben"
    assert api.post("issues:claimNext") == {}

    assert not api.post(f"issues/{id}:close")["already_closed"]
    assert api.refusal(f"issues/{id}:claim") == conflict("not_claimable", issue_status="closed")


def test_children_and_blockers_stop_a_close_and_the_rest_of_a_batch_goes_on(api):
    parent, blocked, free = map(api.create, ("Parent", "Blocked", "Free"))
    child = api.create("Child", parent_id=parent)
    api.post("dependencies:add", edges=link(blocked, child))

    assert api.refusal(f"issues/{blocked}:close") == conflict("not_closable")
    closing = {"patch": {"status": "closed", "assignee": "cy"}, "force_assignee_transfer": True}
    assert api.refusal(f"issues/{parent}", "PATCH", **closing) == conflict(
        "not_closable", open_children=1
    )
    assert "assignee" not in api.get(f"issues/{parent}")
    items = [{"id": id} for id in (parent, "t-absent", free)]
    outcomes = api.post("issues:batchClose", items=items)["outcomes"]
    assert [(each.get("code"), each.get("open_children")) for each in outcomes] == [
        ("not_closable", 1),
        ("not_found", None),
        (None, 0),
    ]
    assert api.post(f"issues/{parent}:close", force=True)["open_children"] == 1


def test_edges_are_added_all_or_none(api):
    a, b, c = (api.create(name, id=f"t-{name}") for name in ("aaa", "bbb", "ccc"))
    child = api.create("Child", parent_id=a)

    def refusal(*edges):
        return api.refusal("dependencies:add", edges=[edge for each in edges for edge in each])

    assert refusal(link(b, c), link(c, b)) == conflict("dependency_cycle")
    assert refusal(link(b, c), link(b, c, "related")) == conflict(
        "dependency_exists", existing_type="blocks", requested_type="related"
    )
    assert refusal(link(child, a, "blocks"))["code"] == "dependency_exists"
    assert refusal(link(a, child)) == conflict(
        "dependency_cycle", issue_id=a, blocker_id=child, blocker_is_ancestor=False
    )
    for missing in (link(b, "t-cc"), link(b, "t-absent"), link("t-absent", b)):
        assert refusal(link(b, a), missing)["param"] == "edges[1]"
    assert api.get(f"dependencies?issue_id={b}")["items"] == []
    assert api.post("dependencies:remove", issue_id="t-absent", depends_on_id=a) == {
        "removed": False
    }
    assert api.refusal("issues", id=a, title="Twin", issue_type="task") == conflict(
        "already_exists", param="id"
    )


def test_an_issue_is_not_moved_under_its_own_blocker(api):
    blocker, blocked = api.create("Blocker"), api.create("Blocked")
    api.post("dependencies:add", edges=link(blocked, blocker))

    refusal = api.refusal(f"issues/{blocked}", "PATCH", patch={"parent_id": blocker})

    types = {"existing_type": "blocks", "requested_type": "parent-child"}
    assert refusal == conflict("dependency_exists", **types)
    below = {"parent_id": api.create("Part", parent_id=blocker)}
    assert api.refusal(f"issues/{blocked}", "PATCH", patch=below) == conflict(
        "dependency_cycle", issue_id=blocked, blocker_id=blocker, blocker_is_ancestor=True
    )


def test_metadata_is_swapped_only_from_what_is_expected(api):
    id = api.create("Shared", metadata={"k": {"a": 1, "b": 2}, "other": 1})

    def swap(**members):
        return api.post(f"issues/{id}:casMetadata", key="k", **members)

    assert swap(value=1) == {"swapped": False, "current": {"a": 1, "b": 2}}
    assert not swap(expected={"a": 1.0, "b": 2}, value=1)["swapped"]
    assert swap(expected={"b": 2, "a": 1}, value=None) == {"swapped": True, "current": None}
    assert swap(expected=None) == {"swapped": True}
    assert swap(value=10**30) == {"swapped": True, "current": 10**30}
    assert api.patch(id, {"metadata": {"replace": {"new": 1}}})["issue"]["metadata"] == {"new": 1}
    assert not api.patch(id, {"metadata": {"replace": {"new": 1}}})["changed"]


def test_a_batch_refers_to_its_own_issues_and_names_the_item_that_stops_it(bd, api):
    done = api.post(
        "issues:batchApply", items=[new("a", metadata_refs={"next": {"key": "b"}}), new("b")]
    )
    shown = bd.show(done["keys"]["a"])
    assert shown["metadata"] == {"next": done["keys"]["b"]}
    assert shown["revision"] == done["items"][0]["revision"]

    early = {"kind": "close", "close": {"target": {"key": "d"}}}
    assert api.refusal("issues:batchApply", items=[new("c"), early, new("d")]) == {
        "status": 400,
        "code": "invalid_argument",
        "reason": "invalid_value",
        "declared_later": True,
        "item_index": 1,
        "item_kind": "close",
        "item_key": "d",
    }
    assert api.get("issues:count") == {"total": 2}


def test_a_batchs_provenance_is_on_its_events_and_on_no_others(bd, api):
    api.post("issues:batchApply", items=[new("a"), new("b")], provenance="planner: run 7")
    api.create("Unlabelled")

    labels = [entry.get("provenance") for entry in bd.json("log", "--type", "created")]
    assert labels == ["planner: run 7", "planner: run 7", None]
    assert bd.run("log").count("(provenance: planner: run 7)") == 2 and bd.json("verify")["ok"]


def test_a_provenance_is_one_short_line_and_a_redaction_says_that_it_stays(bd, api):
    for label, why in (("x" * 256, "length <= 255"), ("a\nb", "with no control character")):
        body = {"actor": "ana", "items": [new("a")], "provenance": label}
        problem = api.send("POST", "issues:batchApply", body).json
        assert problem["param"] == "provenance" and why in problem["detail"]
    api.post("issues:batchApply", items=[new("a")], provenance="hunter2")
    api.create("The password is hunter2")

    told = bd.run("redact", bd.json("log")[-1]["hash"], "--text", "hunter2", "-r", "Leaked")

    assert "cannot be erased" in told


def test_a_sweep_keeps_what_is_named_and_a_deleted_issue_keeps_its_history(bd, api):
    named, gone = (api.create(title, status="closed") for title in ("Named", "Gone"))
    api.create("Open", description=f"As in {named}, but not {gone}x")
    assert api.refusal("issues:sweep", tier="durable")["status"] == 400
    early = api.post("issues:sweep", tier="durable", closed_before="2020-01-01T00:00:00Z")
    assert (early["swept"], early["skipped"]["closed_at_or_after_cutoff"]) == (0, 2)

    for dry_run in (True, False):
        swept = api.post("issues:sweep", tier="durable", pattern="*", dry_run=dry_run)
        assert (swept["swept"], swept["referenced_ids"]) == (1, [named])

    assert api.send("GET", f"issues/{gone}").status == 404 and len(bd.json("log", gone)) == 2


def test_a_write_carries_the_callers_name_and_neither_a_signature_nor_a_hook(bd, tmp_path):
    hook = bd.beads / "hooks/on_create"
    bd.run("config", "set", "sign.key", new_key(tmp_path))
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    hook.chmod(0o755)

    with serving(bd) as api:
        id = api.create("Remote", actor=" alice ")
        api.post(f"{OURS}bookbag/{id}:submit", actor="student", output="Patch")
    assert not (tmp_path / "ran").exists() and "owner" not in bd.show(id)
    bd.create("Local")

    with bd.open() as project:
        logged = [
            *project.tracker_store.events("tracker"),
            *project.bookbag_store.events("bookbag"),
        ]
    names = [(event.header.actor, bool(event.header.key)) for event in logged[-3:]]
    assert names == [("alice", False), ("alice", True), ("student", False)]


def test_remote_judges_accept_work_unsigned_unless_there_is_a_roster(bd, api, tmp_path):
    record = f"{OURS}bookbag/{api.create('Judged')}"
    assert api.get(f"{record}:check")["missing"] == ["nothing was submitted"]
    api.post(f"{record}:submit", output="Patch")
    assert len(api.get(f"{OURS}bookbag?needs=cto")["items"]) == 1
    assert api.refusal(f"{record}:decide", decision="accept") == conflict("not_supported")
    for judge in ("cto", "coo"):
        api.post(f"{record}:verdict", actor=judge, judge=judge, verdict="PASS", score=90)
    api.post(f"{record}:decide", actor="boss", decision="accept")
    assert api.get(f"{record}:check")["accepted"]

    bd.run("roster", "add", "cto", "--key", f"{new_key(tmp_path)}.pub", "--role", "cto")
    assert not api.get(f"{record}:check")["accepted"]
    verdict = {"actor": "cto", "judge": "cto", "verdict": "PASS"}
    assert api.refusal(f"{record}:verdict", **verdict) == conflict("untrusted")


def test_work_that_needs_acceptance_cannot_be_closed_without_it(bd, api):
    id = api.create("Judged")
    bd.run("config", "set", "close.require-acceptance", "true")
    assert api.refusal(f"issues/{id}:close") == conflict("not_closable")
    patch = {"status": "closed"}
    assert api.refusal(f"issues/{id}", "PATCH", patch=patch) == conflict("not_closable")


def test_half_an_emoji_is_read_as_bd_reads_it(bd, api):
    assert bd.show(api.create("Cut short \ud83d"))["title"] == "Cut short \ufffd"


def test_a_claim_from_another_clone_is_reclaimed_only_by_its_idleness(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    id = ben.create("Abandoned")
    ben.run("update", id, "--claim")
    team.sync()
    with serving(ana) as api:
        assert api.post(f"{OURS}issues:reclaim", older_than_seconds=0)["items"] == []
        time.sleep(1)
        assert len(api.post(f"{OURS}issues:reclaim", idle_seconds=1)["items"]) == 1
    assert ana.show(id)["status"] == "open"
