"""What callers give for "how many" and "which ones"."""

import sys
from collections.abc import Iterable

from beadlog.eventstore.errors import Refusal


def checked_limit(limit: int | None) -> int | None:
    """The limit as slices take it: None stands for no limit."""
    if limit is not None and limit < 0:
        raise Refusal(f"invalid limit {limit}", hint="give a count, or 0 for no limit")
    return min(limit, sys.maxsize) if limit else None


def listed(given: Iterable[str]) -> list[str]:
    """One string is a list of one, and not of its letters."""
    return [given] if isinstance(given, str) else list(given)
