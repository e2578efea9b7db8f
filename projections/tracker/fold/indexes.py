"""Tables that follow from each bead alone: who has an id, who depends on whom, and listings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter

from beadlog.eventstore.tables import Table, Tables
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.vocabulary import (
    DEFERRED,
    PARENT_CHILD,
    PINNED,
    UNLISTED_TYPES,
    WAITS_FOR,
    normal_name,
)

EVERY_BEAD = b"*\0"
BY_LABEL, BY_ASSIGNEE, BY_TYPE = b"l", b"a", b"t"
LISTED, UNLISTED = b"v", b"h"
STATUS_COUNT, PREFIX_COUNT, LABEL_COUNT = b"status\0", b"prefix\0", b"label\0"
PINNED_COUNT, EPHEMERAL_COUNT, WAITS_FOR_COUNT = b"pinned", b"ephemeral\0", b"waits-for"
_BEAD_COUNT = b"beads"
LIVE_CHILDREN, CLOSED_CHILDREN = b"live\0", b"closed\0"
"""Each is followed by a parent's uid."""

_TIME_BYTES = 8
_CLAIM_BYTES = 1 + _TIME_BYTES + UID_BYTES
_HALF = 1 << 63
_NUMBER_DIGITS = 18
_NUMBER_LIMIT: int = 10**_NUMBER_DIGITS
_ids = attrgetter("id", "former_ids")
_indexed = attrgetter(
    "status",
    "assignee",
    "priority",
    "labels",
    "edges",
    "title",
    "id",
    "issue_type",
    "external_ref",
    "created_at",
    "pinned",
    "ephemeral",
    "is_template",
    "is_local",
    "is_deleted",
    "former_ids",
    "defer_until",
)
"""Every field that an index is made from."""


def time_key(time_us: int) -> bytes:
    """Bytes that sort as the times do."""
    try:
        return (time_us + _HALF).to_bytes(_TIME_BYTES)
    except OverflowError:
        return (b"\0" if time_us < 0 else b"\xff") * _TIME_BYTES


def prefix_of(issue_id: str) -> str:
    return issue_id.partition(".")[0].rpartition("-")[0]


def suffixed(issue_id: str, uid: bytes) -> str:
    """The id of a bead that lost its own to an earlier bead."""
    return f"{issue_id}-{uid[:3].hex()}"


def shelf(bead: Bead) -> bytes:
    """Keeps what a plain `list` hides out of its way."""
    is_unlisted = bead.ephemeral or bead.is_template or bead.issue_type in UNLISTED_TYPES
    return UNLISTED if is_unlisted else LISTED


def facet(kind: bytes, name: str) -> bytes:
    """The start of the keys of all beads with one label, assignee or type."""
    return kind + name.encode(errors="replace") + b"\0"


def loser_key(actor: str) -> bytes:
    return normal_name(actor).encode(errors="replace") + b"\0"


def narrow_facets(bead: Bead) -> list[bytes]:
    """Those that a bead is in, besides `EVERY_BEAD`. Tasks are too many to be worth one."""
    facets = [facet(BY_LABEL, label) for label in bead.labels] if bead.labels else []
    if bead.assignee:
        facets.append(facet(BY_ASSIGNEE, bead.assignee))
    if bead.issue_type != "task":
        facets.append(facet(BY_TYPE, bead.issue_type))
    return facets


class Indexes:
    def __init__(self, tables: Tables) -> None:
        self.ids = tables.table("ids", bytes)
        """For each id, the beads that want it, the rightful one first."""
        self.aliases = tables.table("aliases", str)
        self.former_ids = tables.table("former ids", bytes)
        """Keyed by id, NUL, uid: the ids of deleted beads, and those given up in a rename."""
        self.numbers = tables.table("numbers", bytes)
        """Keyed by stem, NUL, a number (highest first), uid: those in present and former ids."""
        self.incoming = tables.table("incoming", bytes)
        """Keyed by target, type, NUL, dependent."""
        self.listing = tables.table("listing", bytes)
        """Keyed by facet, shelf, status, NUL, then the order of `list`. Ends in the uid."""
        self.wakes = tables.table("wakes", bytes)
        """Keyed by time, uid: the lasting beads that are deferred until then, blocked or not."""
        self.losers = tables.table("losers", bytes)
        """Keyed by actor, NUL, time (latest first), uid: the claims that were lost."""
        self.counts = tables.table("counts", int)
        self.count_steps: defaultdict[bytes, int] = defaultdict(int)
        """What `settle` will add to the counts."""

    def holders(self, issue_id: str) -> list[bytes]:
        wants = self.ids.get(issue_id.encode(errors="replace"))
        return [want[-UID_BYTES:] for want in _split(wants)] if wants else []

    def count(self, key: bytes) -> int:
        """One of the counts that follow from each bead alone, and so need no `settle`."""
        return (self.counts.get(key) or 0) + self.count_steps.get(key, 0)

    def size(self) -> int:
        return self.count(_BEAD_COUNT)

    def label_count(self, label: str) -> int:
        return self.count(LABEL_COUNT + label.encode(errors="replace"))

    def highest_number(self, stem: str, below: int = _NUMBER_LIMIT) -> int:
        """The highest that has ever followed `stem` in an id, or 0."""
        prefix = stem.encode() + b"\0"
        for key, _ in self.numbers.scan(prefix, _descending(below - 1)):
            return _NUMBER_LIMIT - int.from_bytes(key[len(prefix) : -UID_BYTES])
        return 0

    def dependents(self, uid: bytes, edge_type: str) -> Iterator[bytes]:
        prefix = uid + edge_type.encode() + b"\0"
        return (key[-UID_BYTES:] for key, _ in self.incoming.scan(prefix))

    def update(self, before: Bead | None, after: Bead | None) -> None:
        if (before and (before.claims or before.losses)) or (
            after and (after.claims or after.losses)
        ):
            _swap(self.losers, _loser_rows(before), _loser_rows(after))
        if before and after and _indexed(before) == _indexed(after):
            return
        old = None if before is None or before.is_deleted else before
        new = None if after is None or after.is_deleted else after
        if before or (after and (after.is_deleted or after.former_ids)):
            _swap(self.former_ids, _former_rows(before), _former_rows(after))
        if not (before and after and _ids(before) == _ids(after)):
            _swap(self.numbers, _number_rows(before), _number_rows(after))
        if old is None or new is None or _want(old) != _want(new) or old.id != new.id:
            if old:
                self._change_wants(old, -1)
            if new:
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
        steps[_BEAD_COUNT] += step
        steps[STATUS_COUNT + shelf(bead) + bead.status.encode()] += step
        steps[PREFIX_COUNT + prefix_of(bead.id).encode()] += step
        for label in bead.labels:
            steps[LABEL_COUNT + label.encode()] += step
        for edge in bead.edges:
            if edge.type == WAITS_FOR:
                steps[WAITS_FOR_COUNT] += step
            elif edge.type == PARENT_CHILD and bead.status != PINNED:
                steps[(LIVE_CHILDREN if bead.is_live else CLOSED_CHILDREN) + edge.target] += step
        if bead.pinned and bead.status != PINNED:
            steps[PINNED_COUNT] += step
        if bead.ephemeral:
            steps[EPHEMERAL_COUNT + bead.status.encode()] += step

    def _change_wants(self, bead: Bead, step: int) -> None:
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


def _number_rows(bead: Bead | None) -> dict[bytes, bytes]:
    """`bd-7.2` has 7 after the stem `bd-`, and 2 after `bd-7.`."""
    rows: dict[bytes, bytes] = {}
    if bead is None:
        return rows
    for issue_id in (bead.id, *bead.former_ids):
        stem = b""
        for part in issue_id.encode().split(b"."):
            name, hyphen, digits = part.rpartition(b"-")
            if digits.isdigit() and len(digits) <= _NUMBER_DIGITS:
                rows[stem + name + hyphen + b"\0" + _descending(int(digits)) + bead.uid] = b""
            stem += part + b"."
    return rows


def _descending(number: int) -> bytes:
    return (_NUMBER_LIMIT - number).to_bytes(8)


def _incoming_rows(bead: Bead | None) -> dict[bytes, bytes]:
    if bead is None or not bead.edges:
        return {}
    return {edge.target + edge.type.encode() + b"\0" + bead.uid: b"" for edge in bead.edges}


def _wake_rows(bead: Bead | None) -> dict[bytes, bytes]:
    if bead is None or bead.status != DEFERRED or bead.defer_until is None or bead.ephemeral:
        return {}
    return {time_key(bead.defer_until) + bead.uid: b""}


def _loser_rows(bead: Bead | None) -> dict[bytes, bytes]:
    if bead is None or not (bead.claims or bead.losses):
        return {}
    return {loser_key(x.assignee) + time_key(-x.time) + bead.uid: b"" for x in bead.lost_claims}


def _listing_rows(bead: Bead) -> dict[bytes, bytes]:
    place = b"%b%b\0%c%b%b\0%b" % (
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
    for each in narrow_facets(bead):
        rows[each + place] = b""
    return rows
