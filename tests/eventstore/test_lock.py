"""The writers' lock, and readers who never need it."""

import errno
import os
import threading

import pytest

from beadlog.eventstore import lock
from beadlog.eventstore.errors import Failure
from beadlog.eventstore.lock import LockTimeout, is_held, locked
from tests.eventstore.ledger import amounts, files, open_ledger, post, problems, segment
from tests.eventstore.processes import Gate, exit_code, fork, kill
from tests.harness import skip_on_windows
from tests.projections.world import UnflushedDisk


def paused_writer(root, gate, number):
    """Stops, holding the lock, once that segment's part of its transaction is written."""

    class PausingDisk(UnflushedDisk):
        def sync(self, path):
            if path.endswith(f"{number}.seg"):
                gate.stop_here()

    pid = fork(lambda: post(open_ledger(root, disk=PausingDisk(), segment_bytes=700), 2, 3, 4, 5))
    gate.await_arrivals()
    return pid


@pytest.mark.parametrize(("segment_number", "after_death"), [(1, [1]), (2, [1, 2, 3, 4, 5])])
def test_a_live_holder_stops_writers_but_not_readers_and_a_dead_one_stops_nobody(
    tmp_path, segment_number, after_death
):
    store = open_ledger(tmp_path, lock_timeout_s=0.05)
    post(store, 1)
    with Gate() as gate:
        holder = paused_writer(tmp_path, gate, segment_number)
        before = files(tmp_path)
        assert amounts(store) == [1]
        with pytest.raises(LockTimeout, match=r"held the lock .* for over 0\.05 s"):
            post(store, 9)
        assert files(tmp_path) == before
        kill(holder)
    assert amounts(store) == after_death
    post(open_ledger(tmp_path), 6)
    assert (amounts(store), problems(store)) == ([*after_death, 6], [])


def test_a_waiting_writer_gets_its_turn_and_sees_the_write_before(tmp_path):
    post(open_ledger(tmp_path), 1)
    with Gate() as gate:
        holder = paused_writer(tmp_path, gate, 1)
        waiter = threading.Thread(target=post, args=(open_ledger(tmp_path), 6))
        waiter.start()
    waiter.join()
    assert exit_code(holder) == 0
    assert amounts(open_ledger(tmp_path)) == [1, 2, 3, 4, 5, 6]


def test_threads_can_share_one_store(tmp_path):
    store = open_ledger(tmp_path, is_cached=True)
    threads = [threading.Thread(target=post, args=(store, n, n + 50)) for n in range(50)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (amounts(store), problems(store)) == (list(range(100)), [])


def test_where_locks_are_unsupported_reads_work_and_writes_say_why_not(tmp_path, monkeypatch):
    store = open_ledger(tmp_path)
    post(store, 1)
    with segment(store).open("ab") as file:
        file.write(b"torn")
    before = files(tmp_path)

    def unsupported(descriptor, operation):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", unsupported)
    with pytest.raises(Failure, match="cannot lock") as caught:
        post(store, 2)
    assert "a file system that supports locks" in caught.value.hint
    assert (amounts(store), files(tmp_path)) == ([1], before)


def test_a_holder_whose_lock_file_was_deleted_does_not_write_over_the_next(tmp_path):
    skip_on_windows("deleting an open file")
    store = open_ledger(tmp_path)
    post(store, 1)

    def stalled(transaction):
        post(store, 2)
        segment(store).with_name("lock").unlink()
        post(open_ledger(tmp_path), 3)

    with pytest.raises(Failure, match="another process wrote"):
        store.transact("ana", stalled)
    assert (amounts(store), problems(store)) == ([1, 3], [])


def test_a_lock_file_deleted_while_a_writer_queues_is_taken_anew(tmp_path, monkeypatch):
    skip_on_windows("deleting an open file")
    path, real = tmp_path / "lock", lock._try_lock

    def deleted_first(descriptor):
        monkeypatch.setattr(lock, "_try_lock", real)
        path.unlink()
        return real(descriptor)

    monkeypatch.setattr(lock, "_try_lock", deleted_first)
    with locked(str(path), 1):
        assert is_held(str(path))
    assert not is_held(str(path))
