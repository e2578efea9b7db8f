"""A sync cut at each step outside the logs: its calls of git, and its bookmarks."""

import os

import pytest

from beadlog.sync import stream_exchange
from beadlog.sync.exchange import sync
from beadlog.sync.git.process import Git
from tests.eventstore.faults import Died
from tests.sync.remote_tools import titles

STEPS = ["fetch", "cat-file", "tracker", "bookbag", "fast-import", "push", "tracker"]
"""A stream's name stands for saving its bookmark."""


@pytest.fixture
def pair(refs_in_files, team):
    """They have synced before, and each has one issue that the other lacks."""
    ana, ben = team.clone("ana"), team.clone("ben")
    ana.run("sync")
    ana.create("a")
    ben.create("b")
    ben.run("sync")
    return ana, ben


def finish(ana, ben):
    ana.run("sync")
    assert ben.json("sync")["received"] == 1
    assert titles(ana) == titles(ben) == ["a", "b"]
    assert ana.json("sync", "status")["remotes"][0]["unsent"] == 0


@pytest.mark.parametrize("cut", range(len(STEPS) + 1))
def test_the_next_sync_finishes_one_that_died_at_any_step(pair, cut):
    steps, start, save = [], Git.start, stream_exchange.save_bookmark

    def step(name):
        if len(steps) == cut:
            raise Died
        steps.append(name)

    def start_git(git, arguments, *rest):
        step(next((word for word in arguments if word in STEPS), arguments))
        return start(git, arguments, *rest)

    def save_bookmark(workspace, key, stream, bookmark):
        step(stream)
        save(workspace, key, stream, bookmark)

    with pytest.MonkeyPatch.context() as patch, pair[0].open() as workspace:
        patch.setattr(Git, "start", start_git)
        patch.setattr(stream_exchange, "save_bookmark", save_bookmark)
        with pytest.raises(Died):
            sync(workspace)
            step("the end")
    assert steps == STEPS[:cut]
    finish(*pair)


@pytest.mark.parametrize("folder", [".git/objects", ".git/refs", ".beads/cache/sync"])
@pytest.mark.parametrize("is_name_kept", [True, False])
def test_a_power_cut_may_take_what_a_sync_did_not_fsync(pair, folder, is_name_kept):
    ana, ben = pair

    def files():
        paths = (ana.path / folder).rglob("*")
        return {(path, path.read_bytes()) for path in paths if path.is_file()}

    before = files()
    ana.run("sync")
    written = files() - before
    assert written
    for path, _ in written:
        os.remove(path)
        if is_name_kept:
            path.touch()
    finish(ana, ben)
    ana.git("fetch", "-q")
