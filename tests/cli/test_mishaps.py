"""What git, a dying process and a stubborn file system do to one clone, seen from the CLI."""

import errno
import json
import os

from beadlog.eventstore.disk import Disk
from tests.eventstore.processes import Gate, fork, kill


def test_checking_out_a_branch_with_an_old_export_changes_no_issue(bd):
    issue, export = "t-old", bd.beads / "issues.jsonl"
    times = dict.fromkeys(("created_at", "updated_at"), "2025-01-01T00:00:00Z")
    bd.run("import", "-", stdin=json.dumps({"id": issue, "title": "Old", **times}))

    def commit_export():
        bd.run("export", "-o", export)
        bd.git("add", "-A")
        bd.git("commit", "-qm", "Export")

    commit_export()
    bd.git("branch", "old")
    bd.run("close", issue)
    bd.create("New")
    commit_export()
    before = bd.run("export")

    bd.git("checkout", "-q", "old")
    bd.run("hooks", "run", "post-checkout", "main", "old", "1")
    bd.run("hooks", "run", "post-merge", "0")
    assert '"status":"open"' in export.read_text() and "New" not in export.read_text()
    assert bd.run("export") == before
    assert bd.json("import", export)["stale_skipped_ids"] == [issue]
    assert bd.run("export") == before


def test_prime_and_create_work_after_a_writer_is_killed_in_mid_command(bd):
    bd.run("remember", "Tests need a database")
    with Gate() as gate:

        def create_and_hang():
            Disk.sync = lambda disk, path: gate.stop_here()
            bd.run("create", "Unacknowledged")

        writer = fork(create_and_hang)
        gate.await_arrivals()
        assert "Tests need a database" in bd.run("prime")
        kill(writer)
    assert "Tests need a database" in bd.run("prime")
    assert bd.create("After") in bd.ids("list")
    assert bd.json("doctor")["overall_ok"]


def test_a_last_touched_id_that_was_cut_short_names_no_issue(bd):
    bd.create("One", "--id", "t-1")
    bd.create("Twelve", "--id", "t-12")
    os.truncate(bd.beads / "last-touched", len("t-1"))
    assert "no issue ID" in bd.fails("close", env={"BD_LAST_TOUCHED_FALLBACK": "1"})
    bd.run("show", "t-1")
    assert (bd.beads / "last-touched").read_text() == "t-1\n"


def test_a_redirect_that_a_crash_filled_with_zeros_only_warns(bd):
    (bd.beads / "redirect").write_bytes(bytes(12))
    result = bd.attempt("count")
    assert (result.code, result.out, "ignoring" in result.err) == (0, "0\n", True)


def test_a_refused_rename_is_a_clear_error_and_loses_nothing(bd, monkeypatch):
    issue, export, config = bd.create("One"), bd.path / "out.jsonl", bd.beads / "config.yaml"
    bd.run("export", "-o", export)
    before = (export.read_bytes(), config.read_bytes(), sorted(os.listdir(bd.path)))
    bd.run("close", issue)

    def refuse(source, target):
        raise PermissionError(errno.EACCES, "Permission denied", source, None, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", refuse)
        assert "Permission denied" in bd.fails("export", "-o", export)
        assert "Permission denied" in bd.fails("config", "set", "no-push", "true")
    assert (export.read_bytes(), config.read_bytes(), sorted(os.listdir(bd.path))) == before
    assert bd.show(issue)["status"] == "closed"
