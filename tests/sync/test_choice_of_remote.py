"""Where a sync goes, and what it says, after the settings have changed under it."""

import pytest

from tests.harness import git
from tests.sync.remote_tools import MAIN, refs


@pytest.fixture
def ana(team):
    git(team.root, "init", "-q", "--bare", "private.git")
    clone = team.clone("ana")
    clone.git("add", ".beads")
    clone.git("commit", "-qm", "start")
    clone.create("not for the public")
    return clone


@pytest.mark.parametrize(
    ("choosing", "accident"),
    [("dolt remote add origin", "clean -fdx"), ("config set sync.remote", "reset --hard")],
)
def test_a_setting_that_git_undid_does_not_send_the_issues_to_origin(team, ana, choosing, accident):
    ana.run(*choosing.split(), team.root / "private.git")
    ana.run("sync")
    ana.git(*accident.split())
    assert "private.git, and that setting is gone" in ana.fails("sync")
    assert refs(team.remote) == []
    ana.run("config", "set", "sync.remote", "origin")
    ana.run("sync")
    ana.git("reset", "--hard")
    ana.run("sync")
    assert refs(team.remote) == [MAIN]


def test_a_remote_that_was_removed_or_named_for_one_call_is_not_missed(team, ana):
    ana.run("dolt", "remote", "add", "origin", "../private.git")
    ana.run("sync")
    ana.run("dolt", "remote", "remove", "origin")
    ana.run("sync", "--remote", "../private.git")
    ana.run("sync", env={"BD_SYNC_REMOTE": "../private.git"})
    assert ana.json("sync")["sent"] == 2


def test_status_knows_that_a_new_url_has_been_sent_nothing(team, ana):
    def unsent():
        return ana.json("sync", "status")["remotes"][0]["unsent"]

    ana.run("sync")
    assert unsent() == 0
    ana.git("remote", "set-url", "origin", team.root / "private.git")
    assert unsent() == ana.json("sync")["sent"] == 2
    assert unsent() == 0


def test_a_push_that_the_settings_forbid_says_so(team, ana):
    assert "no-push is set" in ana.attempt("dolt", "push", env={"BD_NO_PUSH": "true"}).err
    assert refs(team.remote) == []
