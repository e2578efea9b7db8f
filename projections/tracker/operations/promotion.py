"""Moving a wisp to the synced stream.

That stream commits first, and a synced bead hides the wisp that has its uid. So a crash between
the streams leaves both copies, and `retire_wisp` does what is left.
"""

from msgspec.structs import replace

from beadlog.eventstore.event import Change
from beadlog.projections.streams import LOCAL, TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import FIELD_NAMES, LOCAL_EDGES, TEXTS
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules import editing, values
from beadlog.projections.tracker.session import Session

_PERMANENT = {"ephemeral": False, "no_history": False, "wisp_type": ""}


def make_permanent(session: Session, bead: Bead) -> None:
    """Move a bead to the synced stream, with its uid, id, labels, comments and edges."""
    if bead.is_local:
        session.emit(_synced_copy(session.board, bead))
    else:
        session.emit(editing.update(session.board, session.actor, bead, _PERMANENT))
    session.emit(retire_wisp(session.board, bead.uid))


def retire_wisp(board: Board, uid: bytes) -> list[Change]:
    """The local half of a promotion, if it is still to be done."""
    state = board.state
    wisp, bead = state.wisps.get(uid), state.record(uid)
    if wisp is None or wisp.is_deleted or bead is None or bead.is_local:
        return []
    changes = [Change(LOCAL, uid, events.Deleted())]
    for edge, target in board.edges(wisp):
        if target is not None and target.is_local:
            changes.append(Change(LOCAL, LOCAL_EDGES + uid, events.Linked(edge)))
    for dependent, edge in _local_edges_to(board, bead):
        changes.append(Change(LOCAL, LOCAL_EDGES + dependent, events.Unlinked(uid, edge.type)))
    return changes


def _synced_copy(board: Board, wisp: Bead) -> list[Change]:
    given = {name: getattr(wisp, name) for name in sorted(FIELD_NAMES | TEXTS)}
    fields, texts = values.split(given | _PERMANENT | {"updated_at": board.now})
    edges = tuple(edge for edge, target in board.edges(wisp) if not (target and target.is_local))
    changes = [
        Change(TRACKER, wisp.uid, events.Created(wisp.id, fields, wisp.labels, edges), texts)
    ]
    for comment in (comment for comment in wisp.comments if not comment.is_deleted):
        body = events.Commented(comment.id, comment.author, comment.created_at)
        text = {"text": comment.text} | ({"extra": comment.extra} if comment.extra else {})
        changes.append(Change(TRACKER, wisp.uid, body, text))
    for dependent, edge in _local_edges_to(board, wisp):
        changes.append(Change(TRACKER, dependent, events.Linked(replace(edge, target_id=wisp.id))))
    return changes


def _local_edges_to(board: Board, bead: Bead) -> list[tuple[bytes, events.Edge]]:
    """The edges of synced beads that are kept on this clone because `bead` was a wisp."""
    dependents = dict.fromkeys(uid for _, uid in board.incoming(bead))
    rows = ((uid, board.state.local_edges.get(uid)) for uid in dependents)
    return [(uid, e) for uid, row in rows if row for e in row.edges if e.target == bead.uid]
