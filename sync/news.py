"""What the events that just came in mean for this clone. Reads only the beads that they touch."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from beadlog.eventstore.event import Event
from beadlog.projections.times import SECOND_US, format_time
from beadlog.projections.tracker import events as kinds
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.conflicts import CLAIM, of_subject
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.model import Bead
from beadlog.projections.tracker.vocabulary import ORDERING_TYPES, TRACKER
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
    if judged := {event.hash.hex() for event in report.streams["bookbag"].received}:
        entries = workspace.bookbag.conflicts()
        news += (_conflict(e) for e in entries if any(s["event"] in judged for s in e["sides"]))
    everything = (event for traffic in report.streams.values() for event in traffic.received)
    return news + list(_of_clocks(everything, workspace.surroundings.clock()))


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
                    changed_ids[board[loser].id] = bead.id
    for new, old in changed_ids.items():
        yield News("id_changed", new, f"two issues had the id {old}; the later one is now {new}")
    starts = [bead for bead in beads if bead.uid in linked and bead.edges and not bead.is_deleted]
    for ids in _cycles_from(board, starts):
        path = " → ".join([*ids, ids[0]])
        yield News("cycle", ids[0], f"dependencies now form a cycle: {path}; remove one of them")
    for subject in touched:
        yield from _of_conflicts(board, subject, hashes)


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
            yield _conflict(finding.entry)


def _conflict(entry: dict[str, Any]) -> News:
    about = entry.get("field") or entry["kind"]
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


def _of_clocks(arrived: Iterator[Event], now: int) -> Iterator[News]:
    latest: dict[str, int] = {}
    for event in arrived:
        if event.header.time > max(now + CLOCK_TOLERANCE_US, latest.get(event.header.actor, 0)):
            latest[event.header.actor] = event.header.time
    for actor, time in latest.items():
        stamp = format_time(min(time, _LAST_DATE_US))
        message = f"events by {actor} are dated up to {stamp}: that clock or this one is wrong"
        yield News("clock", "", message)
