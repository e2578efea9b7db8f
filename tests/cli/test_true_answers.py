"""A tick means that it happened, and a message names the true cause."""

import json
import re

import pytest

from tests.cli.invocations import STORING, Stage

# That is a check which passed.
_TRUE_ANYWAY = re.compile(r"✓ No ")
_DONE = re.compile(r"✓|\* |↻|(Set|Unset|Cleared|Closed|Updated|Created) ")


def _claims_of(out):
    return [line for line in out.splitlines() if _DONE.match(line) and not _TRUE_ANYWAY.match(line)]


def test_a_repeat_that_stores_nothing_does_not_say_that_it_did(tmp_path):
    stage, wrong = Stage(tmp_path), {}
    for name in STORING:
        first = stage.bd.run(*stage.arguments(name))
        before = stage.heads()
        again = stage.bd.attempt(*stage.arguments(name)).out
        if "No change" in first or (stage.heads() == before and _claims_of(again)):
            wrong[name] = first, again
        stage.reset()
    assert not wrong


def test_a_repeat_that_changes_no_file_and_moves_no_event_has_no_tick(team):
    ana = team.clone("ana")
    for command in ("hooks install", "hooks install --shared", "backup init ../a", "backup init b"):
        assert ana.run(*command.split()).startswith("✓ ")
        assert ana.run(*command.split()).startswith("○ No change: ")
        assert ana.json(*command.split())["changed"] is False
    (ana.path / ".beads-hooks" / "pre-push").chmod(0o644)
    assert ana.run("hooks", "install", "--shared").startswith("✓ ")
    assert ana.run("sync").startswith("✓ Synced with origin")
    assert ana.run("sync") == "○ Synced with origin: 0 events in, 0 events out\n"


@pytest.mark.parametrize("command", ["ready", "blocked", "stale"])
def test_before_the_log_began_nothing_is_known(bd, command):
    assert bd.run(command, "--at", "2020-01-01") == "Nothing is known of that time\n"
    assert bd.json(command, "--at", "2020-01-01") == []
    assert bd.run(command, "--at", "+1h").startswith("✨ No ")


def test_each_of_several_issues_gets_its_own_answer(bd):
    for id in ("t-a", "t-b"):
        bd.create("Work", "--id", id)
    bd.run("update", "t-a", "-p", "0", "--add-label", "ui")
    assert bd.run("label", "remove", "t-a", "t-b", "ui").splitlines() == [
        "✓ Removed label 'ui' from t-a",
        "○ No change: t-b has no label 'ui'",
    ]
    updated = bd.json("update", "t-a", "t-b", "-p", "0")
    assert [issue.get("changed", True) for issue in updated] == [False, True]
    assert bd.json("dep", "remove", "t-a", "t-b")["changed"] is False
    with bd.open() as workspace:
        tracker = workspace.tracker
        twice = [tracker.outcome(lambda: tracker.link("t-a", "t-b")).changed for _ in range(2)]
    assert twice == [True, False]


@pytest.mark.parametrize(
    ("command", "warning"),
    [
        ("count --status opne", "invalid status: opne"),
        ("count --by-status --type bgu", "invalid issue type: bgu"),
        ("ready --type bgu", "invalid issue type: bgu"),
        ("ready --claim --type bgu", "invalid issue type: bgu"),
        ("list --exclude-type epci", "did you mean epic?"),
        ("list --id t-nothing", "no issue has the full id t-nothing"),
        ("list --priority-min 3 --priority-max 1", "nothing matches"),
        ("list --label-pattern [", "has a [ with no ]"),
        ("purge --force --pattern [", "has a [ with no ]"),
        ("mol wisp list --type bgu", "invalid issue type: bgu"),
        ("gate create --blocks t-a --type tiemr", "nothing checks a gate of the type 'tiemr'"),
        ("gate create --blocks t-a --timeout 1h", "waits for a person, whatever its timeout"),
        ("gate create --blocks t-a --type bead", "waits for nothing until"),
        ("config set auto-close true", "nothing reads the key auto-close"),
        ("config set export.atuo true", "did you mean export.auto?"),
        ("gate create --blocks t-a --type bead --await-id t-z", "no issue has the full id t-z"),
        ("config get export.atuo", "did you mean export.auto?"),
        ("formula list --type wrokflow", "invalid formula type"),
        ("list -l ui --no-labels", "contradict each other"),
        ("list --created-after -1h --created-before -2h", "contradict each other"),
        ("log --since -1h --until -2h", "nothing matches"),
        ("ready --at 2020-01-01", "the log begins at 20"),
        ("count --at +1h --status opne", "invalid status: opne"),
        ("update t-a --defer -2d", "the deferral has already run out"),
        ("create New --defer 2020-01-01", "the deferral has already run out"),
        ("dep remove t-p t-p.1", "it is t-p.1 that depends on t-p"),
        ("mol wisp gc --closed --age 5m", "--age has no effect"),
        ("update t-a --claim --status open", "ends the claim of t-a at once"),
        ("update t-a --add-label x --remove-label x", "both added and removed"),
        ("dep tree t-a --status opne", "invalid status: opne"),
        ("dep list t-a --type blokcs", "not a built-in dependency type"),
        ("dep add t-a other-123", "other-123 is not in this workspace, so it does not hold t-a"),
        ("create New --deps other-123", "other-123 is not in this workspace"),
        ("dep add t-a external:lib:login", "until the config key external_projects.lib says"),
        ("dep add t-p.1 t-a --type parent-child", "t-p.1 stays a child of t-p too"),
        ("create New --parent t-p --deps parent-child:t-a", "stays a child of"),
    ],
)
def test_what_will_not_work_as_it_seems_gets_a_warning(bd, command, warning):
    bd.create("Work", "--id", "t-a")
    bd.create("Child", "--parent", bd.create("Epic", "--id", "t-p", "-t", "epic"))
    result = bd.attempt(*command.split())
    assert result.code == 0 and result.err.count(warning) == 1


def test_a_detached_child_is_no_child(bd):
    epic = bd.create("Epic", "-t", "epic")
    moved, unlinked = bd.create("One", "--parent", epic), bd.create("Two", "--parent", epic)
    named = bd.create("Only named so", "--id", f"{epic}.7")
    bd.run("update", moved, "--parent", "")
    bd.run("dep", "remove", unlinked, epic)
    assert bd.ids("children", epic) == bd.ids("list", "--parent", epic) == [named]
    bd.run("dep", "add", moved, epic)


def test_an_empty_ready_says_why(bd):
    assert "No open issues" in bd.run("ready")
    first = bd.create("First")
    bd.run("update", first, "--claim")
    assert "(1 in progress)" in bd.run("ready") and "(1 in progress)" in bd.run("ready", "-p", "1")
    bd.run("defer", first)
    assert "(1 deferred)" in bd.run("ready")
    bd.create("Second", "--deps", first)
    assert "(1 blocked, 1 deferred)" in bd.run("ready")
    bd.run("gate", "create", "--blocks", first)
    bd.run("undefer", first)
    assert "all issues have blocking dependencies" in bd.run("ready")
    bd.create("Third")
    assert "none matches the filters" in bd.run("ready", "-p", "1")


def test_the_loser_of_a_claim_is_told_so_and_sent_to_nothing_that_cannot_help(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    issue = ana.create("Work")
    team.sync()
    ana.run("update", issue, "--claim")
    ben.run("update", issue, "--claim")
    team.sync()
    for command in ("close", "heartbeat", "unclaim"):
        assert "your claim lost to an earlier one by ana" in ben.fails(command, issue)
    for command in (("unclaim", issue), ("assign", issue, "cy")):
        assert "bd reclaim" not in ben.fails(*command)
        assert "bd reclaim" in ana.fails(*command, "--actor", "cy")


def test_a_setting_that_a_variable_overrules_does_not_seem_to_work(bd):
    result = bd.attempt("config", "set", "no-push", "true", env={"BD_NO_PUSH": "false"})
    assert result.out.startswith("Set no-push") and "set elsewhere too" in result.err
    assert bd.attempt("config", "set", "no-push", "true")[1:] == (
        "○ No change: no-push = true (in config.yaml) already\n",
        "",
    )
    assert not bd.attempt("config", "set", "custom.team", "web").err
    assert not bd.attempt("config", "set", "jira.url", "https://jira.example.com").err


def test_the_log_finds_what_an_update_of_the_status_amounts_to(bd):
    issue = bd.create("Work")
    for status in ("blocked", "open", "in_progress", "closed", "open"):
        bd.run("update", issue, "--status", status)
    updates = [entry["hash"] for entry in bd.json("log", "--type", "updated")]
    for kind, update in zip(("claimed", "bead.closed", "reopened"), updates[2:], strict=True):
        assert [entry["hash"] for entry in bd.json("log", "--type", kind)] == [update]


def test_a_batch_marks_the_lines_that_changed_nothing(bd):
    bd.create("Work", "--id", "t-a")
    assert bd.run("batch", stdin="close t-a\nclose t-a\n").splitlines()[1:] == [
        "  line 1: close t-a",
        "  line 2: close t-a (no change)",
    ]
    assert "deferring it has reopened it" in bd.attempt("defer", "t-a").err


def test_a_formula_names_the_keys_that_have_no_effect(bd):
    formula = {
        "formula": "f",
        "steps": [{"id": "a", "title": "A"}],
        "pointcuts": [{"glob": "b*"}],
        "compose": {"hooks": [{"trigger": "label:x", "attach": "g"}]},
        "advice": [{"target": "a", "around": {"after": [{"id": "z", "args": {"k": "v"}}]}}],
    }
    (bd.beads / "formulas").mkdir()
    (bd.beads / "formulas" / "f.formula.json").write_text(json.dumps(formula))
    result = bd.attempt("mol", "pour", "f")
    assert result.code == 0
    assert "have no effect: pointcuts, compose.hooks, args in advice[0]\n" in result.err
