"""Tables that follow from each bead alone: who has an id, who depends on whom, and listings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter

from beadlog.eventstore.tables import Table, Tables
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.model import Bead
from beadlog.projections.tracker.vocabulary import DEFERRED, PINNED, UNLISTED_TYPES, WAITS_FOR

EVERY_BEAD, BY_LABEL, BY_ASSIGNEE, BY_TYPE = b"*", b"l", b"a", b"t"
LISTED, UNLISTED = b"v", b"h"
STATUS_COUNT, PREFIX_COUNT, LABEL_COUNT = b"status\0", b"prefix\0", b"label\0"
PINNED_COUNT, EPHEMERAL_COUNT, WAITS_FOR_COUNT = b"pinned", b"ephemeral\0", b"waits-for"

_TIME_BYTES = 8
_CLAIM_BYTES = 1 + _TIME_BYTES + UID_BYTES
_HALF = 1 << 63
_indexed = attrgetter(
    *("status", "assignee", "priority", "labels", "edges", "title", "id", "issue_type"),
    *("external_ref", "created_at", "pinned", "ephemeral", "is_template", "is_local"),
    *("is_deleted", "former_ids", "defer_until"),
)
"""Every field that an index is made from."""


def time_key(time_us: int) -> bytes:
    """Bytes that sort as the times do."""
    if not -_HALF <= time_us < _HALF:
        time_us = -_HALF if time_us < 0 else _HALF - 1
    return (time_us + _HALF).to_bytes(_TIME_BYTES)


def prefix_of(issue_id: str) -> str:
    return issue_id.partition(".")[0].rpartition("-")[0]


def suffixed(issue_id: str, uid: bytes) -> str:
    """The id of a bead that lost its own to an earlier bead."""
    return f"{issue_id}-{uid[:3].hex()}"


def shelf(bead: Bead) -> bytes:
    """Keeps what a plain `list` hides out of its way."""
    is_unlisted = bead.ephemeral or bead.is_template or bead.issue_type in UNLISTED_TYPES
    return UNLISTED if is_unlisted else LISTED


class Indexes:
    def __init__(self, tables: Tables) -> None:
        self.ids = tables.table("ids", bytes)
        """For each id, the beads that want it, the rightful one first."""
        self.aliases = tables.table("aliases", str)
        self.former_ids = tables.table("former ids", bytes)
        """Keyed by id, NUL, uid: the ids of deleted beads, and those given up in a rename."""
        self.incoming = tables.table("incoming", bytes)
        """Keyed by target, type, NUL, dependent."""
        self.listing = tables.table("listing", bytes)
        """Keyed by facet, NUL, shelf, status, NUL, then the order of `list`. Ends in the uid."""
        self.wakes = tables.table("wakes", bytes)
        """Keyed by time, uid: the lasting beads that are deferred until then, blocked or not."""
        self.counts = tables.table("counts", int)
        self.count_steps: defaultdict[bytes, int] = defaultdict(int)
        """What `settle` will add to the counts."""

    def holders(self, issue_id: str) -> list[bytes]:
        wants = self.ids.get(issue_id.encode(errors="replace")) or b""
        return [want[-UID_BYTES:] for want in _split(wants)]

    def dependents(self, uid: bytes, edge_type: str) -> Iterator[bytes]:
        prefix = uid + edge_type.encode() + b"\0"
        return (key[-UID_BYTES:] for key, _ in self.incoming.scan(prefix))

    def update(self, before: Bead | None, after: Bead | None) -> None:
        if before and after and _indexed(before) == _indexed(after):
            return
        _swap(self.former_ids, _former_rows(before), _former_rows(after))
        old = None if before is None or before.is_deleted else before
        new = None if after is None or after.is_deleted else after
        if old is None or new is None or _want(old) != _want(new) or old.id != new.id:
            self._change_wants(old, -1)
            self._change_wants(new, +1)
        if (old.edges if old else ()) != (new.edges if new else ()):
            _swap(self.incoming, _incoming_rows(old), _incoming_rows(new))
        _swap(self.listing, _listing_rows(old) if old else {}, _listing_rows(new) if new else {})
        if (old and old.status == DEFERRED) or (new and new.status == DEFERRED):
            _swap(self.wakes, _wake_rows(old), _wake_rows(new))
        if old:
            self._count(old, -1)
        if new:
            self._count(new, +1)

    def settle(self) -> None:
        for key, step in self.count_steps.items():
            if step and (total := (self.counts.get(key) or 0) + step):
                self.counts.put(key, total)
            elif step:
                self.counts.delete(key)
        self.count_steps.clear()

    def _count(self, bead: Bead, step: int) -> None:
        steps = self.count_steps
        steps[STATUS_COUNT + shelf(bead) + bead.status.encode()] += step
        steps[PREFIX_COUNT + prefix_of(bead.id).encode()] += step
        for label in bead.labels:
            steps[LABEL_COUNT + label.encode()] += step
        for edge in bead.edges:
            if edge.type == WAITS_FOR:
                steps[WAITS_FOR_COUNT] += step
        if bead.pinned and bead.status != PINNED:
            steps[PINNED_COUNT] += step
        if bead.ephemeral:
            steps[EPHEMERAL_COUNT + bead.status.encode()] += step

    def _change_wants(self, bead: Bead | None, step: int) -> None:
        if bead is None:
            return
        key, want = bead.id.encode(), _want(bead)
        stored = self.ids.get(key)
        if stored is None:
            self.ids.put(key, want)
            return
        before = _split(stored)
        wants = sorted([*before, want]) if step > 0 else [w for w in before if w != want]
        for loser in before[1:]:
            self.aliases.delete(loser[-UID_BYTES:])
        for loser in wants[1:]:
            self.aliases.put(loser[-UID_BYTES:], suffixed(bead.id, loser[-UID_BYTES:]))
        if wants:
            self.ids.put(key, b"".join(wants))
        else:
            self.ids.delete(key)


def _want(bead: Bead) -> bytes:
    # A wisp never takes an id from a synced bead, or clones would disagree.
    return (b"\1" if bead.is_local else b"\0") + time_key(bead.created_at) + bead.uid


def _split(wants: bytes) -> list[bytes]:
    return [wants[start : start + _CLAIM_BYTES] for start in range(0, len(wants), _CLAIM_BYTES)]


def _swap(table: Table[bytes], old: dict[bytes, bytes], new: dict[bytes, bytes]) -> None:
    for key in old:
        if key not in new:
            table.delete(key)
    for key, value in new.items():
        if old.get(key) != value:
            table.put(key, value)


def _former_rows(bead: Bead | None) -> dict[bytes, bytes]:
    if bead is None or not (bead.is_deleted or bead.former_ids):
        return {}
    ids = (*bead.former_ids, bead.id) if bead.is_deleted else bead.former_ids
    return {issue_id.encode() + b"\0" + bead.uid: b"" for issue_id in ids}


def _incoming_rows(bead: Bead | None) -> dict[bytes, bytes]:
    if bead is None or not bead.edges:
        return {}
    return {edge.target + edge.type.encode() + b"\0" + bead.uid: b"" for edge in bead.edges}


def _wake_rows(bead: Bead | None) -> dict[bytes, bytes]:
    if bead is None or bead.status != DEFERRED or bead.defer_until is None or bead.ephemeral:
        return {}
    return {time_key(bead.defer_until) + bead.uid: b""}


def _listing_rows(bead: Bead) -> dict[bytes, bytes]:
    place = b"\0%b%b\0%c%b%b\0%b" % (
        shelf(bead),
        bead.status.encode(),
        bead.priority,
        time_key(-bead.created_at),
        bead.id.encode(),
        bead.uid,
    )
    # What `search` looks in is here, so that it loads only the beads that match.
    searched = f"{bead.id}\0{bead.title}\0{bead.external_ref}".casefold().encode()
    rows = {EVERY_BEAD + place: searched}
    if bead.assignee:
        rows[BY_ASSIGNEE + bead.assignee.encode() + place] = b""
    if bead.issue_type != "task":
        rows[BY_TYPE + bead.issue_type.encode() + place] = b""
    for label in bead.labels:
        rows[BY_LABEL + label.encode() + place] = b""
    return rows
