"""Ordered tables: rows in memory, over an optional checkpoint."""

from __future__ import annotations

from collections.abc import Container, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from msgspec import Raw, Struct, msgpack

from beadlog.eventstore.checkpoint import Checkpoint, CheckpointBroken
from beadlog.eventstore.event import encode

if TYPE_CHECKING:
    from sortedcontainers import SortedList

V = TypeVar("V")

_FIRST_PAGE_ROWS = 16
_LARGEST_PAGE_ROWS = 4096
_MOST_FETCHED_ROWS = 20_000
# Sorting this many keys for each scan costs a command less than importing sortedcontainers.
_FEW_ROWS = 128
WIDE_ROWS_IN_MEMORY = 10_000
# Index rows are written far faster many at once and in order, so bulk work holds back a share of
# those that it has written so far, within these bounds.
INDEX_ROWS_IN_MEMORY = (500_000, 3_000_000)


class Table(Generic[V]):
    """Maps byte keys to values, in key order. A value that was put or got must not be changed."""

    def __init__(self, name: str, value_type: type[V], base: Checkpoint | None) -> None:
        self.name = name
        self.changed: dict[bytes, V | None] = {}
        """Rows that differ from the checkpoint; None marks a deletion."""
        self.is_wide = isinstance(value_type, type) and issubclass(value_type, Struct)
        self._base = base
        self._stored_tables: Container[str] = base.tables if base else ()
        self._value_type = value_type
        self._decoder: msgpack.Decoder[V] | None = None
        self._fetched: dict[bytes, V | None] = {}
        # Sorting waits for the first scan, since most tables are only ever read by key.
        self._sorted_keys: SortedList[bytes] | None = None
        self._unsorted_keys: list[bytes] = []

    def get(self, key: bytes) -> V | None:
        if key in self.changed:
            return self.changed[key]
        if self.name not in self._stored_tables:
            return None
        fetched = self._fetched
        if key in fetched:
            return fetched[key]
        assert self._base is not None
        if len(fetched) >= _MOST_FETCHED_ROWS:
            fetched.clear()
        stored = self._base.get(self.name, key)
        value = fetched[key] = None if stored is None else self._decode(stored)
        return value

    def put(self, key: bytes, value: V | None) -> None:
        """Set a row, or delete it with None."""
        if self._sorted_keys is not None and key not in self.changed:
            self._unsorted_keys.append(key)
        self.changed[key] = value

    def delete(self, key: bytes) -> None:
        if self.name in self._stored_tables:
            self.put(key, None)
        elif key in self.changed:
            if self._sorted_keys is not None:
                self._in_order().remove(key)
            del self.changed[key]

    @property
    def is_unused(self) -> bool:
        """Whether it is known to be empty, without a look."""
        return not self.changed and self.name not in self._stored_tables

    def scan(self, prefix: bytes = b"", start: bytes = b"") -> Iterator[tuple[bytes, V]]:
        """The rows whose keys begin with `prefix`, from `prefix + start` on, read as needed."""
        if self.is_unused:
            return
        stem = prefix.rstrip(b"\xff")
        stop = stem[:-1] + bytes([stem[-1] + 1]) if stem else None
        low: bytes | None = prefix + start
        size = _FIRST_PAGE_ROWS
        while low is not None and low != stop:
            rows, low = self._page(low, stop, size)
            yield from rows
            size = min(size * 4, _LARGEST_PAGE_ROWS)

    def keys(self, prefix: bytes = b"") -> Iterator[bytes]:
        return (key for key, _ in self.scan(prefix))

    def encodable_rows(self) -> Iterator[tuple[bytes, object]]:
        """All rows in order, with values that only serve to be encoded. None is decoded for it."""
        changed = self.changed
        if self.name not in self._stored_tables:
            return ((key, changed[key]) for key in sorted(changed) if changed[key] is not None)
        if self._value_type is bytes:
            return self.scan()
        stored = Table(self.name, bytes, self._base)
        stored.changed = {k: None if v is None else encode(v) for k, v in changed.items()}
        return ((key, Raw(value)) for key, value in stored.scan())

    def write_to(self, checkpoint: Checkpoint) -> None:
        """Move the changed rows into the checkpoint's open write."""
        if self.changed:
            changed = self.changed
            deleted = [key for key, value in changed.items() if value is None]
            keys = (
                [key for key, value in changed.items() if value is not None]
                if deleted
                else list(changed)
            )
            # Wide rows land in the order of their making, which keeps neighbours on one page.
            if not self.is_wide:
                keys.sort()
            values: Iterator[Any] = map(changed.__getitem__, keys)
            stored = values if self._value_type is bytes else map(encode, values)
            checkpoint.write(
                self.name, zip(keys, stored, strict=True), deleted, is_wide=self.is_wide
            )
        self.forget()

    def forget(self) -> None:
        self.changed.clear()
        self._fetched.clear()
        self._sorted_keys = None
        self._unsorted_keys.clear()

    def _changed_keys(self, low: bytes, stop: bytes | None, limit: int) -> list[bytes]:
        if self._sorted_keys is None and len(self.changed) <= _FEW_ROWS:
            return sorted(k for k in self.changed if low <= k and (not stop or k < stop))[:limit]
        return list(islice(self._in_order().irange(low, stop, (True, False)), limit))

    def _in_order(self) -> SortedList[bytes]:
        if self._sorted_keys is None:
            from sortedcontainers import SortedList

            self._sorted_keys = SortedList(self.changed)
        elif self._unsorted_keys:
            self._sorted_keys.update(self._unsorted_keys)
            self._unsorted_keys.clear()
        return self._sorted_keys

    def _page(
        self, low: bytes, stop: bytes | None, size: int
    ) -> tuple[list[tuple[bytes, V]], bytes | None]:
        """The next rows from both layers, and the key to go on from."""
        is_stored = self.name in self._stored_tables
        stored = self._base.page(self.name, low, stop, size) if self._base and is_stored else []
        if len(stored) == size:
            stop = stored[-1][0] + b"\0"
        newer: list[bytes] = []
        if self.changed:
            newer = self._changed_keys(low, stop, size)
            if len(newer) == size:
                stop = newer[-1] + b"\0"
        if newer:
            in_range = (row for row in stored if stop is None or row[0] < stop)
            stored = [row for row in in_range if row[0] not in self.changed]
        rows: list[tuple[bytes, Any]] = stored
        if self._value_type is not bytes:
            rows = [(key, self._decode(value)) for key, value in stored]
        if newer:
            rows += [(key, value) for key in newer if (value := self.changed[key]) is not None]
            rows.sort(key=lambda row: row[0])
        return rows, stop

    def _decode(self, stored: bytes) -> V:
        if self._value_type is bytes:
            return cast(V, stored)
        if self._decoder is None:
            self._decoder = msgpack.Decoder(self._value_type)
        try:
            return self._decoder.decode(stored)
        except (ValueError, TypeError) as error:
            raise CheckpointBroken(error) from None


class Tables:
    """All the tables of one projection. With no checkpoint under them, they are a replay."""

    def __init__(self, base: Checkpoint | None = None) -> None:
        self.base = base
        self.by_name: dict[str, Table[Any]] = {}
        self._relieved_rows = 0

    def table(self, name: str, value_type: type[V]) -> Table[V]:
        table = self.by_name[name] = Table(name, value_type, self.base)
        return table

    def changed_rows(self) -> int:
        return sum(len(table.changed) for table in self.by_name.values())

    def spill(self, *, only_wide: bool = False) -> bool:
        """Move rows from memory into a write to the checkpoint, if one can be opened."""
        if self.base is None or not self.base.start_writing():
            return False
        for table in self.by_name.values():
            if table.is_wide or not only_wide:
                table.write_to(self.base)
        return True

    def relieve(self) -> None:
        """Spill if bulk work has put too much in memory."""
        wide = sum(len(table.changed) for table in self.by_name.values() if table.is_wide)
        narrow = self.changed_rows() - wide
        least, most = INDEX_ROWS_IN_MEMORY
        if narrow >= min(max(least, self._relieved_rows // 2), most):
            self._relieved_rows += narrow
            self.spill()
        elif wide >= WIDE_ROWS_IN_MEMORY:
            self.spill(only_wide=True)

    def forget(self) -> None:
        for table in self.by_name.values():
            table.forget()
