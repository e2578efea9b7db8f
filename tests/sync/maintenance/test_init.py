"""`bd init`: new projects, fresh clones, and moving over from the original bd."""

import errno
import json
import os

import pytest

from beadlog.eventstore.disk import Disk
from tests.harness import Clone, git, skip_on_windows

EXPORT = "".join(
    json.dumps({"id": name, "title": name, "priority": 2, "created_at": "2026-01-01T00:00:00Z"})
    + "\n"
    for name in ("old-a", "old-b", "other-c")
)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def publish(clone):
    clone.git("add", "-A")
    clone.git("commit", "-qm", "beads")
    clone.git("push", "-q", "origin", "HEAD:main")


def fresh_clone(team, name="fresh"):
    git(team.root, "clone", "-q", team.remote, name)
    return Clone(team.root / name)


@pytest.fixture(params=["embeddeddolt/old/manifest", "beads.db"])
def old(request, team):
    """A repository as the original bd leaves it, with no export yet."""
    project = team.repository()
    files = {
        request.param: "bd's data",
        "metadata.json": '{"database": "dolt", "backend": "dolt"}',
        "config.yaml": "# bd's\n",
        ".gitignore": "embeddeddolt/\n*.db\n",
    }
    for name, text in files.items():
        (project.beads / name).parent.mkdir(parents=True, exist_ok=True)
        (project.beads / name).write_text(text)
    return project


def test_init_writes_and_sync_leave_the_users_work_alone(team):
    git(team.root, "init", "-q", "--bare", team.remote)
    project = team.repository()
    project.git("remote", "add", "origin", team.remote)
    (project.path / "code").write_text("first")
    publish(project)
    hook = project.path / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\ntouch .git/hook-ran\n")
    hook.chmod(0o755)
    (project.path / "code").write_text("staged")
    project.git("add", "code")
    (project.path / "code").write_text("unstaged")

    def state():
        questions = ("ls-files --stage", "diff", "for-each-ref refs/heads", "symbolic-ref HEAD")
        return [project.git(*line.split()) for line in questions], contents(hook.parent)

    before = state()
    assert "✓ bd initialized successfully!" in project.run("init")
    project.run("close", project.create("Work"))
    project.run("sync")
    assert state() == before
    assert sorted(os.listdir(project.path)) == [".beads", ".git", "code"]
    project.git("commit", "-qm", "mine")
    assert (project.path / ".git/hook-ran").exists()


@pytest.mark.parametrize(
    ("folder", "prefix"), [("my-app", "my-app"), (".v1.2-", "v1_2"), ("3d", "bd_3d")]
)
def test_the_prefix_comes_from_the_folder(team, folder, prefix):
    assert team.repository(folder).json("init")["prefix"] == prefix


def test_a_second_init_destroys_nothing(bd):
    issue = bd.create("Kept")
    assert "already initialized" in bd.fails("init")
    assert "not offered" in bd.fails("init", "--reinit-local", "--discard-remote")
    bd.run("init", "--init-if-missing")
    bd.run("init", "--force", "--destroy-token", "DESTROY-t", "--skip-hooks", "--non-interactive")
    assert bd.ids("list") == [issue]


def test_init_creates_the_folder_that_beads_dir_names(team):
    project, env = team.repository(), {"BEADS_DIR": str(team.root / "apart/store")}
    project.run("init", "-p", "x", env=env)
    assert project.json("create", "One", env=env)["id"].startswith("x-")
    assert not project.beads.exists()


def test_stealth_leaves_no_trace_for_git(team):
    skip_on_windows("git")
    project = team.repository()
    assert project.run("init", "--stealth", "--contributor", "-q") == ""
    assert project.git("status", "--porcelain") == ""
    assert project.git("config", "beads.role") == "contributor\n"
    assert "bd sync" not in project.run("prime")


def test_init_writes_instructions_only_when_asked(team):
    project = team.repository()
    assert "cannot read" in project.fails("init", "--agents-template", "absent.md")
    assert not project.beads.exists()
    project.run("init", "--agents-file", "BOTS.md")
    assert "BEGIN BEADS INTEGRATION" in (project.path / "BOTS.md").read_text()


def test_a_fresh_clone_works_with_or_without_init(team):
    ana = team.clone("ana")
    issue = ana.create("Shared")
    ana.run("sync")
    publish(ana)
    with_init, without = fresh_clone(team, "one"), fresh_clone(team, "two")
    assert with_init.json("init")["prefix"] == "t"
    assert with_init.ids("list") == [issue]
    assert "bd sync" in without.attempt("list").err
    own = without.create("Before any sync")
    without.run("sync")
    assert sorted(without.ids("list")) == sorted([issue, own])
    assert with_init.git("status", "--porcelain") == without.git("status", "--porcelain") == ""


def test_init_fetches_from_a_named_remote_and_keeps_it(team):
    ana = team.clone("ana")
    issue = ana.create("Shared")
    ana.run("sync")
    project = team.repository()
    project.run("init", "--remote", team.remote)
    assert project.ids("list") == [issue]
    assert project.json("config", "get", "sync.remote")["value"] == str(team.remote)


def test_an_unreachable_remote_only_warns(team):
    project = team.repository()
    project.git("remote", "add", "origin", team.root / "gone.git")
    result = project.attempt("init")
    assert (result.code, result.err.startswith("Warning: nothing was fetched")) == (0, True)


def test_moving_over_imports_the_export_and_leaves_bds_files_intact(old):
    (old.beads / "issues.jsonl").write_text(EXPORT)
    before = contents(old.beads)
    assert "bd init" in old.fails("list")
    assert old.json("init")["prefix"] == "old"
    assert sorted(old.ids("list")) == ["old-a", "old-b", "other-c"]
    assert before.items() <= contents(old.beads).items()
    old.git("add", "-A")
    assert not {"log", "cache"} & set(old.git("ls-files").replace("/", " ").split())


def test_without_an_export_every_command_says_how_to_make_one(old):
    before = contents(old.beads)
    for line in ("init", "ready", "create x", "sync", "bootstrap", "config set a b"):
        assert "bd export" in old.fails(*line.split())
    assert "bd export" in old.run("prime")
    assert old.attempt("hooks", "run", "pre-commit").code == 0
    assert old.json("migrate", "--inspect")["registered_migrations"]
    assert contents(old.beads) == before
    assert "may hold work" in old.attempt("init", "--reinit-local").err
    assert old.json("list") == []


def test_a_broken_export_changes_nothing(old):
    (old.beads / "issues.jsonl").write_text(EXPORT + "<<<<<<< HEAD\n")
    before = contents(old.beads)
    assert "issues.jsonl:4" in old.fails("init")
    assert contents(old.beads) == before


def test_a_move_that_is_cut_short_can_be_repeated(old, monkeypatch):
    (old.beads / "issues.jsonl").write_text(EXPORT)
    write = Disk.write

    def write_until_full(disk, path, offset, data):
        if path.endswith(".seg") and b"old-a" in data:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(disk, path, offset, data)

    with monkeypatch.context() as patch:
        patch.setattr(Disk, "write", write_until_full)
        assert "No space" in old.fails("init")
    assert "bd init" in old.fails("list")
    assert old.json("init")["issue_count"] == 3


def test_an_export_older_than_the_database_is_pointed_out(old):
    (old.beads / "issues.jsonl").write_text(EXPORT)
    os.utime(old.beads / "issues.jsonl", (0, 0))
    assert "may hold work that no export has" in old.attempt("init").err


def test_clones_of_a_project_that_moved_over_need_no_move(team, old):
    git(team.root, "init", "-q", "--bare", team.remote)
    old.git("remote", "add", "origin", team.remote)
    (old.beads / "issues.jsonl").write_text(EXPORT)
    old.run("init")
    old.run("close", "old-a")
    old.run("sync")
    publish(old)
    fresh = fresh_clone(team)
    fresh.run("sync")
    assert sorted(fresh.ids("list")) == ["old-b", "other-c"]
