"""Issues that another one makes needless: duplicates, and those that were superseded."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import Any, TypedDict

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.operations import checks
from beadlog.projections.tracker.queries import listing
from beadlog.projections.tracker.queries.mentions import ids_in
from beadlog.projections.tracker.rules import links
from beadlog.projections.tracker.rules.deletion import MENTIONING_FIELDS
from beadlog.projections.tracker.rules.guards import EVERY_GUARD, FINISHING
from beadlog.projections.tracker.session import Session, Sessions
from beadlog.projections.tracker.vocabulary import BLOCKING_TYPES, PARENT_CHILD

_DEPENDENT_WEIGHT = 3
# Work that is needless does not have to be finished, so what it waits for is only mentioned.
_NEEDLESS = checks.VALIDATION | FINISHING


class Group(TypedDict):
    title: str
    issues: list[dict[str, Any]]
    suggested_target: str
    suggested_sources: list[str]


def mark_duplicate(
    tracker: Sessions, id: str, canonical: str, *, reason: str = "", force: bool = False
) -> tuple[str, str]:
    """Close an issue with a `duplicates` edge to the one that stays. Gives both full ids."""
    return tracker.write(lambda s: _retire(s, id, canonical, "duplicates", reason, force=force))


def supersede(
    tracker: Sessions, id: str, replacement: str, *, reason: str = "", force: bool = False
) -> tuple[str, str]:
    """Close an issue with a `supersedes` edge to its replacement. Gives both full ids."""
    return tracker.write(lambda s: _retire(s, id, replacement, "supersedes", reason, force=force))


def find_duplicates(tracker: Sessions) -> list[Group]:
    """Unclosed issues with the same texts and status. The best connected is the one to keep."""
    return tracker.read(_groups)


def merge_duplicates(tracker: Sessions) -> list[Group]:
    """Close each group's sources. Their children, and what they block, go to its target."""

    def decide(session: Session) -> list[Group]:
        groups = _groups(session.board)
        for group in groups:
            target = group["suggested_target"]
            for source in group["suggested_sources"]:
                _hand_over(session, session.board.find(source), session.board.find(target).uid)
                reason = f"Duplicate of {target}"
                _retire(session, source, target, "duplicates", reason, advisory=EVERY_GUARD)
        return groups

    return tracker.write(decide)


def _retire(
    session: Session,
    id: str,
    other_id: str,
    edge_type: str,
    reason: str,
    *,
    force: bool = False,
    advisory: Collection[str] = _NEEDLESS,
) -> tuple[str, str]:
    board, actor = session.board, session.actor
    bead, other = board.find(id), board.find(other_id)
    if bead.uid == other.uid:
        verb = "a duplicate of" if edge_type == "duplicates" else "superseded by"
        raise Refusal(f"cannot mark {bead.id} as {verb} itself", hint="name two different issues")
    session.emit(links.link(board, actor, bead, other, edge_type, one_per_pair=False))
    checks.close(session, board[bead.uid], reason, force=force, advisory=advisory)
    return bead.id, other.id


def _hand_over(session: Session, source: Bead, target: bytes) -> None:
    board, actor = session.board, session.actor
    for kind, uid in list(board.incoming(source)):
        if kind == PARENT_CHILD or kind in BLOCKING_TYPES:
            # An edge that would make a cycle stays with the source.
            with suppress(Refusal):
                edge = next(e for e in board[uid].edges if (e.target, e.type) == (source.uid, kind))
                moved = replace(board[uid], edges=tuple(e for e in board[uid].edges if e != edge))
                linking = links.link(
                    board, actor, moved, board[target], kind, metadata=edge.metadata
                )
                session.emit([*links.remove_edges(board, board[uid], [edge]), *linking])


def _groups(board: Board) -> list[Group]:
    alike: dict[tuple[str, ...], list[Bead]] = {}
    mentions = Counter[str]()
    for bead in listing.listed(board, Filter()):
        content = (bead.title, bead.description, bead.design, bead.acceptance_criteria, bead.status)
        alike.setdefault(content, []).append(bead)
        mentions.update(word for name in MENTIONING_FIELDS for word in ids_in(getattr(bead, name)))
    return [_group(board, beads, mentions) for beads in alike.values() if len(beads) > 1]


def _group(board: Board, beads: list[Bead], mentions: Counter[str]) -> Group:
    members: list[dict[str, Any]] = []
    for bead in sorted(beads, key=lambda bead: (bead.created_at, bead.id)):
        dependents, dependencies = len(list(board.incoming(bead))), len(board.edges(bead))
        members.append(
            {"id": bead.id, "title": bead.title, "status": bead.status, "priority": bead.priority}
            | {"references": mentions[bead.id], "dependents": dependents}
            | {
                "dependencies": dependencies,
                "weight": dependents * _DEPENDENT_WEIGHT + dependencies,
            }
        )
    target = max(members, key=lambda member: (member["weight"], member["references"]))
    return Group(
        title=beads[0].title,
        issues=[member | {"is_merge_target": member is target} for member in members],
        suggested_target=target["id"],
        suggested_sources=[member["id"] for member in members if member is not target],
    )
