"""Taking a secret back from a remote."""

import pytest

from beadlog.eventstore.store import Surroundings
from beadlog.sync.git.mailbox import GitMailbox
from beadlog.sync.mailbox import RemoteFailure
from beadlog.sync.purge import purge_remote
from tests.harness import git
from tests.sync.remote_tools import MAIN, git_clone, reachable_bytes, redact, refs, titles

SECRET = "ghp_hunter2"


@pytest.fixture
def leaked(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    with ana.open() as workspace:
        workspace.tracker.comment(workspace.tracker.create("deploy")["id"], SECRET)
    team.sync()
    assert holds_secret(team.remote) and holds_secret(ben.path)
    return ana, ben


def holds_secret(repository):
    return SECRET.encode() in reachable_bytes(repository)


def purge(clone, **options):
    with clone.open(**options) as workspace:
        redact(workspace, SECRET)
        return purge_remote(workspace)


def test_the_text_goes_from_every_ref_and_other_clones_carry_on(team, leaked):
    ana, ben = leaked
    ben.create("made meanwhile")

    assert purge(ana) == ("origin", ["tracker"])
    assert not holds_secret(team.remote) and not holds_secret(ana.path)

    ben.run("dolt", "push")
    assert not holds_secret(team.remote)
    team.sync()
    assert not holds_secret(ben.path)
    assert not any(SECRET.encode() in path.read_bytes() for path in ben.beads.rglob("*.seg"))
    fresh = git_clone(team, "fresh")
    fresh.run("sync")
    assert titles(fresh) == titles(ana) == ["deploy", "made meanwhile"]
    with ana.open() as workspace:
        assert purge_remote(workspace).streams == []


def test_only_other_clones_are_warned_of_the_rewrite(leaked):
    ana, ben = leaked
    warnings = []
    purge(ana, surroundings=Surroundings(warn=warnings.append))
    assert (warnings, ana.attempt("sync").err) == ([], "")
    assert "purged" in ben.attempt("sync").err


def test_a_batch_that_arrives_during_the_purge_is_kept(team, leaked, monkeypatch):
    ana, ben = leaked
    replace = GitMailbox.replace

    def overtaken(*arguments):
        monkeypatch.setattr(GitMailbox, "replace", replace)
        ben.create("just in time")
        ben.run("sync")
        return replace(*arguments)

    monkeypatch.setattr(GitMailbox, "replace", overtaken)
    purge(ana)

    fresh = git_clone(team, "fresh")
    fresh.run("sync")
    assert titles(fresh) == ["deploy", "just in time"]
    assert not holds_secret(team.remote)


def test_spills_branches_and_mirrored_copies_go_too(team, leaked):
    ana, _ = leaked
    for ref in (f"{MAIN}-{'0' * 16}", "refs/beads-remotes/origin/beads/tracker/main"):
        git(team.remote, "update-ref", ref, MAIN)
    git(team.remote, "update-ref", "refs/heads/beads/tracker/main", MAIN)
    ana.git("fetch", "-q")
    purge(ana)
    assert refs(team.remote) == ["refs/heads/beads/tracker/main"]
    assert not holds_secret(team.remote) and not holds_secret(ana.path)


def test_a_host_that_forbids_rewriting_is_named(team, leaked):
    git(team.remote, "update-ref", "refs/heads/beads/tracker/main", MAIN)
    git(team.remote, "config", "receive.denyNonFastForwards", "true")
    with pytest.raises(RemoteFailure, match="refused refs/heads/beads/tracker/main"):
        purge(leaked[0])
