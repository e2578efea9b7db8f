"""Batches that are too large to hold in memory, or to send while other writers wait.

Their rows are written under a stream name of their own, in a transaction that nobody else sees.
Only the last step gives them their places, and that moves none of their data.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from struct import pack
from tempfile import TemporaryFile
from typing import NamedTuple

from beadlog.eventstore.errors import Refusal, StorageFailure
from beadlog.sync.batch import MAX_BATCH_BYTES, BadBatch
from beadlog.sync.postgres.address import Address, Connection
from beadlog.sync.postgres.session import Session

# isort: split
import psycopg

LARGE_BYTES = 4 << 20
TOKEN_BYTES = 8
_MAX_ROW_BYTES = 1_000_000_000
_PIECE_BYTES = 1 << 20
_COPY_START, _COPY_END = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"
# Several times as fast as the default method, where the server has it.
_BEGIN = """BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config(name, 'lz4', true) FROM pg_settings
WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"""
_COPY = "COPY beadlog_batches (stream, position, token, data) FROM STDIN (FORMAT binary)"
_PLACE = """
UPDATE beadlog_batches SET stream = %(stream)s, position = position + %(after)s
WHERE stream = %(draft)s AND (%(after)s = 0 OR EXISTS (
    SELECT FROM beadlog_batches
    WHERE stream = %(stream)s AND position = %(after)s AND token = %(previous)s
))"""
# The inner query unpacks the value once, and not again for each piece.
_PIECES = """
SELECT substring(whole FROM generate_series(1, octet_length(whole), %(piece)s) FOR %(piece)s)
FROM (
    SELECT data || ''::bytea AS whole FROM beadlog_batches
    WHERE stream = %(stream)s AND position = %(position)s AND octet_length(data) <= %(most)s
    OFFSET 0
) AS batch"""


class Pieces(NamedTuple):
    """One batch."""

    size: int
    parts: Iterable[bytes]


class Upload:
    """It has a connection of its own. Closed before it is committed, it leaves nothing."""

    def __init__(self, address: Address) -> None:
        self.session = Session(address)
        self.tokens: list[bytes] = []
        self._draft = f"upload {os.urandom(8).hex()}"

    def add(self, batch: Pieces) -> None:
        if batch.size > _MAX_ROW_BYTES:
            raise Refusal(
                f"a transaction of {batch.size:,} bytes is over PostgreSQL's limit of 1 GB",
                hint="import the file in several parts",
            )
        if not self.tokens:
            self.session.run(_BEGIN)
        self.tokens.append(os.urandom(TOKEN_BYTES))
        self.session.use(partial(self._copy, batch))

    def place(self, stream: str, after: int, previous: bytes) -> bool:
        """Put the batches behind the one with this position and token, unless another is there."""
        values = {"stream": stream, "draft": self._draft, "after": after, "previous": previous}

        def attempt(connection: Connection) -> bool:
            with suppress(psycopg.errors.UniqueViolation), connection.transaction():
                return bool(connection.execute(_PLACE, values).rowcount)
            return False

        return self.session.use(attempt)

    def close(self) -> None:
        self.session.close()

    def _copy(self, batch: Pieces, connection: Connection) -> None:
        fields = (self._draft.encode(), pack("!q", len(self.tokens)), self.tokens[-1])
        start = b"".join(pack("!i", len(field)) + field for field in fields)
        with connection.cursor().copy(_COPY) as copy:
            copy.write(_COPY_START + pack("!h", 4) + start + pack("!i", batch.size))
            for part in batch.parts:
                copy.write(part)
            copy.write(_COPY_END)


def download(session: Session, stream: str, position: int) -> Iterator[bytes]:
    """A batch in pieces. It waits in a file, so that a slow reader does not tie up the server."""
    values = {"stream": stream, "position": position, "piece": _PIECE_BYTES}

    def fetch(connection: Connection) -> int:
        file.seek(0)
        file.truncate()
        rows = connection.cursor().stream(_PIECES, values | {"most": MAX_BATCH_BYTES}, binary=True)
        try:
            return sum(file.write(piece) for (piece,) in rows)
        finally:
            rows.close()  # type: ignore[attr-defined]

    try:
        with TemporaryFile() as file:
            if not session.use(fetch, only_reads=True):
                raise BadBatch("the server no longer has it")
            file.seek(0)
            yield from iter(partial(file.read, _PIECE_BYTES), b"")
    except OSError as error:
        raise StorageFailure("keep a batch in the temporary folder (TMPDIR)", error) from None
