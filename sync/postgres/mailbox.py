"""A mailbox in PostgreSQL: one table of batches, numbered without gaps in each stream.

The primary key is the compare-and-swap: of two appends after one batch, only one can take the next
number. A cursor also names its batch's random token, so a server that was restored from a backup
is noticed, and refilled.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from zlib import crc32

from beadlog.eventstore.event import digest
from beadlog.sync.batch import BadBatch, Batches
from beadlog.sync.mailbox import START, Listing, Parcel, RemoteFailure
from beadlog.sync.postgres import large
from beadlog.sync.postgres.address import Address
from beadlog.sync.postgres.large import TOKEN_BYTES, Pieces, Upload
from beadlog.sync.postgres.session import Disconnected, LockWait, Session

_SCHEMA = """
CREATE TABLE IF NOT EXISTS beadlog_batches (
    stream text NOT NULL,
    position bigint NOT NULL,
    token bytea NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (stream, position)
)"""
# A page of small batches comes with the listing, which spares a command a round trip for each.
_PAGE_BATCHES = 256
_LIST = """
SELECT position, token, CASE WHEN position > %(after)s AND position <= %(after)s + %(page)s
    AND octet_length(data) < 65536 THEN data END
FROM beadlog_batches WHERE stream = %(stream)s AND position >= %(after)s ORDER BY position"""
_PAGE = """SELECT position, CASE WHEN octet_length(data) < 65536 THEN data END
FROM beadlog_batches WHERE stream = %s AND position BETWEEN %s AND %s"""
_APPEND = """
INSERT INTO beadlog_batches SELECT %(stream)s, %(after)s + 1, %(token)s, %(data)b
WHERE %(after)s = 0 OR EXISTS (
    SELECT FROM beadlog_batches
    WHERE stream = %(stream)s AND position = %(after)s AND token = %(previous)s
) ON CONFLICT DO NOTHING"""
_READ = """SELECT CASE WHEN octet_length(data) <= %s THEN data END
FROM beadlog_batches WHERE stream = %s AND position = %s"""
_NEWEST = """SELECT position, token FROM beadlog_batches
WHERE stream = %s ORDER BY position DESC LIMIT 1"""
# The server ends the session of a client that froze, or every write would wait for it.
_LIMITS = "SET LOCAL lock_timeout = '10s'; SET LOCAL idle_in_transaction_session_timeout = '5s'"
_BEGIN = f"BEGIN ISOLATION LEVEL READ COMMITTED; {_LIMITS}"
_LOCK_SPACE = 0x62656164


class PostgresMailbox:
    def __init__(self, address: Address) -> None:
        self.address = address
        self.label = address.url
        self.key = "server-" + digest(self.label.encode(errors="replace"))[:6].hex()
        self._session = Session(address)
        self._run = self._session.run
        self._listed: dict[tuple[str, str], bytes | None] = {}
        """The batches that were read ahead, with None for one that was too large for that."""

    def prepare(self) -> None:
        """Create the database and the table, where they are missing."""
        self._session.create_database()
        if self._run("SELECT to_regclass('beadlog_batches')").fetchall() == [(None,)]:
            with self.queue("schema"):
                self._run(_SCHEMA)
                self._run("COMMIT")

    def fetch(self, cursors: Mapping[str, bytes]) -> dict[str, Listing]:
        self._listed.clear()
        return {stream: self._list(stream, cursor) for stream, cursor in cursors.items()}

    def read(self, stream: str, name: str) -> bytes:
        return b"".join(self.read_pieces(stream, name))

    def read_pieces(self, stream: str, name: str) -> Iterable[bytes]:
        if (stream, name) not in self._listed:
            page = (stream, int(name), int(name) + _PAGE_BATCHES - 1)
            self._listed |= {(stream, str(n)): data for n, data in self._run(_PAGE, page)}
        if (small := self._listed.pop((stream, name), None)) is not None:
            return [bytes(small)]
        if not (row := self._run(_READ, (large.LARGE_BYTES, stream, int(name))).fetchone()):
            raise BadBatch("the server no longer has it")
        if row[0] is not None:
            return [bytes(row[0])]
        self._leave_queue()  # Nobody should wait while this clone takes in so much.
        return large.download(self._session, stream, int(name))

    def fingerprint(self) -> str:
        """Differs once a batch was added, removed or overwritten, which gives it a new `xmin`."""
        query = "SELECT stream, position, token, xmin::text FROM beadlog_batches ORDER BY 1, 2"
        return digest(repr(self._run(query).fetchall()).encode()).hex()

    def append(self, parcels: Mapping[str, Parcel]) -> dict[str, bytes]:
        cursors = {stream: self._append(stream, parcel) for stream, parcel in parcels.items()}
        return {stream: cursor for stream, cursor in cursors.items() if cursor is not None}

    def spill(self, parcels: Mapping[str, Parcel]) -> dict[str, bytes]:
        for stream, parcel in parcels.items():
            if pieces := _pieces(parcel.batches):
                with self._uploaded(pieces) as upload:
                    self.put_last(stream, upload)
            is_stored = bool(pieces)
            while not is_stored:
                with self.queue(stream):
                    end = self._end(stream)
                    is_stored = self._append(stream, Parcel(end, parcel.batches)) is not None
        return {stream: parcel.cursor for stream, parcel in parcels.items()}

    def put_last(self, stream: str, upload: Upload) -> str:
        """Commit an upload behind whatever is there by now, and name its last batch."""
        while (cursor := self._put(stream, upload, self._end(stream))) is None:
            pass
        return str(_place(cursor)[0])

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
            except LockWait:
                self._run("ROLLBACK")
            yield
        finally:
            self._leave_queue()

    def close(self) -> None:
        self._session.close()

    def _leave_queue(self) -> None:
        if self._session.is_in_transaction:
            with suppress(RemoteFailure):
                self._run("ROLLBACK")

    def _end(self, stream: str) -> bytes:
        row = self._run(_NEWEST, (stream,)).fetchone()
        return _cursor(*row) if row else START

    def _list(self, stream: str, cursor: bytes) -> Listing:
        after, _ = _place(cursor)
        rows = self._run(
            _LIST, {"stream": stream, "after": after, "page": _PAGE_BATCHES}
        ).fetchall()
        if len(rows) > _PAGE_BATCHES + 1:
            self._leave_queue()
        if cursor != START:
            if not rows or _cursor(*rows.pop(0)[:2]) != cursor:
                return self._list(stream, START)
            if not rows:
                return Listing([], cursor, is_from_start=False)
        self._listed |= {(stream, str(n)): data for n, _, data in rows[:_PAGE_BATCHES]}
        end = _cursor(*rows[-1][:2]) if rows else START
        return Listing([str(row[0]) for row in rows], end, is_from_start=cursor == START)

    def _append(self, stream: str, parcel: Parcel) -> bytes | None:
        if pieces := _pieces(parcel.batches):
            with self._uploaded(pieces) as upload:
                return self._put(stream, upload, parcel.cursor)
        try:
            cursor = self._insert(stream, parcel)
        except Disconnected:
            # As after a long decision in the queue. Nothing was committed, so trying again is safe.
            cursor = self._insert(stream, parcel)
        self._run("ROLLBACK" if cursor is None else "COMMIT")
        return cursor

    @contextmanager
    def _uploaded(self, batches: Iterable[Pieces]) -> Iterator[Upload]:
        with closing(Upload(self.address)) as upload:
            for batch in batches:
                upload.add(batch)
            yield upload

    def _put(self, stream: str, upload: Upload, cursor: bytes) -> bytes | None:
        after, previous = _place(cursor)
        upload.session.run(_LIMITS)
        if not upload.place(stream, after, previous):
            return None
        last = (after + len(upload.tokens), upload.tokens[-1])
        try:
            upload.session.run("COMMIT")
        except Disconnected as failure:
            query = "SELECT FROM beadlog_batches WHERE stream = %s AND position = %s AND token = %s"
            with suppress(RemoteFailure):
                if self._run(query, (stream, *last)).rowcount:
                    return _cursor(*last)
            raise RemoteFailure(
                f"no reply came from {self.label}, so all of it may or may not have been "
                f"accepted: {failure.message}",
                hint="run the same command again; nothing is stored twice",
                code="reply_lost",
            ) from None
        return _cursor(*last)

    def _insert(self, stream: str, parcel: Parcel) -> bytes | None:
        after, token = _place(parcel.cursor)
        if not self._session.is_in_transaction:
            self._run(_BEGIN)
        for data in parcel.batches:
            values = {"stream": stream, "after": after, "previous": token, "data": data}
            after, token = after + 1, os.urandom(TOKEN_BYTES)
            if not self._run(_APPEND, values | {"token": token}).rowcount:
                return None
        return _cursor(after, token)


def _pieces(batches: Sequence[bytes]) -> Iterator[Pieces] | None:
    """The batches for an upload, or none if they are small or in memory already."""
    if not isinstance(batches, Batches) or not batches or batches.size(0) <= large.LARGE_BYTES:
        return None
    return (Pieces(batches.size(n), each) for n, each in enumerate(batches.each_in_pieces()))


def _place(cursor: bytes) -> tuple[int, bytes]:
    return int.from_bytes(cursor[:-TOKEN_BYTES]), cursor[-TOKEN_BYTES:]


def _cursor(position: int, token: bytes) -> bytes:
    return position.to_bytes(8) + bytes(token).ljust(TOKEN_BYTES)[:TOKEN_BYTES]
