"""Some of a bead's facts, kept so that it is quick to tell which of them another one saw."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from beadlog.eventstore.projection import Fact, Saw

Place = tuple[int, int, bytes]
"""Where a merge applies a fact: its age, and then its fold order."""
FIRST: Place = (-1 << 64, 0, b"")
"""The snapshot's."""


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
        self._by_writer: dict[bytes, list[list[Link]]] = {}

    def add(self, new: Link) -> None:
        """It must come after those that it saw."""
        # A writer needs a second chain only if its clone was copied, or some events were lost.
        chains = self._by_writer.setdefault(new.fact.header.writer, [])
        for chain in chains:
            if not chain or self._saw(new.fact.hash, chain[-1].fact.hash):
                chain.append(new)
                return
        chains.append([new])

    def lasts(self) -> list[Fact]:
        return [chain[-1].fact for chains in self._by_writer.values() for chain in chains if chain]

    def seen_by(self, *witnesses: Fact) -> Iterator[tuple[list[Link], int]]:
        """Each chain, and how many of its facts any of the witnesses saw."""

        def is_unseen(each: Link) -> bool:
            return not any(self._saw(witness.hash, each.fact.hash) for witness in witnesses)

        for chains in self._by_writer.values():
            for chain in chains:
                yield chain, bisect_left(chain, True, key=is_unseen)
