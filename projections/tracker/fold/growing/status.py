"""A bead's status and claims, when facts come at any place.

Each step here depends on the one before, so a late fact may change all that follows. The facts
are kept in a tree, and each node remembers what it makes of a bead whose values are blanks. A late
fact then costs one path through the tree.
"""

from __future__ import annotations

from bisect import bisect
from functools import cache
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from beadlog.eventstore.projection import Fact
from beadlog.projections.tracker import events
from beadlog.projections.tracker.fold import apply
from beadlog.projections.tracker.fold.chains import FIRST, Placed
from beadlog.projections.tracker.fold.merge_imports import Records
from beadlog.projections.tracker.fold.model import Bead, Claim

_NAMES = (
    *("status", "pinned", "assignee", "started_at", "defer_until"),
    *("closed_at", "close_reason", "closed_by_session"),
)
STATUS_FIELDS = frozenset(_NAMES)
_STEPS = (
    *(events.Claimed, events.Released, events.Closed, events.Reopened),
    *(events.Deleted, events.ConflictsSettled),
)
_MOST_PARTS = 8
_OF_A_CLAIM = 4

State = tuple[Any, ...]
"""The values of `_NAMES`, then each claim's event, assignee, time and `is_confirmed`."""


class _Blank(str):
    """Stands for the value at an index of a state. The steps only copy those, or test for none."""

    __slots__ = ()


_blank = cache(_Blank)


class _Node:
    def __init__(self, parts: list[Any], newest: int) -> None:
        self.parts = parts
        """Placed facts, or else nodes, in order."""
        self.place = parts[0].place
        self.newest = newest
        """No fact here was added later than the one with this number."""
        self.outcomes: dict[State, State] = {}


class Status:
    def __init__(self, born: Bead, records: Records) -> None:
        self._born, self._records = _state_of(born), records
        self._state: State | None = self._born
        self._is_deleted = False
        self._root: _Node | None = None
        self._last = FIRST
        self._unknown_until: dict[bytes, int] = {}

    def add(self, placed: Placed) -> None:
        place, fact = placed
        if type(fact.body) is events.Updated:
            if not (names := tuple(name for name in fact.body.names if name in STATUS_FIELDS)):
                return
            fact = replace(fact, body=replace(fact.body, names=names))
        elif type(fact.body) not in _STEPS:
            return
        self._is_deleted |= type(fact.body) is events.Deleted
        if type(fact.body) is events.Claimed:
            self._unknown_until[fact.hash] = self._records.unknown_until(fact)
        placed = Placed(place, fact)
        roots = self._with(self._root, placed) if self._root else [self._node([placed])]
        self._root = roots[0] if len(roots) == 1 else self._node(roots)
        if self._state and self._last < place:
            self._state = self._applied(self._state, [fact])
        else:
            self._state = None
        self._last = max(self._last, place)

    def write_to(self, bead: Bead) -> None:
        if self._state is None:
            assert self._root
            self._state = self._after(self._root, self._born)
        _write(self._state, bead)
        bead.is_deleted = self._is_deleted

    def _with(self, node: _Node, new: Placed) -> list[_Node]:
        """What takes the node's place: one node, or two if it is too full."""
        parts = node.parts[:]
        at = bisect(parts, new.place, key=attrgetter("place"))
        if type(parts[0]) is _Node:
            at = max(at, 1)
            parts[at - 1 : at] = self._with(parts[at - 1], new)
        else:
            parts.insert(at, new)
        if len(parts) <= _MOST_PARTS:
            return [_Node(parts, self._records.numbers[new.fact.hash])]
        return [self._node(parts[: _MOST_PARTS // 2]), self._node(parts[_MOST_PARTS // 2 :])]

    def _node(self, parts: list[Any]) -> _Node:
        numbers = self._records.numbers
        newest = (x.newest if type(x) is _Node else numbers[x.fact.hash] for x in parts)
        return _Node(parts, max(newest))

    def _after(self, node: _Node, state: State) -> State:
        shape = self._blanked(state, node)
        if (outcome := node.outcomes.get(shape)) is None:
            if type(node.parts[0]) is _Node:
                outcome = shape
                for part in node.parts:
                    outcome = self._after(part, outcome)
            else:
                outcome = self._applied(shape, [part.fact for part in node.parts])
            node.outcomes[shape] = outcome
        return tuple([state[int(x)] if type(x) is _Blank else x for x in outcome])

    def _blanked(self, state: State, node: _Node) -> State:
        """Keeps what the node's steps can tell apart: the status, flags, and claims they know."""
        shape = [_blank(n) if x and x is not True else x for n, x in enumerate(state)]
        shape[0] = state[0]
        for n in range(len(_NAMES), len(state), _OF_A_CLAIM):
            if type(state[n]) is bytes and self._unknown_until[state[n]] < node.newest:
                shape[n] = state[n]
        return tuple(shape)

    def _applied(self, state: State, facts: list[Fact]) -> State:
        _write(state, bead := Bead(uid=b""))
        for fact in facts:
            apply.apply(bead, fact, self._records.knew)
        return _state_of(bead)


def _state_of(bead: Bead) -> State:
    claims = [x for c in bead.claims for x in (c.event, c.assignee, c.time, c.is_confirmed)]
    return (*attrgetter(*_NAMES)(bead), *claims)


def _write(state: State, bead: Bead) -> None:
    for name, value in zip(_NAMES, state, strict=False):
        setattr(bead, name, value)
    starts = range(len(_NAMES), len(state), _OF_A_CLAIM)
    bead.claims = tuple([Claim(*state[n : n + _OF_A_CLAIM]) for n in starts])
