"""Finds issues that need attention: those gone quiet, and those that say too little."""

from collections.abc import Sequence
from heapq import nsmallest
from typing import Any, TypedDict

from msgspec.structs import replace

from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import filter_checks, listing, records
from beadlog.projections.tracker.rules.validation import REQUIRED_SECTIONS, missing_sections
from beadlog.projections.tracker.session import Sessions
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.tracker.vocabulary import CORE_TYPES, IN_PROGRESS, OPEN
from beadlog.projections.values.arguments import checked_limit, listed
from beadlog.projections.values.times import DAY_US


class LintResult(TypedDict):
    id: str
    title: str
    type: str
    missing: list[str]
    warnings: int


def stale(
    tracker: Sessions, wanted: Filter | None = None, *, days: float = 30, limit: int | None = 50
) -> list[Issue]:
    """Issues not updated for `days`, the quietest first: open and in progress, unless told."""
    given = _with_statuses(wanted, OPEN, IN_PROGRESS)
    kept = checked_limit(limit)

    def query(board: Board) -> list[Issue]:
        filter_checks.check_filter(board, given)
        cutoff = board.now - days * DAY_US
        quiet = (bead for bead in listing.listed(board, given) if bead.updated_at < cutoff)
        beads = nsmallest(kept or board.size(), quiet, lambda bead: (bead.updated_at, bead.id))
        return [records.issue(board, bead) for bead in beads]

    return tracker.read(query)


def lint(
    tracker: Sessions, ids: Sequence[str] = (), wanted: Filter | None = None
) -> tuple[int, list[LintResult]]:
    """How many issues were checked (the open ones, unless told), and those that lack a heading."""
    given = _with_statuses(wanted, OPEN)

    def query(board: Board) -> tuple[int, list[LintResult]]:
        filter_checks.check_filter(board, given)
        beads = map(board.find, listed(ids)) if ids else listing.listed(board, given)
        findings = list(map(_finding, beads))
        return len(findings), [finding for finding in findings if finding["missing"]]

    return tracker.read(query)


def _with_statuses(wanted: Filter | None, *usual: str) -> Filter:
    wanted = wanted or Filter()
    return wanted if wanted.statuses or wanted.include_closed else replace(wanted, statuses=usual)


def _finding(bead: Bead) -> LintResult:
    names = missing_sections(bead.issue_type, bead.description, bead.acceptance_criteria)
    missing = [f"## {name}" for name in names]
    return LintResult(
        id=bead.id, title=bead.title, type=bead.issue_type, missing=missing, warnings=len(missing)
    )


def required_sections() -> list[dict[str, Any]]:
    """The headings that `lint` asks of each core type."""
    return [
        {"name": name, "sections": [f"## {heading}" for heading in REQUIRED_SECTIONS[name]]}
        if name in REQUIRED_SECTIONS
        else {"name": name, "hint": "no required sections"}
        for name in CORE_TYPES
    ]
