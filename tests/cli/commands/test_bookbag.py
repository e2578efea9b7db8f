"""`bd bookbag`, as a student, two judges and a principal use it."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.harness import skip_on_windows


def submit(bd, bead="w-1", output="the work", *flags):
    return bd.json("bookbag", "submit", bead, "--output", output, *flags)["submission"]


def judge(bd, name, word="PASS", *flags, bead="w-1"):
    return bd.json("bookbag", "verdict", bead, "--judge", name, "--verdict", word, *flags)


def show(bd, bead="w-1", *flags):
    return bd.json("bookbag", "show", bead, *flags)


def listed(bd, *flags):
    return [record["bead"] for record in bd.json("bookbag", "list", *flags)]


def event_count(bd):
    with bd.open() as workspace:
        return len(list(workspace.bookbag_store.events("bookbag")))


def test_work_goes_through_each_queue_to_acceptance(bd):
    handed_in = submit(bd, "w-1", "é ✓", "--student", "coder", "--files-changed", "a.py,b.py")
    assert show(bd)["submission"] == handed_in
    assert listed(bd, "--needs", "cto") == listed(bd, "--needs", "coo") == ["w-1"]

    judge(bd, "cto", "PASS", "--score", "50", "--confidence", "0.8", "--finding", "high: no tests")
    assert (listed(bd, "--needs", "cto"), listed(bd, "--needs", "decision")) == ([], [])
    judge(bd, "coo", "PASS", "--submission", handed_in[:8])
    assert listed(bd, "--needs", "decision") == listed(bd, "--outcome", "pending") == ["w-1"]

    bd.run("bookbag", "accept", "w-1")
    record = show(bd)
    assert (record["accepted"], record["outcome"], record["output"]) == (True, "accepted", "é ✓")
    assert (record["student"], record["files_changed"]) == ("coder", ["a.py", "b.py"])
    assert (record["cto_score"], record["cto_confidence"]) == (50, 0.8)
    assert [(f["severity"], f["description"]) for f in record["findings"]] == [("HIGH", "no tests")]
    assert (listed(bd, "--needs", "decision"), listed(bd, "--outcome", "accepted")) == ([], ["w-1"])
    assert bd.json("bookbag", "validate", "w-1")["ok"]
    assert json.loads(bd.run("bookbag", "show", "w-1"))["cto_verdict"] == "PASS"


@pytest.mark.parametrize(
    ("coo", "missing"),
    [
        (None, "coo has not judged"),
        (["FAIL"], "coo says FAIL"),
        (["PASS", "--score", "49.5"], "coo's score of 49.5 is under 50"),
        (["PASS", "--score", "0"], "coo's score of 0 is under 50"),
        (["PASS", "--finding", '{"severity": "critical"}'], "coo has a CRITICAL finding"),
        (["PASS", "--finding", '[\n\t{\n"Severity": "critical"}]'], "coo has a CRITICAL finding"),
        (["PASS", "--finding", '["critical: it leaks"]'], "coo has a CRITICAL finding"),
        (["PASS", "--finding", '[{"severity": "LOW"}, "Critical: leak"]'], "CRITICAL finding"),
        (["PASS", "--finding", "[CRITICAL] leak"], "CRITICAL finding"),
        (["PASS", "--set", 'entire_findings=[{"severity": "CRITICAL"}]'], "entire_findings has"),
    ],
)
def test_accept_says_what_is_missing(bd, coo, missing):
    submit(bd)
    judge(bd, "cto", "PASS", "--score", "100")
    if coo:
        judge(bd, "coo", *coo)
    assert missing in bd.fails("bookbag", "accept", "w-1")
    assert show(bd)["outcome"] == "pending"


def test_an_override_needs_a_reason_and_is_recorded_as_one(bd):
    submit(bd)
    judge(bd, "cto", "FAIL")
    assert "needs a reason" in bd.fails("bookbag", "accept", "w-1", "--override")
    bd.run("--actor", "dana", "bookbag", "accept", "w-1", "--override", "--reason", "hotfix")
    last = bd.json("bookbag", "history", "w-1")[0]["events"][-1]
    assert (last["actor"], last["decision_override"], last["decision_reason"]) == (
        "dana",
        True,
        "hotfix",
    )
    assert "cto_verdict is FAIL" in bd.attempt("bookbag", "validate", "w-1").out


def test_rejected_is_not_pending(bd):
    submit(bd, "w-1"), submit(bd, "w-2")
    bd.run("bookbag", "reject", "w-2", "--reason", "out of scope")
    assert listed(bd, "--outcome", "rejected") == ["w-2"]
    assert listed(bd, "--outcome", "pending") == listed(bd, "--needs", "cto") == ["w-1"]
    assert show(bd, "w-2")["accepted"] is False


def test_a_review_in_flight_does_not_land_on_the_resubmission(bd):
    first = submit(bd, "w-1", "one")
    judge(bd, "cto")
    submit(bd, "w-1", "two")
    assert judge(bd, "coo", "PASS", "--submission", first)["is_current"] is False

    assert (show(bd)["cto_verdict"], show(bd)["coo_verdict"]) == ("", "")
    assert "superseded" in bd.fails("bookbag", "reject", "w-1", "--submission", first)
    old, new = bd.json("bookbag", "history", "w-1")
    assert (old["output"], old["cto_verdict"], old["coo_verdict"]) == ("one", "PASS", "PASS")
    assert (new["output"], new["is_current"]) == ("two", True)
    assert "Round 1 (superseded)" in bd.run("bookbag", "history", "w-1")


def test_a_later_fail_takes_an_acceptance_back_for_good(bd):
    submit(bd), judge(bd, "cto"), judge(bd, "coo")
    bd.run("bookbag", "accept", "w-1")
    judge(bd, "cto", "FAIL")
    assert show(bd)["accepted"] is False
    judge(bd, "cto", "PASS")
    assert listed(bd, "--needs", "decision") == ["w-1"]


def test_a_retried_command_adds_no_event(bd):
    submit(bd)
    for _ in range(2):
        judge(bd, "cto", "PASS", "--finding", "LOW: fine"), judge(bd, "coo")
        bd.run("bookbag", "accept", "w-1")
    assert event_count(bd) == 4


def test_two_judges_writing_at_once_both_land(bd):
    submit(bd)
    flags = ("bookbag", "verdict", "w-1", "--verdict", "PASS", "--judge")
    running = [bd.start(*flags, name, "--finding", f"LOW: {name}") for name in ("cto", "coo")]
    assert [process.communicate()[1] for process in running] == ["", ""]
    assert [finding["description"] for finding in show(bd)["findings"]] == ["cto", "coo"]


def test_namespaces_keep_one_id_apart(bd):
    submit(bd, "w-1", "theirs", "--repo", "acme/widgets")
    assert "--repo acme/widgets" in bd.fails("bookbag", "show", "w-1")
    submit(bd, "w-1", "global")
    assert show(bd, "w-1", "--repo", "acme__widgets")["output"] == "theirs"
    assert (listed(bd), listed(bd, "--repo", "__global__")) == (["w-1", "w-1"], ["w-1"])


def test_extra_keys_are_kept_and_a_judge_can_look_without_seeing_the_other(bd):
    submit(bd, "w-1", "x", "--set", "route_id=r 7", "--set", 'custom={"n": [1, 1e400]}')
    judge(bd, "cto", "FAIL", "--finding", "HIGH: wrong", "--set", "cto_diagnosis=typo")
    assert (show(bd)["route_id"], show(bd)["cto_diagnosis"]) == ("r 7", "typo")
    assert "1e400" in bd.run("bookbag", "show", "w-1")
    blind = show(bd, "w-1", "--judge", "coo")
    assert (blind["cto_verdict"], blind["findings"], blind["output"]) == ("", [], "x")
    (queued,) = bd.json("bookbag", "list", "--needs", "coo", "-n", "9" * 30)
    assert (queued["cto_verdict"], queued["findings"], queued["outcome"]) == ("", [], "pending")


def test_an_empty_list_of_findings_is_no_finding(bd):
    submit(bd)
    assert judge(bd, "cto", "PASS", "--finding", "[]")["findings"] == []


def test_nobody_waits_for_the_past_to_change(bd):
    assert "timed out after 0s" in bd.fails("bookbag", "wait", "w-1", "--at", submit(bd))


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("submit w-1 --output x --status closed", "bd update ID --status"),
        ("submit w-1 --output x --set assignee=ben", "belongs to the tracker"),
        ("verdict w-1 --judge cto --verdict PASS --claim", "belongs to the tracker"),
        ("accept w-1 --set dependencies=[]", "bd dep add"),
        ("submit w-1 --output x --set cto_verdict=PASS", "bd bookbag verdict"),
        ("submit w-1 --output x --set accepted=true", "bd bookbag accept"),
        ("verdict w-1 --judge cto --verdict PASS --set coo_score=99", "judge's verdict"),
        ("verdict w-1 --judge cto --verdict PASS --set output=other", "part of the submission"),
        ("submit w-1", "nothing to submit"),
        ("submit w-1 --output=", "output is empty"),
        ("submit w-1 --file absent", "cannot read absent"),
        ("submit w-1 --output x --difficulty fiendish", "invalid difficulty"),
        ("submit ../x --output x", "invalid bead id"),
        ("submit index --output x", "reserved"),
        ("submit w-1 --output x --repo ../up", "invalid namespace"),
        ("submit w-1 --output x --repo /etc", "invalid namespace"),
        ("submit w-1 --output \udcff", "cannot store"),
        ("verdict w-1 --judge ceo --verdict PASS", "invalid judge"),
        ("verdict w-1 --judge cto --verdict pass", "invalid verdict"),
        ("verdict w-1 --judge cto --verdict PASS --score 101", "invalid score"),
        ("verdict w-1 --judge cto --verdict PASS --score nan", "invalid score"),
        ("verdict w-1 --judge cto --verdict PASS --confidence 80", "invalid confidence"),
        ('verdict w-1 --judge cto --verdict PASS --finding {"severity":', "invalid JSON"),
        ('verdict w-1 --judge cto --verdict PASS --finding {"severity":"BAD"}', "invalid severity"),
        ("verdict w-1 --judge cto --verdict PASS --finding severity=CRITICAL", "cannot tell"),
        ("verdict w-1 --judge cto --verdict PASS --submission=", "not the hash"),
        ("verdict w-2 --judge cto --verdict PASS", "no submission found"),
        ("accept w-1 --set note=kept?", "cto has not judged"),
        ("wait w-1 --timeout soon", "invalid --timeout"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(bd, arguments, says):
    submit(bd)
    assert says in bd.fails("bookbag", *arguments.split())
    assert event_count(bd) == 1


def test_the_tracker_never_changes_a_judgment(bd):
    bead = bd.create("Work")
    submit(bd, bead), judge(bd, "cto", "FAIL", bead=bead)
    before = show(bd, bead)
    bd.run("close", bead), bd.run("reopen", bead), bd.run("update", bead, "--assignee", "ben")
    with bd.open() as workspace:
        workspace.tracker.delete([bead])
    assert show(bd, bead) == before
    shutil.rmtree(bd.beads / "log" / "tracker"), shutil.rmtree(bd.beads / "cache")
    assert show(bd, bead) == before


def test_wait_names_each_field_when_it_times_out_and_returns_on_a_fail(bd):
    assert "nothing was submitted" in bd.fails("bookbag", "wait", "w-1", "--timeout", "0")
    waiting = bd.start("bookbag", "wait", "w-1", "--json", "--interval", "20ms")
    submit(bd), judge(bd, "cto")
    error = bd.fails("bookbag", "wait", "w-1", env={"HANDOFF_TIMEOUT": "0"})
    assert "w-1: cto_verdict is PASS, coo_verdict is missing" in error
    judge(bd, "coo", "FAIL")
    assert json.loads(waiting.communicate()[0])["coo_verdict"] == "FAIL"
    assert "not decided" in bd.fails("bookbag", "wait", "w-1", "--for", "decision", "--timeout=0")


def test_a_verdict_loads_no_slow_module(bd):
    skip_on_windows("posix_spawn")
    submit(bd)
    program = (
        "import sys; before = set(sys.modules); from beadlog.cli.main import run\n"
        "assert run('bookbag verdict w-1 --judge cto --verdict PASS'.split()) == 0\n"
        "print(*set(sys.modules) - before)"
    )
    command = [sys.executable, "-c", program]
    loaded = subprocess.run(command, cwd=bd.path, capture_output=True, text=True, check=True).stdout
    slow = {"pathlib", "json", "dataclasses", "tempfile", "shutil", "yaml", "rich", "subprocess"}
    assert not slow.intersection(loaded.split())


@pytest.mark.parametrize(
    "flags",
    [
        "--verdict PASS",
        "--cto-verdict PASS",
        "--set-metadata cto_verdict=PASS",
        '--metadata {"coo_score":90}',
    ],
)
def test_the_tracker_refuses_a_verdict_and_points_here(bd, flags):
    bead = bd.create("Work")
    assert "bd bookbag verdict" in bd.fails("update", bead, *flags.split())
    assert not bd.show(bead).get("metadata")
