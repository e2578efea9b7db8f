"""`bd report`: one HTML page that needs no network, no server and no terminal."""

import os
from collections import ChainMap
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from tempfile import TemporaryFile
from typing import Any

from beadlog.eventstore.errors import StorageFailure
from beadlog.eventstore.progress import reported
from beadlog.projections.audit import trends
from beadlog.projections.audit.report_data import gaps, names
from beadlog.projections.audit.report_data.beads import BeadRows
from beadlog.projections.audit.report_data.events import Ordered, event_rows
from beadlog.projections.audit.report_data.judgments import Records
from beadlog.projections.audit.verification import Audit, Checks, prover_of
from beadlog.projections.history import Past
from beadlog.projections.pages.assembly import in_parts
from beadlog.projections.streams import BOOKBAG, SYNCED_STREAMS, TRACKER
from beadlog.projections.tracker.board import Board
from beadlog.projections.values.times import format_time
from beadlog.projections.workspace import Workspace

_PART_CHARACTERS = 1 << 20


def render_report(source: Workspace | Past, checks: Checks, audit: Audit) -> str:
    """The page for `check_workspace(source)` and its `audit_of`. Wisps and memories stay out."""
    with report_parts(source, checks, audit) as parts:
        return "".join(parts)


@contextmanager
def report_parts(source: Workspace | Past, checks: Checks, audit: Audit) -> Iterator[Iterator[str]]:
    """The same page, which waits in a temporary file and is whole before any of it is given."""

    def write(board: Board) -> None:
        file.seek(0)
        file.truncate()
        file.writelines(_page(source, checks, audit, board))
        file.seek(0)

    with ExitStack() as opened:
        try:
            file = opened.enter_context(TemporaryFile("w+", -1, "utf-8", "", errors="replace"))
            if isinstance(source, Past):
                source.tracker.read(write)  # Its checks lack the wisps, and a wisp can block.
            else:
                write(Board(checks[TRACKER].view, source.surroundings.clock(), source.locality))
        except OSError as error:
            with suppress(OSError):  # On a full disk, closing tries once more to write.
                opened.close()
            raise StorageFailure("write a temporary file", error) from None
        yield iter(lambda: file.read(_PART_CHARACTERS), "")


def _page(source: Workspace | Past, checks: Checks, audit: Audit, board: Board) -> Iterator[str]:
    workspace = source.workspace if isinstance(source, Past) else source
    project = os.path.basename(os.path.dirname(workspace.location.files_dir))
    return in_parts(
        "report",
        f"{project}: audit report",
        chain([("audit", audit)], _data(source, checks, board)),
        project=project,
        time=format_time(board.now)[:19].replace("T", " "),
        tone="green" if audit.ok else "red",
        verdict="The history is intact" if audit.ok else "The history failed verification",
    )


def _data(source: Workspace | Past, checks: Checks, board: Board) -> Iterator[tuple[str, Any]]:
    """Each part is used up before the next is made, which may rest on it."""
    past, workspace = (source, source.workspace) if isinstance(source, Past) else (None, source)
    roster, progress = workspace.read_roster(), workspace.surroundings.progress
    yield "hidden", list(gaps.hidden_by_damage(source, checks, board))
    yield "hasRoster", roster is not None
    yield "wisps", gaps.wisps_left_out(board)

    ordered = {stream: Ordered(stream, checks[stream]) for stream in SYNCED_STREAMS}
    logged, work = ordered[TRACKER], []
    if logged.is_whole:  # If damage cut a transaction, the page says so at its top.
        events = reported(progress, "Counting work", logged, len(logged.times))
        work = trends.logged_work(events, logged.times, board, workspace.tracker_store)
    yield "work", work
    beads = BeadRows(board)
    start = min(logged.times, default=0)
    yield "importedWork", trends.imported_work(board, beads.places, start, progress)

    records = Records(checks[BOOKBAG].view, board, beads.places, source.witness())
    provers = {stream: prover_of(stream, checks[stream], roster, past) for stream in ordered}
    rows = event_rows(ordered, board, ChainMap(beads.places, records.homes), provers)
    total, spellings = sum(len(each.times) for each in ordered.values()), names.Spellings()
    yield "events", reported(progress, "Events", beads.noting(spellings.noting(rows)), total)
    yield "spellings", spellings.pairs()
    issues = reported(progress, "Issues", records.added_to(beads), len(beads.places))
    yield "beads", chain(issues, gaps.blocked_wisp_rows(board))
