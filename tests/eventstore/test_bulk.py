import shutil
import threading
from unittest import mock

import pytest

from beadlog.eventstore import folding, follower, tables
from beadlog.eventstore.bulk import Job
from beadlog.eventstore.checkpoint import Checkpoint
from beadlog.eventstore.errors import Failure, Refusal
from beadlog.eventstore.scratch import scratch_view
from beadlog.eventstore.spool import Spool
from tests.eventstore.ledger import (
    LOCAL,
    MAIN,
    Ledger,
    accounts,
    amounts,
    entry,
    events,
    open_ledger,
    post,
    problems,
    redact,
    send,
)


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setattr(folding, "CHUNK_EVENTS", 8)
    monkeypatch.setattr(tables, "WIDE_ROWS_IN_MEMORY", 8)
    monkeypatch.setattr(tables, "INDEX_ROWS_IN_MEMORY", (16, 32))


def post_in_bulk(store, numbers, midway=lambda transaction: None, **details):
    def decide(transaction):
        for start in range(0, len(numbers), 10):
            transaction.emit(entry(n, **details) for n in numbers[start : start + 10])
            if not start:
                midway(transaction)

    store.transact_bulk("ana", decide)


def send_in_bulk(source, target, midway=lambda: None):
    take = Job.take

    def take_and_pause(job, stream, chunk):
        take(job, stream, chunk)
        if job.view is target.follower.view:
            midway()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Job, "take", take_and_pause)
        return len(send(source, target))


@pytest.mark.parametrize("is_cached", [False, True])
def test_a_bulk_write_is_one_transaction_that_others_need_not_fold(tmp_path, is_cached):
    store, told = open_ledger(tmp_path, is_cached=is_cached, segment_bytes=2000), []
    store.after_write = told.append
    post_in_bulk(store, range(100))

    other = open_ledger(tmp_path, is_cached=is_cached)
    assert amounts(other) == amounts(store) == list(range(100))
    assert other.follower.events_folded == (0 if is_cached else 100)
    assert [e.header.ends_transaction for e in events(store)] == [False] * 99 + [True]
    assert [e.hash for e in told[0][MAIN]] == [e.hash for e in events(store)]
    assert problems(other) == []


def test_a_bulk_write_holds_little_in_memory(tmp_path):
    store, held = open_ledger(tmp_path, is_cached=True), []

    def decide(transaction):
        for start in range(0, 300, 10):
            transaction.emit(entry(n) for n in range(start, start + 10))
            held.append(transaction.view.tables.changed_rows() + len(transaction.view.in_memory))

    store.transact_bulk("ana", decide)
    assert max(held) < 50


def test_others_write_and_read_during_a_bulk_write_and_all_of_it_merges(tmp_path):
    store, other = (open_ledger(tmp_path, is_cached=True, lock_timeout_s=1) for _ in range(2))
    post(store, 500, account="shared")

    def midway(transaction):
        post(other, 501, account="shared")
        post(other, 502, stream=LOCAL)
        assert amounts(other) == [500, 501, 502]

    post_in_bulk(store, range(40), midway, account="shared")
    post(other, 503, account="shared")

    assert amounts(store) == amounts(other) == [*range(40), 500, 501, 502, 503]
    assert accounts(store) == accounts(open_ledger(tmp_path))
    assert problems(store) == []
    clone = open_ledger(tmp_path / "clone")
    send(store, clone)
    assert accounts(clone)[b"mainshared"] == accounts(store)[b"mainshared"]


def test_a_long_tail_is_folded_without_waiting_for_a_bulk_write(tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "LONG_TAIL_EVENTS", 10)
    monkeypatch.setattr(follower, "_PATIENCE_S_PER_EVENT", 1)
    monkeypatch.setattr(follower.time, "sleep", lambda seconds: pytest.fail("it waited"))
    store = open_ledger(tmp_path, is_cached=True)

    def midway(transaction):
        post(open_ledger(tmp_path, is_cached=True), *range(100, 120))
        post(open_ledger(tmp_path, is_cached=True), 120)

    post_in_bulk(store, range(20), midway)
    assert amounts(store) == [*range(20), *range(100, 121)]
    assert not store.follower.checkpoint.is_reserved


def test_a_transaction_that_asks_for_the_lock_does_not_wait_for_itself(tmp_path):
    store = open_ledger(tmp_path, lock_timeout_s=1)

    def decide(transaction):
        with store.lock():
            transaction.emit([entry(1)])

    with pytest.raises(Failure, match="cannot be part of a read or a batch"):
        store.transact("ana", decide)


@pytest.mark.parametrize("is_caught", [False, True])
def test_a_refusal_midway_stores_nothing(tmp_path, is_caught):
    store = open_ledger(tmp_path, is_cached=True)
    post(store, 500)

    def refused(transaction):
        transaction.emit([entry(600)])
        raise Refusal("no")

    def midway(transaction):
        try:
            store.transact("ana", refused)
        except Refusal:
            if not is_caught:
                raise

    with pytest.raises(Failure, match="none of it" if is_caught else "no"):
        post_in_bulk(store, range(200), midway)

    assert amounts(store) == amounts(open_ledger(tmp_path, is_cached=True)) == [500]
    assert problems(store) == []


def test_events_that_arrive_twice_at_once_are_stored_once(tmp_path):
    source = open_ledger(tmp_path / "source")
    post(source, *range(5))
    early = events(source)
    post(source, *range(5, 35))
    store, other = (open_ledger(tmp_path, is_cached=True) for _ in range(2))

    assert send_in_bulk(source, store, lambda: other.adopt(MAIN, early)) == 30
    assert sorted(e.hash for e in events(store)) == sorted(e.hash for e in events(source))
    assert problems(store) == []


def test_a_redaction_during_a_bulk_write_stays_in_force(tmp_path):
    store, other = (open_ledger(tmp_path, is_cached=True) for _ in range(2))
    post(store, 500, account="shared", memo="hunter2")

    post_in_bulk(store, range(40), lambda _: redact(other, events(other)[0]), account="shared")

    assert len(amounts(other)) == len(amounts(store)) == 41
    assert not any(b"hunter2" in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())
    assert problems(store) == []


def test_a_redaction_that_arrives_in_bulk_erases_the_text(tmp_path):
    source, store = open_ledger(tmp_path / "a"), open_ledger(tmp_path / "b", is_cached=True)
    post(source, 1, memo="hunter2")
    send(source, store)
    redact(source, events(source)[0])
    post(source, *range(2, 30))

    send_in_bulk(source, store)
    assert events(store)[0].is_erased


@pytest.mark.parametrize("fate", ["missing", "outdated", "outdated and undeletable"])
def test_eight_readers_meeting_a_lost_cache_fold_once(tmp_path, monkeypatch, fate):
    monkeypatch.setattr(follower, "LONG_TAIL_EVENTS", 100)
    monkeypatch.setattr(follower, "_PATIENCE_S_PER_EVENT", 1)
    post(first := open_ledger(tmp_path, is_cached=True), *range(400))
    first.close()
    if fate == "missing":
        shutil.rmtree(tmp_path / "cache")
    if fate == "outdated and undeletable":  # As on Windows, once all have it open.
        all_found, discard_once = threading.Barrier(8), Checkpoint.discard_once

        def discard_after_all_found(checkpoint):
            all_found.wait()
            return discard_once(checkpoint)

        monkeypatch.setattr(Checkpoint, "discard_once", discard_after_all_found)
        monkeypatch.setattr("os.remove", mock.Mock(side_effect=PermissionError))

    class Newer(Ledger):
        version = 2

    readers = [open_ledger(tmp_path, is_cached=True, projection=Newer) for _ in range(8)]
    together, answers = threading.Barrier(8), []

    def read(store):
        together.wait()
        answers.append(amounts(store))

    threads = [threading.Thread(target=read, args=[each]) for each in readers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert answers == [list(range(400))] * 8
    assert sum(each.follower.events_folded for each in readers) == 400


def test_a_reader_gives_up_on_a_rebuild_that_is_stuck(tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "LONG_TAIL_EVENTS", 10)
    post(open_ledger(tmp_path), *range(20))
    stuck = open_ledger(tmp_path, is_cached=True).follower
    stuck.begin()
    assert stuck.checkpoint.start_writing()

    assert amounts(open_ledger(tmp_path, is_cached=True)) == list(range(20))


def test_a_scratch_view_gives_the_same_state_from_little_memory(tmp_path):
    store = open_ledger(tmp_path)
    for n in range(100):
        post(store, n, account=str(n % 30))

    with scratch_view(Ledger, [MAIN], lambda s, at: store.streams[s].event_at(at)) as view:
        assert view.absorb(MAIN, store.events(MAIN)) == 100
        assert view.tables.changed_rows() < 60
        assert dict(view.projection.accounts.scan()) == accounts(store)


def test_a_spool_reads_like_a_list(tmp_path):
    store, spool = open_ledger(tmp_path), Spool()
    post(store, *range(20), memo="x" * 100_000)
    written = events(store)
    spool.extend(written[:15])
    spool.extend(written[15:])

    assert list(spool) == written
    assert [spool[0], spool[12], spool[-1], *spool[3:5]] == [written[n] for n in (0, 12, -1, 3, 4)]
    assert spool.event_at(written[17].location) == written[17]
