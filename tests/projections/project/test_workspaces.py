"""Which store a command finds, and that nothing git does to a work tree harms it."""

import json
import os
import shutil
import subprocess

import pytest

from tests.harness import BD, Clone, git, skip_on_windows

LOCAL_SUBMODULES = ("-c", "protocol.file.allow=always")


def commit(clone):
    clone.git("add", "-A")
    clone.git("commit", "-qm", "work", "--allow-empty")


def files_under(folder, skipped="\0"):
    paths = (path for path in folder.rglob("*") if skipped not in path.parts)
    return {path: path.read_bytes() if path.is_file() else None for path in paths}


def listed(clone, **options):
    return [issue["id"] for issue in clone.json("list", **options)]


def worktree(of, path, *options):
    git(of, "worktree", "add", "-q", "--detach", path, *options)
    return Clone(path)


def beside(origin, root):
    git(root, "clone", "-q", origin, "main")
    return Clone(root / "main"), worktree(root / "main", root / "side")


def inside(origin, root):
    git(root, "clone", "-q", origin, "main")
    return Clone(root / "main"), worktree(root / "main", root / "main/.trees/side")


def bare(origin, root, name="hub.git"):
    git(root, "clone", "-q", "--bare", origin, name)
    return worktree(root / name, root / "one"), worktree(root / name, root / "two")


def bare_with_a_pointer(origin, root):
    git(root, "clone", "-q", "--bare", origin, "hub/.bare")
    (root / "hub/.git").write_text("gitdir: ./.bare\n")
    return worktree(root / "hub", root / "hub/one"), worktree(root / "hub", root / "hub/two")


def separate_git_dir(origin, root):
    git(root, "clone", "-q", "--separate-git-dir", root / "apart", origin, "main")
    return Clone(root / "main"), worktree(root / "main", root / "side")


def superproject(origin, root):
    git(root, "init", "-q", "super")
    git(root / "super", *LOCAL_SUBMODULES, "submodule", "add", "-q", origin, "part")
    commit(Clone(root / "super"))
    return root / "super"


def submodule(origin, root):
    part = superproject(origin, root) / "part"
    return Clone(part), worktree(part, root / "side")


LAYOUTS = [beside, inside, bare, bare_with_a_pointer, separate_git_dir, submodule]


@pytest.fixture
def origin(bd):
    (bd.beads / "config.yaml").write_text("actor: configured\n")
    commit(bd)
    return bd.path


@pytest.mark.parametrize("layout", LAYOUTS)
def test_worktrees_share_one_store_that_outlives_them(team, origin, layout):
    first, second = layout(origin, team.root)
    before = files_under(team.root)
    assert first.json("list") == second.json("ready") == []
    assert files_under(team.root) == before

    early, late = second.create("From the worktree"), first.create("From the other")
    assert sorted(first.ids("list")) == sorted(second.ids("list")) == sorted([early, late])
    assert early.startswith("t-")
    assert second.show(early)["created_by"] == "configured"
    assert sorted(listed(second, env={"BEADS_DIR": str(second.beads)})) == sorted([early, late])
    assert second.git("status", "--porcelain") == ""

    first.git("worktree", "remove", second.path)
    assert sorted(first.ids("list")) == sorted([early, late])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_init_in_one_worktree_serves_the_others(team, layout):
    commit(empty := team.repository("empty"))
    first, second = layout(empty.path, team.root)
    second.run("init", "--prefix", "w")
    issue = second.create("Kept")
    first.git("worktree", "remove", "--force", second.path)
    assert first.ids("list") == [issue]
    assert "already initialized" in first.fails("init")


def test_a_submodule_keeps_its_issues_in_every_worktree_of_its_superproject(team, origin):
    top = superproject(origin, team.root)
    side = worktree(top, team.root / "side")
    side.git(*LOCAL_SUBMODULES, "submodule", "update", "-q", "--init")
    issue = Clone(side.path / "part").create("In the submodule")
    git(top, "worktree", "remove", "--force", side.path)
    git(top, "submodule", "deinit", "-q", "-f", "part")
    git(top, *LOCAL_SUBMODULES, "submodule", "update", "-q", "--init")
    assert Clone(top / "part").ids("list") == [issue]


def test_a_store_is_still_shared_after_gits_folder_moves_out(team, bd):
    commit(bd)
    bd.git("init", "-q", "--separate-git-dir", team.root / "apart")
    issue = bd.create("Here")
    assert worktree(bd.path, team.root / "side").ids("list") == [issue]


def test_the_walk_stops_at_the_repository_root(team, bd):
    issue = bd.create("Outer")
    (bd.path / "deep/er").mkdir(parents=True)
    assert listed(bd, cwd="deep/er") == listed(bd, cwd=".beads/log") == [issue]
    git(bd.path, "init", "-q", "deep")
    assert "no beads database found" in bd.fails("list", cwd="deep/er")


def test_a_flag_or_the_environment_names_the_workspace(team, bd):
    issue, other = bd.create("There"), team.project("other")
    assert (
        other.ids("-C", bd.path, "list") == other.ids("--db", bd.beads / "log", "list") == [issue]
    )
    assert listed(other, env={"BEADS_DIR": str(bd.beads)}) == [issue]
    assert listed(other, env={"BEADS_DB": str(bd.beads / "beads.db")}) == [issue]
    for wrong in (bd.path, bd.path / "absent"):
        assert "no beads database" in other.fails("list", env={"BEADS_DIR": str(wrong)})
    other.run("config", "set", "db", "../project/.beads")
    assert other.ids("list") == [issue]


def test_a_redirect_is_followed_and_a_bad_one_only_warns(team, bd):
    issue, other = bd.create("There"), team.project("other")
    (other.beads / "redirect").write_text("# shared\r\n\r\n../project/.beads\r\n", "utf-16")
    assert other.ids("list") == [issue]
    assert other.json("where")["redirected_from"] == str(other.beads)
    (other.beads / "redirect").write_text("../nowhere")
    result = other.attempt("list", "--json")
    assert (json.loads(result.out), result.err.count("ignoring")) == ([], 1)


def test_the_users_defaults_are_not_a_workspace(home):
    (home / ".beads").mkdir()
    (home / ".beads/config.yaml").write_text("actor: me\n")
    assert "no beads database found" in Clone(home).fails("create", "Stray")


@pytest.mark.parametrize("is_committed", [True, False])
@pytest.mark.parametrize("line", ["clean -fdx", "clean -fdX", "stash --all", "reset --hard"])
def test_gits_housekeeping_spares_the_events(team, line, is_committed):
    commit(project := team.repository())
    project.run("init", "--prefix", "t")
    if is_committed:
        commit(project)
    before = project.create("Before")
    if line.startswith("reset"):
        project.git("add", "-A")
    project.git(*line.split())
    after = project.create("After")
    if line.startswith("stash"):
        project.git("stash", "pop")
    project.run("close", env={"BD_LAST_TOUCHED_FALLBACK": "1"})
    assert (project.ids("list"), project.show(after)["status"]) == ([before], "closed")
    project.git("add", "-A")
    tracked = {os.path.basename(path) for path in project.git("ls-files").split()}
    assert tracked <= {".gitignore", "config.yaml", "metadata.json"}


def test_a_doubly_forced_clean_takes_the_log_and_a_sync_restores_it(team):
    ana = team.clone("ana")
    commit(ana)
    issue = ana.create("Synced")
    ana.run("sync")
    ana.git("clean", "-ffdx")
    assert ana.ids("list") == []
    ana.run("sync")
    assert ana.ids("list") == [issue]


def test_readonly_changes_nothing_outside_the_cache(bd):
    issue = bd.create("One")
    bd.create("Two")
    shutil.rmtree(bd.beads / "cache")
    before = files_under(bd.path, "cache")
    for line in ("list", f"show {issue}", "ready", "prime", "doctor"):
        assert bd.run("--readonly", *line.split())
    assert files_under(bd.path, "cache") == before


def on_read_only_storage(folder, *command):
    """Root ignores permission bits, so the folder is mounted read-only for this one process."""
    mount = 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && cd "$0" && exec "$@"'
    ways = [
        ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder],
        ["setpriv", "--bounding-set=-all", "--inh-caps=-all"],
        ["env"],
    ]
    for way in (way for way in ways if shutil.which(way[0])):
        probe = [*way, "sh", "-c", "touch .beads/probe && rm .beads/probe || echo refused"]
        if subprocess.run(probe, cwd=folder, capture_output=True).stdout == b"refused\n":
            return subprocess.run([*way, *command], cwd=folder, capture_output=True, text=True)
    return pytest.skip("this machine can neither mount read-only nor drop privileges")


@pytest.mark.parametrize("has_cache", [True, False])
def test_a_read_only_project_answers_and_refuses_writes_clearly(bd, has_cache):
    skip_on_windows("modes of files")
    with bd.open() as workspace:
        issues = [workspace.tracker.create(f"Issue {n}")["id"] for n in range(40)]
    if not has_cache:
        shutil.rmtree(bd.beads / "cache")
    subprocess.run(["chmod", "-R", "a-w", bd.path], check=True)
    try:
        for line, count in (("list", 40), ("ready", 40), (f"show {issues[0]}", 1)):
            done = on_read_only_storage(bd.path, BD, "--json", *line.split())
            assert (len(json.loads(done.stdout)), done.stderr) == (count, "")
        done = on_read_only_storage(bd.path, BD, "create", "More")
    finally:
        subprocess.run(["chmod", "-R", "u+w", bd.path], check=True)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: cannot ")
    assert len(bd.json("list")) == 40
