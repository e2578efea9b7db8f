"""log, history, blame, diff, events and --at, as a user types them."""

import json
import signal

import pytest


@pytest.fixture
def worked(bd):
    bd.create("Schema", "--id", "t-a")
    bd.create("API", "--id", "t-b")
    bd.run("dep", "add", "t-b", "t-a")
    bd.run("update", "t-a", "--claim", "--add-label", "db", "--actor", "bob")
    bd.run("bookbag", "submit", "t-a", "--output", "tables", "--actor", "bob")
    bd.run("close", "t-a", "--reason", "Shipped", "--actor", "bob")
    return bd


def types(clone, *flags):
    return [entry["type"].partition(".")[2] for entry in clone.json("log", *flags)]


def test_the_log_is_filtered_by_each_of_its_columns(worked):
    log = worked.json("log")
    of_a = ["created", "claimed", "labelled", "submitted", "closed"]

    assert types(worked, "t-a") == types(worked, "a") == of_a
    assert types(worked, "--actor", "bob") == of_a[1:]
    assert types(worked, "--type", "closed,bead.linked") == ["linked", "closed"]
    assert types(worked, "--stream", "bookbag") == types(worked, "-t", "bookbag") == ["submitted"]
    assert types(worked, "-n", 2) == types(worked, "--since", log[-2]["time"]) == of_a[-2:]
    assert types(worked, "--until", log[1]["time"]) == ["changed", "created"]
    assert worked.json("log", "--writer", log[0]["writer"][:8]) == log
    assert worked.json("log", "--writer", "0" * 32) == []
    assert worked.json("log", "--at", log[3]["hash"]) == log[:4]
    assert worked.json("log", "--at", "HEAD~1") == log[:-2]  # The submission came later too.
    assert worked.run("log", "-n1").endswith(' tracker t-a closed: "Shipped"\n')


def test_wisps_are_logged_only_when_asked_for_and_a_judged_id_need_not_be_an_issue(bd):
    wisp = bd.create("Patrol", "--ephemeral")
    bd.run("bookbag", "submit", "coder-1", "--output", "x")

    assert types(bd) == ["changed", "submitted"]
    assert types(bd, wisp) == types(bd, "--stream", "local") == ["created"]
    assert types(bd, "coder-1") == ["submitted"]


def test_at_gives_the_answers_of_then(worked):
    linked = worked.json("log", "--type", "linked")[0]

    assert worked.ids("ready") == ["t-b"]
    assert worked.ids("ready", "--at", linked["hash"][:7]) == ["t-a"]
    assert worked.ids("blocked", "--at", linked["time"]) == ["t-b"]
    assert worked.ids("list", "--at", "2001-01-01") == []
    assert worked.json("bookbag", "list", "--at", linked["hash"]) == []
    assert len(worked.json("history", "t-a", "--at", linked["hash"])) == 1
    assert worked.json("verify", "--at", linked["hash"])["events"] == 4


def test_history_has_a_version_for_each_command_and_outlives_the_issue(worked):
    worked.open().tracker.delete(["t-a"])

    history = worked.json("history", "t-a")
    rows = worked.json("history", "t-a", "--events")

    assert [(each["Committer"], each["Issue"]["status"]) for each in history] == [
        ("alice", "closed"),
        ("bob", "closed"),
        ("bob", "in_progress"),
        ("alice", "open"),
    ]
    assert history[0]["Deleted"] and history[2]["Issue"]["labels"] == ["db"]
    assert worked.json("history", "t-a", "--limit", 2) == history[:2]
    kinds = ["deleted", "closed", "label_added", "claimed", "created"]
    assert [row["event_type"] for row in rows] == kinds
    assert (rows[1]["comment"], rows[1]["old_value"]) == ("Shipped", '{"status":"in_progress"}')
    assert "Author: bob" in worked.run("history", "t-a")
    assert "label_added by bob" in worked.run("history", "t-a", "--events")


def test_history_reads_no_other_issues_events(worked):
    worked.create("An unrelated needle")
    with worked.open() as workspace:
        store = workspace.tracker_store
        store.exclusively(lambda view: store.save_checkpoint())
    segment = worked.beads / "log/tracker/own-000001.seg"
    segment.write_bytes(segment.read_bytes().replace(b"needle", b"NEEDLE"))

    assert len(worked.json("history", "t-a")) == 3
    assert "own-000001.seg at offset" in worked.fails("verify")


def test_blame_names_the_clone_that_won_and_history_shows_the_other(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    bug = ana.create("Bug")
    team.sync()
    ana.run("update", bug, "--assignee", "x", "--title", "A bug")
    ben.run("update", bug, "--assignee", "y")
    team.sync()

    blamed = {row["field"]: row for row in ana.json("blame", bug)}

    assert ana.json("blame", bug) == ben.json("blame", bug)
    assert (blamed["title"]["actor"], blamed["title"]["value"]) == ("ana", "A bug")
    assert (blamed["assignee"]["actor"], blamed["assignee"]["value"]) == ("ben", "y")
    assert blamed["assignee"]["writer"] != blamed["title"]["writer"]
    assert [each["Issue"].get("assignee") for each in ben.json("history", bug)] == ["y", "x", None]
    assert "assignee = y" in ana.run("blame", bug)


def test_diff_tells_added_from_modified_and_removed(worked):
    start = worked.json("log", "t-b")[0]["hash"]
    worked.create("New", "--id", "t-c")
    worked.open().tracker.delete(["t-b"])

    changed, removed, added = worked.json("diff", start, "HEAD")

    assert (changed["IssueID"], changed["DiffType"]) == ("t-a", "modified")
    assert {"field": "status", "old": "open", "new": "closed"} in changed["Changes"]
    assert (removed["DiffType"], removed["NewValue"]) == ("removed", None)
    assert (added["DiffType"], added["NewValue"]["title"]) == ("added", "New")
    assert worked.run("diff", "HEAD~2", "HEAD~1").endswith("\n+ t-c: New\n")
    assert [each["DiffType"] for each in worked.json("diff", "-1d")] == ["added", "added"]
    assert worked.json("diff", start, start) == []


def test_the_journal_has_the_issue_after_each_change_and_is_never_pruned(worked):
    worked.open().tracker.comment("t-b", "hi")
    worked.run("dep", "remove", "t-b", "t-a")
    worked.open().tracker.delete(["t-b"])
    assert worked.json("events", "prune", "--before", 5)["pruned"] == 0

    lines = worked.run("events", "export").splitlines()
    rows = [json.loads(line) for line in lines]

    ops = "create create dep_add update update close comment dep_remove delete"
    assert [row["op"] for row in rows] == ops.split()
    assert rows[2]["dep"] == {"kind": "blocks", "target": "t-a", "metadata": "{}"}
    assert rows[2]["issue"]["is_blocked"] and "is_blocked" not in rows[6]["issue"]
    assert (rows[6]["comment"]["text"], rows[8]["issue"]) == ("hi", None)
    assert worked.run("events", "tail", "--since", 3, "--limit", 2).splitlines() == lines[3:5]
    assert worked.run("events", "tail", "--since", 99) == ""


def test_followers_print_each_event_as_it_happens(worked):
    log = worked.start("log", "--follow", "-n1", "--json")
    tail = worked.start("events", "tail", "--since", 5, "--follow", "--limit", 2)
    with log, tail:
        try:
            assert json.loads(log.stdout.readline())["type"] == "bead.closed"
            assert json.loads(tail.stdout.readline())["seq"] == 6
            worked.run("reopen", "t-a")
            assert json.loads(log.stdout.readline())["type"] == "bead.reopened"
            assert json.loads(tail.stdout.readline())["seq"] == 7
            assert tail.wait(60) == 0
        finally:
            log.send_signal(signal.SIGTERM), tail.kill()


def test_users_text_cannot_steer_the_terminal_or_fake_a_line(bd):
    bd.create("Bug", "--id", "t-a")
    bd.run("close", "t-a", "--reason", "\x1b[2Jok\nforged", "--actor", "eve\nforged")

    for command in (["log"], ["blame", "t-a"], ["diff", "HEAD~1"], ["history", "t-a", "--events"]):
        shown = bd.run(*command)
        assert "forged" in shown and "\x1b" not in shown and "\nforged" not in shown


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("log t-none", "no issue found"),
        ("log --stream nope", "no stream is called"),
        ("log --since someday", "invalid --since"),
        ("log -n -1", "invalid limit"),
        ("log --writer ana", "is not a clone's identity"),
        ("log --type clossed", "no event type"),
        ("log --follow --at -1h", "cannot use --follow with --at"),
        ("list --at abcdef12", "no event here"),
        ("create X --at -1h", "the past cannot be changed"),
        ("history t-none", "no issue found"),
        ("blame t-none", "no issue found"),
        ("diff HEAD~99 HEAD", "there is no HEAD~99"),
        ("diff some-branch HEAD", "is not a point in history"),
        ("events tail --since -1", "invalid --since"),
        ("verify --stream local", "cannot verify the stream"),
        ("verify --allowed-signers x", "needs an anchor"),
        ("verify --anchor absent.json", "cannot read absent.json"),
        ("verify absent.bundle", "absent.bundle"),
        ("anchor -o .beads/log/tracker/head", "inside the log"),
        ("report -o absent/page.html", "cannot write"),
    ],
)
def test_bad_input_is_named(bd, arguments, complaint):
    assert complaint in bd.fails(*arguments.split())
    assert bd.json("verify")["events"] == 1


def test_a_log_that_is_printed_in_parts_is_one_json_document(bd, monkeypatch):
    for title in "ABCD":
        bd.create(title)
    whole = bd.run("log", "--json")
    monkeypatch.setattr("beadlog.cli.output._ROWS_AT_ONCE", 2)

    assert bd.run("log", "--json") == whole == json.dumps(json.loads(whole), indent=2) + "\n"
    assert bd.run("log", "--json", "--actor", "nobody") == "[]\n"
