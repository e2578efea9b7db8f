"""Sync works wherever plain git does, and leaves the repository as it was."""

import shutil
import subprocess

import pytest

from beadlog.projections import Workspace
from beadlog.sync.git import mailbox, objects
from tests.harness import Clone, as_plain_user, git
from tests.sync.remote_tools import MAIN, git_clone, push_some_source, refs, script, titles

BRANCHES = {"BD_SYNC_REF_PREFIX": "refs/heads/beads"}
HOOKS = ("pre-push", "pre-commit", "reference-transaction", "pre-auto-gc", "post-index-change")


def trade(team, ana, ben):
    """Twice, since the first sync takes another path than later ones."""
    for turn in "12":
        ana.create(f"ana {turn}")
        ben.create(f"ben {turn}")
        for clone in (ana, ben, ana):
            clone.run("sync")
    assert titles(ana) == titles(ben) == ["ana 1", "ana 2", "ben 1", "ben 2"]
    assert ana.json("sync")["sent"] == 0


SETTINGS = {
    "mirror": {"remote.origin.mirror": "true", "remote.origin.fetch": "+refs/*:refs/*"},
    "refspecs": {"remote.origin.push": "refs/heads/*:refs/for/*", "push.default": "nothing"},
    "tags": {"push.followTags": "true", "remote.origin.tagOpt": "--tags"},
    "prune": {"fetch.prune": "true", "fetch.pruneTags": "true", "fetch.output": "compact"},
    "signing": {"commit.gpgSign": "true", "push.gpgSign": "true", "gpg.program": "false"},
    "submodules": {"submodule.recurse": "true", "push.recurseSubmodules": "only"},
    "checks": {"transfer.fsckObjects": "true", "core.autocrlf": "true", "color.ui": "always"},
    "no name": {"user.name": "", "user.email": "", "user.useConfigOnly": "true"},
    "old protocol": {"protocol.version": "0"},
    "insteadOf": {"url.ROOT/.insteadOf": "team:", "remote.origin.url": "team:remote.git"},
    "pushurl": {"remote.origin.pushurl": "file://ROOT/remote.git"},
    "relative": {"remote.origin.url": "../remote.git"},
}


@pytest.mark.parametrize("name", SETTINGS)
def test_the_remotes_configuration_makes_no_difference(team, name):
    ana, ben = team.clone("ana"), team.clone("ben")
    push_some_source(ana)
    ana.git("tag", "-am", "not for the remote", "private")
    git(team.remote, "tag", "theirs", "main")
    for key, value in SETTINGS[name].items():
        ana.git("config", *(text.replace("ROOT", str(team.root)) for text in (key, value)))

    trade(team, ana, ben)

    assert refs(team.remote) == [MAIN, "refs/heads/main", "refs/tags/theirs"]
    assert refs(ana.path, "refs/heads", "refs/tags") == ["refs/heads/main", "refs/tags/private"]


def test_a_fork_to_push_to_gets_everything_once(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    git(team.root, "init", "-q", "--bare", "fork.git")
    ben.git("config", "remote.origin.pushurl", team.root / "fork.git")
    ana.create("upstream")
    ana.run("sync")
    assert [ben.json("sync")["sent"] for _ in range(2)] == [3, 0]
    assert refs(team.root / "fork.git") == [MAIN]
    assert ben.json("sync", "status")["remotes"][0]["unsent"] == 0


@pytest.mark.parametrize("folder", [".git/hooks", "hooks"])
def test_hooks_index_and_fetch_head_are_left_alone(team, folder):
    ana, ben = team.clone("ana"), team.clone("ben")
    push_some_source(ana)
    ana.git("fetch", "-q")
    (ana.path / "main.c").write_text("staged")
    ana.git("add", "main.c")
    (ana.path / "main.c").write_text("unstaged")
    ana.git("config", "core.hooksPath", folder)
    for hook in HOOKS:
        script(ana.path / folder / hook, f"touch {team.root}/ran; exit 1")
        ana.git("config", "--add", "hook.ours.event", hook)
    ana.git("config", "hook.ours.command", f"touch {team.root}/ran; false")
    watched = [ana.path / n for n in ("main.c", ".git/index", ".git/FETCH_HEAD", ".git/config")]
    before = [path.read_bytes() for path in watched]

    trade(team, ana, ben)

    assert [path.read_bytes() for path in watched] == before
    assert not (team.root / "ran").exists()


def test_the_variables_of_a_calling_hook_are_not_followed(team):
    ana, ben, other = team.clone("ana"), team.clone("ben"), team.repository("other")
    ana.env |= {"GIT_DIR": str(other.path / ".git"), "GIT_INDEX_FILE": str(team.root / "index")}
    trade(team, ana, ben)
    assert not refs(other.path) and not (team.root / "index").exists()


def test_sha256_repositories(team, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    trade(team, team.clone("ana"), team.clone("ben"))
    assert len(git(team.remote, "rev-parse", MAIN).strip()) == 64


def test_a_host_that_takes_only_branches(team):
    ana = team.clone("ana")
    script(
        team.remote / "hooks/update",
        'case "$1" in refs/heads/*) ;; *) echo "branches only"; exit 1;; esac',
    )
    ana.create("on a branch")

    complaint = ana.fails("sync")
    assert "branches only" in complaint
    ana.run(*complaint.split("`")[1].split()[1:])
    ana.run("sync")

    fresh = git_clone(team, "fresh")
    fresh.run("sync")
    fresh.create("with no setting")
    fresh.run("sync")
    ana.run("sync")
    assert titles(ana) == ["on a branch", "with no setting"]


@pytest.mark.parametrize("env", [{}, BRANCHES], ids=["refs", "branches"])
@pytest.mark.parametrize(
    "options",
    ["--depth=1", "--depth=1 --no-single-branch", "--filter=blob:none", "--filter=tree:0"],
)
def test_shallow_and_partial_clones_get_everything_and_stay_as_they_are(team, options, env):
    ana = team.clone("ana")
    git(team.remote, "config", "uploadpack.allowFilter", "true")
    push_some_source(ana)
    for title in "abc":
        ana.create(title)
        ana.run("sync", env=env)
    thin = git_clone(team, "thin", *options.split())
    source = thin.git("rev-list", "--objects", "--missing=print", "main")

    thin.run("sync")
    thin.create("d")
    thin.run("sync")
    ana.run("sync")

    assert titles(thin) == titles(ana) == list("abcd")
    assert thin.git("rev-list", "--objects", "--missing=print", "main") == source


def test_a_large_transaction_is_cut_into_files_that_a_host_accepts(team, monkeypatch):
    monkeypatch.setattr(objects, "FILE_BYTES", 100)
    trade(team, team.clone("ana"), team.clone("ben"))
    assert "batch-0002" in git(team.remote, "ls-tree", MAIN)


def test_the_usual_sync_starts_four_git_processes(team, monkeypatch):
    ana, ben = team.clone("ana"), team.clone("ben")
    team.sync()
    for clone in (ana, ben):
        with clone.open() as workspace:
            workspace.bookbag.submit(workspace.tracker.create("new")["id"], output="the work")
    ana.run("sync")
    started, start = [], subprocess.Popen.__init__
    monkeypatch.setattr(
        subprocess.Popen, "__init__", lambda *a, **k: (started.append(a[1]), start(*a, **k))[1]
    )

    report = ben.json("sync")

    # Only git can say whether a reftable holds refs that another clone pushed here.
    expected = 5 if (ben.path / ".git/reftable").exists() else 4
    assert (report["received"], report["sent"], len(started)) == (2, 2, expected)


def test_syncing_often_piles_up_no_files_or_refs_and_lets_git_pack(team, monkeypatch):
    monkeypatch.setattr(mailbox, "_is_housekeeping_due", lambda tip: True)
    ana = team.clone("ana")
    ana.git("config", "maintenance.strategy", "gc")
    ana.git("config", "gc.autoPackLimit", "1")
    ana.git("config", "gc.autoDetach", "false")
    ana.git("config", "fastimport.unpackLimit", "0")
    left = []
    for title in "abcd":
        ana.create(title)
        ana.run("sync")
        kept = [*ana.beads.glob("cache/sync/*"), *ana.beads.glob("log/*/*")]
        left.append((sorted(kept), refs(ana.path), refs(team.remote)))
    assert left[1] == left[-1]
    assert len(list(ana.path.glob(".git/objects/pack/*.pack"))) <= 2


def test_a_missing_git_is_named(team):
    ana = team.clone("ana")
    assert shutil.which("git", path=str(team.root)) is None
    assert "cannot run git" in ana.fails("sync", env={"PATH": str(team.root)})


def test_a_git_that_is_too_old_is_named(refs_in_files, team):
    ana = team.clone("ana")
    old = 'case "$*" in *version) echo "git version 2.9.5 (Apple Git-7)";; *) exit 129;; esac'
    path = {"PATH": str(script(team.root / "old/git", old).parent)}
    assert "needs git 2.29 or later, and this is git 2.9.5" in ana.fails("sync", env=path)


def test_a_repository_that_may_not_be_written_still_syncs(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    ana.git("remote", "set-url", "origin", "../remote.git")
    ana.run("sync")
    for clone in (ben, ana):
        clone.create(f"of {clone.path.name}")
    ben.run("sync")
    subprocess.run(["chmod", "-R", "a-w", ana.path / ".git"], check=True)

    result = as_plain_user(ana, "sync")

    subprocess.run(["chmod", "-R", "u+w", ana.path / ".git"], check=True)
    assert (result.code, result.err) == (0, "")
    ben.run("sync")
    assert titles(ana) == titles(ben) == ["of ana", "of ben"]
    assert ana.attempt("sync")[::2] == (0, "")


def test_an_empty_git_folder_hides_no_workspace(bd):
    (bd.path / "src/.git").mkdir(parents=True)
    issue = bd.create("Found")
    assert [each["id"] for each in bd.json("list", cwd="src")] == [issue]


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_a_workspace_outside_git_fills_an_empty_remote_of_either_hash(team, algorithm):
    git(team.root, "init", "-q", "--bare", f"--object-format={algorithm}", team.remote)
    git(team.root, "config", "--global", "safe.bareRepository", "explicit")
    (team.root / "plain").mkdir()
    plain = Clone(team.root / "plain", "ana")
    Workspace.init(plain.path, prefix="t").close()
    plain.create("Alone")
    assert plain.json("sync", "--remote", team.remote)["sent"] == 2
    plain.run("verify", team.remote)
