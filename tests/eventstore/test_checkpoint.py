"""Whatever happens to the checkpoint, no answer changes and no write fails."""

import itertools
import os
import random
import shutil
import signal
import sqlite3
import tempfile
from pathlib import Path

import pytest

from beadlog.eventstore import checkpoint, folding, tables
from tests.eventstore.ledger import Ledger, amounts, files, open_ledger, post, problems
from tests.eventstore.processes import exit_code, fork
from tests.harness import sized, skip_on_windows

NOBODY = 65534


def cached(root, **options):
    return open_ledger(root, is_cached=True, **options)


def fill(root, numbers):
    store = cached(root)
    post(store, *numbers)
    store.close()
    return root / "cache" / "checkpoint"


def answers_and_takes_writes(root, count, **options):
    """Returns how many events the first command had to fold."""
    store = cached(root, **options)
    assert amounts(store) == list(range(count))
    folded = store.follower.events_folded
    post(store, count)
    assert (amounts(store), problems(store)) == (list(range(count + 1)), [])
    store.close()
    return folded


def test_a_command_folds_only_the_tail(tmp_path):
    fill(tmp_path, range(200))
    fill(tmp_path, [200, 201])
    assert answers_and_takes_writes(tmp_path, 202) == 2


def test_a_stale_checkpoint_is_caught_up(tmp_path):
    path = fill(tmp_path, range(100))
    stale = path.read_bytes()
    fill(tmp_path, range(100, 250))
    path.write_bytes(stale)
    assert answers_and_takes_writes(tmp_path, 250) == 150


@pytest.mark.parametrize("theirs", [range(1, 51), range(1, 101), range(1, 200)])
def test_the_checkpoint_of_another_store_is_not_believed(tmp_path, theirs):
    shutil.copy(fill(tmp_path / "other", theirs), fill(tmp_path, range(100)))
    assert answers_and_takes_writes(tmp_path, 100) >= 100


def test_a_checkpoint_that_is_ahead_of_a_restored_log_is_not_believed(tmp_path):
    fill(tmp_path, range(100))
    backup = files(tmp_path / "log")
    fill(tmp_path, range(100, 200))
    for path, content in backup.items():
        path.write_bytes(content)
    assert answers_and_takes_writes(tmp_path, 100) == 100


def test_another_version_of_the_fold_starts_again(tmp_path):
    class Newer(Ledger):
        version = 2

    fill(tmp_path, range(100))
    assert answers_and_takes_writes(tmp_path, 100, projection=Newer) == 100


def rewritten(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


def executed(statement):
    def harm(path):
        connection = sqlite3.connect(path, isolation_level=None)
        connection.execute(statement)
        connection.close()

    return harm


HARMS = {
    "missing": lambda path: shutil.rmtree(path.parent),
    "empty": rewritten(lambda data: b""),
    "garbage": rewritten(lambda data: random.Random(1).randbytes(len(data))),
    "garbage after the first page": rewritten(lambda data: data[:8192].ljust(len(data), b"\xa5")),
    "cut in half": rewritten(lambda data: data[: len(data) // 2]),
    "cut in its header": rewritten(lambda data: data[:50]),
    "rows of another shape": executed("UPDATE accounts SET value = x'c1'"),
    "rows of another type": executed("UPDATE accounts SET value = 7"),
    "a broken stamp": executed("UPDATE stamp SET value = x'00'"),
    "no stamp": executed("DELETE FROM stamp"),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_broken_checkpoint_is_rebuilt_once(tmp_path, harm):
    HARMS[harm](fill(tmp_path, range(300)))
    assert answers_and_takes_writes(tmp_path, 300) == 300
    assert answers_and_takes_writes(tmp_path, 301) == 1


def test_a_cache_folder_that_cannot_be_made_is_done_without(tmp_path):
    (tmp_path / "cache").write_text("in the way")
    fill(tmp_path, range(100))
    assert answers_and_takes_writes(tmp_path, 100) == 100


def test_a_read_only_store_answers_from_its_checkpoint():
    def read(root):
        if os.geteuid() == 0:  # Permissions do not bind root.
            os.setuid(NOBODY)
        assert not os.access(root / "cache", os.W_OK)
        store = cached(root)
        assert (amounts(store), store.follower.events_folded) == (list(range(202)), 2)

    import urllib.parse  # noqa: F401 (the interpreter's own files may be closed to that user)

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        fill(root, range(200))
        fill(root, [200, 201])
        for path in (root, *root.rglob("*")):
            path.chmod(0o555)
        assert exit_code(fork(read, root)) == 0


def test_with_room_for_the_log_but_not_the_checkpoint_writes_go_on(tmp_path):
    def cramped():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (33_000, 33_000))
        for start in range(0, 600, 100):
            store = cached(tmp_path, segment_bytes=20_000)
            post(store, *range(start, start + 100))
            assert amounts(store) == list(range(start + 100))
            store.close()

    assert exit_code(fork(cramped)) == 0
    assert answers_and_takes_writes(tmp_path, 600) > 100


@pytest.mark.parametrize("is_writing", [False, True])
def test_the_cache_can_be_deleted_in_the_middle_of_a_command(tmp_path, is_writing):
    skip_on_windows("deleting an open file")
    fill(tmp_path, range(100))
    store = cached(tmp_path)

    def disturbed(_):
        shutil.rmtree(tmp_path / "cache")
        assert amounts(cached(tmp_path)) == amounts(store) == list(range(100))
        if is_writing:
            post(store, *range(100, 200))

    store.transact("ana", disturbed) if is_writing else store.read(disturbed)
    assert amounts(store) == list(range(100 + 100 * is_writing))
    store.close()
    answers_and_takes_writes(tmp_path, 100 + 100 * is_writing)


def test_the_cache_can_be_deleted_again_and_again_beside_busy_writers(tmp_path):
    def write(first):
        for start in range(first, first + 400, 40):
            store = cached(tmp_path)
            post(store, *range(start, start + 40))
            assert set(amounts(store)) >= set(range(first, start + 40))
            store.close()
            shutil.rmtree(tmp_path / "cache", ignore_errors=True)

    writers = [fork(write, first) for first in (0, 400, 800)]
    assert [exit_code(pid) for pid in writers] == [0, 0, 0]
    answers_and_takes_writes(tmp_path, 1200)


@pytest.mark.parametrize("is_lasting", [False, True])
@pytest.mark.parametrize("code", ["SQLITE_FULL", "SQLITE_IOERR_FSYNC", "SQLITE_CORRUPT"])
def test_each_statement_fails_in_turn(tmp_path, monkeypatch, code, is_lasting):
    """The command catches up in chunks, saves, writes, and saves again."""
    path = fill(tmp_path / "start", range(40))
    stale = path.read_bytes()
    fill(tmp_path / "start", range(40, 100))
    path.write_bytes(stale)
    monkeypatch.setattr(folding, "CHUNK_EVENTS", 40)
    monkeypatch.setattr(tables, "WIDE_ROWS_IN_MEMORY", 40)
    statements, failing, real = [], None, sqlite3.connect

    def step(connection, statement):
        if statement not in statements[-1:]:  # Look-ups in a row are one step.
            statements.append(statement)
        if failing is not None and (
            len(statements) == failing or is_lasting & (len(statements) > failing)
        ):
            if "PRAGMA" not in statement:
                connection.rollback()  # As SQLite may, on such errors.
            error = sqlite3.OperationalError(code)
            error.sqlite_errorname = code
            raise error

    class Failing(sqlite3.Connection):
        def execute(self, statement, *values):
            step(self, statement)
            return super().execute(statement, *values)

        def executemany(self, statement, *values):
            step(self, statement)
            return super().executemany(statement, *values)

    monkeypatch.setattr(
        checkpoint.sqlite3, "connect", lambda *a, **k: real(*a, factory=Failing, **k)
    )
    for number in itertools.count(1, sized(1, 7)):
        root = shutil.copytree(tmp_path / "start", tmp_path / str(number))
        statements, failing = [], number
        fill(root, range(100, 140))
        count, failing = len(statements), None
        store = cached(root)
        assert (amounts(store), problems(store)) == (list(range(140)), [])
        store.close()
        if count < number:
            break
    assert statements and number > 20


def test_a_power_cut_may_lose_or_tear_any_part_of_the_unsynced_wal(tmp_path):
    fill(tmp_path / "live", range(50))
    store = cached(tmp_path / "live")
    for start in (50, 100, 150):
        post(store, *range(start, start + 50))
    wal = (tmp_path / "live/cache/checkpoint-wal").read_bytes()
    folded = set()
    for cut in range(0, len(wal) + 8000, 8000):
        for rest in (b"", bytes(4096) + wal[cut + 4096 :]):
            root = shutil.copytree(tmp_path / "live", tmp_path / f"{cut}-{len(rest)}")
            (root / "cache/checkpoint-wal").write_bytes(wal[:cut] + rest)
            folded.add(answers_and_takes_writes(root, 200))
    assert folded == {0, 50, 100, 150}
