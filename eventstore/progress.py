"""Tells of a long pass over many things."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from beadlog.eventstore.follower import Progress

T = TypeVar("T")

STEP = 2_000


def reported(progress: Progress, name: str, items: Iterable[T], total: int = 0) -> Iterator[T]:
    """The items. A report opens only once they prove to be many; a `total` of 0 is unknown."""
    rest = iter(items)
    for count, item in enumerate(rest, 1):
        yield item
        if count == STEP:
            break
    else:
        return
    with progress(name, total) as advance:
        for count, item in enumerate(rest):
            if not count % STEP:
                advance(STEP)
            yield item
