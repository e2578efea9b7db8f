"""The beads as they are now, the deleted ones too."""

from typing import Any

from beadlog.projections.audit.bead_replay import present_id
from beadlog.projections.pages.standing import Standings
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.values.times import format_time

Row = dict[str, Any]
_TEXTS = ("description", "design", "acceptance_criteria", "notes", "close_reason")


def synced_beads(board: Board) -> list[Bead]:
    """The most recently changed first."""
    stored = (bead for _, bead in board.state.beads.scan() if bead.id)
    beads = (board.get(bead.uid) or bead for bead in stored)
    return sorted(beads, key=lambda bead: (-bead.updated_at, bead.id))


def bead_row(board: Board, standings: Standings, bead: Bead) -> Row:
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


def point_texts_at_events(beads: list[Row], events: list[Row]) -> None:
    """A text that an event has too becomes that event's place, so the page carries it once."""
    for place, event in enumerate(events):
        texts = beads[event["bead"]].get("texts", {}) if "bead" in event else {}
        for name, text in event.get("text", {}).items():
            if texts.get(name) == text:
                texts[name] = place
