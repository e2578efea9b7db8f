"""A mailbox in PostgreSQL: one table of batches, numbered without gaps in each stream.

The primary key is the compare-and-swap: of two appends after one batch, only one can take the next
number. A cursor also names its batch's random token, so a server that was restored from a backup
is noticed, and refilled.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, LiteralString
from zlib import crc32

from beadlog.eventstore.event import digest
from beadlog.sync.batch import MAX_BATCH_BYTES, BadBatch
from beadlog.sync.mailbox import START, Listing, Parcel, RemoteFailure
from beadlog.sync.postgres.address import Address, Connection, failure, open_connection

# isort: split
import psycopg

_SCHEMA = """
CREATE TABLE IF NOT EXISTS beadlog_batches (
    stream text NOT NULL,
    position bigint NOT NULL,
    token bytea NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (stream, position)
)"""
# Small batches come with the listing, which spares a command a round trip for each.
_LIST = """
SELECT position, token, CASE WHEN position > %(after)s AND octet_length(data) < 65536 THEN data END
FROM beadlog_batches WHERE stream = %(stream)s AND position >= %(after)s ORDER BY position"""
_APPEND = """
INSERT INTO beadlog_batches SELECT %(stream)s, %(after)s + 1, %(token)s, %(data)b
WHERE %(after)s = 0 OR EXISTS (
    SELECT FROM beadlog_batches
    WHERE stream = %(stream)s AND position = %(after)s AND token = %(previous)s
) ON CONFLICT DO NOTHING"""
# The server ends the session of a client that froze, or every write would wait for it.
_BEGIN = """BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = '10s'; SET LOCAL idle_in_transaction_session_timeout = '5s'"""
_LOCK_SPACE = 0x62656164
_TOKEN_BYTES = 8


class PostgresMailbox:
    def __init__(self, address: Address) -> None:
        self.address = address
        self.label = address.url
        self.key = "server-" + digest(self.label.encode(errors="replace"))[:6].hex()
        self._connection: Connection | None = None
        self._listed: dict[tuple[str, str], bytes] = {}

    def prepare(self) -> None:
        """Create the database and the table, where they are missing."""
        self.close()
        self._connection = open_connection(self.address, may_create=True)
        if self._run("SELECT to_regclass('beadlog_batches')").fetchall() == [(None,)]:
            with self.queue("schema"):
                self._run(_SCHEMA)
                self._run("COMMIT")

    def fetch(self, cursors: Mapping[str, bytes]) -> dict[str, Listing]:
        self._listed.clear()
        return {stream: self._list(stream, cursor) for stream, cursor in cursors.items()}

    def read(self, stream: str, name: str) -> bytes:
        if (stream, name) in self._listed:
            return self._listed.pop((stream, name))
        query = """SELECT data FROM beadlog_batches
            WHERE stream = %s AND position = %s AND octet_length(data) <= %s"""
        if not (row := self._run(query, (stream, int(name), MAX_BATCH_BYTES)).fetchone()):
            raise BadBatch("the server no longer has it")
        return bytes(row[0])

    def fingerprint(self) -> str:
        """Differs once a batch was added, removed or overwritten, which gives it a new `xmin`."""
        query = "SELECT stream, position, token, xmin::text FROM beadlog_batches ORDER BY 1, 2"
        return digest(repr(self._run(query).fetchall()).encode()).hex()

    def append(self, parcels: Mapping[str, Parcel]) -> dict[str, bytes]:
        cursors = {stream: self._append(stream, parcel) for stream, parcel in parcels.items()}
        return {stream: cursor for stream, cursor in cursors.items() if cursor is not None}

    def spill(self, parcels: Mapping[str, Parcel]) -> dict[str, bytes]:
        newest = """SELECT position, token FROM beadlog_batches
            WHERE stream = %s ORDER BY position DESC LIMIT 1"""
        for stream, parcel in parcels.items():
            is_stored = False
            while not is_stored:
                with self.queue(stream):
                    row = self._run(newest, (stream,)).fetchone()
                    end = _cursor(*row) if row else START
                    is_stored = self._append(stream, Parcel(end, parcel.batches)) is not None
        return {stream: parcel.cursor for stream, parcel in parcels.items()}

    def overwrite(self, stream: str, name: str, data: bytes) -> None:
        """Replace a batch by the same events with redacted text erased."""
        query = "UPDATE beadlog_batches SET data = %b WHERE stream = %s AND position = %s"
        self._run(query, (data, stream, int(name)))

    @contextmanager
    def queue(self, stream: str) -> Iterator[None]:
        """Wait for the writers ahead, but only so long: the primary key decides in any case."""
        key = crc32(stream.encode()) >> 1
        try:
            try:
                self._run(f"{_BEGIN}; SELECT pg_advisory_xact_lock({_LOCK_SPACE}, {key})")
            except _LockWait:
                self._run("ROLLBACK")
            yield
        finally:
            if self._is_in_transaction():
                with suppress(RemoteFailure):
                    self._run("ROLLBACK")

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _list(self, stream: str, cursor: bytes) -> Listing:
        after = int.from_bytes(cursor[:-_TOKEN_BYTES])
        rows = self._run(_LIST, {"stream": stream, "after": after}).fetchall()
        if cursor != START:
            if not rows or _cursor(*rows.pop(0)[:2]) != cursor:
                return self._list(stream, START)
            if not rows:
                return Listing([], cursor, is_from_start=False)
        self._listed |= {(stream, str(n)): bytes(data) for n, _, data in rows if data is not None}
        end = _cursor(*rows[-1][:2]) if rows else START
        return Listing([str(row[0]) for row in rows], end, is_from_start=cursor == START)

    def _append(self, stream: str, parcel: Parcel) -> bytes | None:
        try:
            cursor = self._insert(stream, parcel)
        except _Disconnected:
            # As after a long decision in the queue. Nothing was committed, so trying again is safe.
            cursor = self._insert(stream, parcel)
        self._run("ROLLBACK" if cursor is None else "COMMIT")
        return cursor

    def _insert(self, stream: str, parcel: Parcel) -> bytes | None:
        after, token = int.from_bytes(parcel.cursor[:-_TOKEN_BYTES]), parcel.cursor[-_TOKEN_BYTES:]
        if not self._is_in_transaction():
            self._run(_BEGIN)
        for data in parcel.batches:
            values = {"stream": stream, "after": after, "previous": token, "data": data}
            after, token = after + 1, os.urandom(_TOKEN_BYTES)
            if not self._run(_APPEND, values | {"token": token}).rowcount:
                return None
        return _cursor(after, token)

    def _is_in_transaction(self) -> bool:
        idle = psycopg.pq.TransactionStatus.IDLE
        return self._connection is not None and self._connection.info.transaction_status != idle

    def _run(self, query: LiteralString, values: Any = None) -> psycopg.Cursor[tuple[Any, ...]]:
        # A connection that lay idle may have outlived its session, which is worth one more try.
        is_repeatable = not self._is_in_transaction() or query.lstrip().startswith("SELECT")
        may_retry = self._connection is not None and is_repeatable
        self._connection = self._connection or open_connection(self.address)
        try:
            return self._connection.execute(query, values, binary=values is not None)
        except psycopg.errors.LockNotAvailable as error:
            raise _LockWait(failure(self.address, error, "use").message) from None
        except psycopg.errors.UndefinedTable:
            self.close()
            raise RemoteFailure(
                f"{self.label} holds no beadlog project",
                hint="`bd server use URL` sets it up, and fills it from this clone",
            ) from None
        except psycopg.Error as error:
            is_lost, cause = self._connection.broken, failure(self.address, error, "use")
            self.close()
            if not is_lost:
                raise cause from None
            if may_retry:
                return self._run(query, values)
            raise _Disconnected(cause.message, hint=cause.hint, code=cause.code) from None


class _LockWait(RemoteFailure):
    pass


class _Disconnected(RemoteFailure):
    pass


def _cursor(position: int, token: bytes) -> bytes:
    return position.to_bytes(8) + bytes(token).ljust(_TOKEN_BYTES)[:_TOKEN_BYTES]
