"""Finds the beads that have some words, through the index or, failing that, one in memory."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import islice

from beadlog.eventstore.disk import is_shared
from beadlog.eventstore.errors import Failure
from beadlog.eventstore.follower import no_progress
from beadlog.eventstore.store import Store
from beadlog.projections.access import LiveAccess
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.fold.state import TrackerState
from beadlog.projections.tracker.full_text.index import Index, IndexUnfit
from beadlog.projections.tracker.full_text.passages import as_query, best_match
from beadlog.projections.tracker.queries import filter_checks, listing, records
from beadlog.projections.tracker.session import Sessions
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.values.arguments import checked_limit

Answer = Callable[[Board, Index], list[Issue]]


def search(
    tracker: Sessions,
    text: str,
    wanted: Filter,
    *,
    sort: str | None,
    reverse: bool,
    limit: int | None,
) -> list[Issue]:
    query, most = as_query(text), checked_limit(limit)

    def answer(board: Board, index: Index) -> list[Issue]:
        filter_checks.check_filter(board, wanted)
        is_wanted = listing.test_of(board, wanted)
        beads = filter(is_wanted, map(board.__getitem__, index.ranked(query)))
        if sort:
            by_priority = sorted(beads, key=listing.list_order)
            ordered = listing.sort_beads(by_priority, sort, reverse=reverse)
        else:
            ordered = reversed(list(beads)) if reverse else beads
        rows = []
        for bead in islice(ordered, most):
            row = records.row(board, bead)
            row["match"] = best_match(bead, index.marked(query, bead.uid))
            rows.append(row)
        return rows

    access = tracker.access
    # What a transaction has not committed yet must stay out of the file.
    if isinstance(access, LiveAccess) and access.store.has_log and not access.store.is_busy:
        with suppress(OSError, sqlite3.Error, IndexUnfit):
            return _from_file(tracker, access.store, answer)
    return _from_memory(tracker, answer)


def _from_file(tracker: Sessions, store: Store[TrackerState], answer: Answer) -> list[Issue]:
    def attempt() -> list[Issue]:
        # Opened before the store is read, so that a redaction meanwhile removes this very file.
        with closing(Index(store.index_path)) as index:

            def query(board: Board) -> list[Issue]:
                index.catch_up(board, store)
                return answer(board, index)

            index.begin()
            rows = tracker.read(query)
            index.commit()
            return rows

    if store.index_path and is_shared(store.index_path):
        store.discard_index()
    try:
        return attempt()
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise
    except IndexUnfit:
        pass
    store.discard_index()
    return attempt()


def _from_memory(tracker: Sessions, answer: Answer) -> list[Issue]:
    access = tracker.access
    progress = access.store.surroundings.progress if isinstance(access, LiveAccess) else no_progress

    def query(board: Board) -> list[Issue]:
        with closing(Index(None)) as index:
            index.build(board, progress)
            return answer(board, index)

    try:
        return tracker.read(query)
    except sqlite3.Error as error:
        hint = "it needs a Python whose SQLite has FTS5; `bd list --desc-contains` does not"
        raise Failure(f"the full-text search failed: {error}", hint=hint) from None
