"""Looks up what a gate waits for: in either store, in another repository, or on GitHub."""

from functools import cache, partial

from beadlog.eventstore.errors import Failure
from beadlog.projections import repositories
from beadlog.projections.bookbag.acceptance import Acceptance
from beadlog.projections.stores import Stores
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries.awaited import awaited_id
from beadlog.projections.workflows import gate_checks, trees
from beadlog.projections.workflows.gate_checks import BEAD, CHECKED_TYPES, TIMER, GateCheck
from beadlog.projections.workflows.github import GitHub


class GateExaminer:
    def __init__(self, workspace: Stores) -> None:
        self.github = GitHub(workspace.location.start, workspace.environ)
        self._workspace = workspace
        self._open_other = cache(partial(repositories.open_other, workspace))

    def examine(self, gate: Bead, now: int) -> GateCheck:
        """It may take long, so it is not for a caller that holds the lock."""
        return gate_checks.examine(gate, now, self.github, self._awaited, self._judged)

    def why_unmet(self, board: Board, gate: Bead) -> str:
        """For the guard on closing. The board's own beads count as the transaction left them."""
        if gate.issue_type != trees.GATE or gate.await_type not in CHECKED_TYPES:
            return ""
        if gate.await_type == TIMER or (gate.await_type == BEAD and _find(board, gate.await_id)):
            finding = gate_checks.examine(
                gate, board.now, self.github, partial(_find, board), self._judged
            )
        else:
            finding = self._workspace.outside.ask(
                question_of(gate),
                partial(self.examine, gate, board.now),
                guess=GateCheck(gate.id, gate_checks.RESOLVED, ""),
            )
        if finding.outcome == gate_checks.ERROR:
            raise Failure(finding.reason)
        return "" if finding.outcome == gate_checks.RESOLVED else finding.reason

    def _judged(self, gate: Bead) -> Acceptance:
        id = self._workspace.tracker.read(lambda board: awaited_id(board, gate))
        return self._workspace.bookbag.check_everywhere(id)

    def _awaited(self, await_id: str) -> Bead | None:
        query = partial(_find, await_id=await_id)
        if bead := self._workspace.tracker.read(query):
            return bead
        path = repositories.route_of(self._workspace, await_id.rpartition(":")[2])
        return self._open_other(path).tracker.read(query) if path else None


def question_of(gate: Bead) -> tuple[object, ...]:
    return gate.await_type, gate.await_id, gate.timeout, gate_checks.repo_of(gate)


def _find(board: Board, await_id: str) -> Bead | None:
    """`await_id` is a full `ID` or `RIG:ID`. The bead may be a deleted one."""
    issue_id = await_id.rpartition(":")[2]
    return board.by_id(issue_id) or next(iter(board.formerly(issue_id)), None)
