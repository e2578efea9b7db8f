"""The beads as they are now, the deleted ones too."""

from array import array
from collections.abc import Iterable, Iterator
from typing import Any

from beadlog.projections.audit.bead_replay import present_id
from beadlog.projections.pages.standing import Standings
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.values.times import format_time

Row = dict[str, Any]
_TEXTS = ("description", "design", "acceptance_criteria", "notes", "close_reason")


class BeadRows:
    """The most recently changed first. Each is made when it is asked for."""

    def __init__(self, board: Board) -> None:
        self._board = board
        stored = (board.get(uid) or bead for uid, bead in board.state.beads.scan() if bead.id)
        order = sorted((-bead.updated_at, bead.id, bead.uid) for bead in stored)
        self._uids = [uid for _, _, uid in order]
        self.places = {uid: place for place, uid in enumerate(self._uids)}
        self._told_by = {name: array("q", [-1]) * len(order) for name in _TEXTS}

    def noting(self, events: Iterable[Row]) -> Iterator[Row]:
        """A text that an event has too becomes that event's place, so the page carries it once."""
        for number, event in enumerate(events):
            if (place := event.get("bead", len(self._uids))) < len(self._uids):
                bead = self._board.state.beads.get(self._uids[place])
                for name, text in event.get("text", {}).items():
                    if name in _TEXTS and self._told_by[name][place] < 0:
                        self._told_by[name][place] = number if getattr(bead, name) == text else -1
            yield event

    def __iter__(self) -> Iterator[tuple[Bead, Row]]:
        board, standings = self._board, Standings(self._board)
        for place, uid in enumerate(self._uids):
            bead = board.get(uid) or board.state.beads.get(uid)
            assert bead is not None
            row = _row(board, standings, bead)
            for name in row.get("texts", ()):
                if (number := self._told_by[name][place]) >= 0:
                    row["texts"][name] = number
            yield bead, row


def _row(board: Board, standings: Standings, bead: Bead) -> Row:
    row: Row = {
        "id": present_id(board, bead.uid),
        "uid": bead.uid.hex(),
        "title": bead.title,
        "status": "deleted" if bead.is_deleted else bead.status,
        "priority": bead.priority,
        "type": bead.issue_type,
        "created_at": format_time(bead.created_at),
        "updated_at": format_time(bead.updated_at),
    }
    optional = {
        "assignee": bead.assignee,
        "created_by": bead.created_by,
        "closed_at": bead.closed_at and format_time(bead.closed_at),
        "labels": bead.labels,
        "former_ids": bead.former_ids,
        "is_imported": bead.imported_at is not None,
        "needs": [(t.id if t else edge.target_id, edge.type) for edge, t in board.edges(bead)],
        "texts": {name: text for name in _TEXTS if (text := getattr(bead, name))},
    }
    row |= {name: value for name, value in optional.items() if value}
    return row if bead.is_deleted else row | standings.of(bead)
