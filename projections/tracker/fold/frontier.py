"""Which beads are blocked and which could be ready, repaired around each change.

Nothing here depends on the time or on config. A bead that is deferred, itself or through a parent,
waits in a lane sorted by when it wakes, and queries compare that with their `now`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from beadlog.eventstore.tables import Tables
from beadlog.projections.tracker.events import Edge
from beadlog.projections.tracker.fold.indexes import (
    CLOSED_CHILDREN,
    EVERY_BEAD,
    LIVE_CHILDREN,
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
_NO_INFLUENCE = (False, None, None)


class Frontier:
    def __init__(
        self, tables: Tables, indexes: Indexes, bead: Callable[[bytes], Bead | None]
    ) -> None:
        self.rows = tables.table("frontier", bytes)
        """Keyed by facet, then by the bead's place."""
        self.blocked = tables.table("blocked", bytes)
        self.awaiting_external = tables.table("awaiting external", bytes)
        """Live beads with a blocking edge to another project, which a query has to ask about."""
        self._sleeps = tables.table("sleeps", bytes)
        """By uid: what comes before the place of a bead that sleeps, which a parent may decide."""
        self._indexes = indexes
        self._bead = bead
        self._stale: dict[bytes, tuple[Bead | None, Bead | None]] = {}
        """The live bead that the rows were made for, if any, and the one that there is now."""
        self._changed_targets: set[bytes] = set()
        self._changed_families: set[bytes] = set()

    def touch(self, uid: bytes, before: Bead | None, after: Bead | None) -> None:
        """Note what a bead's change may have made stale."""
        old, new = _influence(before) if before else _NO_INFLUENCE, _influence(after)
        if old[0] or new[0]:
            was = self._stale[uid][0] if uid in self._stale else before if old[0] else None
            self._stale[uid] = (was, after if new[0] else None)
        if old[0] != new[0] or old[2] != new[2]:
            self._changed_targets.add(uid)
        if (
            old[0] != new[0]
            or old[1] != new[1]
            or (before and after and before.edges != after.edges)
        ):
            self._changed_families.add(uid)
            for bead in (before, after):
                if bead and bead.edges:
                    self._changed_families.update(bead.parent_uids)

    def settle(self) -> None:
        stale, indexes = self._stale, self._indexes
        if not (stale or self._changed_targets or self._changed_families or indexes.count_steps):
            return
        if not indexes.incoming.is_unused:
            for uid in self._changed_targets:
                self._doubt(key[-len(uid) :] for key, _ in indexes.incoming.scan(uid))
        if self._changed_families and indexes.count(WAITS_FOR_COUNT):
            for uid in self._changed_families:
                self._doubt(indexes.dependents(uid, WAITS_FOR))
        self._changed_targets.clear()
        self._changed_families.clear()
        known: dict[bytes, bool] = {}
        while stale:
            uid, (was, bead) = stale.popitem()
            was_blocked = is_blocked = False
            if was and was.edges:
                was_blocked = self.blocked.get(uid) is not None
                if any(map(is_external_blocker, was.edges)):
                    self.awaiting_external.delete(uid)
            if bead and bead.edges:
                is_blocked = self._is_blocked(bead, known)
                if any(map(is_external_blocker, bead.edges)):
                    self.awaiting_external.put(uid, b"")
            if is_blocked != was_blocked:
                self._set_blocked(uid, is_blocked)
                self._doubt(indexes.dependents(uid, PARENT_CHILD))
            self._move(uid, None if was_blocked else was, None if is_blocked else bead)
        indexes.settle()

    def place_of(self, uid: bytes) -> bytes | None:
        """Lane, priority, creation time, id, NUL, uid; or `SLEEPING`, a time, and that."""
        bead = self._bead(uid)
        place = _waking_place(bead) if bead and self.blocked.get(uid) is None else None
        return place and (self._sleeps.get(uid) or b"") + place

    def holds_back(self, edge: Edge) -> bool:
        """Whether this edge by itself blocks the live bead that has it."""
        if edge.type not in BLOCKING_TYPES or (target := self._bead(edge.target)) is None:
            return False
        if edge.type in HARD_BLOCKERS:
            return target.is_live
        is_any = jsontext.members(edge.metadata or "{}").get("gate") == '"any-children"'
        if is_any and self._indexes.count(CLOSED_CHILDREN + target.uid):
            return False
        return self._indexes.count(LIVE_CHILDREN + target.uid) > 0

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

    def _doubt(self, uids: Iterable[bytes]) -> None:
        """These have not changed, but a neighbour has."""
        for uid in uids:
            if uid not in self._stale and (bead := self._bead(uid)) and bead.is_live:
                self._stale[uid] = (bead, bead)

    def _sleep_of(self, bead: Bead) -> bytes:
        wakes = [bead.defer_until, *(_influence(self._bead(p))[2] for p in bead.parent_uids)]
        times = [time for time in wakes if time is not None]
        return SLEEPING + time_key(max(times)) if times else b""

    def _set_blocked(self, uid: bytes, is_blocked: bool) -> None:
        self._indexes.count_steps[BLOCKED_COUNT] += 1 if is_blocked else -1
        if is_blocked:
            self.blocked.put(uid, b"")
        else:
            self.blocked.delete(uid)

    def _move(self, uid: bytes, was: Bead | None, bead: Bead | None) -> None:
        """Replace the rows of one unblocked bead with those of another."""
        old, new = was and _waking_place(was), bead and _waking_place(bead)
        slept = sleep = b""
        if was and old and (was.edges or was.defer_until is not None):
            slept = self._sleeps.get(uid) or b""
        if bead and new and (bead.edges or bead.defer_until is not None):
            sleep = self._sleep_of(bead)
        if sleep != slept:
            if sleep:
                self._sleeps.put(uid, sleep)
            else:
                self._sleeps.delete(uid)
        elif was and bead and old == new and narrow_facets(was) == narrow_facets(bead):
            return
        steps = self._indexes.count_steps
        if was and old:
            place = slept + old
            for facet in (EVERY_BEAD, *narrow_facets(was)):
                self.rows.delete(facet + place)
                steps[LANE_COUNT + facet + place[:1]] -= 1
        if bead and new:
            place = sleep + new
            for facet in (EVERY_BEAD, *narrow_facets(bead)):
                self.rows.put(facet + place, b"")
                steps[LANE_COUNT + facet + place[:1]] += 1


def _waking_place(bead: Bead) -> bytes | None:
    """Where a bead stands once nothing blocks or defers it, if its status lets it be ready."""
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
    return b"%c%c%b%b\0%b" % (lane, bead.priority, created, bead.id.encode(), bead.uid)


def is_external_blocker(edge: Edge) -> bool:
    return edge.type in HARD_BLOCKERS and edge.target_id.startswith(EXTERNAL)


def _influence(bead: Bead | None) -> tuple[bool, bool | None, int | None]:
    """What neighbours care about: is it live, is it closed, and until when do its children wait?"""
    if bead is None or bead.is_deleted:
        return _NO_INFLUENCE
    is_undated = bead.status == DEFERRED and bead.defer_until is None
    return bead.is_live, bead.status == CLOSED, _NEVER if is_undated else bead.defer_until
