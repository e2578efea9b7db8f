"""Damaged logs in real clones, mended from a remote, from a bundle, or from what is left."""

import shutil
from pathlib import Path

import pytest

from beadlog.eventstore.errors import Failure
from beadlog.sync.maintenance.repair import check_logs, repair_logs
from tests.eventstore.ledger import files, flip


def damage(clone, text, stream="tracker"):
    """Change one byte of the event that holds this text, and drop the cache that would hide it."""
    segments = (clone.beads / "log" / stream).glob("*.seg")
    (path,) = (path for path in segments if text.encode() in path.read_bytes())
    flip(path, path.read_bytes().index(text.encode()))
    shutil.rmtree(clone.beads / "cache")
    return path


def check(clone):
    with clone.open() as workspace:
        return check_logs(workspace)


def repair(clone, source=None):
    with clone.open() as workspace:
        repairs = repair_logs(workspace, source and str(source))
    assert check(clone) == []
    return repairs


def titles(clone):
    return sorted(issue["title"] for issue in clone.json("list"))


def digest(clone):
    return clone.json("verify")["state_digest"]


@pytest.fixture
def pair(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    for clone, title in ((ana, "first"), (ben, "second"), (ana, "third")):
        clone.create(title)
    team.sync()
    return ana, ben


def test_sound_logs_are_left_alone(pair):
    ana, _ = pair
    before = files(ana.beads / "log")
    assert repair(ana) == []
    assert files(ana.beads / "log") == before


@pytest.mark.parametrize("title", ["first", "second"])
def test_the_remote_restores_a_damaged_segment_and_unsynced_work_stays(team, pair, title):
    ana, ben = pair
    ana.create("unsynced")
    path = damage(ana, title)
    damaged = path.read_bytes()
    assert str(path) in ana.fails("list")
    assert [fault.file for fault in check(ana)] == [str(path)]

    (done,) = repair(ana)
    assert (done.is_complete, done.restored) == (True, 1)
    assert [Path(kept).read_bytes() for kept in done.kept] == [damaged]
    team.sync()
    assert titles(ana) == titles(ben) == ["first", "second", "third", "unsynced"]
    assert digest(ana) == digest(ben)


def test_a_bundle_restores_missing_segments_and_the_clone_still_numbers_its_children(bd, tmp_path):
    epic = bd.create("epic")
    bd.run("bundle", "create", tmp_path / "bundle")
    before = digest(bd)
    (bd.beads / "log/tracker/own-000001.seg").unlink()
    (done,) = repair(bd, tmp_path / "bundle")
    assert done.lines()[-1] == "tracker: nothing is missing"
    assert digest(bd) == before
    assert bd.create("child", "--parent", epic) == f"{epic}.1"


def test_a_source_that_cannot_be_read_changes_nothing(bd, tmp_path):
    bd.create("first")
    damage(bd, "first")
    (tmp_path / "bundle").write_text("not a bundle")
    before = files(bd.beads / "log")
    with pytest.raises(Failure, match="bundle"):
        repair(bd, tmp_path / "bundle")
    assert files(bd.beads / "log") == before


def test_with_the_remote_out_of_reach_it_salvages_and_the_next_sync_heals(team, pair):
    ana, ben = pair
    damage(ana, "first")
    away = team.remote.rename(team.root / "away")
    (done,) = repair(ana)
    assert done.lost_count == 1
    assert "could not restore from the remote" in "\n".join(done.lines())
    assert titles(ana) == ["second", "third"]
    assert done.missing[0] in ana.attempt("verify", "--json").out

    ana.create("fourth")
    away.rename(team.remote)
    team.sync()
    assert titles(ana) == titles(ben) == ["first", "fourth", "second", "third"]
    assert digest(ana) == digest(ben)


def test_an_event_lost_for_good_does_not_keep_later_work_from_syncing(team, pair, tmp_path):
    ana, ben = pair
    doomed = ana.create("doomed")
    ana.run("bundle", "create", tmp_path / "bundle")
    ana.run("update", doomed, "-p", "0")
    ana.run("dep", "add", ana.create("later"), doomed)
    damage(ana, "doomed")
    (done,) = repair(ana)
    assert not done.is_complete

    team.sync()
    assert titles(ana) == titles(ben) == ["first", "later", "second", "third"]
    for clone in pair:
        verdict = clone.attempt("verify", "--json")
        assert verdict.code == 1 and done.missing[0] in verdict.out
        clone.run("log")
    assert repair(ben) == []

    (done,) = repair(ben, tmp_path / "bundle")
    assert done.is_complete
    team.sync()
    assert ana.show(doomed)["priority"] == 0
    assert digest(ana) == digest(ben)


def test_restoring_does_not_bring_back_redacted_text(team, pair):
    ana, _ = pair
    ana.create("hunter2")
    team.sync()
    with ana.open() as workspace:
        (secret,) = (
            e for e in workspace.tracker_store.events("tracker") if b"hunter2" in e.parts.text
        )
    ana.run("redact", secret.hash.hex(), "--reason", "a password")
    path = ana.beads / "log/tracker/own-000001.seg"
    flip(path, path.read_bytes().index(secret.parts.header))
    (done,) = repair(ana)
    assert done.is_complete
    assert not any(b"hunter2" in data for data in files(ana.beads / "log").values())


def test_a_damaged_bookbag_does_not_stop_the_tracker(team, pair):
    ana, ben = pair
    ana.run("bookbag", "submit", "t-1", "--output", "the artifact")
    team.sync()
    damage(ana, "the artifact", "bookbag")
    ana.fails("bookbag", "show", "t-1")
    ana.create("fourth")
    for command in ("ready", "status", "prime"):
        ana.run(command)
    assert "damaged" in ana.fails("sync")
    ben.run("sync")
    assert "fourth" in titles(ben)
    assert [(done.stream, done.is_complete) for done in repair(ana)] == [("bookbag", True)]
    assert "the artifact" in ana.run("bookbag", "show", "t-1", "--json")


def test_a_damaged_tracker_does_not_stop_the_bookbag(team, pair):
    ana, ben = pair
    damage(ana, "first")
    ana.run("bookbag", "submit", "t-1", "--output", "the artifact")
    ana.run("bookbag", "verdict", "t-1", "--judge", "cto", "--verdict", "PASS")
    assert "the artifact" in ana.run("bookbag", "show", "t-1", "--json")
    assert "damaged" in ana.fails("sync")
    ben.run("sync")
    assert "the artifact" in ben.run("bookbag", "show", "t-1", "--json")


def test_the_local_stream_is_salvaged_too(bd):
    wisps = [bd.create(title, "--ephemeral") for title in ("one wisp", "another")]
    damage(bd, "one wisp", "local")
    (done,) = repair(bd)
    assert (done.stream, done.lost_count) == ("local", 1)
    assert bd.show(wisps[1])["title"] == "another"
    bd.create("a third", "--ephemeral")
    assert bd.json("verify")["ok"]
