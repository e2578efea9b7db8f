"""What a fact counts as in a merge, and where it goes, given the facts that came before it."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from beadlog.eventstore.projection import Fact, Saw
from beadlog.projections.tracker import events
from beadlog.projections.tracker.fold.chains import Chains, Placed
from beadlog.projections.tracker.fold.merge_imports import Ages, Records


class Reading:
    def __init__(self, snapshot: Fact | None, saw: Saw) -> None:
        self.records = Records(saw)
        self._ages, self._saw = Ages(snapshot, saw), saw
        self._states = defaultdict[str, Chains[Placed]](lambda: Chains(saw))
        self._plain = defaultdict[str, Chains[Placed]](lambda: Chains(saw))
        """By dimension, the labels that could stand for a state."""

    def add(self, fact: Fact) -> Iterator[Placed]:
        """The fact as it is read, after any earlier ones that are read anew because of it.

        It must come after those that it saw.
        """
        self.records.add(fact)
        placed = self._ages.place(fact)
        # The first release sets a state as a plain label. One that crosses a state counts as one.
        if type(fact.body) is events.Labelled and (dimension := dimension_of(fact.body)):
            states, plain = self._states[dimension], self._plain[dimension]
            if fact.body.dimension:
                states.add(placed)
                for chain, seen in plain.seen_by(fact):
                    yield from (_as_state(each, dimension) for each in chain[seen:])
                    del chain[seen:]
            elif all(self._saw(fact.hash, state.hash) for state in states.lasts()):
                plain.add(placed)
            else:
                placed = _as_state(placed, dimension)
        yield placed


def dimension_of(body: events.Labelled) -> str:
    """Of a state, or of a plain label that may count as one. Otherwise it is empty."""
    if body.dimension or len(body.added) != 1:
        return body.dimension
    stem, colon, _ = body.added[0].partition(":")
    return stem if colon else ""


def _as_state(label: Placed, dimension: str) -> Placed:
    fact = label.fact
    return Placed(label.place, replace(fact, body=replace(fact.body, dimension=dimension)))
