"""A sync or a bundle that is too large for memory, with the limits turned down to make it so."""

import os
import tracemalloc
from contextlib import contextmanager

import pytest
from msgspec.structs import replace

from beadlog.eventstore import folding, progress, shelf, spool, tables
from beadlog.eventstore.bulk import Job
from beadlog.eventstore.event import seal
from beadlog.eventstore.store import Surroundings
from beadlog.sync import batch
from beadlog.sync.bundle import apply_bundle, create_bundle, write_bundle
from beadlog.sync.exchange import sync
from beadlog.sync.git import objects
from beadlog.sync.maintenance.verify import check_source
from beadlog.sync.news import news_of
from tests.eventstore.processes import Gate, exit_code, fork, kill
from tests.jsonl_lines import issue, load
from tests.sync.remote_tools import MAIN, commit_file, encode_batches, hashes, redact, titles

COUNT = 40


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setattr(folding, "CHUNK_EVENTS", 8)
    monkeypatch.setattr(tables, "WIDE_ROWS_IN_MEMORY", 8)
    monkeypatch.setattr(tables, "INDEX_ROWS_IN_MEMORY", (16, 32))
    monkeypatch.setattr(spool, "_BLOCK_BYTES", 3000)
    monkeypatch.setattr(batch, "PIECE_BYTES", 1000)
    monkeypatch.setattr(objects, "FILE_BYTES", 7001)
    monkeypatch.setattr(progress, "STEP", 4)


@pytest.fixture
def ana(team):
    """She has imported, which is one transaction."""
    clone = team.clone("ana")
    load(clone, *(issue(f"t-{number}") for number in range(COUNT)))
    return clone


def events_of(clone):
    with clone.open() as workspace:
        return list(workspace.tracker_store.events("tracker"))


def sync_and_stop_late(clone, gate):
    take = Job.take

    def take_and_stop(job, stream, events):
        take(job, stream, events)
        if COUNT - 16 < len(job.spools[stream]) <= COUNT - 8:
            gate.stop_here()

    Job.take = take_and_stop
    clone.run("sync")


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_write_beside_a_first_sync_stays_and_a_kill_leaves_nothing_else(team, ana, is_killed):
    ana.run("sync")
    ben = team.clone("ben")
    with Gate() as gate:
        pid = fork(sync_and_stop_late, ben, gate)
        gate.await_arrivals()
        ben.create("beside")
        assert titles(ben) == ["beside"]
        if is_killed:
            kill(pid)
            assert titles(ben) == ["beside"]
            assert not any(b"About" in f.read_bytes() for f in ben.beads.glob("log/*/*.seg"))
            ben.run("sync")
    assert is_killed or exit_code(pid) == 0

    assert ana.json("sync")["received"] == 2
    assert len(titles(ben)) == COUNT + 1
    assert ben.json("verify")["ok"]


@pytest.mark.parametrize("way", ["git", "bundle"])
def test_a_bad_event_at_the_very_end_keeps_out_all_that_came_with_it(team, ana, way):
    events = events_of(ana)
    last, ben = events[-1], team.clone("ben")
    header = replace(last.header, previous=last.hash, basis=(last.hash,), order=0)
    events.append(seal(header, last.parts.body, last.parts.text))
    if way == "git":
        commit = commit_file(team.remote, *encode_batches("tracker", events))
        ana.git("--git-dir", team.remote, "update-ref", MAIN, commit)
    else:
        write_bundle(str(team.root / "bad"), {"tracker": events}, Surroundings())

    command = ["sync", "--no-push"] if way == "git" else ["bundle", "apply", team.root / "bad"]
    assert "does not follow its basis" in ben.fails(*command)
    assert titles(ben) == [] and len(events_of(ben)) == 1
    assert ben.json("verify")["ok"]


def test_what_a_large_sync_brings_is_told_and_redacted_as_in_a_small_one(team):
    ana, ben = team.clone("ana"), team.clone("ben")
    contested = ana.create("contested")
    team.sync()
    for clone in (ana, ben):
        clone.run("update", contested, "--claim", "--title", clone.path.name)
        clone.create(f"of {clone.path.name}", "--id", "t-same")
    ana.create("hunter2")
    load(ana, *(issue(f"t-{number}") for number in range(COUNT)))
    with ana.open() as workspace:
        redact(workspace, "hunter2")
    ana.run("sync")

    result = ben.attempt("sync")

    for news in ("ben lost the claim", "two issues had the id t-same", "(title)"):
        assert news in result.out
    assert (result.code, result.err) == (0, "")
    assert "[redacted]" in titles(ben) and ben.json("verify")["ok"]


def test_a_clone_that_lost_its_own_events_gets_them_back_into_its_own_log(team, ana):
    ana.run("sync")
    ben = team.clone("ben")
    ben.run("sync")
    for path in ana.beads.glob("log/tracker/*"):
        path.unlink()

    ana.run("sync")
    ana.create("next")

    with ana.open() as workspace:
        own, received = workspace.tracker_store.durable_head("tracker")
    assert (own.count, received.count) == (COUNT + 2, 1)
    assert "forks" not in ana.run("verify")


def test_no_step_holds_the_history_in_memory_and_each_shows_progress(team, monkeypatch):
    size, shown = 100_000, set()
    monkeypatch.setattr(shelf, "_HELD_BYTES", size)
    monkeypatch.setattr(folding, "CHUNK_EVENTS", 2)
    monkeypatch.setattr(tables, "WIDE_ROWS_IN_MEMORY", 2)
    for limit in ("_MOST_FETCHED_ROWS", "_FIRST_PAGE_ROWS", "_LARGEST_PAGE_ROWS"):
        monkeypatch.setattr(tables, limit, 2)
    monkeypatch.setattr(objects, "FILE_BYTES", size)
    monkeypatch.setattr("beadlog.eventstore.digests._DIGESTED_ROWS", 2)
    ana, ben, cho = map(team.clone, ("ana", "ben", "cho"))
    with ana.open(surroundings=Surroundings(segment_bytes=size)) as workspace:
        create = workspace.tracker.create
        text = os.urandom(size // 2).hex()
        workspace.tracker.batch(lambda: [create("a", description=text) for _ in range(COUNT)])

    @contextmanager
    def show(name, total):
        yield lambda steps: shown.add(name)

    steps = [
        (ana, lambda workspace: create_bundle(workspace, team.root / "all")),
        (ana, sync),
        (ben, lambda workspace: news_of(workspace, sync(workspace, push=False))),
        (cho, lambda workspace: apply_bundle(workspace, team.root / "all")),
        (cho, lambda workspace: check_source(str(team.root / "all"), ["tracker"], workspace)),
    ]
    for clone, step in steps:
        with clone.open(surroundings=Surroundings(progress=show, segment_bytes=size)) as workspace:
            tracemalloc.start()
            try:
                step(workspace)
                assert tracemalloc.get_traced_memory()[1] < COUNT * size * 0.6
            finally:
                tracemalloc.stop()
            assert len(hashes(workspace)) > COUNT
    assert shown >= {"Reading", "Sorting", "Packing", "Transferring", "Merging", "Comparing"}
