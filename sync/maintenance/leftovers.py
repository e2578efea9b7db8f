"""`bd doctor`'s word on the original bd's files, which may hold what never came over."""

from collections.abc import Sequence

from beadlog.eventstore.errors import Refusal
from beadlog.projections.project import layout
from beadlog.projections.setup import checks
from beadlog.projections.setup.check_result import CheckResult
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.rules.import_gaps import FETCH_COMMAND, missing_comments
from beadlog.projections.tracker.rules.import_match import match_all
from beadlog.projections.tracker.rules.import_records import Incoming
from beadlog.projections.values.nouns import counted
from beadlog.projections.workspace import Workspace
from beadlog.sync.files.bd_import import read_file
from beadlog.sync.maintenance.init import export_path

_KEEP = f"keep its files, and run `{FETCH_COMMAND}` with the path of that program"


def check_leftovers(workspace: Workspace) -> CheckResult:
    if layout.bd_databases(workspace.location.files_dir) and (export := export_path(workspace)):
        try:
            issues = read_file(export).issues
        except Refusal as refusal:
            message = f"cannot tell whether all of bd's data came over: {refusal.message}"
            return CheckResult("warning", message, _KEEP)
        if missing := workspace.tracker.read(lambda board: _missing_comments(board, issues)):
            comments = counted(missing, "comment")
            message = f"only the original bd's database has {comments}"
            return CheckResult("warning", message, _KEEP)
    return checks.check_leftovers(workspace)


def _missing_comments(board: Board, issues: Sequence[Incoming]) -> int:
    return sum(missing_comments(m.record(issues), m.bead(board)) for m in match_all(board, issues))
