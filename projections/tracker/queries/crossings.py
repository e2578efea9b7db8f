"""Changes to different beads that were each allowed, and that make no sense together.

No fold sees these, since each bead is folded alone. Such a state may also be meant, as after a
`--force`, so it counts only if nobody who brought it about had seen all the rest.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from beadlog.eventstore.causality import seen_among
from beadlog.eventstore.event import digest
from beadlog.eventstore.projection import Fact
from beadlog.projections.streams import TRACKER
from beadlog.projections.tracker import events
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import Edge
from beadlog.projections.tracker.fold.merge import writes
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.vocabulary import BLOCKING_TYPES, CLOSED, PARENT_CHILD

OPEN_CHILD, FINISHED, ORPHAN = "open_child", "finished", "orphan"
DUPLICATE, PARENTS, SWARM = "duplicate", "parents", "swarm"
KINDS = (OPEN_CHILD, FINISHED, ORPHAN, DUPLICATE, PARENTS, SWARM)
_RETIRING_TYPES = ("duplicates", "supersedes")
_RELATES_TO = "relates-to"


class Crossing(NamedTuple):
    bead: Bead
    kind: str
    summary: str
    causes: Sequence[Fact | None]
    """None stands for what came in by an import, which says nothing of who knew what."""

    @property
    def facts(self) -> list[Fact]:
        return list({fact.hash: fact for fact in self.causes if fact}.values())

    @property
    def slot(self) -> str:
        """What settles it names these very events, so that a later crossing is listed anew."""
        hashes = sorted(fact.hash for fact in self.facts)
        return f"{self.kind}:{digest(b''.join(hashes))[:8].hex()}"


def crossings(
    board: Board, beads: Iterable[Bead], is_wanted: Callable[[Crossing], bool] | None = None
) -> list[Crossing]:
    suspects = [
        suspect
        for bead in beads
        if not bead.is_local
        for suspect in _suspects(board, bead)
        if all(suspect.causes)
        and (is_wanted is None or is_wanted(suspect))
        and not _is_settled(board, suspect)
    ]
    hashes = {fact.hash for suspect in suspects for fact in suspect.facts}
    saw = seen_among(hashes, lambda wanted: board.view.event(TRACKER, wanted))
    return [
        suspect
        for suspect in suspects
        for facts in [suspect.facts]
        if not any(all(saw(one.hash, other.hash) for other in facts) for one in facts)
    ]


class Arrival:
    """Tells which crossings some new events can have made.

    They need not be among its causes: the deletion of a molecule's last open step is not.
    """

    def __init__(self, board: Board, hashes: set[bytes]) -> None:
        self._board, self._hashes = board, hashes
        self._shifted: set[bytes] = set()
        self.bereft: dict[bytes, Bead] = {}
        """The beads that may have lost a step or a swarm."""

    def note_shift(self, bead: Bead) -> None:
        """Its status was set, or it was deleted, or it lost an edge."""
        self._shifted.add(bead.uid)
        slots = (slot.split(":") for slot, _ in bead.removed if slot.startswith("edge:"))
        above = [bytes.fromhex(slot[1]) for slot in slots if slot[2] in (PARENT_CHILD, _RELATES_TO)]
        if bead.is_deleted or bead.mol_type == SWARM:
            above += (e.target for e in bead.edges if e.type in (PARENT_CHILD, _RELATES_TO))
        for uid in above:
            if uid not in self.bereft and (record := self._board.state.record(uid)):
                self.bereft[uid] = record
                above += record.parent_uids

    def may_have_made(self, crossing: Crossing) -> bool:
        bead, kind, facts = crossing.bead, crossing.kind, crossing.facts
        involved = [bead.uid, *(fact.header.subject for fact in facts)]
        return (
            any(fact.hash in self._hashes for fact in facts)
            or not self._shifted.isdisjoint(involved)
            or (kind == PARENTS and not self._shifted.isdisjoint(bead.parent_uids))
            or (kind in (FINISHED, SWARM) and bead.uid in self.bereft)
        )


def around(board: Board, changed: Iterable[Bead]) -> Iterator[Bead]:
    """The beads of which a change to these, which may be deleted, can make a crossing."""
    near: dict[bytes, None] = {}
    climbed: dict[bytes, None] = {}
    above: list[bytes] = []
    for bead in changed:
        climbed[bead.uid] = None
        above += (edge.target for edge in bead.edges if edge.type in (PARENT_CHILD, _RELATES_TO))
        if bead.is_deleted or bead.status == CLOSED:
            _add_dependents(board, bead, near)
    for uid in above:
        if uid not in climbed and (record := board.state.record(uid)):
            climbed[uid] = None
            above += record.parent_uids
    return filter(None, map(board.get, near | climbed))


def _add_dependents(board: Board, start: Bead, near: dict[bytes, None]) -> None:
    """With those that were closed in favour of one that was closed in favour of it, and so on."""
    chain, seen = [start], {start.uid}
    for bead in chain:
        for kind, uid in board.incoming(bead):
            near[uid] = None
            if kind in _RETIRING_TYPES and uid not in seen:
                seen.add(uid)
                chain.append(board[uid])


def _suspects(board: Board, bead: Bead) -> Iterator[Crossing]:
    if bead.status == CLOSED:
        yield from _retired_for_nothing(board, bead)
    elif bead.is_live:
        yield from _left_behind(board, bead)
        yield from _finished(board, bead)
        yield from _swarmed_twice(board, bead)
    if len(bead.parent_uids) > 1 and len(parents := _synced(board.parents(bead))) > 1:
        ids = " and ".join(parent.id for parent in parents)
        summary = f"two clones gave it a parent, and it has both: {ids}; `--parent` chooses"
        links = [_link(board, bead, parent.uid, PARENT_CHILD) for parent in parents]
        yield Crossing(bead, PARENTS, summary, links)


def _left_behind(board: Board, bead: Bead) -> Iterator[Crossing]:
    for edge in bead.edges:
        is_parent = edge.type == PARENT_CHILD
        if not (is_parent or edge.type in BLOCKING_TYPES):
            continue
        if (target := board.state.beads.get(edge.target)) is None:
            continue
        if target.is_deleted and (is_parent or target.is_live):
            role = "parent" if is_parent else "blocker"
            summary = f"its {role} {target.id} was deleted on a clone that did not know of it"
            link = _link(board, bead, edge.target, edge.type)
            yield Crossing(bead, ORPHAN, summary, [link, _deletion(board, target)])
        elif is_parent and target.status == CLOSED and target.id:
            summary = f"it is open, and another clone closed its parent {board[target.uid].id}"
            causes = [_link(board, bead, edge.target, edge.type), _close(board, target)]
            yield Crossing(bead, OPEN_CHILD, summary, [*causes, *_reopening(board, bead)])


def _finished(board: Board, root: Bead) -> Iterator[Crossing]:
    is_proto = root.issue_type == "epic" and "template" in root.labels
    if root.is_template or not (root.issue_type == "molecule" or is_proto):
        return
    if all(step.status == CLOSED for step in board.descendants(root)):
        closes = [_close(board, step) for step in _synced(board.descendants(root))]
        if len(known := [close for close in closes if close]) > 1:
            summary = "its last steps were closed on different clones, so none of them closed it"
            yield Crossing(root, FINISHED, summary, [*known, *_reopening(board, root)])


def _swarmed_twice(board: Board, epic: Bead) -> Iterator[Crossing]:
    if epic.issue_type not in ("epic", "molecule"):
        return
    related = _synced(board.dependents(epic, _RELATES_TO))
    if len(swarms := [each for each in related if each.mol_type == SWARM and each.is_live]) > 1:
        summary = f"two clones each made a swarm for it: {', '.join(each.id for each in swarms)}"
        links = [_link(board, swarm, epic.uid, _RELATES_TO) for swarm in swarms]
        yield Crossing(epic, SWARM, summary, links)


def _retired_for_nothing(board: Board, start: Bead) -> Iterator[Crossing]:
    """Follows what each was closed in favour of, to a deleted bead or back to the start."""
    path: dict[bytes, tuple[Bead, Edge]] = {}
    bead: Bead | None = start
    while bead and bead.uid not in path and bead.status == CLOSED and not bead.is_deleted:
        if not (edge := next((e for e in bead.edges if e.type in _RETIRING_TYPES), None)):
            return
        path[bead.uid] = (bead, edge)
        bead = board.state.beads.get(edge.target)
    if bead and bead.is_deleted and bead.is_live:
        summary = f"it was closed in favour of {bead.id}, which another clone deleted"
        more = [_deletion(board, bead)]
    elif bead and bead.uid == start.uid == min(path):
        ids = ", ".join(board[uid].id for uid in path)
        summary, more = f"these were closed in favour of each other: {ids}; reopen one", []
    else:
        return
    links = [_link(board, each, edge.target, edge.type) for each, edge in path.values()]
    yield Crossing(start, DUPLICATE, summary, links + more)


def _synced(beads: Iterable[Bead]) -> list[Bead]:
    return [bead for bead in beads if not bead.is_local]


def _facts(board: Board, bead: Bead) -> list[Fact]:
    return board.view.facts(board.view.history(TRACKER, bead.uid))


def _unless_imported(fact: Fact | None) -> Fact | None:
    return None if fact is None or getattr(fact.body, "is_imported", False) else fact


def _link(board: Board, bead: Bead, target: bytes, edge_type: str) -> Fact | None:
    for fact in reversed(_facts(board, bead)):
        edges = getattr(fact.body, "edges", None) or [getattr(fact.body, "edge", None)]
        if any(edge and (edge.target, edge.type) == (target, edge_type) for edge in edges):
            return _unless_imported(fact)
    return None


def _deletion(board: Board, bead: Bead) -> Fact | None:
    return next((f for f in _facts(board, bead) if type(f.body) is events.Deleted), None)


def _close(board: Board, bead: Bead) -> Fact | None:
    closes = (f for f in reversed(_facts(board, bead)) if writes(f).get("status") == CLOSED)
    return _unless_imported(next(closes, None))


def _reopening(board: Board, bead: Bead) -> list[Fact | None]:
    """What made a bead live again, if it has been closed."""
    reopening: list[Fact | None] = []
    is_closed = False
    for fact in _facts(board, bead):
        if type(fact.body) is events.ConflictsSettled:
            continue  # It names the slot, and sets no status.
        is_created = type(fact.body) is events.Created
        if status := fact.body.fields.status if is_created else writes(fact).get("status"):
            if is_closed and status != CLOSED:
                reopening = [_unless_imported(fact)]
            is_closed = status == CLOSED
    return reopening


def _is_settled(board: Board, crossing: Crossing) -> bool:
    bodies = (fact.body for fact in _facts(board, crossing.bead))
    return any(type(b) is events.ConflictsSettled and crossing.slot in b.slots for b in bodies)
