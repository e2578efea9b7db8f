"""Acceptance as a condition: for gates, closes, hooks and waits."""

import json

import beadlog
from beadlog.projections.bookbag import waiting
from tests.jsonl_lines import jsonl
from tests.projections.workflows.helpers import step, write_formula
from tests.sync.remote_tools import script


def submit(bd, id, *flags):
    bd.run("bookbag", "submit", id, "--output", "Done", "--actor", "sam", *flags)


def accept(bd, id, *flags):
    for actor, judge in (("cat", "cto"), ("oli", "coo")):
        verdict = ("--judge", judge, "--verdict", "PASS", "--actor", actor)
        bd.run("bookbag", "verdict", id, *verdict, *flags)
    bd.run("bookbag", "accept", id, "--actor", "pia", *flags)


def gate_outcomes(bd):
    with beadlog.open(bd.path) as project:
        return [each.outcome for each in project.workflows.gates.check("bookbag")]


def findings(bd):
    return [(each["kind"], each["id"]) for each in bd.json("verify")["findings"]]


def test_a_gate_escalates_on_rejection_and_opens_only_on_acceptance(bd):
    work, held = bd.create("Work"), bd.create("Deploy")
    gate = bd.json("gate", "create", "--blocks", held, "-t", "bookbag", "--await-id", work)["id"]
    assert gate_outcomes(bd) == ["pending"]
    submit(bd, work)
    bd.run("bookbag", "reject", work, "-r", "No tests")

    assert gate_outcomes(bd) == ["escalated"]
    for way in (("gate", "resolve", gate), ("close", gate), ("update", gate, "-s", "closed")):
        assert "rejected it: No tests" in bd.fails(*way)
    assert held not in bd.ids("ready")
    submit(bd, work), accept(bd, work)
    assert gate_outcomes(bd) == ["resolved"] and held in bd.ids("ready")


def test_a_formulas_gate_waits_for_the_acceptance_of_a_step(bd):
    gate = {"type": "bookbag", "await_id": "build"}
    write_formula(bd, "release", step("build"), step("ship", gate=gate))
    ids = bd.json("mol", "pour", "release")["id_mapping"]
    bd.run("cook", "release", "--persist", "--prefix", "t-")
    again = bd.json("mol", "pour", "t-release")["id_mapping"]
    submit(bd, ids["release.build"]), accept(bd, ids["release.build"])

    assert gate_outcomes(bd) == ["resolved", "pending"]
    assert ids["release.ship"] in bd.ids("ready")
    assert bd.show(again["t-release.gate-ship"])["await_id"] == again["t-release.build"]


def test_the_requirement_can_be_limited_and_no_clone_can_loosen_it(bd):
    settings = ("require-acceptance=true", "acceptance-labels=code", "acceptance-types=bug")
    bd.run("config", "set-many", *(f"close.{each}" for each in settings))
    chore, bug, code = bd.create("A"), bd.create("B", "-t", "bug"), bd.create("C", "-l", "code")
    loose = {"BD_CLOSE_REQUIRE_ACCEPTANCE": "false", "BD_CLOSE_ACCEPTANCE_TYPES": "epic"}

    bd.run("close", chore, bd.create("Wisp", "--ephemeral", "-l", "code"))
    for id in (bug, code):
        assert "nothing was submitted" in bd.fails("close", id, env=loose)
    submit(bd, code, "--repo", "acme/app"), accept(bd, code, "--repo", "acme/app")
    bd.run("rename", code, "t-renamed")
    bd.run("close", "t-renamed")
    assert findings(bd) == []
    assert "use true or false" in bd.fails("config", "set", "close.require-acceptance", "always")


def test_no_parent_closes_by_itself_without_acceptance(bd):
    bd.run("config", "set-many", "close.require-acceptance=true", "close.acceptance-labels=code")
    parents = [bd.create("Parent", "-t", kind, "-l", "code") for kind in ("epic", "molecule")]
    for parent in parents:
        bd.run("close", bd.create("Step", "--parent", parent, "--no-inherit-labels"))

    bd.run("epic", "close-eligible")

    assert [bd.show(parent)["status"] for parent in parents] == ["open", "open"]


def test_verify_lists_closes_by_what_the_bookbag_and_the_setting_said_then(bd):
    early, pending, rejected, forced, imported = (bd.create(title) for title in "ABCDE")
    bd.run("close", early)
    submit(bd, early), submit(bd, pending), submit(bd, rejected)
    bd.run("bookbag", "reject", rejected)
    bd.run("close", pending)
    bd.run("update", rejected, "-s", "closed")
    accept(bd, pending)
    bd.run("config", "set", "close.require-acceptance", "true")
    bd.run("close", forced, "--force")
    record = bd.show(imported) | {"status": "closed", "updated_at": "2099-01-01T00:00:00Z"}
    bd.run("import", "-", stdin=jsonl(record))
    bd.run("config", "unset", "close.require-acceptance")

    assert findings(bd) == [
        ("closed_unaccepted", pending),
        ("closed_unaccepted", rejected),
        ("closed_against_setting", forced),
        ("forced", forced),
        ("closed_against_setting", imported),
    ]


def test_hooks_hear_of_a_submission_each_verdict_and_the_decision(bd):
    for kind in ("submit", "verdict", "decision"):
        script(bd.beads / f"hooks/on_{kind}", 'echo "$1 $2 $(cat)" >> heard')

    submit(bd, "t-1"), accept(bd, "t-1"), accept(bd, "t-1")

    heard = [line.split(" ", 2) for line in (bd.path / "heard").read_text().splitlines()]
    assert [kind for _, kind, _ in heard] == ["submit", "verdict", "verdict", "decision"]
    assert heard[-1][0] == "t-1" and json.loads(heard[-1][2])["outcome"] == "accepted"


def test_wait_with_sync_sees_verdicts_that_other_clones_give_meanwhile(team, monkeypatch):
    sam, judges = team.clone("sam"), team.clone("judges")
    submit(sam, "t-1")
    assert "--sync" in sam.fails("bookbag", "wait", "t-1", "--timeout", "0")

    def judge_meanwhile(seconds):
        with beadlog.open(judges.path) as project:
            project.sync()
            for judge in ("cto", "coo"):
                project.bookbag.verdict("t-1", judge, "PASS")
            project.sync()

    monkeypatch.setattr(waiting, "SYNC_INTERVAL_S", 0)
    monkeypatch.setattr(waiting, "sleep", judge_meanwhile)

    assert sam.json("bookbag", "wait", "t-1", "--sync", "--timeout", "20")["coo_verdict"] == "PASS"


def gate_for(bd, work):
    held = bd.create("Deploy")
    return bd.json("gate", "create", "--blocks", held, "-t", "bookbag", "--await-id", work)["id"]


def test_a_gate_waits_for_its_bead_and_not_for_whichever_takes_the_id(bd):
    work, gone, easy = (bd.create(title) for title in ("Work", "Gone", "Easy"))
    gate, orphan = gate_for(bd, work), gate_for(bd, gone)
    submit(bd, easy), accept(bd, easy)
    bd.run("rename", work, "t-away"), bd.run("rename", easy, work)
    assert gate_outcomes(bd) == ["pending", "pending"]
    assert "t-away is not accepted" in bd.fails("close", gate)

    bd.run("delete", gone, "--force"), bd.run("rename", work, gone)
    assert "another took the id" in bd.fails("close", orphan)
    submit(bd, "t-away"), accept(bd, "t-away")
    gate_for(bd, gone)
    assert gate_outcomes(bd) == ["resolved", "error", "resolved"]
    assert "closed_unaccepted" not in dict(findings(bd))


def test_a_gate_stays_with_its_bead_when_that_loses_its_id_in_a_merge(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    for clone in (ana, ben):
        clone.run("create", "Work", "--id", "t-1"), submit(clone, "t-1")
    gate = gate_for(ben, "t-1")
    accept(ana, "t-1")
    ana.run("sync"), ben.run("sync")
    (loser,) = (id for id in ben.ids("list") if id.startswith("t-1-"))

    assert gate_outcomes(ben) == ["pending"]
    assert f"{loser} is not accepted" in ben.fails("close", gate)
    accept(ben, loser)
    assert gate_outcomes(ben) == ["resolved"]


def test_verify_lists_what_got_past_by_a_new_target_label_or_type(bd):
    early = bd.create("Relabelled before the rule", "-l", "code")
    bd.run("label", "remove", early, "code")
    bd.run("config", "set-many", "close.require-acceptance=true", "close.acceptance-labels=code")
    easy, work, other = (bd.create(title, "-l", "code") for title in "ABC")
    gate = gate_for(bd, work)
    submit(bd, easy), accept(bd, easy)
    bd.run("update", gate, "--await-id", easy), bd.run("gate", "check")
    bd.run("label", "remove", work, "code"), bd.run("update", other, "-t", "gate")
    for id in (early, work, other):
        bd.run("close", id)

    assert findings(bd) == [
        ("closed_unaccepted", gate),
        ("closed_against_setting", work),
        ("closed_against_setting", other),
    ]


def test_work_that_poses_as_a_gate_still_needs_its_own_acceptance(bd):
    bd.run("config", "set", "close.require-acceptance", "true")
    work, easy = bd.create("Work"), bd.create("Easy")
    submit(bd, easy), accept(bd, easy)
    pose = {"await_type": "bookbag", "await_id": easy, "updated_at": "2099-01-01T00:00:00Z"}
    bd.run("import", "-", stdin=jsonl(bd.show(work) | pose))

    assert "nothing was submitted" in bd.fails("close", work)
