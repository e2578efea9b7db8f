import os
import time

import pytest

from beadlog.sync.files import auto_export as export_refresh
from beadlog.sync.files.bd_export import auto_export
from tests.harness import skip_on_windows
from tests.jsonl_lines import JANUARY, edge, exported, issue, jsonl, load

AUTO = {"BD_EXPORT_AUTO": "true"}


@pytest.fixture
def busy(bd):
    epic = bd.create("Garden", "-t", "epic", "-l", "outdoors")
    dig = bd.create("Dig", "--parent", epic)
    wisp = bd.create("Check the weather", "--ephemeral")
    bd.run("dep", "add", wisp, dig)
    bd.run("dep", "add", epic, bd.create("Wait for rain", "--ephemeral"))
    bd.run("update", dig, "--claim")
    bd.run("comment", dig, "Stony")
    bd.run("remember", "The shed key is under the pot", "--key", "shed")
    load(bd, issue("t-mail", issue_type="message"), issue("t-plan", is_template=True))
    load(bd, issue("t-trial", title="Test delete me"))
    return bd


@pytest.mark.parametrize("flags", [(), ("--all",), ("--include-infra", "--scrub")])
def test_export_import_export_gives_the_same_bytes(team, busy, flags):
    first, copy = busy.run("export", *flags), team.project("copy")
    copy.run("import", "-", stdin=first)
    assert copy.run("export", *flags) == first
    assert "lease_expires_at" in first


def test_a_plain_export_leaves_out_memories_wisps_templates_and_infrastructure(busy):
    plain = exported(busy).keys()
    assert len(plain) == 3
    assert exported(busy, "--include-memories").keys() - plain == {"shed"}
    assert exported(busy, "--include-infra").keys() - plain == {"t-mail"}
    assert plain - exported(busy, "--scrub").keys() == {"t-trial"}
    assert len(exported(busy, "--all")) == 8
    assert "shed" not in exported(busy, "--all", "--no-memories")


def test_numbers_and_unknown_keys_come_out_as_they_went_in(bd):
    exact = '{"big":123456789012345678901234567890,"price":1.10,"huge":1e999,"a":"\\u00e9"}'
    record = issue("t-1", metadata="M", odd="M", dependencies=[edge("x-1", weight="M")])
    record["comments"] = [{"id": 7, "text": "Hi", "created_at": JANUARY, "mood": "M"}]
    bd.run("import", "-", stdin=jsonl(record).replace('"M"', exact))
    assert bd.run("export").count(exact) == 4


def test_lines_are_ordered_by_priority_then_newest_then_id(bd):
    later = "2020-01-01T10:00:01Z"
    load(bd, issue("t-b"), issue("t-a"), issue("t-c", created_at=later), issue("t-d", priority=1))
    assert list(exported(bd)) == ["t-d", "t-c", "t-a", "t-b"]


def test_a_file_is_replaced_whole_and_keeps_its_mode(bd):
    skip_on_windows("file modes")
    load(bd, issue("t-1"))
    (target := bd.path / "out.jsonl").touch(0o600)
    assert bd.attempt("export", "-o", target.name) == (0, "", "Exported 1 issue to out.jsonl\n")
    assert target.read_text() == bd.run("export")
    assert target.stat().st_mode & 0o777 == 0o600
    assert "cannot write no/out.jsonl" in bd.fails("export", "-o", "no/out.jsonl")
    assert "log's folder" in bd.fails("export", "-o", ".beads/log/x")
    assert sorted(os.listdir(bd.path)) == [".beads", ".git", "out.jsonl"]


def test_the_automatic_export_follows_every_write(bd):
    for title in ("One", "Two"):
        bd.run("create", title, env=AUTO)
        assert (bd.beads / "issues.jsonl").read_text() == bd.run("export")


def test_the_automatic_export_spares_a_file_with_issues_that_were_never_imported(bd):
    (file := bd.beads / "issues.jsonl").write_text(theirs := jsonl(issue("t-1")))
    assert "1 issue(s) that this clone lacks" in bd.attempt("create", "One", env=AUTO).err
    assert file.read_text() == theirs
    bd.run("import", env=AUTO)
    assert file.read_text().count("\n") == 2


@pytest.mark.parametrize("path", ["../../outside.jsonl", "../.git/hooks/x"])
def test_the_automatic_export_stays_among_the_projects_files(bd, path):
    result = bd.attempt("create", "One", env=AUTO | {"BD_EXPORT_PATH": path})
    assert (result.code, "not among the project's files" in result.err) == (0, True)
    assert not (bd.beads / path).exists()


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_large_store_is_exported_in_the_background_with_its_last_write(bd, monkeypatch):
    bd.run("create", "First", env=AUTO)
    bd.create("Last")
    monkeypatch.setattr(export_refresh, "AT_ONCE_ISSUES", 0)
    monkeypatch.setenv("BD_EXPORT_AUTO", "true")
    monkeypatch.setenv("BD_EXPORT_INTERVAL", "200ms")
    with bd.open() as workspace:
        auto_export(workspace)
    deadline = time.monotonic() + 60
    while "Last" not in (bd.beads / "issues.jsonl").read_text() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert (bd.beads / "issues.jsonl").read_text() == bd.run("export")


@pytest.mark.parametrize("path", [".", "absent/out.jsonl", ".beads/metadata.json"])
def test_an_export_to_a_wrong_place_is_refused(bd, path):
    before = (bd.beads / "metadata.json").read_bytes()
    error = bd.fails("export", "-o", path)
    assert error.startswith("Error: cannot ") and "free space" not in error
    assert (bd.beads / "metadata.json").read_bytes() == before
