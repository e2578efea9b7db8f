"""Tells of a long pass over many things."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

from beadlog.eventstore.follower import Progress

T = TypeVar("T")

STEP = 2_000


class Meter(ExitStack):
    """A report that opens only once there is something to tell. A `total` of 0 is unknown."""

    def __init__(self, progress: Progress, name: str, total: int = 0) -> None:
        super().__init__()
        self.done = 0
        self._open = partial(progress, name, total)
        self._advance: Callable[[int], None] | None = None
        self._uncounted = 0

    def advance(self, steps: int) -> None:
        self._advance = self._advance or self.enter_context(self._open())
        self._advance(steps)
        self.done += steps

    def counting(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            yield item
            self._uncounted += 1
            if self._uncounted == STEP:
                self._uncounted = 0
                self.advance(STEP)


def reported(progress: Progress, name: str, items: Iterable[T], total: int = 0) -> Iterator[T]:
    with Meter(progress, name, total) as meter:
        yield from meter.counting(items)
