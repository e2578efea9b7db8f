"""Giving back the space of what is dead in the local stream."""

from functools import partial

from beadlog.eventstore.compaction import compact
from beadlog.eventstore.event import Change, Event
from beadlog.eventstore.folding import View
from beadlog.projections.stores import Stores
from beadlog.projections.streams import LOCAL
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import LEASE, LOCAL_EDGES, UID_BYTES, Linked
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.tracker.operations.promotion import retire_wisp
from beadlog.projections.tracker.rules import links
from beadlog.projections.tracker.rules.live_work import LiveWork
from beadlog.projections.tracker.session import Session
from beadlog.projections.tracker.vocabulary import IN_PROGRESS


def sweep(workspace: Stores) -> int:
    """Drop the events of deleted wisps, dead local edges and old leases; gives their number."""
    awaited = workspace.tracker.write(_tie_up)
    return compact(workspace.tracker_store, LOCAL, partial(_is_wanted, awaited))


def _tie_up(session: Session) -> set[bytes]:
    """Finish interrupted promotions, and remove the edges that would dangle.

    Gives the wisps that an open gate waits for, which must still learn how they ended.
    """
    state = session.board.state
    rows = list(state.wisps.scan())
    session.emit(
        change
        for uid, wisp in rows
        if not wisp.is_deleted and state.beads.get(uid)
        for change in retire_wisp(session.board, uid)
    )
    gone = {uid for uid, wisp in rows if wisp.is_deleted and state.bead(uid) is None}
    holders = [uid for uid, wisp in rows if wisp.edges and not wisp.is_deleted]
    holders += state.local_edges.keys()
    session.emit(change for uid in holders for change in _unlinked(session.board, uid, gone))
    live = LiveWork(session.board)
    return {uid for uid, wisp in rows if live.gates_on(wisp)}


def _unlinked(board: Board, uid: bytes, gone: set[bytes]) -> list[Change]:
    if (bead := board.get(uid)) is None:
        return []
    row = bead if bead.is_local else board.state.local_edges.get(uid)
    return links.remove_edges(
        board, bead, [e for e in row.edges if e.target in gone] if row else []
    )


def _is_wanted(awaited: set[bytes], view: View[TrackerState], event: Event) -> bool:
    state, subject = view.projection, event.header.subject
    kind, uid = subject[:-UID_BYTES], subject[-UID_BYTES:]
    bead = state.bead(uid)
    if kind == LEASE:
        lease = state.leases.get(uid)
        return bool(bead and bead.status == IN_PROGRESS and lease and event.hash in lease.heads)
    if kind == LOCAL_EDGES:
        row, fact = state.local_edges.get(uid), state.vocabulary.read(event)
        edges = row.edges if bead and row else ()
        return fact is None or (type(fact.body) is Linked and fact.body.edge in edges)
    wisp = None if kind else state.wisps.get(uid)
    if wisp is None or not wisp.is_deleted or (bead is None and uid in awaited):
        return True
    # An edge to a deleted bead is hidden, but one to an unknown bead would show.
    return bead is None and any(state.indexes.incoming.keys(uid))
