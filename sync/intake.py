"""Adopts as many batches as can be adopted, each wholly or not at all."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, NamedTuple

from beadlog.eventstore.errors import BadEvents, MissingCauses
from beadlog.eventstore.event import Event
from beadlog.eventstore.folding import View
from beadlog.eventstore.redactions import Redactions
from beadlog.eventstore.store import Store

Batches = Mapping[str, list[Event]]


class Intake(NamedTuple):
    adopted: list[Event]
    """The events that were new here."""
    refused: dict[str, str]
    """Why each of these batches will never be adopted."""
    waiting: dict[str, str]
    """What each of these batches lacks, which a later one may bring."""


def take_in(store: Store[Any], stream: str, batches: Batches) -> Intake:
    intake = Intake([], {}, {})
    rest = dict(batches)
    # All at once is the usual case, with one fsync. Only together can batches be taken of which
    # one holds an erased text and another its redaction.
    while rest and _adopt(store, stream, rest.values(), intake):
        before = len(rest)
        likely = store.read(lambda view: _complete(view, stream, rest))
        if 1 < len(likely) < before and not _adopt(store, stream, likely.values(), intake):
            for name in likely:
                del rest[name]
        lacking = {}
        for name, events in list(rest.items()):
            fault = _adopt(store, stream, [events], intake)
            if isinstance(fault, MissingCauses):
                lacking[name] = fault.message
            else:
                del rest[name]
                intake.refused.update({name: fault.message} if fault else {})
        if len(rest) == before:
            intake.waiting.update(lacking)
            break
    return intake


def _adopt(
    store: Store[Any], stream: str, batches: Iterable[list[Event]], intake: Intake
) -> BadEvents | None:
    try:
        intake.adopted.extend(store.adopt(stream, chain.from_iterable(batches)))
    except BadEvents as fault:
        return fault
    return None


def _complete(view: View[Any], stream: str, batches: Batches) -> Batches:
    """The batches that seem to rest only on the store and on each other. Admission judges them."""
    rest = dict(batches)
    while True:
        redacted = Redactions(chain.from_iterable(rest.values()))
        usable = {
            name: [e.hash for e in events if not redacted.is_blank(e)]
            for name, events in rest.items()
        }
        copies = Counter(chain.from_iterable(usable.values()))
        before = len(rest)
        for name, events in list(rest.items()):
            needed = (h for e in events for h in (e.hash, *e.causes, *e.header.basis))
            if not all(copies[each] > 0 or view.has(stream, each) for each in needed):
                copies.subtract(usable[name])  # So that one pass drops a whole chain.
                del rest[name]
        if len(rest) == before:
            return rest
