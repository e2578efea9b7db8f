"""The checkpoint: a disposable SQLite file, used only as a set of ordered maps.

It is in WAL mode so that readers and the one writer never wait for each other.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain, islice
from typing import Any

from beadlog.eventstore.disk import is_shared
from beadlog.eventstore.errors import Failure
from beadlog.eventstore.lock import is_held, locked

# Only opening and closing connections ever wait, for the moment it takes to tidy the WAL.
_OPEN_TIMEOUT_S = 10.0
_RESERVE_TIMEOUT_S = 1.0
_PAGE_CACHE_KB = 32 * 1024  # A limit that only bulk work reaches.
_WAL_PAGES = 1000  # SQLite's own default.
_ROWS_A_STATEMENT = 100
_CORRUPT = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


class CheckpointBroken(Exception):
    """Its content cannot be believed: discard it and fold again."""


class CheckpointUnavailable(Exception):
    """It cannot be used just now: fold without it."""


class CheckpointBusy(CheckpointUnavailable):
    """Another process is writing it, or has written since `begin`."""


def _fault(error: sqlite3.Error) -> Exception:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith("SQLITE_BUSY"):
        return CheckpointBusy(error)
    return CheckpointBroken(error) if name.startswith(_CORRUPT) else CheckpointUnavailable(error)


class Checkpoint:
    def __init__(self, path: str, may_create: Callable[[], bool] = lambda: True) -> None:
        """With an empty path it is private, and lasts until it is closed."""
        self.path = path
        self.is_writing = False
        self.is_busy = False
        """Whether the last `start_writing` failed only because of another writer."""
        self._may_create = may_create
        self.rows_read = 0
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._stamp: bytes | None = None
        self.tables: set[str] = set()
        """The names of the tables that have ever had a row. Changed in place."""

    def begin(self) -> bytes | None:
        """Start reading one consistent version of the file, and give its stamp."""
        self.end()
        if is_shared(self.path):
            raise CheckpointBroken("a copy of the project has the same file")
        try:
            if self._connection is None or not self._inode or self._inode != _inode(self.path):
                self.close()
                # Looked at first, or a file that is replaced meanwhile would pass for this one.
                self._inode = _inode(self.path)
                self._connection = self._connect()
                self._inode = self._inode or _inode(self.path)
        except sqlite3.Error as error:
            raise _fault(error) from None
        self._run("BEGIN")
        self.tables.clear()
        self.tables.update(name for (name,) in self._run("SELECT name FROM sqlite_master"))
        self._stamp = self.get("stamp", b"")
        return self._stamp

    def end(self) -> None:
        self.is_writing = False
        if self._connection is not None and self._connection.in_transaction:
            with suppress(sqlite3.Error):
                self._connection.rollback()

    def get(self, table: str, key: bytes) -> bytes | None:
        if table not in self.tables:
            return None
        rows = self._run(f'SELECT value FROM "{table}" WHERE key = ?', bytearray(key))
        return rows[0][0] if rows else None

    def page(
        self, table: str, start: bytes, stop: bytes | None, limit: int
    ) -> list[tuple[bytes, bytes]]:
        below, bounds = ("", (start,)) if stop is None else ("AND key < ?", (start, stop))
        query = f'SELECT key, value FROM "{table}" WHERE key >= ? {below} ORDER BY key LIMIT ?'
        return self._run(query, *bounds, limit)

    def start_writing(self) -> bool:
        if not self.is_writing:
            try:
                self.write("stamp", [(b"", b"")], ())
                self.is_writing, self.is_busy = True, False
            except CheckpointUnavailable as fault:
                self.is_busy = isinstance(fault, CheckpointBusy)
        return self.is_writing

    def write(
        self,
        table: str,
        rows: Iterable[tuple[bytes, bytes]],
        deleted: Sequence[bytes],
        *,
        is_wide: bool = False,
    ) -> None:
        assert self._connection is not None
        if table not in self.tables:
            # Wide rows inside the key tree would make it deep, so they get a heap of their own.
            layout = "" if is_wide else "WITHOUT ROWID"
            self._run(f'CREATE TABLE "{table}" (key BLOB PRIMARY KEY, value BLOB) {layout}')
            self.tables.add(table)
        try:
            # Many rows to a statement, as bytearrays, which sqlite3 binds without an adapter.
            values = map(bytearray, chain.from_iterable(rows))
            while some := tuple(islice(values, 2 * _ROWS_A_STATEMENT)):
                if len(some) == 2 * _ROWS_A_STATEMENT:
                    self._connection.execute(_upsert(table, _ROWS_A_STATEMENT), some)
                else:
                    pairs = zip(some[::2], some[1::2], strict=True)
                    self._connection.executemany(_upsert(table, 1), pairs)
            if deleted:
                self._connection.executemany(f'DELETE FROM "{table}" WHERE key = ?', zip(deleted))
        except sqlite3.Error as error:
            raise _fault(error) from None

    def commit(self, stamp: bytes) -> None:
        self.write("stamp", [(b"", stamp)], ())
        self._run("COMMIT")
        self.is_writing = False

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Tell others that the open write is not a rebuild, so that waiting would not help them."""
        with ExitStack() as held:
            if self.is_writing:
                with suppress(Failure):  # It only saves time.
                    held.enter_context(locked(self.path + "-reserved", _RESERVE_TIMEOUT_S))
            yield

    @property
    def is_reserved(self) -> bool:
        return is_held(self.path + "-reserved")

    @contextmanager
    def tidying_later(self) -> Iterator[None]:
        """Commits in the block are quick: their pages leave the WAL only after it."""
        self._set("wal_autocheckpoint = 0")
        try:
            yield
        finally:
            self._set(f"wal_autocheckpoint = {_WAL_PAGES}")
            self._set("wal_checkpoint(PASSIVE)")

    def free_pages(self) -> None:
        """Give back the memory that a long scan has filled."""
        self._set("shrink_memory")

    def _set(self, pragma: str) -> None:
        if self._connection is not None:
            with suppress(sqlite3.Error):
                self._connection.execute(f"PRAGMA {pragma}").fetchall()

    @property
    def is_replaced(self) -> bool:
        """Whether another process has discarded the file that was last opened here."""
        return bool(self._inode) and self._inode != _inode(self.path)

    def close(self) -> None:
        self.is_writing = False
        if self._connection is not None:
            with suppress(sqlite3.Error):
                self._connection.close()
            self._connection = None
        self.tables.clear()

    def discard_once(self) -> bool:
        """As `discard`, but of several processes that find it broken, only the first does so."""
        self.end()  # Or a `_wipe` would wait for those who wait for it.
        with suppress(Failure), locked(self.path + "-lock", _OPEN_TIMEOUT_S):
            return self.is_replaced or self.discard(unless_remade=True)
        return False

    def discard(self, *, unless_remade: bool = False) -> bool:
        """Remove or empty the file; False if neither is possible."""
        self.close()
        try:
            for suffix in ("-wal", "-shm", ""):
                with suppress(FileNotFoundError):
                    os.remove(self.path + suffix)
        except OSError:
            return self._wipe(unless_remade)
        return True

    def _wipe(self, unless_remade: bool) -> bool:
        """Windows removes no file that another process has open, and it may hold redacted text."""
        with suppress(sqlite3.Error), closing(self._connect()) as connection:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("BEGIN IMMEDIATE")
            query = "SELECT name FROM sqlite_master WHERE type = 'table'"
            tables = [name for (name,) in connection.execute(query)]
            if unless_remade and "stamp" in tables:
                stamps = connection.execute("SELECT value FROM stamp").fetchall()
                if self._stamp and stamps != [(self._stamp,)]:
                    return True
            for table in tables:
                connection.execute(f'DROP TABLE "{table}"')
            connection.execute("COMMIT")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return True
        return False

    def _connect(self) -> sqlite3.Connection:
        if not self.path:
            connection = _open("", uri=False)
            connection.executescript(
                f"PRAGMA page_size = 8192; PRAGMA cache_size = -{_PAGE_CACHE_KB}"
            )
            return connection
        if not os.path.exists(self.path) and not self._may_create():
            return _open(":memory:", uri=False)
        with suppress(OSError):
            os.makedirs(os.path.dirname(self.path), exist_ok=True)
        if not os.access(os.path.dirname(self.path), os.W_OK):
            # WAL needs a writable folder even to read, unless a writer's files are already there.
            from urllib.parse import quote

            mode = "mode=ro" if os.path.exists(self.path + "-wal") else "mode=ro&immutable=1"
            return _open(f"file:{quote(os.fsencode(self.path))}?{mode}", uri=True)
        connection = _open(self.path, uri=False)
        try:
            if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                connection.execute("PRAGMA page_size = 8192")
                connection.execute("PRAGMA auto_vacuum = FULL")
                connection.execute("PRAGMA journal_mode = WAL")
            # A power cut may lose the newest version, but cannot mix two.
            connection.execute("PRAGMA synchronous = NORMAL")
            # Or a purge's WAL would keep its size for as long as any process has it open.
            connection.execute("PRAGMA journal_size_limit = 4194304")
            connection.execute(f"PRAGMA cache_size = -{_PAGE_CACHE_KB}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _run(self, statement: str, *values: bytes | bytearray | int) -> list[Any]:
        assert self._connection is not None
        try:
            rows = self._connection.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise _fault(error) from None
        except UnicodeError as error:
            raise CheckpointBroken(error) from None
        self.rows_read += len(rows)
        return rows


def _upsert(table: str, count: int) -> str:
    rows = ", ".join(["(?, ?)"] * count)
    update = "ON CONFLICT (key) DO UPDATE SET value = excluded.value"
    return f'INSERT INTO "{table}" VALUES {rows} {update}'


def _open(target: str, *, uri: bool) -> sqlite3.Connection:
    return sqlite3.connect(
        target, timeout=_OPEN_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=uri
    )


def _inode(path: str) -> int:
    try:
        return os.stat(path).st_ino
    except OSError:
        return 0
