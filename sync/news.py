"""What the events that just came in mean for this clone. Reads only the beads that they touch."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from beadlog.eventstore.event import Event, Header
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
from beadlog.projections.tracker.queries.crossings import around
from beadlog.projections.tracker.vocabulary import CLOSED, ORDERING_TYPES
from beadlog.projections.values.times import SECOND_US, format_time
from beadlog.projections.workspace import Workspace
from beadlog.sync.report import Report

CLOCK_TOLERANCE_US = 300 * SECOND_US
_LAST_DATE_US = 253_402_300_799 * SECOND_US
_EDGE_EVENTS = (kinds.Linked.TYPE, kinds.Reparented.TYPE, kinds.Created.TYPE)


class News(NamedTuple):
    kind: str
    """`lost_claim`, `id_changed`, `cycle`, `conflict` or `clock`."""
    id: str
    message: str


def news_of(workspace: Workspace, report: Report) -> list[News]:
    """What a person or agent on this clone should hear after an exchange."""
    arrived = report.streams[TRACKER].received
    news = workspace.tracker.read(lambda board: list(_of_beads(board, arrived))) if arrived else []
    if judged := {event.hash.hex() for event in report.streams[BOOKBAG].received}:
        entries = workspace.bookbag.conflicts()
        news += (_conflict(e) for e in entries if any(s["event"] in judged for s in e["sides"]))
    headers = [event.header for traffic in report.streams.values() for event in traffic.received]
    soon = workspace.surroundings.clock() + CLOCK_TOLERANCE_US
    return [*news, *_of_fast_clocks(headers, soon), *_of_slow_clocks(headers, soon)]


def _of_beads(board: Board, arrived: Sequence[Event]) -> Iterator[News]:
    hashes = {event.hash for event in arrived}
    touched = dict.fromkeys(event.header.subject for event in arrived)
    linked = {event.header.subject for event in arrived if event.header.type in _EDGE_EVENTS}
    named = {
        e.header.subject
        for e in arrived
        if e.header.type in (kinds.Created.TYPE, kinds.Renamed.TYPE)
    }
    beads = [bead for uid in touched if len(uid) == UID_BYTES and (bead := board.state.record(uid))]
    changed_ids = {}
    for bead in beads:
        yield from _of_claims(board, bead, hashes)
        if bead.uid in named:
            holders = board.state.indexes.holders(bead.id)
            for loser in holders[1:]:
                if bead.uid in (loser, holders[0]):
                    changed_ids[loser] = bead.id
    for uid, old in changed_ids.items():
        later = board[uid]
        message = f'two issues had the id {old}; the later one, "{later.title}", is now {later.id}'
        yield News("id_changed", later.id, message)
    starts = [b for b in beads if b.uid in linked and b.edges and b.is_live and not b.is_deleted]
    for ids in _cycles_from(board, starts):
        path = " → ".join([*ids, ids[0]])
        yield News("cycle", ids[0], f"dependencies now form a cycle: {path}; remove one of them")
    for subject in touched:
        yield from _of_conflicts(board, subject, hashes)
    for crossing in between_beads(board, around(board, beads), hashes):
        yield _conflict(crossing.entry)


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


def _cycles_from(board: Board, starts: list[Bead]) -> Iterator[list[str]]:
    """The cycles through these beads that one depth-first walk meets."""
    wanted = {bead.uid for bead in starts}
    done: set[bytes] = set()
    for start in starts:
        path = {start.uid: _targets(start)} if start.uid not in done else {}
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


def _of_fast_clocks(arrived: Sequence[Header], soon: int) -> Iterator[News]:
    latest: dict[str, int] = {}
    for header in arrived:
        if header.time > max(soon, latest.get(header.actor, 0)):
            latest[header.actor] = header.time
    for actor, time in latest.items():
        stamp = format_time(min(time, _LAST_DATE_US))
        message = f"events by {actor} are dated up to {stamp}: that clock or this one is wrong"
        yield News("clock", "", message)


def _of_slow_clocks(arrived: Sequence[Header], soon: int) -> Iterator[News]:
    """An old date may only mean work offline. One before the change that it follows is wrong."""
    lags: dict[str, int] = {}
    for header in arrived:
        lag = header.order - header.time
        # An order that is still to come was set by a fast clock, which is not this writer's.
        if header.order <= soon and lag > lags.get(header.actor, CLOCK_TOLERANCE_US):
            lags[header.actor] = lag
    for actor, lag in lags.items():
        message = (
            f"events by {actor} are dated up to {round(lag / SECOND_US / 60):,} minutes before "
            "changes that they follow: that clock is slow, or an earlier writer's was fast"
        )
        yield News("clock", "", message)
