"""`bd worktree`, on real git worktrees."""

import pytest

from tests.harness import Clone

COMMIT = ("-c", "user.name=Ana", "-c", "user.email=ana@example.com", "commit", "--allow-empty")


@pytest.fixture
def main(bd):
    bd.git("add", "-A")
    bd.git(*COMMIT, "-m", "Start")
    return bd


def test_a_worktree_shares_the_issues_and_leaves_no_trace(main):
    issue, exclude = main.create("Shared"), main.path / ".git" / "info" / "exclude"
    before = exclude.read_bytes()
    made = main.json("worktree", "create", "trees/[a] fix", "--branch", "fix")
    tree = Clone(made["path"])
    assert tree.ids("list") == [issue]
    assert not main.git("status", "--porcelain")
    assert main.json("worktree", "info")["is_worktree"] is False
    here = tree.json("worktree", "info")
    assert (here["branch"], here["main_repo"]) == ("fix", str(main.path))
    listed = [(w["name"], w["is_main"], w["beads_state"]) for w in tree.json("worktree", "list")]
    assert listed == [(main.path.name, True, "shared"), ("[a] fix", False, "shared")]
    assert "fix" in main.run("worktree", "list")

    main.run("worktree", "remove", "[a] fix")
    assert not tree.path.exists()
    assert exclude.read_bytes() == before
    assert main.json("worktree", "create", "fix")["branch"] == "fix"


def test_removal_loses_no_work_unless_forced_and_never_a_log(main):
    tree = Clone(main.json("worktree", "create", "../side")["path"])
    (tree.path / "draft.txt").write_text("Unsaved")
    assert "untracked" in main.fails("worktree", "remove", "side")
    tree.git("checkout", "--detach")
    tree.git("add", "-A")
    tree.git(*COMMIT, "-m", "Adrift")
    assert "on no branch" in main.fails("worktree", "remove", "side")
    log = tree.path / "part" / ".beads" / "log"
    log.mkdir(parents=True)
    assert "a log of its own" in main.fails("worktree", "remove", "side", "--force")
    log.rmdir()
    main.run("worktree", "remove", "side", "--force")
    assert not tree.path.exists()


def test_bad_names_are_refused(main):
    assert "already exists" in main.fails("worktree", "create", ".beads")
    assert "invalid branch name" in main.fails("worktree", "create", "two words")
    assert "invalid branch name" in main.fails("worktree", "create", "x", "--branch", "-f")
    assert "read-only" in main.fails("--readonly", "worktree", "create", "x")
    assert "is no worktree" in main.fails("worktree", "remove", "x")
    assert "main checkout" in main.fails("worktree", "remove", ".", "--force")
    assert len(main.json("worktree", "list")) == 1
