"""`beadlog.open` gives a project that behaves as `bd` does."""

import io
import json
import subprocess
import sys

import pytest

import beadlog
from beadlog.projections.tracker.people import finish_todos
from beadlog.sync.confirmed.server import connect
from beadlog.sync.files.bd_import import import_file
from tests.harness import skip_on_windows
from tests.jsonl_lines import issue, jsonl


def test_importing_the_package_loads_nothing_else_and_every_name_is_there():
    script = "import beadlog, sys; print([m for m in sys.modules if m.startswith('beadlog.')])"

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
    assert all(getattr(beadlog, name) for name in beadlog.__all__)
    assert issubclass(beadlog.Client, beadlog.Workspace) and not hasattr(beadlog, "absent")


def test_init_fetches_the_teams_issues_and_sync_sends_new_ones(team):
    ana, fresh = team.clone("ana"), team.repository("fresh")
    shared = ana.create("Shared")
    ana.run("sync")
    fresh.git("remote", "add", "origin", team.remote)

    with beadlog.init(fresh.path, actor="ben") as project:
        assert project.tracker.claim_ready()["id"] == shared
        assert project.sync().sent > 0
        assert project.log()[-1]["actor"] == "ben" and project.verify().ok

    ana.run("sync")
    assert ana.show(shared)["assignee"] == "ben"


def test_hooks_run_and_the_export_is_fresh_after_each_call_but_an_import_runs_no_hook(bd):
    skip_on_windows("shell scripts")
    bd.run("config", "set", "export.auto", "true")
    (bd.beads / "hooks").mkdir()
    (hook := bd.beads / "hooks/on_create").write_text('#!/bin/sh\necho "$1" >> created\n')
    hook.chmod(0o755)

    def exported():
        lines = (bd.beads / "issues.jsonl").read_text().splitlines()
        return sorted(json.loads(line)["id"] for line in lines)

    with beadlog.open(bd.path) as project:
        project.tracker.create("New", id="t-1")
        assert exported() == ["t-1"]
        project.import_file(io.BytesIO(jsonl(issue("t-2")).encode()))
        import_file(project, io.BytesIO(jsonl(issue("t-3")).encode()))
        assert exported() == ["t-1", "t-2", "t-3"]
        assert project.export_file(io.BytesIO()).issues == 3
        creator = project.tracker.show("t-1")["created_by"]
        project.export_file(rest := io.BytesIO(), exclude_owners=[creator])
        assert b'"t-1"' not in rest.getvalue() and b'"t-2"' in rest.getvalue()

    assert (bd.path / "created").read_text() == "t-1\n"


def test_a_client_can_overrule_claim_confirm_either_way(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    first, second = ana.create("First"), ana.create("Second")

    with beadlog.open(ana.path, actor="ana") as project:
        project.confirm_claims(True)
        project.tracker.claim(first)
        ana.run("config", "set", "claim.confirm", "true")
        project.confirm_claims(False)
        project.tracker.claim(second)
        ben.run("sync")
        assert [ben.show(id).get("assignee") for id in (first, second)] == ["ana", None]
        project.tracker.heartbeat(first)

    assert ben.json("sync")["received"] > 0


def test_in_server_mode_a_client_is_connected(team, postgres):
    url, (ana, ben) = postgres.url(), (team.repository(name, name) for name in ("ana", "ben"))
    for clone in (ana, ben):
        clone.run("init", "--server", url, "--prefix", "t")

    with beadlog.open(ana.path) as project:
        mine = project.tracker.create("From Python")["id"]
        project.import_file(io.BytesIO(jsonl(issue("t-old")).encode()))
        ben.run("close", mine, "t-old")
        assert [entry["actor"] for entry in project.log()[-2:]] == ["ben", "ben"]

    with ana.open() as workspace:
        gates, tracker = workspace.workflows.gates, workspace.tracker
        connect(workspace)
        gate = gates.create(tracker.create("Held")["id"])
    assert ben.ids("gate", "list") == [gate["id"]]


@pytest.fixture
def lib(bd, team):
    (bd.beads / "routes.jsonl").write_text('{"prefix":"lib-","path":"../lib"}\n')
    return team.project("lib", prefix="lib")


def test_a_call_goes_to_the_repository_of_its_issue(bd, lib):
    here, there, todo = bd.create("Here"), lib.create("There"), lib.create("To do")

    with beadlog.open(bd.path, actor="ana") as project:
        tracker = project.tracker
        child = tracker.create("Step", parent=there)["id"]
        assert [each["id"] for each in tracker.list(beadlog.Filter(parent=there))] == [child]
        assert tracker.claim(id=child)["assignee"] == "ana"
        gate = project.workflows.gates.create(there)["id"]
        project.workflows.gates.resolve(gate)
        assert tracker.close_each((id, "Done") for id in (child, there)).refused == []
        finish_todos(project.home_of(todo).tracker, todo)
        with pytest.raises(beadlog.Refusal, match="not all in one repository"):
            tracker.delete([here, there])
        with pytest.raises(beadlog.NotFound):
            tracker.batch(lambda: tracker.reopen(there))

    assert (bd.ids("list"), lib.ids("list")) == ([here], [])


def test_new_work_follows_the_routing_keys(bd, lib):
    old = bd.create("Before the keys")
    bd.run("config", "set", "routing.default", "../lib")

    with beadlog.open(bd.path) as project:
        new = project.tracker.create("Routed")["id"]
        assert [each["id"] for each in project.tracker.ready()] == bd.ids("ready") == [new]
        assert [each["id"] for each in project.tracker.search("keys")] == bd.ids("search", "keys")
        assert project.tracker.close(old)["status"] == "closed"

    assert lib.ids("list") == [new]


def test_in_a_labelled_folder_a_listing_means_that_label(bd):
    bd.create("Elsewhere", "-p", "0")
    page = bd.create("Page", "-l", "web")
    bd.run("config", "set", "directory.labels.site", "web")
    (bd.path / "site").mkdir()

    with beadlog.open(bd.path / "site") as project:
        assert [each["id"] for each in project.tracker.list()] == [page]
        assert project.tracker.claim_ready()["id"] == page


def test_a_warning_is_logged_unless_the_caller_takes_it(bd, caplog):
    bd.run("config", "set", "validation.on-close", "warn")

    with beadlog.open(bd.path) as project:
        project.tracker.close(bd.create("Brief"))

    assert [(each.name, each.levelname) for each in caplog.records] == [("beadlog", "WARNING")]
    assert "says too little" in caplog.text


def test_a_doubtful_label_or_edge_is_warned_of_once_from_python_as_from_bd(bd, caplog):
    first, second = bd.create("First"), bd.create("Second")

    with beadlog.open(bd.path) as project:
        project.tracker.create("Third", labels=["a b"])
        project.tracker.update(first, set_labels=["c d"])
        project.tracker.label(second, add="e f")
        project.tracker.label(second, remove="e f")
        project.tracker.link(first, second, "blokcs")

    assert [each.split("'")[1] for each in caplog.messages] == ["a b", "c d", "e f", "blokcs"]
    for words in (
        ("create", "New", "-l"),
        ("update", first, second, "--add-label"),
        ("label", "add", first, second),
        ("tag", first),
    ):
        assert bd.attempt(*words, "g h").err.count("'g h' has a space") == 1, words


def test_a_rehearsal_counts_as_no_change(bd):
    with beadlog.open(bd.path) as project:
        tracker = project.tracker
        assert not tracker.outcome(lambda: tracker.rehearse(lambda: tracker.create("X"))).changed
