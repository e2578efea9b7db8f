"""The index file. It is stamped with the log positions that it covers, as the checkpoint is."""

import os
import sqlite3
from collections.abc import Iterable, Iterator

from msgspec import msgpack

from beadlog.eventstore.errors import Damage
from beadlog.eventstore.event import Redacted, encode
from beadlog.eventstore.follower import Heads, Progress
from beadlog.eventstore.store import Store
from beadlog.eventstore.stream import rewound
from beadlog.projections.streams import LOCAL
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.fold.state import FOLD_VERSION, TrackerState
from beadlog.projections.tracker.full_text.passages import COLUMNS, MARK_END, MARK_START, texts_of

_VERSION = (1, FOLD_VERSION)
_BUILD_TIMEOUT_S = 120.0
_TITLE_WEIGHT = 5.0
_SCHEMA = (
    "CREATE TABLE stamp (value BLOB)",
    "CREATE TABLE beads (number INTEGER PRIMARY KEY, uid BLOB UNIQUE, is_local INTEGER)",
    "CREATE INDEX local_beads ON beads (is_local) WHERE is_local",
    f"CREATE VIRTUAL TABLE texts USING fts5({', '.join(COLUMNS)}, "
    "tokenize = 'porter unicode61 remove_diacritics 2')",
)
_ADD = f"INSERT INTO texts (rowid, {', '.join(COLUMNS)}) VALUES (?{', ?' * len(COLUMNS)})"
_NUMBER = "(SELECT number FROM beads WHERE uid = :uid)"
_MARKED = ", ".join(f"highlight(texts, {n}, :start, :end)" for n in range(len(COLUMNS)))


class IndexUnfit(Exception):
    """It cannot be brought up to date: remove the file, and build another."""


class Index:
    def __init__(self, path: str | None) -> None:
        """Without a path it is in memory. Searches take turns, so none finds it ahead of itself."""
        if path:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        self._file = sqlite3.connect(path or ":memory:", _BUILD_TIMEOUT_S, isolation_level=None)

    def begin(self) -> None:
        self._file.execute("BEGIN IMMEDIATE")

    def commit(self) -> None:
        self._file.commit()

    def close(self) -> None:
        self._file.close()

    def build(self, board: Board, progress: Progress) -> None:
        for table in ("stamp", "beads", "texts"):
            self._file.execute(f"DROP TABLE IF EXISTS {table}")
        for statement in _SCHEMA:
            self._file.execute(statement)
        state = board.state
        uids = dict.fromkeys((*state.beads.keys(), *state.wisps.keys()))
        with progress("Indexing", len(uids)) as advance:
            for uid in uids:
                self._add(board, [uid])
                advance(1)

    def catch_up(self, board: Board, store: Store[TrackerState]) -> None:
        """To the state that the store is being read in."""
        heads, stamped = store.follower.heads, self._stamped()
        if stamped == heads:
            return
        if stamped is None:
            self.build(board, store.surroundings.progress)
        else:
            changed = set(self._changed(board, store, stamped))
            self._remove(changed)
            self._add(board, changed)
        self._file.execute("DELETE FROM stamp")
        self._file.execute("INSERT INTO stamp VALUES (?)", (encode((_VERSION, heads)),))

    def ranked(self, query: str) -> Iterator[bytes]:
        """The uid of each bead that has every word, the best first."""
        order = f"bm25(texts, {_TITLE_WEIGHT}), rowid"
        found = f"SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY {order}"
        for (number,) in self._file.execute(found, (query,)).fetchall():
            row = self._file.execute("SELECT uid FROM beads WHERE number = ?", (number,))
            yield row.fetchone()[0]

    def marked(self, query: str, uid: bytes) -> list[str]:
        """A bead's texts, with the words that were found between marks."""
        select = f"SELECT {_MARKED} FROM texts WHERE texts MATCH :query AND rowid = {_NUMBER}"
        values = {"start": MARK_START, "end": MARK_END, "query": query, "uid": uid}
        return list(self._file.execute(select, values).fetchone())

    def _stamped(self) -> Heads | None:
        if not self._file.execute("SELECT 1 FROM sqlite_master").fetchall():
            return None
        (stamp,) = self._file.execute("SELECT max(value) FROM stamp").fetchone()
        try:
            version, heads = msgpack.decode(stamp, type=tuple[tuple[int, int], Heads])
        except (ValueError, TypeError):
            raise IndexUnfit from None
        if version != _VERSION:
            raise IndexUnfit
        return heads

    def _changed(self, board: Board, store: Store[TrackerState], since: Heads) -> Iterator[bytes]:
        for name, end in store.follower.heads.items():
            if rewound(since[name]) == rewound(end):
                yield from _beads_written(store, name, since)
            elif name == LOCAL:  # It was compacted.
                yield from board.state.wisps.keys()
                known = self._file.execute("SELECT uid FROM beads WHERE is_local")
                yield from (uid for (uid,) in known)
            else:
                raise IndexUnfit

    def _remove(self, uids: Iterable[bytes]) -> None:
        rows = [{"uid": uid} for uid in uids]
        self._file.executemany(f"DELETE FROM texts WHERE rowid = {_NUMBER}", rows)
        self._file.executemany("DELETE FROM beads WHERE uid = :uid", rows)

    def _add(self, board: Board, uids: Iterable[bytes]) -> None:
        for bead in filter(None, map(board.state.bead, uids)):
            row = (bead.uid, bead.is_local)
            number = self._file.execute("INSERT INTO beads VALUES (NULL, ?, ?)", row).lastrowid
            self._file.execute(_ADD, (number, *texts_of(bead)))


def _beads_written(store: Store[TrackerState], stream: str, since: Heads) -> Iterator[bytes]:
    try:
        for event in store.events(stream, since[stream], store.follower.heads[stream]):
            # An older beadlog redacts without removing this file, in which deleted rows linger.
            if event.header.type == Redacted.TYPE:
                raise IndexUnfit
            if len(event.header.subject) == UID_BYTES:
                yield event.header.subject
    except Damage:
        raise IndexUnfit from None  # It is of some other log, such as one before a restore.
