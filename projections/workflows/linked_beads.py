"""The beads that workflows make about another: its gate, its swarm, its digest."""

from collections.abc import Mapping
from typing import Any

from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules import creation
from beadlog.projections.tracker.rules.values import MAX_TITLE_BYTES
from beadlog.projections.tracker.session import Session


def create_beside(session: Session, subject: Bead, fields: Mapping[str, Any]) -> Bead:
    """It quotes its subject, so it stays on this clone if that does."""
    if subject.is_local:
        fields = {**fields, "ephemeral": subject.ephemeral, "no_history": not subject.ephemeral}
    uid = session.random(UID_BYTES)
    session.emit(creation.create(session.board, session.author, uid, fields))
    return session.board[uid]


def fitted(title: str) -> str:
    """A title that is made of others' is cut to the limit, since nobody can shorten it."""
    return title.encode()[:MAX_TITLE_BYTES].decode(errors="ignore")
