"""Showing, listing and counting issues."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.queries import records
from beadlog.projections.tracker.session import Sessions
from beadlog.projections.tracker.vocabulary import IN_PROGRESS
from beadlog.projections.values.arguments import checked_limit

if TYPE_CHECKING:
    import builtins
    from datetime import timedelta

    from beadlog.projections.tracker.board import Board
    from beadlog.projections.tracker.filters import Filter
    from beadlog.projections.tracker.fold.model import Bead
    from beadlog.projections.tracker.shapes import CommentRecord, EpicProgress, Issue


class Reading(Sessions):
    def get(self, id: str) -> Issue:
        """An issue's own fields."""
        return self.read(lambda board: records.issue(board, board.find(id)))

    def show(self, id: str) -> Issue:
        """An issue with its neighbours and comments."""
        return self.read(lambda board: records.details(board, board.find(id)))

    def comments(self, id: str) -> builtins.list[CommentRecord]:
        """Oldest first."""
        return self.read(lambda board: records.comments(board.find(id)))

    def thread(self, id: str) -> builtins.list[Issue]:
        """The messages that `replies-to` edges join to this one, oldest first."""
        from beadlog.projections.tracker.queries import trees

        return self.read(lambda b: [records.issue(b, m) for m in trees.thread(b, b.find(id))])

    def current(self) -> Issue | None:
        """The actor's most urgent issue in progress, else a hooked one."""
        actor = self.access.identity.actor
        for status in (IN_PROGRESS, "hooked"):
            wanted = replace(_given(None), assignee=actor, statuses=[status])
            if rows := self.list(replace(wanted, include_ephemeral=True), limit=1):
                return rows[0]
        return None

    def list(
        self,
        wanted: Filter | None = None,
        *,
        sort: str | None = None,
        reverse: bool = False,
        limit: int | None = None,
        ready: bool = False,
        descendants: bool = False,
    ) -> builtins.list[Issue]:
        """The most urgent and newest first. With `ready`, only those that `ready` gives.

        Statuses that the filter names then take the place of the active ones.
        With `descendants`, the filter's `parent` means all levels below it, not only the first.
        """
        from beadlog.projections.tracker.queries import filter_checks, listing

        def query(board: Board) -> builtins.list[Issue]:
            filter_checks.check_filter(board, _given(wanted))
            if ready:
                found: Iterable[Bead] = sorted(_ready(board, wanted), key=listing.list_order)
            elif descendants and wanted and wanted.parent:
                from beadlog.projections.tracker.queries import trees

                found = trees.listed_below(board, wanted)
            else:
                found = listing.listed(board, _given(wanted))
            return _rows(board, listing.sort_beads(found, sort, reverse=reverse), limit)

        return self.read(query)

    def search(
        self,
        text: str,
        wanted: Filter | None = None,
        *,
        sort: str | None = None,
        reverse: bool = False,
        limit: int | None = None,
        full_text: bool = False,
    ) -> builtins.list[Issue]:
        """Issues, closed ones too, with this text in their title or id, in any case.

        With `full_text`, those with its words in any text, the best first, each with a `match`.
        """
        if not text.strip():
            raise Refusal("search query is required", hint="for example: bd search login")
        found = replace(_given(wanted), include_closed=True)
        if full_text:
            from beadlog.projections.tracker.full_text.search import search

            return search(self, text, found, sort=sort, reverse=reverse, limit=limit)
        return self.list(replace(found, search=text), sort=sort, reverse=reverse, limit=limit)

    def ready(
        self,
        wanted: Filter | None = None,
        *,
        sort: str = "priority",
        limit: int | None = None,
        wait: timedelta | None = None,
    ) -> builtins.list[Issue]:
        """Open issues that nothing blocks or defers. It waits up to `wait` for there to be one."""
        from beadlog.projections.tracker.queries import ready

        if wait:
            from beadlog.projections.tracker.waiting import wait_for_work

            return wait_for_work(self, lambda: self.ready(wanted, sort=sort, limit=limit), wait)
        return self.read(
            lambda board: _rows(board, ready.ready(board, _given(wanted), sort), limit)
        )

    def ready_count(self, wanted: Filter | None = None) -> int:
        """How many issues `ready` would give without a limit."""
        from beadlog.projections.tracker.queries import ready

        return self.read(lambda board: ready.ready_count(board, _given(wanted)))

    def blocked(self, wanted: Filter | None = None) -> builtins.list[Issue]:
        """Issues that dependencies hold back, each with `blocked_by`."""
        from beadlog.projections.tracker.queries import ready

        def describe(board: Board, bead: Bead) -> Issue:
            issue, blockers = records.issue(board, bead), ready.blocked_by(board, bead)
            issue["blocked_by_count"], issue["blocked_by"] = len(blockers), blockers
            return issue

        return self.read(
            lambda board: [describe(board, b) for b in ready.blocked(board, _given(wanted))]
        )

    def unblocked_by(self, id: str) -> builtins.list[Issue]:
        """The dependents of a closed issue that nothing blocks any more."""
        from beadlog.projections.tracker.queries import listing, ready

        def query(board: Board) -> builtins.list[Issue]:
            freed = sorted(ready.freed_by(board, board.find(id)), key=listing.list_order)
            return [records.issue(board, bead) for bead in freed]

        return self.read(query)

    def explain(self, wanted: Filter | None = None, *, sort: str = "priority") -> dict[str, Any]:
        """Why each ready issue is ready and each blocked one is not, as `ready --explain` says."""
        from beadlog.projections.tracker.queries.explain import explain

        return self.read(lambda board: explain(board, _given(wanted), sort))

    def epics(self, *, eligible_only: bool = False) -> builtins.list[EpicProgress]:
        """How far each unclosed epic has come."""
        from beadlog.projections.tracker.queries import epics

        reports = self.read(epics.reports)
        return [each for each in reports if each["eligible_for_close"] or not eligible_only]

    def count(self, wanted: Filter | None = None) -> int:
        """How many issues match, closed ones included."""
        from beadlog.projections.tracker.queries import statistics

        return self.read(lambda board: statistics.count(board, _given(wanted)))

    def count_by(self, group: str, wanted: Filter | None = None) -> tuple[int, dict[str, int]]:
        """The total, and the count for each status, priority, type, assignee or label."""
        from beadlog.projections.tracker.queries import statistics

        return self.read(lambda board: statistics.count_by(board, group, _given(wanted)))

    def titles(self, id_start: str, *, limit: int | None = None) -> dict[str, str]:
        """The ids that start so, with their titles."""

        def query(board: Board) -> dict[str, str]:
            keys = board.state.indexes.ids.keys(id_start.encode(errors="replace"))
            beads = (board.by_id(key.decode()) for key in islice(keys, checked_limit(limit)))
            return {bead.id: bead.title for bead in beads if bead}

        return self.read(query)

    def label_counts(self) -> dict[str, int]:
        """Each label in use, with the number of issues that have it."""
        from beadlog.projections.tracker.fold.indexes import LABEL_COUNT

        return self.read(lambda b: {key.decode(): n for key, n in b.counts(LABEL_COUNT).items()})

    def status(self, *, assignee: str | None = None, thorough: bool = False) -> dict[str, float]:
        """The summary of `bd status`. Only `thorough` reads the epics and the closed issues."""
        from beadlog.projections.tracker.queries import statistics

        return self.read(lambda board: statistics.summary(board, assignee, thorough=thorough))


def _given(wanted: Filter | None) -> Filter:
    # Imported here so that `create`, `update` and `close` need not build the struct.
    from beadlog.projections.tracker.filters import Filter

    return wanted or Filter()


def _rows(board: Board, beads: Iterable[Bead], limit: int | None) -> list[Issue]:
    return [records.row(board, bead) for bead in islice(beads, checked_limit(limit))]


def _ready(board: Board, wanted: Filter | None) -> Iterable[Bead]:
    from beadlog.projections.tracker.queries.ready import ready_but_for_status

    return ready_but_for_status(board, _given(wanted))
