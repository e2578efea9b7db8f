"""What a molecule consists of, and which of its steps can run side by side."""

from itertools import islice
from typing import Any, NotRequired, TypedDict

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.shapes import EdgeRecord, Issue
from beadlog.projections.values import jsontext
from beadlog.projections.workflows import blueprints, trees

MAX_PEERS_LISTED = 100
"""In one step's `can_parallel`, or a wide molecule's answer would grow with its square."""


class StepInfo(TypedDict):
    step_id: str
    status: str
    is_ready: bool
    parallel_group: str
    blocked_by: list[str]
    blocks: list[str]
    can_parallel: list[str]


class Parallelism(TypedDict):
    molecule_id: str
    total_steps: int
    ready_steps: int
    parallel_groups: dict[str, list[str]]
    steps: dict[str, StepInfo]


class Structure(TypedDict):
    root: Issue
    issues: list[Issue]
    dependencies: list[EdgeRecord]
    variables: list[str]
    is_compound: bool
    bonded_from: Any
    parallel: NotRequired[Parallelism]


class ReadyStep(TypedDict):
    issue: Issue
    parallel_info: StepInfo
    parallel_group: NotRequired[str]


class ReadySteps(TypedDict):
    molecule_id: str
    molecule_title: str
    total_steps: int
    ready_steps: int
    steps: list[ReadyStep]
    parallel_groups: dict[str, list[str]]


def structure(board: Board, root: Bead, *, parallel: bool) -> Structure:
    beads = trees.members(board, root)
    inside = {bead.uid: bead for bead in beads}
    shown: Structure = {
        "root": records.issue(board, root),
        "issues": [records.issue(board, bead) for bead in beads],
        "dependencies": [
            records.edge_record(bead, edge, inside[edge.target])
            for bead in beads
            for edge in bead.edges
            if edge.target in inside
        ],
        "variables": blueprints.from_proto(board, root).placeholders(),
        "is_compound": bool(root.bonded_from),
        "bonded_from": jsontext.load(root.bonded_from or "[]"),
    }
    if parallel:
        shown["parallel"] = _parallelism(board, beads)
    return shown


def ready_steps(board: Board, root: Bead) -> ReadySteps:
    beads = trees.members(board, root)
    found = _parallelism(board, beads)
    steps = []
    for bead in beads:
        if (info := found["steps"][bead.id])["is_ready"]:
            step: ReadyStep = {"issue": records.issue(board, bead), "parallel_info": info}
            if info["parallel_group"]:
                step["parallel_group"] = info["parallel_group"]
            steps.append(step)
    return {
        "molecule_id": root.id,
        "molecule_title": root.title,
        "total_steps": len(beads),
        "ready_steps": len(steps),
        "steps": steps,
        "parallel_groups": found["parallel_groups"],
    }


def _parallelism(board: Board, beads: list[Bead]) -> Parallelism:
    blockers = {bead.id: board.direct_blockers(bead) if bead.is_live else [] for bead in beads}
    inner = {key: [each for each in ids if each in blockers] for key, ids in blockers.items()}
    layers = (
        layer for layer in trees.waves(_with_inherited(board, beads, inner)) if len(layer) > 1
    )
    groups = {f"group-{number}": layer for number, layer in enumerate(layers, 1)}
    group_of = {step_id: name for name, layer in groups.items() for step_id in layer}
    followers = trees.inverted(inner)
    steps: dict[str, StepInfo] = {}
    for bead in beads:
        group = group_of.get(bead.id, "")
        peers = (peer for peer in groups.get(group, ()) if peer != bead.id)
        steps[bead.id] = {
            "step_id": bead.id,
            "status": bead.status,
            "is_ready": trees.is_ready(board, bead),
            "parallel_group": group,
            "blocked_by": blockers[bead.id],
            "blocks": followers[bead.id],
            "can_parallel": list(islice(peers, MAX_PEERS_LISTED)),
        }
    return {
        "molecule_id": beads[0].id,
        "total_steps": len(beads),
        "ready_steps": sum(step["is_ready"] for step in steps.values()),
        "parallel_groups": groups,
        "steps": steps,
    }


def _with_inherited(
    board: Board, beads: list[Bead], blockers: dict[str, list[str]]
) -> dict[str, list[str]]:
    """A child cannot start before what blocks its parent has ended."""
    inherited = dict(blockers)
    for parent in board.descendants(beads[0]):
        for child in board.children(parent) if inherited[parent.id] else ():
            inherited[child.id] = list({*inherited[child.id], *inherited[parent.id]})
    return inherited
