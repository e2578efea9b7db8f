"""The checks that events from elsewhere pass before any of them is adopted."""

from collections.abc import Callable, Iterable

from beadlog.eventstore.causality import causes_first
from beadlog.eventstore.errors import BadEvents, MissingCauses
from beadlog.eventstore.event import Event, Header, content_fault, erased, redaction_target
from beadlog.eventstore.folding import P, View

# Far past any calendar date, yet leaving room in 64 bits for every later edit to follow.
TIME_LIMIT_US = 1 << 61


def link_fault(event: Event, find: Callable[[bytes], Header | None]) -> str | None:
    """How an event contradicts the earlier ones it names. Raises `KeyError` if one is missing."""

    def need(event_hash: bytes) -> Header:
        if (found := find(event_hash)) is None:
            raise KeyError(event_hash)
        return found

    header = event.header
    if header.previous and need(header.previous).writer != header.writer:
        return "its previous event is another writer's"
    for seen in header.seen:
        need(seen)
    least = -TIME_LIMIT_US
    for earlier in map(need, header.basis):
        if earlier.subject != header.subject:
            return "its basis is of another subject"
        least = max(least, earlier.order + 1)
    if not least <= header.order <= max(least, TIME_LIMIT_US):
        return "its order does not follow its basis"
    if abs(header.time) > TIME_LIMIT_US:
        return "its time is no time"
    return None


def admit(view: View[P], stream: str, offered: Iterable[Event]) -> list[Event]:
    """The offered events that the view lacks, causes first, or `BadEvents` naming a fault."""
    fresh: dict[bytes, Event] = {}
    for event in offered:
        if fault := content_fault(event):
            raise BadEvents(f"event {event.hash.hex()[:12]} was altered: {fault}")
        if not view.has(stream, event.hash) and not (event.hash in fresh and event.is_erased):
            fresh[event.hash] = Event(event.hash, event.header, event.parts)

    def find(event_hash: bytes) -> Header | None:
        event = fresh.get(event_hash) or view.event(stream, event_hash)
        return event.header if event else None

    redacted = {
        target + event.header.subject
        for event in fresh.values()
        if (target := redaction_target(event))
    }
    admitted = []
    for event in causes_first(fresh.values()):
        name = f"event {event.hash.hex()[:12]}"
        try:
            if fault := link_fault(event, find):
                raise BadEvents(f"{name} is malformed: {fault}")
        except KeyError as missing:
            cause = missing.args[0].hex()[:12]
            raise MissingCauses(f"{name} rests on event {cause}, which is not here") from None
        key = event.hash + event.header.subject
        if key in redacted or view.redactions[stream].get(key) is not None:
            event = erased(event)
        elif event.is_erased:
            raise MissingCauses(f"{name} lacks its text, and no redaction here allows that")
        admitted.append(event)
    return admitted
