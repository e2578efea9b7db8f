"""What the events that just came in mean for this clone. Reads only the beads that they touch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from beadlog.eventstore.event import Event, Header
from beadlog.eventstore.follower import Progress
from beadlog.eventstore.progress import reported
from beadlog.projections.streams import BOOKBAG, TRACKER
from beadlog.projections.tracker import events as kinds
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.fold.merge import writes
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries.conflicts import (
    CLAIM,
    OpenConflict,
    between_beads,
    of_subject,
)
from beadlog.projections.tracker.queries.crossings import Arrival, around
from beadlog.projections.tracker.vocabulary import CLOSED, ORDERING_TYPES
from beadlog.projections.values.times import SECOND_US, format_time
from beadlog.projections.workspace import Workspace
from beadlog.sync.report import Report

CLOCK_TOLERANCE_US = 300 * SECOND_US
_LAST_DATE_US = 253_402_300_799 * SECOND_US
_LINKED, _NAMED, _SHIFTED = 1, 2, 4
_MAY_REOPEN = _LINKED | _SHIFTED
"""The edges of a bead that is live again count again."""
_EFFECTS = {
    kinds.Created.TYPE: _LINKED | _NAMED,
    kinds.Linked.TYPE: _LINKED,
    kinds.Reparented.TYPE: _LINKED | _SHIFTED,
    kinds.Unlinked.TYPE: _SHIFTED,
    kinds.Closed.TYPE: _SHIFTED,
    kinds.Deleted.TYPE: _SHIFTED,
    kinds.Reopened.TYPE: _MAY_REOPEN,
    kinds.Renamed.TYPE: _NAMED,
}


class News(NamedTuple):
    kind: str
    """`lost_claim`, `id_changed`, `cycle`, `conflict` or `clock`."""
    id: str
    message: str


class _Arrivals:
    """What has to be known of one stream's new events, which may be too many to hold."""

    def __init__(self, events: Iterable[Event], clocks: _Clocks) -> None:
        self.hashes: set[bytes] = set()
        self.subjects: dict[bytes, int] = {}
        """Each with what may have happened to it: any of `_LINKED`, `_NAMED` and `_SHIFTED`."""
        for event in events:
            header = event.header
            self.hashes.add(event.hash)
            self.subjects[header.subject] = self.subjects.get(header.subject, 0) | _effects(event)
            clocks.hear(header)


def _effects(event: Event) -> int:
    if event.header.type == kinds.Updated.TYPE and (fact := kinds.VOCABULARY.read(event)):
        return _MAY_REOPEN if "status" in fact.body.names else 0
    return _EFFECTS.get(event.header.type, 0)


def news_of(workspace: Workspace, report: Report) -> list[News]:
    """What a person or agent on this clone should hear after an exchange."""
    outside = workspace.surroundings
    clocks, news = _Clocks(outside.clock() + CLOCK_TOLERANCE_US), []
    if (arrived := _Arrivals(report.streams[TRACKER].received, clocks)).hashes:
        news = workspace.tracker.read(lambda b: list(_of_beads(b, arrived, outside.progress)))
    if judged := _Arrivals(report.streams[BOOKBAG].received, clocks).hashes:
        news += (
            _conflict(entry)
            for entry in workspace.bookbag.conflicts()
            if any(bytes.fromhex(side["event"]) in judged for side in entry["sides"])
        )
    return [*news, *clocks.news()]


def _of_beads(board: Board, arrived: _Arrivals, progress: Progress) -> Iterator[News]:
    hashes, touched = arrived.hashes, arrived.subjects
    changed_ids, starts, arrival = {}, [], Arrival(board, hashes)
    for bead in _beads(board, reported(progress, "Comparing", touched, len(touched))):
        yield from _of_claims(board, bead, hashes)
        if touched[bead.uid] & _SHIFTED:
            arrival.note_shift(bead)
        if touched[bead.uid] & _NAMED:
            holders = board.state.indexes.holders(bead.id)
            for loser in holders[1:]:
                if bead.uid in (loser, holders[0]):
                    changed_ids[loser] = bead.id
        if touched[bead.uid] & _LINKED and bead.edges and bead.is_live and not bead.is_deleted:
            starts.append(bead.uid)
    for uid, old in changed_ids.items():
        later = board[uid]
        message = f'two issues had the id {old}; the later one, "{later.title}", is now {later.id}'
        yield News("id_changed", later.id, message)
    for ids in _cycles_from(board, starts):
        path = " → ".join([*ids, ids[0]])
        yield News("cycle", ids[0], f"dependencies now form a cycle: {path}; remove one of them")
    for subject in touched:
        yield from _of_conflicts(board, subject, hashes)
    changed = chain(_beads(board, touched), arrival.bereft.values())
    near = reported(progress, "Comparing", around(board, changed))
    for crossing in between_beads(board, near, arrival.may_have_made):
        yield _conflict(crossing.entry)


def _beads(board: Board, subjects: Iterable[bytes]) -> Iterator[Bead]:
    return filter(None, (board.state.record(uid) for uid in subjects if len(uid) == UID_BYTES))


def _of_claims(board: Board, bead: Bead, arrived: set[bytes]) -> Iterator[News]:
    if len(bead.claims) < 2 or bead.is_deleted:
        return
    holder, issue_id = bead.claims[0], board[bead.uid].id
    if holder.event in arrived:
        ours = (claim for claim in bead.claims[1:] if board.view.is_own(TRACKER, claim.event))
        for name in sorted({claim.assignee for claim in ours} - {holder.assignee}):
            message = f"{name} lost the claim on {issue_id}: {holder.assignee} holds it"
            yield News("lost_claim", issue_id, message)


def _of_conflicts(board: Board, subject: bytes, arrived: set[bytes]) -> Iterator[News]:
    if board.state.conflicted.get(subject) is None:
        return
    for finding in of_subject(board, subject):
        if finding.entry["kind"] != CLAIM and any(side.event in arrived for side in finding.sides):
            yield from _of_ended_claims(board, finding)
            yield _conflict(finding.entry)


def _of_ended_claims(board: Board, finding: OpenConflict) -> Iterator[News]:
    """Whoever claimed here what was closed or deleted there must hear that the work is off."""
    bead = board.state.record(finding.subject)
    if not bead or not (bead.is_deleted or (finding.slot == "status" and bead.status == CLOSED)):
        return
    issue_id, fate = finding.entry["id"], "deleted" if bead.is_deleted else "closed"
    ours = {side.event for side in finding.sides if board.view.is_own(TRACKER, side.event)}
    facts = board.view.facts(board.view.history(TRACKER, bead.uid))
    moves = [fact.body for fact in facts if fact.hash in ours and "status" in writes(fact)]
    if moves and isinstance(moves[-1], kinds.Claimed):
        message = f"{moves[-1].assignee} lost the claim on {issue_id}: it was {fate}"
        yield News("lost_claim", issue_id, message)


def _conflict(entry: dict[str, Any]) -> News:
    kind, field = entry["kind"], entry.get("field", "")
    about = field if kind == "field" else f"{kind} {field}".strip()
    return News("conflict", entry["id"], f"{entry['id']} ({about}): {entry['summary']}")


def _cycles_from(board: Board, starts: list[bytes]) -> Iterator[list[str]]:
    """The cycles through these beads that one depth-first walk meets."""
    wanted = set(starts)
    done: set[bytes] = set()
    for start in _beads(board, (uid for uid in starts if uid not in done)):
        path = {start.uid: _targets(start)}
        while path:
            uid = next(reversed(path))
            if (target := next(path[uid], None)) is None:
                done.add(path.popitem()[0])
            elif target in path:
                uids = list(path)
                if wanted.intersection(cycle := uids[uids.index(target) :]):
                    yield [board[each].id for each in cycle]
            elif target not in done and (bead := board.state.bead(target)) and bead.is_live:
                path[target] = _targets(bead)


def _targets(bead: Bead) -> Iterator[bytes]:
    return iter({edge.target: None for edge in bead.edges if edge.type in ORDERING_TYPES})


class _Clocks:
    """The signs of wrong clocks, by actor."""

    def __init__(self, soon: int) -> None:
        self._soon = soon
        self._latest: dict[str, int] = {}
        self._lags: dict[str, int] = {}

    def hear(self, header: Header) -> None:
        if header.time > self._latest.get(header.actor, self._soon):
            self._latest[header.actor] = header.time
        # An old date may only mean work offline. One before the change that it follows is wrong.
        lag = header.order - header.time
        # An order that is still to come was set by a fast clock, which is not this writer's.
        if header.order <= self._soon and lag > self._lags.get(header.actor, CLOCK_TOLERANCE_US):
            self._lags[header.actor] = lag

    def news(self) -> Iterator[News]:
        for actor, time in self._latest.items():
            stamp = format_time(min(time, _LAST_DATE_US))
            message = f"events by {actor} are dated up to {stamp}: that clock or this one is wrong"
            yield News("clock", "", message)
        for actor, lag in self._lags.items():
            message = (
                f"events by {actor} are dated up to {round(lag / SECOND_US / 60):,} minutes before "
                "changes that they follow: that clock is slow, or an earlier writer's was fast"
            )
            yield News("clock", "", message)
