"""A mistyped or empty condition must not pass for an answer, nor widen what a write touches."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.fold import indexes
from beadlog.projections.tracker.vocabulary import UNLISTED_TYPES, canonical_type


def check_filter(board: Board, wanted: Filter, *, refuses: bool = True) -> None:
    """Refuse, or only warn of, a status or type that is neither valid nor on some bead."""
    for refusal in _unknown_names(board, wanted):
        if refuses:
            raise refusal
        board.warn(f"{refusal.message}; {refusal.hint}")
    for name in wanted.exclude_types:
        if not _is_type(board, name) and (meant := _likely_type(board, name)):
            board.warn(f"no type is called {name}, so nothing is left out (did you mean {meant}?)")
    for issue_id in wanted.ids:
        if not board.by_id(issue_id):
            board.warn(f"no issue has the full id {issue_id}")
    for conditions in _contradictions(wanted):
        board.warn(f"{conditions} contradict each other, so nothing matches")
    check_glob(board, wanted.label_pattern or "")


def check_scope(board: Board, wanted: Filter) -> None:
    """For a filter that chooses what a write touches."""
    for name in wanted.__struct_fields__:
        if getattr(wanted, name) == "":
            raise Refusal(f"the filter's {name} is empty", hint="give a value, or None for any")
    check_spared_types(board, wanted.exclude_types)


def check_spared_types(board: Board, names: Iterable[str]) -> None:
    """Tools leave out types that this project may lack, so only a near miss is refused."""
    for name in names:
        if not _is_type(board, name) and (meant := _likely_type(board, name)):
            raise Refusal(f"invalid issue type: {name}", hint=f"did you mean {meant}?")


def check_glob(board: Board, glob: str) -> None:
    if glob.rfind("[") > glob.rfind("]"):
        board.warn(f"the pattern {glob[:80]!r} has a [ with no ], which matches only itself")


def statuses_in_use(board: Board) -> set[str]:
    return {key[1:].decode() for key in board.counts(indexes.STATUS_COUNT)}


def _unknown_names(board: Board, wanted: Filter) -> Iterator[Refusal]:
    for status in wanted.statuses:
        if status not in (known := board.statuses()) and status not in statuses_in_use(board):
            yield Refusal(f"invalid status: {status}", hint=f"use one of: {', '.join(known)}")
    if wanted.issue_type and not _is_type(board, wanted.issue_type):
        hint = f"use one of: {', '.join(board.issue_types())}"
        yield Refusal(f"invalid issue type: {canonical_type(wanted.issue_type)}", hint=hint)


def _contradictions(wanted: Filter) -> Iterator[str]:
    if wanted.priority_max is not None and (wanted.priority_min or 0) > wanted.priority_max:
        yield "the least and the greatest priority number"
    if wanted.no_labels and (wanted.labels or wanted.labels_any):
        yield "a label and no labels"
    if wanted.no_parent and wanted.parent:
        yield "a parent and no parent"
    if wanted.no_assignee and wanted.assignee:
        yield "an assignee and no assignee"
    ends = dict(wanted.before)
    for field, start in wanted.after:
        if field in ends and ends[field] <= start:
            yield f"the bounds on {field}"


def _is_type(board: Board, given: str) -> bool:
    name = canonical_type(given)
    if name in (*board.issue_types(), *UNLISTED_TYPES, "merge-request"):
        return True
    return any(board.state.indexes.listing.keys(indexes.facet(indexes.BY_TYPE, name)))


def _likely_type(board: Board, name: str) -> str | None:
    from difflib import get_close_matches

    types = board.issue_types()
    shuffled = [each for each in types if sorted(each) == sorted(name.lower())]
    return next(iter(shuffled or get_close_matches(name.lower(), types, cutoff=0.8)), None)
