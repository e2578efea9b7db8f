"""The `limit` of a listing, as slices take it."""

import sys

from beadlog.eventstore.errors import Refusal


def checked_limit(limit: int | None) -> int | None:
    """None stands for no limit."""
    if limit is not None and limit < 0:
        raise Refusal(f"invalid limit {limit}", hint="give a count, or 0 for no limit")
    return min(limit, sys.maxsize) if limit else None
