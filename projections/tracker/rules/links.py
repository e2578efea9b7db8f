"""Adding and removing dependencies."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from beadlog.eventstore.errors import Refusal
from beadlog.eventstore.event import Body, Change
from beadlog.projections.streams import LOCAL
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board, NotFound
from beadlog.projections.tracker.events import LOCAL_EDGES, Edge, absent_uid
from beadlog.projections.tracker.fold.apply import edge_slot
from beadlog.projections.tracker.fold.indexes import prefix_of
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.rules.editing import change
from beadlog.projections.tracker.vocabulary import (
    BLOCKS,
    EDGE_TYPES,
    EXTERNAL,
    HARD_BLOCKERS,
    ORDERING_TYPES,
    PARENT_CHILD,
    WAITS_FOR,
    Obstacle,
)

MAX_TYPE_CHARACTERS = 32
_CYCLE = "dependency_cycle"
_PLAIN_SPELLINGS = ("depends-on", "blocked-by")


def find_target(board: Board, bead: Bead, reference: str) -> Bead | str:
    """The bead that an edge is to point at, or the id of something in another project."""
    if reference.startswith(EXTERNAL):
        parts = reference.split(":", 2)
        if len(parts) < 3 or not all(parts):
            raise Refusal(
                f"invalid external reference {reference!r}", hint="use external:PROJECT:CAPABILITY"
            )
        return reference
    try:
        return board.find(reference)
    except NotFound:
        ours = {board.prefix, prefix_of(bead.id).removesuffix("-wisp").removesuffix("-mol")}
        is_foreign = prefix_of(reference) and not any(reference.startswith(p + "-") for p in ours)
        if is_foreign and reference.isprintable() and " " not in reference:
            return reference
        raise


def link(
    board: Board,
    actor: str,
    bead: Bead,
    target: Bead | str,
    edge_type: str,
    *,
    metadata: str = "",
    one_per_pair: bool = True,
    check_cycles: bool = True,
) -> list[Change]:
    """Make `bead` depend on `target`."""
    if not 0 < len(edge_type) <= MAX_TYPE_CHARACTERS or not edge_type.isprintable():
        raise Refusal(
            f"invalid dependency type {edge_type[:40]!r}",
            hint=f"a type has 1 to {MAX_TYPE_CHARACTERS} characters, such as blocks or related",
        )
    uid, target_id = _names(target)
    present = [edge.type for edge in bead.edges if edge.target == uid]
    if edge_type in present and not _is_contested(bead, uid, edge_type):
        return []
    if one_per_pair:
        _refuse_second_type(bead, target, edge_type)
    if isinstance(target, Bead):
        _check_direction(board, bead, target, edge_type, check_cycles=check_cycles)
    for doubt in _doubts(board, bead, target, edge_type):
        board.warn(doubt)
    edge = Edge(uid, edge_type, target_id, board.now, actor, metadata)
    return [_edge_change(bead, events.Linked(edge), is_local=_is_wisp(target))]


def link_as_spelt(board: Board, actor: str, bead: Bead, spelling: str) -> list[Change]:
    """An edge as `create --deps` gives it: `ID`, `TYPE:ID`, or `blocks:ID`, which is reversed."""
    kind, colon, other = (part.strip() for part in spelling.partition(":"))
    if not colon or spelling.startswith(EXTERNAL):
        kind, other = "depends-on", spelling.strip()
    if kind not in (*EDGE_TYPES, *_PLAIN_SPELLINGS):
        raise Refusal(
            f"unknown dependency type {kind[:40]!r}", hint=f"use one of: {', '.join(EDGE_TYPES)}"
        )
    target = _named_in_full(board, bead, other)
    if kind != BLOCKS:
        return link(board, actor, bead, target, BLOCKS if kind in _PLAIN_SPELLINGS else kind)
    if isinstance(target, str):
        raise NotFound(target)
    return link(board, actor, target, bead, BLOCKS)


def wait(board: Board, actor: str, bead: Bead, spawner: str, gate: str) -> list[Change]:
    """Make `bead` wait for all of another's children, or for the first to close."""
    if gate not in ("all-children", "any-children"):
        raise Refusal(
            f"invalid --waits-for-gate value {gate[:40]!r}", hint="use all-children or any-children"
        )
    target = find_target(board, bead, spawner)
    return link(board, actor, bead, target, WAITS_FOR, metadata=f'{{"gate":"{gate}"}}')


def unlink(board: Board, bead: Bead, target: Bead | str) -> list[Change]:
    uid, target_id = _names(target)
    return remove_edges(
        board, bead, [e for e in bead.edges if e.target in (uid, absent_uid(target_id))]
    )


def remove_edges(board: Board, bead: Bead, edges: Sequence[Edge]) -> list[Change]:
    local = board.state.local_edges.get(bead.uid)
    kept_here = local.edges if local else ()
    return [
        _edge_change(bead, events.Unlinked(edge.target, edge.type), is_local=edge in kept_here)
        for edge in edges
    ]


def reparent(
    board: Board, actor: str, bead: Bead, parent: Bead | None, *, one_per_pair: bool = False
) -> list[Change]:
    """Replace all of a bead's parents by one, or by none."""
    wanted = [parent.uid] if parent else []
    if bead.parent_uids == wanted and not any(c.slot == "parent" for c in bead.conflicts):
        return []
    edge = None
    if parent is not None:
        if one_per_pair:
            _refuse_second_type(bead, parent, PARENT_CHILD)
        _check_direction(board, bead, parent, PARENT_CHILD, check_cycles=True)
        edge = Edge(parent.uid, PARENT_CHILD, parent.id, board.now, actor)
    old = [e for e in bead.edges if e.type == PARENT_CHILD]
    local = [c for c in remove_edges(board, bead, old) if c.subject != bead.uid]
    if edge is not None and _is_wisp(parent) and not bead.is_local:
        local.append(_edge_change(bead, events.Linked(edge), is_local=True))
        edge = None
    own = board.state.wisps if bead.is_local else board.state.beads
    left = tuple((own.get(bead.uid) or bead).parent_uids)
    return [change(bead, events.Reparented(edge, left)), *local]


def reaches(board: Board, start: Bead, goal: Bead, edge_types: Sequence[str]) -> bool:
    waiting, seen = [start], {start.uid}
    while waiting:
        for edge in waiting.pop().edges:
            if edge.type in edge_types and edge.target not in seen:
                if edge.target == goal.uid:
                    return True
                seen.add(edge.target)
                if (target := board.state.bead(edge.target)) is not None:
                    waiting.append(target)
    return False


def _refuse_second_type(bead: Bead, target: Bead | str, edge_type: str) -> None:
    """bd has one edge for each pair of issues."""
    uid, target_id = _names(target)
    present = [edge.type for edge in bead.edges if edge.target == uid]
    if present and edge_type not in present:
        raise Obstacle(
            "dependency_exists",
            f'dependency {bead.id} -> {target_id} already exists with type "{present[0]}" '
            f"(requested \"{edge_type}\"); remove it first with 'bd dep remove' then re-add",
            hint=f"`bd dep remove {bead.id} {target_id}`",
            existing_type=present[0],
            requested_type=edge_type,
        )


def _check_direction(
    board: Board, bead: Bead, target: Bead, edge_type: str, *, check_cycles: bool
) -> None:
    if bead.uid == target.uid:
        raise Refusal(
            f"cannot add self-dependency: {bead.id} cannot depend on itself",
            hint="name two different issues",
        )
    if edge_type in HARD_BLOCKERS:
        if board.is_named_as_child(bead, target) or reaches(board, bead, target, [PARENT_CHILD]):
            raise Obstacle(
                _CYCLE,
                f"cannot add dependency: {bead.id} is already a child of {target.id}. "
                "A parent closes after its children, so this would never be ready",
                hint="a child inherits its parent's blockers; depend on a sibling instead",
                issue_id=bead.id,
                blocker_id=target.id,
                blocker_is_ancestor=True,
            )
        if reaches(board, target, bead, [PARENT_CHILD]):
            raise Obstacle(
                _CYCLE,
                f"cannot add dependency: {target.id} is a descendant of {bead.id}, "
                "and would be blocked along with it",
                hint="a parent already cannot be closed before its children",
                issue_id=bead.id,
                blocker_id=target.id,
                blocker_is_ancestor=False,
            )
    # Nothing can lead back to a bead that nothing depends on, which spares a new bead the walk.
    may_cycle = edge_type in ORDERING_TYPES and check_cycles and any(board.incoming(bead))
    if may_cycle and reaches(board, target, bead, ORDERING_TYPES):
        raise Refusal(
            f"adding dependency would create a cycle: {target.id} already depends on {bead.id}",
            hint=f"`bd dep tree {target.id}` shows how",
            code=_CYCLE,
        )
    if edge_type == PARENT_CHILD:
        _refuse_blocker_above(board, bead, target)


def _refuse_blocker_above(board: Board, bead: Bead, parent: Bead) -> None:
    """The blocking edge to an ancestor is as wrong when it comes first and the parent second."""
    for waiter in (bead, *board.descendants(bead)):
        for edge, blocker in board.edges(waiter):
            if not (blocker and edge.type in HARD_BLOCKERS and blocker.is_live and waiter.is_live):
                continue
            if blocker.uid == parent.uid or reaches(board, parent, blocker, [PARENT_CHILD]):
                raise Obstacle(
                    _CYCLE,
                    f"cannot put {bead.id} under {parent.id}: {waiter.id} is blocked by "
                    f"{blocker.id}, which would then close only after it",
                    hint=f"`bd dep remove {waiter.id} {blocker.id}` first",
                    issue_id=waiter.id,
                    blocker_id=blocker.id,
                    blocker_is_ancestor=True,
                )


def _doubts(board: Board, bead: Bead, target: Bead | str, edge_type: str) -> Iterator[str]:
    """How an edge that is stored may fail to do what its writer expects."""
    uid, target_id = _names(target)
    if edge_type not in EDGE_TYPES:
        yield (
            f"{edge_type!r} is not a built-in dependency type, so it blocks nothing and makes no "
            "child; those types are blocks and parent-child"
        )
    elif isinstance(target, str) and target.startswith(EXTERNAL):
        key = f"external_projects.{target.split(':')[1]}"
        if edge_type in HARD_BLOCKERS and not board.locality.config(key):
            yield f"{bead.id} stays blocked until the config key {key} says where that project is"
    elif isinstance(target, str) and edge_type in (*ORDERING_TYPES, WAITS_FOR):
        yield (
            f"{target} is not in this workspace, so it does not hold {bead.id} back; "
            "external:PROJECT:CAPABILITY waits for another project"
        )
    others = [parent.id for parent in board.parents(bead) if parent.uid != uid]
    if edge_type == PARENT_CHILD and others:
        yield (
            f"{bead.id} stays a child of {others[0]} too; "
            f"`bd update {bead.id} --parent {target_id}` moves it"
        )


def _named_in_full(board: Board, bead: Bead, issue_id: str) -> Bead | str:
    target = find_target(board, bead, issue_id)
    if isinstance(target, Bead) and target.id != issue_id:
        raise Refusal(f"issue {issue_id} not found", hint=f"give the full id: {target.id}?")
    return target


def _names(target: Bead | str) -> tuple[bytes, str]:
    return (absent_uid(target), target) if isinstance(target, str) else (target.uid, target.id)


def _is_wisp(target: Bead | str | None) -> bool:
    return isinstance(target, Bead) and target.is_local


def _is_contested(bead: Bead, target: bytes, edge_type: str) -> bool:
    return any(conflict.slot == edge_slot(target, edge_type) for conflict in bead.conflicts)


def _edge_change(bead: Bead, body: Body, *, is_local: bool) -> Change:
    """A synced bead's edge to a wisp stays on this clone, with the wisp."""
    if is_local and not bead.is_local:
        return Change(LOCAL, LOCAL_EDGES + bead.uid, body)
    return change(bead, body)
