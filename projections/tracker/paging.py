"""A listing in pages. A cursor is a place in the order, so it outlives writes and restarts."""

from base64 import b64decode, urlsafe_b64encode
from itertools import islice
from typing import NamedTuple

from beadlog.eventstore.errors import Refusal
from beadlog.projections.tracker.board import Board
from beadlog.projections.tracker.filters import Filter
from beadlog.projections.tracker.queries import filter_checks, listing, records, trees
from beadlog.projections.tracker.session import Sessions
from beadlog.projections.tracker.shapes import Issue
from beadlog.projections.values.arguments import checked_limit


class Page(NamedTuple):
    rows: list[Issue]
    next_cursor: str | None


def page(
    tracker: Sessions,
    wanted: Filter,
    *,
    by_priority: bool = False,
    limit: int | None = None,
    cursor: str | None = None,
) -> Page:
    """The newest first, or in the order of `list`. The filter's `parent` means all levels below."""
    order = b"priority:" if by_priority else b"created:"
    after, most = _position(cursor, order) if cursor else b"", checked_limit(limit)

    def query(board: Board) -> Page:
        filter_checks.check_filter(board, wanted)
        if wanted.parent:
            below = trees.listed_below(board, wanted)
            places = {listing.position(bead, by_priority=by_priority): bead for bead in below}
            found = iter([places[place] for place in sorted(places) if place > after])
        else:
            found = listing.listed_after(board, wanted, after, by_priority=by_priority)
        beads = list(islice(found, most))
        rows = [records.row(board, bead) for bead in beads]
        if next(found, None) is None:
            return Page(rows, None)
        last = order + listing.position(beads[-1], by_priority=by_priority)
        return Page(rows, urlsafe_b64encode(last).decode())

    return tracker.read(query)


def _position(cursor: str, order: bytes) -> bytes:
    try:
        decoded = b64decode(cursor, altchars="-_", validate=True)
    except ValueError:
        decoded = b""
    if not (decoded.startswith(order) and decoded.endswith(b"\0")):
        raise Refusal(
            "this is no cursor of a listing with this sort",
            hint="start again without one",
            code="invalid_cursor",
        )
    return decoded.removeprefix(order)
