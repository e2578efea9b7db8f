"""`list` and its relatives: beads by priority, newest first, read from an index as needed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from heapq import merge
from itertools import takewhile
from typing import Any

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.filters import Filter, Test, narrowest_facet, tests_of
from beadlog.projections.tracker.fold import indexes
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.vocabulary import (
    CLOSED,
    DEFERRED,
    INFRA_TYPES,
    OPEN,
    PINNED,
    STATUS_CATEGORIES,
    UNLISTED_TYPES,
    canonical_type,
)


def list_order(bead: Bead) -> tuple[int, int, str]:
    return bead.priority, -bead.created_at, bead.id


def natural_key(issue_id: str) -> list[tuple[int, str]]:
    """Sorts `x.9` before `x.10`."""
    import re

    parts = re.split(r"([0-9]+)", issue_id)
    return [(len(p.lstrip("0")), p.lstrip("0")) if n % 2 else (0, p) for n, p in enumerate(parts)]


SORTS: dict[str, Callable[[Bead], Any]] = {
    "priority": lambda bead: bead.priority,
    "created": lambda bead: -bead.created_at,
    "updated": lambda bead: -bead.updated_at,
    "closed": lambda bead: (bead.closed_at is None, -(bead.closed_at or 0)),
    "status": lambda bead: bead.status,
    "id": lambda bead: natural_key(bead.id),
    "title": lambda bead: bead.title.casefold(),
    "type": lambda bead: bead.issue_type,
    "assignee": lambda bead: bead.assignee,
}


def sort_beads(beads: Iterable[Bead], sort: str | None, *, reverse: bool) -> Iterable[Bead]:
    """Reorder beads that come in list order. Lazy unless that order has to change."""
    if sort and sort not in SORTS:
        raise Refusal(f"invalid sort field {sort!r}", hint=f"use one of: {', '.join(SORTS)}")
    if not reverse and (not sort or sort == "priority"):
        return beads
    return sorted(beads, key=SORTS[sort or "priority"], reverse=reverse)


def listed(board: Board, wanted: Filter) -> Iterator[Bead]:
    tests = _tests(board, wanted)
    if wanted.parent:
        candidates: Iterable[Bead] = sorted(_children(board, wanted.parent), key=list_order)
    elif wanted.ids:
        candidates = sorted(filter(None, map(board.by_id, set(wanted.ids))), key=list_order)
    else:
        candidates = _from_index(board, wanted)
    return (bead for bead in candidates if all(test(bead) for test in tests))


def position(bead: Bead, *, by_priority: bool) -> bytes:
    """Bytes that sort the newest bead first, then by id; `by_priority`, as `list` does."""
    by_age = indexes.time_key(-bead.created_at) + bead.id.encode() + b"\0"
    return bytes([bead.priority]) + by_age if by_priority else by_age


def listed_after(
    board: Board, wanted: Filter, after: bytes, *, by_priority: bool
) -> Iterator[Bead]:
    """The listed beads beyond a `position`, in its order. Those before it are not read."""
    place = partial(position, by_priority=by_priority)
    # The index has a bead under the id that it wanted, which is not that of a suffixed one.
    if wanted.parent or wanted.ids or any(board.state.indexes.aliases.keys()):
        return iter(sorted((b for b in listed(board, wanted) if place(b) > after), key=place))
    facet, _ = narrowest_facet(board, wanted)
    stems = [facet + section + b"\0" for section in _sections(board, wanted)]
    if not by_priority:
        stems = [stem + bytes([priority]) for stem in stems for priority in range(5)]

    def run(stem: bytes) -> Iterator[bytes]:
        return (key[len(stem) :] for key, _ in board.state.indexes.listing.scan(stem, after))

    tests = [lambda bead: place(bead) > after, *_tests(board, wanted)]
    beads = (board[key[-UID_BYTES:]] for key in merge(*map(run, stems)))
    return (bead for bead in beads if all(test(bead) for test in tests))


def test_of(board: Board, wanted: Filter) -> Test:
    """Whether `listed` would give a bead, for beads that were found in some other way."""
    if wanted.parent:
        children = {bead.uid for bead in listed(board, wanted)}
        return lambda bead: bead.uid in children
    tests = _tests(board, wanted)
    return lambda bead: all(test(bead) for test in tests)


def _tests(board: Board, wanted: Filter) -> list[Test]:
    tests = tests_of(wanted, board.now) + _default_hiding(board, wanted)
    if wanted.no_parent:
        tests.append(lambda bead: not board.parents(bead))
    return tests


def _hidden_statuses(board: Board, wanted: Filter) -> set[str]:
    if wanted.include_closed or wanted.statuses:
        return set()
    custom = (pair for pair in board.statuses().items() if pair[0] not in STATUS_CATEGORIES)
    hidden = {CLOSED, *(name for name, category in custom if category in ("done", "frozen"))}
    return hidden if wanted.pinned else hidden | {PINNED}


def _default_hiding(board: Board, wanted: Filter) -> list[Test]:
    hidden = _hidden_statuses(board, wanted)
    hides_pinned = PINNED in hidden
    issue_type, infra = canonical_type(wanted.issue_type or ""), board.infra_types()
    hidden_types = (set() if wanted.include_infra else set(infra)) - {issue_type}
    if not wanted.include_gates and issue_type != "gate":
        hidden_types.add("gate")
    wants_infra = wanted.include_infra or issue_type in infra

    def is_shown(bead: Bead) -> bool:
        return not (
            bead.status in hidden
            or (bead.pinned and hides_pinned)
            or bead.issue_type in hidden_types
            or (bead.is_template and not wanted.include_templates)
            or (
                bead.ephemeral
                and not wanted.include_ephemeral
                and not (wants_infra and bead.issue_type in infra)
            )
        )

    return [is_shown]


def _from_index(board: Board, wanted: Filter) -> Iterator[Bead]:
    facet, _ = narrowest_facet(board, wanted)
    query = (wanted.search or "").casefold().encode(errors="replace")
    # A suffixed id is not in the index, so a search cannot rely on it while one exists.
    if facet != indexes.EVERY_BEAD or (query and any(board.state.indexes.aliases.keys())):
        query = b""
    first = bytes([min(max(wanted.priority or wanted.priority_min or 0, 0), 4)])
    last = next(p for p in (wanted.priority, wanted.priority_max, 4) if p is not None)

    def run(section: bytes) -> Iterator[bytes]:
        prefix = facet + section + b"\0"
        rows = board.state.indexes.listing.scan(prefix, first)
        if last < 4:  # A search passes every row, so it is spared this test.
            rows = takewhile(lambda row: row[0][len(prefix)] <= last, rows)
        return (key[len(prefix) :] for key, searched in rows if query in searched)

    return (board[place[-UID_BYTES:]] for place in merge(*map(run, _sections(board, wanted))))


def _sections(board: Board, wanted: Filter) -> Iterator[bytes]:
    """The shelves and statuses in which a wanted bead can lie."""
    hidden, infra = _hidden_statuses(board, wanted), board.infra_types()
    wants_unlisted = (
        wanted.include_templates
        or wanted.include_gates
        or wanted.include_infra
        or wanted.include_ephemeral
        or canonical_type(wanted.issue_type or "") in UNLISTED_TYPES | infra
        or not infra >= INFRA_TYPES
    )
    for section in board.counts(indexes.STATUS_COUNT):
        status = section[1:].decode()
        may_wake = status == DEFERRED and OPEN in wanted.statuses
        is_wanted = (
            status in wanted.statuses or may_wake if wanted.statuses else status not in hidden
        )
        if is_wanted and (wants_unlisted or section[:1] == indexes.LISTED):
            yield section


def _children(board: Board, reference: str) -> list[Bead]:
    """Children by edge, and those whose dotted id alone says so."""
    parent = board.find(reference)
    children = {child.uid: child for child in board.children(parent)}
    for key in board.state.indexes.ids.keys(parent.id.encode() + b"."):
        if (dotted := board.by_id(key.decode())) and board.is_named_as_child(dotted, parent):
            children[dotted.uid] = dotted
    return list(children.values())
