"""`bd report`: one HTML page that needs no network, no server and no terminal."""

import os
from typing import Any

from beadlog.eventstore.errors import BadEvents
from beadlog.projections.audit import trends
from beadlog.projections.audit.report_data import gaps, names
from beadlog.projections.audit.report_data.beads import (
    bead_row,
    point_texts_at_events,
    synced_beads,
)
from beadlog.projections.audit.report_data.events import event_rows
from beadlog.projections.audit.report_data.judgments import add_records
from beadlog.projections.audit.verification import Audit, Checks
from beadlog.projections.bookbag.project import Witness
from beadlog.projections.history import Past
from beadlog.projections.pages.assembly import assembled
from beadlog.projections.pages.standing import Standings
from beadlog.projections.streams import BOOKBAG, TRACKER
from beadlog.projections.tracker.board import Board
from beadlog.projections.values.times import format_time
from beadlog.projections.workspace import Workspace


def render_report(source: Workspace | Past, checks: Checks, audit: Audit) -> str:
    """The page for `check_workspace(source)` and its `audit_of`. Wisps and memories stay out."""
    if isinstance(source, Past):
        # Its checks lack the wisps, and a wisp can block.
        return source.tracker.read(lambda board: _page(source, checks, audit, board))
    board = Board(checks[TRACKER].view, source.surroundings.clock(), source.locality)
    return _page(source, checks, audit, board)


def _page(source: Workspace | Past, checks: Checks, audit: Audit, board: Board) -> str:
    workspace = source.workspace if isinstance(source, Past) else source
    project = os.path.basename(os.path.dirname(workspace.location.files_dir))
    hidden = list(gaps.hidden_by_damage(source, checks, board))
    history, roster = _history(checks, board, source.witness()), workspace.read_roster()
    names.add_proofs(
        history["events"], checks, roster, source if isinstance(source, Past) else None
    )
    return assembled(
        "report",
        f"{project}: audit report",
        {"audit": audit, "hidden": hidden, "hasRoster": roster is not None, **history},
        project=project,
        time=format_time(board.now)[:19].replace("T", " "),
        tone="green" if audit.ok else "red",
        verdict="The history is intact" if audit.ok else "The history failed verification",
    )


def _history(checks: Checks, board: Board, witness: Witness) -> dict[str, Any]:
    beads, standings = synced_beads(board), Standings(board)
    rows = [bead_row(board, standings, bead) for bead in beads]
    homes = {bead.uid: place for place, bead in enumerate(beads)}
    add_records(checks[BOOKBAG].view, board, rows, homes, witness)
    events = event_rows(checks, board, homes)
    point_texts_at_events(rows, events)
    logged = checks[TRACKER].events[TRACKER]
    try:
        work = [*trends.logged_work(logged, board.locality), trends.sample_of(board)]
    except BadEvents:
        work = []  # Damage cut a transaction, and the page says so at its top.
    start = min((event.header.time for event in logged), default=0)
    return {
        "beads": rows + gaps.blocked_wisp_rows(board),
        "events": events,
        "spellings": names.spellings(event["actor"] for event in events),
        "wisps": gaps.wisps_left_out(board),
        "work": work,
        "importedWork": trends.imported_work(beads, start),
    }
