"""An epic's direct children as work for several agents at once."""

from typing import NotRequired, TypedDict

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries.listing import natural_key
from beadlog.projections.tracker.vocabulary import CLOSED, EXTERNAL, HARD_BLOCKERS, IN_PROGRESS
from beadlog.projections.values.times import format_time
from beadlog.projections.workflows import trees

_EARLY_WORDS = ("foundation", "setup", "base", "core")
_LATE_WORDS = ("integration", "final", "test")


class Front(TypedDict):
    wave: int
    issues: list[str]
    titles: list[str]


class Node(TypedDict):
    id: str
    title: str
    status: str
    priority: int
    depends_on: list[str]
    depended_on_by: list[str]
    wave: int
    """-1 on or behind a cycle."""


class Analysis(TypedDict):
    epic_id: str
    epic_title: str
    total_issues: int
    closed_issues: int
    ready_fronts: list[Front]
    max_parallelism: int
    estimated_sessions: int
    warnings: list[str]
    errors: list[str]
    swarmable: bool
    issues: NotRequired[dict[str, Node]]


class Member(TypedDict):
    id: str
    title: str
    assignee: NotRequired[str]
    blocked_by: NotRequired[list[str]]
    closed_at: NotRequired[str]


class Status(TypedDict):
    epic_id: str
    epic_title: str
    total_issues: int
    completed: list[Member]
    active: list[Member]
    ready: list[Member]
    blocked: list[Member]
    progress_percent: float
    active_count: int
    ready_count: int
    blocked_count: int


def analyse(board: Board, epic: Bead, *, verbose: bool = False) -> Analysis:
    children, blockers = _graph(board, epic)
    layers, followers = trees.waves(blockers), trees.inverted(blockers)
    wave_of = {key: wave for wave, layer in enumerate(layers) for key in layer}
    stuck = " ".join(key for key in children if key not in wave_of)
    warnings = [] if children else ["Epic has no children"]
    for child in children.values():
        warnings += _outside_blockers(board, child, children)
        if len(children) > 1:
            warnings += _odd_places(child, blockers[child.id], followers[child.id])
    if stuck:
        warnings.append(f"Unreachable issues (no wave leads to them): [{stuck}]")
    analysis: Analysis = {
        "epic_id": epic.id,
        "epic_title": epic.title,
        "total_issues": len(children),
        "closed_issues": sum(child.status == CLOSED for child in children.values()),
        "ready_fronts": [
            {"wave": wave, "issues": layer, "titles": [children[key].title for key in layer]}
            for wave, layer in enumerate(layers)
        ],
        "max_parallelism": max(map(len, layers), default=0),
        "estimated_sessions": len(children),
        "warnings": warnings,
        "errors": [f"Dependency cycle detected involving: [{stuck}]"] if stuck else [],
        "swarmable": not stuck,
    }
    if verbose:
        analysis["issues"] = {
            key: {
                "id": key,
                "title": child.title,
                "status": child.status,
                "priority": child.priority,
                "depends_on": blockers[key],
                "depended_on_by": followers[key],
                "wave": wave_of.get(key, -1),
            }
            for key, child in children.items()
        }
    return analysis


def status(board: Board, epic: Bead) -> Status:
    children, blockers = _graph(board, epic)
    completed: list[Member] = []
    active: list[Member] = []
    ready: list[Member] = []
    blocked: list[Member] = []
    for child in children.values():
        member: Member = {"id": child.id, "title": child.title}
        if child.assignee:
            member["assignee"] = child.assignee
        if child.status == CLOSED:
            closed_at = format_time(child.closed_at or child.updated_at)
            member["closed_at"] = closed_at[:16].replace("T", " ")
            completed.append(member)
        elif child.status == IN_PROGRESS:
            active.append(member)
        elif waiting := [key for key in blockers[child.id] if children[key].is_live]:
            member["blocked_by"] = waiting
            blocked.append(member)
        else:
            ready.append(member)
    return {
        "epic_id": epic.id,
        "epic_title": epic.title,
        "total_issues": len(children),
        "completed": completed,
        "active": active,
        "ready": ready,
        "blocked": blocked,
        "progress_percent": len(completed) * 100 / len(children) if children else 0,
        "active_count": len(active),
        "ready_count": len(ready),
        "blocked_count": len(blocked),
    }


def _graph(board: Board, epic: Bead) -> tuple[dict[str, Bead], dict[str, list[str]]]:
    """The children by id, and for each those among them that block it."""
    children = sorted(board.children(epic), key=lambda child: natural_key(child.id))
    ids = {child.uid: child.id for child in children}
    blockers = {}
    for child in children:
        targets = {
            ids[e.target] for e in child.edges if e.type in HARD_BLOCKERS and e.target in ids
        }
        blockers[child.id] = sorted(targets, key=natural_key)
    return {child.id: child for child in children}, blockers


def _outside_blockers(board: Board, child: Bead, children: dict[str, Bead]) -> list[str]:
    edges = (pair for pair in board.edges(child) if pair[0].type in HARD_BLOCKERS)
    return [
        f"{child.id} has external dependency: {key}"
        if key.startswith(EXTERNAL)
        else f"{child.id} depends on {key} (outside epic)"
        for key in (target.id if target else edge.target_id for edge, target in edges)
        if key not in children
    ]


def _odd_places(child: Bead, blockers: list[str], followers: list[str]) -> list[str]:
    title, name, warnings = child.title.lower(), f"{child.id} ({child.title})", []
    if not followers and any(word in title for word in _EARLY_WORDS):
        warnings.append(f"{name} has no dependents - should other issues depend on it?")
    if not blockers and any(word in title for word in _LATE_WORDS):
        warnings.append(f"{name} has no dependencies - should it depend on implementation?")
    return warnings
