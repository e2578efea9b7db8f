"""The conditions that `list`, `ready`, `blocked`, `search` and `count` put on a bead."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from beadlog.projections.tracker.fold.indexes import (
    BY_ASSIGNEE,
    BY_LABEL,
    BY_TYPE,
    EVERY_BEAD,
    facet,
)
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.vocabulary import CLOSED, canonical_type
from beadlog.projections.values import jsontext
from beadlog.projections.values.times import whole_seconds

if TYPE_CHECKING:
    from beadlog.projections.tracker.board import Board

Test = Callable[[Bead], object]
_LISTS = (
    "statuses",
    "exclude_types",
    "ids",
    "labels",
    "labels_any",
    "exclude_labels",
    "metadata_keys",
)


class Filter(Struct, kw_only=True, frozen=True):
    """Every condition that is given must hold. Times are microseconds; bounds are strict."""

    statuses: Sequence[str] = ()
    issue_type: str | None = None
    exclude_types: Sequence[str] = ()
    priority: int | None = None
    priority_min: int | None = None
    priority_max: int | None = None
    assignee: str | None = None
    no_assignee: bool = False
    ids: Sequence[str] = ()
    spec_prefix: str | None = None
    labels: Sequence[str] = ()
    labels_any: Sequence[str] = ()
    exclude_labels: Sequence[str] = ()
    label_pattern: str | None = None
    label_regex: str | None = None
    no_labels: bool = False
    contains: Sequence[tuple[str, str]] = ()
    """Pairs of a text field's name and what it must contain, in any case."""
    equals: Sequence[tuple[str, object]] = ()
    """Pairs of any field's name and its exact value."""
    after: Sequence[tuple[str, int]] = ()
    before: Sequence[tuple[str, int]] = ()
    metadata: Sequence[tuple[str, str]] = ()
    metadata_keys: Sequence[str] = ()
    is_deferred: bool = False
    is_overdue: bool = False
    pinned: bool | None = None
    parent: str | None = None
    """Direct children in `list`; all descendants in `ready` and `blocked`."""
    no_parent: bool = False
    search: str | None = None
    where: Test | None = None
    # What `list` and `ready` leave out unless asked.
    include_closed: bool = False
    include_templates: bool = False
    include_gates: bool = False
    include_infra: bool = False
    include_ephemeral: bool = False
    include_deferred: bool = False

    def __post_init__(self) -> None:
        for name in _LISTS:
            if isinstance(given := getattr(self, name), str):
                force_setattr(self, name, (given,))


EVERYTHING = Filter(
    include_closed=True,
    include_templates=True,
    include_gates=True,
    include_infra=True,
    include_ephemeral=True,
)


def tests_of(wanted: Filter, now: int) -> list[Test]:
    """The conditions that need only the bead itself."""
    issue_type = canonical_type(wanted.issue_type or "")
    excluded = {canonical_type(name) for name in wanted.exclude_types}
    ids = frozenset(wanted.ids)
    low = wanted.priority_min or 0
    high = 4 if wanted.priority_max is None else wanted.priority_max
    conditions: list[tuple[object, Test]] = [
        (wanted.statuses, lambda b: b.status in wanted.statuses),
        (issue_type, lambda b: b.issue_type == issue_type),
        (excluded, lambda b: b.issue_type not in excluded),
        (wanted.priority is not None, lambda b: b.priority == wanted.priority),
        ((low, high) != (0, 4), lambda b: low <= b.priority <= high),
        (wanted.assignee, lambda b: b.assignee == wanted.assignee),
        (wanted.no_assignee, lambda b: not b.assignee),
        (wanted.ids, lambda b: b.id in ids),
        (wanted.spec_prefix, lambda b: b.spec_id.startswith(wanted.spec_prefix or "")),
        (wanted.labels, lambda b: all(label in b.labels for label in wanted.labels)),
        (wanted.labels_any, lambda b: any(label in b.labels for label in wanted.labels_any)),
        (wanted.exclude_labels, lambda b: not set(b.labels).intersection(wanted.exclude_labels)),
        (wanted.no_labels, lambda b: not b.labels),
        (wanted.equals, lambda b: all(getattr(b, name) == to for name, to in wanted.equals)),
        (wanted.contains, lambda b: _contains(b, wanted)),
        (wanted.after or wanted.before, lambda b: _is_within(b, wanted)),
        (wanted.metadata or wanted.metadata_keys, lambda b: _has_metadata(b, wanted)),
        (wanted.is_deferred, lambda b: b.defer_until is not None or b.status == "deferred"),
        (wanted.is_overdue, lambda b: b.due_at and b.due_at < now and b.status != CLOSED),
        (wanted.pinned is not None, lambda b: (b.pinned or b.status == "pinned") == wanted.pinned),
        (wanted.search, lambda b: _is_found(b, (wanted.search or "").casefold())),
    ]
    tests = [test for is_given, test in conditions if is_given]
    return tests + _label_matchers(wanted) + ([wanted.where] if wanted.where else [])


def narrowest_facet(board: Board, wanted: Filter) -> tuple[bytes, Filter]:
    """An indexed set that holds every wanted bead, and the conditions that it leaves to test."""
    if wanted.labels:
        rarest = min(wanted.labels, key=board.state.indexes.label_count)
        others = tuple(label for label in wanted.labels if label != rarest)
        return facet(BY_LABEL, rarest), replace(wanted, labels=others)
    if len(wanted.labels_any) == 1:
        return facet(BY_LABEL, wanted.labels_any[0]), replace(wanted, labels_any=())
    if wanted.assignee:
        return facet(BY_ASSIGNEE, wanted.assignee), replace(wanted, assignee=None)
    if (issue_type := canonical_type(wanted.issue_type or "task")) != "task":
        return facet(BY_TYPE, issue_type), replace(wanted, issue_type=None)
    return EVERY_BEAD, wanted


def _contains(bead: Bead, wanted: Filter) -> bool:
    return all(part.casefold() in getattr(bead, name).casefold() for name, part in wanted.contains)


def _is_within(bead: Bead, wanted: Filter) -> bool:
    # Compared as printed, so that a time copied from the output is a strict bound.
    for bounds, sign in ((wanted.after, 1), (wanted.before, -1)):
        for name, bound in bounds:
            time = getattr(bead, name)
            if time is None or sign * (whole_seconds(time) - bound) <= 0:
                return False
    return True


def _has_metadata(bead: Bead, wanted: Filter) -> bool:
    values = jsontext.members(bead.metadata or "{}")
    return all(key in values for key in wanted.metadata_keys) and all(
        key in values
        and (jsontext.load(values[key]) if values[key][0] == '"' else values[key]) == to
        for key, to in wanted.metadata
    )


def _is_found(bead: Bead, query: str) -> bool:
    is_id_like = "-" in query and " " not in query
    return (
        query in bead.title.casefold()
        or query in bead.id.casefold()
        or (is_id_like and query in bead.external_ref.casefold())
    )


def _label_matchers(wanted: Filter) -> list[Test]:
    tests: list[Test] = []
    if glob := wanted.label_pattern:
        from fnmatch import fnmatchcase

        tests.append(lambda bead: any(fnmatchcase(label, glob) for label in bead.labels))
    if wanted.label_regex:
        from beadlog.projections.values.patterns import searcher

        is_found = searcher(wanted.label_regex, "label regex")
        tests.append(lambda bead: any(map(is_found, bead.labels)))
    return tests
