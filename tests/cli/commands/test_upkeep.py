import json
import shlex
import sys

from tests.harness import BD, skip_on_windows
from tests.jsonl_lines import FEBRUARY, edge, event_count, issue, load


def test_stale_lists_the_quietest_first(bd):
    load(bd, issue("t-1", updated_at=FEBRUARY), issue("t-2"), issue("t-3", status="closed"))
    bd.create("Fresh")
    assert bd.ids("stale") == ["t-2", "t-1"]
    assert bd.run("stale").startswith(
        "⏰ Stale issues (2 not updated in 30+ days):\n2020-01-01  ○ t-2"
    )
    assert bd.run("stale", "--days", "99999") == "✨ No stale issues found (all active)\n"


def test_lint_names_the_missing_headings(bd):
    load(
        bd,
        issue("t-1", issue_type="bug", acceptance_criteria="Works"),
        issue("t-2", issue_type="chore"),
    )
    assert bd.attempt("lint")[:2] == (
        1,
        "Template warnings (1 issue, 1 warning):\n\nt-1 [bug]: About t-1\n"
        "  ⚠ Missing: ## Steps to Reproduce\n",
    )
    assert bd.json("lint")["results"][0]["missing"] == ["## Steps to Reproduce"]
    assert bd.run("lint", "t-2") == "✓ No template warnings found (1 issue checked)\n"


def test_orphans_are_named_by_commits_and_can_be_closed(bd):
    skip_on_windows("git")
    load(bd, *(issue(f"t-{n}") for n in (1, 2, 3, 12)))
    assert bd.run("orphans") == "✓ No orphaned issues found\n"
    bd.git("commit", "--allow-empty", "-m", "Mend it (t-12)\n\nFixes t-2. Later: t-3.")
    commit = bd.git("log", "-1", "--format=%h").strip()
    assert [each["issue_id"] for each in bd.json("orphans")] == ["t-2", "t-12"]
    assert f"Latest commit: {commit} Mend it (t-12)" in bd.run("orphans", "--details", "--fix")
    assert bd.show("t-12")["close_reason"] == f"Implemented in {commit}"
    assert bd.ids("ready") == ["t-1", "t-3"]


def test_duplicate_and_supersede_close_and_link(bd):
    load(bd, issue("t-1"), issue("t-2", dependencies=[edge("t-1")]), issue("t-3"))
    assert bd.run("duplicate", "2", "--of", "1") == "✓ Marked t-2 as duplicate of t-1 (closed)\n"
    assert bd.run("supersede", "3", "--with", "1") == "✓ Marked t-3 as superseded by t-1 (closed)\n"
    assert bd.show("t-3")["dependencies"][0]["dependency_type"] == "supersedes"
    assert "itself" in bd.fails("duplicate", "t-1", "--of", "t-1")
    assert bd.ids("list") == ["t-1"]


def test_merging_duplicates_keeps_their_dependents_waiting(bd):
    twins = issue("t-1", title="Twin"), issue("t-2", title="Twin")
    children = issue("t-3", parent="t-2"), issue("t-4", parent="t-2")
    load(bd, *twins, *children, issue("t-5", dependencies=[edge("t-1")]))
    assert "→ t-2 (open, P2, weight=6, 0 refs)" in bd.run("duplicates", "--auto-merge", "--dry-run")
    assert bd.json("duplicates", "--auto-merge")["groups"][0]["suggested_sources"] == ["t-1"]
    assert bd.show("t-1")["close_reason"] == "Duplicate of t-2"
    assert bd.json("blocked")[0]["blocked_by"] == ["t-2"]
    assert bd.run("duplicates") == "No duplicates found!\n"


def test_todos_are_plain_tasks(bd):
    todo = bd.json("todo", "add", "Water", "plants", "-p", "1")["id"]
    assert bd.run("todo").endswith("Water plants\nTotal: 1 TODOs\n")
    assert bd.run("todo", "done", todo) == f"Closed {todo}\n"
    assert (bd.ids("todo"), bd.ids("todo", "list", "--all")) == ([], [todo])


def test_a_state_is_one_label_with_an_event_for_each_change(bd):
    load(bd, issue("t-1"))
    assert bd.json("state", "t-1", "mode")["value"] is None
    bd.run("set-state", "t-1", "mode=on")
    assert bd.run("set-state", "t-1", "mode=off", "--reason", "Night") == (
        "✓ Set mode = off on t-1\n  Previous: on\n  Event: t-1.2\n"
    )
    assert bd.show("t-1.2")["description"] == "Changed mode from on to off\n\nReason: Night"
    assert bd.json("set-state", "t-1", "mode=off")["changed"] is False
    assert bd.run("state", "list", "t-1") == "📊 State for t-1:\n  mode: off\n"
    assert bd.ids("ready") == ["t-1"]
    assert "DIMENSION=VALUE" in bd.fails("set-state", "t-1", "mode")


def test_a_batch_is_all_or_nothing(bd):
    load(bd, issue("t-1"), issue("t-2"))
    script = '# plan\r\nupdate t-1 title="Say \\"hi\\"" priority=P0\n'
    script += "dep add t-1 t-2\nclose t-1 no need\n"
    before = event_count(bd)
    failure = json.loads(bd.attempt("batch", "--json", stdin=script + "close t-9").out)
    assert (failure["code"], failure["error"][:7]) == ("batch_error", "line 5:")
    assert "line 1: a double quote is not closed" in bd.fails("batch", stdin='close t-1 "x')
    assert "line 1: unsupported batch command" in bd.fails("batch", stdin="delete t-1")
    assert bd.json("batch", "--dry-run", stdin=script)["operations"] == 3
    assert event_count(bd) == before
    assert bd.run("batch", stdin=script) == (
        "batch: 3 operations committed\n  line 2: update t-1\n"
        "  line 3: dep.add t-1->t-2\n  line 4: close t-1\n"
    )
    shown = bd.show("t-1")
    assert (shown["title"], shown["priority"], shown["close_reason"]) == ('Say "hi"', 0, "no need")
    bd.run("batch", stdin="create bug 1 A new one\rdep remove t-1 t-2")
    assert bd.json("list", "-t", "bug")[0]["title"] == "A new one"
    assert bd.show("t-1")["dependency_count"] == 0


def test_a_rename_takes_edges_and_mentions_along(bd):
    load(bd, issue("t-1"), issue("t-12", notes="See t-1, not t-12.", dependencies=[edge("t-1")]))
    assert "already exists" in bd.fails("rename", "t-1", "t-12")
    assert bd.run("rename", "t-1", "t-login") == "Renamed t-1 -> t-login\n"
    assert bd.show("t-12")["notes"] == "See t-login, not t-12."
    assert bd.json("blocked")[0]["blocked_by"] == ["t-login"]


def test_a_new_prefix_covers_old_and_new_issues(bd):
    load(bd, issue("t-1"), issue("t-1.1", notes="Under t-1"), issue("old-1"))
    assert "invalid prefix" in bd.fails("rename-prefix", "New")
    assert "multiple prefixes detected: t, old" in bd.fails("rename-prefix", "web")
    assert bd.json("rename-prefix", "web", "--repair", "--dry-run")["issues_count"] == 3
    assert bd.run("rename-prefix", "web-", "--repair").startswith(
        "✓ Renamed 3 issues from prefix 't' to 'web'\n  t-1 -> web-1\n  t-1.1 -> web-1.1\n"
    )
    bd.create("Later")
    assert [id[:4] for id in bd.ids("list")] == ["web-"] * 4
    assert bd.show("web-1.1")["notes"] == "Under web-1"


def test_a_person_answers_or_dismisses_what_agents_asked(bd):
    load(
        bd, *(issue(f"t-{n}", labels=["human"], assignee="agent") for n in (1, 2, 3)), issue("t-4")
    )
    assert bd.run("human", "respond", "t-1", "-r", "Yes") == "✓ Bead t-1 closed with response.\n"
    bd.run("human", "dismiss", "t-2", "--reason", "Moot")
    assert "already closed" in bd.fails("human", "respond", "t-1", "-r", "No")
    assert [each["text"] for each in bd.show("t-1")["comments"]] == ["Response: Yes"]
    assert bd.ids("human") == ["t-3"]
    assert bd.run("human", "stats") == (
        "Human Beads Stats\n  Total:     3\n  Pending:   1\n  Responded: 1\n  Dismissed: 1\n"
    )


def editor(code):
    return {"EDITOR": shlex.join([sys.executable, "-c", f"import subprocess, sys; {code}"])}


def test_edit_saves_what_the_editor_wrote_but_never_over_a_concurrent_change(
    bd, tmp_path, monkeypatch
):
    skip_on_windows("POSIX quoting")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    load(bd, issue("t-1", notes="First"))
    append = "open(sys.argv[1], 'a').write(' and more\\n')"
    assert bd.run("edit", "t-1", env=editor("pass")) == "No changes made\n"
    assert "Updated notes" in bd.run("edit", "t-1", "--notes", env=editor(append))
    assert bd.show("t-1")["notes"] == "First and more"
    assert "status 3" in bd.fails("edit", "t-1", env=editor("sys.exit(3)"))

    rival = f"subprocess.run([{BD!r}, '-q', 'update', 't-1', '-d', 'Theirs']); {append}"
    error = bd.fails("edit", "t-1", env=editor(rival))
    assert bd.show("t-1")["description"] == "Theirs"
    assert (tmp_path / error.split()[-1]).read_text() == " and more\n"


def test_types_and_statuses_include_the_projects_own(bd):
    bd.run("config", "set", "types.custom", "convoy")
    bd.run("config", "set", "status.custom", "review:wip")
    assert bd.json("types")["custom_types"] == ["convoy"]
    assert "  bug        Something that is broken\n" in bd.run("types")
    assert bd.json("statuses")["built_in_statuses"][0]["icon"] == "○"
    assert bd.run("statuses").endswith("Custom statuses: review [wip]\n")
