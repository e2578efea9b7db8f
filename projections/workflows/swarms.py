"""Swarms, each a marker that an epic is being worked on in parallel: `workflows.swarms`."""

from typing import TypedDict

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules import links
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.session import Session
from beadlog.projections.tracker.vocabulary import PARENT_CHILD
from beadlog.projections.workflows import swarm_analysis, trees
from beadlog.projections.workflows.linked_beads import create_beside, fitted
from beadlog.projections.workflows.swarm_analysis import Analysis, Status

SWARM, RELATES_TO = "swarm", "relates-to"


class NoSwarm(Refusal):
    def __init__(self, message: str, hint: str, **details: object) -> None:
        super().__init__(message, hint=hint)
        self.details = details


class NewSwarm(TypedDict):
    swarm_id: str
    epic_id: str
    coordinator: str
    analysis: Analysis


class SwarmEntry(TypedDict):
    id: str
    title: str
    epic_id: str
    epic_title: str
    status: str
    coordinator: str
    total_issues: int
    completed_issues: int
    active_issues: int
    progress_percent: float


class Swarms:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker

    def validate(self, epic: str, *, verbose: bool = False) -> Analysis:
        """The waves in which an epic's children can be done, and what looks wrong."""
        return self._tracker.read(
            lambda board: swarm_analysis.analyse(board, _epic(board.find(epic)), verbose=verbose)
        )

    def create(self, id: str, *, coordinator: str = "", force: bool = False) -> NewSwarm:
        """A plain issue is first wrapped in an epic."""

        def decide(session: Session) -> NewSwarm:
            epic = session.board.find(id)
            if epic.issue_type not in (trees.EPIC, trees.MOLECULE):
                epic = _wrapped(session, epic)
            if not force:
                _refuse_second(session.board, epic)
            analysis = swarm_analysis.analyse(session.board, epic)
            if not analysis["swarmable"]:
                raise NoSwarm("epic is not swarmable", analysis["errors"][0], analysis=analysis)
            fields = {
                "title": fitted(f"Swarm: {epic.title}"),
                "description": f"Swarm molecule orchestrating epic {epic.id}.",
                "issue_type": trees.MOLECULE,
                "mol_type": SWARM,
                "priority": epic.priority,
                "assignee": coordinator,
            }
            swarm = create_beside(session, epic, fields)
            session.emit(links.link(session.board, session.actor, swarm, epic, RELATES_TO))
            return {
                "swarm_id": swarm.id,
                "epic_id": epic.id,
                "coordinator": coordinator,
                "analysis": analysis,
            }

        return self._tracker.write(decide)

    def status(self, id: str) -> Status:
        """Of an epic, or of a swarm's epic."""

        def query(board: Board) -> Status:
            bead = board.find(id)
            epic = _epic_of(board, bead) if bead.mol_type == SWARM else None
            return swarm_analysis.status(board, epic or _epic(bead))

        return self._tracker.read(query)

    def entries(self) -> list[SwarmEntry]:
        def query(board: Board) -> list[SwarmEntry]:
            molecules = trees.find_all(board, issue_type=trees.MOLECULE)
            return [_entry(board, swarm) for swarm in molecules if swarm.mol_type == SWARM]

        return self._tracker.read(query)


def _epic(bead: Bead) -> Bead:
    if bead.issue_type not in (trees.EPIC, trees.MOLECULE):
        raise Refusal(
            f"'{bead.id}' is not an epic or molecule (type: {bead.issue_type})",
            hint=f"`bd swarm create {bead.id}` wraps it in an epic",
        )
    return bead


def _epic_of(board: Board, swarm: Bead) -> Bead | None:
    return next((target for e, target in board.edges(swarm) if e.type == RELATES_TO), None)


def _refuse_second(board: Board, epic: Bead) -> None:
    for swarm in board.dependents(epic, RELATES_TO):
        if swarm.mol_type == SWARM:
            hint = f"it is {swarm.id}; --force makes another"
            raise NoSwarm(
                "swarm already exists", hint, existing_id=swarm.id, existing_title=swarm.title
            )


def _wrapped(session: Session, issue: Bead) -> Bead:
    title = fitted(f"Swarm Epic: {issue.title}")
    fields = {"title": title, "issue_type": trees.EPIC, "priority": issue.priority}
    epic = create_beside(session, issue, fields)
    session.emit(links.link(session.board, session.actor, issue, epic, PARENT_CHILD))
    return epic


def _entry(board: Board, swarm: Bead) -> SwarmEntry:
    epic = _epic_of(board, swarm)
    status = swarm_analysis.status(board, epic or swarm)
    return {
        "id": swarm.id,
        "title": swarm.title,
        "epic_id": epic.id if epic else "",
        "epic_title": epic.title if epic else "",
        "status": swarm.status,
        "coordinator": swarm.assignee,
        "total_issues": status["total_issues"],
        "completed_issues": len(status["completed"]),
        "active_issues": status["active_count"],
        "progress_percent": status["progress_percent"],
    }
