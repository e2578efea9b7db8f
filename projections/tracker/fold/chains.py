"""Some of a bead's facts, kept so that it is quick to tell which of them another one saw."""

import itertools
from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from beadlog.eventstore.projection import Fact, Saw

Place = tuple[int, int, bytes]
"""Where a merge applies a fact: its age, and then its fold order."""
FIRST: Place = (-1 << 64, 0, b"")
"""The snapshot's."""
_TRIES = 4


class Placed(NamedTuple):
    place: Place
    fact: Fact


class Line(NamedTuple):
    """A note."""

    place: Place
    fact: Fact
    text: str
    start: str
    """The text up to its first line break."""


Link = TypeVar("Link", Placed, Line)


class Chains(Generic[Link]):
    """In a chain each fact saw the one before, so whatever another fact saw is a start of it."""

    def __init__(self, saw: Saw) -> None:
        self._saw = saw
        self._chains: OrderedDict[int, list[Link]] = OrderedDict()
        """By number. Those that were tried or extended longest ago come first."""
        self._of_writer: dict[bytes, int] = {}

    def add(self, new: Link) -> None:
        """It must come after those that it saw."""
        for number in self._likely(new.fact.header.writer):
            chain = self._chains[number]
            if not chain or self._saw(new.fact.hash, chain[-1].fact.hash):
                break
        else:
            number = len(self._chains)
        self._chains.setdefault(number, []).append(new)
        self._chains.move_to_end(number)
        self._of_writer[new.fact.header.writer] = number

    def lasts(self) -> list[Fact]:
        return [chain[-1].fact for chain in self._chains.values() if chain]

    def seen_by(self, witness: Fact) -> Iterator[tuple[list[Link], int]]:
        """Each chain, and how many of its facts the witness saw."""

        def is_unseen(each: Link) -> bool:
            return not self._saw(witness.hash, each.fact.hash)

        for chain in self._chains.values():
            yield chain, bisect_left(chain, True, key=is_unseen)

    def __iter__(self) -> Iterator[Link]:
        return itertools.chain.from_iterable(self._chains.values())

    def _likely(self, writer: bytes) -> Iterator[int]:
        """A few chains to try. A miss only costs one more chain, and a crowd must stay cheap."""
        if writer in self._of_writer:
            yield self._of_writer[writer]
        if self._chains:
            yield next(reversed(self._chains))
        for _ in range(min(_TRIES, len(self._chains))):
            self._chains.move_to_end(oldest := next(iter(self._chains)))
            yield oldest
