"""How far the work on a molecule has got, and moving it on."""

from typing import NotRequired, TypedDict

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.rules import lifecycle
from beadlog.projections.tracker.session import Session
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.tracker.vocabulary import (
    BLOCKS,
    CLOSED,
    IN_PROGRESS,
    UNREADY_TYPES,
    is_same_actor,
)
from beadlog.projections.values.times import HOUR_US, format_time
from beadlog.projections.workflows import trees


class StepState(TypedDict):
    issue: Issue
    status: str
    """done, current, ready, blocked or pending."""
    is_current: bool


class Position(TypedDict):
    molecule_id: str
    molecule_title: str
    assignee: NotRequired[str]
    current_step: NotRequired[Issue]
    next_step: NotRequired[Issue]
    steps: list[StepState]
    completed: int
    total: int


class Progress(TypedDict):
    molecule_id: str
    molecule_title: str
    total: int
    completed: int
    in_progress: int
    current_step_id: str
    percent: NotRequired[float]
    rate_per_hour: NotRequired[float]
    eta_hours: NotRequired[float]


class Advance(TypedDict):
    closed_step: Issue
    next_step: NotRequired[Issue]
    auto_advanced: bool
    molecule_complete: bool
    molecule_id: str


class Activity(TypedDict):
    molecule_id: str
    last_activity: str
    source: str
    source_step_id: NotRequired[str]


def active_molecules(board: Board, agent: str) -> list[Bead]:
    """Those in which the agent has an issue in progress or, failing that, hooked."""
    for status in (IN_PROGRESS, trees.HOOKED):
        roots: dict[bytes, Bead] = {}
        for bead in trees.find_all(board, statuses=[status], assignee=agent):
            is_root = bead.issue_type in (trees.MOLECULE, trees.EPIC)
            if root := trees.molecule_of(board, bead) or (bead if is_root else None):
                roots[root.uid] = root
        if roots:
            return trees.in_order(roots.values())
    return []


def position(board: Board, root: Bead, agent: str, shown: slice) -> Position:
    steps = trees.members(board, root)[1:]
    inside = {step.uid for step in steps}
    steps.sort(key=lambda step: sum(e.type == BLOCKS and e.target in inside for e in step.edges))
    found: Position = {
        "molecule_id": root.id,
        "molecule_title": root.title,
        "steps": [
            {
                "issue": records.issue(board, step),
                "status": _state(board, step),
                "is_current": step.status == IN_PROGRESS,
            }
            for step in steps[shown]
        ],
        "completed": sum(step.status == CLOSED for step in steps),
        "total": len(steps),
    }
    if root.assignee:
        found["assignee"] = root.assignee
    if started := [step for step in steps if step.status == IN_PROGRESS]:
        own = next((step for step in started if is_same_actor(agent, step.assignee)), started[0])
        found["current_step"] = records.issue(board, own)
    if following := _next_step(board, steps, agent) or _next_step(board, steps, None):
        found["next_step"] = records.issue(board, following)
    return found


def progress(board: Board, root: Bead) -> Progress:
    children = trees.in_order(board.children(root))
    ends = [child.closed_at or child.updated_at for child in children if child.status == CLOSED]
    started = [child.id for child in children if child.status == IN_PROGRESS]
    found: Progress = {
        "molecule_id": root.id,
        "molecule_title": root.title,
        "total": len(children),
        "completed": len(ends),
        "in_progress": len(started),
        "current_step_id": started[0] if started else "",
    }
    if children:
        found["percent"] = len(ends) * 100 / len(children)
    if ends and (span := max(ends) - min(ends)):
        found["rate_per_hour"] = rate = (len(ends) - 1) * HOUR_US / span
        if len(ends) < len(children):
            found["eta_hours"] = (len(children) - len(ends)) / rate
    return found


def advance(session: Session, closed: Bead, *, claim: bool) -> Advance | None:
    """Name the step that follows a closed one, and claim it. None outside a molecule."""
    board = session.board
    if (root := trees.molecule_of(board, closed)) is None:
        return None
    steps = trees.members(board, root)[1:]
    following = _next_step(board, steps, session.actor)
    moved: Advance = {
        "closed_step": records.issue(board, closed),
        "auto_advanced": claim and following is not None,
        "molecule_complete": all(step.status == CLOSED for step in steps),
        "molecule_id": root.id,
    }
    if following is not None:
        if claim:
            session.emit(lifecycle.claim(board, session.actor, following))
        moved["next_step"] = records.issue(session.board, session.board[following.uid])
    return moved


def last_activity(board: Board, root: Bead) -> Activity:
    steps = list(board.descendants(root))
    latest = max(steps, key=lambda step: step.updated_at, default=root)
    found: Activity = {
        "molecule_id": root.id,
        "last_activity": format_time(max(latest.updated_at, root.updated_at)),
        "source": "molecule_updated",
    }
    if steps and latest.updated_at >= root.updated_at:
        found["source"] = "step_closed" if latest.closed_at == latest.updated_at else "step_updated"
        found["source_step_id"] = latest.id
    return found


def _state(board: Board, step: Bead) -> str:
    named = {CLOSED: "done", IN_PROGRESS: "current", "blocked": "blocked"}
    return named.get(step.status) or ("ready" if trees.is_ready(board, step) else "pending")


def _next_step(board: Board, steps: list[Bead], agent: str | None) -> Bead | None:
    """The most urgent step that the agent, or anyone, could finish: no gate, no parent of work."""
    pools = board.listed_setting("claim.pools")

    def is_workable(step: Bead) -> bool:
        is_free = not step.assignee or step.assignee in pools
        return (
            (is_free or agent is None or is_same_actor(agent, step.assignee))
            and not step.is_template
            and step.issue_type not in UNREADY_TYPES
            and trees.is_ready(board, step)
            and all(child.status == CLOSED for child in board.children(step))
        )

    return min(filter(is_workable, steps), key=lambda s: (s.priority, s.created_at), default=None)
