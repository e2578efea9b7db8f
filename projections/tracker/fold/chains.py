"""Some of a bead's facts, kept so that it is quick to tell which of them another one saw."""

import itertools
from bisect import bisect_left
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from beadlog.eventstore.projection import Fact, Saw

Place = tuple[int, int, bytes]
"""Where a merge applies a fact: its age, and then its fold order."""
FIRST: Place = (-1 << 64, 0, b"")
"""The snapshot's."""
_MOST_TRIED = 100
"""Or a crowd of clones, none of which saw another, would cost its square."""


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
        self._chains: list[list[Link]] = []
        self._of_writer: dict[bytes, list[Link]] = {}

    def add(self, new: Link) -> None:
        """It must come after those that it saw."""
        writer = new.fact.header.writer
        tried: list[list[Link]] = [self._of_writer[writer]] if writer in self._of_writer else []
        # Trying them always in one order keeps their number near that of the clones at work.
        tried += self._chains[:_MOST_TRIED] + self._chains[-1:]
        for chain in tried:
            if not chain or self._saw(new.fact.hash, chain[-1].fact.hash):
                break
        else:
            chain = []
            self._chains.append(chain)
        chain.append(new)
        self._of_writer[writer] = chain

    def lasts(self) -> list[Fact]:
        return [chain[-1].fact for chain in self._chains if chain]

    def seen_by(self, witness: Fact) -> Iterator[tuple[list[Link], int]]:
        """Each chain, and how many of its facts the witness saw."""

        def is_unseen(each: Link) -> bool:
            return not self._saw(witness.hash, each.fact.hash)

        for chain in self._chains:
            yield chain, bisect_left(chain, True, key=is_unseen)

    def __iter__(self) -> Iterator[Link]:
        return itertools.chain.from_iterable(self._chains)
