"""The one order of a set of events. It keeps a hash and a few numbers for each, and no event."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from heapq import heapify, heappop, heappush

from beadlog.eventstore.errors import BadEvents
from beadlog.eventstore.event import Event, Lost, declared_lost

_NONE = -1
_LATEST = (1 << 63) - 1


def causal_order(events: Iterable[Event]) -> Sequence[int]:
    """Whole transactions, each after those it rests on, and otherwise by time and hash.

    Gives the position of each event, or of its best copy. The order depends only on the set of
    events. Raises `BadEvents` on part of a transaction.
    """
    graph = _Graph(events)
    order = array("q", map(graph.positions.__getitem__, _sorted(graph)))
    if len(order) != len(graph.hashes):
        raise BadEvents("two transactions each rest on a part of the other")
    return order


class _Graph:
    """Distinct events by number, and which rests on which."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.positions, self.times, self.previous = array("q"), array("q"), array("i")
        self.ends = bytearray()
        self.later, self.earlier = array("i"), array("i")
        """Side by side: each of the first rests on the second."""
        numbers: dict[bytes, int] = {}
        unmet: list[tuple[int, bytes, bool]] = []
        losses: list[tuple[bytes, bytes]] = []
        for position, event in enumerate(events):
            if event.hash in numbers:
                if not event.is_erased:
                    self.positions[numbers[event.hash]] = position
                continue
            number = numbers[event.hash] = len(numbers)
            header = event.header
            self.positions.append(position)
            self.times.append(min(header.time, _LATEST))
            self.previous.append(numbers.get(header.previous, _NONE))
            self.ends.append(header.ends_transaction)
            for needed in event.causes + header.basis:
                if needed in numbers:
                    self.later.append(number)
                    self.earlier.append(numbers[needed])
                else:
                    unmet.append((number, needed, needed == header.previous))
            if header.type == Lost.TYPE:
                losses += ((event.hash, lost) for lost in declared_lost(event))
        # The record of a loss stands in for the lost event, so it goes ahead of what rests on that.
        stand_ins = {lost: numbers[record] for record, lost in sorted(losses, reverse=True)}
        for number, needed, is_previous in unmet:
            if is_previous:
                self.previous[number] = numbers.get(needed, _NONE)
            if (found := numbers.get(needed, stand_ins.get(needed))) is not None:
                self.later.append(number)
                self.earlier.append(found)
        self.hashes = list(numbers)


def _sorted(graph: _Graph) -> Iterator[int]:
    """Leaves out the transactions that wait for each other. Each goes by its last event."""
    home, first, after = _transactions(graph)
    waits = array("i", [0]) * len(home)
    # What follows each transaction, as a list that is threaded through the links.
    newest_link, older_link = array("i", [_NONE]) * len(home), array("i")
    for link, (later, earlier) in enumerate(zip(graph.later, graph.earlier, strict=True)):
        older_link.append(newest_link[home[earlier]])
        if home[later] != home[earlier]:
            newest_link[home[earlier]] = link
            waits[home[later]] += 1

    def entry(last: int) -> tuple[int, bytes, int]:
        return graph.times[first[last]], graph.hashes[first[last]], last

    free = [entry(last) for last, ends in enumerate(graph.ends) if ends and not waits[last]]
    heapify(free)
    while free:
        last = heappop(free)[2]
        member, link = first[last], newest_link[last]
        while member != _NONE:
            yield member
            member = after[member]
        while link != _NONE:
            follower, link = home[graph.later[link]], older_link[link]
            waits[follower] -= 1
            if not waits[follower]:
                heappush(free, entry(follower))


def _transactions(graph: _Graph) -> tuple[Sequence[int], Sequence[int], Sequence[int]]:
    """For each event: its transaction's last; the first, if it is the last; and the next."""
    home, first, after = (array("i", [_NONE]) * len(graph.ends) for _ in range(3))
    for last, ends in enumerate(graph.ends):
        if ends:
            home[last] = member = last
            while (earlier := graph.previous[member]) != _NONE and not graph.ends[earlier]:
                if home[earlier] != _NONE:
                    name = graph.hashes[earlier].hex()[:12]
                    raise BadEvents(f"event {name} is in two transactions")
                home[earlier], after[earlier], member = last, member, earlier
            first[last] = member
    if _NONE in home:
        name = graph.hashes[home.index(_NONE)].hex()[:12]
        raise BadEvents(f"the transaction of event {name} has no end")
    return home, first, after
