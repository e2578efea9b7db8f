"""An issue's operational state: labels of the form `dimension:value`, one for each dimension."""

from typing import Any

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules import creation, editing, guards
from beadlog.projections.tracker.session import Session, Sessions
from beadlog.projections.tracker.vocabulary import CLOSED


def states(tracker: Sessions, id: str) -> tuple[str, dict[str, str]]:
    """An issue's full id, and the value of each of its dimensions."""

    def query(board: Board) -> tuple[str, dict[str, str]]:
        bead = board.find(id)
        return bead.id, _states(bead)

    return tracker.read(query)


def set_state(
    tracker: Sessions, id: str, dimension: str, value: str, reason: str = ""
) -> dict[str, Any]:
    """Swap the dimension's label, and record that in a closed child of type `event`."""
    dimension, value = dimension.strip(), value.strip()
    if not dimension or not value or ":" in dimension:
        raise Refusal(
            f"invalid state {f'{dimension}={value}'[:80]!r}",
            hint="use DIMENSION=VALUE, with no colon in the dimension",
        )

    def decide(session: Session) -> dict[str, Any]:
        board = session.board
        bead = board.find(id)
        guards.refuse_template(bead)
        old, event_id = _states(bead).get(dimension), None
        if is_changed := session.emit(editing.set_state(bead, dimension, value)):
            uid, fields = session.random(UID_BYTES), _event(dimension, old, value, reason)
            fields |= {"ephemeral": bead.ephemeral, "no_history": bead.no_history}
            session.emit(creation.create(board, session.author, uid, fields, parent=bead))
            event_id = board[uid].id
        outcome = {"issue_id": bead.id, "dimension": dimension, "old_value": old}
        return {**outcome, "new_value": value, "event_id": event_id, "changed": is_changed}

    return tracker.write(decide)


def _states(bead: Bead) -> dict[str, str]:
    parts = (label.partition(":") for label in bead.labels)
    return {dimension: value for dimension, _, value in parts if dimension and value}


def _event(dimension: str, old: str | None, value: str, reason: str) -> dict[str, Any]:
    what = f"Changed {dimension} from {old} to {value}" if old else f"Set {dimension} to {value}"
    return {
        "title": f"State change: {dimension} → {value}",
        "description": f"{what}\n\nReason: {reason}" if reason else what,
        "issue_type": "event",
        "status": CLOSED,
        "priority": 4,
    }
