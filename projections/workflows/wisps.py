"""Listing, promoting and clearing away wisps: `workflows.wisps`."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import NamedTuple, NotRequired, TypedDict

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections.stores import Stores
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.events import UID_BYTES
from beadlog.projections.tracker.filters import EVERYTHING, Filter
from beadlog.projections.tracker.fold.indexes import EVERY_BEAD, UNLISTED
from beadlog.projections.tracker.fold.model import Bead
from beadlog.projections.tracker.queries import filter_checks, listing, records
from beadlog.projections.tracker.reports import Deletion
from beadlog.projections.tracker.rules import deletion
from beadlog.projections.tracker.service import Tracker
from beadlog.projections.tracker.session import Outcomes, Session
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.tracker.vocabulary import CLOSED, canonical_type
from beadlog.projections.values.arguments import checked_limit, listed
from beadlog.projections.values.times import DAY_US, format_time
from beadlog.projections.workflows import promotion, trees, wisp_compaction
from beadlog.projections.workflows.abandoned_wisps import abandoned

_MICROSECOND = timedelta(microseconds=1)


class WispEntry(TypedDict):
    id: str
    title: str
    status: str
    priority: int
    type: str
    labels: NotRequired[list[str]]
    created_at: str
    updated_at: str
    old: NotRequired[bool]


class Removal(NamedTuple):
    """What was deleted, or in a dry run would be."""

    ids: list[str]
    dependencies: int
    labels: int
    references_updated: int
    orphans: list[str]
    """Issues that stay, and depended on one that went."""
    events: int = 0
    """How many left the local log."""
    pinned_skipped: int = 0
    is_wisp: bool = True
    spared: Sequence[str] = ()
    """Those that stay because live work rests on them."""
    remaining: int = 0
    """How many more a purge would have taken, but for its limit."""


class Wisps:
    """Each call that deletes also gives the disk space back."""

    def __init__(self, workspace: Stores, tracker: Tracker) -> None:
        self._workspace = workspace
        self._tracker = tracker

    def entries(self, *, include_closed: bool = False, issue_type: str = "") -> list[WispEntry]:
        """The last updated first."""

        def query(board: Board) -> list[WispEntry]:
            wisps = (w for w in _ephemeral(board) if include_closed or w.status != CLOSED)
            filter_checks.check_filter(board, Filter(issue_type=issue_type), refuses=False)
            wanted = [w for w in wisps if canonical_type(issue_type) in ("", w.issue_type)]
            wanted.sort(key=lambda wisp: (-wisp.updated_at, wisp.created_at))
            return [_entry(wisp, board.now) for wisp in wanted]

        return self._tracker.read(query)

    def promote(self, id: str, reason: str = "") -> Issue:
        """Make one wisp permanent, with the same id, edges, labels and comments.

        A reason is added as one more comment.
        """

        def decide(session: Session) -> Issue:
            bead = session.board.find(id)
            promotion.promote(session, bead, reason)
            return records.issue(session.board, session.board[bead.uid])

        return self._tracker.write(decide)

    def squashable(self, id: str) -> list[Issue]:
        """The wisps that `squash` would sum up."""
        return self._tracker.read(
            lambda b: [records.issue(b, wisp) for wisp in promotion.squashable(b, b.find(id))]
        )

    def squash(
        self, id: str, summary: str = "", *, keep_children: bool = False
    ) -> promotion.Squashed:
        """Replace a molecule's wisps by one closed, permanent digest."""
        squashed = self._tracker.write(
            lambda s: promotion.squash(s, s.board.find(id), summary, keep_children=keep_children)
        )
        if squashed["deleted_count"]:
            self.sweep()
        return squashed

    def burn(self, id: str, *, dry_run: bool = False) -> Removal:
        """Delete a molecule and its steps. Of a wisp, only the ephemeral ones go."""
        return self._swept(self._burn(id, dry_run), dry_run)

    def burn_each(self, ids: Iterable[str]) -> Outcomes[Removal]:
        """Burn those that can be found, in one transaction."""
        outcomes = self._tracker.each(ids, lambda id: self._burn(id, dry_run=False))
        self.sweep()
        return outcomes

    def collect(
        self,
        idle: timedelta = timedelta(hours=1),
        *,
        include_closed: bool = False,
        exclude_types: Collection[str] = (),
        dry_run: bool = False,
    ) -> Removal:
        """Delete abandoned wisps, but for those that live work rests on."""

        def choose(board: Board) -> Deletion:
            filter_checks.check_spared_types(board, listed(exclude_types))
            spared = board.infra_types() | set(map(canonical_type, listed(exclude_types)))
            # A synced bead with the flag may be in use on another clone.
            wisps = (w for w in _ephemeral(board) if w.is_local and w.issue_type not in spared)
            cutoff = board.now - idle // _MICROSECOND
            found = abandoned(board, wisps, cutoff, include_closed=include_closed)
            return deletion.clear_away(board, [wisp for wisp in found if not wisp.pinned])

        return self._swept(self._remove(choose, dry_run), dry_run)

    def purge(
        self,
        *,
        older_than_days: float = 0,
        pattern: str = "",
        exclude_types: Collection[str] = (),
        include_no_history: bool = False,
        limit: int | None = None,
        dry_run: bool = False,
    ) -> Removal:
        """Delete closed ephemeral issues, but for the pinned and those that live work rests on.

        `pattern` is a glob on ids. Under a `limit`, those that were closed first go first.
        """
        if include_no_history and not (older_than_days or pattern):
            raise Refusal(
                "purging issues that were meant to last needs an age or a pattern",
                hint="give --older-than or --pattern; the pattern * takes every closed one",
            )
        most, remaining = checked_limit(limit), 0
        spared = set(map(canonical_type, listed(exclude_types)))
        pinned: set[bytes] = set()

        def choose(board: Board) -> Deletion:
            nonlocal remaining
            filter_checks.check_spared_types(board, spared)
            filter_checks.check_glob(board, pattern)
            cutoff = board.now - older_than_days * DAY_US
            closed = [
                wisp
                for wisp in (_closed_locally(board) if include_no_history else _ephemeral(board))
                if wisp.status == CLOSED
                and wisp.issue_type not in spared
                and (not older_than_days or _closed_at(wisp) <= cutoff)
                and (not pattern or fnmatchcase(wisp.id, pattern))
            ]
            pinned.update(wisp.uid for wisp in closed if wisp.pinned)
            whole = deletion.clear_away(board, [wisp for wisp in closed if not wisp.pinned])
            if most is None:
                return whole
            part = deletion.clear_away(board, sorted(whole.beads, key=_closed_at)[:most])
            remaining = len(whole.beads) - len(part.beads)
            return part._replace(spared=whole.spared)

        removal = self._swept(self._remove(choose, dry_run), dry_run)
        return removal._replace(pinned_skipped=len(pinned), remaining=remaining)

    def sweep(self) -> int:
        """Free the space of deleted wisps and old leases, and say how many events went."""
        return wisp_compaction.sweep(self._workspace)

    def _swept(self, removal: Removal, dry_run: bool) -> Removal:
        return removal if dry_run else removal._replace(events=self.sweep())

    def _burn(self, id: str, dry_run: bool) -> Removal:
        is_wisp = self._tracker.read(lambda board: board.find(id).ephemeral)

        def choose(board: Board) -> Deletion:
            beads = trees.members(board, board.find(id))
            named = [bead for bead in beads if bead.ephemeral or not is_wisp]
            return deletion.delete(board, named, actor=self._tracker.access.identity.actor)

        return self._remove(choose, dry_run)._replace(is_wisp=is_wisp)

    def _remove(self, plan: Callable[[Board], Deletion], dry_run: bool) -> Removal:
        done = self._tracker.remove(plan, dry_run=dry_run)
        return Removal(
            ids=[bead.id for bead in done.beads],
            dependencies=done.dependencies_removed,
            labels=done.labels_removed,
            references_updated=done.references_updated,
            orphans=[bead.id for bead in done.orphans],
            spared=[tie.bead.id for tie in done.spared],
        )


def _ephemeral(board: Board) -> list[Bead]:
    """Read from the index's shelf of unlisted beads, so that no ordinary one is loaded."""
    keys = board.state.indexes.listing.keys(EVERY_BEAD + UNLISTED)
    return [bead for key in keys if (bead := board[key[-UID_BYTES:]]).ephemeral]


def _closed_locally(board: Board) -> list[Bead]:
    """Closed wisps, and closed issues that were made with `no_history` and so never synced."""
    closed = listing.listed(board, replace(EVERYTHING, statuses=[CLOSED]))
    return [bead for bead in closed if bead.ephemeral or bead.is_local]


def _closed_at(wisp: Bead) -> int:
    return wisp.closed_at or wisp.updated_at


def _entry(wisp: Bead, now: int) -> WispEntry:
    entry: WispEntry = {
        "id": wisp.id,
        "title": wisp.title,
        "status": wisp.status,
        "priority": wisp.priority,
        "type": wisp.issue_type,
        "created_at": format_time(wisp.created_at),
        "updated_at": format_time(wisp.updated_at),
    }
    if wisp.labels:
        entry["labels"] = list(wisp.labels)
    if now - wisp.updated_at > DAY_US:
        entry["old"] = True
    return entry
