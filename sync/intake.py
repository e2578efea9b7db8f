"""Adopts as many batches as can be adopted, each wholly or not at all."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from beadlog.eventstore.errors import BadEvents, MissingCauses
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View
from beadlog.eventstore.redactions import Redactions
from beadlog.eventstore.shelf import joined
from beadlog.eventstore.store import Store

Batches = Mapping[str, Sequence[Event]]


class Intake(NamedTuple):
    adopted: Sequence[Event]
    """The events that were new here."""
    refused: dict[str, str]
    """Why each of these batches will never be adopted."""
    waiting: dict[str, str]
    """What each of these batches lacks, which a later one may bring."""


def take_in(store: Store[Any], stream: str, batches: Batches) -> Intake:
    adopted: list[Sequence[Event]] = []
    refused: dict[str, str] = {}

    def fault_in(together: Iterable[Sequence[Event]]) -> BadEvents | None:
        try:
            adopted.append(store.adopt(stream, joined(together)))
        except BadEvents as fault:
            return fault.with_traceback(None)  # Which would keep all that was folded in memory.
        return None

    rest = dict(batches)
    # All at once is the usual case, with one fsync. Only together can batches be taken of which
    # one holds an erased text and another its redaction.
    while rest and fault_in(rest.values()):
        before = len(rest)
        likely = store.read(lambda view: _complete(view, stream, rest))
        if 1 < len(likely) < before and not fault_in(likely.values()):
            for name in likely:
                del rest[name]
        lacking = {}
        for name, events in list(rest.items()):
            fault = fault_in([events])
            if isinstance(fault, MissingCauses):
                lacking[name] = fault.message
            else:
                del rest[name]
                refused.update({name: fault.message} if fault else {})
        if len(rest) == before:
            return Intake(joined(adopted), refused, lacking)
    return Intake(joined(adopted), refused, {})


def _complete(view: View[Any], stream: str, batches: Batches) -> Batches:
    """The batches that seem to rest only on the store and on each other. Admission judges them."""
    rest = dict(batches)
    while True:
        redacted = Redactions(chain.from_iterable(rest.values()))
        copies = Counter(_usable(chain.from_iterable(rest.values()), redacted))
        before = len(rest)
        for name, events in list(rest.items()):
            needed = (h for e in events for h in (e.hash, *e.causes, *e.header.basis))
            if not all(copies[each] > 0 or view.has(stream, each) for each in needed):
                copies.subtract(_usable(events, redacted))  # So that one pass drops a whole chain.
                del rest[name]
        if len(rest) == before:
            return rest


def _usable(events: Iterable[Event], redacted: Redactions) -> Iterator[bytes]:
    return (event.hash for event in events if not redacted.is_blank(event))
