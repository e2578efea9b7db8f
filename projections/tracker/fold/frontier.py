"""Which beads are blocked and which could be ready, repaired around each change.

Nothing here depends on the time or on config. A bead that is deferred, itself or through a parent,
waits in a lane sorted by when it wakes, and queries compare that with their `now`.
"""

from __future__ import annotations

from collections.abc import Callable

from beadlog.eventstore.tables import Tables
from beadlog.projections.tracker.events import Edge
from beadlog.projections.tracker.fold.indexes import (
    EVERY_BEAD,
    WAITS_FOR_COUNT,
    Indexes,
    narrow_facets,
    time_key,
)
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.vocabulary import (
    BLOCKING_TYPES,
    CLOSED,
    DEFERRED,
    EXTERNAL,
    HARD_BLOCKERS,
    OPEN,
    PARENT_CHILD,
    STATUS_CATEGORIES,
    UNREADY_TYPES,
    WAITS_FOR,
)
from beadlog.projections.values import jsontext

# A lane is a set of these bits, so that a query skips whole kinds of beads unread.
ASSIGNED, EPHEMERAL, UNREADY_TYPE, CUSTOM_STATUS = 1, 2, 4, 8
SLEEPING = b"\xfe"
BLOCKED_COUNT, LANE_COUNT = b"blocked", b"lane\0"
_NEVER = 1 << 62


class Frontier:
    def __init__(
        self, tables: Tables, indexes: Indexes, bead: Callable[[bytes], Bead | None]
    ) -> None:
        self.rows = tables.table("frontier", bytes)
        """Keyed by facet, then by the bead's place."""
        self.blocked = tables.table("blocked", bytes)
        self.awaiting_external = tables.table("awaiting external", bytes)
        """Live beads with a blocking edge to another project, which a query has to ask about."""
        self._places = tables.table("frontier places", list[bytes])
        """By uid: the place, and then the facets that it is under."""
        self._indexes = indexes
        self._bead = bead
        self._stale: set[bytes] = set()
        self._changed_targets: set[bytes] = set()
        self._changed_families: set[bytes] = set()

    def touch(self, uid: bytes, before: Bead | None, after: Bead | None) -> None:
        """Note what a bead's change may have made stale."""
        old, new = _influence(before), _influence(after)
        if old[0] or new[0]:
            self._stale.add(uid)
        if old[0] != new[0] or old[2] != new[2]:
            self._changed_targets.add(uid)
        if old[:2] != new[:2] or (before and after and before.edges != after.edges):
            self._changed_families.add(uid)
            for bead in (before, after):
                if bead and bead.edges:
                    self._changed_families.update(bead.parent_uids)

    def settle(self) -> None:
        stale, indexes = self._stale, self._indexes
        indexes.settle()
        for uid in self._changed_targets:
            stale.update(key[-len(uid) :] for key, _ in indexes.incoming.scan(uid))
        if self._changed_families and indexes.counts.get(WAITS_FOR_COUNT):
            for uid in self._changed_families:
                stale.update(indexes.dependents(uid, WAITS_FOR))
        self._changed_targets.clear()
        self._changed_families.clear()
        known: dict[bytes, bool] = {}
        while stale:
            uid = stale.pop()
            bead = self._bead(uid)
            if bead is not None and not bead.is_live:
                bead = None
            is_blocked = bead is not None and bool(bead.edges) and self._is_blocked(bead, known)
            if is_blocked != (self.blocked.get(uid) is not None):
                self._set_blocked(uid, is_blocked)
                stale.update(indexes.dependents(uid, PARENT_CHILD))
            self._place(uid, None if is_blocked else bead)
            if bead is not None and any(is_external_blocker(edge) for edge in bead.edges):
                self.awaiting_external.put(uid, b"")
            elif self.awaiting_external.get(uid) is not None:
                self.awaiting_external.delete(uid)
        indexes.settle()

    def place_of(self, uid: bytes) -> bytes | None:
        """Lane, priority, creation time, id, NUL, uid; or `SLEEPING`, a time, and that."""
        return entry[0] if (entry := self._places.get(uid)) else None

    def holds_back(self, edge: Edge) -> bool:
        """Whether this edge by itself blocks the live bead that has it."""
        if edge.type not in BLOCKING_TYPES or (target := self._bead(edge.target)) is None:
            return False
        if edge.type in HARD_BLOCKERS:
            return target.is_live
        is_any = jsontext.members(edge.metadata or "{}").get("gate") == '"any-children"'
        has_live_child = False
        for child in map(self._bead, self._indexes.dependents(target.uid, PARENT_CHILD)):
            if child is not None and is_any and child.status == CLOSED:
                return False
            if child is not None and child.is_live:
                has_live_child = True
                if not is_any:
                    break
        return has_live_child

    def _is_blocked(self, bead: Bead, known: dict[bytes, bool]) -> bool:
        """Whether live parents lead up to a bead that is held back, or round in a circle."""
        path: dict[bytes, list[bytes]] = {}
        current: Bead | None = bead
        while True:
            if current is not None and current.is_live and known.get(current.uid) is not False:
                uid = current.uid
                if uid in path or uid in known or any(map(self.holds_back, current.edges)):
                    known.update(dict.fromkeys((*path, uid), True))
                    return True
                path[uid] = current.parent_uids
            while path and not path[last := next(reversed(path))]:
                del path[last]
                known[last] = False
            if not path:
                return False
            current = self._bead(path[next(reversed(path))].pop())

    def _key(self, bead: Bead) -> bytes | None:
        is_dated = bead.status == DEFERRED and bead.defer_until is not None
        is_custom = bead.status not in STATUS_CATEGORIES
        if bead.pinned or not (bead.status == OPEN or is_dated or is_custom):
            return None
        lane = (
            (ASSIGNED if bead.assignee else 0)
            | (EPHEMERAL if bead.ephemeral else 0)
            | (UNREADY_TYPE if bead.issue_type in UNREADY_TYPES else 0)
            | (CUSTOM_STATUS if is_custom else 0)
        )
        created = time_key(bead.created_at)
        key = b"%c%c%b%b\0%b" % (lane, bead.priority, created, bead.id.encode(), bead.uid)
        wakes = [bead.defer_until, *(_influence(self._bead(p))[2] for p in bead.parent_uids)]
        if times := [time for time in wakes if time is not None]:
            return SLEEPING + time_key(max(times)) + key
        return key

    def _set_blocked(self, uid: bytes, is_blocked: bool) -> None:
        self._indexes.count_steps[BLOCKED_COUNT] += 1 if is_blocked else -1
        if is_blocked:
            self.blocked.put(uid, b"")
        else:
            self.blocked.delete(uid)

    def _place(self, uid: bytes, unblocked: Bead | None) -> None:
        old, new = self._places.get(uid), None
        if unblocked and (key := self._key(unblocked)):
            new = [key, EVERY_BEAD, *narrow_facets(unblocked)]
        if old == new:
            return
        steps = self._indexes.count_steps
        if old is not None:
            place, *facets = old
            self._places.delete(uid)
            for facet in facets:
                self.rows.delete(facet + place)
                steps[LANE_COUNT + facet + place[:1]] -= 1
        if new is not None:
            place, *facets = new
            self._places.put(uid, new)
            for facet in facets:
                self.rows.put(facet + place, b"")
                steps[LANE_COUNT + facet + place[:1]] += 1


def is_external_blocker(edge: Edge) -> bool:
    return edge.type in HARD_BLOCKERS and edge.target_id.startswith(EXTERNAL)


def _influence(bead: Bead | None) -> tuple[bool, bool | None, int | None]:
    """What neighbours care about: is it live, is it closed, and until when do its children wait?"""
    if bead is None or bead.is_deleted:
        return False, None, None
    is_undated = bead.status == DEFERRED and bead.defer_until is None
    return bead.is_live, bead.status == CLOSED, _NEVER if is_undated else bead.defer_until
