"""The tracker as a projection: one row a subject, with the indexes kept in step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from beadlog.eventstore.projection import Fact, Saw, State, Subject
from beadlog.eventstore.tables import Table, Tables
from beadlog.projections.streams import LOCAL
from beadlog.projections.tracker import events
from beadlog.projections.tracker.events import LEASE, LOCAL_EDGES, UID_BYTES, VOCABULARY
from beadlog.projections.tracker.fold import apply
from beadlog.projections.tracker.fold.draft import Draft
from beadlog.projections.tracker.fold.frontier import Frontier
from beadlog.projections.tracker.fold.indexes import Indexes
from beadlog.projections.tracker.fold.model import Bead, Conflict, Lease, Setting

FOLD_VERSION = 8
_SETTINGS = (events.CONFIG, events.KEY_VALUE, events.MEMORY)


class TrackerState:
    version = FOLD_VERSION
    vocabulary = VOCABULARY
    unsynced = LOCAL

    def __init__(self, tables: Tables) -> None:
        self.beads = tables.table("beads", Bead)
        self.wisps = tables.table("wisps", Bead)
        self.local_edges = tables.table("local edges", Bead)
        self.leases = tables.table("leases", Lease)
        self.settings = tables.table("settings", Setting)
        self.conflicted = tables.table("conflicted", bytes)
        self._unknown = tables.table("unknown subjects", State)
        self.indexes = Indexes(tables)
        self._frontier = Frontier(tables, self.indexes, self.bead)
        self.holds_back = self._frontier.holds_back
        """It rests on nothing that has to settle."""

    @property
    def frontier(self) -> Frontier:
        self._frontier.settle()
        return self._frontier

    @property
    def counts(self) -> Table[int]:
        self._frontier.settle()
        return self.indexes.counts

    def record(self, uid: bytes) -> Bead | None:
        """The bead with its local edges, even if deleted. A promoted wisp is the synced bead."""
        bead = self.beads.get(uid)
        if bead is None or not bead.id:
            bead = self.wisps.get(uid)
            return bead if bead is not None and bead.id else None
        if (local := self.local_edges.get(uid)) is not None and local.edges:
            return replace(bead, edges=apply.with_edges(local.edges, bead.edges))
        return bead

    def bead(self, uid: bytes) -> Bead | None:
        bead = self.record(uid)
        return None if bead is None or bead.is_deleted else bead

    def load(self, stream: str, subject: bytes) -> Subject | None:
        table, key = self._row(stream, subject)
        state: Subject | None = table.get(key)
        return state

    def save(self, stream: str, subject: bytes, state: Any) -> None:
        table, key = self._row(stream, subject)
        is_bead = table is self.beads or table is self.wisps or table is self.local_edges
        before = self.record(key) if is_bead else None
        if stream != LOCAL and (is_bead or table is self.settings):
            if state is not None and _has_conflicts(state):
                self.conflicted.put(subject, b"")
            elif (former := table.get(key)) is not None and _has_conflicts(former):
                self.conflicted.delete(subject)
        if state is None:
            table.delete(key)
        else:
            table.put(key, state)
        if is_bead:
            after = self.record(key)
            self.indexes.update(before, after)
            self._frontier.touch(key, before, after)

    def unsynced_subjects(self) -> list[bytes]:
        mark = f"{LOCAL}:".encode()
        return [
            *self.wisps.keys(),
            *(LOCAL_EDGES + uid for uid, _ in self.local_edges.scan()),
            *(LEASE + uid for uid, _ in self.leases.scan()),
            *(key[len(mark) :] for key in self._unknown.keys(mark)),
        ]

    def settle(self) -> None:
        self._frontier.settle()

    def extend(self, stream: str, subject: bytes, state: Any, facts: Sequence[Fact]) -> Subject:
        table, key = self._row(stream, subject)
        if table is self.settings:
            return _extend_setting(replace(state) if state else Setting(), facts)
        if table is self.leases:
            return _extend_lease(replace(state) if state else Lease(), facts)
        if table is self._unknown:
            return replace(state) if state else State()
        if state is not None:
            bead: Bead = replace(state)
        elif apply.is_snapshot(facts[0]):
            bead = apply.born(key, facts[0], is_local=stream == LOCAL)
        else:
            bead = Bead(uid=key, is_local=stream == LOCAL)
        draft = Draft(bead) if len(facts) > 1 else None
        for fact in facts:
            apply.apply(bead, fact, None, draft)
            if bead.conflicts:
                bead.conflicts = _without_settled(bead.conflicts, fact)
        if draft:
            draft.finish()
        return bead

    def merge(self, stream: str, subject: bytes, facts: Sequence[Fact], saw: Saw) -> Subject:
        from beadlog.projections.tracker.fold.merge import find_conflicts, merge_bead

        table, key = self._row(stream, subject)
        if table is self.settings:
            setting = _extend_setting(Setting(), facts)
            setting.conflicts = find_conflicts(_with_first_prefix(subject, facts), saw)
            return setting
        if table is self.leases:
            return _extend_lease(Lease(), facts)
        if table is self._unknown:
            return State()
        return merge_bead(key, facts, saw, is_local=stream == LOCAL)

    def _row(self, stream: str, subject: bytes) -> tuple[Table[Any], bytes]:
        if len(subject) == UID_BYTES:
            return self.wisps if stream == LOCAL else self.beads, subject
        kind, key = subject[:-UID_BYTES], subject[-UID_BYTES:]
        if stream != LOCAL and kind in _SETTINGS:
            return self.settings, subject
        if stream == LOCAL and kind in (LOCAL_EDGES, LEASE):
            return self.leases if kind == LEASE else self.local_edges, key
        return self._unknown, f"{stream}:".encode() + subject


def _has_conflicts(state: Bead | Setting) -> bool:
    has_rivals = type(state) is Bead and len(state.claims) > 1
    return has_rivals or bool(state.conflicts)


def _without_settled(conflicts: tuple[Conflict, ...], fact: Fact) -> tuple[Conflict, ...]:
    from beadlog.projections.tracker.fold.merge import without_settled

    return without_settled(conflicts, fact)


def _with_first_prefix(subject: bytes, facts: Sequence[Fact]) -> Sequence[Fact]:
    """The first prefix is in use even if it was a guess, so it is a side of any conflict."""
    if subject != events.setting_subject("issue_prefix") or not facts:
        return facts
    if type((first := facts[0]).body) is not events.SettingChanged:
        return facts
    return [replace(first, body=replace(first.body, is_asked_for=True)), *facts[1:]]


def _extend_setting(setting: Setting, facts: Sequence[Fact]) -> Setting:
    for fact in facts:
        if type(fact.body) is events.SettingChanged:
            if fact.body.is_default and (setting.is_chosen or setting.value is not None):
                continue
            text = fact.text or {}
            setting.key, setting.value = text.get("key", setting.key), text.get("value")
            setting.is_chosen = not fact.body.is_default
        if setting.conflicts:
            setting.conflicts = _without_settled(setting.conflicts, fact)
    return setting


def _extend_lease(lease: Lease, facts: Sequence[Fact]) -> Lease:
    for fact in facts:
        if type(body := fact.body) is events.LeaseRenewed:
            lease.holder, lease.node = body.holder, body.node
            lease.heartbeat_at, lease.expires_at = body.heartbeat_at, body.expires_at
    return lease
