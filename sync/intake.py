"""Adopts as many batches as can be adopted, each wholly or not at all."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, NamedTuple

from beadlog.eventstore.errors import BadEvents, MissingCauses
from beadlog.eventstore.event import Event, erased, redaction_target
from beadlog.eventstore.folding import View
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


def redacted_by(events: Iterable[Event]) -> set[bytes]:
    """Each redaction's target and subject, which is how a view keys them."""
    return {target + e.header.subject for e in events if (target := redaction_target(e))}


def is_blank(event: Event, redacted: set[bytes]) -> bool:
    """Whether its text is erased with none of these redactions to allow it."""
    return event.is_erased and event.hash + event.header.subject not in redacted


def without_redacted_text(events: Iterable[Event], redacted: set[bytes]) -> list[Event]:
    return [erased(e) if e.hash + e.header.subject in redacted else e for e in events]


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
        redacted = redacted_by(chain.from_iterable(rest.values()))
        usable = {
            name: [e.hash for e in events if not is_blank(e, redacted)]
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
