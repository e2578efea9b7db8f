"""Molecules that want attention: to be resumed behind a gate, or to be closed."""

from typing import NotRequired, TypedDict

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.tracker.vocabulary import BLOCKS, CLOSED
from beadlog.projections.workflows import trees


class Resumable(TypedDict):
    molecule_id: str
    molecule_title: str
    closed_gate: Issue
    ready_step: Issue


class Stale(TypedDict):
    id: str
    title: str
    total_children: int
    closed_children: int
    assignee: NotRequired[str]
    blocking_issues: NotRequired[list[str]]
    blocking_count: int


def resumable(board: Board) -> list[Resumable]:
    found: dict[bytes, Resumable | None] = {}
    for gate in trees.find_all(board, issue_type=trees.GATE, statuses=[CLOSED]):
        for step in board.dependents(gate, BLOCKS):
            root = trees.molecule_of(board, step) if trees.is_ready(board, step) else None
            if root is not None and root.uid not in found:
                found[root.uid] = _resumable(board, root, gate, step)
    return sorted(filter(None, found.values()), key=lambda each: each["molecule_id"])


def stale(board: Board, *, include_childless: bool) -> list[Stale]:
    found = []
    for kind in (trees.EPIC, trees.MOLECULE):
        for root in trees.find_all(board, issue_type=kind, unclosed=True):
            children = board.children(root)
            is_done = all(child.status == CLOSED for child in children)
            if is_done and (children or include_childless) and not root.is_template:
                found.append(_stale(board, root, len(children)))
    return found


def _resumable(board: Board, root: Bead, gate: Bead, step: Bead) -> Resumable | None:
    if any(bead.status == trees.HOOKED for bead in trees.members(board, root)):
        return None
    return {
        "molecule_id": root.id,
        "molecule_title": root.title,
        "closed_gate": records.issue(board, gate),
        "ready_step": records.issue(board, step),
    }


def _stale(board: Board, root: Bead, children: int) -> Stale:
    held = [bead.id for bead in board.dependents(root, BLOCKS) if bead.is_live]
    entry: Stale = {
        "id": root.id,
        "title": root.title,
        "total_children": children,
        "closed_children": children,
        "blocking_count": len(held),
    }
    if root.assignee:
        entry["assignee"] = root.assignee
    if held:
        entry["blocking_issues"] = sorted(held)
    return entry
