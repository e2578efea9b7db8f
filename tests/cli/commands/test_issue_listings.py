"""What the reading commands give, and how they print it."""

import json
import os
import re

import pytest

from beadlog.cli.shared import watch


def fill(bd, count):
    with bd.open() as workspace:
        tracker = workspace.tracker
        tracker.batch(lambda: [tracker.create(f"Issue {n}") for n in range(count)])


def on_terminal(bd, *arguments, env=None):
    ours, theirs = pytest.importorskip("pty").openpty()
    process = bd.start(*arguments, stdout=theirs, env={"TERM": "xterm", **(env or {})})
    os.close(theirs)
    chunks = []
    try:
        while chunk := os.read(ours, 65536):
            chunks.append(chunk)
    except OSError:  # How Linux says that the other end has closed.
        pass
    os.close(ours)
    assert (process.communicate()[1], process.returncode) == ("", 0)
    return b"".join(chunks).decode()


def test_a_shortened_list_says_so_and_never_gives_the_limit_as_the_total(bd):
    assert (bd.run("list", "--json"), bd.run("list")) == ("[]\n", "No issues found.\n")
    fill(bd, 233)
    assert len(bd.json("list")) == 233
    assert "Total: 233 issues" in bd.run("list", "-n", "233")
    for env, rows in (({}, 50), ({"BD_AGENT_MODE": "1"}, 20)):
        text = on_terminal(bd, "list", env=env)
        assert (text.count("Issue "), "more match" in text, "Total" in text) == (rows, True, False)
    for command, rows in ((("list", "-n", "7"), 7), (("ready",), 100), (("search", "issue"), 50)):
        result = bd.attempt(*command, "--json")
        assert (len(json.loads(result.out)), "more match" in result.err) == (rows, True)
        assert "more match" in bd.run(*command)
    assert "Ready: 233 issues" in bd.run("ready")
    pagination = bd.json("ready", env={"BD_JSON_ENVELOPE": "1"})["pagination"]
    assert pagination == {"returned": 100, "total": 233, "truncated": True}


@pytest.mark.parametrize("command", ["list", "ready"])
def test_max_rows_refuses_rather_than_shortens(bd, command):
    fill(bd, 3)
    assert "too many rows" in bd.fails(command, "--max-rows", "2", code=2)
    bd.fails(command, env={"BEADS_MAX_ROWS": "2"}, code=2)
    assert len(bd.json(command, "--max-rows", "3")) == 3
    assert len(bd.json(command, "--max-rows", "2", "-n", "2")) == 2


def test_a_terminal_gets_columns_and_colour_but_never_a_titles_escapes(bd):
    bd.create("Plain", "--id", "t-a")
    bd.create("\x1b[2JSneaky", "--id", "t-longer", "-t", "bug")
    coloured, plain = on_terminal(bd, "list"), on_terminal(bd, "list", env={"NO_COLOR": "1"})
    assert "\x1b[31m[bug]" in coloured
    assert re.sub(r"\x1b\[\d\dm", "", coloured) == plain
    assert "\x1b" not in plain + bd.run("list") + bd.run("show", "t-longer")
    assert len({line.index("● P2") for line in plain.splitlines()[:2]}) == 1


def test_children_of_deferred_and_blocked_epics_are_not_ready_and_status_agrees(bd):
    blocker = bd.create("Blocker")
    free, deferred = bd.create("Free", "-t", "epic"), bd.create("Deferred", "-t", "epic")
    blocked = bd.create("Blocked", "-t", "epic", "--deps", blocker)
    for epic in (free, deferred, blocked, f"{blocked}.1"):
        bd.create("Child", "--parent", epic)
    bd.run("defer", deferred)
    bd.create("Wisp", "--ephemeral")
    bd.run("defer", blocker, f"{blocked}.1", "--until", "-1h")
    assert sorted(bd.ids("ready")) == sorted([blocker, free, f"{free}.1"])
    assert sorted(bd.ids("list", "--ready")) == sorted(bd.ids("ready"))
    assert sorted(bd.ids("blocked")) == [blocked, f"{blocked}.1", f"{blocked}.1.1"]
    summary = bd.json("status")["summary"]
    names = ("total", "open", "deferred", "ready", "blocked")
    assert [summary[f"{name}_issues"] for name in names] == [8, 7, 1, 3, 3]
    assert bd.json("count", "-s", "open")["count"] == len(bd.ids("list", "-s", "open")) == 7
    assert bd.json("count", "--include-infra")["count"] == 9
    assert bd.json("status", "--assigned")["summary"]["total_issues"] == 0
    report = bd.json("ready", "--explain")
    assert report["summary"] == {"total_ready": 3, "total_blocked": 3, "cycle_count": 0}
    assert f"blocked by {blocker}: Blocker" in bd.run("ready", "--explain")


def test_each_filter_picks_the_issue_that_it_describes(bd):
    bd.create("Other", "-d", "Something", "-p", "3")
    wanted = bd.create(
        *("Wanted", "-p1", "-l", "area:db", "--spec-id", "RFC-7", "--notes", "Seen TWICE"),
        *("--external-ref", "gh-9", "--due", "2020-01-01", "--metadata", '{"n": 5}'),
        *("--mol-type", "swarm", "--defer", "2999-01-01"),
    )
    for flags in (
        *("--priority-max=P1", "--label-pattern=area:*", "--label-regex=^a.*b$", "--spec=RFC"),
        *("--notes-contains=twice", "--external-contains=GH", "--external-ref=gh-9", "--overdue"),
        *("--due-before=yesterday", "--defer-after=+1y", "--deferred", "--empty-description"),
        *("--metadata-field=n=5", "--has-metadata-key=n", "--mol-type=swarm", f"--id={wanted}"),
    ):
        assert bd.ids("list", flags) == [wanted], flags
    assert bd.ids("list", "--created-after=+1h") == []
    assert "--ready cannot be combined with --title" in bd.fails("list", "--ready", "--title=x")
    assert "notes" not in bd.json("list", "--brief")[0]
    assert bd.json("list", "--skip-labels")["meta"] == {"skip_labels": True, "count": 2}
    assert bd.run("count", "-s", "unheard-of") == "0\n"
    bd.run("close", wanted)
    assert bd.ids("search", "gh-9") == bd.ids("search", "--query", "WANT") == [wanted]


def test_a_folder_can_stand_for_a_label(bd):
    web, api = bd.create("Page", "-l", "web"), bd.create("Route", "-l", "api")
    (bd.path / "apps/web/src").mkdir(parents=True)
    (bd.beads / "config.yaml").write_text("directory:\n  labels:\n    apps/web: web\n")

    def ids(folder, *command):
        return {issue["id"] for issue in bd.json(*command, cwd=folder)}

    assert ids("apps/web/src", "list") == ids("apps/web", "ready") == {web}
    assert ids("apps/web", "list", "-l", "api") == {api}
    assert ids("apps", "list") == {web, api}


def test_the_text_tree_goes_below_the_direct_children(bd):
    bd.create("Top", "--id", "t-e")
    for title, parent, priority in (("A", "t-e", 0), ("B", "t-e", 1), ("C", "t-e.1", 2)):
        bd.create(title, "--parent", parent, "-p", priority)
    assert bd.run("list").splitlines()[:4] == [
        "○ t-e ● P2 Top",
        "├── ○ t-e.1 ● P0 A",
        "│   └── ○ t-e.1.1 ● P2 C",
        "└── ○ t-e.2 ● P1 B",
    ]
    assert bd.ids("list", "--parent", "t-e") == ["t-e.1", "t-e.2"]
    assert "└── ○ t-e.1.1" in bd.run("children", "t-e")
    assert "──" not in bd.run("list", "--tree=false") + bd.run("list", "--long")
    assert [each["id"] for each in bd.json("show", "t-e", "--children")["t-e"]] == [
        "t-e.1",
        "t-e.2",
    ]
    assert "0/2 complete" in bd.run("show", "t-e", "--long", "--local-time")


def test_formats_for_other_programs(bd):
    bd.create('Say "hi"\\', "--id", "t-a", "-p0")
    bd.create("B", "--id", "t-b", "--deps", "t-a", "-d", "Long")
    assert bd.run("list", "--format", "digraph") == "t-b t-a\n"
    assert bd.run("list", "--format", "{{.ID}}={{ .Priority }}") == "t-a=0\nt-b=2\n"
    assert 'Say \\"hi\\"\\\\' in bd.run("list", "--format", "dot")
    assert len(json.loads(bd.run("list", "--format", "json"))) == 2
    assert "cannot fill in" in bd.fails("list", "--format", "{{range .X}}")
    mermaid = bd.run("dep", "tree", "t-b", "--format", "mermaid")
    assert ("n0 --> n1" in mermaid, '"hi"' in mermaid) == (True, False)
    assert "description" not in bd.json("show", "t-a", "--brief-deps")[0]["dependents"][0]


def test_show_gives_the_past_the_thread_and_what_it_could_find(bd):
    first = bd.create("Before")
    moment = bd.json("log", first)[-1]["hash"]
    bd.run("update", first, "--title", "After")
    assert bd.json("show", first, "--as-of", moment)[0]["title"] == "Before"
    reply = bd.create("Re", "--deps", f"replies-to:{first}")
    assert bd.ids("show", reply, "--thread") == [first, reply]
    result = bd.attempt("show", "t-none", first, "--short")
    assert result == (0, f"○ {first} ● P2 After\n", "Issue t-none not found\n")
    assert "no issues found" in bd.fails("show", "t-none")


def test_watch_prints_again_only_when_the_answer_changes(bd, monkeypatch):
    issue = bd.create("Before")
    steps = [("create", "Unrelated"), ("update", issue, "--title", "After")]

    def between_polls(seconds):
        if not steps:
            raise KeyboardInterrupt
        bd.run(*steps.pop(0))

    monkeypatch.setattr(watch.time, "sleep", between_polls)
    lines = bd.run("show", issue, "--short", "--watch").splitlines()
    assert [line.split()[-1] for line in lines] == ["Before", "After"]
