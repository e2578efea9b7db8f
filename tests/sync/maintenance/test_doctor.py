import json
import shutil

import pytest

from tests.harness import skip_on_windows


def troubles(bd, *flags):
    report = json.loads(bd.attempt("doctor", "--json", *flags).out)
    return {c["name"]: c["status"] for c in report["checks"] if c["status"] != "ok"}


def record(name, *targets, **fields):
    edges = [{"issue_id": name, "depends_on_id": each, "type": "blocks"} for each in targets]
    return json.dumps({"id": name, "title": name, "dependencies": edges} | fields) + "\n"


def test_a_healthy_workspace_passes(bd):
    bd.create("One")
    assert troubles(bd) == {}
    assert bd.json("doctor", "--check=validate")["overall_ok"]


@pytest.mark.parametrize("source", ["the remote", "a bundle"])
def test_a_damaged_log_is_restored(team, source):
    ana = team.clone("ana")
    issues = [ana.create(f"Issue {n}") for n in range(3)]
    ana.run(*(["sync"] if source == "the remote" else ["bundle", "create", "copy"]))
    segment = next((ana.beads / "log/tracker").rglob("*.seg"))
    segment.write_bytes(segment.read_bytes().replace(b"Issue 1", b"Issue X"))
    assert "Logs" in ana.fails("doctor")
    assert troubles(ana, "--fix", "--dry-run")["Logs"] == "error"
    assert not ana.json("doctor", "--check=validate")["overall_ok"]
    assert troubles(ana, "--fix", *["--source", "copy"] * (source == "a bundle")) == {}
    assert [ana.show(issue)["title"] for issue in issues] == ["Issue 0", "Issue 1", "Issue 2"]


def test_a_cache_that_lies_is_rebuilt(bd):
    issue = bd.create("Truthful")
    with bd.open() as workspace:
        workspace.tracker.read(lambda board: board.size())
        workspace.tracker.write(lambda s: s.board.state.indexes.counts.put(b"bogus", 7))
        workspace.tracker_store.save_checkpoint()
    assert troubles(bd) == {"History": "error"}
    assert troubles(bd, "--fix") == {}
    assert bd.ids("list") == [issue]


def test_the_log_is_taken_out_of_gits_reach_again(bd):
    issue = bd.create("One")
    shutil.rmtree(bd.beads / "log/.git")
    bd.git("add", "-f", ".beads/log")
    (bd.beads / "metadata.json").unlink()
    assert troubles(bd) == {"Workspace": "warning", "Ignore rules": "error", "Shield": "error"}
    assert "read-only" in bd.fails("--readonly", "doctor", "--fix")
    assert troubles(bd, "--fix") == {}
    (bd.path / ".git/info/exclude").unlink()
    (bd.beads / ".gitignore").unlink()
    assert troubles(bd) == {"Ignore rules": "warning"}
    bd.run("doctor", "--fix", "--yes")
    bd.git("clean", "-fdx")
    assert (bd.git("status", "--porcelain"), bd.ids("list")) == ("", [issue])


def test_what_needs_a_person_is_reported_and_left(bd):
    skip_on_windows("git")
    bd.run("import", "-", stdin=record("t-a", "t-b") + record("t-b", "t-a"))
    (bd.beads / "beads.db").write_text("bd's data")
    (bd.beads / "config.yaml").write_text("export.auto: perhaps\n")
    (bd.path / ".git/hooks/pre-commit").write_text("#!/bin/sh\nbd sync --flush-only || exit 1\n")
    expected = dict.fromkeys(("Config", "Leftovers of bd", "Cycles"), "warning") | {
        "Hooks": "error"
    }
    assert troubles(bd, "--fix") == expected
    assert "bd dep remove t-a t-b" in bd.attempt("doctor").out
    assert (bd.beads / "beads.db").exists()


def test_broken_config_is_a_finding_and_not_a_crash(bd):
    (bd.beads / "config.yaml").write_text("a: [\n")
    assert troubles(bd)["Config"] == "error"


@pytest.mark.parametrize("repair", ["doctor --fix", "repair-deps --fix"])
def test_only_edges_to_our_own_missing_issues_are_removed(bd, repair):
    bd.run("import", "-", stdin=record("t-a", "t-gone", "elsewhere-1"))
    bd.run("close", "t-a")
    assert troubles(bd) == {"Dangling edges": "warning"}
    assert [each["depends_on_id"] for each in bd.json("repair-deps")["orphans"]] == ["t-gone"]
    assert "t-a → t-gone" in bd.run(*repair.split())
    edges = json.loads(bd.run("export"))["dependencies"]
    assert [edge["depends_on_id"] for edge in edges] == ["elsewhere-1"]


def test_cleaning_pollution_spares_real_work(bd):
    real = [bd.create("Test the login page"), bd.create("test 1", "-d", "It has a purpose")]
    filler = bd.create("Test issue 2")
    assert bd.json("doctor", "--check=pollution")["issues"] == [
        {"id": filler, "title": "Test issue 2"}
    ]
    assert "--yes" in bd.fails("doctor", "--check=pollution", "--clean")
    assert bd.json("doctor", "--check=pollution", "--clean", "--yes")["deleted"] == 1
    assert sorted(bd.ids("list")) == sorted(real)
