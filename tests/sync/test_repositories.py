"""Several repositories on one machine: routing, copies and shipped capabilities."""

import pytest

from tests import jsonl_lines
from tests.harness import Clone, skip_on_windows


@pytest.fixture
def lib(team):
    return team.project("lib", prefix="my-lib")


def test_a_bead_becomes_ready_when_another_repository_ships(bd, lib):
    epic = bd.create("Use the parser", "-t", "epic", "--deps", "external:lib:parser")
    step = bd.create("First step", "--parent", epic)
    work = lib.create("Write the parser", "-l", "export:parser")
    assert bd.ids("ready") == []  # An unknown project blocks too.
    bd.run("config", "set", "external_projects.lib", "../lib")

    assert "is not closed" in lib.fails("ship", "parser")
    lib.run("close", work)
    assert "external:lib:parser" in bd.fails("update", epic, "--claim")
    assert sorted(bd.ids("blocked")) == [epic, step]
    assert lib.json("ship", "parser", "--dry-run")["status"] == "dry_run"
    assert bd.ids("ready") == []
    assert lib.json("ship", "parser")["status"] == "shipped"

    assert bd.ids("ready") == [epic, step]
    assert bd.json("status")["summary"]["ready_issues"] == 2
    assert lib.json("ship", "parser")["status"] == "already_shipped"
    lib.run("reopen", work)
    assert bd.ids("ready") == []


def test_ship_needs_exactly_one_exporter(lib):
    assert "no issue found with label" in lib.fails("ship", "parser")
    lib.create("One", "-l", "export:parser"), lib.create("Two", "-l", "export:parser")
    assert "multiple issues" in lib.fails("ship", "parser")


def test_create_goes_to_the_repository_that_is_named(bd, lib):
    issue = bd.create("Over there", "--repo", "../lib")

    assert (lib.ids("list"), bd.ids("list")) == ([issue], [])
    assert "no beads workspace found" in bd.fails("create", "Lost", "--repo", "../lib/typo")


def test_an_id_is_followed_along_its_route(bd, lib):
    ours, theirs = bd.create("Ours"), lib.create("Theirs")
    routes = '# Ours\nnot json\n{"prefix":"my-","path":"../gone"}\n'
    routes += '{"prefix":"my-lib-","path":"../lib"}\n'
    (bd.beads / "routes.jsonl").write_text(routes, encoding="utf-8-sig", newline="\r\n")

    bd.run("label", "add", theirs, "seen")
    bd.run("close", theirs)

    assert bd.show(theirs) == lib.show(theirs)
    assert (lib.show(theirs)["status"], lib.show(theirs)["labels"]) == ("closed", ["seen"])
    assert bd.ids("list") == [ours]
    assert "not all in one repository" in bd.fails("close", ours, theirs)
    assert "cannot follow the route" in bd.fails("show", "my-other")


def test_a_contributors_issues_stay_out_of_the_project(team, home):
    skip_on_windows("git")
    fork = team.repository("fork")
    fork.run("init", "--contributor", "--prefix", "up")

    issue = fork.create("My own plan")
    fork.run("update", issue, "--claim")

    assert fork.ids("list") == Clone(home / ".beads-planning").ids("list") == [issue]
    fork.git("config", "beads.role", "maintainer")
    assert fork.ids("list") == []


def test_copies_follow_their_repository_and_never_leave_this_clone(team, lib):
    ana, ben = team.clone("ana"), team.clone("ben")
    theirs = lib.create("Theirs")
    lib.create("Wants our id", "--id", "t-same", "--force")
    ana.create("Ours", "--id", "t-same")
    ana.run("repo", "add", "../lib")

    assert ana.json("repo", "sync")["issues_imported"] == 1
    assert ana.json("repo", "sync")["repos_skipped"] == 1
    team.sync()
    assert sorted(issue["title"] for issue in ana.json("list")) == ["Ours", "Theirs"]
    assert ben.ids("list") == ["t-same"]
    lib.run("close", theirs)
    ana.run("repo", "sync")
    assert ana.show(theirs)["status"] == "closed"

    assert ana.json("repo", "remove", "../lib")["issues_deleted"] == 1
    assert ana.ids("list", "--all") == ["t-same"]
    ana.run("repo", "add", "../lib")
    assert ana.json("repo", "sync")["issues_imported"] == 1


def test_a_copy_follows_a_change_made_in_the_same_second_as_the_last(team, bd):
    old = team.repository("old")
    old.beads.mkdir()
    export = old.beads / "issues.jsonl"
    export.write_text(jsonl_lines.jsonl(jsonl_lines.issue("old-1")))
    bd.run("repo", "add", "../old")
    bd.run("repo", "sync")
    export.write_text(jsonl_lines.jsonl(jsonl_lines.issue("old-1", status="closed")))

    assert bd.json("repo", "sync")["issues_imported"] == 1
    assert bd.show("old-1")["status"] == "closed"
    assert bd.json("repo", "sync")["issues_imported"] == 0


def test_a_copy_of_what_was_deleted_at_its_source_is_named_until_it_is_deleted_here(bd, lib):
    first, second = lib.create("First"), lib.create("Second")
    bd.run("repo", "add", "../lib")
    assert not bd.attempt("repo", "sync").err
    for issue in (first, second):
        lib.run("delete", issue, "--force")
        assert f"../lib no longer has {issue}; a copy stays" in bd.attempt("repo", "sync").err
        bd.run("delete", issue, "--force")
        assert not bd.attempt("repo", "sync").err


def test_a_repository_may_be_an_export_or_a_url_and_a_broken_one_only_warns(team, bd):
    old, far = team.repository("old"), team.clone("far")
    old.beads.mkdir()
    (old.beads / "issues.jsonl").write_text('{"id":"old-1","title":"From bd"}\n')
    far.create("From afar"), far.run("sync")
    for source in ("../old", f"file://{team.remote}", f"file://{team.root}/nowhere.git"):
        bd.run("repo", "add", source)

    result = bd.attempt("repo", "sync")

    assert (result.code, "skipping" in result.err) == (0, True)
    assert sorted(issue["title"] for issue in bd.json("list")) == ["From afar", "From bd"]
    assert "no beads workspace found" in bd.fails("repo", "add", "../missing")


def test_commands_follow_a_route_whatever_they_call_their_id(bd, lib):
    epic = lib.create("Theirs", "-t", "epic")
    step = lib.create("Step", "--parent", epic)
    (bd.beads / "routes.jsonl").write_text('{"prefix":"my-lib-","path":"../lib"}\n')

    bd.run("comments", epic)
    bd.run("swarm", "validate", epic)
    bd.run("label", "propagate", epic, "urgent")
    bd.run("dep", "add", step, "external:app:parser")
    bd.run("gate", "create", "--blocks", step)
    bd.run("rename", step, "my-lib-step")

    assert lib.show("my-lib-step")["labels"] == ["urgent"]
    assert lib.ids("blocked") == ["my-lib-step"]


def test_a_broken_route_is_named(bd):
    routes = '{"prefix":"a-"}\n{"prefix":"a-","path":"\\u0000"}\n'
    (bd.beads / "routes.jsonl").write_text(routes)

    refusal = bd.fails("show", "a-1")

    assert "were left out: line 1" in refusal
    assert "is not a path" in refusal


def test_a_repository_is_one_however_its_path_is_spelt(bd, lib):
    bd.run("repo", "add", "../lib")

    assert "already configured" in bd.fails("repo", "add", lib.path)
    assert "is this repository" in bd.fails("repo", "add", "")
    bd.run("repo", "remove", "../lib/")
    assert bd.json("repo", "list")["additional"] == []
