"""Deletes closed issues in bulk, and says why each of the others stays."""

from collections import Counter
from fnmatch import fnmatchcase
from typing import NamedTuple

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import EVERYTHING
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import listing, records
from beadlog.projections.tracker.queries.mentions import ids_in
from beadlog.projections.tracker.reports import Deletion
from beadlog.projections.tracker.rules import deletion
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.vocabulary import CLOSED


class Sweep(NamedTuple):
    deletion: Deletion
    skipped: Counter[str]
    """How many closed issues stay, by reason."""
    referenced: list[str]
    """Those that unfinished work names, or rests on."""


def sweep(
    tracker: Tracker,
    *,
    ephemeral: bool,
    closed_before: int | None = None,
    pattern: str = "",
    protect_referenced: bool = True,
    dry_run: bool = False,
) -> Sweep:
    """Take the closed wisps, or the closed lasting issues, whose ids match the glob `pattern`.

    What live work rests on stays in any case, and the history of a lasting issue stays in the log.
    """
    if not ephemeral and closed_before is None and not pattern:
        raise Refusal(
            "sweeping lasting issues needs closed_before or a pattern",
            hint="the pattern * takes every closed one",
        )
    reasons: dict[str, str] = {}

    def plan(board: Board) -> Deletion:
        closed: list[Bead] = []
        named: set[str] = set()
        for bead in listing.listed(board, EVERYTHING):
            if bead.status != CLOSED:
                named.update(_named_by(bead) if protect_referenced else ())
            elif bead.ephemeral == ephemeral and fnmatchcase(bead.id, pattern or "*"):
                closed.append(bead)
        reasons.clear()
        reasons.update((bead.id, _reason_to_keep(bead, closed_before, named)) for bead in closed)
        return deletion.clear_away(board, [bead for bead in closed if not reasons[bead.id]])

    done = tracker.remove(plan, dry_run=dry_run)
    reasons.update((tie.bead.id, "referenced") for tie in done.spared)
    referenced = sorted(id for id, reason in reasons.items() if reason == "referenced")
    return Sweep(done, Counter(filter(None, reasons.values())), referenced)


def _named_by(bead: Bead) -> list[str]:
    comments = (comment.text for comment in records.ordered_comments(bead))
    return ids_in("\n".join((bead.description, bead.notes, *comments)))


def _reason_to_keep(bead: Bead, closed_before: int | None, named: set[str]) -> str:
    if bead.pinned:
        return "pinned"
    if closed_before is not None:
        if bead.closed_at is None:
            return "unknown_closed_at"
        if bead.closed_at >= closed_before:
            return "closed_at_or_after_cutoff"
    return "referenced" if bead.id in named else ""
