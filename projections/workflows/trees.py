"""A molecule as a tree of beads, and the order among them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import EVERYTHING
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import filter_checks, listing
from beadlog.projections.tracker.vocabulary import CLOSED, DEFERRED

MOLECULE, GATE, EPIC = "molecule", "gate", "epic"
HOOKED = "hooked"
TEMPLATE = "template"
"""The label of a proto's root."""


def find_all(board: Board, *, unclosed: bool = False, **conditions: Any) -> Iterator[Bead]:
    """Beads of every kind that meet these conditions of a `Filter`."""
    if unclosed:
        conditions["statuses"] = sorted({"open", *filter_checks.statuses_in_use(board)} - {CLOSED})
    return listing.listed(board, replace(EVERYTHING, **conditions))


def is_proto(bead: Bead) -> bool:
    return TEMPLATE in bead.labels


def in_order(beads: Iterable[Bead]) -> list[Bead]:
    """Oldest first, which for poured steps is the order of their formula."""
    return sorted(beads, key=lambda bead: (bead.created_at, bead.id))


def members(board: Board, root: Bead) -> list[Bead]:
    return [root, *in_order(board.descendants(root))]


def molecule_of(board: Board, step: Bead) -> Bead | None:
    """The highest molecule above a step or, failing that, the highest epic."""
    line = {step.uid: step}
    while (parents := board.parents(step)) and parents[0].uid not in line:
        step = line[parents[0].uid] = parents[0]
    above = list(line.values())[:0:-1]
    roots = [bead for kind in (MOLECULE, EPIC) for bead in above if bead.issue_type == kind]
    return roots[0] if roots else None


def is_ready(board: Board, bead: Bead) -> bool:
    """As `ready` judges it, but whatever its type, and for wisps too."""
    if board.category(bead.status) != "active" or bead.pinned or board.is_blocked(bead):
        return False
    return not any(
        each.status == DEFERRED or (each.defer_until or 0) > board.now
        for each in (bead, *board.parents(bead))
    )


def waves(blockers: Mapping[str, Collection[str]]) -> list[list[str]]:
    """Layers that each wait only for earlier ones. What is on or behind a cycle is in none."""
    position = {key: index for index, key in enumerate(blockers)}
    waiting = {key: len(each) for key, each in blockers.items()}
    followers = inverted(blockers)
    layers = []
    layer = [key for key, count in waiting.items() if not count]
    while layer:
        layers.append(sorted(layer, key=position.__getitem__))
        layer = []
        for follower in (each for key in layers[-1] for each in followers[key]):
            waiting[follower] -= 1
            if not waiting[follower]:
                layer.append(follower)
    return layers


def inverted(blockers: Mapping[str, Collection[str]]) -> dict[str, list[str]]:
    followers: dict[str, list[str]] = {key: [] for key in blockers}
    for key, each in blockers.items():
        for blocker in each:
            followers[blocker].append(key)
    return followers
